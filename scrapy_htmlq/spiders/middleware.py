"""The two spider middlewares of a SiteSpider: one nearest the spider, one nearest the engine."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable
from typing import TYPE_CHECKING, Any, Self

from scrapy import Request
from scrapy.exceptions import CloseSpider

from scrapy_htmlq.spiders.crawl import crawl_of
from scrapy_htmlq.spiders.download.health import Symptom
from scrapy_htmlq.spiders.hooks import Blocked

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.http import Response


class _CrawlMiddleware:
    """A middleware that knows the visits."""

    def __init__(self, crawler: Crawler) -> None:
        crawl = crawl_of(crawler)
        self._visits, self._opening, self._harvester = crawl.visits, crawl.opening, crawl.harvester

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)


class ExceptionMiddleware(_CrawlMiddleware):
    """Sees Blocked and CloseSpider before a project's middleware can swallow them."""

    def process_spider_exception(
        self, response: Response, exception: Exception
    ) -> Iterable[Any] | None:
        if (visit := self._visits.of(response.request)) is None:
            return None
        if isinstance(exception, CloseSpider):
            visit.result.is_interrupted = True
        if not isinstance(exception, Blocked):
            return None
        reason = f"Blocked: {exception}" if str(exception) else "Blocked"
        visit.result.symptom = Symptom(reason, response.status, is_refusal=True)
        return ()


class OutputMiddleware(_CrawlMiddleware):
    """Sees what `start()` and the callbacks yield, as it leaves all other middlewares."""

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        has_failed = True
        try:
            async for output in start:
                if not isinstance(output, Request):
                    self._harvester.note_start_item(output)
                yield output
            has_failed = False
        finally:
            self._opening.note_end(has_failed=has_failed)

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        visit = self._visits.of(response.request)
        async for output in self._visits.adopt(visit, result) if visit else result:
            yield output
