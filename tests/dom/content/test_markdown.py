import re
import unicodedata

import pytest
from markdown_it import MarkdownIt

from scrapy_htmlq import parse
from scrapy_htmlq.dom import editing
from scrapy_htmlq.scrapers import sections
from tests.dom.content.random_pages import MARKS, WORDS, random_line, random_page
from tests.support.needs import shared_pages

URL = "https://shop.example/teas/"
READER = MarkdownIt().enable(["table", "strikethrough"])
ADDS_OR_DROPS_WORDS = "audio, embed, iframe, video, math, [type=checkbox], [type^=math]"
STRUCK = "del, s, strike, [style*=line-through]"
PARTS_WORDS = f"""sub, sup, span[style*=vertical-align], {STRUCK},
    button + button, label + label, kbd + kbd"""


def rendered(node):
    return parse(READER.render(node.markdown()), url=URL)


def holds_html(node):
    tokens = READER.parse(node.markdown())
    return any("html" in one.type for token in tokens for one in [token, *(token.children or [])])


def links(page):
    """Where the page's words lead. Fenced code holds no links."""
    text = page.visible_text()
    return {
        READER.normalizeLink(link.url())
        for link in page.select("a[href]")
        if link.url()
        and link.url().startswith(("http", "mailto"))
        and link.visible_text().strip()
        and not link.closest("pre")
        and not link.select_first("pre")
        and is_shown(link)
        and link.visible_text().split()[0] in text
    }


def is_shown(node):
    hidden = "[hidden], [style*=none], [style*=hidden], noscript, template, video, object, svg"
    return not node.closest(f"{hidden}, details:not([open])")


def letters(page):
    """All characters, but for spaces and those that set scripts and items apart."""
    return re.sub(r"[\s^_();−–-]", "", unicodedata.normalize("NFKC", page.visible_text()))


def words(page):
    return page.visible_text().replace(";", "").split()


