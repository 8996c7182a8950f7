"""Crawls that are killed, stopped and run again."""

import asyncio
import json
import random
import resource
import signal
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest
from scrapy import FormRequest, Request

from tests.spiders.faults import Pages, findings_of, links, pages_of, path_of, wait_until
from tests.support.crawl import crawl, running_crawl
from tests.support.site import Reply, Site, redirect

SIZE = 150
STATE = {"JOBDIR": "state"}


@dataclass
class Tag:
    number: int


class Asking(Pages):
    name = "asking"

    async def parse_page(self, response):
        yield {"page": response.url}
        number = int(path_of(response.url)[1:])
        if number % 10 == 0:
            yield FormRequest(
                response.urljoin("/api"),
                formdata={"n": str(number)},
                callback=self.parse_answer,
                cb_kwargs={"tag": Tag(number)},
                meta={"pair": (number, b"\xff")},
                dont_filter=True,
            )
        if number % 25 == 24:  # neither a lambda nor a Node can be stored
            link = response.select_first("p")
            yield response.follow(f"/api?{number}", lambda _: {"lambda": link.text()})

    def parse_answer(self, response, tag):
        assert response.meta["pair"] == (tag.number, b"\xff")
        yield {"answer": response.text, "number": tag.number}


class LoggingIn(Pages):
    name = "logging_in"

    async def start(self):
        yield Request(f"{self.url}login", self.logged_in, dont_filter=True)

    def logged_in(self, response):
        yield response.follow("/0")


class Cramped(Pages):
    """No file can grow past a size, as on a full disk."""

    name = "cramped"
    room = padding = 0

    def parse_page(self, response):
        if self.room:
            hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
            resource.setrlimit(resource.RLIMIT_FSIZE, (int(self.room), hard))
        yield {"page": response.url, "padding": "x" * int(self.padding)}


class SlowPipeline:
    async def process_item(self, item):
        await asyncio.sleep(random.random() * 0.03)
        return item


def page(handler):
    """Page n links to 2n+1, and to 2n+2 through a redirect."""
    path = handler.path
    if path.startswith("/api"):
        return Reply(handler.visit.body, content_type="text/plain")
    if path.startswith("/to/"):
        return redirect(path.removeprefix("/to"))
    number = int(path[1:])
    children = {2 * number + 1: "/", 2 * number + 2: "/to/"}
    return f"<p>{number}</p>" + links("/0", *(f"{to}{n}" for n, to in children.items() if n < SIZE))


ALL_PAGES = sorted(f"/{number}" for number in range(SIZE))


@pytest.fixture
def site():
    with Site(fallback=page) as site:
        yield site


def overwriting(folder):
    return {"FEEDS": {str(folder / "items.jsonl"): {"format": "jsonlines", "overwrite": True}}}


@pytest.mark.parametrize("seed", [1, 2])
def test_kills_at_random_moments_lose_nothing(site, tmp_path, seed):
    chance = random.Random(seed)
    settings = STATE | {"ITEM_PIPELINES": {SlowPipeline: 1}}
    if seed == 2:
        settings |= overwriting(tmp_path)
        (tmp_path / "items.jsonl").write_text('{"page": "http://host/stale"}\n')
    for _ in range(4):
        goal = len(site.visits) + chance.randint(1, 55)
        with running_crawl(Asking, settings, folder=tmp_path, start_urls=site.url("/0")) as running:
            wait_until(lambda: len(site.visits) >= goal)  # noqa: B023
        with running.feed.open("a") as feed:
            feed.write('{"page": "http://half')
    items = crawl(Asking, settings, folder=tmp_path, start_urls=site.url("/0")).items
    assert pages_of(items) == ALL_PAGES
    assert sorted((item["number"], item["answer"]) for item in items if "answer" in item) == [
        (number, f"n={number}") for number in range(0, SIZE, 10)
    ]
    lambdas = [int(item["lambda"]) for item in items if "lambda" in item]
    assert sorted(lambdas) == [*range(24, SIZE, 25)]
    assert not findings_of(items)


