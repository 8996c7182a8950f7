"""What a SiteSpider needs of every download."""

from __future__ import annotations

import time
import zlib
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, cast

from scrapy import signals
from scrapy.downloadermiddlewares.robotstxt import RobotsTxtMiddleware
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, HtmlResponse, Response, XmlResponse
from w3lib.http import basic_auth_header

from scrapy_htmlq.plugin.response import wrap
from scrapy_htmlq.spiders.findings import BROKEN_LINK, Refusal
from scrapy_htmlq.spiders.jobs import PAGE, PROBE, ROLE, VALIDATION
from scrapy_htmlq.spiders.urls import host_of, http_url

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler

    from scrapy_htmlq.spiders.site import SiteSpider

_HTML_TYPES = (b"text/html", b"application/xhtml+xml")
_HARMLESS_HEADERS = (b"Accept", b"Accept-Language", b"Accept-Encoding", b"User-Agent")
# A smaller body is cheaper to read than the connection is to replace.
_SMALL_BODY = 64 * 1024
_CHUNK = 16 * 1024


class SiteMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        self._spider = cast("SiteSpider", crawler.spider)
        settings = crawler.settings
        self._max_size = settings.getint("DOWNLOAD_MAXSIZE")
        defaults = Headers(settings.getdict("DEFAULT_REQUEST_HEADERS"))
        login = settings.get("HTTPAUTH_USER") or "", settings.get("HTTPAUTH_PASS") or ""
        if any(login) and not settings.get("HTTPAUTH_DOMAIN"):
            defaults["Authorization"] = basic_auth_header(*login)
        self._private = {k: v for k, v in defaults.items() if k not in _HARMLESS_HEADERS}
        crawler.signals.connect(self._on_headers, signals.headers_received)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        url = http_url(request.url)
        if url is None:
            raise Refusal(BROKEN_LINK, "Not a valid http or https URL")
        # Of the requests that wait for a robots.txt, Scrapy 2.19 holds only two against it.
        if self._robots and not request.meta.get("dont_obey_robotstxt"):
            self._robots.process_request_2(await self._robots.robot_parser(request), request)
        self._set_credentials(request, url)

    @cached_property
    def _robots(self) -> RobotsTxtMiddleware | None:
        return self._spider.crawler.get_downloader_middleware(RobotsTxtMiddleware)

    def _set_credentials(self, request: Request, url: str) -> None:
        scope, headers = self._spider._scope, request.headers
        if request.meta.get(ROLE) in (PROBE, VALIDATION):
            for name in headers.keys() - {*_HARMLESS_HEADERS, b"Proxy-Authorization"}:
                del headers[name]
            headers.update(request.meta.get("htmlq_headers", {}))
        elif scope.is_named(host_of(url)):
            if login := scope.login_for(url):
                headers.setdefault("Authorization", login)
        else:
            for name, values in self._private.items():
                if headers.getlist(name) == values:
                    headers.pop(name, None)

    def process_response(self, request: Request, response: Response) -> Response:
        if response.status in (429, 503) and (seconds := _retry_after(request, response)):
            self._spider._scheduler.hold(request, min(seconds, self._spider._limits.retry_after))
        encodings = response.headers.getlist("Content-Encoding")
        if not encodings:
            return response
        if not response.body or _is_unwanted(request, response.headers):
            del response.headers["Content-Encoding"]  # so nothing is decompressed
        elif encodings[-1].lower().endswith(b"gzip") and response.status < 300:
            _check_gzip(response, request.meta.get("download_maxsize", self._max_size))
        return response

    def _on_headers(self, headers: Headers, body_length: Any, request: Request) -> None:
        is_small = isinstance(body_length, int) and 0 <= body_length <= _SMALL_BODY
        if not is_small and request.method != "HEAD" and _is_unwanted(request, headers):
            raise StopDownload(fail=False)


def as_page(response: Response) -> HtmlResponse | None:
    """The response if it is HTML. Scrapy goes by the URL's ending too, and trips on odd headers."""
    if not _may_be_html(response.headers):
        return None
    if isinstance(response, HtmlResponse):
        return response
    is_markup = response.body[:1024].lstrip().startswith(b"<")
    if response.headers.get("Content-Type") or (
        is_markup and not isinstance(response, XmlResponse)
    ):
        parts = {name: getattr(response, name) for name in Response.attributes}
        return wrap(HtmlResponse(**parts))
    return None


def _may_be_html(headers: Headers) -> bool:
    content_type = (headers.get("Content-Type") or b"").strip().lower()
    return not content_type or content_type.startswith(_HTML_TYPES)


def _is_unwanted(request: Request, headers: Headers) -> bool:
    role = request.meta.get(ROLE)
    return role == PROBE or (role == PAGE and not _may_be_html(headers))


def _retry_after(request: Request, response: Response) -> float:
    value = (response.headers.get("Retry-After") or b"").decode("latin-1").strip()
    try:
        moment = parsedate_tz(value)
        seconds = mktime_tz(moment) - time.time() if moment else float(value)
    except (ValueError, OverflowError):
        return float(2 ** request.meta.get("retry_times", 0)) if response.status == 429 else 0
    return seconds if seconds > 0 else 0


def _check_gzip(response: Response, max_size: int) -> None:
    """Scrapy passes off the readable part of a damaged body as the whole."""
    reader, size = zlib.decompressobj(wbits=31), 0
    try:
        for start in range(0, len(response.body), _CHUNK):
            size += len(reader.decompress(response.body[start : start + _CHUNK]))
            if reader.eof or 0 < max_size < size:  # Scrapy refuses the latter itself
                return
        problem = "it ends too early"
    except zlib.error as error:
        problem = str(error).rpartition(": ")[2]
    raise Refusal(BROKEN_LINK, f"Corrupt gzip body: {problem}", response.status)
