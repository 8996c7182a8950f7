"""Rate limits and outages lose no page, and what fails for good still ends."""

import threading
import time
from collections import Counter

import pytest

from scrapy_htmlq.download import health
from tests.check.running import HEAD, Checker, check, outline
from tests.spiders.faults import Pages, findings_of, links, own_page, pages_of, repeats, reset
from tests.support.crawl import crawl
from tests.support.site import Reply, Site, redirect

# Every wait is short, but there are as many as ever.
BRISK = {"HTMLQ_MAX_RETRY_AFTER": 0.1}


OUTAGE = 0.5


class Patient(Pages):
    """Its second looks come later than those of other tests: just after an OUTAGE has ended."""

    name = "patient"

    def __init__(self, **arguments):
        super().__init__(**arguments)
        health.SECOND_LOOK_SECONDS = OUTAGE + 0.1  # in the crawl's own process


def hub(count):
    return HEAD + links(*(f"/{number}" for number in range(count)))


@pytest.mark.parametrize("headers", [{"Retry-After": "0.2"}, {"Retry-After": "0"}, {}])
def test_a_rate_limiter_loses_no_page(headers):
    lock, window = threading.Lock(), {"since": 0, "count": 0}

    def limited(handler):
        with lock:
            if time.monotonic() - window["since"] >= 0.2:
                window.update(since=time.monotonic(), count=0)
            window["count"] += 1
            is_over = window["count"] > 2
        time.sleep(0.02)
        return Reply(status=429, headers=headers) if is_over else HEAD

    with Site({"/": hub(30)}, fallback=limited) as site:
        process = check(site.url(), "-s", "HTMLQ_MAX_RETRY_AFTER=0.2")
    assert (process.returncode, process.findings) == (0, [])
    assert "Checked 31 pages" in process.stderr
    assert len(site.visits) < 90


@pytest.mark.parametrize(("count", "outcome"), [(1, "failed"), (300, "due")])
def test_429_for_ever_ends_and_is_not_broken(count, outcome):
    busy = Reply(status=429, headers={"Retry-After": "1"})
    with Site({"/": hub(count)}, fallback=busy) as site:
        result = crawl(Pages, BRISK | {"HTMLQ_MAX_OUTAGE": 0.4}, start_urls=site.url())
    findings = findings_of(result.items).values()
    assert [(f["kind"], f["status"]) for f in findings] == [("unverified", 429)] * min(count, 20)
    assert result.stats[f"htmlq/site/outcomes/{outcome}"] == count
    assert result.stats["finish_reason"] == "htmlq_incomplete"
    assert len(site.visits) < 300


@pytest.mark.parametrize(
    ("failure", "count"), [(Reply(status=503), 100), (reset, 100), (Reply(status=500), 3)]
)
def test_a_short_outage_loses_no_page(failure, count):
    began = []

    def flaky(handler):
        began.append(time.monotonic())
        if began[-1] - began[0] > OUTAGE:
            return own_page(handler)
        return failure(handler) if callable(failure) else failure

    # Twisted would ask again by itself if a connection that it has used before were reset.
    home = Reply(hub(count), headers={"Connection": "close"})
    with Site({"/": home}, fallback=flaky) as site:
        result = crawl(Patient, start_urls=site.url())
    assert (len(pages_of(result.items)), findings_of(result.items)) == (count + 1, {})
    tries = Counter(path for path in site.paths if path != "/")  # which is the witness
    assert max(tries.values()) <= 3 + 1  # Scrapy's own, and the second look


def test_broken_pages_keep_to_retry_times_and_get_one_second_look():
    routes = {f"/{number}": Reply(status=503) for number in range(0, 100, 10)}
    with Site({"/": hub(100), **routes}, fallback=own_page) as site:
        result = crawl(Pages, start_urls=site.url())
    assert [site.paths.count(path) for path in routes] == [3 + 1] * 10
    assert repeats(site, result) == 3 * 10
    assert {finding["kind"] for finding in findings_of(result.items).values()} == {"broken-link"}
    assert (len(pages_of(result.items)), result.stats["htmlq/site/outcomes/failed"]) == (91, 10)


def test_an_outage_that_ends_before_the_witness_is_asked_loses_no_page():
    blips = {"/0": Reply(status=403), "/1": Reply(status=521)}
    routes = dict.fromkeys(blips, lambda handler: blips.pop(handler.path, own_page(handler)))
    with Site({"/": hub(3), "/2": Reply(status=403), **routes}) as site:
        result = crawl(Pages, start_urls=site.url())
    assert pages_of(result.items) == ["/", "/0", "/1"]
    assert site.paths.count("/2") == 3  # one more look, since the others' found something else
    assert [*findings_of(result.items)] == [site.url("/2")]


def test_the_next_run_asks_again_what_a_long_outage_took(state, tmp_path):
    settings = state | BRISK | {"HTMLQ_MAX_OUTAGE": 0.5}
    with Site({"/": hub(25)}, fallback=Reply(status=503)) as site:
        first = crawl(Pages, settings, folder=tmp_path, start_urls=site.url())
        assert len(findings_of(first.items)) == 25
        site.fallback = HEAD
        second = crawl(Pages, settings, folder=tmp_path, start_urls=site.url())
    assert len(pages_of(second.items)) == 26
    assert "finished already" not in second.log


def test_a_start_url_that_failed_is_tried_again_by_each_run(state):
    options = [f"-s{name}={value}" for name, value in (state | {"RETRY_TIMES": 0}).items()]
    with Site({"/": redirect("/home"), "/home": Reply(status=502)}) as site:
        assert [check(site.url(), *options).returncode for _ in "12"] == [2, 2]
        site.routes["/home"] = HEAD + links("/gone")
        results = [check(site.url(), *options) for _ in "12"]
    for process in results:
        assert outline(process.findings, site) == [
            ("broken-link", "/gone", 404),
            ("redirect", "/", 302),
        ]
    assert ["earlier run" in process.stderr for process in results] == [False, True]
    asked = Counter(path for path in site.paths if "no_such_page" not in path)
    # Each failure has had a second look, and /home was the witness of /gone.
    assert asked == {"/": 4, "/home": 2 + 2 + 1 + 1, "/gone": 2}


def test_a_start_url_that_led_to_a_maintenance_page_is_asked_again(state, tmp_path):
    with Site({"/": redirect("/maintenance"), "/maintenance": Reply(status=403)}) as site:
        arguments = {"folder": tmp_path, "start_urls": site.url()}
        results = [crawl(Pages, state, **arguments)]
        site.routes = {"/": links("/a"), "/a": HEAD}
        results += [crawl(Pages, state, **arguments) for _ in "12"]
    reasons = [result.stats["finish_reason"] for result in results]
    assert (reasons, pages_of(results[1].items)) == (
        ["htmlq_incomplete", *["finished"] * 2],
        ["/", "/a"],
    )


def test_a_check_spider_concludes_again_after_that(tmp_path):
    with Site() as site:
        arguments = {"folder": tmp_path, "start_urls": site.url()}
        crawl(Checker, {"JOBDIR": "state"}, **arguments)
        site.routes["/"] = HEAD + links("/gone")
        result = crawl(Checker, {"JOBDIR": "state"}, **arguments)
    assert [item["url"] for item in result.items] == [site.url("/gone")]  # the first is mended
