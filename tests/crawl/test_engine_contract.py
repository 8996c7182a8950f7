"""What the ledger's part of `plugin/internals.py` takes for granted of Scrapy's engine.

One plain spider tries it all in one crawl. A failure here names what Scrapy has changed.
"""

import asyncio
import time

import pytest
from scrapy import Request, Spider, signals
from scrapy.core.scheduler import Scheduler
from scrapy.exceptions import IgnoreRequest
from twisted.python.failure import Failure

from scrapy_htmlq.plugin import internals
from tests.spiders.faults import reset
from tests.support.crawl import crawl
from tests.support.site import Site, redirect


class Slow:
    async def process_item(self, item):
        await asyncio.sleep(0.01)
        item["events"].append(f"piped {item['name']}")
        return {"name": item["name"]}


class Uncached:
    def process_response(self, request, response):
        if request.url.endswith("/once") and not request.meta.get("is_second"):
            internals.keep_out_of_cache(request)
        return response


class Prober(Spider):
    name = "prober"

    @classmethod
    def from_crawler(cls, crawler, **arguments):
        spider = super().from_crawler(crawler, **arguments)
        spider.events, spider.seen = [], {}
        crawler.signals.connect(spider.patch, signals.spider_opened)
        return spider

    def patch(self):
        crawler = self.crawler
        crawler.stats.set_value("seen", self.seen)
        self.seen["events"] = self.events
        internals.around_each_download_result(crawler, self.on_result)
        internals.before_closing(crawler, self.true_reason)
        internals.before_pipelines_close(crawler, self.finish)
        internals.raise_after_engine(crawler, lambda: KeyError("from the crawl"))
        internals.before_each_transfer(crawler, self.before_transfer)

    async def start(self):
        first = Request(f"{self.url}first")
        self.seen["slot before"] = internals.download_slot_of(self.crawler, first)
        self.seen["closing before"] = internals.is_engine_closing(self.crawler)
        yield first

    def on_result(self, result, request, scrape):
        return scrape().addBoth(lambda _: self.events.append(f"done {request.url[-5:]}"))

    async def before_transfer(self, request, slot, delay):
        self.seen.setdefault("transfer", (slot, delay()))

    async def parse(self, response):
        crawler, download = self.crawler, self.crawler.engine.download_async
        yield {"name": "first", "events": self.events}
        self.seen["slot after"] = internals.download_slot_of(crawler, response.request)
        internals.delay_download_slot(crawler, "127.0.0.1", (began := time.monotonic()) + 0.3)
        for is_second in (False, True, True):
            await download(Request(f"{self.url}once", meta={"is_second": is_second}))
            self.seen.setdefault("delayed", time.monotonic() - began)
        for path in ("large", "away"):
            try:
                await download(Request(self.url + path, meta={"download_maxsize": 1000}))
            except Exception as error:
                self.seen[path] = internals.is_too_many_redirects(error)
        asked = asyncio.Event()
        await asyncio.sleep(0.05)
        crawler.signals.connect(asked.set, signals.scheduler_empty, weak=False)
        internals.wake_engine(crawler)
        await asyncio.wait([asyncio.ensure_future(asked.wait())], timeout=3)
        self.seen["woken"] = asked.is_set()

    async def true_reason(self, reason):
        return f"not {reason}"

    async def finish(self):
        async def outputs():
            yield {"name": "last", "events": self.events}

        self.seen["closing after"] = internals.is_engine_closing(self.crawler)
        origin = Failure(IgnoreRequest())
        origin.request = Request("data:,")
        await internals.scrape_outputs(self.crawler, outputs(), origin)


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    routes = {
        "/large": "x" * 2000,
        "/away": redirect("/away"),
    }
    settings = {
        "ITEM_PIPELINES": {Slow: 1},
        "DOWNLOADER_MIDDLEWARES": {Uncached: 910},
        "HTTPCACHE_ENABLED": True,
        "HTTPCACHE_DIR": str(tmp_path_factory.mktemp("cache")),
        "DOWNLOAD_SLOTS": {
            "127.0.0.1": {"concurrency": 3, "delay": 0.01, "jitter": 0, "randomize_delay": False}
        },
    }
    with Site(routes, fallback="<p>") as site:
        result = crawl(Prober, settings, check=False, url=site.url())
    result.seen, result.paths = result.stats["seen"], site.paths
    return result


def test_the_handling_of_a_result_ends_after_its_items_have_left_the_pipelines(probed):
    events = probed.seen["events"][:2]
    assert events == ["piped first", "done first"], "_handle_downloader_output has changed"


