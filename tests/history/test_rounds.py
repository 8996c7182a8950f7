"""One crawl, night after night."""

import csv
import gzip
import json
import shutil
import sqlite3
import threading
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import pytest
import scrapy

from scrapy_htmlq.spiders import SiteSpider
from tests.history.shop import FILES, Products, Shop, WithFiles, night, rows_in, running_night
from tests.ledger.old_site import ORIGIN, ROUTES_2, Old2
from tests.ledger.test_old_crawls import restore, resume  # noqa: F401
from tests.support.redis import RedisServer
from tests.support.site import Reply, redirect

SAMPLES = Path(__file__).parent / "samples"
FOLDER = {"JOBDIR": "state"}


@pytest.fixture
def shop():
    with Shop(12) as shop:
        yield shop


def test_a_second_night_and_the_same_again(shop, tmp_path, state):
    settings = FOLDER | state
    first = night(shop, tmp_path, "mon", **settings)
    assert first.changes == {"new": [f"S{n}" for n in range(12)]}, first.log
    shop.prices |= {3: 1, 12: 5}
    shop.stock[7] = 2  # behind a page that has not changed
    shop.unlisted.add(4)
    second = night(shop, tmp_path, "tue", **settings)
    assert second.changes == {"changed": ["S3", "S7"], "removed": ["S4"], "new": ["S12"]}
    assert (sorted(shop.bodies), len(second.items)) == ([3, 12], 12)
    sides = {row["change"]: sorted(row.keys() - {"change", "key"}) for row in second.rows}
    assert sides == {"new": ["item"], "changed": ["before", "item"], "removed": ["before"]}
    assert "1 new, 2 changed, 1 removed, 0 unknown" in second.log
    assert second.stats["htmlq/changes/changed"] == 2

    shop.visits.clear()
    again = night(shop, tmp_path, "tue", **settings)
    assert (shop.paths, again.rows, again.items) == ([], second.rows, second.items)
    late = night(shop, tmp_path, "mon", **settings)
    assert (late.returncode, late.rows, shop.paths) == (1, second.rows, [])
    assert "The round 'mon' is over" in late.log


def test_a_bad_night_removes_nothing_until_it_is_resumed(shop, tmp_path, state):
    night(shop, tmp_path, "mon", **state)
    shop.routes = {"/list/2": Reply("Oops", 500), "/item/1": Reply("No", 403)}
    shop.unlisted.add(5)
    bad = night(shop, tmp_path, "tue", **state)
    assert (bad.reason, bad.changes) == ("htmlq_incomplete", {"unknown": ["S1", "S5", "S11"]})
    shop.routes = {}
    assert night(shop, tmp_path, "tue", **state).changes == {"removed": ["S5"]}
    assert night(shop, tmp_path, "wed", **state).changes == {}


class InMemory(Products):
    name = "in-memory"

    def parse(self, response):
        yield from response.follow_all(css="a.p", callback=self.product)
        yield from response.follow_all(css="a[rel=next]", callback=lambda page: self.parse(page))


@pytest.mark.parametrize(
    ("spider", "failing", "changes"),
    [
        (Products, "/item/1", {"unknown": ["S1"], "removed": ["S11"]}),
        (Products, "/list/2", {"unknown": ["S10", "S11"]}),
        (InMemory, "/list/1", {"unknown": [f"S{n}" for n in range(5, 12)]}),
    ],
)
def test_what_is_behind_an_accepted_failure_is_unknown(shop, tmp_path, spider, failing, changes):
    night(shop, tmp_path, "mon", spider, **FOLDER)
    shop.routes = {failing: Reply("No", 400)}
    shop.unlisted.add(11)
    result = night(shop, tmp_path, "tue", spider, HTMLQ_MAX_FAILED=1, **FOLDER)
    assert (result.reason, result.changes) == ("finished", changes)


def test_what_redirects_to_an_excluded_page_is_unknown(shop, tmp_path, state):
    night(shop, tmp_path, "mon", **state)
    robots = Reply("User-agent: *\nDisallow: /wall", content_type="text/plain")
    shop.routes = {"/robots.txt": robots, "/item/3": redirect("/item/0")}
    shop.routes |= dict.fromkeys(["/item/1", "/item/2"], redirect("/wall"))
    result = night(shop, tmp_path, "tue", ROBOTSTXT_OBEY=True, **state)
    assert result.changes == {"unknown": ["S1", "S2"], "removed": ["S3"]}


