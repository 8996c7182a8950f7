"""HTML as XML: a string, an lxml tree and SAX events that all hold the same document."""

import io
import random
import re
from xml.etree import ElementTree
from xml.sax import ContentHandler
from xml.sax.saxutils import XMLGenerator

import pytest
from lxml import etree
from lxml.sax import ElementTreeContentHandler

from scrapy_htmlq import parse, parse_fragment
from scrapy_htmlq.dom.css.tokens import ascii_lower
from tests.dom.trees import standard_cases
from tests.support.needs import shared_pages

XHTML = "http://www.w3.org/1999/xhtml"
SVG = "http://www.w3.org/2000/svg"
MATHML = "http://www.w3.org/1998/Math/MathML"
XLINK = "http://www.w3.org/1999/xlink"
SPACES = {"html": XHTML, "svg": SVG, "math": MATHML}
MIXED = (
    f"<html xmlns={XHTML} xml:lang=en><svg xmlns={SVG} xmlns:xlink={XLINK} viewbox=1>"
    "<lineargradient xlink:href=#a /><foreignobject><p>a</p></foreignobject></svg>"
    "<svg></svg><math><mi>x"
)


def unescaped(text):
    return re.sub("_x([0-9A-F]{4,6})_", lambda match: chr(int(match[1], 16)), text)


def outline(root):
    """An lxml or ElementTree tree without its comments."""
    elements = [element for element in root.iter() if isinstance(element.tag, str)]
    return [(element.tag, dict(element.attrib)) for element in elements], "".join(root.itertext())


def check(node, namespaces=True):
    """All three outputs are one well-formed document, with the node's elements and text."""
    written = node.to_xml(namespaces=namespaces)
    elements, text = read = outline(ElementTree.fromstring(written))
    reparsed = etree.fromstring(written, etree.XMLParser(huge_tree=True))
    tree = node.to_etree(namespaces=namespaces)
    assert etree.tostring(tree.getroottree()) == etree.tostring(reparsed.getroottree())
    assert outline(tree) == read
    sent = io.StringIO()
    node.to_sax(XMLGenerator(sent), namespaces=namespaces)
    if "&#13;" not in written:  # XMLGenerator does not escape it
        assert outline(ElementTree.fromstring(sent.getvalue())) == read

    originals = [node] * (node.kind() == "element") + node.select("*")
    assert len(elements) == len(originals)
    for (tag, attributes), original in zip(elements, originals, strict=True):
        space, _, name = tag.lstrip("{").rpartition("}")
        assert space == (SPACES[original._raw.namespace.value] if namespaces else "")
        assert ascii_lower(unescaped(name)) == original.tag()
        kept = [v for k, v in original.attrs().items() if k.partition(":")[0] != "xmlns"]
        assert list(map(unescaped, attributes.values())) == list(map(unescaped, kept))
    assert unescaped(text) == unescaped(node.text())
    declared = re.findall(
        r' xmlns(?::\w+)?="([^"]*)"', re.sub("(?s)<!--.*?-->|>[^<]+", "", written)
    )
    assert len(declared) == len(set(declared))


@pytest.mark.parametrize("parser", ["html5", "html5lib"])
def test_namespaces(parser):
    page = parse(MIXED, parser=parser)
    assert page.to_xml() == (
        f'<html xmlns="{XHTML}" xmlns:svg="{SVG}" xmlns:xlink="{XLINK}" xmlns:math="{MATHML}"'
        ' xml:lang="en"><head/><body><svg:svg viewBox="1"><svg:linearGradient xlink:href="#a"/>'
        "<svg:foreignObject><p>a</p></svg:foreignObject></svg:svg><svg:svg/>"
        "<math:math><math:mi>x</math:mi></math:math></body></html>"
    )
    assert page.select_first("svg").to_xml() == (
        f'<svg xmlns="{SVG}" xmlns:xlink="{XLINK}" xmlns:html="{XHTML}" viewBox="1">'
        '<linearGradient xlink:href="#a"/><foreignObject><html:p>a</html:p></foreignObject></svg>'
    )
    assert page.to_etree().find(f".//{{{SVG}}}linearGradient").get(f"{{{XLINK}}}href") == "#a"
    check(page)


