"""Real crawls by several processes, over a real Redis."""

import asyncio
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count, pairwise
from pathlib import Path

import pytest
from scrapy import Request

from tests.check.running import COMMAND, ENVIRONMENT, HEAD, Checker, check, outline
from tests.spiders.faults import Pages, findings_of, links, own_page, pages_of, path_of, wait_until
from tests.support.crawl import running_crawl
from tests.support.needs import program
from tests.support.redis import PASSWORD, RedisServer
from tests.support.site import Reply, Site

LOOPS = [
    {},
    {"TWISTED_REACTOR": "twisted.internet.selectreactor.SelectReactor"},
    {"TWISTED_REACTOR_ENABLED": False},
]


class Troubled(Pages):
    name = "troubled"

    def parse_page(self, response):
        if response.url.endswith("/poison"):
            os.kill(os.getpid(), signal.SIGKILL)
        if response.url.endswith("/slow"):
            time.sleep(4)
        yield {"page": response.url}


class LateStart(Pages):
    """Starts once there is a file of the awaited name."""

    name = "late_start"

    def log_in(self):
        yield Request(f"{self.url}login")

    async def start(self):
        while not Path(self.awaited).exists():
            await asyncio.sleep(0.01)
        yield Request(self.url + self.first)


@pytest.fixture
def server(tmp_path):
    with RedisServer(tmp_path) as server:
        yield server


@pytest.fixture
def start(server, tmp_path):
    """Starts a worker, in a folder of its own unless one is given."""
    numbers = count()

    def start(spider, settings=None, folder=None, **arguments):
        folder = folder or tmp_path / f"worker-{next(numbers)}"
        folder.mkdir(exist_ok=True)
        shared = {"HTMLQ_FRONTIER": server.url, "HTMLQ_FRONTIER_LEASE": 2} | (settings or {})
        return stack.enter_context(running_crawl(spider, shared, folder=folder, **arguments))

    with ExitStack() as stack:
        yield start


def finish(*workers):
    """The items of workers that all end well."""
    results = [worker.wait(90) for worker in workers]
    for result in results:
        assert (result.returncode, result.stats["finish_reason"]) == (0, "finished"), result.log
        assert "log_count/ERROR" not in result.stats, result.log
        assert PASSWORD not in f"{result.log}{result.stats}"
    return [item for result in results for item in result.items]


def tree(size, pause=0.05, head=""):
    """Page n links to 3n+1, 3n+2 and 3n+3. The root is answered once `site.is_open()`."""

    def page(handler):
        site.times.append(time.monotonic())
        if not handler.path[1:].isdigit():
            return Reply(status=404)
        number = int(handler.path[1:])
        if not number:
            wait_until(site.is_open)
        site.closing.wait(pause)
        children = range(3 * number + 1, min(3 * number + 4, size))
        return head + own_page(handler) + links("/0", *(f"/{child}" for child in children))

    site = Site(fallback=page)
    site.times, site.is_open = [], lambda: True
    site.pages = sorted(f"/{number}" for number in range(size))
    return site


def have_joined(server, workers):
    return lambda: sum(map(server.client.zcard, server.client.keys("htmlq:*:workers"))) >= workers


def test_a_kill_and_a_restart_of_redis_lose_no_page_on_any_event_loop(server, start):
    with tree(500, 0.15) as site:
        site.is_open = have_joined(server, 3)
        settings = {"LOG_LEVEL": "DEBUG"}
        victim, *others = [
            start(Pages, loop | settings, start_urls=site.url("/0")) for loop in LOOPS
        ]
        wait_until(lambda: len(victim.items) > 25)
        victim.process.kill()
        wait_until(lambda: len(site.visits) > 220)
        server.stop()
        os.truncate(server.append_only_file, server.append_only_file.stat().st_size - 20_000)
        time.sleep(2.5)
        server.start()
        items = finish(*others) + victim.items
    assert all(len(worker.items) > 50 and "is back" in worker.log for worker in others)
    assert sorted(set(pages_of(items))) == site.pages
    assert len(items) < 600
    assert not findings_of(items)


def test_a_late_joiner_shares_a_folder_and_a_finished_crawl_says_so(server, start, tmp_path):
    feed = tmp_path / "items.jsonl"
    feed.write_text('{"page": "http://host/stale"}\n')
    settings = {"FEEDS": {str(feed): {"format": "jsonlines", "overwrite": True}}}

    with tree(150) as site:
        site.routes["/2"] = lambda h: wait_until(have_joined(server, 2)) or site.fallback(h)
        first = start(Pages, settings, tmp_path, start_urls=site.url("/0"))
        wait_until(lambda: len(first.items) > 20)
        late = start(Pages, settings, tmp_path, start_urls=site.url("/0"))
        finish(first, late)
        assert "Joining" in late.log
        again = start(Pages, settings, tmp_path, start_urls=site.url("/0"))
        finish(again)
        assert "finished already, with 150 pages" in again.log
        assert pages_of(again.items) == sorted(site.paths) == site.pages
        del site.routes["/2"]
        afresh = start(Pages, settings | {"HTMLQ_FRONTIER_NAME": "b"}, start_urls=site.url("/49"))
        finish(afresh)
    assert afresh.wait().stats["htmlq/site/pages"] == 150