def test_a_file_that_is_up_to_date_is_no_change(shop, tmp_path):
    night(shop, tmp_path, "mon", WithFiles, **FOLDER | FILES)
    second = night(shop, tmp_path, "tue", WithFiles, **FOLDER | FILES)
    assert (second.items[0]["files"][0]["status"], second.changes) == ("uptodate", {})


def test_a_round_that_is_past_its_budget_removes_nothing(shop, tmp_path):
    night(shop, tmp_path, "mon", **FOLDER)
    shop.prices = dict(reversed(shop.prices.items()))
    assert list(night(shop, tmp_path, "tue", HTMLQ_MAX_PAGES=4, **FOLDER).changes) == ["unknown"]


def test_a_crawl_without_a_round_counts_as_the_first(shop, tmp_path, state):
    night(shop, tmp_path, None, HTMLQ_CHANGES=None, HTMLQ_LEDGER=True, **state)
    shop.prices[0] = 1
    assert night(shop, tmp_path, "tue", **state).changes == {"changed": ["S0"]}


def test_rounds_of_format_1_go_on(shop, tmp_path):
    (tmp_path / "state").mkdir()
    with closing(sqlite3.connect(tmp_path / "state" / "htmlq.sqlite3")) as database:
        database.executescript((SAMPLES / "rounds-format-1.sql").read_text())
    shop.prices[0] = 1
    assert night(shop, tmp_path, "later", **FOLDER).changes == {"changed": ["S0"]}


def test_the_state_does_not_grow(shop, tmp_path):
    sizes = []
    with RedisServer(tmp_path) as server:
        for name in range(4):
            shop.prices[0] = name
            night(shop, tmp_path, name, HTMLQ_FRONTIER=server.url, **FOLDER)
            files = (len(list(tmp_path.glob(name))) for name in ("state/**/*.gz", ".htmlq/*"))
            sizes.append((server.client.dbsize(), *files))
    assert sizes[1] == sizes[3]
    assert sizes[3][1:] == (1, 1)


def test_a_site_that_has_shrunk_and_always_fails_is_still_asked_cheaply(shop, tmp_path):
    shop.routes = {"/api/0": Reply("No", 400)}
    night(shop, tmp_path, 0, **FOLDER)
    shop.prices = {0: 1, 1: 1}
    for name in 1, 2:
        night(shop, tmp_path, name, **FOLDER)
    assert shop.bodies == []


def test_a_round_that_is_stopped_leaves_no_changes_of_the_last(shop, tmp_path):
    settings, file = FOLDER | {"HTMLQ_CHANGES": "changes.json"}, tmp_path / "changes.json"
    night(shop, tmp_path, "mon", **settings)
    shop.prices[0] = 1
    night(shop, tmp_path, "tue", CLOSESPIDER_PAGECOUNT=1, **settings)
    assert json.loads(file.read_text()) == []
    night(shop, tmp_path, "tue", **settings)
    assert [row["key"] for row in json.loads(file.read_text())] == ["S0"]


def test_bodies_outlast_bad_nights_and_a_named_archive_is_never_pruned(shop, tmp_path):
    night(shop, tmp_path, 0, **FOLDER)
    shop.routes = {"/list/0": Reply("No", 400)}
    for name in 1, 2:
        night(shop, tmp_path, name, **FOLDER)
    shop.routes = {}
    assert (night(shop, tmp_path, 3, **FOLDER).changes, shop.bodies) == ({}, [])
    for name in 4, 5:
        night(shop, tmp_path, name, HTMLQ_ARCHIVE="kept", **FOLDER)
    assert (shop.bodies, len(list(tmp_path.glob("kept/*.warc.gz")))) == ([], 2)
    shop.visits.clear()
    replayed = night(shop, tmp_path, 6, HTMLQ_REPLAY="kept", **FOLDER)
    assert (replayed.changes, len(replayed.items), shop.paths) == ({}, 12, [])


def test_a_worker_with_nothing_to_write_keeps_no_file_of_the_last_round(shop, tmp_path):
    with RedisServer(tmp_path) as server:
        for name, worker in ("mon", "a"), ("tue", "b"), ("tue", "a"):
            (folder := tmp_path / worker).mkdir(exist_ok=True)
            with running_night(shop, folder, name, HTMLQ_FRONTIER=server.url) as running:
                result = running.wait()
    assert (result.returncode, result.items, rows_in(folder / "changes.jsonl")) == (0, [], [])