def test_graceful_stops_repeat_nothing_and_a_finished_crawl_says_so(site, tmp_path):
    settings = STATE | overwriting(tmp_path)
    settings["FEEDS"]["all.json"] = {"format": "json", "overwrite": True}
    arguments = {"folder": tmp_path, "start_urls": site.url("/0")}
    first = crawl(Pages, settings | {"CLOSESPIDER_PAGECOUNT": 10}, **arguments)
    assert first.stats["finish_reason"] == "closespider_pagecount"

    def interrupt(handler):
        running.process.send_signal(signal.SIGINT)
        wait_until(lambda: "Closing spider (shutdown)" in running.log)
        return page(handler)

    site.routes["/63"] = interrupt
    with running_crawl(Pages, settings, **arguments) as running:
        assert running.wait().stats["finish_reason"] == "shutdown"
    assert "Resuming" in crawl(Pages, settings, **arguments).log
    last = crawl(Pages, settings, **arguments)
    assert f"finished already, with {SIZE} pages" in last.log
    assert pages_of(last.items) == ALL_PAGES
    assert max(Counter(site.paths).values()) == 1
    assert pages_of(json.loads((tmp_path / "all.json").read_text())) == ALL_PAGES


def test_a_resumed_crawl_is_still_logged_in(site, tmp_path):
    site.routes["/login"] = Reply(headers={"Set-Cookie": "user=me; Path=/"})
    crawl(LoggingIn, STATE | {"CLOSESPIDER_PAGECOUNT": 50}, folder=tmp_path, url=site.url())
    assert pages_of(crawl(LoggingIn, STATE, folder=tmp_path, url=site.url()).items) == ALL_PAGES
    assert [v.path for v in site.visits if not v.headers["Cookie"]] == ["/login"]


def test_a_second_process_is_refused_and_touches_nothing(site, tmp_path):
    site.routes["/7"] = lambda handler: site.closing.wait() and None
    settings = STATE | overwriting(tmp_path)
    with running_crawl(Pages, settings, folder=tmp_path, start_urls=site.url("/0")) as first:
        wait_until(lambda: len(first.items) > 20)
        before = first.items
        second = crawl(Pages, settings, folder=tmp_path, check=False, start_urls=site.url("/0"))
        assert first.items[: len(before)] == before
    assert second.returncode == 1
    assert "ERROR: The crawl state in state is in use by another process" in second.log


@pytest.mark.parametrize(
    ("room", "padding", "message"),
    [(300_000, 0, "Cannot write the crawl state"), (30_000_000, 1000, "Cannot write the feed")],
)
def test_a_full_disk_stops_the_crawl_and_loses_nothing(site, tmp_path, room, padding, message):
    arguments = {"folder": tmp_path, "start_urls": site.url("/0")}
    settings = STATE | {"LOG_FORMAT": "%(message).200s"}
    if padding:  # the state holds the items too, so the feed starts near the limit
        (tmp_path / "items.jsonl").write_text(json.dumps({"old": "x" * (room - 50_000)}) + "\n")
    full = crawl(Cramped, settings, check=False, room=room, padding=padding, **arguments)
    assert message in full.log
    assert (full.returncode, full.stats["finish_reason"]) == (1, "htmlq_error")
    assert pages_of(crawl(Cramped, STATE, **arguments).items) == ALL_PAGES


def test_state_of_format_1_resumes(site, tmp_path):
    """format-1.sql is the dump of a killed crawl. It must never be written anew."""
    script = (Path(__file__).parents[1] / "ledger" / "samples" / "format-1.sql").read_text()
    script = script.replace("tests.spiders.test_resume", __name__)  # the module of its Tag
    (tmp_path / "state").mkdir()
    with closing(sqlite3.connect(tmp_path / "state" / "htmlq.sqlite3")) as database:
        database.executescript(script.replace("127.0.0.1:8000", f"127.0.0.1:{site.port}"))
    site.routes["/to/2"] = Reply(status=404)
    site.routes["/1"] = "<p>no links"
    result = crawl(Asking, STATE, folder=tmp_path, start_urls=site.url("/0"))
    assert set(site.paths) - {"/0"} == {"/1", "/api", "/to/2"}  # that one may be a witness
    assert pages_of(result.items) == ["/1"]
    assert {"answer": "n=0", "number": 0} in result.items
    assert findings_of(result.items)[site.url("/to/2")]["referrers"] == [
        {"url": site.url("/0"), "line": 3, "text": "to /to/2"}
    ]
