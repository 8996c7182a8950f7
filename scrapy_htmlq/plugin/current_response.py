"""Tells item pipelines which response an item came from."""

from __future__ import annotations

import asyncio
from contextvars import ContextVar
from typing import TYPE_CHECKING

from scrapy.http import Response
from twisted.python.failure import Failure

from scrapy_htmlq.plugin import internals

if TYPE_CHECKING:
    from scrapy.crawler import Crawler


class _Origin:
    """Makes a response the current one for a block."""

    __slots__ = ("outer", "response")

    def __init__(self, source: Response | Failure | None = None) -> None:
        # Some failures, such as StopDownload, bring the response so far.
        found = getattr(source.value, "response", None) if isinstance(source, Failure) else source
        self.response = found if isinstance(found, Response) else None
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
    return origin.response if origin and _has_own_context() else None


def track_item_responses(crawler: Crawler) -> None:
    """Make `current_response` work in this crawler's pipelines, and nowhere else."""
    internals.around_each_item(crawler, _Origin)
    internals.around_each_download(crawler, _Origin)


def _has_own_context() -> bool:
    """Twisted's asyncio reactor runs all its timers in the context of whoever set one last."""
    try:
        return bool(asyncio.current_task()) or internals.is_in_twisted_coroutine()
    except RuntimeError:  # a thread, or a reactor without asyncio
        return True
