"""Flat runs of siblings."""

import pickle
import random

import pytest

from scrapy_htmlq import SelectorError, parse
from scrapy_htmlq.scrapers import ScrapeError, attrs, position, record, sections, text, texts

URL = "https://site.example/"
MARKUP = """<base href=/docs/><main><p>Intro</p>
<h2>A</h2>loose<!-- note --><p>a1 <a href=one>1</a></p>
<h3>A.1</h3><p>a2</p><div><p>a3</p></div>
<h2>B</h2>
<h3>B.1</h3><p>b1</p><hr><p>Footer</p></main><p>Outside</p>"""
PAGE = parse(MARKUP, url=URL)


def parts(css, page=PAGE, **options):
    return sections(css, lambda section: section, **options)(page)


def test_nested_sections_end_with_their_parent():
    sub = record(dict, title=text("h3"), body=texts("p"))
    outline = sections(
        "h2", record(dict, n=position(1), title=text("h2"), subs=sections("h3", sub))
    )
    assert outline(PAGE) == [
        {"n": 1, "title": "A", "subs": [{"title": "A.1", "body": ["a2", "a3"]}]},
        {"n": 2, "title": "B", "subs": [{"title": "B.1", "body": ["b1", "Footer"]}]},
    ]


def test_until_where_and_skip_missing():
    assert sections("h3", texts("h2, p"), until="h2, hr")(PAGE) == [["a2", "a3"], ["b1"]]
    assert sections("h2", text("h2"), where=lambda part: "b1" in part.text())(PAGE) == ["B"]
    assert sections("h2", text("a"), skip_missing=True)(PAGE) == ["1"]
    assert sections("h4", text())(PAGE) == []


def test_a_list_inside_a_definition_stays_in_it():
    page = parse("<dl><dt>a<dd>1<dd><dl><dt>b<dd>2</dl><dt>c<dd>3</dl>")
    assert sections("dt", texts(":scope > *"))(page) == [["a", "1", "b 2"], ["b", "2"], ["c", "3"]]


def test_links_lines_and_errors_are_the_pages():
    assert sections("h2", attrs("a", "href", absolute=True))(PAGE) == [[URL + "docs/one"], []]
    with pytest.raises(ScrapeError) as caught:
        sections("h2", record(dict, link=text("a")))(PAGE)
    assert str(caught.value) == f"[1].link: nothing matches 'a' at {URL} (line 4)"


def test_a_section_gives_the_documents_own_nodes_and_changes_nothing():
    page = parse(MARKUP, url=URL)
    first, second = parts("h2", page)
    main, link = page.select_first("main"), page.select_first("a")
    assert first.select("main > p > a") == first.select(":scope > p > a") == [link]
    assert first.select_first(":SCOPE > p > a") == first.xpath("p/a")[0] == link
    assert first.xpath("//a") == first.xpath("//a[lang('en') or 1]") == [link]
    assert second.xpath("//a") == second.select(":scope a") == []
    assert first.xpath(".") == [first]
    assert first.xpath("string(text())") == "loose"
    assert first.parent() == first.closest("main") == first.children()[0].parent() == main
    assert first.next_sibling() == second.select_first("h2")
    assert first.previous_sibling().text() == "Intro"
    assert [node.kind() for node in first.child_nodes()[:3]] == ["element", "text", "comment"]
    assert (first.base_url(), first.source_line()) == (URL + "docs/", 2)
    assert page.outer_html() == parse(MARKUP).outer_html()


def test_a_section_as_a_value():
    first, second = parts("h3", until="h2, hr")
    assert (second.text(), str(second)) == ("B.1b1", "<h3>B.1</h3><p>b1</p>")
    assert second.to_xml(namespaces=False) == "<section><h3>B.1</h3><p>b1</p></section>"
    assert parts("h2")[0].text() == "Aloosea1 1\nA.1a2a3\n"
    assert len({first, second, *parts("h3", until="h2, hr")}) == 2
    restored = pickle.loads(pickle.dumps(parts("h2")[0]))
    assert restored.select_first("a").url() == URL + "docs/one"
    with pytest.raises(SelectorError):
        first.select("p:first")


@pytest.mark.parametrize("seed", range(30))
def test_a_section_finds_what_its_members_hold(seed):
    chance = random.Random(seed)
    pieces = ["<h2>h</h2>", "<p>p</p>", "<p></p>", "t", "<!--c-->", "<div>", "</div>", "<b>b</b>"]
    page = parse("<h2>h</h2>" + "".join(chance.choices(pieces, k=60)))
    found = parts("h2", page)
    assert [section.children()[0] for section in found] == page.select("h2")
    for section in found:
        members = section.children()
        assert [member.tag() for member in members].count("h2") == 1
        assert (after := section.next_sibling()) is None or after.tag() == "h2"
        for css in ("*", "h2 + p", "div > b", "p:empty", "p:nth-child(odd)"):
            inside = {node for member in members for node in (member, *member.select("*"))}
            expected = [node for node in page.select(css) if node in inside]
            assert section.select(css) == expected
            assert section.select_first(css) == next(iter(expected), None)