def assert_round_trip(page):
    """It changes the page."""
    editing.remove(page, [ADDS_OR_DROPS_WORDS])
    page._raw.strip_tags(f"pre :is({STRUCK})")  # there the tildes are part of the code
    # A table's footer moves to its end, wherever it was written.
    order = sorted if page.select_first("tfoot") else list
    assert order(letters(rendered(page))) == order(letters(page))
    page._raw.strip_tags(PARTS_WORDS)
    again = rendered(page)
    assert order(words(again)) == order(words(page))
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
            "c\n\n| a\\|b | c |\n| --- | --- |\n| 1; 2 |  |",
        ),
        ("<table><tr><th>a<td>1<tr><th>b<td>2", "|  |  |\n| --- | --- |\n| a | 1 |\n| b | 2 |"),
        ("<table><tr><td><h1>a</h1><td><p>b<p>c</table>", "# a\n\nb\n\nc"),
        ("<b>a <i>b</i> c</b>&nbsp;<b>d:</b>&nbsp;e", "**a *b* c**\xa0**d:**\xa0e"),
        ("<code>a</code><code>b <a href=c>c</a></code>", f"`ab` [`c`]({URL}c)"),
        ("<p>a\x01\x02b\x1d<code>\x03c</code><img src=d alt='\x02*'>", f"ab `c`![\\*]({URL}d)"),
        ("2<sup>31</sup> H<sub>2</sub>O 10<sup>−3</sup> m", "2³¹ H₂O 10⁻³ m"),
        ("x<sup>n+1</sup> V<sub>max</sub> 2<sup>2<sup>2</sup></sup>", "x^(n+1) V\\_(max) 2^(2²)"),
        ("1<sup>st</sup> Tea<sup>®</sup> 5<sup>[1]</sup>", "1st Tea® 5\\[1\\]"),
        ("V<sub>th</sub> e<sup>st</sup> <b>4</b><sup>th</sup>", "V\\_(th) e^(st) **4**th"),
        ("2<sup>∞</sup> x<sub>[i]</sub> a<sup>†</sup>", "2^(∞) x\\_(\\[i\\]) a†"),
        ("2<span style='font-size:.6em; Vertical-Align: super'>31</span>", "2³¹"),
        ("H<span style='vertical-align:sub;font-size:small'>2</span>O", "H₂O"),
        ("a <span style=vertical-align:sub>2</span>", "a 2"),
        ("<pre>2<sup>31</sup> x<sub>i</sub> 1<sup>st</sup></pre>", "```\n2³¹ x_(i) 1st\n```"),
        ("<pre><del>a\n b\n</del><ins>c</ins><s></s></pre>", "```\n~~a~~\n ~~b~~\nc\n```"),
        ("<kbd>Ctrl</kbd><kbd>C</kbd>", "`Ctrl` `C`"),
        ("5<sup><a href=#n1>1</a></sup>", f"5[¹]({URL}#n1)"),
        ("<del>40 </del>25 <s>4€</s>3€", "~~40~~ 25 ~~4€~~ 3€"),
        ("<span style='text-decoration: red line-through'>40</span> 25", "~~40~~ 25"),
        ("<ul><li><input type=checkbox checked> a<li><input type=checkbox>b", "- [x] a\n- [ ] b"),
        ("<ol reversed><li>a<li>b<ol><li>c</ol></ol>", "2. a\n1. b\n   1. c"),
        ("<ol reversed start=9><li>a<li value=5>b<li>c</ol>", "9. a\n5. b\n4. c"),
        ("<h2>The <b><a href=#s>#</a></b> sign<a href=#t>#</a>", f"## The **[#]({URL}#s)** sign"),
        ("<h2>a<a href=#a>¶</a> <i>new</i></h2>", "## a *new*"),
        ("<h2>a<a class=header-link href=#a><span>Permalink</span></a></h2>", "## a"),
        ("<h2>a<a href=#a><i class=material-icons>link</i></a></h2>", "## a"),
        ("<h2>A <a class=anchor href=#a>link</a></h2>", f"## A [link]({URL}#a)"),
        ("<h2><a class=anchor href=#a>Permalink</a></h2>", f"## [Permalink]({URL}#a)"),
        ("<h2>a<span class=mw-editsection>[<a href=e>edit</a>]</span></h2>", "## a"),
        ("<input type=checkbox id=menu>a", "a"),
        ("<label>Linux</label><label>Windows</label>", "Linux Windows"),
        ("$5 to $6, but $x$", "$5 to $6, but \\$x$"),
        ("<h2>a<a href=#a>¶</a></h2><h2><a href=#b>#</a> b</h2>", "## a\n\n## b"),
        ("<h2>a<a href=#a>&ZeroWidthSpace;</a></h2><dt>b<a href=#b>¶</a>", "## a\n\nb"),
        ("<h2>C<a href=#n>*</a></h2><a href=#law>§</a>", f"## C[\\*]({URL}#n)\n\n[§]({URL}#law)"),
        (
            "<table><tr><th>a<br>b<tr><td><ul><li>Port Ash<li>Green.<li>c</ul>",
            "| a b |\n| --- |\n| Port Ash; Green. c |",
        ),
        (
            "<table><tr><th>a<td>1<th>b<td>2",
            "|  |  |  |  |\n| --- | --- | --- | --- |\n| a | 1 | b | 2 |",
        ),
    ],
)
def test_what_is_written(markup, wanted):
    assert parse(markup, url=URL).markdown() == wanted


