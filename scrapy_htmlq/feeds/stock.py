"""The feeds of a crawl without lasting state. Scrapy writes them, and only logs a failure."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from scrapy import signals
from scrapy.signalmanager import SignalManager

from scrapy_htmlq.feeds.errors import FeedError, reason_of
from scrapy_htmlq.feeds.feed import item_writer
from scrapy_htmlq.feeds.output import feed_extension
from scrapy_htmlq.plugin.internals import has_requests_in_flight, on_each_feed_slot
from scrapy_htmlq.web.urls import without_password

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.extensions.feedexport import FeedExporter, FeedSlot

logger = logging.getLogger(__name__)

_LOGGED = "Scrapy has logged why above"


class StockFeeds:
    """Watches Scrapy's feeds, and completes them while a failure can still be told."""

    def __init__(self, crawler: Crawler) -> None:
        """Call it before `spider_opened`."""
        self.error: FeedError | None = None
        """The first failure so far."""
        self._crawler = crawler
        self._extension: FeedExporter | None = None
        try:
            self._extension = feed_extension(crawler)
        except FeedError as error:
            self.error = error
        if self._extension:
            on_each_feed_slot(self._extension, self._watch)
            crawler.signals.connect(self._on_slot_closed, signals.feed_slot_closed)

    async def close(self) -> FeedError | None:
        """Complete the feeds, once, and say if one could not be opened, written or stored.

        While requests are in flight, their items must still find the feeds open. Scrapy then
        completes them at `spider_closed`, after which `error` has the last word.
        """
        if self._extension:
            opened = {slot.uri_template for slot in self._extension.slots}
            for template in self._extension.feeds.keys() - opened:
                self._fail(template, _LOGGED)
            if not has_requests_in_flight(self._crawler):
                extension, self._extension = self._extension, None
                await self._complete(extension)
        return self.error

    async def _complete(self, extension: FeedExporter) -> None:
        crawler = self._crawler
        crawler.signals.disconnect(extension.close_spider, signals.spider_closed)
        crawler.signals.disconnect(extension.item_scraped, signals.item_scraped)
        crawler.signals.connect(self._on_late_item, signals.item_scraped)
        alone = SignalManager(self)  # which gives a subclass the arguments that it asks for
        alone.connect(extension.close_spider, signals.spider_closed)
        await alone.send_catch_log_async(
            signals.spider_closed, spider=crawler.spider, reason="finished"
        )

    def _watch(self, slot: FeedSlot) -> None:
        def watched(step: Callable[..., None]) -> Callable[..., None]:
            def run(*args: Any) -> None:
                try:
                    step(*args)
                except Exception as error:
                    self._fail(slot.uri, reason_of(error))
                    raise

            return run

        def start_and_watch() -> None:
            is_new = patched.exporter is None
            start()
            if is_new:
                export = item_writer(patched.exporter, without_password(slot.uri), self._crawler)
                patched.exporter.export_item = watched(export)

        patched: Any = slot
        start = slot.start_exporting
        patched.start_exporting = watched(start_and_watch)
        patched.finish_exporting = watched(slot.finish_exporting)

    def _on_slot_closed(self) -> None:
        stats = self._crawler.stats.get_stats()
        if not self.error and any(name.startswith("feedexport/failed_count/") for name in stats):
            self.error = FeedError(f"Cannot store one of the feeds: {_LOGGED}.")

    def _on_late_item(self, item: Any) -> None:
        logger.error("No feed gets this item, which came after the crawl's end: %.200r", item)
        self._crawler.stats.inc_value("htmlq/feeds/unwritten_items")
        self.error = self.error or FeedError(
            "An item came after the feeds were completed. With JOBDIR, it would be written."
        )

    def _fail(self, uri: str, reason: str) -> None:
        message = f"Cannot write the feed {without_password(uri)}: {reason}."
        self.error = self.error or FeedError(message)
