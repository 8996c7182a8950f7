"""The downloader middleware that renders pages."""

from __future__ import annotations

import asyncio
import logging
from functools import cached_property
from typing import TYPE_CHECKING, Self

from scrapy import signals
from scrapy.utils.asyncio import is_asyncio_available

from scrapy_htmlq.crawl.crawl import crawl_of
from scrapy_htmlq.ledger.findings import ERROR, LIMIT, Finding
from scrapy_htmlq.ledger.job import ROLE, Role
from scrapy_htmlq.ledger.outcome import Refusal
from scrapy_htmlq.plugin.playwright.chromium import BrowserError
from scrapy_htmlq.plugin.rendered import RenderedResponse
from scrapy_htmlq.plugin.response import wrap
from scrapy_htmlq.plugin.settings import STOCK_PARSER, Options
from scrapy_htmlq.spiders.client import site_of
from scrapy_htmlq.spiders.download.pages import as_page
from scrapy_htmlq.spiders.found import found
from scrapy_htmlq.spiders.links.extraction import PageLinks
from scrapy_htmlq.spiders.rendering.resources import Resources
from scrapy_htmlq.spiders.rendering.result import Rendering
from scrapy_htmlq.spiders.rendering.tab import Tab
from scrapy_htmlq.web.redirects import REDIRECT_STATUSES

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler
    from scrapy.http import HtmlResponse, Response


logger = logging.getLogger(__name__)

# What opening a tab may take, on top of a page's own time, before the browser counts as hung.
_OPENING_SECONDS = 60
_RENDERED_ROLES = (Role.PAGE, Role.CALLBACK, Role.RELOAD, Role.WITNESS, Role.SECOND_LOOK)


class RenderMiddleware:
    """Replaces a page's response by one that holds its DOM after its scripts have run."""

    def __init__(self, crawler: Crawler) -> None:
        if not is_asyncio_available():
            raise BrowserError("Rendering needs Scrapy's default TWISTED_REACTOR, that of asyncio")
        self._crawler = crawler
        site, parts = site_of(crawler), crawl_of(crawler).parts
        assert site.rendering is not None
        assert site.browser is not None
        self._options, self._browser = site.rendering, site.browser
        self._scope, self._policy, self._follower = site.scope, site.policy, site.follower
        self._visit_of, self._fail = parts.visit_of, parts.ledger.fail
        self._responses = parts.responses
        self._parsers = Options.from_settings(crawler.settings)
        self._tabs = asyncio.Semaphore(self._options.tabs)
        crawler.signals.connect(self._browser.close, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_response(self, request: Request, response: Response) -> Response:
        source = as_page(response) if self._is_wanted(request, response) else None
        if source is None:
            return response
        parser = self._parsers.parser_for(request)
        served = wrap(source) if parser == STOCK_PARSER else wrap(source, parser)
        try:
            if (rendering := self._replayed(request, served)) is None:
                async with self._tabs:
                    rendering = await self._render(request, served)
        except BrowserError as error:
            self._fail(error)  # the page stays undone, for a resumed crawl
            raise Refusal(ERROR, f"Not rendered: {error}") from None
        page = response if rendering.failure else _rendered(rendering)
        if isinstance(page, RenderedResponse) and self._visit_of(request):
            self._responses.keep_dom(request, page, rendering.notes())
        if request.meta[ROLE] == Role.PAGE and (visit := self._visit_of(request)):
            found(visit).rendering = rendering
        elif failure := rendering.failure or rendering.lack_of_data():
            raise Refusal(failure.kind, failure.message, failure.status)
        elif request.meta[ROLE] == Role.CALLBACK:
            self._follower.missed(rendering.add_missed(PageLinks(), thorough=False))
        return page

    def _replayed(self, request: Request, served: HtmlResponse) -> Rendering | None:
        """A page without a DOM in the archive is rendered now, from what the archive has."""
        replay = self._responses.replay
        if not (replay and (capture := replay.rendering_of(request)) and (dom := capture.dom)):
            return None
        markup = capture.body.decode(dom.encoding, "replace")
        return Rendering.from_notes(served, dom.snapshot_at(served.url) or "", markup, dom.notes)

    def _is_wanted(self, request: Request, response: Response) -> bool:
        meta, status = request.meta, response.status
        if meta.get(ROLE) not in _RENDERED_ROLES or "playwright" in response.flags:
            return False
        if status >= 300 and (
            status in REDIRECT_STATUSES or status not in meta.get("handle_httpstatus_list", ())
        ):
            return False
        is_wanted = meta.get("htmlq_render", self._options.covers(request.url))
        return bool(is_wanted and response.body)

    @cached_property
    def _resources(self) -> Resources:
        return Resources(self._crawler, self._scope, self._policy)

    async def _render(self, request: Request, served: HtmlResponse, tries: int = 2) -> Rendering:
        rendering = Rendering(served)
        seconds = self._options.seconds_for(request.meta)
        agent = (request.headers.get("User-Agent") or b"").decode("latin-1")
        browser = await self._browser.running()
        watch = asyncio.timeout(seconds + _OPENING_SECONDS)
        try:
            async with watch, self._browser.context(browser, user_agent=agent or None) as context:
                tab = Tab(self._resources, request, rendering, seconds, self._options.wait)
                await tab.render(context)
        except Exception as error:  # Playwright's, of several classes
            logger.debug("Rendering %s failed: %r", served.url, error)
            if watch.expired():
                await self._browser.discard(browser)
            is_browser_gone = not self._browser.is_alive(browser)
            if is_browser_gone and tries > 1:  # it may have been another page's doing
                return await self._render(request, served, tries - 1)
            why = "the browser crashed" if is_browser_gone else _explained(error, seconds)
            failure = Finding(LIMIT, served.url, served.status, f"Not rendered: {why}")
            return Rendering(served, failure=failure)
        self._crawler.stats.inc_value("htmlq/render/pages")
        return rendering


def _explained(error: Exception, seconds: float) -> str:
    if isinstance(error, TimeoutError):
        return f"a script was still running after {seconds:g} s (DOWNLOAD_TIMEOUT)"
    text = str(error).partition("\n")[0][:200]
    return "the tab crashed" if "crashed" in text else text


def _rendered(rendering: Rendering) -> RenderedResponse:
    served = rendering.served
    try:  # its encoding is that of its links' queries too
        body, encoding = rendering.markup.encode(served.encoding), served.encoding
    except UnicodeError:
        body, encoding = rendering.markup.encode(errors="replace"), "utf-8"
    return served.replace(
        cls=RenderedResponse,
        body=body,
        encoding=encoding,
        flags=[*(flag for flag in served.flags if flag != "cached"), "rendered"],
        snapshot=rendering.snapshot,
    )
