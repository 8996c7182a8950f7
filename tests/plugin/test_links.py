import json
import random
import re

import pytest
import scrapy
from scrapy.http import HtmlResponse, XmlResponse
from scrapy.linkextractors import LinkExtractor as StockLinkExtractor

from scrapy_htmlq import Html5Response, LinkExtractor
from scrapy_htmlq.dom.parsel.lxml_copy import LxmlCopy
from scrapy_htmlq.dom.urls import resolve
from tests.support.cases import LINK_CASES
from tests.support.needs import shared

URL = "http://shop.example/cat/page.html?x=1"


@pytest.fixture(autouse=True)
def no_lxml(monkeypatch):
    monkeypatch.setattr(LxmlCopy, "__init__", lambda *_: pytest.fail("an lxml tree was built"))


def page(html, encoding="utf-8"):
    return Html5Response(URL, body=html, encoding=encoding)


def urls(links):
    return [link.url for link in links]


@pytest.mark.parametrize("case", LINK_CASES, ids=lambda case: case.id)
def test_cases(case):
    response = page(case.html)
    assert urls(LinkExtractor().extract_links(response)) == case.want
    assert urls(response.follow_all(css="a")) == case.want
    assert urls(response.follow_all(response.css("a::attr(href)").getall())) == case.want
    last = response.css("a")[-1]
    assert response.follow(last).url == case.want[-1]
    assert resolve(response.urljoin(last.attrib["href"]), None) == case.want[-1]


def test_the_standards_http_cases():
    cases = json.loads(shared("urltestdata.json").read_bytes())
    valid = [c for c in cases if isinstance(c, dict) and c.get("protocol") in ("http:", "https:")]
    assert len(valid) > 200
    for case in valid:
        response = Html5Response(case["base"] or "about:blank", encoding="utf-8")
        assert resolve(response.urljoin(case["input"]), None) == case["href"]


@pytest.mark.parametrize(
    "reference",
    [
        *("minutes of May.pdf", "/café?q=é", "HTTP://Shop.Example:80/x", "https://other.example"),
        *("a|b[1] {c}?d='e f'#g h", "http://bücher.example/", "http://h.example/a/../b", " /a "),
        *("/100%", "//other.example:80"),
    ],
)
def test_urljoin_spells_the_same_url_as_stock_does(reference):
    response, stock = page("<a>"), HtmlResponse(URL, body="<a>", encoding="utf-8")
    assert response.urljoin(reference) == stock.urljoin(reference)
    assert response.follow(reference).url == stock.follow(reference).url


@pytest.mark.parametrize(
    ("markup", "reference", "url"),
    [
        ("", r"..\b c", "http://shop.example/b%20c"),
        ("", "a//b", "http://shop.example/cat/a//b"),
        ("", "?", "http://shop.example/cat/page.html?"),
        ("", "///other.example/a", "http://other.example/a"),
        (f"<!--{'x' * 5000}--><base href=/v2/>", "a b", "http://shop.example/v2/a%20b"),
    ],
    ids=lambda value: value[-20:],
)
def test_urljoin_gives_the_browsers_url_where_stocks_is_another(markup, reference, url):
    assert page(markup).urljoin(reference) == url


def test_queries_are_in_the_pages_encoding():
    response = page("<a href='/é?q=é'>", "cp1252")
    wanted = "http://shop.example/%C3%A9?q=%E9"
    assert response.urljoin("/é?q=é") == response.follow(response.css("a")[0]).url == wanted
    assert urls(LinkExtractor().extract_links(response)) == [wanted]


def test_urljoin_keeps_scrapys_answer_where_there_is_no_url():
    response = page("")
    assert response.urljoin(None) == URL
    assert response.urljoin("https://a.example:port/") == "https://a.example:port/"
    with pytest.raises(ValueError, match="IPv6"):
        response.urljoin("http://[oops")


