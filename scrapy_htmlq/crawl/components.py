"""What Scrapy loads by name. Each passes Scrapy's calls on to the crawl."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable
from typing import TYPE_CHECKING, Any, Self

from scrapy import Request
from scrapy.core.scheduler import BaseScheduler
from scrapy.exceptions import CloseSpider
from scrapy.utils.defer import deferred_from_coro

from scrapy_htmlq.crawl.client import TOO_DEEP
from scrapy_htmlq.crawl.crawl import crawl_of
from scrapy_htmlq.download.caching import guard_cache, let_cache_store
from scrapy_htmlq.download.log_in import Blocked
from scrapy_htmlq.ledger.job import ROLE, Role, host_in
from scrapy_htmlq.ledger.store import StateError
from scrapy_htmlq.ledger.visit import Answer, Kind
from scrapy_htmlq.plugin import internals

if TYPE_CHECKING:
    from scrapy import Spider
    from scrapy.crawler import Crawler
    from scrapy.http import Response
    from twisted.internet.defer import Deferred


class Component:
    """One that knows its crawl."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler, self._crawl = crawler, crawl_of(crawler)
        self._parts = self._crawl.parts

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)


class Scheduler(Component, BaseScheduler):
    """Scrapy's scheduler, over the ledger. It installs the patches that the crawl needs."""

    def open(self, spider: Spider) -> Deferred[None]:
        crawler, crawl = self._crawler, self._crawl
        internals.around_each_download_result(crawler, crawl.visits.on_downloaded)
        internals.before_each_output(crawler, crawl.visits.take_output)
        internals.before_closing(crawler, crawl.before_closing)
        internals.before_pipelines_close(crawler, crawl.before_pipelines_close)
        internals.raise_after_engine(crawler, crawl.last_error)
        return deferred_from_coro(self._open())

    async def _open(self) -> None:
        try:
            await self._crawl.open()
        except StateError as error:
            self._crawl.ledger.fail(error)
            internals.abandon_opening(self._crawler)
            await self._crawl.ledger.store.close()
            raise error.with_traceback(None) from None

    def close(self, reason: str) -> Deferred[Any]:
        return deferred_from_coro(self._crawl.close(reason))

    def __len__(self) -> int:
        ledger = self._crawl.ledger
        return ledger.standing.unfinished + len(ledger.in_memory)

    def has_pending_requests(self) -> bool:
        return self._crawl.supply.has_work()

    def enqueue_request(self, request: Request) -> bool:
        if is_queued := self._crawl.enqueue(request):
            self._crawler.stats.inc_value("scheduler/enqueued")
        return is_queued

    def next_request(self) -> Request | None:
        crawl = self._crawl
        request = None if crawl.ledger.error else crawl.visits.next_request()
        if request is not None:
            self._crawler.stats.inc_value("scheduler/dequeued")
            crawl.supply.run_soon()  # there is room for more
        return request


class NetworkMiddleware(Component):
    """Sees each answer as it came, before the cache, a redirect or a retry can hide it."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._has_cache = crawler.settings.getbool("HTTPCACHE_ENABLED")

    def process_response(self, request: Request, response: Response) -> Response:
        parts = self._parts
        visit, is_cached = parts.visit_of(request), parts.is_replay or "cached" in response.flags
        if "Set-Cookie" in response.headers or request.cookies:
            parts.session.note_cookies(request)
            if request.cookies or request.method == "POST":
                parts.judge.note_session()
        failure = None if is_cached else parts.answers.of_failure(request, response)
        if visit:
            visit.failure, visit.is_cached = failure, is_cached
        elif request.meta.get(ROLE) == Role.WITNESS:
            has_age = response.headers.get("Age") not in (None, b"0")  # RFC 9111, 5.1
            parts.hosts[host_in(request.url)].is_witness_cached = has_age
        elif failure and failure.kind is Kind.REFUSAL:
            parts.recovery.pause(host_in(request.url), 1 if failure.wait is None else failure.wait)
        if self._has_cache and not is_cached:
            let_cache_store(request)
            guard_cache(request, response, visit)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        let_cache_store(request)
        if visit := self._parts.visit_of(request):
            visit.failure = self._parts.answers.of_error(request.url, exception)
            visit.is_cached = False


class StartMiddleware(Component):
    """The spider middleware nearest the engine."""

    def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        return self._crawl.start(start)


class ExceptionMiddleware(Component):
    """Sees Blocked and CloseSpider before a project's middleware can swallow them."""

    def process_spider_exception(
        self, response: Response, exception: Exception
    ) -> Iterable[Any] | None:
        if (visit := self._parts.visit_of(response)) is None:
            return None
        if isinstance(exception, CloseSpider):
            visit.result.is_interrupted = True
        if not isinstance(exception, Blocked):
            return None
        reason = f"Blocked: {exception}" if str(exception) else "Blocked"
        visit.result.blocked = Answer(Kind.DENIAL, "blocked", reason, response.status)
        return ()


class DepthLimitMiddleware(Component):
    """Enters the requests that Scrapy's own middleware drops, so that a higher limit goes on."""

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        limit, visit = self._crawler.settings.getint("DEPTH_LIMIT"), self._parts.visit_of(response)
        async for output in result:
            yield output
            if visit and isinstance(output, Request) and output.meta.get("depth", 0) > limit:
                self._crawl.client.hold_back(output, visit, TOO_DEEP)
