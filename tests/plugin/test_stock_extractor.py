"""Scrapy's own LinkExtractor gives on our responses what it gives on its own, with no lxml copy."""

import random
from urllib.parse import urljoin

import pytest
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor
from w3lib.url import safe_url_string

import scrapy_htmlq
from scrapy_htmlq import Html5Response, LimitError
from scrapy_htmlq.plugin.stock_urls import StockUrls
from tests.plugin.test_links import ARGUMENTS, PAGE, URL
from tests.support.needs import shared_pages


def both(body, url=URL):
    return [cls(url, body=body, encoding="utf-8") for cls in (Html5Response, HtmlResponse)]


def has_lxml_copy(response):
    return response.selector._page.is_handed_out()


def test_real_pages():
    extractor = LinkExtractor()
    for name, body in list(shared_pages().items())[::4]:
        ours, stock = both(body)
        assert extractor.extract_links(ours) == extractor.extract_links(stock), name
        assert not has_lxml_copy(ours)


MORE = """<base href="/v2/"><a href="?b=2&a=1">Filter</a><a href="?a=1&b=2">Again</a>
<a href="">Self</a>
<a href="..\\up">Up</a><a href="http://[oops">Bad</a><a href=mailto:a@b>Mail</a><a href="/é f">F</a>
<template><a href=/later>Later</a></template><noscript><a href=/plain>Plain</a></noscript>
<svg><a href=/drawn><text>Drawn</text></a></svg><a href=//Shop.Example:8080/x.tar.gz>Port</a>
<a href=/s>F<script>1</script><!-- c --><b>b</b></a><a href=http://sub.other.example?x=/a.pdf>Q</a>"""


def test_every_argument():
    rng = random.Random(0)
    for _ in range(400):
        names = rng.sample(sorted(ARGUMENTS), rng.randrange(4))
        arguments = {name: rng.choice(ARGUMENTS[name]) for name in names}
        extractor = LinkExtractor(**arguments, strip=rng.random() < 0.8)
        ours, stock = both(PAGE + MORE)
        assert extractor.extract_links(ours) == extractor.extract_links(stock), arguments
        assert not has_lxml_copy(ours)


HEADS = ["", "", "/", "//", "./", "../", "../../", "#", "?", "http://", "https://", "HTTP://", "x:"]
PIECES = [
    *"//////..##??;:@%&='\\ é[|_-",
    "a.example",
    "www.b.example",
    "xn--a.example",
    "A.Example",
]
PIECES += ["a", "b.html", "x", "127.0.0.1", ":80", ":8080", "%2e", "%2E%2e", "%41", "..", "0x7f.1"]
PIECES += ["localhost", "10.0.256.1", "10.01.0.1", ":65536", ":08080", "1"]
BASES = [
    "http://h.example",
    "https://h.example/",
    "http://127.0.0.1:80/a/b;p?q=/1#f/g",
    "ftp://h/a",
]
BASES += ["http://h.example//a/../b/c", "file:///a/b", "about:blank", "http://h.example/a;p/é/?"]
BASES += ["http://h.example?q=/", "http://u:p@h.example/a/..", "data:text/html,a/b"]


def test_urls_are_scrapys_own_strings():
    rng = random.Random(0)
    for _ in range(20_000):
        base, page = rng.choices(BASES, k=2)
        reference = rng.choice(HEADS) + "".join(rng.choices(PIECES, k=rng.randrange(6)))
        try:
            wanted = urljoin(page, safe_url_string(urljoin(base, reference), "cp1252"))
        except ValueError:
            wanted = None
        urls = StockUrls(base, page, "cp1252")
        assert urls.resolve(reference) == wanted, (base, page, reference)
        assert urls.resolve_through(str, reference) == wanted, (base, page, reference)


class Marking(LinkExtractor):
    def extract_links(self, response):
        return super().extract_links(response)[::-1]


class Lenient(LinkExtractor):
    def _link_allowed(self, link):
        return link.url.startswith("mailto:") or super()._link_allowed(link)


class Repairing(LinkExtractor):
    def _process_links(self, links):
        for link in links:
            link.url = link.url.replace(".PDF", ".html")
        return super()._process_links(links)


class Rescanning(LinkExtractor):
    def __init__(self):
        super().__init__()
        self.link_extractor.scan_tag = lambda tag: tag.startswith("i")
        self.link_extractor.scan_attr = lambda name: name.startswith("data-")


class Reading(LinkExtractor):
    def _extract_links(self, selector, *args):
        return super()._extract_links(selector.css("#menu")[0], *args)


class Iterating(LinkExtractor):
    def __init__(self):
        super().__init__()
        self.link_extractor._iter_links = lambda root: [(root.find(".//a"), "href", "/own")]


@pytest.mark.parametrize("cls", [Marking, Lenient, Repairing, Rescanning, Reading, Iterating])
def test_a_subclass_keeps_its_overrides(cls):
    ours, stock = both(PAGE + MORE)
    links = cls().extract_links(ours)
    assert links == cls().extract_links(stock) != LinkExtractor().extract_links(stock)
    assert has_lxml_copy(ours) == (cls in (Reading, Iterating))


def test_a_projects_patch_of_the_class_holds(monkeypatch):
    monkeypatch.setattr(LinkExtractor, "_link_allowed", lambda *_: True)
    ours, _ = both("<a href=mailto:a@b.example>")
    assert [link.url for link in LinkExtractor().extract_links(ours)] == ["mailto:a@b.example"]


def test_it_sees_what_a_callback_has_edited():
    ours, _ = both("<a href=/a>A</a><a href=/b>B</a><a href=/c>C</a>")
    ours.css("a")[0].drop()
    assert [link.text for link in LinkExtractor().extract_links(ours)] == ["B", "C"]
    ours.css("a")[0].root.set("href", "/edited")
    assert LinkExtractor().extract_links(ours)[0].url == "http://shop.example/edited"


def test_a_page_past_the_parsers_limits_keeps_its_links_and_its_base():
    ours, _ = both("<base href='/v2/'><a href='a b'>A</a>" + "<div>" * 20_000)
    with pytest.raises(LimitError):
        ours.select("a")
    assert ours.urljoin("a b") == "http://shop.example/v2/a b"
    for links in (
        LinkExtractor().extract_links(ours),
        scrapy_htmlq.LinkExtractor().extract_links(ours),
        ours.follow_all(css="a"),
    ):
        assert [link.url for link in links] == ["http://shop.example/v2/a%20b"]
