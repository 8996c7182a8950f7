"""When a crawl is finished, what it does to a site, and its budgets."""

import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import pytest
from scrapy import Request
from scrapy.settings import Settings

from scrapy_htmlq.crawl.account import Tolerance
from tests.crawl.test_any_spider import ALL, LEDGER, Walker, tree
from tests.spiders.faults import Pages, links, pages_of, wait_until
from tests.support.crawl import ROOT, crawl, running_crawl
from tests.support.redis import RedisServer
from tests.support.site import Reply, Site, redirect

BRISK = LEDGER | {"HTMLQ_MAX_RETRY_AFTER": 0.02}


def named(handler):
    return f"<p>{handler.path}"


def ending(result):
    return result.stats["finish_reason"], result.returncode


@pytest.mark.parametrize(
    ("most", "is_accepted"), [(0, False), (1, True), ("1%", False), ("2%", True)]
)
def test_failures_count_unless_they_are_accepted(most, is_accepted):
    routes = {"/0": links("/bad", "/gone", *(f"/p{n}" for n in range(50)))}
    with Site(
        routes | {"/bad": Reply(status=500), "/gone": Reply(status=404)}, fallback=named
    ) as site:
        result = crawl(Walker, BRISK | {"HTMLQ_MAX_FAILED": most}, url=site.url())
    assert ending(result) == (("finished", 0) if is_accepted else ("htmlq_incomplete", 3))
    assert ("more than HTMLQ_MAX_FAILED accepts" in result.log) is not is_accepted
    assert (site.paths.count("/bad"), site.paths.count("/gone")) == (3 + 1, 1 + 1)


@pytest.mark.parametrize("given", ["some", "-1", "0.5", "101%", "%"])
def test_a_wrong_tolerance_is_named(given):
    with pytest.raises(ValueError, match="HTMLQ_MAX_FAILED setting must be a count or a share"):
        Tolerance.from_settings(Settings({"HTMLQ_MAX_FAILED": given}))


class Stumbling(Walker):
    name = "stumbling"

    async def start(self):
        yield Request(f"{self.url}79")
        raise KeyError("the next URL")


def test_the_command_fails_when_start_raised():
    with Site(fallback=tree) as site:
        result = crawl(Stumbling, LEDGER, check=False, url=site.url())
    assert (result.returncode, pages_of(result.items)) == (3, ["/79"])
    assert result.stats["finish_reason"] != "finished"


PROGRAM = """
import sys
from scrapy.crawler import CrawlerProcess
from tests.crawl.test_any_spider import Walker
process = CrawlerProcess({"ADDONS": {"scrapy_htmlq.Addon": 500}, "HTMLQ_LEDGER": True,
                          "TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False})
crawler = process.create_crawler(Walker)
process.crawl(crawler, url=sys.argv[1]).addErrback(lambda failure: print("raised"))
process.start()
print(crawler.stats.get_value("finish_reason"))
"""


def test_a_program_gets_no_exception_for_an_incomplete_crawl():
    with Site() as site:
        command = [sys.executable, "-c", PROGRAM, site.url()]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert done.stdout == "htmlq_incomplete\n"


def test_a_feed_that_scrapy_cannot_write_is_no_finished_crawl(tmp_path):
    (tmp_path / "file").touch()
    feeds = {str(tmp_path / "file" / "items.json"): {"format": "json"}}
    with Site(fallback=tree) as site:
        result = crawl(Walker, LEDGER | {"FEEDS": feeds}, check=False, url=site.url())
    assert ending(result) == ("htmlq_error", 1)


def test_a_sitemap_that_is_none_is_a_failure():
    with Site({"/": "<p>", "/map": "<html><h1>Back soon</h1>"}) as site:
        assert ending(crawl(Pages, start_urls=site.url(), sitemap_urls="/map")) == (
            "htmlq_incomplete",
            3,
        )


def test_a_witness_with_an_age_does_not_vouch_for_the_site():
    paths, asked_at = [f"/p{n}" for n in range(12)], {}

    def origin(handler):
        first = asked_at.setdefault(handler.path, time.monotonic())
        return named(handler) if time.monotonic() > first + 1 else Reply(status=404)

    with Site({"/0": Reply(links(*paths), headers={"Age": "40"})}, fallback=origin) as site:
        result = crawl(Walker, LEDGER | {"HTMLQ_MAX_OUTAGE": 2}, url=site.url())
    assert (len(result.items), ending(result)) == (13, ("finished", 0))
    assert result.log.count("a cache may hide an outage") == 1


def test_the_cache_does_not_hide_a_dead_site(tmp_path):
    settings = BRISK | {"HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": str(tmp_path), "RETRY_TIMES": 0}
    settings["HTTPCACHE_POLICY"] = "scrapy.extensions.httpcache.RFC2616Policy"
    with Site({"/0": Reply("<p>", headers={"ETag": '"1"', "Cache-Control": "max-age=0"})}) as site:
        crawl(Walker, settings, url=site.url())
        site.routes["/0"] = Reply(status=503)
        result = crawl(Walker, settings, url=site.url())
    assert (ending(result), pages_of(result.items)) == (("htmlq_incomplete", 3), ["/0"])


