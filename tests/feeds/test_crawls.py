"""Feeds of real crawls."""

import json
import signal
import sqlite3
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from scrapy import Request, signals
from scrapy.exceptions import CloseSpider, DropItem
from scrapy.extensions.feedexport import FeedExporter

from scrapy_htmlq.spiders import Blocked, CheckSpider, SiteSpider
from tests.feeds.kills import kill_and_resume
from tests.feeds.reading import GZIP, items_in
from tests.spiders.faults import Pages, links, own_page, pages_of, wait_until
from tests.support.crawl import crawl, running_crawl
from tests.support.redis import RedisServer
from tests.support.site import Reply, Site
from tests.support.uploads import FTP_PASSWORD, Bucket, ftp_server

STATE = {"JOBDIR": "state"}


class Mishaps(SiteSpider):
    """Each page gives the items 1 and 2, with its own mishap in between unless it is mended."""

    name = "mishaps"
    is_mended = was_blocked = closes_at = False

    async def start(self):
        self.crawler.signals.connect(self.feeds_closed, signals.feed_exporter_closed)
        yield {"page": "start", "n": 1}
        yield {"page": "start", "n": 1}
        yield Request(f"{self.url}step", self.parse_page, dont_filter=True)
        yield Request(self.url)

    def parse_page(self, response):
        page = response.url.rpartition("/")[2]
        yield {"page": page, "n": 1}
        if page == "blocked" and not self.was_blocked:
            self.was_blocked = True
            raise Blocked
        if page == "parent":
            yield response.follow("/child", lambda child: self.parse_page(child))
        if not self.is_mended and page in ("raises", "child"):
            raise ValueError
        if not self.is_mended and page == "unstorable":
            yield {"page": page, "n": 10**5000}
        if page == self.closes_at:
            raise CloseSpider
        yield {"page": page, "n": 2}

    def feeds_closed(self):
        self.crawler.stats.set_value("test/in_json", len(items_in("all.json")))


class Stamping:
    """Gives a new item, and drops one that it has passed in this run."""

    def __init__(self, spider):
        self.spider, self.passed = spider, set()

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler.spider)

    def open_spider(self):
        self.spider.feed_name = "all"

    def process_item(self, item):
        if item == {"page": "pipeline", "n": 2} and not self.spider.is_mended:
            raise OSError("the database is away")
        if item["page"] == "blocked" and item["n"] in self.passed:
            raise DropItem("seen")
        self.passed |= {item["n"]} if item["page"] == "blocked" else set()
        return item | {"time": time.time()}


class Summing:
    """Gives the feeds an item as it closes."""

    @classmethod
    def from_crawler(cls, crawler):
        pipeline = cls()
        pipeline.crawler = crawler
        return pipeline

    def close_spider(self):
        details = {"item": {"sum": 1}, "response": None, "spider": self.crawler.spider}
        self.crawler.signals.send_catch_log(signals.item_scraped, **details)


class Checker(CheckSpider):
    name = "checker"


class Overriding(FeedExporter):
    def item_scraped(self, item, spider):
        pass


@pytest.fixture(params=["JOBDIR", "Redis"])
def state(request, tmp_path):
    if request.param == "JOBDIR":
        yield STATE
    else:
        with RedisServer(tmp_path) as server:
            yield {"HTMLQ_FRONTIER": server.url}


def tree(size, pause=0):
    def page(handler):
        site.closing.wait(pause)
        number = int(handler.path[1:])
        children = range(3 * number + 1, min(3 * number + 4, size))
        return own_page(handler) + links(*(f"/{child}" for child in children))

    site = Site(fallback=page)
    site.pages = sorted(f"/{number}" for number in range(size))
    return site


def test_kills_at_random_moments_leave_each_item_once_in_every_feed(tmp_path):
    moments, faults = kill_and_resume(tmp_path, seed=1, most_kills=4)
    assert not faults
    assert moments["crawl"]


