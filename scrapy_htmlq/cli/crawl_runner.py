"""Runs a command's crawl, with no project."""

from __future__ import annotations

import argparse
import gc
import logging
import sys
import warnings
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from scrapy import signals
from scrapy.crawler import CrawlerProcess
from scrapy.settings import Settings
from scrapy.utils.log import get_scrapy_root_handler
from twisted.logger import globalLogBeginner
from twisted.python.failure import Failure

from scrapy_htmlq.cli.crawl_progress import Progress
from scrapy_htmlq.cli.output import CommandError, describe, no_command
from scrapy_htmlq.crawl.account import INCOMPLETE
from scrapy_htmlq.crawl.crawl import Crawl, crawl_of
from scrapy_htmlq.spiders.site import SiteSpider
from scrapy_htmlq.web.urls import host_of, requestable

# What these log is a server's doing, and the requests concerned have findings of their own.
_SITES_FAULTS = (".robotstxt", "twisted")


@dataclass
class Ending:
    """How a crawl ended. One that ran to its end may still have gaps: see `Crawl.account`."""

    trouble: str | None = None
    """What stopped it, or went wrong in the crawler itself."""
    how_to_restart: str | None = None
    """Set if an earlier run had finished the crawl."""


class _Errors(logging.Handler):
    """Keeps what Scrapy logs as an error, so that a fault in the crawler is no clean result."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.first: str | None = None

    def emit(self, record: logging.LogRecord) -> None:
        if self.first is None and not record.name.endswith(_SITES_FAULTS):
            cause = record.exc_info[1] if record.exc_info else None
            self.first = record.getMessage() + (f": {cause!r}" if cause else "")


class _Harmless(logging.Formatter):
    """Scrapy's log quotes pages too."""

    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(map(no_command, super().format(record).split("\n")))


def run_crawl(
    spider: type[SiteSpider],
    starts: list[str],
    arguments: argparse.Namespace,
    attributes: dict[str, Any],
    *,
    settings: dict[str, Any] | None = None,
    on_close: Callable[[Crawl], Awaitable[None]],
) -> Ending:
    """Crawl with the options of `add_crawl_arguments`. Raises CommandError if it cannot start.

    `attributes` are the spider's own, and `-s` outranks `settings`. `on_close` can still read the
    store. The spider's name is what messages call the crawl.
    """
    given = _settings(arguments, f"{spider.name}-{host_of(requestable(starts[0]))}", settings or {})
    is_logging = given.getbool("LOG_ENABLED")
    if not is_logging:
        warnings.simplefilter("ignore")
    ending, errors = Ending(), _Errors()
    failures: list[Failure] = []
    reasons: list[str] = []

    async def close(reason: str) -> None:
        progress.stop()
        reasons.append(reason)
        if (crawl := crawl_of(crawler)).is_open:
            await on_close(crawl)
            if crawl.was_finished:
                ending.how_to_restart = crawl.ledger.how_to_restart

    def escape_log() -> None:
        if log := get_scrapy_root_handler():  # which Scrapy replaces until the crawl starts
            log.setFormatter(_Harmless(given["LOG_FORMAT"], given["LOG_DATEFORMAT"]))

    try:
        process = CrawlerProcess(given)
        crawler = process.create_crawler(spider)
    except (ValueError, ImportError, NameError) as error:
        raise CommandError(f"a setting is wrong: {error}") from None
    logging.root.addHandler(errors)
    if not is_logging:
        logging.disable(logging.WARNING)  # or Scrapy builds records that nobody reads
    # Until told otherwise, Twisted prints its own tracebacks, as for a bad certificate.
    globalLogBeginner.beginLoggingTo([], discardBuffer=True, redirectStandardIO=False)
    progress = Progress(crawler, sys.stderr)
    if sys.stderr.isatty() and not (is_logging and not given["LOG_FILE"]):
        crawler.signals.connect(progress.start, signals.spider_opened)
    crawler.signals.connect(escape_log, signals.spider_opened)
    crawler.signals.connect(close, signals.spider_closed)
    process.crawl(
        crawler,
        start_urls=starts,
        within=arguments.within,
        allow=arguments.allow,
        deny=arguments.deny,
        sitemap_urls=arguments.sitemap,
        **attributes,
    ).addErrback(failures.append)
    if not failures:
        gc.freeze()  # the collector need not go through Scrapy's modules again and again
        process.start()
    progress.stop()
    if failures and reasons != ["htmlq_error"]:  # after that, there are findings to show
        raise CommandError(describe(failures[0].value or Exception()))
    if not reasons:  # a second Ctrl-C
        raise KeyboardInterrupt
    can_resume = bool(given["JOBDIR"] or given["HTMLQ_FRONTIER"])
    ending.trouble = errors.first or _early_end(spider.name, reasons[0], can_resume=can_resume)
    return ending


def _settings(arguments: argparse.Namespace, name: str, others: dict[str, Any]) -> Settings:
    given = dict(arguments.set)
    settings = Settings(
        {
            "LOG_ENABLED": any(name.startswith("LOG_") for name in given),
            "USER_AGENT": f"scrapy-htmlq/{version('scrapy-htmlq')}",
            "TELNETCONSOLE_ENABLED": False,
            "REMOTE_CONTROL_ENABLED": False,
            "TWISTED_DNS_RESOLVER": "scrapy.resolver.CachingHostnameResolver",  # IPv6 too
            "CONCURRENT_ITEMS": 1,
            "DOWNLOADER_STATS": False,
            "JOBDIR": arguments.state,
            "HTMLQ_FRONTIER_NAME": name,
            "HTMLQ_RENDER": bool(arguments.render),
            **others,
        }
    )
    try:
        settings.setdict(given, priority="cmdline")
    except ValueError as error:
        raise CommandError(f"a setting needs JSON as its value: {error}") from None
    return settings


def _early_end(name: str, reason: str, *, can_resume: bool) -> str | None:
    if reason in ("finished", INCOMPLETE):
        return None
    what = "interrupted" if reason == "shutdown" else f"stopped early ({reason})"
    if can_resume:
        return f"the {name} was {what}; run the same command to resume"
    return f"the {name} was {what}; with --state DIR it could be resumed"
