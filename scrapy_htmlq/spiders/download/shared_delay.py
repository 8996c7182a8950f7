"""DOWNLOAD_DELAY and Retry-After, kept by all the workers of a crawl together."""

from __future__ import annotations

from collections import defaultdict
from time import monotonic
from typing import TYPE_CHECKING, Any

from scrapy.exceptions import IgnoreRequest
from scrapy.utils.asyncio import sleep
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import DeferredLock

from scrapy_htmlq.spiders.links.urls import host_of, http_url
from scrapy_htmlq.spiders.queue.store import StateError

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.core.downloader import Downloader, Slot
    from scrapy.http import Response

    from scrapy_htmlq.spiders.download.host_queues import Lanes
    from scrapy_htmlq.spiders.queue.frontier import Frontier
    from scrapy_htmlq.spiders.queue.store import SharedStore

_LATENESS = 0.1  # of the delay
_TRIES = 3


class Pacer:
    """Asks the store before each request. A middleware would come before Scrapy's own wait."""

    def __init__(
        self, downloader: Downloader, lanes: Lanes, frontier: Frontier, store: SharedStore
    ) -> None:
        self._downloader = downloader
        self._lanes = lanes
        self._frontier = frontier
        self._store = store
        self._queues: dict[str, DeferredLock] = defaultdict(DeferredLock)
        self._enqueue = downloader._enqueue_request
        self._download = downloader.handlers.download_request_async

    def install(self) -> None:
        downloader: Any = self._downloader
        downloader._enqueue_request = self._enqueue_unless_held
        downloader.handlers.download_request_async = self._download_in_turn

    async def _enqueue_unless_held(self, request: Request) -> Response | Request:
        """A held host's request goes back to its lane, where it is in no other host's way."""
        host = _host(request)
        try:
            while hold := (await self._store.turn(host)).hold:
                self._lanes.hold(host, request, hold)
                if self._lanes.came_from(host, request):
                    return request
                await sleep(hold)
        except StateError as error:
            raise self._give_up(error) from None
        return await self._enqueue(request)

    async def _download_in_turn(self, request: Request) -> Response:
        key = self._downloader.get_slot_key(request)
        slot = self._downloader.slots.get(key)
        if slot and slot.delay:
            queue = self._queues[key]  # so that one request of a slot asks at a time
            await maybe_deferred_to_future(queue.acquire())
            try:
                await self._wait_for_turn(_host(request), key, slot)
            except StateError as error:
                raise self._give_up(error) from None
            finally:
                if not queue.waiting:
                    del self._queues[key]
                queue.release()
        return await self._download(request)

    async def _wait_for_turn(self, host: str, key: str, slot: Slot) -> None:
        for _ in range(_TRIES):
            turn = await self._store.turn(host, key, slot.download_delay())
            while wait := turn.hold or turn.pause:
                await sleep(wait)
                turn = await self._store.turn(host, key, slot.download_delay())
            # If a callback kept the event loop busy, another worker's turn may be near.
            if monotonic() - turn.given_at <= slot.delay * _LATENESS:
                return

    def _give_up(self, error: StateError) -> IgnoreRequest:
        self._frontier.fail(error)
        return IgnoreRequest(str(error))


def _host(request: Request) -> str:
    url = http_url(request.url)
    return host_of(url) if url else ""