def test_pages_that_fail_half_way_lose_no_item_and_repeat_none(state, tmp_path):
    pages = ["raises", "pipeline", "blocked", "parent", "unstorable"]
    settings = state | {"FEEDS": {"%(feed_name)s.json": {}}, "ITEM_PIPELINES": {Stamping: 1}}

    def run(**arguments):
        result = crawl(Mishaps, settings, folder=tmp_path, check=False, url=site.url(), **arguments)
        assert items_in("all.json") == result.items, result.log
        assert result.stats["test/in_json"] == len(result.items)
        return result, sorted((item["page"], item["n"]) for item in result.items)

    wanted = [(page, n) for page in ["", "step", "child", *pages] for n in (1, 2)]
    wanted = sorted([*wanted, ("start", 1), ("start", 1)])
    missing = [(page, 2) for page in ("raises", "pipeline", "child")]
    with Site({"/": links(*pages)}, fallback="<p>") as site:
        found = run(closes_at="")[1]
        assert ("", 1) in found
        assert ("", 2) not in found
        first, found = run()
        assert found == [pair for pair in wanted if pair not in missing], first.log
        assert first.stats["htmlq/feeds/unwritten_items"] == 1
        assert "An item cannot be journalled" in first.log
        mended, found = run(is_mended="yes")
        assert found == wanted, mended.log
        again = run(is_mended="yes")[0]
        assert again.items == mended.items, again.log


def test_a_failed_upload_is_an_error_and_the_next_run_makes_it(tmp_path):
    with tree(20) as site, ftp_server(tmp_path / "ftp") as ftp:
        Path("ftp/folder").touch()
        settings = STATE | {"FEEDS": {f"{ftp}/folder/a.json": {}, "b.json": {}}}
        failed = crawl(Pages, settings, folder=tmp_path, check=False, start_urls=site.url("/0"))
        assert (failed.returncode, failed.stats["finish_reason"]) == (1, "htmlq_error")
        assert "ERROR: Cannot write the feed ftp://127.0.0.1" in failed.log
        assert "Spider closed (htmlq_error)" in failed.log
        assert "(finished)" not in failed.log
        assert FTP_PASSWORD not in failed.log
        assert pages_of(items_in("b.json")) == site.pages
        Path("ftp/folder").unlink()
        crawl(Pages, settings, folder=tmp_path, start_urls=site.url("/0"))
    assert pages_of(items_in("ftp/folder/a.json")) == site.pages == sorted(site.paths)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"FEEDS": {"nowhere://a.json": {}}}, "Scrapy cannot use one of the feeds"),
        ({"FEEDS": {"%(unknown)s.json": {}}}, "Cannot write the feed %(unknown)s.json: KeyError"),
        ({"EXTENSIONS": {FeedExporter: None, Overriding: 0}}, "Overriding overrides item_scraped"),
    ],
)
def test_feeds_that_would_get_no_items_are_refused_at_the_start(settings, message):
    with tree(1) as site:
        result = crawl(Pages, STATE | settings, check=False, start_urls=site.url("/0"))
    assert (result.returncode, site.paths) == (1, [])
    assert f"ERROR: {message}" in result.log


def test_a_run_without_feeds_leaves_no_gap_in_them(tmp_path):
    with tree(60) as site:
        options = {"folder": tmp_path, "start_urls": site.url("/0")}
        first = crawl(Pages, STATE | {"CLOSESPIDER_PAGECOUNT": 2}, **options).items
        assert crawl(Pages, STATE | {"EXTENSIONS": {FeedExporter: None}}, **options).items == first
        assert len(first) < len(site.pages) == len(site.paths)
        assert pages_of(crawl(Pages, STATE, **options).items) == site.pages


def test_a_first_feed_that_comes_late_is_warned_of_and_gets_a_closing_pipelines_item(tmp_path):
    with tree(3) as site:
        options = {"folder": tmp_path, "start_urls": site.url("/0")}
        crawl(Pages, STATE | {"EXTENSIONS": {FeedExporter: None}}, **options)
        settings = STATE | {"ITEM_PIPELINES": {Summing: 1}, "FEEDS": {"a.json": {}}}
        result = crawl(Pages, settings, **options)
    assert "No feed gets the items of the 3 pages" in result.log
    assert items_in("a.json") == result.items == [{"sum": 1}]


def test_ctrl_c_lets_the_last_upload_end(tmp_path):
    with tree(3) as site, Bucket(tmp_path / "s3") as bucket:
        put = bucket.fallback

        def interrupt(handler):
            running.process.send_signal(signal.SIGINT)
            wait_until(lambda: "Closing spider (shutdown)" in running.log)
            return put(handler)

        bucket.fallback = interrupt
        settings = STATE | bucket.settings | {"FEEDS": {"s3://bucket/a.json": {}}}
        with running_crawl(Pages, settings, start_urls=site.url("/0")) as running:
            result = running.wait()
    assert (pages_of(items_in("s3/a.json")), len(bucket.paths)) == (site.pages, 1)
    assert "ERROR" not in result.log
    assert "Stored json feed (3 items)" in result.log