def test_items_still_reach_pipelines_and_feeds_just_before_they_close(probed):
    assert probed.items[-1] == {"name": "last"}, "Scraper.close_spider_async has changed"


def test_an_idle_engine_closes_with_the_reason_that_it_is_given(probed):
    assert probed.stats["finish_reason"] == "not finished", (
        "ExecutionEngine._spider_idle has changed"
    )


def test_an_error_after_the_engine_has_run_fails_the_command(probed):
    is_raised = "from the crawl" in probed.log
    assert (probed.returncode, is_raised) == (1, True), "Crawler no longer awaits start_async"


def test_a_transfer_knows_its_slot_and_delay(probed):
    assert probed.seen["transfer"] == ("127.0.0.1", 0.01), "download_request_async has changed"


def test_a_slots_concurrency_is_known_before_and_after_it_exists(probed):
    slots = probed.seen["slot before"], probed.seen["slot after"]
    assert slots == (("127.0.0.1", 3),) * 2, "Downloader keeps its slots in another way"


def test_a_slot_waits_from_its_last_seen_time(probed):
    assert probed.seen["delayed"] >= 0.3, "Slot.lastseen is no longer the monotonic clock's"


def test_the_engine_can_be_woken_and_tells_when_it_closes(probed):
    found = [probed.seen[name] for name in ("woken", "closing before", "closing after")]
    assert found == [True, False, True], "ExecutionEngine._slot has changed"


def test_one_response_can_be_kept_out_of_the_cache(probed):
    assert probed.paths.count("/once") == 2, "HttpCacheMiddleware no longer reads _dont_cache"


def test_too_many_redirects_can_be_told_by_their_words(probed):
    found = probed.seen["large"], probed.seen["away"]
    assert found == (False, True), "Scrapy has reworded an error"


class Offering(Spider):
    """Takes each output whose name says so, and has the command exit with 5."""

    name = "offering"

    async def start(self):
        self.crawler.stats.set_value("offers", offers := [])

        def take(output, origin):
            name = output.cb_kwargs["name"] if isinstance(output, Request) else output["name"]
            offers.append((name, origin.request.url.removeprefix(self.url), type(origin).__name__))
            return name.startswith("taken")

        internals.before_each_output(self.crawler, take)
        yield Request(f"{self.url}first")

    @classmethod
    def from_crawler(cls, crawler, **arguments):
        command = internals.running_command()
        command.exitcode = 5
        spider = super().from_crawler(crawler, **arguments)
        spider.command = type(command).__module__
        return spider

    def parse(self, response):
        yield {"name": "item", "command": self.command}
        yield {"name": "taken item"}
        yield response.follow("/never", cb_kwargs={"name": "taken request"})
        yield response.follow("/reset", errback=self.failed, cb_kwargs={"name": "request"})

    def failed(self, failure):
        yield {"name": "taken from the errback"}


@pytest.fixture(scope="module")
def offered():
    with Site({"/first": "<p>", "/reset": reset}) as site:
        result = crawl(
            Offering, {"RETRY_ENABLED": False, "ADDONS": {}}, check=False, url=site.url()
        )
    result.paths = site.paths
    return result


def test_each_output_is_offered_with_its_origin_also_that_of_an_errback(offered):
    names = "item", "request", "taken item", "taken request"
    assert sorted(offered.stats["offers"]) == sorted(
        [
            *((name, "first", "HtmlResponse") for name in names),
            ("taken from the errback", "reset", "Failure"),
        ]
    ), "outputs no longer pass Scraper._process_spidermw_output_async"


def test_an_output_that_is_taken_goes_no_further(offered):
    found = [item["name"] for item in offered.items], set(offered.paths)
    assert found == (["item"], {"/first", "/reset"}), "the scraper has another way for outputs"


def test_the_running_command_is_found_and_gives_the_exit_status(offered):
    found = offered.items[0]["command"], offered.returncode, internals.running_command()
    assert found == ("scrapy.commands.crawl", 5, None), "scrapy.cmdline._run_command has changed"


class Unopened(Spider):
    name = "unopened"

    @classmethod
    def from_crawler(cls, crawler, **arguments):
        crawler.settings.set("SCHEDULER", Refusing, "spider")
        return super().from_crawler(crawler, **arguments)


class Refusing(Scheduler):
    def open(self, spider):
        internals.abandon_opening(self.crawler)
        raise KeyError("no state")


def test_an_opening_that_is_abandoned_ends_with_its_own_error_alone():
    result = crawl(Unopened, check=False)
    found = result.returncode, result.log.count("Traceback"), "no state" in result.log
    assert found == (1, 1, True), "ExecutionEngine.close_async closes a spider that is None"
