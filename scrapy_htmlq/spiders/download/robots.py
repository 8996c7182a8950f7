"""Gets each origin's robots.txt by RFC 9309, and keeps to its Crawl-delay.

Scrapy's middleware, or a project's subclass of it, still decides what the rules allow. On its own
it takes an error page, or no answer, for leave to request everything.
"""

from __future__ import annotations

import logging
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from scrapy import Request, signals
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.asyncio import sleep
from scrapy.utils.defer import maybe_deferred_to_future
from scrapy.utils.misc import build_from_crawler, load_object
from twisted.internet.defer import DeferredLock

from scrapy_htmlq.crawl.crawl import crawl_of
from scrapy_htmlq.download.answers import retry_after
from scrapy_htmlq.download.failures import RobotsUnreachable, describe, status_finding
from scrapy_htmlq.ledger.job import ASKED_FOR, ROLE, Role
from scrapy_htmlq.ledger.outcome import Outcome, Refusal
from scrapy_htmlq.plugin import internals
from scrapy_htmlq.spiders.requests import IDENTITY_META
from scrapy_htmlq.web.urls import host_of, http_url, origin_of

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.robotstxt import RobotParser

logger = logging.getLogger(__name__)

_KEPT_SECONDS = 24 * 3600
_SECONDS_TO_NEXT_REFRESH = 600  # after one has failed
_PARSED_BYTES = 2 * 1024 * 1024  # the RFC asks for 500 KiB
_META = {
    "dont_obey_robotstxt": True,
    "allow_offsite": True,  # the scope has decided
    "dont_retry": True,  # the next request asks again
    "download_maxsize": 32 * 1024 * 1024,
}


@dataclass(slots=True)
class _Origin:
    """What is known of one robots.txt."""

    rules: RobotParser | None = None
    expires: float = -math.inf
    failure: RobotsUnreachable | None = None
    lock: DeferredLock = field(default_factory=DeferredLock)


class RobotsExtension:
    """Gives Scrapy's middleware the rules for a request, or holds the request back."""

    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        if not settings.getbool("ROBOTSTXT_OBEY"):
            raise NotConfigured
        self._crawler, self._stats = crawler, crawler.stats
        self._parser = load_object(settings["ROBOTSTXT_PARSER"])
        self._agent, self._default_agent = settings["ROBOTSTXT_USER_AGENT"], settings["USER_AGENT"]
        self._origins: dict[str, _Origin] = defaultdict(_Origin)
        self._next_turns: dict[str, float] = {}
        crawler.signals.connect(self._open, signals.spider_opened)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _open(self) -> None:
        crawl = crawl_of(self._crawler)
        self._hosts, self._now = crawl.parts.hosts, crawl.engine.now
        internals.replace_robots_source(self._crawler, self._rules_for)
        if not crawl.ledger.shared:  # or else the workers take turns in the store
            internals.before_each_transfer(self._crawler, self._take_turn)

    async def _rules_for(self, request: Request) -> RobotParser | None:
        if (url := http_url(request.url)) is None:
            return None
        origin = self._origins[address := origin_of(url)]
        if origin.expires <= self._now():
            await self._refresh(origin, f"{address}/robots.txt", request)
        if origin.rules:
            agent = self._agent or request.headers.get("User-Agent") or self._default_agent or ""
            self._note_delay(host_of(url), origin.rules.crawl_delay(agent) or 0)
        return origin.rules

    async def _refresh(self, origin: _Origin, url: str, request: Request) -> None:
        """One request asks, and those that wait with it share its answer."""
        earlier = origin.failure
        await maybe_deferred_to_future(origin.lock.acquire())
        try:
            if origin.expires <= self._now() and origin.failure is earlier:
                origin.rules = await self._fetch(url, request)
                origin.expires, origin.failure = self._now() + _KEPT_SECONDS, None
        except RobotsUnreachable as failure:
            if origin.expires == -math.inf:
                origin.failure = failure
            else:  # yesterday's rules stand
                origin.expires = self._now() + _SECONDS_TO_NEXT_REFRESH
        finally:
            origin.lock.release()
        if origin.failure:
            raise origin.failure.with_traceback(None)

    async def _fetch(self, url: str, wanted: Request) -> RobotParser | None:
        """None if there is no robots.txt."""
        meta = {name: wanted.meta[name] for name in IDENTITY_META if name in wanted.meta}
        request = Request(url, NO_CALLBACK, meta=meta | _META | {ASKED_FOR: wanted.meta.get(ROLE)})
        internals.copy_proxy(wanted, request)
        self._stats.inc_value("robotstxt/request_count")
        try:
            response = await self._crawler.engine.download_async(request)
        except Exception as error:
            is_excluded = isinstance(error, Refusal) and error.outcome is Outcome.EXCLUDED
            if is_excluded or isinstance(error, IgnoreRequest):  # such as too many redirects
                return None
            self._stats.inc_value(f"robotstxt/exception_count/{type(error)}")
            raise RobotsUnreachable(describe(error)) from error
        status = response.status
        self._stats.inc_value("robotstxt/response_count")
        self._stats.inc_value(f"robotstxt/response_status_count/{status}")
        if status == 429 or status >= 500:
            raise RobotsUnreachable(
                status_finding(url, status).message, status, retry_after(response)
            )
        if status >= 300:
            return None
        body = response.body
        if len(body) > _PARSED_BYTES:
            body = body[:_PARSED_BYTES].rpartition(b"\n")[0]
        rules: RobotParser = build_from_crawler(self._parser, self._crawler, body)
        await self._crawler.signals.send_catch_log_async(
            signals.robots_parsed, robotparser=rules, request=wanted
        )
        return rules

    def _note_delay(self, host: str, seconds: float) -> None:
        health = self._hosts[host]
        if seconds > health.crawl_delay:  # http and https may differ
            logger.info("%s gets one request in %g s, its robots.txt's Crawl-delay", host, seconds)
            health.crawl_delay = seconds

    async def _take_turn(self, request: Request, slot: str, delay: Callable[[], float]) -> None:
        url = http_url(request.url)
        if url is None or request.meta.get(ROLE) == Role.RESOURCE:
            return
        if seconds := self._hosts[host := host_of(url)].crawl_delay:
            while (rest := self._next_turns.get(host, -math.inf) - self._now()) > 0:
                await sleep(rest)
            self._next_turns[host] = self._now() + seconds
