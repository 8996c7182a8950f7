from itertools import product
from random import Random

import pytest

from scrapy_htmlq import parse, parse_fragment
from scrapy_htmlq.induction import xpathify
from scrapy_htmlq.induction.untemplating import paths
from scrapy_htmlq.induction.xpath_text import attribute_test, element_test, literal
from tests.induction.odd_pages import odd_tokens, respond, wrong_pairs
from tests.support.needs import shared_pages

MODES = list(product((False, True), repeat=2))
PAGE = """<title>T</title><meta name=author content=Ann><link rel=next href=/2>
<p>one</p><p class=note>two <b>bold</b> <!-- c --> three</p>
<div id=main class=wide><input name=q value="" class=box></div>"""


def assert_paths_hold(html, **options):
    responses = [respond(html, on_lxml=on_lxml, **options) for on_lxml in (False, True)]
    for mode, response in product(MODES, responses):
        pairs = xpathify(response.document, *mode)
        assert wrong_pairs(response, pairs) == []


def test_strict_paths_use_tags_and_positions():
    assert xpathify(parse(PAGE), strict=True, shrink=False) == [
        ("/html/head/title/text()", "T"),
        ("/html/head/meta/@name", "author"),
        ("/html/head/meta/@content", "Ann"),
        ("/html/head/link/@rel", "next"),
        ("/html/head/link/@href", "/2"),
        ("/html/body/p[1]/text()", "one"),
        ("/html/body/p[2]/@class", "note"),
        ("/html/body/p[2]/text()[1]", "two "),
        ("/html/body/p[2]/b/text()", "bold"),
        ("/html/body/p[2]/text()[3]", " three"),
        ("/html/body/div/@id", "main"),
        ("/html/body/div/@class", "wide"),
        ("/html/body/div/input/@name", "q"),
        ("/html/body/div/input/@value", ""),
        ("/html/body/div/input/@class", "box"),
    ]


def test_a_telling_attribute_is_in_the_step_and_not_a_value():
    assert xpathify(parse(PAGE), shrink=False)[1:] == [
        ("/html/head/meta[@name='author']/@content", "Ann"),
        ("/html/head/link[@rel='next']/@href", "/2"),
        ("/html/body/p[1]/text()", "one"),
        ("/html/body/p[@class='note']/text()[1]", "two "),
        ("/html/body/p[@class='note']/b/text()", "bold"),
        ("/html/body/p[@class='note']/text()[3]", " three"),
        ("/html/body/div[@id='main']/@class", "wide"),
        ("/html/body/div[@id='main']/input[@name='q']/@value", ""),
        ("/html/body/div[@id='main']/input[@name='q']/@class", "box"),
    ]


def test_a_value_that_no_path_can_hold_is_listed():
    page = parse('<p class="a\nb">x</p><p id="\x01">y')
    assert [value for _, value in xpathify(page)] == ["a\nb", "x", "\x01", "y"]


def test_a_part_of_a_page_gets_paths_that_hold_in_the_whole():
    page = parse("<ul><li>a</ul><ol><li>b</ol>")
    assert xpathify(page.select_first("ol")) == [("//ol/li/text()", "b")]


def test_a_fragment_is_its_own_root():
    row = parse_fragment("<td title=a><td title=b>", "tr")
    pairs = xpathify(row, shrink=False)
    assert [row.xpath(path) for path, _ in pairs] == [["a"], ["b"]]


def test_markup_is_no_node():
    with pytest.raises(TypeError, match=r"not str; parse\(\) makes"):
        xpathify("<p>a")


