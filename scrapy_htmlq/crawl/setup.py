"""Puts a crawler under the ledger, while its settings can still change."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from scrapy import signals
from scrapy.utils.python import global_object_name

from scrapy_htmlq.crawl.account import Tolerance
from scrapy_htmlq.crawl.archiving import add_archive_middleware, responses_of
from scrapy_htmlq.crawl.requirements import require_scrapy
from scrapy_htmlq.dom import HtmlqError
from scrapy_htmlq.feeds.changes import add_feed_of_changes
from scrapy_htmlq.ledger.limits import Limits
from scrapy_htmlq.ledger.store import StateError, Store, store_for
from scrapy_htmlq.ledger.store.database import FILE_NAME
from scrapy_htmlq.plugin.internals import running_command
from scrapy_htmlq.plugin.settings import FOR_THE_LEDGER, has_rounds

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.settings import BaseSettings

logger = logging.getLogger(__name__)

LAST = 20_000
_HERE = "scrapy_htmlq.crawl"
_NETWORK_PRIORITY = 910  # responses come here before the cache (900)
_STOCK_SCHEDULERS = ("scrapy.core.scheduler.Scheduler", f"{_HERE}.components.Scheduler")
_STOCK_STATE = ("requests.queue", "requests.seen")
# These borrow a spider for a page or two, which must not count as part of its crawl.
_COMMANDS_FOR_TRYING = {f"scrapy.commands.{name}" for name in ("parse", "fetch", "view", "check")}


class Setup(NamedTuple):
    """What is read or opened before any extension can touch the files of a running crawl."""

    limits: Limits
    tolerance: Tolerance
    store: Store
    command: Any
    make_client: Callable[[Any], Any] | None
    """From the Crawl, for a spider that is not an ordinary one."""


def install_for_any_spider(crawler: Crawler) -> None:
    if (name := _ordinary_spider(crawler)) is None:
        return
    with in_one_sentence():
        require_scrapy("HTMLQ_LEDGER")
        if not crawler.settings.getbool("HTMLQ_LEDGER", True):
            raise ValueError("HTMLQ_ROUND and HTMLQ_CHANGES need HTMLQ_LEDGER, which is off")
        scheduler = crawler.settings["SCHEDULER"]
        path = scheduler if isinstance(scheduler, str) else global_object_name(scheduler)
        if path not in _STOCK_SCHEDULERS:
            raise ValueError(
                f"HTMLQ_LEDGER is a scheduler, so it cannot run with SCHEDULER = {path}"
            )
        install(crawler, name)


def go_without_ledger(crawler: Crawler) -> None:
    """A forgotten HTMLQ_LEDGER would begin a crawl anew, or have each worker do all of it."""
    settings = crawler.settings
    if _ordinary_spider(crawler) is None:
        return
    if (folder := settings.get("JOBDIR")) and Path(folder, FILE_NAME).exists():
        with in_one_sentence():
            raise StateError(
                f"The JOBDIR {folder} holds a ledger: go on with -s HTMLQ_LEDGER=1, or use another"
                " folder."
            )
    if idle := [name for name in FOR_THE_LEDGER if settings.get(name)]:
        logger.warning("Without HTMLQ_LEDGER, this spider ignores %s", ", ".join(idle))


def _ordinary_spider(crawler: Crawler) -> str | None:
    """Its name. `scrapy shell` has no spider yet, and a SiteSpider has its ledger."""
    is_trying = type(running_command()).__module__ in _COMMANDS_FOR_TRYING
    if crawler.spider is None or is_trying or hasattr(crawler, "_htmlq_setup"):
        return None
    return crawler.spider.name


def install(crawler: Crawler, name: str, make_client: Callable[[Any], Any] | None = None) -> Setup:
    settings = crawler.settings
    limits, tolerance = Limits.from_settings(settings), Tolerance.from_settings(settings)
    if not settings.get("HTMLQ_FRONTIER") and (folder := settings.get("JOBDIR")):
        _refuse_stock_state(Path(folder))
    _configure(settings)
    if has_rounds(settings):
        _configure_rounds(settings)
    responses_of(crawler)
    setup = Setup(limits, tolerance, store_for(settings, name), running_command(), make_client)
    crawler._htmlq_setup = setup  # type: ignore[attr-defined]
    crawler.signals.connect(setup.store.close, signals.engine_stopped)
    return setup


@contextmanager
def in_one_sentence() -> Iterator[None]:
    """Scrapy would bury a refusal in a traceback."""
    try:
        yield
    except (HtmlqError, ValueError) as error:
        logger.error("%s", error)
        raise error.with_traceback(None) from None


def _configure(settings: BaseSettings) -> None:
    settings.set("SCHEDULER", f"{_HERE}.components.Scheduler", settings.maxpriority())
    settings.set("RETRY_GIVE_UP_LOG_LEVEL", "DEBUG", "addon")  # the ledger has not given up
    downloader, spider = settings["DOWNLOADER_MIDDLEWARES"], settings["SPIDER_MIDDLEWARES"]
    downloader[f"{_HERE}.components.NetworkMiddleware"] = _NETWORK_PRIORITY
    if settings.get("HTMLQ_FRONTIER"):
        downloader[f"{_HERE}.shared_delay.SharedDelayMiddleware"] = LAST
    spider[f"{_HERE}.components.StartMiddleware"] = -LAST
    spider[f"{_HERE}.components.ExceptionMiddleware"] = LAST
    if settings.getint("DEPTH_LIMIT"):
        spider[f"{_HERE}.components.DepthLimitMiddleware"] = LAST - 1


def _configure_rounds(settings: BaseSettings) -> None:
    if not (settings.get("JOBDIR") or settings.get("HTMLQ_FRONTIER")):
        name = "HTMLQ_CHANGES" if settings.get("HTMLQ_CHANGES") else "HTMLQ_ROUND"
        raise ValueError(f"{name} needs a state that lasts: set JOBDIR or HTMLQ_FRONTIER")
    if uri := settings.get("HTMLQ_CHANGES"):
        add_feed_of_changes(settings, str(uri))
    add_archive_middleware(settings)


def _refuse_stock_state(folder: Path) -> None:
    if not (folder / FILE_NAME).exists() and any((folder / name).exists() for name in _STOCK_STATE):
        raise StateError(
            f"The JOBDIR {folder} was written by Scrapy without the ledger: finish that crawl"
            " without HTMLQ_LEDGER, or use another folder."
        )
