import base64
import copy
import dataclasses
import gc
import itertools
import pickle
import weakref

import pytest
from itemadapter import ItemAdapter, is_item

from scrapy_htmlq import parse, parse_fragment
from tests.support.cases import CSS_CASES

PAGE = """<!DOCTYPE html>
<ul id=menu class=" big  list" hidden>
<li>Tea &amp; <b>cake</b></li> <!--note--> <li><a href=/x rel="a  b">Soup</a></li></ul>
<table><tr><td><svg viewBox="0 0 1 1"><linearGradient xlink:href="#a"/></svg></table>
<template><p>inert</p></template>"""
STORED_V1 = base64.b64decode(
    "gASVSQEAAAAAAACMFXNjcmFweV9odG1scS5kb20ubm9kZZSMCF9ub2RlX2F0lJOUjBVzY3JhcHlfaHRtbHEuZG9tLnRy"
    "ZWWUjAtfcmVzdG9yZV92MZSTlChdlChK/////4wIZG9jdW1lbnSUiIWUh5RLAIwHZWxlbWVudJSMBGh0bWyUfZSMHGh0"
    "dHA6Ly93d3cudzMub3JnLzE5OTkveGh0bWyUh5SHlEsBaAqMBGhlYWSUfZRoDYeUh5RLAWgKjARib2R5lH2UaA2HlIeU"
    "SwNoCowBYZR9lCiMBGhyZWaUjAF4lIwFY2xhc3OUjARhICBilHVoDYeUh5RLBIwEdGV4dJSMAXSUhZSHlEsEjAdjb21t"
    "ZW50lIwBY5SFlIeUZV2UKE5OTk5LAU5OZYwJaHR0cDovL2gvlIwFdXRmLTiUdJRSlF2UKEsASwFLAGWGlFKULg=="
)


@pytest.fixture(params=["html5", "html5lib"])
def root(request):
    return parse(PAGE, url="http://shop.example/", parser=request.param)


@pytest.mark.parametrize(
    "case", [case for case in CSS_CASES if case.id != "bare-rows-fragment"], ids=lambda it: it.id
)
def test_reported_pages(case):
    root = parse(case.source, encoding=case.header_charset)
    assert [node.text() for node in root.select(case.css)] == case.want


def test_select(root):
    menu = root.select_first("ul")
    assert [node.tag() for node in menu.select("a, ul, li, b, li")] == ["li", "b", "li", "a"]
    assert menu.selectFirst("body li") == menu.children()[0]
    assert menu.select_first("ul") is None
    assert root.select_first("template > p").text() == "inert"


def test_content(root):
    item = root.select_first("li")
    assert item.text() == "Tea & cake"
    assert item.html() == "Tea &amp; <b>cake</b>"
    assert item.outer_html() == str(item) == "<li>Tea &amp; <b>cake</b></li>"
    assert root.html() == root.outer_html()
    assert root.html().startswith("<!DOCTYPE html><html><head>")


def test_attributes_are_as_written(root):
    menu = root.select_first("ul")
    assert list(menu.attrs().items()) == [("id", "menu"), ("class", " big  list"), ("hidden", "")]
    assert [menu.attr(name) for name in ("CLASS", "hidden", "x", "")] == [
        " big  list",
        "",
        None,
        None,
    ]
    assert root.select_first("svg").attrs() == {"viewBox": "0 0 1 1"}
    assert root.select_first("svg > *").attr("xlink:href") == "#a"
    assert (root.attr("id"), root.attrs(), root.url()) == (None, {}, None)


def test_odd_attribute_names():
    node = parse("<a :href=1 @click=2 b\ud800=3>").select_first("a")
    assert list(node.attrs().values()) == ["1", "2", "3"]
    assert (node.attr(":href"), node.attr("@click")) == ("1", "2")


def test_tags(root):
    assert (root.tag(), root.kind()) == ("#document", "document")
    assert root.select_first("svg > *").tag() == "lineargradient"
    assert parse("<aÉ>").select_first("body > *").tag() == "aÉ"


def test_moving_around(root):
    menu = root.select_first("ul")
    first, second = menu.children()
    assert (first.previous_sibling(), first.next_sibling()) == (None, second)
    assert (second.previous_sibling(), second.next_sibling()) == (first, None)
    assert first.parent() == first.closest("[id]") == menu.closest("ul") == menu
    assert first.closest("table") is None
    assert [html.parent() for html in root.children()] == [root]
    assert root.child_nodes() == root.children()
    assert root.parent() is None


