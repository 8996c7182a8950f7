"""Runs the crawl of `scrapy-htmlq check`, with no project."""

from __future__ import annotations

import argparse
import gc
import logging
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from scrapy import signals
from scrapy.crawler import CrawlerProcess
from scrapy.settings import Settings
from twisted.logger import globalLogBeginner
from twisted.python.failure import Failure

from scrapy_htmlq.cli.check_progress import Progress
from scrapy_htmlq.cli.output import CommandError, describe
from scrapy_htmlq.spiders import CheckSpider
from scrapy_htmlq.spiders.account import INCOMPLETE
from scrapy_htmlq.spiders.crawl import crawl_of
from scrapy_htmlq.spiders.links.urls import host_of, requestable
from scrapy_htmlq.spiders.queue.outcome import Outcome as UrlOutcome

# What these log is a server's doing, and the requests concerned have findings of their own.
_SITES_FAULTS = (".robotstxt", "twisted")


@dataclass
class Outcome:
    site: str
    pages: int = 0
    trouble: str | None = None
    """Why the findings are not those of the whole site."""
    how_to_restart: str | None = None
    """Set if an earlier run had finished the crawl."""


class _Errors(logging.Handler):
    """Keeps what Scrapy logs as an error, so that a fault in the checker is no clean result."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.first: str | None = None

    def emit(self, record: logging.LogRecord) -> None:
        if self.first is None and not record.name.endswith(_SITES_FAULTS):
            cause = record.exc_info[1] if record.exc_info else None
            self.first = record.getMessage() + (f": {cause!r}" if cause else "")


def crawl(arguments: argparse.Namespace, keep: Callable[[dict[str, Any]], None]) -> Outcome:
    """Check the site and pass each finding to `keep`. Raises CommandError if it cannot start."""
    settings = _settings(arguments)
    is_logging = settings.getbool("LOG_ENABLED")
    if not is_logging:
        warnings.simplefilter("ignore")
    outcome, errors = Outcome(requestable(arguments.url)), _Errors()
    failures: list[Failure] = []
    reasons: list[str] = []

    async def collect(spider: CheckSpider, reason: str) -> None:
        progress.stop()
        reasons.append(reason)
        if crawl_of(crawler).is_open:
            async for finding in spider.findings():
                keep(finding.to_dict())
            frontier = crawl_of(crawler).frontier
            outcome.pages = frontier.standing.entries[UrlOutcome.PAGE]
            if frontier.was_finished:
                outcome.how_to_restart = frontier.how_to_restart

    def read_findings_here() -> None:
        crawl_of(crawler).policy.concludes = False  # after an interruption too

    try:
        process = CrawlerProcess(settings)
        crawler = process.create_crawler(CheckSpider)
    except (ValueError, ImportError, NameError) as error:
        raise CommandError(f"a setting is wrong: {error}") from None
    logging.root.addHandler(errors)
    if not is_logging:
        logging.disable(logging.WARNING)  # or Scrapy builds records that nobody reads
    # Until told otherwise, Twisted prints its own tracebacks, as for a bad certificate.
    globalLogBeginner.beginLoggingTo([], discardBuffer=True, redirectStandardIO=False)
    progress = Progress(crawler, sys.stderr)
    if sys.stderr.isatty() and not (is_logging and not settings["LOG_FILE"]):
        crawler.signals.connect(progress.start, signals.spider_opened)
    crawler.signals.connect(read_findings_here, signals.spider_opened)
    crawler.signals.connect(collect, signals.spider_closed)
    process.crawl(
        crawler,
        start_urls=[arguments.url],
        external=arguments.external,
        nu=arguments.nu,
        allow=arguments.allow,
        deny=arguments.deny,
        sitemap_urls=arguments.sitemap,
    ).addErrback(failures.append)
    if not failures:
        gc.freeze()  # the collector need not go through Scrapy's modules again and again
        process.start()
    progress.stop()
    if failures and reasons != ["htmlq_error"]:  # after that, there are findings to show
        raise CommandError(describe(failures[0].value or Exception()))
    if not reasons:  # a second Ctrl-C
        raise KeyboardInterrupt
    can_resume = bool(settings["JOBDIR"] or settings["HTMLQ_FRONTIER"])
    outcome.trouble = errors.first or _early_end(reasons[0], can_resume=can_resume)
    return outcome


def _settings(arguments: argparse.Namespace) -> Settings:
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
            "HTMLQ_FRONTIER_NAME": f"check-{host_of(requestable(arguments.url))}",
        }
    )
    try:
        settings.setdict(given, priority="cmdline")
    except ValueError as error:
        raise CommandError(f"a setting needs JSON as its value: {error}") from None
    return settings


def _early_end(reason: str, *, can_resume: bool) -> str | None:
    if reason in ("finished", INCOMPLETE):
        return None
    what = "interrupted" if reason == "shutdown" else f"stopped early ({reason})"
    if can_resume:
        return f"the check was {what}; run the same command to resume"
    return f"the check was {what}; with --state DIR it could be resumed"