def test_workers_share_a_round(shop, tmp_path):
    folders = [tmp_path / name for name in "ab"]
    with RedisServer(tmp_path) as server:
        for name, wanted in ("mon", 12), ("tue", 1):
            shop.prices[0] += 1
            with ExitStack() as stack:
                workers = []
                for folder in folders:
                    folder.mkdir(exist_ok=True)
                    running = running_night(shop, folder, name, HTMLQ_FRONTIER=server.url)
                    workers.append(stack.enter_context(running))
                results = [worker.wait() for worker in workers]
            assert [result.returncode for result in results] == [0, 0], (
                results[0].log + results[1].log
            )
            assert sum(len(result.items) for result in results) == 12
            assert sum(len(rows_in(folder / "changes.jsonl")) for folder in folders) == wanted


def test_no_round_begins_while_workers_are_at_the_last(shop, tmp_path):
    has_begun = threading.Event()
    shop.routes = {"/item/0": lambda _: has_begun.set() or (shop.closing.wait() and None)}
    (tmp_path / "next").mkdir()
    with RedisServer(tmp_path) as server:
        with running_night(
            shop, tmp_path, "mon", HTMLQ_FRONTIER=server.url, HTMLQ_FRONTIER_LEASE=2
        ):
            assert has_begun.wait(30)
            early = night(shop, tmp_path / "next", "tue", HTMLQ_FRONTIER=server.url)
        assert "Workers are still at the last round" in early.log
        assert early.returncode == 1


class Stateful(Products):
    name = "stateful"

    def parse(self, response):
        self.state["runs"] = self.state.get("runs", 0) + 1
        yield {"sku": "S0", **self.state, "cookie": "Cookie" in response.request.headers}


def test_a_round_starts_as_a_fresh_crawl_does(shop, tmp_path, state):
    shop.routes = {"/list/0": Reply("<p>", headers={"Set-Cookie": "a=1"})}
    for name in "mon", "tue":
        result = night(shop, tmp_path, name, Stateful, **FOLDER | state)
        assert result.items == [{"sku": "S0", "runs": 1, "cookie": False}]


@dataclass
class Offer:
    price: int
    seen: float


class Listing(scrapy.Item):
    shop = scrapy.Field()
    sku = scrapy.Field()
    title = scrapy.Field(serializer=str.upper)
    tags = scrapy.Field()
    offers = scrapy.Field()


class Odd(Products):
    name = "odd"

    def parse(self, response):
        price, seen = int(response.css("p::text").get()), float(response.css("i::text").get())
        tags = {f"tag {n}" for n in range(20)}
        yield Listing(shop="a", sku=1, title="tea", tags=tags, offers=[Offer(price, seen)])
        yield Listing(shop="b", sku=1, title="tea", tags=tags, offers=[Offer(5, seen)])
        yield from ({"shop": "c", "sku": 1, "size": size} for size in (1, 2))
        yield {"note": price}


def test_item_classes_and_keys_of_all_kinds(shop, tmp_path):
    settings = FOLDER | {"HTMLQ_ITEM_KEY": "shop, sku", "HTMLQ_IGNORE_FIELDS": ["offers.seen"]}
    shop.routes = {"/list/0": "<p>1</p><i>1</i>"}
    first = night(shop, tmp_path, "mon", Odd, **settings)
    assert first.changes == {"new": [None, ["a", 1], ["b", 1], ["c", 1], ["c", 1]]}
    assert "1 items have no shop, sku" in first.log
    assert "Different items have the same shop, sku" in first.log
    shop.routes = {"/list/0": "<p>2</p><i>2</i>"}
    second = night(shop, tmp_path, "tue", Odd, **settings)
    assert second.changes == {"changed": [["a", 1]], "new": [None], "removed": [None]}
    (row,) = (row for row in second.rows if row["key"])
    assert (row["item"]["title"], row["before"]["offers"]) == ("TEA", [{"price": 1, "seen": 1}])
    other_key = settings | {"HTMLQ_ITEM_KEY": "shop,size,note"}
    assert night(shop, tmp_path, "wed", Odd, **other_key).changes == {}


