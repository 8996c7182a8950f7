"""A failed download, in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scrapy import exceptions
from scrapy.spidermiddlewares.httperror import HttpError
from twisted.web.http import RESPONSES

from scrapy_htmlq.plugin import internals
from scrapy_htmlq.spiders.findings import BROKEN_LINK, LIMIT, UNVERIFIED, Finding
from scrapy_htmlq.spiders.links.urls import http_url, without_password
from scrapy_htmlq.spiders.queue.outcome import Refusal

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.http import Response
    from scrapy.settings import BaseSettings

REDIRECT_STATUSES = (301, 302, 303, 307, 308)

_NAMES: dict[type, str] = {
    exceptions.DownloadConnectionRefusedError: "Connection refused",
    exceptions.CannotResolveHostError: "The host name cannot be resolved (DNS)",
    exceptions.ResponseDataLossError: "The connection closed before the body was complete",
}
_MESSAGE_LENGTH = 300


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
    location = response.headers.get("Location") or b""
    return "".join(chr(byte) if byte < 128 else f"%{byte:02X}" for byte in location)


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
    meta = request.meta if request else {}
    if internals.is_too_large(error):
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
    if name := _NAMES.get(type(error)):
        return name
    if isinstance(error, exceptions.IgnoreRequest):
        return without_password(str(error)) or "a middleware ignored the request"
    if isinstance(error, exceptions.DownloadFailedError):
        for reason in getattr(error.__cause__, "reasons", ()):
            cause = reason.value
            module = type(cause).__module__
            if module.startswith("OpenSSL") and cause.args and isinstance(cause.args[0], list):
                return f"TLS failure: {'; '.join(str(part[-1]) for part in cause.args[0])}"
            if module.startswith(("OpenSSL", "service_identity")):
                return f"TLS failure: {exception_text(cause)}"
            if module == "twisted.internet.error":
                return "The connection was reset or closed without an answer"
            return f"Not a valid HTTP response: {exception_text(cause)}"
    return exception_text(error)


def exception_text(error: BaseException) -> str:
    return without_password(f"{type(error).__name__}: {error}")[:_MESSAGE_LENGTH]
