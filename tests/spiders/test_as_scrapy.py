"""A SiteSpider behaves as a Scrapy spider: its requests, settings and hooks mean the same."""

import pytest
from scrapy import Request
from scrapy.utils.request import fingerprint
from web_poet import WebPage, field

from tests.spiders.faults import Pages, findings_of, links, own_page, pages_of, path_of
from tests.support.crawl import crawl
from tests.support.site import Reply, Site, redirect


class Listing(Pages):
    name = "listing"

    def parse_page(self, response, listed=False):
        yield {"page": response.url, "listed": listed or response.meta.get("listed", False)}
        if response.url.endswith("/list"):
            yield from response.follow_all(["/early", "/5", "/60"], cb_kwargs={"listed": True})
            yield response.follow("/59", meta={"listed": True})
            yield from response.follow_all(["/3", "/58"], priority=5)


@pytest.mark.parametrize("is_durable", [False, True])
def test_a_request_with_data_is_never_dropped_for_a_link_and_a_priority_lifts_one(is_durable):
    settings = {"CONCURRENT_REQUESTS_PER_DOMAIN": 1, "JOBDIR": "state" * is_durable}
    routes = {"/": links("/early", "/list", *(f"/{number}" for number in range(61)))}
    with Site(routes, fallback=lambda page: site.closing.wait(0.02) or own_page(page)) as site:
        result = crawl(Listing, settings, start_urls=site.url())
    listed = [path_of(item["page"]) for item in result.items if item["listed"]]
    assert sorted(listed) == ["/5", "/59", "/60", "/early"]
    assert [site.paths.count(path) for path in ("/early", "/59", "/60", "/58")] == [2, 1, 1, 1]
    assert site.paths.index("/58") < site.paths.index("/40")


class ByLanguage:
    """It knows of languages, and takes no notice of the query."""

    def fingerprint(self, request):
        bare = request.replace(url=request.url.partition("?")[0])
        return fingerprint(bare, include_headers=["Accept-Language"])


class Recover:
    def process_spider_exception(self, response, exception):
        return [{"recovered": response.url}]


class Settled(Pages):
    name = "settled"
    custom_settings = {
        "REQUEST_FINGERPRINTER_CLASS": ByLanguage,
        "SPIDER_MIDDLEWARES": {Recover: 500},
        "HTTPERROR_ALLOW_ALL": True,
        "DEFAULT_REQUEST_HEADERS": {},
    }

    def parse_page(self, response):
        yield {"page": response.url, "ratio": 1 / ("boom" not in response.url)}
        if response.url.endswith("/"):
            for language in ("en", "de", "de"):
                headers = {"Accept-Language": language}
                yield response.follow("/api", self.answer, headers=headers)
                yield response.follow("/translated", headers=headers)
            yield from response.follow_all(["/hidden?1", "/hidden?2"])

    def answer(self, response):
        pass


def test_fingerprinter_error_statuses_spider_middlewares_and_referrer_policy_apply():
    routes = {
        "/": links("/gone", "/boom", "/shy", "/translated"),
        "/shy": Reply(links("/next"), headers={"Referrer-Policy": "origin"}),
        "/gone": Reply("<p>", 404),
    }
    with Site(routes, fallback=own_page) as site:
        result = crawl(Settled, start_urls=site.url())
    pages = ["/", "/gone", "/hidden?1", "/next", "/shy", "/translated", "/translated"]
    assert pages_of(result.items) == pages
    assert {"recovered": site.url("/boom")} in result.items
    asked = {(v.path, v.headers["Accept-Language"]) for v in site.visits}
    assert {("/api", "de"), ("/api", "en"), ("/translated", "de"), ("/translated", "en")} <= asked
    assert (result.stats["htmlq/site/duplicates"], site.paths.count("/api")) == (3, 2)
    assert site.visits[site.paths.index("/next")].headers["Referer"] == site.url()
    assert (findings_of(result.items), result.stats["htmlq/site/outcomes/failed"]) == ({}, 0)


class Disguised(Pages):
    name = "disguised"
    sitemap_urls = ["http://shop.test/map.xml"]

    async def start(self):
        yield Request(
            "http://shop.test/", meta={"proxy": self.proxy, "cookiejar": 1, "tag": "shop"}
        )
        yield Request("http://blog.test/", meta={"proxy": self.proxy, "tag": "blog"})

    def prepare_request(self, request):
        if "skip" in request.url:
            return None
        request.headers["X-Tag"] = request.meta["tag"]
        return request

    def parse_page(self, response):
        yield {"page": response.url}
        if response.url.endswith("/a"):
            yield response.follow("/yielded")
            yield response.follow("/api", self.answer)

    def answer(self, response):
        yield {"page": response.url, "tag": response.meta.get("tag")}


