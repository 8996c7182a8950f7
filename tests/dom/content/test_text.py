import pytest

from scrapy_htmlq import parse
from scrapy_htmlq.dom.reading import one_line, shows_content
from scrapy_htmlq.scrapers import sections, text, texts
from tests.dom.content.chromium import inner_texts
from tests.dom.content.random_pages import random_page
from tests.support.needs import shared_pages

CASES = {
    "a <b>b</b>c<br>d<span hidden>x</span><noscript>y</noscript><div>e</div>": "a bc\nd\ne",
    "a<svg><title>z</title><text>b</text>c</svg>": "a\nb",
    "<h1> a \n b </h1><p>c<p>d": "a b\n\nc\n\nd",
    "a <img> b&nbsp; c": "a  b\xa0 c",
    "<pre>a  <b>b\n c</b></pre>d": "a  b\n c\nd",
    "<table><tr><td> a <td>b<td hidden>x<tr><td><td>c</table>": "a\tb\n\tc",
    "<details>x<summary>a</summary>y</details><details open><summary>b</summary>c": "a\nb\nc",
    "<select><optgroup label=g><option>a<option>b</select><textarea>x</textarea>": "a\nb",
    "a<i style='display:none!important;display:inline'>x</i><i style='DISPLAY: Block'>b": "a\nb",
    "<i style=visibility:hidden>x<b style=visibility:visible>a</b></i>": "a",
    "<div style=display:flex><i>a</i><i>b</i></div>": "a\nb",
    "a<dialog>x</dialog><video>x</video><template>x</template><iframe>x</iframe>b": "ab",
    "<ruby>a<rp>(</rp><rt>b</rt></ruby>": "ab",
}


@pytest.mark.parametrize(("markup", "wanted"), CASES.items())
def test_rules(markup, wanted):
    assert parse(markup).visible_text() == wanted


def test_the_rules_are_chromiums(browser):
    assert inner_texts(browser, list(CASES)) == list(CASES.values())


def test_random_pages_against_chromium(browser):
    pages = [random_page(seed) for seed in range(200)]
    pairs = zip(pages, inner_texts(browser, pages), strict=True)
    inexact = 0
    for page, wanted in pairs:
        got = parse(page).visible_text()
        assert got.split() == wanted.split(), page
        inexact += got != wanted
    assert inexact <= len(pages) // 50


def test_real_pages_against_chromium(browser):
    pages = [body.decode() for body in shared_pages().values()][::23]
    for page, wanted in zip(pages, inner_texts(browser, pages), strict=True):
        assert parse(page).visible_text().split() == wanted.split()


@pytest.mark.parametrize(
    ("markup", "css", "wanted"),
    [
        ("<div hidden>a<script>x</script><p>b</div>", "div", "a\n\nb"),
        ("<title> a  b</title>", "title", "a b"),
        ("<script>a  =\n1</script>", "script", "a  =\n1"),
        ("<textarea>a\nb</textarea>", "textarea", "a\nb"),
        ("<pre><code>a  b</code></pre>", "code", "a  b"),
        ("<svg><title>a</title></svg>", "title", "a"),
        ("<body style=display:none>a", "html", "a"),
    ],
)
def test_the_node_that_is_asked_counts_as_shown(markup, css, wanted):
    assert parse(markup).select_first(css).visible_text() == wanted


def test_texts_and_comments():
    nodes = parse("<p> a \n b<!-- c -->").select_first("p").child_nodes()
    assert [node.visible_text() for node in nodes] == ["a b", ""]


def test_the_short_cut_of_one_line_changes_nothing():
    for seed in range(150):
        for node in parse(random_page(seed)).select("*"):
            assert one_line(node) == " ".join(node.visible_text().split()), node.outer_html()


def test_one_line_with_tags_as_spaces_or_parts_left_out():
    price = parse("<p>9<sup>99</sup><s>12</s>EUR<i hidden>x</i>").select_first("p")
    assert one_line(price, spaced=True) == "9 99 12 EUR"
    assert one_line(price, without=price.select("s")) == "999 EUR"
    assert [shows_content(child) for child in price.children()] == [True, True, False]


def test_scrapers_read_visible_text():
    page = parse(
        "<div class=d>First line<br>second<ul><li>Steel<li>Glass</ul>"
        "<style>.a{color:red}</style><script>track()</script></div>"
    )
    assert text(".d")(page) == "First line second Steel Glass"
    assert texts(".d")(page) == ["First line second Steel Glass"]
    assert text("script")(page) == "track()"
    assert text(".d", raw=True)(page).endswith("track()")
    assert sections("h2", text())(parse("<h2>a</h2><p>b<script>x</script><h2>c")) == ["a b", "c"]


@pytest.mark.parametrize(
    ("style", "is_shown"),
    [
        ("/*color:red;display:none;*/", True),
        ("content:';display:none;'", True),
        ("background:url(a;display:none;)", True),
        ("display:none block", True),
        ("display:none; display:var(--shown)", True),
        ("display:none; display:inline flex", True),
        ("/* a */ DISPLAY /* b */ : NONE", False),
        (r"displ\61y: n\6f ne", False),
        ("display:none; display:nonsense", False),
        ("display:none ! important; display:block", False),
    ],
)
def test_a_style_is_read_as_css(style, is_shown):
    assert bool(parse(f'<p style="{style}">a').visible_text()) == is_shown
