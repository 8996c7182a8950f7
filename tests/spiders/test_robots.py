"""robots.txt by RFC 9309, and sitemaps in real crawls."""

import gzip
import time
from itertools import pairwise

import pytest
from scrapy import Request, signals
from scrapy.downloadermiddlewares.robotstxt import RobotsTxtMiddleware

from tests.spiders.faults import (
    QUICK,
    LoopbackResolver,
    Pages,
    findings_of,
    links,
    own_page,
    pages_of,
    path_of,
    reset,
)
from tests.spiders.test_sitemap_formats import urlset
from tests.support.answers import answer, routes
from tests.support.crawl import crawl
from tests.support.site import Reply, Site, redirect

OBEY = {"ROBOTSTXT_OBEY": True}
RULES = Reply("User-agent: *\nDisallow: /private\n", content_type="text/plain")
NAMES = {"TWISTED_DNS_RESOLVER": QUICK["TWISTED_DNS_RESOLVER"]}


class NoNames(LoopbackResolver):
    def getHostByName(self, name, timeout=()):
        return super().getHostByName(name.removesuffix("site.test"))


class Spelled(Pages):
    name = "spelled"
    allowed_domains = [".a.site.test", "B.Site.Test", "https://c.site.test/", "d.site.test:PORT"]

    def __init__(self, port, **arguments):
        super().__init__(**arguments)
        self.allowed_domains = [name.replace("PORT", port) for name in self.allowed_domains]


class Proxied(Pages):
    name = "proxied"
    sitemap_urls = ["http://site.test/map"]

    async def start(self):
        yield Request("http://site.test/", meta={"proxy": self.proxy})


class NextDay(Pages):
    """Each page is handled a day after the last."""

    name = "next_day"

    def parse_page(self, response):
        for extension in self.crawler.extensions.middlewares:
            for origin in getattr(extension, "_origins", {}).values():
                origin.expires -= 24 * 3600
        yield from super().parse_page(response)


class Counting(RobotsTxtMiddleware):
    def __init__(self, crawler):
        super().__init__(crawler)
        crawler.signals.connect(self.count, signals.robots_parsed)

    def count(self):
        self.crawler.stats.inc_value("parsed")

    def process_request_2(self, rules, request):
        super().process_request_2(rules, request)
        self.crawler.stats.inc_value("judged")


def linking(handler):
    return own_page(handler) + links("/private/1", "/public")


def in_turn(*replies):
    """A route that gives these, and then stays with the last."""
    rest = list(replies)

    def route(handler):
        reply = rest.pop(0) if rest[1:] else rest[0]
        return reply(handler) if callable(reply) else reply

    return route


def test_nothing_is_requested_until_robots_txt_answers():
    failures = [Reply(status=503), Reply(status=429), Reply(status=500), reset]
    sites = [Site({"/robots.txt": in_turn(f, f, RULES)}, fallback=linking) for f in failures]
    with sites[0], sites[1], sites[2], sites[3]:
        starts = " ".join(site.url(path) for site in sites for path in ("/", "/private/2"))
        result = crawl(Pages, OBEY | {"HTMLQ_MAX_RETRY_AFTER": 0.1}, start_urls=starts)
    for site in sites:
        assert site.paths == ["/robots.txt"] * 3 + ["/", "/public"]
    assert result.stats["finish_reason"] == "finished"
    assert result.stats["htmlq/site/outcomes/excluded"] == 2 * len(sites)


@pytest.mark.parametrize(("failure", "outcome"), [(Reply(status=503), "due"), (reset, "failed")])
def test_pages_behind_an_unreachable_one_are_left_for_the_next_run(failure, outcome, tmp_path):
    settings = OBEY | {"JOBDIR": "state", "HTMLQ_MAX_OUTAGE": 0.1, "HTMLQ_MAX_RETRY_AFTER": 0.1}
    with Site({"/robots.txt": failure}, fallback=linking) as site:
        first = crawl(Pages, settings, folder=tmp_path, start_urls=site.url())
        assert set(site.paths) == {"/robots.txt"}
        site.routes["/robots.txt"] = RULES
        second = crawl(Pages, settings, folder=tmp_path, start_urls=site.url())
    assert first.stats["finish_reason"] == "htmlq_incomplete"
    assert first.stats[f"htmlq/site/outcomes/{outcome}"] == 1
    assert "robots.txt" in first.items[0]["message"]
    assert (second.stats["finish_reason"], pages_of(second.items)) == ("finished", ["/", "/public"])


def test_statuses_redirects_and_every_spelling_of_a_domain():
    def robots(handler):
        return by_name.get(handler.headers["Host"].partition(".")[0], RULES)

    by_name = {
        "gone": Reply(RULES.body, 404),
        "locked": Reply(RULES.body, 403),
        "loop": redirect("/robots.txt"),
        "marked": Reply(
            gzip.compress(f"\ufeff{RULES.body}".encode()), headers={"Content-Encoding": "gzip"}
        ),
    }
    with Site({"/robots.txt": RULES}) as other, Site({"/robots.txt": robots}, fallback="") as site:
        by_name["moved"] = redirect(other.url("/robots.txt"))
        hosts = [*(f"{name}.a" for name in by_name), "b", "d"]
        site.routes["/"] = links(
            *(f"//{host}.site.test:{site.port}/private" for host in [*hosts, "c"])
        )
        result = crawl(Spelled, OBEY | NAMES, start_urls=site.url(), port=site.port)
    asked = [
        visit.headers["Host"].partition(".")[0] for visit in site.visits if visit.path == "/private"
    ]
    assert sorted(asked) == ["gone", "locked", "loop"]
    assert result.stats["robotstxt/forbidden"] == 5


