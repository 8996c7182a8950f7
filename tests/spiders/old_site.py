"""The site and the spider behind the samples of format 1. The site is reached as a proxy."""

from scrapy.exceptions import CloseSpider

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
