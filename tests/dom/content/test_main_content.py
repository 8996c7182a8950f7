import pickle
import re
from itertools import chain
from random import Random

import pytest

from scrapy_htmlq import parse
from tests.dom.content.random_pages import random_page

SENTENCE = (
    "The harbour reopened on Monday, after three weeks of repairs to the pier and its cranes."
)
STORY = f"<p>{SENTENCE} {SENTENCE}</p>" * 4
MENU = "".join(f"<li><a href=/{n}>Section {n}</a>" for n in range(12))


def in_site(content, head="", url=None):
    return parse(
        f"<!doctype html>{head}<header><a href=/>JUNK</a></header><nav><ul>{MENU}</ul>JUNK</nav>"
        f"<div class=cookie-banner>JUNK: we use cookies to improve this site.</div>{content}"
        "<footer><p>JUNK: all rights reserved by the owners of this site.</footer>",
        url=url,
    )


def posts(opening):
    texts = [STORY, *(f"<p>KEEP{n} is my own answer to that question.</p>" for n in range(3))]
    return "".join(f"<div {opening}>{text}</div>" for text in texts)


PAGES = {
    "sibling sections beside a sidebar": (
        f"<div class=has-sidebar><article><section>{STORY * 3}</section><section><h2>KEEP</h2>"
        f"<p>{SENTENCE}</section></article><aside><a href=/x>JUNK</a></aside></div>"
    ),
    "a wrapper with a misleading name": (
        f"<div class=content-sidebar-wrap><div><h1>KEEP</h1>{STORY}</div>"
        "<div class=sidebar>JUNK about the author of this blog</div></div>"
    ),
    "a page builder's widgets": f"<div class=builder-widget>{STORY}KEEP</div>" * 3,
    "a form around everything": f"<form><h1>KEEP</h1>{STORY}</form>",
    "a body in pieces": (
        f"<div><div class=article-body>{STORY * 2}</div><div class=ad>JUNK</div>"
        f"<div class=article-body><p>KEEP {SENTENCE}</div></div>"
    ),
    "related links and their heading": (
        f"<article>{STORY}KEEP<div class=shareButtons>JUNK</div><h2>JUNK</h2>"
        "<ul><li><a href=a>JUNK about another matter</a><li><a href=b>JUNK</a></ul></article>"
    ),
    "teasers with excerpts": f"<article>{STORY}KEEP<div>"
    + f"<div><h3><a href=a>JUNK about another matter entirely</a></h3><p>{SENTENCE}</div>" * 4
    + "</div></article>",
    "links that a sentence leads to": (
        f"<article>{STORY}<p>These are the forms that you need to fill in beforehand:</p>\n"
        "<ul><li><a href=a>KEEP1</a><li><a href=b>KEEP2</a></ul></article>"
    ),
    "comments longer than the article": (
        f"<article>{STORY}KEEP</article><div id=comments>{f'<div>JUNK {STORY}</div>' * 5}</div>"
    ),
    "words with telling names": (
        f"<article>{STORY}<p>On <span class=date>KEEP1</span> <a class=tooltip href=a>KEEP2</a>"
        f" {SENTENCE}<table><tr><td>a<td class=author>KEEP3</table></article>"
    ),
    "a manual on cookies": (
        f"<main><h1>KEEP1</h1>{STORY}<section id=cookies><h2>Cookies</h2><p>KEEP2</section>"
        "<h2 id=navigation>KEEP3</h2><pre><span class=comment># KEEP4</span></pre></main>"
    ),
    "a reference with signatures and deprecations": (
        f"<main><div>KEEP1 <a href=p>org.example.harbour</a></div><h1>Crane</h1><div>{STORY}</div>"
        "<div><h2>Methods</h2><section><div class=nav-panel>JUNK: <a href=n>the next one</a></div>"
        "<h3>lift</h3><div class=member-signature><a href=l>LiftedContainer</a> KEEP2(<a href=c>"
        "Container</a>)</div><div>Deprecated.<div class=deprecation-comment>KEEP3 "
        f"<a href=r><code>raise</code></a> {SENTENCE * 2}</div></div></section></div></main>"
    ),
    "a footer in the wrapper of a manual and its menu": (
        f"<div><ul class=nav>{MENU}</ul><section><h1>KEEP</h1>{STORY}<pre>a</pre></section>"
        f"<section>{STORY}</section><div id=footer>JUNK design by <a href=x>us</a></div></div>"
    ),
    "a doc comment before the members": (
        f"<div><h1>Crane</h1><div class=signature>class <a href=c>KEEP1</a></div><div id=comment>"
        f"KEEP2 {SENTENCE * 2}</div><div>{STORY * 2}<pre>lift()</pre></div>"
        f"<div id=comments>JUNK {SENTENCE * 2}</div></div>"
    ),
    "signatures in a thread": (
        f"<main class=thread>{posts('class=post')}<div class=signature>JUNK and so on</div></main>"
    ),
    "an index": f"<main><p>{SENTENCE * 2}<ul><li><a href=a>KEEP1</a><li><a href=b>KEEP2</a></main>",
    "headings in headers": (
        f"<main>{STORY}<section><header><h2>KEEP1</h2></header>{STORY}</section>"
        f"<h3 class=section-header>KEEP2</h3>{STORY}</main>"
    ),
    "answers that open": (
        f"<main>{STORY}<details><summary>Why?</summary>KEEP1</details><h3><button "
        "aria-controls=a>KEEP2</button></h3><div id=a hidden>KEEP3</div><p hidden>JUNK</main>"
    ),
    "a page that waits for its script": f"<div hidden>{STORY}KEEP</div><p hidden>JUNK",
    "the same within another hidden block": f"<div hidden><div hidden>{STORY}KEEP</div></div>",
    "a page for readers without scripts": f"<noscript>{STORY}KEEP</noscript>",
    "a thread": f"<main class=thread>{posts('class=comment')}</main>",
    "a thread without telling names": f"<div>{posts('class=x')}</div>",
    "a listing": "<div><h1>KEEP</h1><ul>"
    + "".join(
        f"<li><a href={n}><h2>KEEP{n} lamp of tin, with a shade</h2></a><i class=date>KEEP-{n}</i>"
        for n in range(20)
    )
    + "</ul></div>",
}


