"""Reading, scoping, refining, and the reasons for a miss."""

import pickle
import re
import subprocess
import sys
import weakref

import pytest
from scrapy.http import HtmlResponse, Response, TextResponse

from scrapy_htmlq import Html5Response, SelectorError, parse
from scrapy_htmlq.scrapers import (
    ScrapeError,
    attr,
    attrs,
    each,
    inner_html,
    outer_html,
    position,
    record,
    sections,
    text,
    texts,
    within,
)

URL = "https://shop.example/a/"
MARKUP = """<h1> Tea &amp;
  <i>cake</i>&nbsp;</h1>
<ul>
<li id=a><b>Soup</b> <a href=soup>4.50</a>
<li id=b class=""><b>Salad</b> <a href="/salad">n/a</a>
<li id=c><a name=end>2</a>
</ul>"""
PAGE = parse(MARKUP, url=URL)


def failure(scraper, source=PAGE):
    with pytest.raises(ScrapeError) as caught:
        scraper(source)
    return caught.value


@pytest.mark.parametrize(
    ("scraper", "value"),
    [
        (text("h1"), "Tea & cake"),
        (text("h1", raw=True), " Tea &\n  cake\xa0"),
        (texts("b"), ["Soup", "Salad"]),
        (texts("#c", raw=True), ["2\n"]),
        (texts("table"), []),
        (attr("a", "href"), "soup"),
        (attr("#b", "class"), ""),
        (attr("a", "href", absolute=True), URL + "soup"),
        (attrs("li", "id"), ["a", "b", "c"]),
        (attrs("[href]", "href", absolute=True), [URL + "soup", "https://shop.example/salad"]),
        (attrs("a", "href", skip_missing=True), ["soup", "/salad"]),
        (inner_html("#c"), '<a name="end">2</a>\n'),
        (outer_html("b"), "<b>Soup</b>"),
        (within("#b", text()), "Salad n/a"),
        (within("#c", text(raw=True)), "2\n"),
        (within("b", texts()), ["Soup"]),
        (within("b", inner_html()), "Soup"),
        (within("b", outer_html()), "<b>Soup</b>"),
        (each("li", attr("id")), ["a", "b", "c"]),
        (within("li", attr(None, "id")), "a"),
        (within("li", attr(name="id")), "a"),
        (within("li", attrs("id")), ["a"]),
        (each("table", text()), []),
        (each("li", lambda node: node.source_line()), [4, 5, 6]),
        (within("li", attr("id"), where=lambda node: "Salad" in node.text()), "b"),
        (each("li", attr("id"), where=lambda node: re.search(r"\d", node.text())), ["a", "c"]),
        (each("li", attr("id"), where=text("b").optional()), ["a", "b"]),
        (each("li", position()), [0, 1, 2]),
        (each("li", within("a", position(1)), where=lambda node: node.attr("id") != "a"), [1, 2]),
        (each("ul", each("b", position().map(str))), [["0", "1"]]),
        (text("h2") | text("h3") | text("b") | text("h1"), "Soup"),
        (attr("#b", "class") | text("b"), ""),
        (text("h2") | (lambda node: node.tag()), "#document"),
        ((lambda node: text("h2")(node)) | text("b"), "Soup"),
        (texts("h2").check(bool) | texts("b"), ["Soup", "Salad"]),
        (each("li", text("b").optional()), ["Soup", "Salad", None]),
        (text("h2").map(float).optional("-"), "-"),
        (text("a").map(float).check(lambda price: price > 4), 4.5),
    ],
)
def test_values(scraper, value):
    assert scraper(PAGE) == value


@pytest.mark.parametrize(
    ("scraper", "message"),
    [
        (text("h2"), "nothing matches 'h2' at {}"),
        (outer_html("h2"), "nothing matches 'h2' at {}"),
        (attr("h2", "id"), "nothing matches 'h2' at {}"),
        (within("h2", text()), "nothing matches 'h2' at {}"),
        (within("ul", text("i")), "nothing matches 'i' at {} (line 3)"),
        (attr("b", "id"), "'b' has no attribute 'id' at {}"),
        (attrs("a", "href"), "[2]: 'a' has no attribute 'href' at {} (line 6)"),
        (within("b", attr("id")), "the element has no attribute 'id' at {} (line 4)"),
        (within("li", text(), where=lambda _: False), "no match of 'li' passes where= at {}"),
        (text("h2") | text("h3"), "nothing matches 'h2', and nothing matches 'h3' at {}"),
        (text("b").check(str.isdigit), "'Soup' from 'b' fails the check isdigit() at {}"),
        (
            each("li", text(), where=lambda node: text("b")(node) == "Soup"),
            "[1]: nothing matches 'b' at {} (line 6)",
        ),
        (
            record(dict, menu=within("ul", each("li", record(dict, name=text("b"))))),
            "menu[2].name: nothing matches 'b' at {} (line 6)",
        ),
        (
            record(dict, menu=lambda node: each("li", text("b"))(node)),
            "menu[2]: nothing matches 'b' at {} (line 6)",
        ),
    ],
)
def test_misses(scraper, message):
    assert str(failure(scraper)) == message.format(URL)


