"""A failed download, in words."""

from __future__ import annotations

import ssl
from collections.abc import Iterator
from typing import TYPE_CHECKING

from scrapy import exceptions
from scrapy.spidermiddlewares.httperror import HttpError
from twisted.web.http import RESPONSES

from scrapy_htmlq.ledger.findings import BROKEN_LINK, LIMIT, UNVERIFIED, Finding, exception_text
from scrapy_htmlq.ledger.outcome import Refusal
from scrapy_htmlq.plugin import internals
from scrapy_htmlq.web.heads import HeadTooLarge
from scrapy_htmlq.web.redirects import REDIRECT_STATUSES, location_reference
from scrapy_htmlq.web.urls import http_url, without_password

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.http import Response
    from scrapy.settings import BaseSettings

_NAMES: dict[type, str] = {
    exceptions.DownloadConnectionRefusedError: "Connection refused",
    exceptions.CannotResolveHostError: "The host name cannot be resolved (DNS)",
    exceptions.DownloadTimeoutError: "Timed out (DOWNLOAD_TIMEOUT)",
    exceptions.ResponseDataLossError: "The connection closed before the body was complete",
}
# Twisted's and aiohttp's, by name so that neither has to be imported.
_HANG_UPS = ("ConnectionDone", "ConnectionLost", "ConnectionAborted", "ServerDisconnectedError")
_MOST_CAUSES = 10


class RobotsUnreachable(exceptions.DownloadFailedError):
    """A request is not made, since its robots.txt gave an error or no answer."""

    def __init__(self, why: str, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(f"robots.txt is unreachable: {why}")
        self.status, self.wait = status, wait


def status_finding(url: str, status: int) -> Finding:
    return Finding(
        BROKEN_LINK, url, status, f"{status} {RESPONSES.get(status, b'').decode()}".strip()
    )


def redirect_target(url: str, response: Response) -> str | None:
    return http_url(location, url) if (location := _location(response)) else None


def redirect_finding(url: str, response: Response) -> Finding:
    """For a redirect without a target."""
    status, shown = response.status, without_password(_location(response))[:200]
    if not shown:
        return Finding(BROKEN_LINK, url, status, f"{status} without a Location header")
    message = f"Redirects to {shown}, which is not a valid http or https URL"
    return Finding(BROKEN_LINK, url, status, message)


def _location(response: Response) -> str:
    return location_reference(response.headers.get("Location") or b"")


def response_finding(url: str, response: Response) -> Finding:
    if response.status in REDIRECT_STATUSES and not redirect_target(url, response):
        return redirect_finding(url, response)
    finding = status_finding(url, response.status)
    if response.status == 429:
        return Finding(UNVERIFIED, url, 429, f"Could not verify: {finding.message}")
    return finding


def failure_finding(
    url: str, error: BaseException, request: Request | None, settings: BaseSettings
) -> Finding:
    if isinstance(error, Refusal):
        return Finding(error.kind, url, error.status, error.message)
    if isinstance(error, HttpError):
        return response_finding(url, error.response)
    if isinstance(error, RobotsUnreachable) and error.status:
        return Finding(UNVERIFIED, url, error.status, f"Could not verify: {error}")
    meta = request.meta if request else {}
    if isinstance(error, exceptions.DownloadCancelledError):
        size = meta.get("download_maxsize", settings.getint("DOWNLOAD_MAXSIZE"))
        message = f"The body is larger than {size:,} bytes (DOWNLOAD_MAXSIZE)"
        return Finding(LIMIT, url, None, message)
    if internals.is_too_many_redirects(error):
        return Finding(BROKEN_LINK, url, None, "Too many redirects (REDIRECT_MAX_TIMES)")
    if isinstance(error, exceptions.IgnoreRequest):
        return Finding(UNVERIFIED, url, None, f"Could not verify: {describe(error)}")
    if isinstance(error, exceptions.DownloadTimeoutError):
        seconds = float(meta.get("download_timeout", 0))
        return Finding(BROKEN_LINK, url, None, f"Timed out after {seconds:g} s (DOWNLOAD_TIMEOUT)")
    return Finding(BROKEN_LINK, url, None, describe(error))


def describe(error: BaseException) -> str:
    """In the same words, whichever download handler failed."""
    if isinstance(error, RobotsUnreachable):
        return str(error)
    if isinstance(error, exceptions.IgnoreRequest):
        return without_password(str(error)) or "a middleware ignored the request"
    causes = list(_causes(error))
    if problem := next(filter(None, map(_tls_problem, causes)), None):
        return f"TLS failure: {problem}"
    if name := _NAMES.get(type(error)):
        return name
    if not isinstance(error, exceptions.DownloadFailedError) or not causes:
        return exception_text(error)
    cause = causes[-1]
    if isinstance(cause, OSError) or type(cause).__name__ in _HANG_UPS:
        return "The connection was reset or closed without an answer"
    why = str(cause) if isinstance(cause, HeadTooLarge) else exception_text(cause)
    return f"Not a valid HTTP response: {why}"


def _causes(error: BaseException) -> Iterator[BaseException]:
    """From the outermost in. Twisted keeps its own as `reasons`, the main one first."""
    for _ in range(_MOST_CAUSES):
        if reasons := getattr(error, "reasons", None):
            yield from (getattr(reason, "value", reason) for reason in reversed(reasons))
            return
        if (cause := error.__cause__ or error.__context__) is None:
            return
        yield (error := cause)


def _tls_problem(error: BaseException) -> str | None:
    if isinstance(error, ssl.SSLError) and getattr(error, "reason", None):
        detail = getattr(error, "verify_message", None)
        return error.reason.replace("_", " ").lower() + (f": {detail}" if detail else "")
    module = type(error).__module__
    if module.startswith("OpenSSL") and error.args and isinstance(error.args[0], list):
        return "; ".join(str(part[-1]) for part in error.args[0])
    return exception_text(error) if module.startswith(("OpenSSL", "service_identity")) else None