@pytest.mark.parametrize("markup", PAGES.values(), ids=PAGES)
def test_content_stays_and_the_rest_goes(markup):
    text = in_site(markup).main_content().visible_text()
    assert "JUNK" not in text
    assert text.count("KEEP") == markup.count("KEEP")


FILLER = f"<p>{SENTENCE} {SENTENCE}</p>"
ARTICLE = "<meta property=og:type content=article><link rel=canonical href=https://a.example/a>"

# Each stands between the paragraphs of a text.
INSERTS = {
    "code in a named wrapper": (
        "<div class=code-toolbar><pre>KEEP</pre><div class=toolbar><button>JUNK</button>"
        "</div></div>"
    ),
    "comments in code": "<pre><div class=line><span class=hljs-comment># KEEP</span></div></pre>",
    "comments in code without a pre": "<div class=line>x <span class=comment>// KEEP</span></div>",
    "a listing's badge and gutter": (
        "<div><span class=lang>JUNK</span><pre>KEEP</pre><div aria-hidden=true>JUNK</div></div>"
    ),
    "words in a list item": "<ul><li>Put a <a class=tooltip-hover href=/c>KEEP cone</a> in.</ul>",
    "words in an item that has blocks": (
        "<ul><li>Put a <a class=tooltip href=/c>KEEP witness cone</a> in.<div>KEEP</div></ul>"
    ),
    "a section named for its topic": "<section id=gdpr-basis><h2>KEEP</h2><p>KEEP</section>",
    "a section on comments": (
        "<div id=comments><h2>Comments<a class=headerlink href=#comments>JUNK</a></h2>"
        f"<p>KEEP {SENTENCE * 2}</div>"
    ),
    "a warning in an aside": "<aside class=callout><p>KEEP<p>KEEP the door shut when hot.</aside>",
    "a box": "<div class=sidebar><p class=title>KEEP<p>KEEP it below the upper mark.</div>",
    "a caption": "<figure><img src=w.png><figcaption>KEEP</figcaption></figure>",
    "the source of a quotation": "<blockquote><p>KEEP<footer>KEEP</footer></blockquote>",
    "steps that are links": "<p>To start:<ol><li>Open <a href=/s>KEEP the settings</a></ol>",
    "sources": "<ul><li><a href=//b.example/>KEEP</a><li><a href=//c.example/>KEEP</a></ul>",
    "a page builder's widget": f"<div class=cos_widget><h2>KEEP</h2><p>KEEP {SENTENCE}</div>",
    "a heading in a link": "<div class=anchor-root><a href=#c><h2 id=c>KEEP</h2></a></div>",
    "a heading with a telling class": "<h2 class=header-anchor>KEEP</h2><h3 class=ad>KEEP</h3>",
    "an accordion": "<div><button aria-controls=a>KEEP</button><div id=a hidden>KEEP</div></div>",
    "a panel that a class hides": "<div role=tabpanel class=hidden>KEEP</div><p class=hidden>JUNK",
    "a fold named like a menu": "<details class=dropdown><summary>KEEP</summary>KEEP</details>",
    "labels of tabs": "<div class=tabbed-labels><label>KEEP</label><label>KEEP</label></div>",
    "tabs named like a menu": "<ul class=nav role=tablist><li><a href=#a role=tab>KEEP</a></ul>",
    "a table with a name": "<table class=related><tr><th>KEEP<tr><td><a href=a>KEEP</table>",
    "a diagram, but no icon": "<svg><text>KEEP</text></svg><svg><desc>JUNK</desc></svg>",
    "words for screen readers": "<p>KEEP <span class=sr-only>JUNK</span>",
    "prose with a telling name": f"<div class=cookie-recipe><p>KEEP {SENTENCE}</div>",
    "tabs in a bar": "<div><div class=tabs-nav><button role=tab>KEEP</button></div></div>",
    "a menu": "<nav><a href=/>JUNK</a></nav><div class=menu><a href=/>JUNK</a></div>",
    "a form": f"<div class=newsletter><h3>JUNK</h3><p>JUNK {SENTENCE}<input></div>",
    "links in a box": "<aside><h3>JUNK</h3><a href=/a>JUNK about another matter</a></aside>",
}


