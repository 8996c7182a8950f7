"""Carries out what `Backoff` decides. Scrapy's RetryMiddleware still makes the retries."""

from __future__ import annotations

import time
from email.utils import mktime_tz, parsedate_tz
from typing import TYPE_CHECKING

from scrapy import exceptions

from scrapy_htmlq.spiders.download.backoff import Backoff, Verdict
from scrapy_htmlq.spiders.findings import UNVERIFIED, Refusal
from scrapy_htmlq.spiders.links.urls import host_of, http_url

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.http import Response

    from scrapy_htmlq.spiders.download.host_queues import Lanes
    from scrapy_htmlq.spiders.queue.frontier import Visit
    from scrapy_htmlq.spiders.site import SiteSpider

HOST_STATUSES = (429, 502, 503, 504, 521, 522, 523, 524)
_HOST_ERRORS = (
    exceptions.CannotResolveHostError,
    exceptions.DownloadConnectionRefusedError,
    exceptions.DownloadFailedError,
    exceptions.DownloadTimeoutError,
)


class Retries:
    def __init__(self, spider: SiteSpider, lanes: Lanes) -> None:
        self._lanes = lanes
        self._frontier = spider._htmlq_frontier
        self._limits = spider._htmlq_limits
        self._backoff = Backoff(self._limits)
        self._is_enabled = spider.settings.getbool("RETRY_ENABLED")
        self._times = spider.settings.getint("RETRY_TIMES")

    def before(self, visit: Visit | None) -> None:
        """Raises Refusal if the host is not to be asked any more."""
        if visit and (status := self._backoff.abandoned_for(visit.job.host)):
            visit.is_postponed = True
            message = f"Not requested: its host keeps answering {status} (HTMLQ_MAX_OUTAGE)"
            raise Refusal(UNVERIFIED, message, status)

    def on_response(self, request: Request, visit: Visit | None, response: Response) -> None:
        if "cached" in response.flags:
            return
        if response.status in HOST_STATUSES:
            self._on_failure(request, visit, response.status, _retry_after(response))
        elif visit:
            self._backoff.answered(visit.job.host)
            self._lanes.widen(request)

    def on_error(self, request: Request, visit: Visit | None, error: Exception) -> None:
        if isinstance(error, _HOST_ERRORS):
            self._on_failure(request, visit, None, None)

    def requeue(self, visit: Visit, request: Request, again: Request) -> None:
        """Put what a middleware gave in place of a response into the job's lane."""
        verdict, visit.verdict = visit.verdict, None
        if not verdict and again.meta.get("retry_times", 0) > request.meta.get("retry_times", 0):
            verdict = self._backoff.page_failed(visit.tries)
        verdict = verdict or Verdict()
        self._lanes.push(visit.job.host, again, delay=verdict.delay, first=verdict.goes_first)

    def _on_failure(
        self, request: Request, visit: Visit | None, status: int | None, wait: float | None
    ) -> None:
        meta, sent = request.meta, self._lanes.sent_at(request)
        allowed = meta.get("max_retry_times")
        allowed = self._times if allowed is None else allowed
        is_retried = self._is_enabled and allowed and not meta.get("dont_retry")
        if visit is None or sent is None or not is_retried:
            seconds = float(status == 429) if wait is None else wait
            self._hold(request, min(seconds, self._limits.retry_after))
            return
        job = visit.job
        verdict = self._backoff.host_failed(job.host, job.key, visit.tries, sent, status, wait)
        visit.verdict = verdict
        self._hold(request, verdict.hold)
        if verdict.is_host_down:
            meta["dont_retry"] = visit.is_postponed = True
            self._lanes.open_wide(job.host)  # or each last try would take a hold of its own
        elif verdict.is_excused:
            meta["max_retry_times"] = allowed + 1
            self._lanes.narrow(job.host)

    def _hold(self, request: Request, seconds: float) -> None:
        """Send nothing to a request's host for a while, from any worker."""
        if seconds and (url := http_url(request.url)):
            self._lanes.hold(host_of(url), request, seconds)
            holds = self._frontier.write().holds
            holds[host_of(url)] = max(seconds, holds.get(host_of(url), 0))


def _retry_after(response: Response) -> float | None:
    value = (response.headers.get("Retry-After") or b"").decode("latin-1").strip()
    try:
        moment = parsedate_tz(value)
        seconds = mktime_tz(moment) - time.time() if moment else float(value)
    except (ValueError, OverflowError):
        return None
    return seconds if seconds > 0 else 0
