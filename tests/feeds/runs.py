"""Runs of a crawl without a crawl: real feeds and a real journal, fed by the test."""

import asyncio
import sqlite3
from contextlib import asynccontextmanager, closing
from itertools import count
from secrets import token_hex
from types import SimpleNamespace

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedExporter
from scrapy.statscollectors import MemoryStatsCollector

from scrapy_htmlq.feeds.output import Output, take_over
from scrapy_htmlq.feeds.recording import Harvest
from scrapy_htmlq.ledger.store import Batch
from scrapy_htmlq.ledger.store.redis import RedisStore
from scrapy_htmlq.ledger.store.sqlite_journal import JOURNAL_TABLES, SqliteJournal
from scrapy_htmlq.plugin.exporters import export_nodes_as_html
from tests.support.versions import with_formats


class Owner(Spider):
    name = "owner"


class Killed(BaseException):
    pass


def crawler_with(feeds, settings):
    crawler = Crawler(Owner, {"FEEDS": with_formats(feeds), **settings})
    crawler.spider, crawler.stats = Owner.from_crawler(crawler), MemoryStatsCollector(crawler)
    crawler.extensions = SimpleNamespace(middlewares=[FeedExporter.from_crawler(crawler)])
    return crawler


def numbered(numbers):
    return [{"n": n, "text": f"item {n}"} for n in numbers]


def page(items, key=None, stopped=(), **options):
    """One visit's items. `is_complete=False` makes it a failed one."""
    options.setdefault("may_repeat", not options.get("is_complete", True))
    return SimpleNamespace(items=items, key=key, stopped=list(stopped), options=options)


def run(feeds, *pages, is_killed=False, kill_at=None, at_step=None, redis=None, **settings):
    """One run in the working directory. Feeds are written after each page, and at the end.

    There is a step before and after each note on a file. `at_step` is called with the number of
    each, and `kill_at` ends the run at one. With the URL `redis`, the journal is there.
    """
    options = {name: settings.pop(name, False) for name in ("inherits", "is_shared")}
    options["is_shared"] |= bool(redis)
    result = SimpleNamespace(errors=[], slots=[], pages=0, was_killed=is_killed)
    crawler = crawler_with(feeds, settings)

    def on_slot(slot):
        result.slots.append(slot)

    def step(number):
        if number == kill_at:
            raise Killed
        if at_step:
            at_step(number)

    async def crawl():
        crawler.signals.connect(on_slot, signals.feed_slot_closed)
        async with _in_redis(redis) if redis else _in_sqlite() as (journal, add):
            _count_steps(journal, step)
            output = Output(crawler, take_over(crawler), journal, result.errors.append)
            await output.open(**options)
            if result.errors:
                raise result.errors[0]
            for visit in pages:
                passed = list(map(output.recorder.record, visit.items))
                harvest = Harvest(visit.key or token_hex(), passed, visit.stopped, **visit.options)
                await add(await output.recorder.additions([harvest]))
                result.pages += 1
                await output.catch_up()
            if not is_killed:
                await output.close()

    try:
        asyncio.run(crawl())
    except Killed:
        result.was_killed = True
    result.stats = crawler.stats.get_stats()
    return result


@asynccontextmanager
async def _in_sqlite():
    async def add(additions):
        with database:
            journal.add(additions)

    with closing(sqlite3.connect("journal.db")) as database:
        database.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")
        if not database.execute("SELECT * FROM sqlite_master").fetchall():
            database.executescript(JOURNAL_TABLES)
        yield (journal := SqliteJournal(database, lambda: database)), add


@asynccontextmanager
async def _in_redis(url):
    store = RedisStore(url, "crawl", lease=600, timeout=5)
    try:
        yield store.journal, lambda additions: store.commit(Batch(additions=additions))
    finally:
        await store.close()


def _count_steps(journal, step):
    note_file, numbers = journal.note_file, count()

    async def note_between_steps(key, note):
        step(next(numbers))
        await note_file(key, note)
        step(next(numbers))

    journal.note_file = note_between_steps


def by_scrapy(feeds, items, **settings):
    """Write the items as Scrapy does without a journal."""

    async def crawl():
        crawler = crawler_with(feeds, settings)
        export_nodes_as_html(crawler)
        extension = crawler.get_extension(FeedExporter)
        extension.open_spider(crawler.spider)
        for item in items:
            extension.item_scraped(item, crawler.spider)
        await extension.close_spider(crawler.spider)

    asyncio.run(crawl())
