"""DOWNLOAD_DELAY, Crawl-delay and Retry-After, kept by all the workers of a crawl together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Self

from scrapy import signals
from scrapy.exceptions import IgnoreRequest
from scrapy.utils.asyncio import sleep
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import DeferredLock

from scrapy_htmlq.crawl.crawl import crawl_of
from scrapy_htmlq.ledger.job import ROLE, Role, host_in
from scrapy_htmlq.ledger.store import SharedStore, StateError
from scrapy_htmlq.ledger.visit import Step
from scrapy_htmlq.plugin import internals

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler

_LATENESS = 0.1  # of the delay
_TRIES = 3


async def wait_for_turn(
    store: SharedStore,
    host: str,
    slot: str,
    delay: Callable[[], float],
    now: Callable[[], float],
    pause: Callable[[float], Awaitable[object]],
) -> None:
    """Wait until no worker has sent to a slot for its delay."""
    for _ in range(_TRIES):
        turn = await store.turn(host, slot, seconds := delay())
        while wait := turn.hold or turn.pause:
            await pause(wait)
            turn = await store.turn(host, slot, seconds := delay())
        # If a callback kept the event loop busy, another worker's turn may be near.
        if now() - turn.given_at <= seconds * _LATENESS:
            return


class SharedDelayMiddleware:
    """The last downloader middleware. It asks the store before each request."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        crawl = crawl_of(crawler)
        assert crawl.ledger.shared is not None
        self._store, self._fail = crawl.ledger.shared, crawl.ledger.fail
        self._visit_of, self._hosts = crawl.parts.visit_of, crawl.parts.hosts
        self._now = crawl.engine.now
        self._locks: dict[str, DeferredLock] = defaultdict(DeferredLock)
        crawler.signals.connect(self._install, signals.spider_opened)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_request(self, request: Request) -> Request | None:
        """A held host's request goes back to its queue, where it is in no other host's way."""
        host, visit = host_in(request.url), self._visit_of(request)
        try:
            while hold := (await self._store.turn(host)).hold:
                self._hosts[host].pause(hold)
                if visit and visit.job.host == host:
                    visit.result.step = Step.AGAIN_FIRST
                    return request
                await sleep(hold)
        except StateError as error:
            raise self._give_up(error) from None
        return None

    def _install(self) -> None:
        internals.before_each_transfer(self._crawler, self._take_turn)

    async def _take_turn(self, request: Request, slot: str, delay: Callable[[], float]) -> None:
        host = host_in(request.url)
        least = 0 if request.meta.get(ROLE) == Role.RESOURCE else self._hosts[host].crawl_delay
        if not (least or delay()):
            return
        lock = self._locks[slot]  # so that one request of a slot asks at a time
        await maybe_deferred_to_future(lock.acquire())
        try:
            await wait_for_turn(
                self._store, host, slot, lambda: max(delay(), least), self._now, sleep
            )
        except StateError as error:
            raise self._give_up(error) from None
        finally:
            if not lock.waiting:
                del self._locks[slot]
            lock.release()

    def _give_up(self, error: StateError) -> IgnoreRequest:
        self._fail(error)
        return IgnoreRequest(str(error))
