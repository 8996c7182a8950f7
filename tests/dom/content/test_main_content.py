import pickle
from itertools import chain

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
