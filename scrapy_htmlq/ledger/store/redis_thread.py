"""A thread for blocking calls, which any of Scrapy's event loops can wait for."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from time import monotonic
from typing import Any, TypeVar

from scrapy.utils.asyncio import is_asyncio_available
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import Deferred

T = TypeVar("T")


class CallThread:
    """Runs calls in order, and `tick` at intervals, whatever the event loop is busy with.

    Scrapy's pool would not do: slow DNS look-ups fill it, and a process waits for it to exit.
    """

    def __init__(self, tick: Callable[[], None], interval: float) -> None:
        self._tick, self._interval = tick, interval
        self._calls: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._thread: Thread | None = None

    async def run(self, function: Callable[..., T], *args: Any) -> T:
        finished: Deferred[None] = Deferred()
        results: list[T] = []
        errors: list[Exception] = []
        call_from_thread = _loop_entrance()

        def call() -> None:
            try:
                results.append(function(*args))
            except Exception as error:
                errors.append(error)
            with suppress(RuntimeError):  # the loop has closed
                call_from_thread(finished.callback, None)

        if self._thread is None:
            self._calls = SimpleQueue()
            self._thread = Thread(target=self._work, args=[self._calls], name="htmlq", daemon=True)
            self._thread.start()
        self._calls.put(call)
        await maybe_deferred_to_future(finished)
        if errors:
            raise errors[0]
        return results[0]

    def stop(self) -> None:
        self._calls.put(None)
        self._thread = None

    def _work(self, calls: SimpleQueue[Callable[[], None] | None]) -> None:
        due = monotonic() + self._interval
        while True:
            with suppress(Empty):
                if (call := calls.get(timeout=max(0, due - monotonic()))) is None:
                    return
                call()
            if monotonic() >= due:
                self._tick()
                due = monotonic() + self._interval


def _loop_entrance() -> Callable[..., Any]:
    if is_asyncio_available():
        return asyncio.get_event_loop().call_soon_threadsafe
    from twisted.internet import reactor

    return reactor.callFromThread  # type: ignore[no-any-return]
