"""Scrapy's engine, as the parts of a crawl need it."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Coroutine, Hashable
from time import monotonic
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import urlsplit

from scrapy.utils.asyncio import CallLaterResult, call_later, sleep
from scrapy.utils.defer import deferred_from_coro, maybe_deferred_to_future
from scrapy.utils.reactor import is_reactor_installed
from twisted.internet.defer import Deferred, DeferredList

from scrapy_htmlq.plugin import internals

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler
    from scrapy.http import Response
    from twisted.python.failure import Failure

_CLOSING_POLL = 0.1  # seconds
_SWEEP_INTERVAL = 1


class Engine:
    """Timers, tasks and the few calls into Scrapy."""

    now = staticmethod(monotonic)

    def __init__(self, crawler: Crawler, on_error: Callable[[Exception], None]) -> None:
        self.stats = crawler.stats
        self._crawler = crawler
        self._on_error = on_error
        self._timers: dict[Hashable, tuple[float, CallLaterResult]] = {}
        self._tasks: set[Deferred[None]] = set()

    def call_later(self, name: Hashable, seconds: float, function: Callable[[], None]) -> None:
        """Set the timer of this name, unless it is due sooner."""
        due = self.now() + seconds
        if earlier := self._timers.get(name):
            if earlier[0] <= due:
                return
            earlier[1].cancel()

        def ring() -> None:
            del self._timers[name]
            function()

        self._timers[name] = due, call_later(seconds, ring)

    def keep_sweeping(self) -> None:
        """Twisted's asyncio reactor drops cancelled timers only when one of its own rings.

        Each download cancels two, which would otherwise pile up for DOWNLOAD_TIMEOUT.
        """
        if is_reactor_installed():
            from twisted.internet import reactor

            cast(Any, reactor).callLater(0, lambda: None)
            self.call_later("sweep", _SWEEP_INTERVAL, self.keep_sweeping)

    def spawn(self, work: Coroutine[Any, Any, None], *, is_awaited: bool = True) -> None:
        """Start a task. An error in it stops the crawl. Closing waits for it if `is_awaited`."""

        async def guarded() -> None:
            try:
                await work
            except Exception as error:
                self._on_error(error)

        task = deferred_from_coro(guarded())
        if is_awaited and not task.called:
            self._tasks.add(task)
            task.addBoth(lambda _: self._end_task(task))

    async def sleep(self, seconds: float) -> None:
        """Ends early if the engine begins to close."""
        until = self.now() + seconds
        while (rest := until - self.now()) > 0 and not self.is_closing():
            await sleep(min(rest, _CLOSING_POLL))

    async def finish_tasks(self) -> None:
        while self._tasks:
            await maybe_deferred_to_future(DeferredList(list(self._tasks)))

    def cancel_timers(self) -> None:
        while self._timers:
            self._timers.popitem()[1][1].cancel()

    def wake(self) -> None:
        internals.wake_engine(self._crawler)

    def is_closing(self) -> bool:
        return internals.is_engine_closing(self._crawler)

    def close(self, reason: str) -> None:
        engine = self._crawler.engine
        if engine.running and not self.is_closing():
            deferred_from_coro(engine.close_spider_async(reason=reason))

    async def pass_on(self, outputs: AsyncIterator[Any], origin: Response | Failure) -> None:
        await internals.scrape_outputs(self._crawler, outputs, origin)

    def slot_of(self, request: Request) -> tuple[str, int]:
        return internals.download_slot_of(self._crawler, request)

    def delay_slot_of(self, host: str, until: float) -> None:
        internals.delay_download_slot(self._crawler, urlsplit(f"//{host}").hostname or "", until)

    def _end_task(self, task: Deferred[None]) -> None:
        self._tasks.discard(task)
        self.wake()
