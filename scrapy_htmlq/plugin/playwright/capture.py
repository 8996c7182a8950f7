"""Takes the DOM of each page that scrapy-playwright loads."""

from __future__ import annotations

import asyncio
import logging
from typing import TYPE_CHECKING, Any, Self

from scrapy.http import HtmlResponse

from scrapy_htmlq.dom.parsing.snapshot import snapshot_script
from scrapy_htmlq.plugin.internals import DownloadTimeoutError
from scrapy_htmlq.plugin.playwright.chromium import INSTALL_EXTRA, evaluate_apart
from scrapy_htmlq.plugin.rendered import RenderedResponse
from scrapy_htmlq.plugin.settings import STOCK_PARSER, Options

if TYPE_CHECKING:
    from playwright.async_api import Page
    from scrapy import Request, Spider
    from scrapy.crawler import Crawler
    from scrapy.http import Response

logger = logging.getLogger(__name__)

_METHODS = "playwright_page_methods"
_ABSENT = object()
_HANDLER = "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"


class CaptureMiddleware:
    """Stands next to the download handler, so that no other component meets its page method."""

    def __init__(self, crawler: Crawler) -> None:
        self._options = Options.from_settings(crawler.settings)
        self._stats = crawler.stats
        self._has_warned = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request, spider: Spider | None = None) -> None:
        meta = request.meta
        if not meta.get("playwright") or self._options.parser_for(request) == STOCK_PARSER:
            return
        _restore(meta)
        try:
            meta[_METHODS] = _Capture(meta.get(_METHODS, _ABSENT), meta.get("download_timeout"))
        except ImportError:
            self._warn(request, f"scrapy-playwright is not installed. Run: {INSTALL_EXTRA}")

    def process_response(
        self, request: Request, response: Response, spider: Spider | None = None
    ) -> Response:
        capture = _restore(request.meta)
        if capture is None or not isinstance(response, HtmlResponse):
            return response
        if "playwright" not in response.flags:
            self._warn(request, f"set DOWNLOAD_HANDLERS for http and https to {_HANDLER}")
        elif capture.snapshot is not None and capture.url == response.url:
            self._stats.inc_value("htmlq/render/pages")
            return response.replace(cls=RenderedResponse, snapshot=capture.snapshot)
        elif "playwright_suggested_filename" not in request.meta:  # a download has no DOM
            self._stats.inc_value("htmlq/render/reparsed")
            logger.warning("The DOM of %s could not be read, so its markup is parsed", response.url)
        return response

    def process_exception(
        self, request: Request, exception: Exception, spider: Spider | None = None
    ) -> None:
        _restore(request.meta)

    def _warn(self, request: Request, advice: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            logger.warning('%s has meta["playwright"], but is not rendered: %s', request, advice)


class _Capture(list[Any]):
    """The user's page methods and then ours, for the time of one download."""

    def __init__(self, given: Any, timeout: float | None) -> None:
        from scrapy_playwright.page import PageMethod  # type: ignore[import-untyped]

        theirs = () if given is _ABSENT else given.values() if isinstance(given, dict) else given
        super().__init__([*(theirs or ()), PageMethod(self._take)])
        self.given = given
        self.snapshot: str | None = None
        self.url: str | None = None
        self._timeout = float(timeout) if timeout else None

    async def _take(self, page: Page) -> None:
        from playwright.async_api import Error

        self.snapshot = None
        try:
            async with asyncio.timeout(self._timeout):
                for _ in range(2):
                    try:
                        self.snapshot, self.url = await _snapshot_of(page), page.url
                        break
                    except Error:  # it is navigating; or gone, which the handler will report
                        await asyncio.sleep(0.1)
        except TimeoutError:
            message = f"A script kept {page.url} busy for {self._timeout:g} s (DOWNLOAD_TIMEOUT)"
            raise DownloadTimeoutError(message) from None
        _skip_next_wait(page)


async def _snapshot_of(page: Page) -> str | None:
    from playwright.async_api import Error

    try:
        session = await page.context.new_cdp_session(page)
    except Error:  # only Chromium has them
        snapshot = await page.evaluate(snapshot_script())
    else:
        snapshot = await evaluate_apart(session, snapshot_script())
        await session.detach()
    return snapshot if isinstance(snapshot, str) else None


def _skip_next_wait(page: Any) -> None:
    """The handler waits for `load` after each method, which would undo a user's `wait_until`."""

    async def skip(**_: Any) -> None:
        del page.wait_for_load_state

    page.wait_for_load_state = skip


def _restore(meta: dict[str, Any]) -> _Capture | None:
    capture = meta.get(_METHODS)
    if not isinstance(capture, _Capture):
        return None
    if capture.given is _ABSENT:
        del meta[_METHODS]
    else:
        meta[_METHODS] = capture.given
    capture.clear()  # its method refers back to it, and a snapshot is large
    return capture