def test_an_error_has_its_parts_and_pickles():
    error = pickle.loads(pickle.dumps(failure(each("li", record(dict, name=text("b"))))))
    assert (error.path, error.selector, error.url, error.line) == ((2, "name"), "b", URL, 6)


def test_a_link_that_is_no_url_is_a_miss():
    link = attr("a", "href", absolute=True)
    assert "is not a URL" in str(failure(link, parse("<a href='http://['>", url=URL)))
    assert "the page has no URL" in str(failure(link, parse("<a href=soup>")))


def test_skipped_rows_are_logged_and_keep_their_positions(caplog):
    price = text("a").check(lambda price: price[0].isdigit())
    rows = each("li", record(dict, n=position(), price=price), skip_missing=True)
    assert [row["n"] for row in rows(PAGE)] == [0, 2]
    assert each("li", text("a"), skip_missing=True)(PAGE)
    assert caplog.messages == [
        "Skipped 1 of 3 matches of 'li'; the first: "
        f"[1].price: 'n/a' from 'a' fails the check at {URL} (line 5)"
    ]


def bug(_):
    return {}["key"]


@pytest.mark.parametrize(
    "scraper",
    [
        text("b").map(bug).optional(),
        text("b").check(bug) | text("b"),
        each("li", bug, skip_missing=True),
        within("li", text(), where=bug).optional(),
        record(dict, name=bug).optional(),
    ],
)
def test_bugs_stay_visible(scraper):
    with pytest.raises(KeyError):
        scraper(PAGE)


def test_a_failed_conversion_says_where_it_was():
    with pytest.raises(ValueError, match="could not convert") as caught:
        each("li", text("a").map(float))(PAGE)
    assert caught.value.__notes__ == [f"while scraping 'n/a' from 'a' at {URL} (line 5)"]


def test_a_function_can_miss():
    def refuse(_):
        raise ScrapeError("sold out")

    assert text("b").map(refuse).optional(0)(PAGE) == 0
    assert str(failure(each("li", refuse))) == f"[0]: sold out at {URL} (line 4)"


def test_rows_do_not_share_a_mutable_default():
    first, second, _ = each("li", text("h2").optional([]))(PAGE)
    first.append("x")
    assert second == []


@pytest.mark.parametrize(
    "build",
    [
        *(text, texts, inner_html, outer_html),
        lambda css: text(css, raw=True),
        lambda css: attr(css, "id"),
        lambda css: attrs(css, "id"),
        lambda css: within(css, text()),
        lambda css: each(css, text()),
        lambda css: sections(css, text()),
        lambda css: sections("h2", text(), until=css),
    ],
)
@pytest.mark.parametrize("css", ["li:first", ""])
def test_a_bad_selector_fails_when_built(build, css):
    with pytest.raises(SelectorError):
        build(css)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: each("li", "b"), "must be a scraper, such as text"),
        (lambda: each("li", text), r"call text\(\) to build one"),
        (lambda: record(dict, name="b"), "the field 'name' must be a scraper"),
        (lambda: text("b") | "none", "an alternative must be a scraper"),
        (lambda: each("li", text(), where=".hot"), "where= must be a function"),
        (lambda: text("b").map(3), "must be a function"),
        (lambda: attr(), "name is needed"),
        (lambda: text("b")(MARKUP), r"not str; parse\(\) makes a Node"),
        (lambda: text("b")(Response(URL)), "needs a text response"),
    ],
)
def test_misuse_is_explained(build, message):
    with pytest.raises(TypeError, match=message):
        build()


def test_position_needs_rows():
    with pytest.raises(RuntimeError, match="each"):
        position().optional()(PAGE)


@pytest.mark.parametrize("kind", [Html5Response, HtmlResponse, TextResponse])
def test_any_text_response_will_do(kind):
    response = kind(URL, body=MARKUP, encoding="utf-8")
    assert attr("a", "href", absolute=True)(response) == URL + "soup"
    assert failure(text("h2"), response).url == URL


def test_a_scraper_does_not_keep_the_page_that_it_missed_on():
    scraper = each("li", text("b")).optional()
    page = parse(MARKUP)
    tree = weakref.ref(page._tree)
    assert scraper(page) is None
    del page
    assert tree() is None


def test_scrapy_is_not_imported():
    code = (
        "import sys; from scrapy_htmlq import parse, scrapers as s;"
        "print(s.each('p', s.record(dict, t=s.text()))(parse('<p>a')), 'scrapy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]) == b"[{'t': 'a'}] False\n"
