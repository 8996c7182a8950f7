import json
import random

import pytest

from scrapy_htmlq import parse
from scrapy_htmlq.dom import resolve
from tests.support.cases import LINK_CASES
from tests.support.needs import shared
from tests.support.site import Reply, Site

PAGE = "http://shop.example/cat/page.html?x=1"


def test_the_url_standard():
    cases = json.loads(shared("urltestdata.json").read_text("utf-8"))
    cases = [
        case
        for case in cases
        if isinstance(case, dict)
        and (case.get("failure") or case["protocol"] in ("http:", "https:"))
    ]
    assert len(cases) >= 445
    assert [c for c in cases if resolve(c["input"], c["base"]) != c.get("href")] == []


@pytest.mark.parametrize("case", LINK_CASES, ids=lambda case: case.id)
def test_reported_links(case):
    urls = [link.url() for link in parse(case.html, url=case.url).select("a[href]")]
    assert [url for url in urls if url] == case.want


@pytest.mark.parametrize(
    ("reference", "base", "want"),
    [
        ("a\ud800?\udfff", PAGE, "http://shop.example/cat/a%EF%BF%BD?%EF%BF%BD"),
        ("a", "http://h/\ud800/", "http://h/%EF%BF%BD/a"),
        ("a", None, None),
        ("a", "not a URL", None),
        ("http://h", "not a URL", "http://h/"),
        ("", PAGE + "#top", PAGE),
    ],
)
def test_odd_input(reference, base, want):
    assert resolve(reference, base) == want


def test_nothing_raises():
    rng = random.Random(0)
    pieces = [*"/\\?#:@[]%. \0\t\ud800é☃𝒳", "http:", "//", "xn--", "a"]
    for _ in range(3000):
        reference, base = ("".join(rng.choices(pieces, k=rng.randrange(8))) for _ in range(2))
        encoding = rng.choice(["utf-8", "cp932", "cp1252", "utf-16", "no such"])
        url = resolve(reference, rng.choice([base, PAGE]), encoding)
        assert url is None or url.isascii()


def test_a_document_without_an_address():
    root = parse("<a href=x>1</a><a href='//h/'>2</a><a href='http://h'>3</a><a>4</a>")
    assert [link.url() for link in root.select("a")] == [None, None, "http://h/", None]
    assert (root.document_url(), root.base_url()) == (None, None)
    root = parse("<base href='http://h/v2/'><img src=x>")
    assert root.select_first("img").url("src") == "http://h/v2/x"
    assert (root.document_url(), root.base_url()) == (None, "http://h/v2/")


def test_an_unparsable_base_costs_no_link():
    # The HTML standard's rule. Chromium makes every relative link of such a page unusable.
    root = parse("<base href='http://[bad'><base href=/no/><a href=item>", url=PAGE)
    assert root.select_first("a").url() == "http://shop.example/cat/item"


def test_base_elements_as_in_chromium(browser):
    heads = [
        "<base target=_top><base href=/one/><base href=/two/>",
        "<template><base href=/no/></template><base href=/yes/>",
        "<svg><base href=/no/ /></svg><p><base href=/late/>",
        "<svg><foreignObject><base href=/yes/></foreignObject></svg>",
        "<noscript></noscript><base href=''><base href=/no/>",
        "<base href='data:text/html,x'><base href=/no/>",
        "<base href=' JavaScript:void(0)'>",
        "<base href='mailto:a@b'>",
        "<base href='about:blank'>",
        "<base href=' ../up/?q#f '>",
    ]
    links = "<a href=item></a><a href=''></a><a href='#x'></a><a href='http://127.0.0.1/'></a>"
    script = "() => [...document.links].map(a => a.protocol == ':' ? null : a.href)"
    pages = {f"/dir/{number}": head + links for number, head in enumerate(heads)}
    with Site(pages) as site:

        def visit_all(page):
            return {
                html: page.goto(site.url(path)) and page.evaluate(script)
                for path, html in pages.items()
            }

        assert browser.run(visit_all) == {
            html: [link.url() for link in parse(html, url=site.url(path)).select("a")]
            for path, html in pages.items()
        }


def test_queries_are_in_the_pages_encoding_as_in_chromium(browser):
    labels = ["windows-1252", "windows-1251", "koi8-u", "iso-8859-2", "windows-874", "utf-16le"]
    labels += ["shift_jis", "euc-jp", "iso-2022-jp", "gbk", "gb18030", "big5", "euc-kr"]
    rng = random.Random(0)
    characters = [
        *"é€яў¥‾−～表髙①═十한똠☃😀\x81\xa0",
        *map(chr, rng.sample(range(0xA0, 0xD800), 300)),
    ]
    references = [f"?q={character}" for character in characters]
    references += [
        "/é?é=表示 'x'&%41#é",
        " ?я\n表 ",
        "#?é",
        "mailto:a?é",
        "ftp://h/?é",
    ]
    script = """references => references.map(reference => {
        const link = document.createElement('a');
        link.href = reference;
        return link.href;
    })"""
    pages = {f"/{it}": Reply("", content_type=f"text/html; charset={it}") for it in labels}
    with Site(pages) as site:

        def visit_all(page):
            return [
                page.goto(site.url(path)) and page.evaluate(script, references) for path in pages
            ]

        wrong = [
            (label, reference, ours, want)
            for label, wanted in zip(labels, browser.run(visit_all), strict=True)
            for reference, want in zip(references, wanted, strict=True)
            if (ours := resolve(reference, site.url(f"/{label}"), label)) != want
        ]
    assert wrong == []


def test_a_link_takes_the_encoding_of_its_page():
    root = parse("<meta charset=shift_jis><a href='表?表'>".encode("cp932"), url="http://h/")
    assert root.select_first("a").url() == "http://h/%E8%A1%A8?%95\\"
