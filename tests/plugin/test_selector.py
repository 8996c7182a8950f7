import gc
import json
import weakref

import lxml.html
import parsel
import pytest
import scrapy
from parsel.selector import CannotDropElementWithoutParent, CannotRemoveElementWithoutRoot
from parsel.xpathfuncs import set_xpathfunc
from scrapy.http import HtmlResponse, JsonResponse, TextResponse, XmlResponse

from scrapy_htmlq import Html5Response, Selector, SelectorError, parse
from scrapy_htmlq.dom.parsel.lxml_copy import LxmlCopy
from tests.dom.trees import standard_cases
from tests.support.cases import CSS_CASES
from tests.support.needs import shared_pages

PAGE = """<!doctype html><title>Teas</title>
<ul><li class="tea green" id=a><a href=/sencha>Sencha</a> 3.20
<li class=tea id=b><a href=/assam>Assam</a> 2.80</ul>
<p>Before <b>bold</b> after</p><script type=application/json>{"stock": [4, 5]}</script>"""
URL = "https://shop.example/teas/"


@pytest.fixture
def response():
    return Html5Response(URL, body=PAGE.encode())


@pytest.fixture
def no_lxml(monkeypatch):
    monkeypatch.setattr(LxmlCopy, "__init__", lambda *_: pytest.fail("an lxml tree was built"))


@pytest.mark.usefixtures("no_lxml")
def test_usual_queries_need_no_lxml(response):
    assert isinstance(response.selector, scrapy.Selector)
    assert response.selector.response is response
    assert response.css("li a::text").getall() == ["Sencha", "Assam"]
    assert response.css("li").css("::attr(href)").getall() == ["/sencha", "/assam"]
    assert response.css("li + li").attrib == {"class": "tea", "id": "b"}
    assert response.css("b").get() == "<b>bold</b>"
    assert response.css("li::text").re(r"\d\.\d+") == ["3.20", "2.80"]
    assert response.xpath("//li[@id=$id]/a/text()", id="b").get() == "Assam"
    assert response.xpath("//li[has-class('green', 'tea')]/@id").getall() == ["a"]
    assert response.xpath("//a[re:test(., '^(?P<x>a)', 'i')]/@href").getall() == ["/assam"]
    assert response.xpath("count(//li)").get() == "2.0"
    assert response.xpath("boolean(//table)").get() == "0"
    if scrapy.version_info >= (2, 18):  # before, its selectors make strings of numbers
        assert response.css("script").jmespath("stock[1]").get() == 5
        assert response.css("script::text").jmespath("stock").getall() == [4, 5]
    assert response.css("a::attr(href)")[0].root == "/sencha"
    assert (
        repr(response.css("b")[0]) == "<Selector query='descendant-or-self::b' data='<b>bold</b>'>"
    )


def test_lxml_answers_the_rest(response):
    assert response.xpath("re:match(//li, '(\\d)\\.(\\d+)')[3]/text()").get() == "20"
    assert response.xpath("set:difference(//li, //li[1])/@id").getall() == ["b"]
    assert response.xpath("//li[text() < 3]").css("a::text").getall() == ["Assam"]
    assert response.xpath("string(1e3)").get() == "1000"


def test_registered_functions(response):
    set_xpathfunc("shout", lambda context, text: f"{context.context_node.tag} {text.upper()}")
    try:
        assert response.css("a").xpath("shout(string())").getall() == ["a SENCHA", "a ASSAM"]
    finally:
        set_xpathfunc("shout", None)


def test_a_namespace_is_registered_on_one_selector(response):
    first, second = response.css("li")
    first.register_namespace("str", "http://exslt.org/strings")
    assert first.xpath("str:padding(3, '-')").get() == "---"
    with pytest.raises(ValueError, match="XPath error"):
        second.xpath("str:padding(3, '-')")


@pytest.mark.parametrize("query", ["//a[", "//a/@@b", "nosuch()", "//a[$missing]", "//x:a", ""])
def test_a_bad_expression_is_named(response, query):
    with pytest.raises(ValueError, match="XPath error") as stock:
        scrapy.Selector(text=PAGE).xpath(query)
    with pytest.raises(ValueError, match="XPath error") as ours:
        response.xpath(query)
    assert str(ours.value) == str(stock.value)
    with pytest.raises(SelectorError):
        response.document.xpath(query)


