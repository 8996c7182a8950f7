"""Connects archives to Scrapy. It needs no ledger, so `scrapy shell` and `parse` replay too."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING, Any, Self, cast

from scrapy import signals
from scrapy.exceptions import CloseSpider
from scrapy.utils.defer import deferred_from_coro

from scrapy_htmlq.crawl.account import ERROR_REASON, EXIT_STATUS, INCOMPLETE
from scrapy_htmlq.history.responses import Responses
from scrapy_htmlq.history.writer import ArchiveError
from scrapy_htmlq.ledger.job import ROLE
from scrapy_htmlq.plugin.internals import running_command

if TYPE_CHECKING:
    from scrapy import Request, Spider
    from scrapy.crawler import Crawler
    from scrapy.http import Response
    from scrapy.settings import BaseSettings

logger = logging.getLogger(__name__)

# After cookies (700), proxies (750) and those that rewrite URLs, and before those that download by
# themselves, which are usually at 800. Scrapy's stats (850) count what really came.
_PRIORITY = 790
_WITHOUT_NETWORK = {
    "AUTOTHROTTLE_ENABLED": False,
    "COOKIES_ENABLED": False,  # at the first one, Scrapy would download the public suffix list
    "DOWNLOADER_STATS": False,
    "DOWNLOAD_DELAY": 0,
    "HTTPCACHE_ENABLED": False,
    "HTTPPROXY_ENABLED": False,  # on some systems, choosing one looks the host up
    "RETRY_ENABLED": False,
}


def responses_of(crawler: Crawler) -> Responses:
    """The first call must come while the settings can change. Raises ArchiveError."""
    holder: Any = crawler
    if not hasattr(holder, "_htmlq_responses"):
        responses = holder._htmlq_responses = Responses(crawler)
        if responses.replay:
            crawler.settings.setdict(_WITHOUT_NETWORK, crawler.settings.maxpriority())
        crawler.signals.connect(responses.close, signals.engine_stopped)
    return cast("Responses", holder._htmlq_responses)


def install_archives(crawler: Crawler) -> None:
    try:
        responses_of(crawler)
    except ArchiveError as error:
        logger.error("%s", error)
        raise error.with_traceback(None) from None
    add_archive_middleware(crawler.settings)


def add_archive_middleware(settings: BaseSettings) -> None:
    middlewares = settings["DOWNLOADER_MIDDLEWARES"]
    middlewares.setdefault(f"{__name__}.{ArchiveMiddleware.__name__}", _PRIORITY)


class ArchiveMiddleware:
    """Answers requests from an archive, or adds their answers to one."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler, self._responses = crawler, responses_of(crawler)
        self._command, self._has_failed = running_command(), False
        if not hasattr(crawler, "_htmlq_setup"):  # or else the ledger gives the verdict
            self._responses.on_error = self._fail
            crawler.signals.connect(self._on_opened, signals.spider_opened)
            crawler.signals.connect(self._on_idle, signals.spider_idle)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    # Scrapy 2.13 passes the spider.
    def process_request(self, request: Request, spider: Spider | None = None) -> Response | None:
        # A SiteSpider asks for the DOM only where it renders.
        return self._responses.before(request, rendered=ROLE not in request.meta)

    def process_response(
        self, request: Request, response: Response, spider: Spider | None = None
    ) -> Response | Request:
        return self._responses.after(request, response)

    def process_exception(
        self, request: Request, exception: Exception, spider: Spider | None = None
    ) -> None:
        self._responses.after_failure(request)

    def _on_opened(self) -> None:
        for request in self._responses.requests_of_the_log_in():
            self._crawler.engine.crawl(request)

    def _on_idle(self) -> None:
        if missing := self._crawler.stats.get_value("htmlq/replay/missing"):
            message = "The crawl is incomplete: the archive has no answer to %d of its requests."
            logger.warning(message, missing)
            if self._command:
                self._command.exitcode = EXIT_STATUS
            raise CloseSpider(INCOMPLETE)

    def _fail(self, error: ArchiveError) -> None:
        if self._has_failed:
            return
        self._has_failed = True
        logger.error("%s", error)
        if self._command:
            self._command.exitcode = 1
        engine: Any = self._crawler.engine
        if engine.running and hasattr(engine, "close_spider_async"):
            deferred_from_coro(engine.close_spider_async(reason=ERROR_REASON))
        elif engine.running:  # Scrapy 2.13
            engine.close_spider(self._crawler.spider, ERROR_REASON)
