"""What the patches of downloading take for granted. A failure names what Scrapy has changed."""

from types import SimpleNamespace

import pytest
import scrapy
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.httpcache import HttpCacheMiddleware
from scrapy.downloadermiddlewares.httpproxy import HttpProxyMiddleware
from scrapy.http import Response
from scrapy.statscollectors import MemoryStatsCollector

from scrapy_htmlq.plugin import internals
from tests.spiders.test_http import AIOHTTP, HTTPX
from tests.support.crawl import crawl
from tests.support.site import Site
from tests.support.versions import needs_scrapy

URL = "http://site.test/"


class Probing(scrapy.Spider):
    """Applies each patch with a function that notes its call."""

    name = "probing"

    async def start(self):
        self.called, self.size = set(), 0
        handler = internals.http_handlers(self.crawler)[0]
        library = internals.client_library(type(handler))
        if library == "twisted":
            new_filter = lambda: self.noting("filter", lambda data: [data])  # noqa: E731
            internals.filter_twisted_responses(handler, new_filter, 1000)
        else:
            internals.read_raw_headers(
                handler, self.noting("read", lambda _: [("Content-Length", "99")])
            )
            internals.skip_early_size_check(handler, self.noting("size", lambda _: True))
            self.size = 50
        if library == "aiohttp" and internals.aiohttp_session(handler).connector:
            self.called.add("session")
        if library == "httpx":
            internals.wrap_httpx_streams(handler, self.noting("stream", lambda stream: stream))
            internals.send_raw_headers(handler)
        internals.replace_robots_source(self.crawler, self.rules_for)
        yield scrapy.Request(self.url, headers={"X": "ö"}, meta={"download_maxsize": self.size})

    async def rules_for(self, request):
        self.called.add("robots")

    def noting(self, name, function):
        return lambda value: self.called.add(name) or function(value)

    def parse(self, response):
        yield {"called": sorted(self.called)}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "filter robots"),
        pytest.param(AIOHTTP, "read robots session size", marks=needs_scrapy(2, 19)),
        (HTTPX, "read robots size stream"),
    ],
)
def test_the_patches_of_each_handler_take_effect(settings, expected):
    with Site(fallback="<p>") as site:
        (item,) = crawl(Probing, settings | {"ROBOTSTXT_OBEY": True}, url=site.url()).items
    assert item["called"] == expected.split(), "a download handler no longer calls what is patched"
    assert site.paths == ["/"], "RobotsTxtMiddleware no longer gets its rules from robot_parser"


def test_a_copied_proxy_keeps_its_password_and_the_environments_is_not_copied(monkeypatch):
    monkeypatch.setenv("http_proxy", "http://environment.test")
    monkeypatch.setenv("no_proxy", "")
    middleware = HttpProxyMiddleware()
    own, plain = scrapy.Request(URL, meta={"proxy": "http://a:b@proxy.test"}), scrapy.Request(URL)
    copies = scrapy.Request(URL), scrapy.Request(URL)
    for source, copy in zip((own, plain), copies, strict=True):
        middleware.process_request(source)
        internals.copy_proxy(source, copy)
    middleware.process_request(copies[0])
    assert copies[0].headers.get("Proxy-Authorization") == b"Basic YTpi", "_auth_proxy has changed"
    assert "proxy" not in copies[1].meta, "_scheme_proxy has changed"


def test_a_stale_copy_is_known_while_it_is_revalidated(tmp_path):
    policy = "scrapy.extensions.httpcache.RFC2616Policy"
    settings = {
        "HTTPCACHE_ENABLED": True,
        "HTTPCACHE_DIR": str(tmp_path),
        "HTTPCACHE_POLICY": policy,
    }
    crawler = Crawler(scrapy.Spider, settings)
    crawler.spider, crawler.stats = scrapy.Spider("any"), MemoryStatsCollector(crawler)
    cache, request = HttpCacheMiddleware.from_crawler(crawler), scrapy.Request(URL)
    assert not internals.has_stale_copy(request)
    cache.storage = SimpleNamespace(retrieve_response=lambda *_: Response(URL))
    assert cache.process_request(request) is None
    assert internals.has_stale_copy(request), "the cache keeps its stale response elsewhere"