def test_a_bad_pattern_is_named(response):
    with pytest.raises(SelectorError, match=r"unterminated.*re:test"):
        response.document.xpath("//a[re:test(., '(')]")


@pytest.mark.parametrize("case", CSS_CASES, ids=lambda case: case.id)
def test_cases(case):
    response = Html5Response(URL, body=case.body, headers={"Content-Type": case.content_type})
    assert response.css(case.css).xpath("string()").getall() == case.want


@pytest.mark.parametrize("touch", ["nothing", "fallback", "root"])
def test_drop_changes_the_one_tree(response, touch):
    if touch == "fallback":
        response.xpath("sum(//b)")
    if touch == "root":
        assert response.selector.root is not None
    bold = response.css("b")[0]
    bold.drop()
    assert response.css("p::text").getall() == ["Before  after"]
    assert response.xpath("concat(count(//b), '')").get() == "0"
    assert response.select("b") == []
    assert bold.get() == "<b>bold</b>"
    assert bold.xpath("concat(., 1)").get() == "bold1"
    with pytest.raises(CannotDropElementWithoutParent):
        bold.drop()
    with pytest.raises(CannotDropElementWithoutParent):
        response.selector.drop()
    with pytest.raises(CannotRemoveElementWithoutRoot):
        response.css("p::text").drop()


def test_a_change_through_root_shows_in_later_queries(response):
    earlier = response.css("li")[0]
    link = response.css("a")[0].root
    assert isinstance(link, lxml.html.HtmlElement)
    assert link.getroottree().getroot() is response.selector.root
    link.set("href", "/matcha")
    link.append(lxml.html.fragment_fromstring("<i>new</i>"))
    assert response.css("a::attr(href)").get() == "/matcha"
    assert earlier.css("a").get() == '<a href="/matcha">Sencha<i>new</i></a>'
    assert response.css("i")[0].root.getparent() is link
    assert response.document.xpath("concat(//a/@href, 1)") == "/sencha1"


ODD = (
    '<html xmlns=x a="\x01"><?target data?><p class=" a  b" {a}b=1 :href=x @click=y>\f<b>a&nbsp;'
    '&lt;\x02</b> \f <!--a--b\x02--><a"b>k</a"b><svg viewBox=1><a xlink:href=u>&lt;</a><style>&lt;'
    "</style></svg><pre>\n\nx</pre><template><p>t</template><script>a<b</script><br><wbr>"
)


def test_root_holds_what_lxml_would_refuse():
    selector = Selector(text=ODD)
    before = selector.get()
    assert "a\xa0&lt;\x02" in before
    assert selector.root.find(".//p").items() == list(selector.css("p").attrib.items())
    assert selector.get() == before


@pytest.mark.parametrize("through_lxml", [False, True])
def test_odd_names(through_lxml):
    selector = Selector(text=ODD + "<svg><linearGradient id=g>")
    if through_lxml:
        assert selector.root.tag == "html"
    assert selector.css("p").attrib["@click"] == "y"
    assert selector.xpath("//p/@*[name()=':href']").get() == "x"
    assert selector.xpath("//a/@*[name()='xlink:href']").get() == "u"
    if parsel.css2xpath("::attr(a\\:b)") != "descendant-or-self::*/@a:b":  # since parsel 1.12
        assert selector.css("a::attr(xlink\\:href)").get() == "u"
    for name in ("linearGradient", "lineargradient"):
        assert (
            selector.css(f"{name}::attr(id)").get() == selector.xpath(f"//{name}/@id").get() == "g"
        )
    for name in ("viewBox", "viewbox"):
        assert selector.css(f"[{name}]::attr({name})").get() == "1"


@pytest.mark.parametrize(
    ("source", "query", "wanted"),
    [
        ("<tr>a</caption>b", "//body/text()", ["ab"]),
        ("<svg a='\x01' viewBox=1>", "name(//svg/@*[. = '1'])", ["viewBox"]),
        ("<p é=1>", "//@é", ["1"]),
    ],
)
def test_the_copy_answers_as_the_tree_does(source, query, wanted):
    selector = Selector(text=source)
    assert selector.xpath(query).getall() == wanted
    assert selector.root.tag == "html"
    assert selector.xpath(query).getall() == wanted


