"""What a SiteSpider needs of every download."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from scrapy import signals
from scrapy.downloadermiddlewares.robotstxt import RobotsTxtMiddleware
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, Response
from w3lib.http import basic_auth_header

from scrapy_htmlq.plugin import internals
from scrapy_htmlq.spiders.crawl import crawl_of
from scrapy_htmlq.spiders.download.compression import check_body
from scrapy_htmlq.spiders.download.pages import may_be_html
from scrapy_htmlq.spiders.findings import BROKEN_LINK
from scrapy_htmlq.spiders.links.urls import host_of, http_url
from scrapy_htmlq.spiders.queue.job import ROLE, WANTED_TYPES, Role
from scrapy_htmlq.spiders.queue.outcome import GONE_STATUSES, Outcome, Refusal
from scrapy_htmlq.spiders.queue.requests import REFRESH
from scrapy_htmlq.web.content_type import content_type

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler

_HARMLESS_HEADERS = (b"Accept", b"Accept-Language", b"Accept-Encoding", b"User-Agent")
# A smaller body is cheaper to read than the connection is to replace.
_SMALL_BODY = 64 * 1024


class SiteMiddleware:
    """Keeps credentials on the site, abandons unwanted bodies, and refuses damaged ones."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler, self._scope = crawler, crawl_of(crawler).scope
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
            if ROLE in request.meta:  # a pipeline may download data: and s3: URLs
                raise Refusal(BROKEN_LINK, "Not a valid http or https URL", None, Outcome.GONE)
            return
        # Of the requests that wait for a robots.txt, Scrapy 2.19 holds only two against it.
        if self._robots and not request.meta.get("dont_obey_robotstxt"):
            self._robots.process_request_2(await self._robots.robot_parser(request), request)
        self._set_credentials(request, url)

    @cached_property
    def _robots(self) -> RobotsTxtMiddleware | None:
        return self._crawler.get_downloader_middleware(RobotsTxtMiddleware)

    def _set_credentials(self, request: Request, url: str) -> None:
        scope, headers = self._scope, request.headers
        if request.meta.get(ROLE) in (Role.PROBE, Role.VALIDATION):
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

    def process_response(self, request: Request, response: Response) -> Response | Request:
        is_stub = "cached" in response.flags and "download_stopped" in response.flags
        if is_stub and not _is_unwanted(request, response.headers):
            return request.replace(meta=request.meta | {"dont_cache": True})
        encodings = response.headers.getlist("Content-Encoding")
        if not encodings:
            return response
        if not response.body or _is_unwanted(request, response.headers):
            del response.headers["Content-Encoding"]  # so nothing is decompressed
        elif response.status < 300:
            check_body(response, request.meta.get("download_maxsize", self._max_size))
        return response

    def _on_headers(self, headers: Headers, body_length: Any, request: Request) -> None:
        is_small = isinstance(body_length, int) and 0 <= body_length <= _SMALL_BODY
        if not is_small and request.method != "HEAD" and _is_unwanted(request, headers):
            raise StopDownload(fail=False)


class CacheGuard:
    """Keeps out of the HTTP cache what a later request must not get in place of the real thing."""

    def process_request(self, request: Request) -> None:
        """A request that was turned away has passed the cache by. Its answer replaces that one."""
        if request.meta.pop(REFRESH, False):
            del request.meta["dont_cache"]

    def process_response(self, request: Request, response: Response) -> Response:
        is_failure = response.status >= 400 and response.status not in GONE_STATUSES
        # With a stale copy at hand, the cache's policy may answer a failure with that.
        is_passing = is_failure and "cached_response" not in request.meta
        if is_passing or "download_stopped" in response.flags:
            internals.keep_out_of_cache(request)
        return response


def _is_unwanted(request: Request, headers: Headers) -> bool:
    role, wanted = request.meta.get(ROLE), request.meta.get(WANTED_TYPES)
    if wanted and content_type(headers.getlist("Content-Type")).essence in wanted:
        return False
    return role == Role.PROBE or (role == Role.PAGE and not may_be_html(headers))