def test_workers_wait_for_a_slow_start_and_each_logs_in_first(server, start, tmp_path):
    with tree(120) as site:
        site.routes["/login"] = Reply(headers={"Set-Cookie": "user=me; Path=/"})
        site.routes["/alone"] = lambda _: wait_until(have_joined(server, 2)) or "<p>"
        quick = start(LateStart, url=site.url(), first="alone", awaited=tmp_path)
        slow = start(LateStart, url=site.url(), first="0", awaited=tmp_path / "go")
        wait_until(lambda: quick.items or slow.items)
        time.sleep(0.5)  # in which a worker that did not wait would close
        (tmp_path / "go").touch()
        assert pages_of(finish(quick, slow)) == [*site.pages, "/alone"]
    assert len(quick.items) > 10
    assert [visit.path for visit in site.visits if not visit.headers["Cookie"]] == ["/login"] * 2


def test_a_blocked_worker_keeps_its_pages(server, start):
    with tree(40) as site:
        site.is_open = have_joined(server, 2)
        workers = [
            start(Troubled, start_urls=site.url("/0") + " " + site.url("/slow")) for _ in "ab"
        ]
        site.routes["/slow"] = lambda _: wait_until(lambda: len(site.visits) > 9) or "<p>"
        assert pages_of(finish(*workers)) == sorted(site.paths) == [*site.pages, "/slow"]


def test_only_the_page_that_kills_its_workers_becomes_a_finding(start):
    others = [f"/{number}" for number in range(12)]
    routes = {"/": links(*others[:3], "/poison", *others[3:]), "/poison": "<p>"}
    with Site(routes, fallback=lambda page: time.sleep(0.2) or own_page(page)) as site:
        arguments = Troubled, {"HTMLQ_FRONTIER_LEASE": 1}
        results = [start(*arguments, start_urls=site.url()).wait() for _ in range(4)]
    assert [result.returncode for result in results] == [-9, -9, -9, 3]
    items = [item for result in results for item in result.items]
    assert set(pages_of(items)) == {"/", *others}
    ((url, finding),) = findings_of(items).items()
    assert (path_of(url), finding["kind"]) == ("/poison", "error")
    assert finding["message"] == "Given up: it has killed the process 3 times"
    assert [referrer["url"] for referrer in finding["referrers"]] == [site.url()]


def test_the_delay_holds_across_workers(server, start):
    settings = {"DOWNLOAD_DELAY": 0.2, "DOWNLOAD_DELAY_JITTER": 0}
    settings["CONCURRENT_REQUESTS_PER_DOMAIN"] = 2
    with tree(25, 0) as site:
        site.is_open = have_joined(server, 3)
        workers = [start(Pages, settings | loop, start_urls=site.url("/0")) for loop in LOOPS]
        assert pages_of(finish(*workers)) == site.pages
    assert sum(bool(worker.items) for worker in workers) > 1
    gaps = sorted(later - earlier for earlier, later in pairwise(site.times[1:]))
    assert sum(gaps) / len(gaps) > 0.19
    assert gaps[2] > 0.1  # a busy machine may delay a request on its way


def test_crawl_delay_holds_across_workers(server, start):
    with tree(10, 0) as site:
        site.routes["/robots.txt"] = "User-agent: *\nCrawl-delay: 0.2"
        site.is_open = have_joined(server, 2)
        starts = " ".join(site.url(path) for path in site.pages)
        workers = [start(Pages, {"ROBOTSTXT_OBEY": True}, start_urls=starts) for _ in "ab"]
        assert pages_of(finish(*workers)) == site.pages
    gaps = sorted(later - earlier for earlier, later in pairwise(site.times))
    assert gaps[2] > 0.15  # a busy machine may delay a request on its way


def test_retry_after_holds_one_host_for_all_workers(server, start):
    refused = []

    def busy(handler):
        if refused:
            return site.fallback(handler)
        refused.append(time.monotonic())
        return Reply(status=429, headers={"Retry-After": "3"})

    with tree(100, 0.8) as site, tree(120, 0.4) as other:
        site.routes["/0"] = lambda _: wait_until(have_joined(server, 2)) or links(*site.pages)
        site.routes["/3"] = busy
        other.is_open = lambda: refused
        workers = [start(Pages, start_urls=f"{site.url('/0')} {other.url('/0')}") for _ in "ab"]
        assert len(pages_of(finish(*workers))) == 220
    during = [
        sum(refused[0] + 0.5 < moment < refused[0] + 3 for moment in each.times)
        for each in (site, other)
    ]
    assert during[0] == 0 < during[1]


