"""Scrapy's own download handlers, adjusted to read the same pages within the same time."""

from __future__ import annotations

import asyncio
import re
from functools import partial
from typing import TYPE_CHECKING, Any

from scrapy.exceptions import DownloadFailedError, DownloadTimeoutError

from scrapy_htmlq.ledger.job import ROLE, Role
from scrapy_htmlq.plugin import internals
from scrapy_htmlq.web.heads import MAX_HEAD, HeadMender, HeadTooLarge

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler
    from scrapy.http import Response

_REQUEST_LINE = re.compile(rb"[A-Z]+ \S+ HTTP/1\.1\r\n")


def adjust_handlers(crawler: Crawler) -> None:
    """Subclasses are adjusted too. HTTP/2 has no odd heads, and other handlers are left alone."""
    for handler in internals.http_handlers(crawler):
        match internals.client_library(type(handler)):
            case "twisted":
                internals.filter_twisted_responses(handler, lambda: HeadMender().feed, 2 * MAX_HEAD)
            case "aiohttp":
                from scrapy_htmlq.web.aiohttp_heads import mend_heads

                mend_heads(internals.aiohttp_session(handler))
                internals.read_raw_headers(handler, lambda response: response.raw_headers)
                internals.skip_early_size_check(handler, _may_be_abandoned)
            case "httpx":
                internals.wrap_httpx_streams(handler, _MendedStream)
                internals.read_raw_headers(handler, lambda response: response.headers.raw)
                internals.skip_early_size_check(handler, _may_be_abandoned)
                internals.send_raw_headers(handler)
                handler.download_request = partial(_in_time, handler.download_request)


def _may_be_abandoned(request: Request) -> bool:
    """A link to a large file is not cut by a limit, since nobody wants its body."""
    return request.meta.get(ROLE) in (Role.PAGE, Role.PROBE)


async def _in_time(download: Any, request: Request) -> Response:
    """The timeout of httpx is for each read, so a page that drips would never end."""
    seconds = request.meta.get("download_timeout")
    try:
        async with asyncio.timeout(seconds):
            response: Response = await download(request)
    except TimeoutError:
        message = f"Getting {request.url} took longer than {seconds} seconds."
        raise DownloadTimeoutError(message) from None
    return response


class _MendedStream:
    """A connection of httpx on which the answer to each HTTP/1 request passes a HeadMender."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._mender: HeadMender | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        if _REQUEST_LINE.match(buffer):
            self._mender = HeadMender()
        await self._stream.write(buffer, timeout)

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        data: bytes
        while (data := await self._stream.read(max_bytes, timeout)) and self._mender:
            try:
                if pieces := self._mender.feed(data):
                    return b"".join(pieces)
            except HeadTooLarge as error:
                raise DownloadFailedError from error
        return data

    async def start_tls(self, *args: Any, **kwargs: Any) -> _MendedStream:
        return _MendedStream(await self._stream.start_tls(*args, **kwargs))