def test_all_that_a_start_request_leads_to_keeps_its_meta_also_after_a_stop(state, tmp_path):
    sitemap = "<urlset><url><loc>http://shop.test/listed</loc></url></urlset>"
    routes = {
        "http://shop.test/": Reply(links("/a", "/skip", "/moved"), headers={"Set-Cookie": "a=1"}),
        "http://shop.test/moved": redirect("/moved/"),
        "http://shop.test/map.xml": Reply(sitemap, content_type="text/xml"),
        "http://blog.test/": links("/post?utm_source=x", "/post", "/post?fbclid=1&utm_id=2"),
    }
    settings = state | {"TWISTED_DNS_RESOLVER": "tests.spiders.faults.LoopbackResolver"}
    with Site(routes, fallback="<p>") as old, Site(routes, fallback="<p>") as new:
        first = settings | {"CLOSESPIDER_PAGECOUNT": 1, "CONCURRENT_REQUESTS": 1}
        crawl(Disguised, first, folder=tmp_path, proxy=old.url())
        before = len(old.visits)
        result = crawl(Disguised, settings, folder=tmp_path, proxy=new.url())
    assert (len(old.visits), findings_of(result.items)) == (before, {})
    tags = {visit.path: visit.headers["X-Tag"] for visit in old.visits + new.visits}
    shop = [f"http://shop.test/{path}" for path in ("a", "moved", "moved/", "yielded", "listed")]
    assert {url: tag for url, tag in tags.items() if tag} == dict.fromkeys(shop, "shop") | {
        "http://blog.test/post?utm_source=x": "blog"
    }
    assert {"page": "http://shop.test/api", "tag": None} in result.items
    assert result.stats["htmlq/site/outcomes/excluded"] == 1


class Following:
    """Follows redirects itself, as an API that downloads for the crawl does."""

    def process_response(self, request, response):
        target = response.headers.get("X-Final-Url")
        return response.replace(url=target.decode()) if target else response


def test_scope_follows_a_redirect_that_the_download_handler_made():
    with Site(fallback="<p>") as moved, Site() as site:
        site.routes["/"] = Reply(links("/", "/in", "/out"), headers={"X-Final-Url": moved.url()})
        moved.routes["/out"] = Reply(links("/no"), headers={"X-Final-Url": "http://away.test/"})
        result = crawl(
            Pages, {"DOWNLOADER_MIDDLEWARES": {Following: 30_000}}, start_urls=site.url()
        )
    assert [item["page"] for item in result.items] == [moved.url(), moved.url("/in")]
    assert set(moved.paths) == {"/in", "/out"}
    assert result.stats["htmlq/site/offsite_redirects"] == 1


class Downloading(Pages):
    name = "downloading"

    def parse_page(self, response):
        yield {
            "limits": [response.meta["download_maxsize"], response.meta["download_timeout"]],
            "file_urls": [response.urljoin("/big.zip"), "data:text/plain,hello"],
        }


def test_the_limits_are_those_of_pages_and_not_of_a_pipeline():
    settings = {"ITEM_PIPELINES": {"scrapy.pipelines.files.FilesPipeline": 1}, "FILES_STORE": "f"}
    settings["TELNETCONSOLE_ENABLED"] = "False"
    routes = {"/": "<p>", "/big.zip": Reply(bytes(33 << 20), content_type="application/zip")}
    with Site(routes) as site:
        (item,) = crawl(Downloading, settings, start_urls=site.url()).items
    assert (item["limits"], len(item["files"])) == ([32 << 20, 180], 2)


class Product(WebPage):
    @field
    def name(self):
        return self.css("h1::text").get()


class Injected(Pages):
    name = "injected"

    async def parse_page(self, response, page: Product):
        yield {"page": response.url, "name": page.name}


def test_scrapy_poet_injects_into_parse_page():
    routes = {"/": "<h1>Tea</h1>" + links("/old", "/gone", "/logo.png"), "/old": redirect("/new")}
    routes |= {"/new": "<h1>Pot</h1>", "/logo.png": Reply(b"\x89PNG", content_type="image/png")}
    with Site(routes) as site:
        result = crawl(Injected, {"ADDONS": {"scrapy_poet.Addon": 300}}, start_urls=site.url())
    assert sorted(item["name"] for item in result.items if "page" in item) == ["Pot", "Tea"]
    assert set(findings_of(result.items)) == {site.url("/gone")}
