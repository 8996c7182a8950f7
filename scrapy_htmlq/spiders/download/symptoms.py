"""Which answers and errors may be a host's or a session's, rather than a page's own."""

from __future__ import annotations

import re
import time
from email.utils import mktime_tz, parsedate_tz
from typing import TYPE_CHECKING

from scrapy import exceptions

from scrapy_htmlq.download.failures import (
    RobotsUnreachable,
    describe,
    redirect_target,
    status_finding,
)
from scrapy_htmlq.ledger.outcome import Refusal
from scrapy_htmlq.spiders.download.health import Symptom
from scrapy_htmlq.web.redirects import REDIRECT_STATUSES
from scrapy_htmlq.web.urls import http_url, key_of

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.http import Response

# Someone on this side has stopped these on purpose.
_DECISIONS = (
    Refusal,
    exceptions.IgnoreRequest,
    exceptions.DownloadCancelledError,
    exceptions.StopDownload,
)
_WORD = re.compile(r"[^\W_]+")
_ENDING = re.compile(r"(?:/(?:index|default))?(?:\.\w+)?/*$")


def symptom_of_error(error: BaseException) -> Symptom | None:
    if isinstance(error, RobotsUnreachable):
        return Symptom(str(error), error.status, error.status is not None, error.wait)
    return None if isinstance(error, _DECISIONS) else Symptom(describe(error))


def symptom_of(request: Request, response: Response) -> Symptom | None:
    status = response.status
    if status >= 400:
        wait = retry_after(response) if status == 429 or status >= 500 else None
        reason = status_finding("", status).message
        return Symptom(reason, status, status == 429 or wait is not None, wait)
    if place := diversion(request, response):
        return Symptom(f"Redirected to {place}", status)
    return None


def diversion(request: Request, response: Response) -> str:
    """Where a request was sent, without the query, unless that is the same page by another name."""
    if response.status in REDIRECT_STATUSES:
        target = redirect_target(response.url, response)
    else:
        target = followed_to(request, response)
    if target is None or keeps_name(request.url, target):
        return ""
    return target.partition("?")[0]


def followed_to(request: Request, response: Response) -> str | None:
    """Where the download handler has followed redirects to, as an API such as Zyte's does."""
    if response.url == request.url or not (url := http_url(response.url)):
        return None
    return None if key_of(url) == key_of(http_url(request.url) or "") else url


def keeps_name(url: str, target: str) -> bool:
    """As from /a to /a/, or from /post/5 to /post/5/title; not to /login?next=/a."""
    (path, query), (new_path, new_query) = _parts(url), _parts(target)
    name = set(_WORD.findall(path.rpartition("/")[2]))
    is_named = name <= set(_WORD.findall(new_path)) if name else new_path == path
    return is_named and set(query.split("&")) - {""} <= set(new_query.split("&"))


def _parts(url: str) -> tuple[str, str]:
    path, _, query = url.lower().split("/", 3)[-1].partition("?")
    return _ENDING.sub("", f"/{path}"), query


def retry_after(response: Response) -> float | None:
    value = (response.headers.get("Retry-After") or b"").decode("latin-1").strip()
    try:
        moment = parsedate_tz(value)
        seconds = mktime_tz(moment) - time.time() if moment else float(value)
    except (ValueError, OverflowError):
        return None
    return seconds if seconds > 0 else 0