def assert_sorted(markup, page):
    text = page.main_content().visible_text()
    assert "JUNK" not in text
    assert len(re.findall(r"\bKEEP\b", text)) == markup.count("KEEP")


@pytest.mark.parametrize("head", ["", ARTICLE], ids=["plain", "article"])
@pytest.mark.parametrize("holder", ["main", "div"])
@pytest.mark.parametrize("insert", INSERTS.values(), ids=INSERTS)
def test_in_a_text_only_structure_tells_furniture(insert, holder, head):
    markup = f"<{holder}><h1>KEEP</h1>{FILLER * 2}{insert}{FILLER * 3}</{holder}>"
    assert_sorted(markup, in_site(markup, head))


def cards(card):
    return "".join(card.format(number) for number in range(4))


# Each with its head.
LAYOUTS = {
    "links under a heading": (
        ARTICLE,
        f"<main><h1>KEEP</h1>{STORY}<h2 id=more>KEEP</h2><ul><li><a href=/a>KEEP</a></ul></main>",
    ),
    "an index of cards": (
        "",
        "<main><h1>KEEP</h1><section>"
        + cards("<article><a href=/{}><h2>KEEP</h2><p>4 items</p></a></article>")
        + "</section></main>",
    ),
    "an index below its introduction": (
        "",
        f"<div><div><h1>KEEP</h1>{FILLER}</div><div>{cards('<a href=/{}>KEEP</a> ')}</div></div>",
    ),
    "a blog's entries": (
        "",
        "<main>"
        + cards(
            "<article><header class=entry-header><h2><a href=/{}>KEEP</a></h2></header>"
            + FILLER
            + "</article>"
        )
        + "</main>",
    ),
    "an opening outside the body": (
        ARTICLE,
        f"<article><h1>KEEP</h1><div class=byline>JUNK</div><div><p>KEEP {SENTENCE * 2}</div>"
        "<figure><img src=a.png><figcaption>KEEP</figcaption></figure>"
        f"<div class=article-body>{STORY * 2}</div><div>JUNK {SENTENCE}</div></article>",
    ),
    "a short page with long comments": (
        "",
        f"<div><h1>KEEP</h1><table><tr><th>Town<td>KEEP</table><div id=comments>{STORY}",
    ),
    "one long section among short ones": (
        "",
        "<div class=sect1><h2>KEEP</h2><div class=sect2><h3>KEEP</h3><p>KEEP</div><div class=sect2>"
        f"<h3>KEEP</h3><div class=list><ul>{f'<li>{FILLER}' * 30}</ul></div></div></div>",
    ),
    "a headline that only the title tells": (
        "<title>KEEP the pier | Harbour</title>",
        f"<div>JUNK, our motto</div><div><h2>KEEP the pier</h2><div>{STORY}</div></div>"
        "<div class=navfooter><table><tr><th>JUNK<td><a href=n>JUNK next</a></table></div>",
    ),
    "a module whose sections are h1s": (
        "<title>KEEP.Pier</title>",
        "<div><div id=module-header><table><tr><th>KEEP<td>KEEP</table><p class=caption>KEEP.Pier"
        f"</div><div><h1>KEEP</h1>{STORY}</div></div>",
    ),
    "a flat page that repeats its title late": (
        "<title>Cranes</title>",
        f"<p>KEEP</p>{STORY}<p>KEEP</p><h2>Cranes</h2>{STORY}",
    ),
    "a manual that calls itself an article": (
        ARTICLE,
        "<section id=a><h1>KEEP</h1><p>KEEP</p>"
        f"<section id=b><h2>KEEP</h2>{STORY * 9}</section></section>",
    ),
    "a headline outside main": ("", f"<div><h1>KEEP</h1></div><main>{STORY}</main>"),
    "a text outside main": (
        "",
        f"<main><h1>KEEP</h1>{FILLER * 3}</main><div>KEEP {STORY * 4}</div>",
    ),
    "an outline beside a short article": (
        "",
        "<main><article><h1>KEEP</h1><h2 id=a>KEEP</h2><ul><li><a href=/b>KEEP</a></ul></article>"
        "<div><ul><li><a href=#a>JUNK</a></ul></div></main>",
    ),
    "a news site's plugs": (
        ARTICLE,
        f"<div><article><h1>KEEP</h1>{STORY}<h3>JUNK</h3><ul><li><a href=/b>JUNK</a></ul>"
        f"<figure><figcaption>JUNK</figcaption></figure>{STORY}</article>"
        f"<article><p>JUNK {SENTENCE * 20}</article></div>",
    ),
}