@pytest.mark.parametrize(
    "markup",
    [
        "<img src='data:image/gif;base64,R0' data-lazy-src=jug.jpg>",
        "<img src=grey.png data-original=jug.jpg data-lazy=true>",
        "<img data-srcset='small.jpg 300w, jug.jpg 1200w, other.jpg 600w'>",
        "<img src=img/spacer.gif srcset='small.jpg, jug.jpg 2x'>",
        "<img src=jug.jpg srcset='large.jpg 2x'>",
        "<img src=jug.jpg data-hover-src=back.jpg data-dark-src=dark.jpg>",
        "<img src=jug.jpg data-src='jug_{width}x.jpg'>",
        "<img src=blank.gif data-slide-src=jug.jpg>",
        "<picture><source srcset=jug.jpg><img></picture>",
        "<img src=data:,> <noscript><img src=jug.jpg></noscript>",
    ],
)
def test_a_picture_keeps_its_url(markup):
    assert parse(markup, url=URL).markdown() == f"![]({URL}jug.jpg)"


@pytest.mark.parametrize(
    ("markup", "wanted"),
    [
        ("a<iframe title='A *kiln*' src=v>no</iframe>b", f"a [A \\*kiln\\*]({URL}v) b"),
        ("<iframe src=about:blank data-src=v></iframe>", f"[Embedded]({URL}v)"),
        ("<video><source src=v.mp4>no</video>", f"[Video]({URL}v.mp4)"),
        ("<iframe src=v width=0 height=0></iframe><iframe src=v hidden></iframe>", ""),
        ("<iframe src=javascript:go()></iframe>", ""),
    ],
)
def test_a_player_is_a_link(markup, wanted):
    assert parse(markup, url=URL).markdown() == wanted


@pytest.mark.parametrize(
    "markup",
    [
        "<pre><span class=linenos>1</span>if a:\n<span class=linenos>2</span>\n"
        "<span class=linenos>3</span>  5\n</pre>",
        "<pre><div class=token-line><span class=line-number>1</span>if a:</div>"
        "<div class=token-line><span class=line-number>2</span></div>"
        "<div class=token-line><span class=line-number>3</span>  <span class=number>5</span></div>",
        "<pre><i style=user-select:none>7 </i>if a:\n<i style=user-select:none>8 </i>\n"
        "<i style=user-select:none>9 </i>  5",
        "<pre>if a:\n\n  <span style='user-select:text; padding-right:0'>5</span>",
        "<pre><div>if a:<br></div><div><br></div><div>  5<br></div></pre>",
        "<pre><span class=line>if a:</span><span class=line></span><span class=line>  5</span>",
        "<pre><span class=line>if a:</span>\n<span class=line></span>\n<span class=line>  5</span>",
        "<pre><code class=line-numbers>if a:\n\n  5</code></pre>",
        "<table><tr><td class=linenos><pre>1\n2\n3</pre><td class=code><pre>if a:\n\n  5</pre>",
        "<table><tr><td><pre>1\n2\n3</pre><td><pre>if a:\n\n  5</pre>",
        "<pre><table><tr><td class=rouge-gutter><pre>1\n2\n3</pre><td><pre>if a:\n\n  5\n</pre>",
        "<table><tr><td class=blob-num><td class=blob-code>if a:"
        "<tr><td class=blob-num><td class=blob-code>\n<tr><td class=blob-num><td class=code>  5",
        "<table><tr><td class=gutter><div>1</div><div>2</div><div>3</div><td class=code>"
        "<div class=line><code>if</code> <code>a:</code></div><div class=line>&nbsp;</div>"
        "<div class=line><code>&nbsp;&nbsp;5</code></div>",
        "<div class=fragment><div class=line><span class=lineno> 1</span>if a:</div>\n"
        "<div class=line><span class=lineno> 2</span></div>\n"
        "<div class=line><span class=lineno> 3</span>  5</div>\n<div class=ttc>A tip</div>\n</div>",
        "<div class=syntaxhighlighter><table><tr><td class=code><div class=container>"
        "<div class=line><code>if a:</code></div><div class=line>&nbsp;</div>"
        "<div class=line>&nbsp;&nbsp;5</div>",
        "<span><code style='white-space: pre'><span>if a:\n</span>\n  5</code></span>",
        "<table><tr><td><div><div>4</div><div>5</div><div>6</div></div><td class=x-code>"
        "<div><div>if a:</div><div>&nbsp;</div><div>&nbsp;&nbsp;5</div></div>",
        "<pre><a data-nosnippet>1</a>if a:\n<a data-nosnippet>2</a>\n<a data-nosnippet>3</a>  5",
    ],
)
def test_code_keeps_its_lines_and_loses_their_numbers(markup):
    assert parse(markup).markdown().replace("\n \n", "\n\n") == "```\nif a:\n\n  5\n```"


