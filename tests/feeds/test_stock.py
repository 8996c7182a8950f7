"""A crawl without state learns in time that a feed has failed."""

from pathlib import Path

import pytest
import scrapy
from scrapy import signals
from scrapy.exceptions import CloseSpider
from scrapy.exporters import JsonLinesItemExporter
from scrapy.extensions.feedexport import FeedExporter, FileFeedStorage

from scrapy_htmlq.feeds.stock import StockFeeds
from scrapy_htmlq.plugin.internals import before_closing
from tests.feeds.reading import numbers_in
from tests.support.crawl import crawl


class Watched(scrapy.Spider):
    name = "watched"
    stops_at = None

    async def start(self):
        for n in range(5):
            yield scrapy.Request(f"data:,{n}")

    def parse(self, response):
        yield {"n": int(response.text)}
        if response.text == self.stops_at:
            raise CloseSpider


class Closing:
    """A pipeline opens when the scheduler does: before `spider_opened`."""

    @classmethod
    def from_crawler(cls, crawler):
        pipeline = cls()
        pipeline.crawler = crawler
        return pipeline

    def open_spider(self):
        self.feeds = StockFeeds(self.crawler)
        before_closing(self.crawler, self.reason)
        self.crawler.signals.connect(self.count, signals.feed_exporter_closed)

    def count(self):
        self.crawler.stats.inc_value("test/closed")

    async def reason(self, reason):
        error = await self.feeds.close()
        assert await self.feeds.close() is error
        return str(error or reason)


class Choosy(JsonLinesItemExporter):
    def export_item(self, item):
        if item["n"] == 1:
            raise TypeError
        super().export_item(item)


class Full(JsonLinesItemExporter):
    def export_item(self, item):
        raise OSError("no space")


class Unfinished(JsonLinesItemExporter):
    def finish_exporting(self):
        raise ValueError("no end")


class Refusing(FileFeedStorage):
    def store(self, file):
        raise OSError("denied")


class WithReason(FeedExporter):
    async def close_spider(self, spider, reason):
        await super().close_spider(spider)


def run(feeds, settings=None, **arguments):
    settings = {"FEEDS": feeds, "ITEM_PIPELINES": {Closing: 1}, **(settings or {})}
    return crawl(Watched, settings, folder=Path.cwd(), check=False, **arguments)


def test_feeds_are_completed_once_and_an_item_that_a_format_refuses_is_counted():
    feeds = {"a.json": {}, "b-%(batch_id)d.xml": {"batch_item_count": 2}, "c.jl": {}}
    settings = {"EXTENSIONS": {FeedExporter: None, WithReason: 0}, "FEED_EXPORTERS": {"jl": Choosy}}
    stats = run(feeds, settings).stats
    assert (stats["finish_reason"], stats["test/closed"]) == ("finished", 1)
    assert stats["htmlq/feeds/unwritten_items"] == stats["log_count/ERROR"] == 1
    assert numbers_in("a.json") == numbers_in(*Path().glob("b-*")) == [0, 1, 2, 3, 4]


def test_a_crawl_that_is_stopped_still_writes_the_items_in_flight():
    result = run({"a.json": {}}, stops_at="0")
    assert len(numbers_in("a.json")) == result.stats["item_scraped_count"] > 1
    assert (result.stats["test/closed"], result.stats.get("log_count/ERROR")) == (1, None)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("nowhere://a.jl", {}, "Scrapy cannot use one of the feeds"),
        ("%(unknown)s.jl", {}, "Cannot write the feed %(unknown)s.jl"),
        ("file/a.jl", {}, "Cannot write the feed file/a.jl: NotADirectoryError"),
        ("a.jl", {"FEED_EXPORTERS": {"jl": Full}}, "a.jl: OSError: no space"),
        ("a.jl", {"FEED_EXPORTERS": {"jl": Unfinished}}, "a.jl: ValueError: no end"),
        ("own://a.jl", {"FEED_STORAGES": {"own": Refusing}}, "Cannot store one of the feeds"),
    ],
)
def test_a_feed_that_fails_is_an_error(name, settings, message):
    Path("file").touch()
    assert message in run({name: {"format": "jl"}}, settings).stats["finish_reason"]
