"""What `plugin/internals.py` takes for granted. A failure here names what Scrapy has changed."""

from contextlib import contextmanager
from contextvars import ContextVar

import pytest
import scrapy
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedExporter
from scrapy.http import HtmlResponse
from scrapy.http.cookies import CookieJar
from scrapy.link import Link
from scrapy.linkextractors import LinkExtractor
from scrapy.loader import ItemLoader
from scrapy.settings import Settings
from scrapy.spiders import SitemapSpider
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.misc import load_object
from twisted.internet.defer import Deferred, ensureDeferred, inlineCallbacks

from scrapy_htmlq.plugin import internals
from tests.support.crawl import crawl
from tests.support.site import Site
from tests.support.versions import needs_scrapy

URL = "http://shop.example/"

# The add-on


def test_a_response_caches_only_in_the_attributes_that_are_left_out_of_its_state():
    response = HtmlResponse(URL, body=b"[1]")
    response.headers, response.flags  # noqa: B018 (some versions make these on first use)
    before = internals.response_state(response)
    assert response.text
    assert response.selector.get()
    assert response.json()
    assert internals.response_state(response) == before, "TextResponse has a cache of another name"


def test_the_state_is_all_that_a_response_needs():
    response = HtmlResponse(URL, status=404, body=b"<p>x", flags=["a"], encoding="koi8-r")
    attributes, slots = internals.response_state(response)
    rebuilt = HtmlResponse.__new__(HtmlResponse)
    for name, value in (attributes | slots | internals.BLANK_CACHES).items():
        setattr(rebuilt, name, value)
    for name in (*HtmlResponse.attributes, "text"):
        assert getattr(rebuilt, name) == getattr(response, name), f"{name} is kept elsewhere"


def test_a_given_encoding_can_be_told_from_a_guess():
    given, guessed = HtmlResponse(URL, encoding="koi8-r"), HtmlResponse(URL, body=b"\xe9")
    assert guessed.encoding
    found = internals.given_encoding(given), internals.given_encoding(guessed)
    assert found == ("koi8-r", None), "TextResponse._encoding is no longer the argument"


def test_a_response_keeps_its_text_once_it_is_decoded():
    response = HtmlResponse(URL, body=b"<p>")
    assert internals.decoded_text(response) is None
    assert response.text is internals.decoded_text(response), "_cached_ubody is not the text"


def test_loaders_parse_with_their_default_selector_class(monkeypatch):
    class Own(scrapy.Selector):
        pass

    monkeypatch.setattr(ItemLoader, "default_selector_class", scrapy.Selector)
    internals.set_loader_selector(Own)
    selector = ItemLoader(response=HtmlResponse(URL, body=b"<p>")).selector
    assert type(selector) is Own, "ItemLoader ignores default_selector_class"


def test_a_link_extractors_arguments_can_be_read():
    extractor = LinkExtractor(tags="img", attrs="src", strip=False, process_value=str.upper)
    scanner = internals.scanner_of(extractor)
    found = scanner.tags, scanner.attributes, scanner.strips, scanner.process_value
    assert found == (["img"], ["src"], False, str.upper), "LxmlParserLinkExtractor has changed"
    assert internals.scanner_of(LinkExtractor()).process_value is None
    assert scanner.deduplicate([Link(URL), Link(URL)]) == [Link(URL)]


def test_a_link_extractor_has_only_the_options_and_methods_that_we_know():
    extractor = LinkExtractor(deny="b$")
    assert internals.reads_as_stock(extractor), "LinkExtractor has a new option, and is now slow"
    assert internals.filters_as_stock(extractor), "LinkExtractor has renamed its filter methods"
    links = [Link(f"{URL}a"), Link(f"{URL}b")]
    assert internals.filter_links(extractor, links) == links[:1], "_process_links does not filter"


def test_a_shortcut_comes_before_scrapys_link_extraction(monkeypatch):
    monkeypatch.setattr(LinkExtractor, "extract_links", LinkExtractor.extract_links)
    internals.shortcut_link_extraction(lambda _, response: [] if response.status == 204 else None)
    responses = [HtmlResponse(URL, status, body=b"<a href=a>") for status in (200, 204)]
    assert [len(LinkExtractor().extract_links(response)) for response in responses] == [1, 0]


def test_a_download_timeout_is_retried():
    retried = tuple(map(load_object, Settings().getlist("RETRY_EXCEPTIONS")))
    assert issubclass(internals.DownloadTimeoutError, retried), "timeouts have another class"


def test_twisted_calls_its_coroutines_directly():
    seen, fired = {}, [Deferred() for _ in range(3)]

    def look(name):
        seen[name] = internals.is_in_twisted_coroutine()

    @inlineCallbacks
    def generator():
        yield fired[0]
        look("generator")
        try:
            yield fired[1]
        except KeyError:
            look("after an error")

    async def coroutine():
        await fired[2]
        look("coroutine")

    generator().addCallback(lambda _: look("callback"))
    ensureDeferred(coroutine())
    fired[0].callback(None)
    fired[1].errback(KeyError())
    fired[2].callback(None)
    expected = {"generator": True, "after an error": True, "coroutine": True, "callback": False}
    assert seen == expected, "Twisted resumes coroutines in another way"


BLOCK = ContextVar("block", default=None)


@contextmanager
def block(name="download"):
    BLOCK.set(getattr(name, "url", name))
    yield
    BLOCK.set(None)


