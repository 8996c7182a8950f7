"""Runs of a crawl without a crawl: real feeds and a real journal, fed by the test."""

import asyncio
import sqlite3
from contextlib import closing
from types import SimpleNamespace

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedExporter
from scrapy.statscollectors import MemoryStatsCollector

from scrapy_htmlq.feeds.output import Output, take_over
from scrapy_htmlq.feeds.recording import Harvest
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


def run(feeds, *pages, is_killed=False, kill_at=None, inherits=False, is_shared=False, **settings):
    """One run in the working directory. Feeds are written after each page, and at the end.

    `kill_at` ends it at that step, of which there is one before and one after each note on a file.
    """
    with closing(sqlite3.connect("journal.db")) as database:
        database.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")
        if not database.execute("SELECT * FROM sqlite_master").fetchall():
            database.executescript(JOURNAL_TABLES)
        journal = SqliteJournal(database, lambda: database)
        _kill_at(journal, kill_at)
        result = SimpleNamespace(errors=[], slots=[], pages=0, was_killed=is_killed)
        crawler = crawler_with(feeds, settings)

        def on_slot(slot):
            result.slots.append(slot)

        async def crawl():
            crawler.signals.connect(on_slot, signals.feed_slot_closed)
            output = Output(crawler, take_over(crawler), journal, result.errors.append)
            await output.open(is_shared=is_shared, inherits=inherits)
            if result.errors:
                raise result.errors[0]
            for visit in pages:
                passed = list(map(output.recorder.record, visit.items))
                key = visit.key or f"page {await journal.first_free()}"
                harvest = Harvest(key, passed, visit.stopped, **visit.options)
                additions = await output.recorder.additions([harvest])
                with database:
                    journal.add(additions)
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


def _kill_at(journal, last):
    note_file, steps = journal.note_file, iter(range(10**9))

    async def note_or_die(key, note):
        if next(steps) == last:
            raise Killed
        await note_file(key, note)
        if next(steps) == last:
            raise Killed

    journal.note_file = note_or_die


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