def test_changes_in_other_formats(shop, tmp_path):
    settings = FOLDER | {"FEED_EXPORT_FIELDS": ["sku"]}
    night(shop, tmp_path, "mon", HTMLQ_CHANGES="changes.txt:csv", **settings)
    with (tmp_path / "changes.txt").open() as file:
        rows = list(csv.DictReader(file))
    assert (list(rows[0]), len(rows)) == (["change", "key", "item", "before"], 12)
    assert json.loads(rows[0]["item"])["sku"] == rows[0]["key"]
    shop.prices[0] = 1
    zipped = {"format": "json", "postprocessing": ["scrapy.extensions.postprocessing.GzipPlugin"]}
    night(shop, tmp_path, "tue", HTMLQ_CHANGES="c.gz", FEEDS={"c.gz": zipped}, **settings)
    assert [
        row["key"] for row in json.loads(gzip.decompress((tmp_path / "c.gz").read_bytes()))
    ] == ["S0"]


class BreaksItsFeed(Products):
    name = "breaks"

    def stock(self, response, item):
        shutil.rmtree("out", ignore_errors=True)
        Path("out").touch()
        yield from super().stock(response, item)


def test_changes_that_were_not_delivered_come_with_the_next_round(shop, tmp_path):
    night(shop, tmp_path, "mon", BreaksItsFeed, **FOLDER)
    (tmp_path / "out").unlink()
    shop.prices[0] = 1
    broken = night(shop, tmp_path, "tue", BreaksItsFeed, HTMLQ_CHANGES="out/changes.json", **FOLDER)
    assert broken.reason == "htmlq_error"
    assert night(shop, tmp_path, "wed", BreaksItsFeed, **FOLDER).changes == {"changed": ["S0"]}


@pytest.mark.parametrize(
    ("settings", "sentence"),
    [
        ({}, "HTMLQ_CHANGES needs a state that lasts"),
        (FOLDER | {"HTMLQ_LEDGER": False}, "need HTMLQ_LEDGER, which is off"),
        (FOLDER | {"HTMLQ_CHANGES": "changes"}, "must end in a feed format"),
        (FOLDER | {"HTMLQ_REPLAY": "none"}, "HTMLQ_REPLAY names none, which does not exist"),
    ],
)
def test_what_cannot_work_is_refused(shop, tmp_path, settings, sentence):
    result = night(shop, tmp_path, "mon", **settings)
    assert (result.returncode, shop.paths) == (1, [])
    assert sentence in result.log


def test_a_crawl_of_an_earlier_release_is_the_first_round(restore, tmp_path):  # noqa: F811
    state = restore("format-2")
    resume(Old2, state, ROUTES_2, tmp_path)
    own = {"HTMLQ_ROUND": 2, "HTMLQ_ITEM_KEY": "page,url", "HTMLQ_CHANGES": "changes.jsonl"}
    resume(Old2, state | own, ROUTES_2 | {"/1": "<p>no more links"}, tmp_path)
    rows = rows_in(tmp_path / "changes.jsonl")
    changes = {row["key"][0].removeprefix(ORIGIN): row["change"] for row in rows if row["key"][0]}
    assert changes.keys() == {"/2", "/api", "/stop"}
    assert set(changes.values()) <= {"removed", "unknown"}


class Pages(SiteSpider):
    name = "pages"

    def __init__(self, url):
        super().__init__(start_urls=[url])

    def parse_page(self, response):
        yield {"sku": response.url[-1], "text": response.css("p::text").get()}


def test_a_site_spider_follows_unchanged_pages_and_notices_a_roll_back(shop, tmp_path):
    def dated(markup, day):
        def route(handler):
            date = {"Last-Modified": f"Mon, 0{day} Jan 2024 00:00:00 GMT"}
            if (handler.headers["If-Modified-Since"] or "") >= date["Last-Modified"]:
                return Reply(status=304, headers=date)
            shop.bodies.append(handler.path)
            return Reply(gzip.compress(markup), headers=date | {"Content-Encoding": "gzip"})

        return route

    shop.routes = {"/list/0": dated(b"<p>home<a href=/a>", 1), "/a": dated(b"<p>later", 2)}
    night(shop, tmp_path, "mon", Pages, **FOLDER)
    shop.routes["/a"] = dated(b"<p>earlier", 1)
    result = night(shop, tmp_path, "tue", Pages, **FOLDER)
    assert (result.changes, shop.bodies, len(result.items)) == ({"changed": ["a"]}, ["/a"], 2)