def test_root_is_the_same_tree_on_the_standards_cases():
    for case in standard_cases():
        selector = Selector(text=case.markup)
        before = selector.xpath("//text() | //@*").getall()
        assert selector.root.tag == "html"
        assert selector.xpath("//text() | //@*").getall() == before, case.markup


def test_root_is_the_same_tree_on_real_pages():
    for name, body in shared_pages().items():
        selector = Selector(text=body.decode())
        before = selector.get()
        assert selector.root is not None
        assert selector.get() == before, name


def test_deep_and_wide_pages():
    deep = Selector(text="<div>x" * 4000)
    assert len(deep.css("div > div")) == len(list(deep.root.iter("div"))) - 1 == 3999
    assert deep.css("div").get().count("</div>") == 4000
    wide = Selector(text="<ul>" + "<li>x" * 10_000)
    assert len(wide.css("li + li")) == 9_999


def test_constructors():
    row = "<table><tr><td>é"
    sources = [
        {"text": row},
        {"text": row.encode()},
        {"body": row.encode("cp1252"), "encoding": "cp1252"},
        {"response": HtmlResponse(URL, body=row.encode())},
        {"response": TextResponse(URL, body=row.encode())},
    ]
    for source in sources:
        assert Selector(**source).css("tbody td::text").get() == "é"
    assert Selector(text=row, base_url=URL).root.base_url == URL
    assert Selector(XmlResponse(URL, body=b"<A><B>1</B></A>")).xpath("/A/B/text()").get() == "1"
    assert Selector(text="<A/>", type="xml").get() == "<A/>"
    assert Selector(root=parsel.Selector(text=row).root).css("tbody") == []
    data = Selector(JsonResponse(URL, body=json.dumps({"html": row}).encode()))
    assert data.jmespath("html").css("tbody td::text").get() == "é"
    with pytest.raises(ValueError, match="needs text, body, or root"):
        Selector()


def test_results_are_of_the_subclass():
    class Stripping(Selector):
        def get(self):
            return super().get().strip()

    assert Stripping(text=PAGE).css("li").css("li::text").getall() == ["3.20", "2.80"]


def test_xpath_from_any_node():
    document = parse("<p>a<b>1</b>c<!--d--><i>2</i>")
    text, _, tail, comment, _ = document.select_first("p").child_nodes()
    assert document.xpath("sum(html//b | html//i)") == 3
    assert [node.xpath("concat(., count(following::*))") for node in (text, tail, comment)] == [
        *("a2", "c1", "d1")
    ]
    assert document.xpath("//*[. = 2]") == [document.select_first("i")]


def test_selectors_form_no_cycle():
    gc.disable()
    try:
        response = Html5Response(URL, body=f"{PAGE}<table><form><tr><td><input>".encode())
        assert response.css("table > tr")
        assert response.css("form")[0].root.xpath(".//input")
        references = [weakref.ref(response), weakref.ref(response.document._tree)]
        del response
        assert [reference() for reference in references] == [None, None]
    finally:
        gc.enable()


@pytest.mark.parametrize("parser", ["html5", "html5lib"])
def test_root_has_the_lines_of_the_source(parser):
    page = "<html\n><p>a\r\n<b\n{x}=1>b</b><table>\n<tr>" + "\n" * 70_000 + "<td><input name=q>"
    response = Html5Response("http://a.example/", body=page.encode(), parser=parser)
    lines = {found.root.tag: found.root.sourceline for found in response.css("html, body *")}
    wanted = {"html": 1, "p": 2, "b": 3, "table": 4, "tbody": None, "tr": 5}
    assert lines == {**wanted, "td": 70_005, "input": 70_005}
    assert response.css("input")[0].root.name == "q"


def test_a_query_of_any_length_is_answered():
    page = Selector(text="<p><a id=a7>x</a>")
    for count in range(200, 260, 2):  # where Python's stack runs out, at one stage or another
        tests = " or ".join(f"@id='a{number}'" for number in range(count))
        query = f".//a[{tests}]/text()"
        assert page.xpath(query).get() == page.css("p").xpath(query).get() == "x"
