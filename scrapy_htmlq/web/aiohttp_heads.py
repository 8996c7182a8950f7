"""Puts a HeadMender on aiohttp's connections."""

from __future__ import annotations

import asyncio
from functools import partial
from typing import TYPE_CHECKING, Any

from aiohttp import ClientConnectionError

from scrapy_htmlq.web.heads import MAX_HEAD, HeadMender, HeadTooLarge

if TYPE_CHECKING:
    from aiohttp.client_proto import ResponseHandler


def mend_heads(session: Any) -> None:
    """Make a ClientSession's `request` read every head that a browser reads."""
    connect = session.connector.connect

    async def connect_through_mender(*args: Any, **kwargs: Any) -> Any:
        connection = await connect(*args, **kwargs)  # for each request, also if it is reused
        connection.transport.set_protocol(_Mending(connection.protocol))
        return connection

    session.connector.connect = connect_through_mender
    session.request = partial(
        session.request, max_line_size=MAX_HEAD, max_field_size=MAX_HEAD, max_headers=MAX_HEAD
    )


class _Mending(asyncio.Protocol):
    """Passes a transport's events on to aiohttp."""

    def __init__(self, inner: ResponseHandler) -> None:
        self._inner = inner
        self._mender = HeadMender()

    def data_received(self, data: bytes) -> None:
        try:
            for piece in self._mender.feed(data):
                self._inner.data_received(piece)
        except HeadTooLarge as error:
            self._inner.set_exception(ClientConnectionError(str(error)), error)

    def eof_received(self) -> None:
        self._inner.eof_received()

    def connection_lost(self, exc: Exception | None) -> None:
        self._inner.connection_lost(exc)

    def pause_writing(self) -> None:
        self._inner.pause_writing()

    def resume_writing(self) -> None:
        self._inner.resume_writing()
