"""Ordinary spiders under HTMLQ_LEDGER."""

import asyncio
import gc
import os
import signal
from collections import Counter, defaultdict

import pytest
from scrapy import Request, Spider
from scrapy.dupefilters import RFPDupeFilter
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule, SitemapSpider
from twisted.internet.base import DelayedCall

from tests.spiders.faults import links, pages_of, path_of, wait_until
from tests.support.crawl import crawl, running_crawl
from tests.support.ledger import ledger
from tests.support.site import Reply, Site

LEDGER = {"HTMLQ_LEDGER": True, "HTMLQ_FRONTIER_LEASE": 0.5}
SIZE = 80
ALL = sorted(f"/{number}" for number in range(SIZE))


def tree(handler):
    number = int(handler.path[1:])
    children = range(3 * number + 1, min(3 * number + 4, SIZE))
    return f"<h1>{number}</h1>" + links(*(f"/{child}" for child in children))


class Walker(Spider):
    name = "walker"

    async def start(self):
        yield Request(f"{self.url}0")

    def parse(self, response):
        yield {"page": response.url}
        yield from response.follow_all(css="a")


class Ruled(CrawlSpider):
    name = "ruled"
    rules = [Rule(LinkExtractor(), "page", follow=True)]
    start = Walker.start

    def page(self, response):
        yield {"page": response.url}

    parse_start_url = page


class Listed(SitemapSpider):
    name = "listed"

    def __init__(self, url):
        self.sitemap_urls = [f"{url}map.xml"]
        super().__init__()

    def parse(self, response):
        yield {"page": response.url}


def killed_after(requests, spider, settings, site, **arguments):
    goal = len(site.visits) + requests
    with running_crawl(spider, settings, **arguments) as run:
        wait_until(lambda: len(site.visits) >= goal or run.process.poll() is not None)


