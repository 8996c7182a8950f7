"""The site and the spiders behind the samples of old state. The site is reached as a proxy."""

from scrapy.exceptions import CloseSpider

from scrapy_htmlq.spiders import CheckSpider
from tests.spiders.faults import Pages, links
from tests.support.site import Reply, redirect

ORIGIN = "http://old.test"
ROUTES = {
    "/": redirect("/home"),
    "/home": links("/leaf", "/doc.pdf", "/moved", "/gone", "/broken", "/raises", "/1")
    + links("http://remote.test/", "http://[bad"),
    "/leaf": "<p>no links",
    "/doc.pdf": Reply("%PDF", content_type="application/pdf"),
    "/moved": redirect("/leaf"),
    "/gone": Reply(status=404),
    "/broken": Reply(status=500),
    "/raises": "<p>",
    "/sitemap.xml": Reply(status=503),
    "/1": links("/2"),
    "/2": links("/stop"),
    "/stop": "<p>",
    "/api": Reply("{}", content_type="application/json"),
}


class ByProxy:
    def __init__(self, crawler):
        self.proxy = crawler.settings["TEST_PROXY"]

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler)

    def process_request(self, request):
        request.meta["proxy"] = self.proxy


class Old(Pages):
    name = "old"
    start_urls = [f"{ORIGIN}/"]
    sitemap_urls = ["/sitemap.xml"]
    custom_settings = {"DOWNLOADER_MIDDLEWARES": {ByProxy: 1}, "RETRY_TIMES": 0}
    is_mended = False

    def parse_page(self, response):
        if response.url.endswith("/raises") and not self.is_mended:
            raise KeyError("price")
        yield {"page": response.url}
        if response.url.endswith("/2"):
            yield response.follow("/api", self.answer)

    def answer(self, response):
        if not self.is_mended:
            raise CloseSpider("stopped")
        yield {"page": response.url}


# Format 2 also had these: a link that is denied, one that robots.txt forbids, and requests
# that are done, that failed, that stand for a link, and that could not be stored.
ROUTES_2 = ROUTES | {
    "/robots.txt": Reply("User-agent: *\nDisallow: /private", content_type="text/plain"),
    "/leaf": links("/denied?utm_source=a", "/private", "/leaf#nowhere") + "</b>",
    "/denied": "<p>",
    "/private": "<p>",
    "/price": Reply("{}", content_type="application/json"),
    "/stock": Reply(status=500),
    "/lambda": Reply("{}", content_type="application/json"),
    "/data": "<p>",
}


class Old2(Old):
    custom_settings = Old.custom_settings | {"ROBOTSTXT_OBEY": True}

    def parse_page(self, response):
        if response.url.endswith("/raises"):
            yield {"page": response.url}  # provisional, since the callback goes on to fail
            if not self.is_mended:
                raise KeyError("price")
            return
        yield from super().parse_page(response)
        if response.url.endswith("/leaf"):
            yield response.follow("/price", self.priced, method="POST", body="sku=1")
            yield response.follow("/stock", self.priced, cb_kwargs={"sku": 1})
            yield response.follow("/lambda", lambda answer: {"page": answer.url})
            yield response.follow("/data", meta={"shelf": 7})

    def priced(self, response, sku=None):
        yield {"page": response.url, "sku": sku}


class OldCheck(CheckSpider):
    name = "old-check"
    start_urls = Old.start_urls
    custom_settings = Old2.custom_settings
    external = True
