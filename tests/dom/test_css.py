import pytest

from scrapy_htmlq import SelectorError, parse, parse_fragment
from scrapy_htmlq.dom import check_css

PAGE = """<!DOCTYPE html><p id=blank> </p><p id=empty><!--c--></p>
<svg id=svg viewBox="0 0 1 1"><use id=use xlink:href=#a /></svg>
<select><option id=off disabled>a<option id=first>b<option>c</select>
<div id=outer><div id=inner><b></b></div></div>"""


def ids(nodes):
    return [node.attr("id") for node in nodes]


@pytest.mark.parametrize(
    ("css", "want"),
    [
        ("p:empty", ["empty"]),
        ("p:not(:empty)", ["blank"]),
        ("svg[viewBox]", ["svg"]),
        ("[viewbox^='0 0'] > *", ["use"]),
        ("[*|href]", ["use"]),
        ("option:checked", ["first"]),
        ("div:has(:scope > b)", []),
        ("div:has(> b", ["inner"]),
        ("p::before", []),
        ("[title=':empty'], [title='::text']", []),
    ],
)
def test_where_the_engine_alone_differs(css, want):
    root = parse(PAGE)
    before = root.html()
    assert ids(root.select(css)) == want
    assert root.html() == before


@pytest.mark.parametrize(
    ("css", "hint"),
    [
        ("p::text", ".text()"),
        ("a::attr(href)", "response.css"),
        ("p:contains(x)", ".text()"),
        ("//p", ".xpath()"),
        ("> p", ":scope >"),
        ("#1", '[id="1"]'),
        ("td[colspan=2]", "quoted"),
        ("svg|a", "prefix"),
        ("p:first", "unknown pseudo-class :first"),
        (":is(:invalid)", "not supported"),
        ("", "expected a selector"),
        ("p,", "position 2"),
        pytest.param(":not(" * 5000 + "p", "nested", id="deep"),
    ],
)
def test_errors_name_the_selector_and_the_cause(css, hint):
    root = parse(PAGE)
    for use in (check_css, root.select, root.select_first, root.matches, root.closest):
        with pytest.raises(SelectorError) as caught:
            use(css)
        assert isinstance(caught.value, RuntimeError)
        assert repr(css) in str(caught.value)
        assert hint in str(caught.value)


def test_a_selector_must_be_text():
    with pytest.raises(TypeError, match="must be a str, not NoneType"):
        parse(PAGE).select(None)


def test_a_fragment():
    row = parse_fragment("<td id=a> <td id=b>", "tr")
    assert ids(row.select(":scope > :empty")) == ["b"]
    assert parse_fragment("", "tr").matches(":empty")


def test_a_change_to_the_tree_is_seen():
    root = parse(PAGE)
    assert ids(root.select("div:empty")) == []
    inner = root.select_first("#inner")
    inner._raw.extract()
    assert ids(root.select("div:empty")) == ["outer"]
    assert inner.select(":empty") == inner.children() != []


@pytest.mark.parametrize(
    ("css", "count"),
    [
        ("p div div div div div div b", 0),
        ("div div div div div div b:empty", 1),
        ("div:has(div div div p)", 0),
        ("div:not(:has(> b)):lang(en):dir(ltr)", 3999),
        (":is(p div) :is(p div) div, :checked, :default, :disabled, :read-write", 0),
    ],
)
def test_deep_trees(css, count):
    assert len(parse("<html lang=en>" + "<div>" * 4000 + "<b>").select(css)) == count


@pytest.fixture(scope="module")
def wide():
    return parse("<ul>" + "<li></li>" * 100_000)


@pytest.mark.parametrize(
    ("css", "count"),
    [
        ("p ~ li ~ li ~ li", 0),
        ("li + li:empty", 99_999),
        ("li:nth-last-of-type(2), li:nth-child(5 of li)", 2),
        ("li:has(~ p), li:only-of-type", 0),
        (":nth-child(odd of li):nth-last-child(-n+4 of :empty)", 2),
    ],
)
def test_many_siblings(wide, css, count):
    assert len(wide.select(css)) == count