@pytest.mark.parametrize("spider", [Walker, Pages])
def test_a_later_run_asks_a_start_url_that_led_to_a_maintenance_page(spider, state, tmp_path):
    with Site({"/0": redirect("/soon"), "/soon": "<h1>Back soon</h1>"}, fallback=tree) as site:
        arguments = {"folder": tmp_path, "url": site.url(), "start_urls": site.url("/0")}
        for _ in "12":
            assert pages_of(crawl(spider, LEDGER | state, **arguments).items) == ["/soon"]
        del site.routes["/0"]
        assert pages_of(crawl(spider, LEDGER | state, **arguments).items) == ALL


def test_urls_that_really_are_alike_cost_one_look_for_all():
    with Site({"/0": links(*(f"/p{n}" for n in range(200)))}, fallback="<p>None") as site:
        result = crawl(Walker, LEDGER, url=site.url())
    assert (len(result.items), ending(result)) == (201, ("finished", 0))
    assert result.stats["htmlq/site/extra_requests/second-look"] == 1
    assert len(site.visits) < 201 + 12


class Paying(Walker):
    name = "paying"

    def parse(self, response):
        yield Request(f"{self.url}pay", method="POST", body="sum=1")


@pytest.mark.parametrize(("retries", "sent"), [(True, 3), (False, 1)])
@pytest.mark.parametrize(
    "answer", [Reply(status=503, headers={"Retry-After": "0"}), Reply(status=429)]
)
def test_a_post_is_sent_no_more_often_than_by_stock_scrapy(answer, retries, sent):
    with Site({"/0": "<p>", "/pay": answer}) as site:
        result = crawl(Paying, BRISK | {"RETRY_ENABLED": retries}, url=site.url())
    assert (site.paths.count("/pay"), ending(result)) == (sent, ("htmlq_incomplete", 3))


def test_a_few_throttled_urls_do_not_hold_up_their_host():
    throttled = {f"/export{n}": Reply(status=429) for n in range(8)}
    with Site(
        {"/0": links(*throttled, *(f"/p{n}" for n in range(50))), **throttled}, fallback=named
    ) as site:
        result = crawl(Walker, BRISK, url=site.url())
    assert (len(result.items), result.stats["htmlq/site/outcomes/failed"]) == (51, 8)


def test_a_host_that_refuses_parallel_requests_loses_no_page():
    slots = threading.Semaphore(2)

    def narrow(handler):
        if not slots.acquire(blocking=False):
            return Reply(status=503)
        site.closing.wait(0.01)
        slots.release()
        return tree(handler)

    with Site(fallback=narrow) as site:
        result = crawl(Walker, BRISK, url=site.url())
    assert (pages_of(result.items), ending(result)) == (ALL, ("finished", 0))


@pytest.mark.parametrize("name", ["HTMLQ_MAX_PAGES", "HTMLQ_MAX_HOST_PAGES"])
def test_a_budget_is_exact_and_can_be_raised(name, state, tmp_path):
    with Site({"/30": Reply(status=404)}, fallback=tree) as site:
        arguments = {"folder": tmp_path, "url": site.url()}
        results = [
            crawl(Walker, LEDGER | state | {name: most}, **arguments) for most in (10, 10, 45)
        ]
    assert [len(result.items) for result in results] == [10, 10, 45]
    assert {result.stats["finish_reason"] for result in results} == {"finished"}
    assert ["finished already" in result.log for result in results] == [False, True, False]


def test_workers_share_one_budget(tmp_path):
    def slow(handler):
        site.closing.wait(0.02)
        return tree(handler)

    with Site(fallback=slow) as site, RedisServer(tmp_path) as server, ExitStack() as stack:
        settings = {"HTMLQ_LEDGER": True, "HTMLQ_FRONTIER": server.url, "HTMLQ_MAX_PAGES": 50}
        workers = [
            stack.enter_context(running_crawl(Walker, settings, url=site.url())) for _ in "123"
        ]
        assert sum(len(worker.wait().items) for worker in workers) == len(site.visits) == 50


def test_the_log_gives_the_outcomes_so_far():
    go_on = threading.Event()
    routes = {"/0": links("/1"), "/1": lambda _: go_on.wait() and "<p>"}
    settings = LEDGER | {"LOGSTATS_INTERVAL": 0.05}
    with Site(routes) as site, running_crawl(Walker, settings, url=site.url()) as run:
        wait_until(lambda: "So far: 1 page, 0 file" in run.log)
        go_on.set()
        assert ending(run.wait()) == ("finished", 0)