@pytest.mark.parametrize(
    ("markup", "wanted"),
    [
        ("<pre><span class=mi>1</span> a\n<span class=mi>2</span> b", "```\n1 a\n2 b\n```"),
        ("<pre><code class=line-numbers>42</code></pre>", "```\n42\n```"),
        ("<table><tr><td class=line-number>1<td>Jug", "| 1 | Jug |\n| --- | --- |"),
        (
            "<table><tr><th>a.py<tr><td class=linenos>1<td><pre class=lang-py>a</pre>",
            "a.py\n\n```py\na\n```",
        ),
        ("<div><div class=line>The sea</div><div class=line>is calm</div>", "The sea\n\nis calm"),
        ("Run <code style=white-space:pre>ls</code>", "Run `ls`"),
        ("<table><tr><td><div>1</div><td class=code><div>X7</div>", "| 1 | X7 |\n| --- | --- |"),
        (
            "<table><tr><th>a<tr><td><div class=fragment><div class=line>b</div><div class=ttc>c",
            "| a |\n| --- |\n| `b` |",
        ),
        (
            "<table><tr><th>a<tr><td><div class=fragment><div class=line>b</div><div class=line>c",
            "a\n\n```\nb\nc\n```",
        ),
        ("<table><tr><th>Good<tr><td><pre>a\n b</pre>", "Good\n\n```\na\n b\n```"),
    ],
)
def test_what_stands_beside_code_stays(markup, wanted):
    assert parse(markup).markdown() == wanted


def as_main_content(markup):
    prose = "The kiln cools overnight, and is opened in the morning. " * 12
    page = parse(f"<main><h1>Kiln</h1><p>{prose}</p>{markup}<p>{prose}</p></main>")
    return page.main_content().markdown().split(prose.strip())[1].strip()


def test_the_main_content_has_code_without_its_button_and_with_its_comments():
    lines = "<div class=line><span class=comment>//</span></div><div class=line>f();</div>"
    assert as_main_content(f"<div class=fragment>{lines}</div>") == "```\n//\nf();\n```"
    assert as_main_content("<pre><button>Copy</button><code>ls</code></pre>") == "```\nls\n```"


@pytest.mark.parametrize(
    "markup",
    [
        "<ul><li><i role=checkbox aria-checked=true></i>a"
        "<li><i role=checkbox aria-checked=false></i>b",
        "<ul><li><button role=checkbox aria-checked=true></button><input type=checkbox checked>a"
        "<li><input type=checkbox role=checkbox aria-checked=false>b",
        "<ul class=inline-task-list><li class=checked>a<li>b",
        "<ul><li><div class='checkbox checkbox-on'></div>a"
        "<li><div class='checkbox checkbox-off'></div>b",
        "<ul><li><label><input type=checkbox checked></label><div><p>a</div>"
        "<li><label><input type=checkbox></label><div><p>b</div>",
    ],
)
def test_a_task_has_its_tick(markup):
    assert parse(markup).markdown() == as_main_content(f"{markup}</ul>") == "- [x] a\n- [ ] b"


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
        assert not holds_html(page), seed
        assert_round_trip(page)


def test_random_emphases_come_back():
    for seed in range(300):
        page = parse(random_line(seed), url=URL)
        assert not holds_html(page), seed
        assert_round_trip(page)


def test_real_pages_come_back():
    for body in list(shared_pages().values())[::15]:
        assert_round_trip(parse(body, url=URL))