@pytest.mark.parametrize(
    ("trouble", "message"),
    [("away", "did not answer for 1 s"), ("empty", "no longer holds"), ("full", "is full")],
)
def test_trouble_in_redis_is_never_finished(server, start, trouble, message):
    with tree(300) as site:
        settings = {"HTMLQ_FRONTIER_TIMEOUT": 1, "LOG_LEVEL": "DEBUG"}
        worker = start(Pages, settings, start_urls=site.url("/0"))
        wait_until(lambda: len(site.visits) > 30)
        {
            "away": server.stop,
            "empty": server.client.flushall,
            "full": lambda: server.client.config_set("maxmemory", 1),
        }[trouble]()
        result = worker.wait()
    assert (result.returncode, result.stats["finish_reason"]) == (1, "htmlq_error")
    assert message in result.log
    assert PASSWORD not in f"{result.log}{result.stats}"
    assert not findings_of(result.items)


@pytest.mark.parametrize("lease", [2, "soon"])
def test_a_worker_that_cannot_join_says_why_and_leaves_its_feed(server, start, tmp_path, lease):
    feed = tmp_path / "items.jsonl"
    feed.write_text("{}\n")
    settings = {"HTMLQ_FRONTIER": server.url.replace("@", "x@"), "HTMLQ_FRONTIER_LEASE": lease}
    settings["FEEDS"] = {str(feed): {"format": "jsonlines", "overwrite": True}}
    result = start(Pages, settings, tmp_path, start_urls="http://127.0.0.1:9/").wait()
    assert (result.returncode, result.items) == (1, [{}])
    assert ("does not accept the user" if lease == 2 else "must be a number from") in result.log
    assert result.log.count("Traceback") == 1
    assert PASSWORD not in result.log


def test_without_redis_py_the_message_names_the_extra(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['redis'] = None")
    command = [*COMMAND, "http://127.0.0.1:9/", "-s", "HTMLQ_FRONTIER=redis://127.0.0.1:9"]
    paths = os.pathsep.join([str(tmp_path), ENVIRONMENT["PYTHONPATH"]])
    process = subprocess.run(command, env=ENVIRONMENT | {"PYTHONPATH": paths}, capture_output=True)
    assert process.returncode == 2
    assert b'pip install "scrapy-htmlq[redis]"' in process.stderr


@pytest.fixture
def faulty(server):
    with tree(60, 0.1, HEAD + links("/gone", "/1#nowhere")) as site:
        site.routes["/gone"] = Reply(status=404)
        site.is_open = have_joined(server, 2)
        yield site


def test_each_check_gives_the_whole_report(server, faulty):
    arguments = faulty.url("/0"), "-s", f"HTMLQ_FRONTIER={server.url}"
    with ThreadPoolExecutor() as pool:
        processes = list(pool.map(lambda _: check(*arguments), "ab"))
    processes.append(check(*arguments))
    for process in processes:
        assert process.returncode == 1, process.stderr
        assert "Checked 60 pages" in process.stderr
        assert PASSWORD not in process.stderr
        assert outline(process.findings, faulty) == [
            ("broken-fragment", "/1#nowhere", 200),
            ("broken-link", "/gone", 404),
        ]
        assert [len(finding["referrers"]) for finding in process.findings] == [60, 60]
    assert ["an earlier run" in process.stderr for process in processes] == [False, False, True]
    assert "to check again, delete the keys htmlq:check-127.0.0.1%3A" in processes[2].stderr
    assert faulty.paths.count("/gone") == 2  # with its second look
    assert len(faulty.paths) <= 62 + 3  # a witness for it, and a made-up URL from each worker


def test_a_rendered_check_takes_no_worker_that_does_not_render(server):
    program("chromium")
    script = "document.body.appendChild(document.createElement('a')).href = '/gone'"
    with Site({"/": f"{HEAD}<body><script>{script}</script>"}) as site:
        arguments = site.url(), "-s", f"HTMLQ_FRONTIER={server.url}"
        assert outline(check(*arguments, "--render").findings, site) == [
            ("broken-link", "/gone", 404)
        ]
        plain = check(*arguments)
    assert plain.returncode == 2
    assert "with the render option" in plain.stderr


def test_one_check_spider_yields_all_findings(start, faulty):
    workers = [start(Checker, start_urls=faulty.url("/0")) for _ in "ab"]
    assert [len(finding["referrers"]) for finding in finish(*workers)] == [60, 60]
    assert sorted(len(worker.items) for worker in workers) == [0, 2]
