"""Scrapy's scheduler, over a Crawl."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from scrapy.core.scheduler import BaseScheduler
from scrapy.utils.defer import deferred_from_coro

from scrapy_htmlq.ledger.store import StateError
from scrapy_htmlq.plugin import internals
from scrapy_htmlq.spiders.crawl import crawl_of

if TYPE_CHECKING:
    from scrapy import Request, Spider
    from scrapy.crawler import Crawler
    from twisted.internet.defer import Deferred


class SiteScheduler(BaseScheduler):
    """Passes the engine's calls to the crawl, and installs the patches that the crawl needs."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._crawl = crawl = crawl_of(crawler)
        internals.around_each_download_result(crawler, crawl.visits.on_downloaded)
        internals.before_closing(crawler, crawl.before_closing)
        internals.before_pipelines_close(crawler, crawl.before_pipelines_close)
        internals.raise_after_engine(crawler, lambda: crawl.frontier.error)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def open(self, spider: Spider) -> Deferred[None]:
        return deferred_from_coro(self._open())

    async def _open(self) -> None:
        try:
            await self._crawl.open()
        except StateError as error:
            internals.abandon_opening(self._crawler)
            await self._crawl.frontier.store.close()
            raise error.with_traceback(None) from None

    def close(self, reason: str) -> Deferred[Any]:
        return deferred_from_coro(self._crawl.close(reason))

    def __len__(self) -> int:
        frontier = self._crawl.frontier
        return frontier.standing.unfinished + len(frontier.in_memory)

    def has_pending_requests(self) -> bool:
        return self._crawl.supply.has_work()

    def enqueue_request(self, request: Request) -> bool:
        is_queued = self._crawl.enqueue(request)
        self._crawler.stats.inc_value("scheduler/enqueued", int(is_queued))
        return is_queued

    def next_request(self) -> Request | None:
        crawl = self._crawl
        request = None if crawl.frontier.error else crawl.visits.next_request()
        if request is not None:
            self._crawler.stats.inc_value("scheduler/dequeued")
            crawl.supply.run_soon()  # there is room for more
        return request