@pytest.mark.parametrize(("head", "markup"), LAYOUTS.values(), ids=LAYOUTS)
def test_the_region_has_the_whole_text(head, markup):
    assert_sorted(markup, in_site(markup, head))


def test_a_gallery_gives_its_caption_once():
    picture = "<figure><img src=a.png><figcaption>The new crane</figcaption></figure>"
    page = in_site(f"<article><h1>Pier</h1>{STORY}{picture * 3}</article>", ARTICLE)
    assert page.main_content().text().count("The new crane") == 1


def test_streamed_parts_take_their_places():
    def boundary(number, stand_in):
        return f"<!--$?--><template id=B:{number}></template>{stand_in}<!--/$-->"

    nested = f"<p>JUNK</p>{boundary(9, 'JUNK')}JUNK"
    page = in_site(
        f"<main><h1>one</h1>{boundary(0, nested)}<p>five</p>"
        f"{boundary(3, '<p>six</p>')}</main>"
        f"<div hidden id=S:0><p>two</p>{boundary(1, '<p>JUNK</p>')}</div>"
        "<div hidden id=S:1><p>three</p><table><tbody><template id=P:a></template></table></div>"
        "<table hidden><tbody id=S:a><tr><td>four</table>"
    )
    assert page.main_content().visible_text().split() == "one two three four five six".split()


def test_a_streamed_part_cannot_hold_its_own_place():
    page = parse("<p>shown</p><div hidden id=S:0><template id=P:0></template>unseen</div>")
    assert page.main_content().visible_text() == "shown"


def test_what_markdown_needs_stays():
    inserts = (
        "<p>So <script type=math/tex>q=7</script> holds.<p><iframe src=/film>No frames</iframe>"
        "<ul><li><input type=checkbox checked disabled> Dry</ul>"
        "<p><span style=display:none><math><mi>z</mi></math></span>"
    )
    content = in_site(f"<main><h1>Pier</h1>{STORY}{inserts}{STORY}</main>").main_content()
    assert len(content.select("script, iframe, input, math")) == 4
    assert "No frames" not in content.text()