@pytest.mark.parametrize("spider", [Ruled, Listed])
def test_scrapys_own_spiders_are_killed_and_go_on(spider, tmp_path):
    with Site(fallback=tree) as site:
        entries = "".join(f"<url><loc>{site.url(path)}</loc></url>" for path in ALL)
        site.routes["/map.xml"] = Reply(f"<urlset>{entries}</urlset>", content_type="text/xml")
        arguments, settings = {"folder": tmp_path, "url": site.url()}, LEDGER | {"JOBDIR": "state"}
        killed_after(SIZE // 2, spider, settings, site, **arguments)
        result = crawl(spider, settings, **arguments)
    assert (pages_of(result.items), result.stats["finish_reason"]) == (ALL, "finished")


def test_without_the_setting_the_folder_is_scrapys_and_is_then_refused(tmp_path):
    with Site(fallback=tree) as site:
        arguments = {"folder": tmp_path, "url": site.url()}
        stock = crawl(Walker, {"JOBDIR": "state"}, **arguments)
        refused = crawl(Walker, LEDGER | {"JOBDIR": "state"}, check=False, **arguments)
    assert not any("outcomes" in name for name in stock.stats)
    assert "ERROR: The JOBDIR state was written by Scrapy without the ledger" in refused.log
    assert (refused.returncode, len(site.visits)) == (1, SIZE)
    assert not (tmp_path / "state" / "htmlq.sqlite3").exists()


def test_a_forgotten_setting_is_named(tmp_path):
    with Site({"/0": "<p>"}) as site:
        arguments = {"folder": tmp_path, "url": site.url()}
        crawl(Walker, LEDGER | {"JOBDIR": "state"}, **arguments)
        refused = crawl(Walker, {"JOBDIR": "state"}, check=False, **arguments)
        assert (refused.returncode, site.paths) == (1, ["/0"])
        warned = crawl(Walker, {"HTMLQ_FRONTIER": "redis://127.0.0.1:1"}, **arguments)
    assert "ERROR: The JOBDIR state holds a ledger: go on with -s HTMLQ_LEDGER=1" in refused.log
    assert "WARNING: Without HTMLQ_LEDGER, this spider ignores HTMLQ_FRONTIER" in warned.log


def test_another_spiders_state_and_a_projects_scheduler_are_refused(state, tmp_path):
    settings = LEDGER | state | {"HTMLQ_FRONTIER_NAME": "one"}
    with Site({"/0": "<p>"}) as site:
        arguments = {"folder": tmp_path, "url": site.url()}
        crawl(Walker, settings, **arguments)
        other = crawl(Ruled, settings, check=False, **arguments)
        own = crawl(Walker, settings | {"SCHEDULER": "my.Scheduler"}, check=False, **arguments)
    assert "ERROR: This crawl state is for the spider 'walker': give 'ruled' another" in other.log
    assert "ERROR: HTMLQ_LEDGER is a scheduler, so it cannot run with SCHEDULER = my." in own.log
    assert (other.returncode, own.returncode, len(own.items), site.paths) == (1, 1, 1, ["/0"])


class WithCallback(Walker):
    name = "with-callback"

    async def start(self):
        yield Request(f"{self.url}79", self.log_in)

    def log_in(self, response):
        yield {"page": response.url}


def test_a_callback_that_is_called_log_in_is_no_hook():
    with Site(fallback=tree) as site:
        assert pages_of(crawl(WithCallback, LEDGER, url=site.url()).items) == site.paths == ["/79"]


class Remembering(Walker):
    name = "remembering"

    def parse(self, response):
        self.state.setdefault("seen", defaultdict(set))["paths"].add(path_of(response.url))
        yield from super().parse(response)

    def closed(self, reason):
        self.crawler.stats.set_value("seen", sorted(self.state["seen"]["paths"]))


def test_the_spiders_state_and_cookies_outlast_a_kill(state, tmp_path):
    def guarded(handler):
        return tree(handler) if handler.headers["Cookie"] == "a=1" else Reply(status=403)

    first = Reply(links("/1", "/2", "/3"), headers={"Set-Cookie": "a=1"})
    with Site({"/0": first}, fallback=guarded) as site:
        arguments = {"folder": tmp_path, "url": site.url()}
        killed_after(SIZE // 2, Remembering, LEDGER | state, site, **arguments)
        result = crawl(Remembering, LEDGER | state, **arguments)
    assert (pages_of(result.items), result.stats["seen"], site.paths.count("/0")) == (ALL, ALL, 1)


class Joining(Spider):
    """Requests from different pages share an object through the spider."""

    name = "joining"
    start = Walker.start

    def __init__(self, url):
        super().__init__(url=url, groups={})

    def parse(self, response):
        group = self.groups.setdefault(len(response.url) % 2, [])
        yield Request(f"{response.url}?again", self.join, cb_kwargs={"group": group})
        yield from response.follow_all(css="a")

    def join(self, response, group):
        group.append(response.url)

    def closed(self, reason):
        self.crawler.stats.set_value("joined", sum(map(len, self.groups.values())))


def test_a_callback_gets_the_very_object_that_it_was_given(state):
    with Site(
        fallback=lambda handler: f"<p>{handler.path}" if "?" in handler.path else tree(handler)
    ) as site:
        assert crawl(Joining, LEDGER | state, url=site.url()).stats["joined"] == SIZE


class Deadly(Walker):
    name = "deadly"

    def parse(self, response):
        if response.url.endswith("/30"):
            os.kill(os.getpid(), signal.SIGKILL)
        yield from super().parse(response)


def test_a_page_that_kills_the_process_three_times_is_failed(state, tmp_path):
    with Site(fallback=tree) as site:
        arguments = {"folder": tmp_path, "url": site.url(), "check": False}
        results = [crawl(Deadly, LEDGER | state, **arguments) for _ in range(4)]
        found = ledger(state, site.url(""))
    assert [result.returncode for result in results] == [-9, -9, -9, 3]
    assert (Counter(found.values()), found["/30"]) == ({"page": SIZE - 1, "failed": 1}, "failed")
    assert pages_of(results[-1].items) == [path for path in ALL if path != "/30"]


class ByPath(RFPDupeFilter):
    paths = set()

    def request_seen(self, request):
        path = request.url.partition("?")[0]
        return path in self.paths or self.paths.add(path)


class Repeating(Spider):
    name = "repeating"

    async def start(self):
        for query in "112":
            yield Request(f"{self.url}?{query}")

    def parse(self, response):
        pass


@pytest.mark.parametrize(
    ("dupefilter", "requests"),
    [(ByPath, 1), (RFPDupeFilter, 2), ("scrapy.dupefilters.BaseDupeFilter", 3)],
)
def test_the_projects_duplicate_filter_decides(dupefilter, requests, tmp_path):
    settings = LEDGER | {"DUPEFILTER_CLASS": dupefilter, "JOBDIR": "state"}
    with Site(fallback=lambda _: f"<p>{len(site.visits)} {os.urandom(8).hex()}") as site:
        for _ in "12":
            crawl(Repeating, settings, folder=tmp_path, url=site.url())
    assert len(site.visits) == requests
    assert not (tmp_path / "state" / "requests.seen").exists()


class Ranking(Spider):
    name = "ranking"
    start = Walker.start

    def parse(self, response):
        if response.url.endswith("/0"):
            yield from (response.follow(f"/{n}", priority=n % 3) for n in range(1, SIZE))
        elif response.url.endswith("/2"):
            yield response.follow("/urgent", priority=9)


def test_a_higher_priority_goes_first_also_past_what_is_claimed():
    with Site(fallback=lambda handler: f"<p>{handler.path}") as site:
        crawl(Ranking, LEDGER | {"CONCURRENT_REQUESTS": 1, "DOWNLOAD_DELAY": 0.005}, url=site.url())
    priorities = [int(path[1:]) % 3 for path in site.paths[1:] if path != "/urgent"]
    assert priorities == sorted(priorities, reverse=True)
    assert site.paths.index("/urgent") < 6


@pytest.mark.parametrize("limit", [{"DEPTH_LIMIT": 1}, {"ROBOTSTXT_OBEY": True}])
def test_what_a_middleware_held_back_is_judged_again(limit, state, tmp_path):
    rules = Reply("User-agent: *\nDisallow: /1", content_type="text/plain")
    with Site({"/robots.txt": rules}, fallback=tree) as site:
        arguments = {"folder": tmp_path, "url": site.url()}
        first = crawl(Walker, LEDGER | state | limit, **arguments)
        second = crawl(Walker, LEDGER | state, **arguments)
    assert (
        first.stats["htmlq/site/outcomes/excluded"]
        > 0
        == second.stats["htmlq/site/outcomes/excluded"]
    )
    assert (first.stats["finish_reason"], pages_of(second.items)) == ("finished", ALL)


def test_an_answer_that_is_no_sitemap_has_failed():
    with Site({"/map.xml": "<h1>Back soon</h1>"}) as site:
        stats = crawl(Listed, LEDGER, url=site.url()).stats
    assert (stats["finish_reason"], stats["htmlq/site/outcomes/failed"]) == ("htmlq_incomplete", 1)


class TimerCounter(Spider):
    name = "timer_counter"
    start = Walker.start

    async def parse(self, response):
        if (number := int(path_of(response.url)[1:])) < 2 * SIZE:
            yield response.follow(f"/{number + 1}")
            return
        for _ in range(100):
            timers = sum(type(one) is DelayedCall for one in gc.get_objects())
            if timers < SIZE:
                break
            await asyncio.sleep(0.2)
        yield {"timers": timers}


def test_the_timers_of_past_downloads_do_not_pile_up():
    with Site(fallback=lambda handler: handler.path) as site:
        (item,) = crawl(TimerCounter, LEDGER, url=site.url()).items
    assert item["timers"] < SIZE
