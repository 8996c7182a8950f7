"""Scrapy's scheduler, over a store."""

from __future__ import annotations

from contextvars import ContextVar
from itertools import count
from time import monotonic
from typing import TYPE_CHECKING, Any, Self, cast

from scrapy import Request, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.exceptions import CloseSpider
from scrapy.utils.asyncio import CallLaterResult, call_later
from scrapy.utils.defer import deferred_from_coro
from twisted.python.failure import Failure

from scrapy_htmlq.spiders.download.failures import exception_text
from scrapy_htmlq.spiders.download.host_queues import Lanes
from scrapy_htmlq.spiders.download.retries import Retries
from scrapy_htmlq.spiders.download.shared_delay import Pacer
from scrapy_htmlq.spiders.findings import ERROR, Refusal
from scrapy_htmlq.spiders.links.urls import host_of, http_url, key_of, without_password
from scrapy_htmlq.spiders.queue.frontier import Visit
from scrapy_htmlq.spiders.queue.requests import CALLBACK, CONCLUSION, ROLE, VISIT
from scrapy_htmlq.spiders.queue.rounds import reopened
from scrapy_htmlq.spiders.queue.starting import Start
from scrapy_htmlq.spiders.queue.store import Claim, Job, StateError

if TYPE_CHECKING:
    from scrapy import Spider
    from scrapy.crawler import Crawler
    from twisted.internet.defer import Deferred

    from scrapy_htmlq.spiders.site import SiteSpider

_START_POLL = 0.02
_GATHERING = 0.05
# The first death may be any page's doing, and the second an accident.
_MOST_DEATHS = 3

# The visit whose callback yielded the request that is being scheduled.
_yielding: ContextVar[Visit | None] = ContextVar("htmlq_yielding_visit", default=None)