def test_a_product_keeps_its_name_and_price():
    page = in_site(
        f"<div><div><h1>Lamp</h1><b>4.50</b></div><div>{STORY}</div>"
        f"<div class=reviews>JUNK {STORY}</div></div>",
        head="<meta property=og:type content=product>",
    )
    text = page.main_content().visible_text()
    assert text.startswith("Lamp\n4.50")
    assert "JUNK" not in text


def test_an_article_stands_by_its_title():
    markup = f"<div><div><h1>Pier</h1>{STORY}</div><section>JUNK {STORY}</section></div>"
    page = in_site(markup, head="<meta property=og:type content=article>")
    assert "JUNK" not in page.main_content().text()
    markup = f"<div><section><h1>Pier</h1>{STORY * 2}</section><section>KEEP {STORY}"
    page = in_site(markup, head="<meta property=og:type content=article>")
    assert "KEEP" in page.main_content().text()


def test_an_address_can_tell_a_thread():
    markup = f"<div>{STORY}</div><div class=comments>KEEP {STORY}</div>"
    urls = ["https://a.example/forum/1", "https://a.example/open-thread/"]
    kept = ["KEEP" in in_site(markup, url=url).main_content().text() for url in urls]
    assert kept == [True, False]


@pytest.mark.parametrize(
    "markup", ["<nav>a</nav>", "<footer><a href=x>a</a></footer>", "<select><option>a", "a"]
)
def test_it_is_never_empty(markup):
    assert parse(markup).main_content().visible_text() == "a"


def test_it_is_never_empty_on_random_pages_and_changes_nothing():
    for seed in range(300):
        page = parse(random_page(seed))
        before = page.outer_html()
        for node in (
            page,
            *page.select("body > *")[:1],
            page.select_first("body").child_nodes()[0],
        ):
            content = node.main_content()
            assert content.visible_text().strip() or not node.visible_text().strip(), seed
        page.markdown(), page.records(), page.structured_data()
        assert page.outer_html() == before


def test_it_is_never_empty_whatever_the_signs():
    tags = "div section main article aside nav p ul li table td h1 h2 a button noscript".split()
    names = "class=sidebar class=ad class=hidden hidden id=comments href=#a role=tabpanel".split()
    for seed in range(300):
        random = Random(seed)
        pieces = [f"<{random.choice(tags)} {random.choice([*names, '', ''])}>" for _ in range(20)]
        pieces += [f"</{tag}>" for tag in random.sample(tags, 6)] + ["a", SENTENCE, STORY] * 2
        page = parse(random.choice(["", ARTICLE]) + "".join(random.sample(pieces, len(pieces))))
        assert page.main_content().visible_text() or not page.visible_text(), seed


def test_links_still_lead_where_they_did():
    page = in_site(f"<p>{SENTENCE} <a href=x>x</a>", "<base href=/v2/>", "https://a.example/b")
    for content in (page.main_content(), pickle.loads(pickle.dumps(page.main_content()))):
        assert content.select_first("a").url() == "https://a.example/v2/x"
        assert content.document_url() == "https://a.example/b"
        assert content.parent() is None


@pytest.mark.parametrize(
    ("block", "row"), [("table", "<tr><th>{}<td>{}"), ("div", "<div><b>{}</b> {}</div>")]
)
def test_a_page_of_short_rows_keeps_them_all(block, row):
    hours = {"Mon": "9-17", "Saturday": "10-14", "Sun": "closed"}
    rows = "".join(row.format(*pair) for pair in hours.items())
    footer = "<footer>Copyright Example Ltd, all rights reserved</footer>"
    content = parse(f"<h1>Hours</h1><{block}>{rows}</{block}>{footer}").main_content()
    assert content.visible_text().split() == ["Hours", *chain(*hours.items())]


def test_a_short_text_stays_above_a_heading_that_repeats_the_title():
    page = parse(
        "<title>Tea shop</title><div><p>We are open from Monday to Friday.</div>"
        "<div><p>Call us to place an order.</div><div><h3>Tea shop</h3>High Street 1</div>"
    )
    assert page.main_content().visible_text() == page.visible_text()