@pytest.mark.parametrize(
    "html",
    [
        "<table><tr><td>a<tr><td>b<thead><tr><td>c</thead><tr><td>d<tr><td>e<tr><td>f</table>",
        "<template><tr><td>a</template><template><caption></caption><tr><td>b</template>",
        "<table><col id=a><col span=2><tr></tr><col span=3><col span=4></table>",
        "<tr><td>a</td></tr><tr><td>b</td></tr>",
        "<svg viewBox=1><linearGradient>a</svg><lineargradient viewbox=2>b",
        "<c\x01d e\x02f=1 g=2>a</c\x01d><p>b</p><c\x01d>c",
        "<table><tr><td>" * 300 + "x",
        "<div>" * 4096 + "x",
        "<div>" * 6000 + "<p title=a>x<p>y",
    ],
    ids=lambda html: ascii(html[:30]),
)
def test_paths_hold_where_response_xpath_is_lenient_or_limited(html):
    assert_paths_hold(html)


def test_paths_hold_on_xhtml():
    xhtml = """<html xmlns="http://www.w3.org/1999/xhtml" xmlns:o="o"><body><P Title="a">b</P>
    <p title="c" viewBox="1" viewbox="2">d</p><o:P>e</o:P><table><tr><td>f</td></tr></table>
    <linearGradient>g</linearGradient><lineargradient>h</lineargradient></body></html>"""
    assert_paths_hold(xhtml, content_type="application/xhtml+xml")


@pytest.mark.parametrize("seed", range(60))
def test_paths_hold_on_odd_pages(seed):
    assert_paths_hold("".join(odd_tokens(Random(seed), 70)))


@pytest.mark.parametrize("seed", range(40))
def test_everything_is_listed_in_order_under_its_shortest_suffix(seed):
    tokens = odd_tokens(Random(seed), 70)
    page = parse("".join(token for token in tokens if not token.startswith(("<t", "<col"))))
    expected = []
    for node in page.xpath("//* | //text()"):
        expected += filter(str.strip, [node]) if isinstance(node, str) else node.attrs().values()
    whole, shrunk = (xpathify(page, True, shrink) for shrink in (False, True))
    assert [value for _, value in whole] == [value for _, value in shrunk] == expected
    for (path, _), (short, _) in zip(whole, shrunk, strict=True):
        steps = path.split("/")[1:]
        suffixes = ("//" + "/".join(steps[-length:]) for length in range(1, len(steps) + 1))
        assert short == next(suffix for suffix in suffixes if len(page.xpath(suffix)) == 1)


def test_a_sample_of_the_paths_of_real_pages():
    """python -m tests.benchmarks.xpathify proof checks them all."""
    random = Random(0)
    for number, body in enumerate(list(shared_pages().values())[::15]):
        response = respond(body, on_lxml=number % 2)
        for mode in MODES:
            pairs = xpathify(response.document, *mode)
            assert wrong_pairs(response, random.sample(pairs, min(25, len(pairs)))) == []


@pytest.mark.parametrize(
    "html",
    ["<div>\n" * 2000 + "x", "<div>x" * 300, "<table>" + "<tr><td>a<td>b" * 2000],
    ids=["blank levels", "levels", "rows"],
)
def test_shrinking_looks_at_no_more_than_the_output_warrants(html, monkeypatch):
    looked_at, narrow = [], paths._narrow

    def counting(search):
        looked_at.append(len(search[1]))
        return narrow(search)

    monkeypatch.setattr(paths, "_narrow", counting)
    steps = sum(path.count("/") for path, _ in xpathify(parse(html)))
    assert 0 < sum(looked_at) < 150 * steps


@pytest.mark.parametrize("text", ["", "a", "it's", '"a"', "'\"", "''a\"\"'"])
def test_literal(text):
    assert parse("").xpath(literal(text)) == text


@pytest.mark.parametrize("name", ["p", "fb:like", 'a"b', "aé", "lineargradient", "linearGradient"])
def test_element_test(name):
    page = parse(f"<svg><{name}>x</{name}><other>y")
    assert [node.text() for node in page.xpath(f"//{element_test(name)}")] == ["x"]


@pytest.mark.parametrize("name", ["href", "@click", ":a", "xlink:href", "viewBox", "é"])
def test_attribute_test(name):
    assert parse(f"<svg {name}=1 other=2>").xpath(f"//svg/{attribute_test(name)}") == ["1"]
