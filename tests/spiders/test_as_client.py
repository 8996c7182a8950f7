"""What a SiteSpider adds to the requests that it is given, and what it must not."""

import threading
from collections import Counter

import pytest
from scrapy import Request
from scrapy.spiders import CrawlSpider, SitemapSpider

from tests.spiders.faults import Pages, links
from tests.support.crawl import crawl
from tests.support.processes import run
from tests.support.site import Reply, Site, redirect


def named(handler):
    return f"<p>{handler.path} {handler.visit.body}"


class Jars(Pages):
    name = "jars"

    async def start(self):
        for n in range(150):
            options = {"method": "POST", "body": str(n), "meta": {"cookiejar": n}}
            yield Request(f"{self.url}session", self.entered, cb_kwargs={"n": n}, **options)

    def entered(self, response, n):
        yield {"is_mine": response.meta["cookiejar"] == n}
        yield response.follow(f"/{n}")

    def parse_page(self, response):
        yield {"is_mine": response.url.endswith(f"/{response.meta['cookiejar']}")}


def test_start_requests_and_their_links_keep_their_own_meta(state):
    with Site(fallback=named) as site:
        result = crawl(Jars, state, url=site.url())
    assert (result.items, site.paths.count("/session")) == ([{"is_mine": True}] * 300, 150)


class TwoSites(Pages):
    name = "two-sites"

    async def start(self):
        yield Request(self.one, meta={"site": "one"})
        yield Request(self.other, meta={"site": "other"})

    def parse_page(self, response):
        yield {"page": response.url, "site": response.meta["site"]}


def test_a_link_into_another_start_site_takes_that_sites_meta():
    is_reached = threading.Event()
    routes = {
        "/": lambda _: is_reached.wait() and "<p>",
        "/1": lambda _: is_reached.set() or links("/2"),
    }
    with Site(routes, fallback=named) as other, Site({"/": links(other.url("/1"))}) as one:
        result = crawl(TwoSites, one=one.url(), other=other.url())
    assert Counter(item["site"] for item in result.items) == {"one": 1, "other": 3}


class Shop(Pages):
    name = "shop"
    sitemap_urls = ["/map.xml"]

    def parse_page(self, response, listed=False):
        yield from response.follow_all(css="a[href*=item]", cb_kwargs={"listed": True})
        if "/item" in response.url:
            yield {"page": response.url, "listed": listed}


def test_a_product_in_both_the_sitemap_and_a_listing_comes_once(state):
    items = [f"/item{n}" for n in range(30)]
    some_are_done = threading.Event()

    def item(handler):
        if handler.path == "/item15":
            some_are_done.set()
        return named(handler)

    with Site({"/": lambda _: some_are_done.wait() and links(*items)}, fallback=item) as site:
        entries = "".join(f"<url><loc>{site.url(path)}</loc></url>" for path in items)
        site.routes["/map.xml"] = Reply(f"<urlset>{entries}</urlset>", content_type="text/xml")
        result = crawl(Shop, state, start_urls=site.url())
    assert Counter(item["listed"] for item in result.items) == {True: 30}


class Methods(Pages):
    name = "methods"

    async def start(self):
        yield Request(f"{self.url}put", method="PUT", body="a")
        yield Request(f"{self.url}head", method="HEAD")
        yield Request(f"{self.url}post", method="POST", body="b")
        yield Request("data:,hello", self.data)

    def data(self, response):
        yield {"data": response.text}


def test_a_redirect_keeps_method_and_body_as_in_scrapy_and_data_urls_are_read():
    routes = {f"/{name}": redirect(f"/{name}/to", 301) for name in ("put", "head", "post")}
    with Site(routes, fallback=named) as site:
        result = crawl(Methods, url=site.url())
    sent = {(visit.path, visit.method, visit.body) for visit in site.visits if "/to" in visit.path}
    assert sent == {("/put/to", "PUT", b"a"), ("/head/to", "HEAD", b""), ("/post/to", "GET", b"")}
    assert {"data": "hello"} in result.items


class WithRules(Pages, CrawlSpider):
    name = "with-rules"


class WithSitemaps(SitemapSpider, Pages):
    name = "with-sitemaps"


@pytest.mark.parametrize("spider", [WithRules, WithSitemaps])
def test_a_mix_with_scrapys_spiders_is_refused(spider):
    with Site() as site:
        result = crawl(spider, check=False, start_urls=site.url())
    assert (result.returncode, site.paths) == (1, [])
    assert f"ERROR: {spider.__name__} cannot be both a SiteSpider and a" in result.log
    assert "set HTMLQ_LEDGER" in result.log


def test_the_shell_gives_our_tree():
    settings = ["-sSPIDER_MODULES=tests.spiders.faults", "-sREMOTE_CONTROL_ENABLED=0", "--nolog"]
    with Site({"/": "<p>"}) as site:
        command = ["scrapy", "shell", "--spider", "pages", "-c", "type(response).__name__"]
        assert run([*command, *settings, site.url()]).stdout == "Html5Response\n"
