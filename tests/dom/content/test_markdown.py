import pytest
from markdown_it import MarkdownIt

from scrapy_htmlq import parse
from scrapy_htmlq.scrapers import sections
from tests.dom.content.random_pages import MARKS, WORDS, random_page
from tests.support.needs import shared_pages

URL = "https://shop.example/teas/"
READER = MarkdownIt().enable("table")


def rendered(node):
    return parse(READER.render(node.markdown()), url=URL)


def links(page):
    """Where the page's words lead. Fenced code holds no links."""
    words = page.visible_text()
    return {
        READER.normalizeLink(link.url())
        for link in page.select("a[href]")
        if link.url()
        and link.url().startswith(("http", "mailto"))
        and link.visible_text().strip()
        and not link.closest("pre")
        and not link.select_first("pre")
        and is_shown(link)
        and link.visible_text().split()[0] in words
    }


def is_shown(node):
    hidden = "[hidden], [style*=none], [style*=hidden], noscript, template, video, object, svg"
    return not node.closest(f"{hidden}, details:not([open])")


def assert_round_trip(page):
    again = rendered(page)
    # A table's footer moves to its end, wherever it was written.
    order = sorted if page.select_first("tfoot") else list
    assert order(again.visible_text().split()) == order(page.visible_text().split())
    written = {READER.normalizeLink(link.url() or "") for link in page.select("a[href]")}
    found = {READER.normalizeLink(link.url() or "") for link in again.select("a")}
    assert links(page) <= found <= written


@pytest.mark.parametrize(
    ("markup", "wanted"),
    [
        ("<h2>Tea<br>time #</h2><p>a<br>b<br><br>c<hr>", "## Tea time \\#\n\na  \nb\n\nc\n\n---"),
        ("<a href=green>2 * 3</a><p hidden>x", f"[2 \\* 3]({URL}green)"),
        ("<b>see <a href=a>this</a> </b>or <i>that</i>", f"**see [this]({URL}a)** or *that*"),
        ("<b>Note:</b>text <b> </b>", "Note:text"),
        ("<a href='javascript:go()'>a</a><a href=b></a><a>c</a>", "ac"),
        ("Hi!<a href='a(1) b'>x</a>", f"Hi\\![x]({URL}a\\(1\\)%20b)"),
        ("<a href=a><h3>x</h3>y</a>", f"### [x]({URL}a)\n\n[y]({URL}a)"),
        ("<img src=a.png alt='[x]'><img src=data:,>", f"![\\[x\\]]({URL}a.png)"),
        ("<img src=blank.gif data-src=a.png>", f"![]({URL}a.png)"),
        ("snake_case R&D a < b 3.5 <code>a`b</code>", "snake_case R&D a < b 3.5 ``a`b``"),
        ("<p>1. a<p>- b<p>&lt;b&gt; &amp;lt;", "1\\. a\n\n\\- b\n\n\\<b> \\&lt;"),
        ("<ul><li>a<ol><li>b<li>c</ol><li>d</ul>", "- a\n  1. b\n  2. c\n- d"),
        ("<ul><li>a</li><ul><li>b</ul><li>c</ul>", "- a\n  - b\n- c"),
        ("<ol start=9><li><p>a<p>b<li>c<li value=3>d</ol>", "9. a\n\n   b\n10. c\n3. d"),
        ("<blockquote>a<pre>b\n\n c</pre></blockquote>", "> a\n>\n> ```\n> b\n>\n>  c\n> ```"),
        ("<pre><code class=language-sh>ls  -l\n</code></pre>", "```sh\nls  -l\n```"),
        ("<div class=highlight-python><div><pre>```<br>x</pre>", "````python\n```\nx\n````"),
        (
            "<table><caption>c<tr><th>a|b<th>c<tr><td colspan=2>1<br>2</table>",
            "c\n\n| a\\|b | c |\n| --- | --- |\n| 1 2 |  |",
        ),
        ("<table><tr><th>a<td>1<tr><th>b<td>2", "|  |  |\n| --- | --- |\n| a | 1 |\n| b | 2 |"),
        ("<table><tr><td><h1>a</h1><td><p>b<p>c</table>", "# a\n\nb\n\nc"),
        ("a <math><mi>x</mi><mo>=</mo><mn>2</mn></math>", "a x = 2"),
    ],
)
def test_what_is_written(markup, wanted):
    assert parse(markup, url=URL).markdown() == wanted


def test_the_node_itself_is_written_too():
    page = parse("<h2>a</h2><a href=x>b</a><pre><code class=lang-c>c\nd</code></pre><ol><li>e")
    written = [node.markdown() for node in page.select("h2, a, code, ol")]
    assert written == ["## a", "[b](x)", "```c\nc\nd\n```", "1. e"]


def test_links_and_images_can_be_left_out():
    page = parse("See <a href=a>this <img src=b alt=c></a> now")
    assert page.markdown(links=False) == "See this ![c](b) now"
    assert page.markdown(images=False) == "See [this](a) now"
    assert page.markdown(links=False, images=False) == "See this now"


def test_a_section_keeps_its_pages_address():
    page = parse("<h2>a</h2><a href=x>b</a><h2>c</h2>", url=URL)
    assert sections("h2", lambda part: part.markdown())(page) == [f"## a\n\n[b]({URL}x)", "## c"]


def test_a_no_break_space_stays_a_character():
    assert rendered(parse("<h2>Tea&nbsp;time</h2>")).select_first("h2").text() == "Tea\xa0time"


def test_wide_spans_do_not_blow_a_table_up():
    page = parse("<table><tr><th>a<th>b" + "<tr><td colspan=1000>c<td>d" * 50)
    assert len(page.markdown()) < 1000
    assert_round_trip(page)


def test_random_pages_come_back():
    for seed in range(500):
        page = parse(random_page(seed, WORDS + MARKS), url=URL)
        assert_round_trip(page)
        assert not rendered(page).select("b, script"), seed


def test_real_pages_come_back():
    for body in list(shared_pages().values())[::15]:
        assert_round_trip(parse(body, url=URL))