def test_follow_all_skips_what_cannot_be_requested():
    hrefs = ["mailto:a@b.example", "javascript:go('http://x')", "http://", "http://[", "", "ok"]
    hrefs += ["javascript://", "javascript://void(0)", "tel://", "whatsapp://?x", "app:///x"]
    response = page("".join(f'<a href="{href}">' for href in hrefs) + "<a name=top>")
    wanted = [URL, "http://shop.example/cat/ok"]
    assert urls(response.follow_all(xpath="//a")) == wanted
    assert urls(response.follow_all(response.css("a::attr(href)"))) == wanted
    assert [r.priority for r in response.follow_all(iter(hrefs), priority=3)] == [3, 3]
    with pytest.raises(ValueError, match="exactly one"):
        response.follow_all(hrefs, css="a")


PAGE = """<div id=menu><a href=/a.html rel=nofollow>First</a> <a href=" /b.PDF ">Second</a>
<a href=/a.html>Again</a></div><table><tr><td><a href="http://other.example/c?b=2&a=1#top">Third
</a><area href=/d.zip;v=1><img src=/e.png data-src=/f><a href="javascript:go('g.html')">Fourth</a>
<a href="/h?file=x.pdf">Fifth</a><a>None</a><a href=ftp://files.example/i>Sixth</a></table>"""
ARGUMENTS = {
    "allow": [r"\.html", ["/c", re.compile("/h")]],
    "deny": ["other"],
    "allow_domains": ["shop.example"],
    "deny_domains": ["other.example"],
    "restrict_xpaths": ["//table/tr", ["//a[2]", "//div"]],
    "restrict_css": ["#menu", "table > tr"],
    "tags": ["img", "*", ("a", "img"), ()],
    "attrs": ["src", "*", ("href", "data-src")],
    "deny_tags": ["area", "a"],
    "deny_attrs": ["href", "rel"],
    "canonicalize": [True],
    "unique": [False],
    "deny_extensions": [[], ["html"]],
    "restrict_text": ["^F"],
    "process_value": [
        lambda value: match[1] if (match := re.search(r"go\('(.*)'", value)) else value,
        lambda value: None if "a.html" in value else value + "?x",
    ],
}
if scrapy.version_info < (2, 17):
    del ARGUMENTS["deny_tags"], ARGUMENTS["deny_attrs"]


@pytest.mark.parametrize("seed", range(10))
def test_arguments_mean_what_they_mean_to_the_stock_extractor(seed):
    rng = random.Random(seed)
    for _ in range(40):
        names = rng.sample(sorted(ARGUMENTS), rng.randrange(4))
        arguments = {name: rng.choice(ARGUMENTS[name]) for name in names}
        stock = HtmlResponse(URL, body=PAGE, encoding="utf-8")
        wanted = StockLinkExtractor(**arguments).extract_links(stock)
        assert LinkExtractor(**arguments).extract_links(page(PAGE)) == wanted, arguments


def test_unstripped_links_and_other_responses():
    links = LinkExtractor(strip=False).extract_links(page("<a href='/a '>"))
    assert urls(links) == ["http://shop.example/a%20"]
    for cls in (HtmlResponse, XmlResponse):
        links = LinkExtractor().extract_links(cls(URL, body=b"<p><a href='/a'>A</a></p>"))
        assert urls(links) == ["http://shop.example/a"]


def test_process_value_gets_scripts_as_written():
    def first_string(value):
        return re.search(r"""['"](.*?)['"]""", value)[1]

    response = page("""<a onclick="go('p.php?id=3')"><a onclick='location.href="/item/é"'>""")
    links = LinkExtractor(attrs="onclick", process_value=first_string).extract_links(response)
    assert urls(links) == ["http://shop.example/cat/p.php?id=3", "http://shop.example/item/%C3%A9"]


@pytest.mark.parametrize("pattern", ["filter%5Ba", r"filter\[a"])
def test_patterns_match_scrapys_spelling_and_the_browsers(pattern):
    response = page("<a href=/f?filter[a]=1><a href=/g>")
    assert [link.url[-3:] for link in LinkExtractor(allow=pattern).extract_links(response)] == [
        "]=1"
    ]
    assert urls(LinkExtractor(deny=pattern).extract_links(response)) == ["http://shop.example/g"]


def test_the_base_outlives_its_element():
    response = page("<base href=/v2/><a href=a>")
    response.css("head").drop()
    assert urls(response.follow_all(css="a")) == ["http://shop.example/v2/a"]