async def process_and_mark(outputs, limit, process, response):
    async for output in as_async_generator(outputs):
        await process(output | {"workers": limit}, response)


class Patched(scrapy.Spider):
    name = "patched"

    async def start(self):
        internals.around_each_item(self.crawler, block)
        internals.around_each_download(self.crawler, block)
        internals.replace_output_workers(process_and_mark)
        yield scrapy.Request(self.url)

    def parse(self, response):
        yield {"downloader": response.meta["block"]}


class Probe:
    @classmethod
    def from_crawler(cls, crawler):
        return cls()

    def process_request(self, request, spider=None):
        request.meta["block"] = BLOCK.get()

    def process_item(self, item, spider=None):
        return item | {"pipeline": BLOCK.get()}


class ExporterWrapper:
    def __init__(self, crawler):
        self.crawler = crawler
        crawler.signals.connect(self.wrap, scrapy.signals.spider_opened)

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler)

    def wrap(self):
        internals.wrap_feed_exporters(self.crawler, self.marking)

    def marking(self, exporter):
        class Marking(exporter):
            def export_item(self, item):
                super().export_item(item | {"exporter": "wrapped"})

        return Marking


def test_the_patches_of_a_running_crawler_take_effect():
    settings = {
        "ADDONS": {},
        "DOWNLOADER_MIDDLEWARES": {Probe: 1},
        "ITEM_PIPELINES": {Probe: 1},
        "EXTENSIONS": {ExporterWrapper: -1},
    }
    with Site(fallback="<p>") as site:
        [item] = crawl(Patched, settings, url=site.url()).items
    url = site.url()
    assert item["pipeline"] == url, "items no longer pass Scraper.start_itemproc(_async)"
    assert item["downloader"] == "download", "downloads no longer start in Downloader.fetch"
    assert "exporter" in item, "feeds no longer take their class from FeedExporter.exporters"
    if scrapy.version_info >= (2, 14):
        assert item.get("workers") == 100, "read this version's _parallel_asyncio, and admit it"


# Feeds from a journal


@needs_scrapy(2, 18)
def test_the_feed_extension_fills_in_a_name():
    crawler = Crawler(scrapy.Spider, {"FEEDS": {"a.json": {"format": "json"}}})
    crawler.spider = scrapy.Spider("shop")
    extension, template = FeedExporter(crawler), "%(name)s-%(batch_id)d-%(own)s"
    found = internals.feed_uri(extension, template, lambda p, _: p | {"own": "time" in p}, 3)
    assert found == "shop-3-True", "FeedExporter._get_uri_params has changed"


# Stored cookies


def jar_with(*cookies):
    """Each is a URL and a Set-Cookie header of its response."""
    jar = CookieJar()
    for url, header in cookies:
        jar.extract_cookies(HtmlResponse(url, headers={"Set-Cookie": header}), scrapy.Request(url))
    return jar


def sent_by(jar, url):
    jar.add_cookie_header(request := scrapy.Request(url))
    return sorted(request.headers.get("Cookie", b"").decode().split("; "))


@pytest.mark.parametrize(
    ("host", "parent"),
    [("www.shop.example", "shop.example"), ("localhost", None), ("127.0.0.1", None)],
)
def test_all_cookies_that_a_host_has_set_can_be_moved_to_another_jar(host, parent):
    url = f"http://{host}/in/"
    headers = ["a=1; Path=/", "b=2; Path=/in", "c=3" + f"; Domain={parent}" * bool(parent)]
    jar = jar_with(("http://other.example/", "d=4"), *((url, header) for header in headers))
    copy = CookieJar()
    for domain, cookies in internals.cookies_for(jar, host).items():
        internals.replace_cookies(copy, domain, cookies)
    assert sorted(cookie.name for cookie in copy) == [*"abc"], "CookieJar._cookies has changed"
    assert sent_by(copy, url) == sent_by(jar, url) == ["a=1", "b=2", "c=3"]


def test_a_cookie_that_the_site_has_deleted_goes_from_the_other_jar_too():
    given = [("http://other.example/", "d=4"), (URL, "a=1")]
    jar, copy = jar_with(*given, (URL, "a=; Max-Age=0")), jar_with(*given)
    assert internals.cookies_for(jar, "shop.example") == {"shop.example": []}
    internals.replace_cookies(copy, "shop.example", [])
    assert [cookie.name for cookie in copy] == ["d"], "CookieJar._cookies has changed"


@needs_scrapy(2, 18)
@pytest.mark.parametrize(
    ("path", "body", "is_rejected"),
    [
        ("map.xml", "<urlset></urlset>", False),
        ("map.xml", "<sitemapindex></sitemapindex>", False),
        ("robots.txt", "User-agent: *", False),
        ("map.xml", "<html><h1>Back soon</h1></html>", True),
        ("map", "Back soon", True),
    ],
)
def test_a_sitemap_counts_as_rejected_when_scrapy_says_so(path, body, is_rejected, caplog):
    spider = SitemapSpider.from_crawler(Crawler(SitemapSpider), "maps")
    request = scrapy.Request(f"http://shop.example/{path}", spider._parse_sitemap)
    response = HtmlResponse(request.url, body=body.encode(), request=request)
    list(request.callback(response))
    assert ("invalid sitemap" in caplog.text) == is_rejected
    assert internals.is_rejected_sitemap(spider, request, response) == is_rejected
    assert not internals.is_rejected_sitemap(spider, request.replace(callback=print), response)