class SiteScheduler(BaseScheduler):
    """Claims jobs ahead of the engine, which cannot wait for a store, and reports them done."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._engine = crawler.engine
        self._spider = cast("SiteSpider", crawler.spider)
        self._frontier = self._spider._htmlq_frontier
        self._lanes = Lanes(self._engine.downloader)
        self.retries = Retries(self._spider, self._lanes)
        self._width = crawler.settings.getint("CONCURRENT_REQUESTS") or 64
        self._visits: dict[int, Visit] = {}
        self._numbers = count()
        self._unchecked: list[Visit] = []
        self._refused: list[tuple[Refusal, Request]] = []
        self._timer: CallLaterResult | None = None
        self._due = 0.0
        self._start = Start(self._engine, self._frontier)
        self._is_syncing = self._is_stale = self._has_concluded = False
        self._is_open = False
        # Scrapy has no hook for "this response's items have passed the pipelines".
        self._handle_output = self._engine._handle_downloader_output
        self._engine._handle_downloader_output = self._on_output  # type: ignore[method-assign]
        # Nor one for the last moment at which an item can still be yielded.
        self._close_scraper = self._engine.scraper.close_spider_async
        self._engine.scraper.close_spider_async = self._on_closing  # type: ignore[method-assign]
        # Nor a signal for CloseSpider.
        self._handle_error = self._engine.scraper.handle_spider_error
        self._engine.scraper.handle_spider_error = self._on_error  # type: ignore[assignment]
        # Nor a way to a failing exit status, other than an exception from the crawl.
        self._run_engine = self._engine.start_async
        self._engine.start_async = self._run  # type: ignore[method-assign]

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def open(self, spider: Spider) -> Deferred[None]:
        return deferred_from_coro(self._open())

    async def _open(self) -> None:
        try:
            await self._join_crawl()
        except StateError as error:
            self._engine.spider = None  # or Scrapy closes what it never opened, with more errors
            await self._frontier.store.close()
            raise error.with_traceback(None) from None

    async def _join_crawl(self) -> None:
        frontier = self._frontier
        claim = await frontier.open()
        if claim.unfinished or frontier.shared:
            self._start.begin_waiting()
        if frontier.shared:
            Pacer(self._engine.downloader, self._lanes, frontier, frontier.shared).install()
        if frontier.store.durable:
            await frontier.feeds.adopt(self._crawler, frontier)
        await self._spider._htmlq_open(self, claim.sites)
        self._is_open = True
        frontier.on_change = self._sync_soon
        self._crawler.signals.connect(self._sync_soon, signals.engine_started)
        self._crawler.signals.connect(self._on_idle, signals.spider_idle)

    async def _run(self, **options: Any) -> None:
        await self._run_engine(**options)
        if self._frontier.error:
            raise self._frontier.error.with_traceback(None)

    def close(self, reason: str) -> Deferred[Any]:
        self._is_open = False
        if self._timer:
            self._timer.cancel()
        return deferred_from_coro(self._frontier.close(is_finished=reason == "finished"))

    def __len__(self) -> int:
        return self._frontier.unfinished + len(self._frontier.in_memory)

    def has_pending_requests(self) -> bool:
        # After an error too: the crawl is being closed, and must not pass for finished.
        frontier = self._frontier
        is_unsettled = frontier.is_dirty or self._is_stale or frontier.others_are_starting
        return bool(len(self) or is_unsettled or frontier.error)

    def enqueue_request(self, request: Request) -> bool:
        self._start.note_request()
        parent = _yielding.get()
        is_open = parent is not None and parent.open_parts
        try:
            return self.add_request(request, parent if is_open else None)
        except Exception as error:  # it would end one of the tasks that read a callback's output
            message = f"The request cannot be queued: {exception_text(error)}"
            self._spider._htmlq_jobs.add_refusal(without_password(request.url), message)
            return False

    def add_request(
        self, request: Request, parent: Visit | None, data: dict[str, Any] | None = None
    ) -> bool:
        added = self._spider._htmlq_jobs.add_request(request, parent, data)
        if isinstance(added, Visit):
            self._unchecked.append(added)
            self._sync_soon()
        self._crawler.stats.inc_value("scheduler/enqueued", int(bool(added)))
        return bool(added)

    def next_request(self) -> Request | None:
        if self._frontier.error:
            return None
        self._report_refused()
        request = self._lanes.pop()
        if request is not None:
            self._crawler.stats.inc_value("scheduler/dequeued")
            self._sync_soon()  # there is room for more
        return request

    def visit_of(self, request: Request) -> Visit | None:
        return self._visits.get(request.meta.get(VISIT, -1))

    def longest_hold(self) -> float:
        return self._lanes.longest_hold()

    def _report_refused(self) -> None:
        refused, self._refused = self._refused, []
        for refusal, placeholder in refused:
            self._on_output(Failure(refusal), placeholder)  # type: ignore[no-untyped-call]

    def _on_output(self, result: Any, request: Request) -> Any:
        self._lanes.downloaded(request)
        number = request.meta[VISIT]
        visit = self._visits[number]
        if isinstance(result, Request) and not _is_new_target(result, request):
            result.meta.setdefault(ROLE, request.meta.get(ROLE))
            result.meta[VISIT] = number
            self.retries.requeue(visit, request, result)  # the same job goes on
            self._sync_soon()
            return None
        if isinstance(result, Request):
            visit.is_redirected = True
            if target := http_url(result.url):
                self._frontier.write().redirects[key_of(visit.job.url)] = key_of(target)
        else:
            visit.has_failed = isinstance(result, Failure) or result.status >= 400
        is_start = visit.job.data.get("start")
        if isinstance(result, Request) and is_start and (target := http_url(result.url)):
            self._spider._htmlq_jobs.add_site(host_of(target))
            self.add_request(result, visit, {"start": True})
            return self._on_handled(None, number)
        token = _yielding.set(visit)
        try:
            handled = self._handle_output(result, request)
        finally:
            _yielding.reset(token)
        return handled.addBoth(self._on_handled, number)

    def _on_handled(self, result: Any, number: int) -> Any:
        visit = self._visits.pop(number)
        self._spider._htmlq_follower.wrap_up(visit)
        self._frontier.finish(visit)
        return result

    def _on_error(self, failure: Failure, request: Request, response: Any) -> None:
        if isinstance(failure.value, CloseSpider) and (visit := self.visit_of(request)):
            visit.is_interrupted = True
        self._handle_error(failure, request, response)

    def _on_idle(self) -> None:
        if self._spider._htmlq_concludes and not self._has_concluded:
            self._has_concluded = True
            self._frontier.add(_conclusion(self._frontier.rounds.current))

    async def _on_closing(self) -> None:
        """A crawl that ends early and cannot be resumed concludes with what it has."""
        frontier = self._frontier
        is_last_chance = self._is_open and not frontier.store.durable
        if is_last_chance and self._spider._htmlq_concludes and not self._has_concluded:
            visit = frontier.in_memory[CONCLUSION] = Visit(_conclusion(0))
            self._refused.clear()
            self._begin(visit)
            self._report_refused()
        await self._close_scraper()

    def _sync_soon(self) -> None:
        self._is_stale = True
        if not self._is_syncing:
            self._sync_in(self._patience())

    def _patience(self) -> float:
        """State that no other run will read can gather while there is enough to download."""
        is_stocked = self._lanes.shortest() > self._width // 2
        return _GATHERING if is_stocked and not self._frontier.store.durable else 0

    def _sync_in(self, seconds: float) -> None:
        due = monotonic() + seconds
        if not self._is_open or (self._timer and self._due <= due):
            return
        if self._timer:
            self._timer.cancel()
        self._due, self._timer = due, call_later(seconds, self._start_sync)

    def _start_sync(self) -> None:
        self._timer = None
        self._is_syncing, self._is_stale = True, False
        deferred_from_coro(self._sync())

    async def _sync(self) -> None:
        """Write what has gathered, and top up the lanes."""
        frontier, lanes = self._frontier, self._lanes
        unchecked, self._unchecked = self._unchecked, []
        is_waiting = self._start.is_awaited()
        hosts = 0 if self._refused or is_waiting else max(0, self._width - lanes.count_unheld())
        if frontier.shared and self._start.is_over():
            frontier.shared.is_starting = False
        count, low = self._portion()
        claim = await frontier.flush(hosts, count, lanes.longer_than(low))
        try:
            if claim and self._is_open:
                await self._take(claim, unchecked)
        except Exception as error:
            frontier.fail(error)
        self._is_syncing = False
        slot = self._engine._slot
        if slot is None or not self._is_open:
            return
        if claim is None or frontier.error:
            if self._engine.running and not slot.closing:
                deferred_from_coro(self._engine.close_spider_async(reason="htmlq_error"))
            return
        waits = lanes.waits()
        if claim.ask_again is not None:
            waits.append(claim.ask_again)
        if is_waiting:
            waits.append(_START_POLL)
        if self._is_stale:
            waits.append(self._patience())
        if waits:
            self._sync_in(min(waits))
        slot.nextcall.schedule()  # or the engine would sleep until its next heartbeat

    def _portion(self) -> tuple[int, int]:
        """How many of a host's jobs to claim, and how short its lane must be for that."""
        if self._frontier.shared:  # what one worker has claimed, others cannot take
            return min(self._width, self._engine.downloader.domain_concurrency or self._width), 0
        count = self._width * (1 if self._frontier.store.durable else 4)
        return count, count // 2

    async def _take(self, claim: Claim, unchecked: list[Visit]) -> None:
        self._spider._htmlq_jobs.learn_sites(claim.sites)
        for job in claim.jobs:
            if again := reopened(job):
                self._frontier.add(again)
                self._frontier.write().done.append(job)
            else:
                self._begin(Visit(job))
        if unchecked:
            seen = await self._frontier.store.seen([visit.job.key for visit in unchecked])
            for visit in unchecked:
                if visit.job.key in seen:
                    self._frontier.finish(visit)
                else:
                    self._begin(visit)

    def _begin(self, visit: Visit) -> None:
        number = next(self._numbers)
        self._visits[number] = visit
        try:
            if (deaths := visit.job.deaths) >= _MOST_DEATHS and not _is_conclusion(visit.job):
                raise Refusal(ERROR, f"Given up: {deaths} workers died while working on it")
            request = self._spider._htmlq_jobs.request_for(visit)
        except Refusal as refusal:
            meta = {VISIT: number, "depth": visit.job.data.get("depth", 0)}
            placeholder = Request("about:blank", errback=self._spider._htmlq_on_failure, meta=meta)
            self._refused.append((refusal, placeholder))
            self._is_stale = True
        else:
            request.meta[VISIT] = number
            self._lanes.push(visit.job.host, request)


def _conclusion(round_: int) -> Job:
    return Job(f"{CONCLUSION} {round_}" if round_ else CONCLUSION, "", "", {"role": CONCLUSION})


def _is_conclusion(job: Job) -> bool:
    return job.data.get("role") == CONCLUSION


def _is_new_target(result: Request, request: Request) -> bool:
    """Whether Scrapy redirected a request with a callback to where it has not been."""
    earlier = result.meta.get("redirect_urls", ())
    is_redirect = len(earlier) > len(request.meta.get("redirect_urls", ()))
    return is_redirect and request.meta.get(ROLE) == CALLBACK and result.url not in earlier