@pytest.mark.parametrize("css", ["ul", "ul:not(:empty)"])
def test_text_and_comment_nodes(root, css):
    menu = root.select_first("ul")
    nodes = menu.child_nodes()
    assert [node.kind() for node in nodes] == [
        "text",
        "element",
        "text",
        "comment",
        "text",
        "element",
    ]
    for node, text, markup in [(nodes[2], " ", " "), (nodes[3], "note", "<!--note-->")]:
        assert (node.tag(), node.text(), node.outer_html(), node.html()) == ("", text, markup, "")
        assert (node.attrs(), node.children(), node.child_nodes()) == ({}, [], [])
        assert (node.select(css), node.select_first(css), node.matches(css)) == ([], None, False)
        assert node.closest(css) == node.parent() == menu
        assert node.next_sibling() == nodes[-1]


def test_source_lines(root):
    assert [node.source_line() for node in root.select("ul, b, tbody, td")] == [2, 3, None, 4]


def test_xpath(root):
    assert root.xpath("//li[. = $name]", name="Soup") == root.select("li:has(a)")
    assert root.select_first("ul").xpath("li/a/@href") == ["/x"]
    assert root.xpath("count(//li)") == 2


def test_identity(root):
    assert len({*root.select("li"), *root.select_first("ul").children()}) == 2
    assert root.select_first("li") != parse(PAGE).select_first("li")
    assert root != PAGE


def test_repr_is_short_and_printable(root):
    assert repr(root.select("ul")) == "[<Node ul#menu.big.list>]"
    assert repr(root) == "<Node #document>"
    node = parse(f"<p id='\x1b{'x' * 999}'>{'y' * 999}").select_first("p")
    for shown in map(repr, [node, *node.child_nodes()]):
        assert len(shown) < 60
        assert shown.isprintable()


def test_a_node_as_a_field_value(root):
    node = root.select_first("svg > *")
    item = dataclasses.make_dataclass("Item", ["value"])(node)
    assert node
    assert not is_item(node)
    assert not any(hasattr(node, name) for name in ("__iter__", "__len__", "__getitem__"))
    assert ItemAdapter(item).asdict() == dataclasses.asdict(item) == {"value": node}
    assert copy.deepcopy(item) == item
    assert copy.copy(node) == node


def test_pickles_hold_the_document_once(root):
    link, menu = pickle.loads(pickle.dumps([root.select_first("a"), root.select_first("ul")]))
    assert link.closest("ul") == menu
    assert (link.url(), link.source_line()) == ("http://shop.example/x", 3)
    assert link.closest("html").parent().html() == root.html()
    assert link.closest("body").select("[*|href='#a'], template > p") != []


def test_pickles_of_other_trees():
    quirky = pickle.loads(pickle.dumps(parse("<p class=A><?pi x?>")))
    assert len(quirky.select(".a")) == 1
    cell = pickle.loads(pickle.dumps(parse_fragment("<td>a<td>b", "tr").children()[1]))
    assert cell.parent().outer_html() == "<tr><td>a</td><td>b</td></tr>"
    deep = parse("<div>" * 4000 + "<b>end").select_first("b")
    assert pickle.loads(pickle.dumps(deep)).outer_html() == "<b>end</b>"


def test_a_stored_pickle_opens():
    node = pickle.loads(STORED_V1)
    assert node.outer_html() == '<a href="x" class="a  b">t<!--c--></a>'
    assert (node.url(), node.source_line(), node.parent().tag()) == ("http://h/x", 1, "body")


def test_a_document_lives_as_long_as_its_nodes_and_no_longer():
    gc.collect()
    gc.disable()
    try:
        root = parse(PAGE, url="http://shop.example/")
        tree = weakref.ref(root._tree)
        link = root.select_first("a:not(:empty)")
        del root
        assert link.url() == "http://shop.example/x"
        assert link.closest("ul").attr("id") == "menu"
        gc.collect()  # what compiling a selector for the first time leaves behind
        del link
        assert tree() is None
        assert gc.collect() == 0
    finally:
        gc.enable()


def test_xpath_gives_the_same_nodes_after_lxml_takes_over(monkeypatch):
    clock = itertools.count()  # a second for each call
    monkeypatch.setattr("scrapy_htmlq.dom.xpath.perf_counter", lambda: next(clock))
    root = parse("<dl>" + "<dt>k<dd>v" * 40)
    terms = root.select("dt")
    assert [term.xpath("/html/body/dl/dt[2]") for term in terms] == [[terms[1]]] * 40
    assert root._tree.copies