def test_a_later_check_replaces_the_findings_of_an_earlier_one(tmp_path):
    with Site({"/": links("/gone", "/flaky"), "/flaky": Reply(status=500)}) as site:
        options = {"folder": tmp_path, "start_urls": site.url()}
        for broken in ["/flaky", "/gone"], ["/gone"]:
            items = crawl(Checker, STATE | {"RETRY_TIMES": 0}, **options).items
            urls = [item["url"] for item in items if item["kind"] == "broken-link"]
            assert sorted(urls) == list(map(site.url, broken))
            site.routes["/flaky"] = "<p>"


def test_a_crawl_of_format_1_keeps_what_its_feed_holds(tmp_path):
    script = (Path(__file__).parents[1] / "ledger" / "samples" / "format-1.sql").read_text()
    Path("state").mkdir()
    with Site(fallback="<p>") as site:
        with closing(sqlite3.connect("state/htmlq.sqlite3")) as database:
            database.executescript(script.replace("127.0.0.1:8000", f"127.0.0.1:{site.port}"))
        Path("items.jsonl").write_text(json.dumps({"page": site.url("/0")}) + '\n{"page": "ht')
        feeds = {str(tmp_path / "items.jsonl"): {"overwrite": True}}
        options = {"folder": tmp_path, "check": False, "start_urls": site.url("/0")}
        for _ in range(2):
            items = crawl(Pages, STATE | {"FEEDS": feeds}, **options).items
            assert pages_of(items) == ["/0", "/1", "/to/2"]


def test_workers_leave_each_item_once_though_one_is_killed_and_one_stalls(tmp_path):
    with ExitStack() as stack:
        site = stack.enter_context(tree(200, 0.1))
        server = stack.enter_context(RedisServer(tmp_path))
        ftp = stack.enter_context(ftp_server(tmp_path / "ftp"))
        feeds = {
            "own.json": {},
            "own-%(batch_id)d.csv": {"batch_item_count": 20},
            "../one.jsonl.gz": {"format": "jsonl", "overwrite": True, **GZIP},
            "../one.jsonl": {"overwrite": True, "fields": ["page"]},
            "../one-%(batch_id)d.xml": {"batch_item_count": 50},
            f"{ftp}/one.json": {},
        }
        settings = {"HTMLQ_FRONTIER": server.url, "HTMLQ_FRONTIER_LEASE": 1.5, "FEEDS": feeds}
        workers, held, answer = [], [], site.fallback

        def page(handler):
            """The crawl begins once all have joined. One request of b's waits for another's."""
            if handler.path == "/0":
                wait_until(lambda: server.client.zcard(server.client.keys("*:workers")[0]) == 3)
            elif handler.headers["User-Agent"] == "b":
                held.append(handler.path)
                if held[0] == handler.path:
                    wait_until(lambda: site.paths.count(handler.path) > 1)
            return answer(handler)

        site.fallback = page
        for name in "abc":
            settings["USER_AGENT"] = name
            Path(name).mkdir()
            options = {"folder": tmp_path / name, "start_urls": site.url("/0")}
            workers.append(stack.enter_context(running_crawl(Pages, settings, **options)))
        killed, stalled, steady = workers

        def pause_without_the_feed_lock(worker):
            """Another machine could not tell how far a write had got."""
            while True:
                worker.process.send_signal(signal.SIGSTOP)
                time.sleep(0.02)
                if not server.client.keys("*:feed-lock"):
                    return
                worker.process.send_signal(signal.SIGCONT)
                time.sleep(0.02)

        wait_until(lambda: held and killed.items)
        pause_without_the_feed_lock(killed)
        killed.process.kill()
        pause_without_the_feed_lock(stalled)
        wait_until(lambda: set(site.paths) == set(site.pages) and site.paths.count(held[0]) > 1)
        stalled.process.send_signal(signal.SIGCONT)
        for result in stalled.wait(), steady.wait():
            assert (result.returncode, result.stats["finish_reason"]) == (0, "finished"), result.log
    patterns = "?/items.jsonl ?/own.json ?/own-* one.jsonl.gz one.jsonl one-* ftp/*"
    for pattern in patterns.split():
        items = [item for path in Path().glob(pattern) for item in items_in(path)]
        assert pages_of(items) == site.pages, pattern
