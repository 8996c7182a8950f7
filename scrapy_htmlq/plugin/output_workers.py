"""Processes a callback's items and requests as Scrapy does, with no more tasks than there are."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextvars import copy_context
from typing import Any

from scrapy.utils.asyncgen import as_async_generator

_END = object()


async def process_outputs(
    outputs: Iterable[Any] | AsyncIterator[Any],
    limit: int,
    process: Callable[..., Awaitable[None]],
    *args: Any,
) -> None:
    """Await `process(output, *args)` for each output in order, `limit` at a time."""
    queue: asyncio.Queue[Any] = asyncio.Queue(2 * limit)
    context = copy_context()  # without what the callback goes on to set
    workers: list[asyncio.Task[None]] = []

    async def work() -> None:
        while (output := await queue.get()) is not _END:
            await process(output, *args)

    async for output in as_async_generator(outputs):
        if len(workers) < limit:
            workers.append(asyncio.create_task(work(), context=context.copy()))
        await queue.put(output)
    for _ in workers:
        await queue.put(_END)
    if workers:
        await asyncio.wait(workers)
