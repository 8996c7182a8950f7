"""Tells item pipelines which response an item came from.

Scrapy hands pipelines the item alone. The last place that has both is the scraper's
`start_itemproc_async`, so we wrap that. Matching items to responses from a spider middleware
would miss whatever an outer middleware replaces and all that a download's errback yields.
"""

from __future__ import annotations

import asyncio
import sys
import traceback
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from scrapy.http import Response
from twisted.python.failure import Failure

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler


class _Origin:
    """Makes a response the current one for a block."""

    __slots__ = ("outer", "response")

    def __init__(self, response: Response | None) -> None:
        self.response = response
        self.outer = _origin.get()

    def __enter__(self) -> None:
        _origin.set(self)

    def __exit__(self, *_: object) -> None:
        # Not reset(), which raises when a shutdown closes the coroutine from another context.
        _origin.set(self.outer)
        # Tasks and timers started in the block keep a copy of the context, and so this object.
        self.response = self.outer = None


_origin: ContextVar[_Origin | None] = ContextVar("htmlq_item_origin", default=None)


def current_response() -> Response | None:
    """The response that the item being processed came from, or None if there is none."""
    origin = _origin.get()
    return None if origin is None or _in_shared_callback() else origin.response


def track_item_responses(crawler: Crawler) -> None:
    """Make `current_response` work in this crawler's pipelines."""
    engine = crawler.engine
    process_item = engine.scraper.start_itemproc_async
    crawl = engine.crawl
    download = engine.download_async

    async def process_item_with_origin(item: Any, *, response: Response | Failure | None) -> None:
        with _Origin(_response_of(response)):
            await process_item(item, response=response)

    # What a pipeline asks of the engine would inherit its context, and so would every download
    # and callback that the engine starts from there.
    def crawl_without_origin(request: Request) -> None:
        with _Origin(None):
            crawl(request)

    async def download_without_origin(request: Request) -> Response:
        with _Origin(None):
            return await download(request)

    engine.scraper.start_itemproc_async = process_item_with_origin  # type: ignore[method-assign]
    engine.crawl = crawl_without_origin  # type: ignore[method-assign]
    engine.download_async = download_without_origin  # type: ignore[method-assign]


def _response_of(source: Response | Failure | None) -> Response | None:
    # Some failures, such as StopDownload, bring the response so far.
    response = getattr(source.value, "response", None) if isinstance(source, Failure) else source
    return response if isinstance(response, Response) else None


def _in_shared_callback() -> bool:
    """Whether the context at hand may be another item's.

    Twisted's asyncio reactor runs all its timers in the context of whoever set one last. Only
    tasks and Twisted's own coroutines bring their own.
    """
    try:
        if asyncio.current_task():
            return False
    except RuntimeError:  # a thread, or a reactor without asyncio
        return False
    frames = traceback.walk_stack(sys._getframe())
    return all(frame.f_code.co_name != "_inlineCallbacks" for frame, _ in frames)