def test_it_is_asked_again_each_day_and_stands_if_that_fails():
    later = Reply("User-agent: *\nDisallow: /3\n")
    pages = {"/": links("/1"), "/1": links("/private", "/2"), "/2": links("/3", "/private/2")}
    robots = in_turn(RULES, RULES, Reply(status=503), later)
    with Site({"/robots.txt": robots, **pages}, fallback="") as site:
        result = crawl(NextDay, OBEY, start_urls=site.url())
    assert pages_of(result.items) == ["/", "/1", "/2", "/private/2"]


def test_a_projects_own_middleware_and_the_signal_keep_working():
    own = {"scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None, Counting: 100}
    with Site({"/robots.txt": in_turn(reset, RULES)}, fallback=linking) as site:
        settings = OBEY | {"DOWNLOADER_MIDDLEWARES": own, "HTMLQ_MAX_RETRY_AFTER": 0.1}
        result = crawl(Pages, settings, start_urls=site.url())
    assert (result.stats["parsed"], result.stats["judged"]) == (1, 2)


def test_robots_txt_and_sitemaps_go_through_the_start_requests_proxy():
    served = {
        "http://site.test/robots.txt": RULES,
        "http://site.test/map": "http://site.test/listed",
    }
    with Site(served, fallback=linking) as proxy:
        address = proxy.url("").replace("//", "//me:pw@")
        result = crawl(Proxied, OBEY | QUICK | {"TWISTED_DNS_RESOLVER": NoNames}, proxy=address)
    assert pages_of(result.items) == ["/", "/listed", "/public"]
    assert {visit.headers["Proxy-Authorization"] for visit in proxy.visits} == {"Basic bWU6cHc="}


def test_crawl_delay_spaces_one_host_and_no_other():
    def timed(handler):
        times.append(time.monotonic())
        return own_page(handler) + links(*"abcde")

    times, rules = [], "User-agent: other\nCrawl-delay: 99\n\nUser-agent: *\nCrawl-delay: 0.2"
    with (
        Site({"/robots.txt": rules}, fallback=timed) as slow,
        Site(fallback=links(*range(30))) as fast,
    ):
        settings = OBEY | {"CONCURRENT_REQUESTS": 4}
        result = crawl(Pages, settings, start_urls=f"{slow.url()} {slow.url('/a')} {fast.url()}")
    assert len(times) == 6
    gaps = sorted(later - earlier for earlier, later in pairwise(times))
    assert sum(gaps) > 0.9
    assert gaps[1] > 0.15  # a busy machine may delay a request on its way
    assert len(pages_of(result.items)) == 37


@pytest.mark.parametrize("has_reactor", [True, False])
def test_sitemaps_as_sites_serve_them(has_reactor):
    def listing(name):
        return urlset(site.url(f"/p/{name}"), site.url(f"/p/{name}/last")).encode()

    with Site(fallback="") as site, Site() as cdn, Site() as stranger:
        site.url = lambda path: f"http://localhost:{site.port}{path}"  # a name, to be looked up
        children = urlset(cdn.url("/child"), stranger.url("/child"))
        cdn.routes = {
            "/index": children.replace("urlset", "sitemapindex").replace("url>", "sitemap>"),
            "/child": gzip.compress(urlset(site.url("/p/cdn"), cdn.url("/p/foreign")).encode()),
        }
        large = listing("large").replace(b"<url>", b" " * 20_000_000 + b"<url>")
        maps = {
            "large": answer("Content-Encoding: gzip", body=gzip.compress(large, 1)),
            "short": answer(body=listing("short")[:-30]),
            "cut": answer(body=f"{site.url('/p/cut')}\n{site.url('/p/cut/last')}".encode())[:-2],
        }
        named = [cdn.url("/index"), *maps]
        site.routes = routes(maps) | {
            "/robots.txt": redirect("/rules.php"),
            "/rules.php": "\ufeff" + "\r".join(f"Sitemap: {url} # a" for url in named),
        }
        settings = {"RETRY_TIMES": 0, "TWISTED_REACTOR_ENABLED": has_reactor}
        result = crawl(Pages, settings, sitemap_urls=site.url("/robots.txt"))
    assert pages_of(result.items) == ["/p/cdn", "/p/cut", "/p/large", "/p/large/last", "/p/short"]
    assert {path_of(url): f["message"] for url, f in findings_of(result.items).items()} == {
        "/short": "The sitemap ends too early, after 1 of its URLs",
        "/cut": "The sitemap ends too early, after 1 of its URLs",
    }
    assert (cdn.paths, stranger.paths) == (["/index", "/child"], [])
    assert result.stats["htmlq/site/outcomes/excluded"] == 2


def test_a_sitemap_past_the_limit_gives_its_whole_urls_and_is_cut():
    with Site(fallback="") as site:
        text = "\n".join(site.url(f"/{name * 400}") for name in "abc")
        site.routes["/map"] = Reply(
            gzip.compress(text.encode()), headers={"Content-Encoding": "gzip"}
        )
        result = crawl(Pages, {"DOWNLOAD_MAXSIZE": 1000}, sitemap_urls=site.url("/map"))
    assert pages_of(result.items) == [f"/{name * 400}" for name in "ab"]
    assert findings_of(result.items)[site.url("/map")]["kind"] == "limit"
    assert result.stats["finish_reason"] == "htmlq_incomplete"
