"""What a download says of its page, its host and the session."""

from __future__ import annotations

import re
import time
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote
from zlib import crc32

from scrapy import Request
from scrapy.exceptions import DownloadFailedError
from scrapy.settings.default_settings import RETRY_EXCEPTIONS
from scrapy.spidermiddlewares.httperror import HttpError, HttpErrorMiddleware
from scrapy.utils.misc import load_object

from scrapy_htmlq.download.failures import (
    RobotsUnreachable,
    describe,
    redirect_target,
    status_finding,
)
from scrapy_htmlq.ledger.visit import Answer, Kind
from scrapy_htmlq.web.redirects import REDIRECT_STATUSES
from scrapy_htmlq.web.urls import HTTP, http_url

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.http import Response

_DENIALS = (401, 403)
_LOG_IN_NAME = re.compile(r"(?<![a-z])(?:log|sign)[-_]?[io]n(?![a-z])", re.IGNORECASE)
_WORD = re.compile(r"[^\W_]+")
_ENDING = re.compile(r"(?:/(?:index|default))?(?:\.\w+)?/*$")


class Answers:
    """Reads downloads. It gives None for one that says nothing of the host, or that is handled."""

    def __init__(self, crawler: Crawler, *, can_log_in: bool) -> None:
        self._crawler, self._can_log_in = crawler, can_log_in
        self._log_in_pages: set[str] = set()
        listed: Any = *RETRY_EXCEPTIONS, *crawler.settings.getlist("RETRY_EXCEPTIONS")
        self._network_errors = (DownloadFailedError, *map(load_object, listed))

    def note_log_in_page(self, url: str) -> None:
        if _parts(url)[0]:  # the home page may have the form, and much else leads there
            self._log_in_pages.add(url.partition("?")[0])

    def is_log_in_page(self, url: str) -> bool:
        return url.partition("?")[0] in self._log_in_pages or bool(
            _LOG_IN_NAME.search(_parts(url)[0])
        )

    def is_handled(self, request: Request, response: Response) -> bool:
        """Whether the request's callback gets a response of this status."""
        if 200 <= response.status < 300 or self._statuses is None:
            return True
        try:
            self._statuses.process_spider_input(response.replace(request=request))
        except HttpError:
            return False
        return True

    def of_error(self, url: str, error: BaseException) -> Answer | None:
        if not (isinstance(error, self._network_errors) and url.startswith(HTTP)):
            return None
        if isinstance(error, RobotsUnreachable) and error.status:
            return Answer(Kind.REFUSAL, "robots.txt", str(error), error.status, error.wait)
        return Answer(Kind.OUTAGE, type(error).__name__, describe(error))

    def of_failure(self, request: Request, response: Response) -> Answer | None:
        status = response.status
        if status < 400 or self.is_handled(request, response):
            return None
        wait = retry_after(response) if status == 429 or status >= 500 else None
        if status == 429 or wait is not None:
            kind = Kind.REFUSAL
        elif status in _DENIALS:
            kind = Kind.DENIAL
        else:
            kind = Kind.OUTAGE if status >= 500 else Kind.ERROR
        return Answer(kind, str(status), status_finding("", status).message, status, wait)

    def of_response(self, request: Request, response: Response, *, follows: bool) -> Answer | None:
        """`follows` says whether the crawl goes on to where a redirect leads."""
        status = response.status
        if not request.url.startswith(HTTP):
            return None
        if status in REDIRECT_STATUSES and follows:
            target = redirect_target(response.url, response)
            return self.of_redirect(request, target, status) if target else None
        if not 200 <= status < 300:
            return self.of_failure(request, response)
        has_body = request.method == "GET" and status == 200
        if not has_body or "download_stopped" in response.flags:
            return Answer(Kind.PAGE, "", status=status)
        checksum = f"{len(response.body)} {crc32(response.body):x}"
        return Answer(Kind.PAGE, checksum, "Pages have one and the same body", status)

    def of_redirect(self, request: Request, target: str, status: object) -> Answer:
        place = _without_echo(http_url(target) or target, request.url)
        code = status if isinstance(status, int) else None
        is_asked_for = self.is_log_in_page(request.url)
        if self._can_log_in and self.is_log_in_page(place) and not is_asked_for:
            page = place.partition("?")[0]
            return Answer(Kind.DENIAL, page, f"Redirected to the log-in page {page}", code)
        return Answer(Kind.REDIRECT, place, f"Redirected to {place}", code)

    @cached_property
    def _statuses(self) -> HttpErrorMiddleware | None:
        return self._crawler.get_spider_middleware(HttpErrorMiddleware)


def _without_echo(target: str, source: str) -> str:
    """As from /login?next=/a to /login: without what only names the URL that was asked for."""
    address, _, query = target.partition("?")
    path = unquote(f"/{source.split('/', 3)[-1]}".partition("?")[0].partition("#")[0])
    kept = [part for part in query.split("&") if part and path not in unquote(part)]
    return f"{address}?{'&'.join(kept)}" if kept else address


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
