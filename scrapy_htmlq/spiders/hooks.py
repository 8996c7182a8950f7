"""What a crawl calls on its spider."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterator, Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from scrapy.utils.misc import arg_to_iter

if TYPE_CHECKING:
    from logging import LoggerAdapter

    from scrapy import Request

    from scrapy_htmlq.ledger.findings import Finding


class Blocked(Exception):
    """Raise it in a callback for a page that is not the real one, such as a captcha.

    The host is paused, the log-in of `start()` is made again, and the page is requested again.
    """


class Hooks(NamedTuple):
    """The user's methods, as a crawl gets them from a SiteSpider."""

    parse_page: Callable[..., Any]
    on_finding: Callable[[Finding], Any]
    prepare_request: Callable[[Request], Request | None]
    page_callbacks: tuple[Callable[..., Any] | None, ...]
    """The callbacks with which a request is one for a page."""
    logger: LoggerAdapter[Any]


async def outputs_of(result: Any) -> AsyncIterator[Any]:
    """What a callback gives, in whichever way Scrapy lets it."""
    if inspect.isawaitable(result):
        result = await result
    if inspect.isasyncgen(result):
        async for output in result:
            yield output
    else:
        for output in arg_to_iter(result):
            yield output