def test_plain_names():
    page = parse(MIXED)
    assert "xmlns" not in page.to_xml(namespaces=False)
    assert page.to_etree(namespaces=False).xpath("//linearGradient/@xlink_x003A_href") == ["#a"]
    check(page, namespaces=False)


@pytest.mark.parametrize(
    ("markup", "xml"),
    [
        ("<o:p @click=a 1=b>", '<o_x003A_p _x0040_click="a" _x0031_="b"/>'),
        ("<p a:b=1 a_x0030_=2>", '<p a_x003A_b="1" a_x005F_x0030_="2"/>'),
        ("<café ·=1 a😀=2>", '<café _x00B7_="1" a_x1F600_="2"/>'),
        ("<p>\x01\f\uffff\ud800 _x000D_", "<p>_x0001__x000C__xFFFF__xD800_ _x000D_</p>"),
        (
            "<p title='\"\n\t<\x02'>&#13;]]>",
            '<p title="&quot;&#10;&#9;&lt;_x0002_">&#13;]]&gt;</p>',
        ),
        ("<p><!--a--b---></p>", "<p><!--a_x002D_-b_x002D_--></p>"),
        ("<p><?xml-stylesheet href=a?>", "<p><!--?xml-stylesheet href=a?--></p>"),
        ("<script>a<b&&c</script>", "<script>a&lt;b&amp;&amp;c</script>"),
        ("<template><td>a</template>", "<template><td>a</td></template>"),
    ],
)
def test_what_xml_cannot_hold(markup, xml):
    (node,) = parse_fragment(markup, "div").children()
    assert node.to_xml(namespaces=False) == xml
    check(node)


def test_a_text_or_a_comment_gets_a_root():
    text, comment = parse("<p>a&lt;<!--b-->").select_first("p").child_nodes()
    assert text.to_xml(namespaces=False) == "<span>a&lt;</span>"
    assert comment.to_etree()[0].text == "b"
    assert text.parent().tag() == "p"


def test_comments_around_the_root_keep_their_order():
    page = parse("<!--1--><!doctype html><!--2--><html></html><!--3--><!--4-->")
    assert re.findall(r"\d|<html", page.to_xml(namespaces=False)) == ["1", "2", "<html", "3", "4"]
    check(page)


def test_sax_handlers():
    class Comments(ContentHandler):
        def comment(self, content):
            self.seen = content

    page = parse(MIXED + "<!--note-->")
    page.to_sax(comments := Comments())
    assert comments.seen == "note"
    page.to_sax(builder := ElementTreeContentHandler())
    assert outline(builder.etree.getroot()) == outline(page.to_etree())


def test_an_element_with_very_many_attributes():
    many = " ".join(f"a{number}={number}" for number in range(1000))
    check(parse(f"<html xml:space=odd><p {many}>a<svg {many} xlink:href=b xml:space=odd>c</svg>d"))


def test_a_deep_page():
    page = parse("<div>" * 5000 + "a")
    assert page.to_xml().count("</div>") == len(page.to_etree().findall(".//{*}div")) == 5000


@pytest.mark.parametrize("seed", range(20))
def test_random_markup(seed):
    pieces = [
        *"<<<>>> ==/\"'-:_&{}\0\x01\r\n\f\x85é·😀\ufffe\udc00ab1?!",
        *("<a", "<svg ", "<math ", "<!--", "-->", "xmlns", "xml:", "xlink:href", "id", "space"),
    ]
    chance = random.Random(seed)
    for _ in range(25):
        markup = "".join(chance.choices(pieces, k=80))
        check(parse(markup, parser=chance.choice(["html5", "html5lib"])), chance.random() < 0.8)


@pytest.mark.parametrize("parser", ["html5", "html5lib"])
def test_the_standards_cases(parser):
    for case in standard_cases():
        if case.context:
            check(parse_fragment(case.markup, case.context, parser=parser))
        else:
            check(parse(case.markup, parser=parser))


@pytest.mark.parametrize(("parser", "step"), [("html5", 1), ("html5lib", 10)])
def test_real_pages(parser, step):
    for body in list(shared_pages().values())[::step]:
        check(parse(body, parser=parser))
