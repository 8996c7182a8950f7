"""How much of each body is read, and what is made of it."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakKeyDictionary

from scrapy import signals
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.exceptions import DownloadCancelledError, ResponseDataLossError, StopDownload
from scrapy.http import Headers, HtmlResponse, Response
from scrapy.responsetypes import responsetypes

from scrapy_htmlq.ledger.findings import BROKEN_LINK
from scrapy_htmlq.ledger.job import ROLE, WANTED_TYPES, Role
from scrapy_htmlq.ledger.outcome import Outcome, Refusal
from scrapy_htmlq.spiders.download.handlers import adjust_handlers
from scrapy_htmlq.spiders.download.pages import (
    SNIFFED_BYTES,
    is_html_by_content,
    is_html_by_headers,
    is_page,
    recast,
)
from scrapy_htmlq.web.compression import DamagedBody, codings_of, decompress
from scrapy_htmlq.web.content_type import content_type
from scrapy_htmlq.web.redirects import REDIRECT_STATUSES
from scrapy_htmlq.web.urls import http_url

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler

# A smaller body is cheaper to read than the connection is to replace.
_SMALL_BODY = 64 * 1024
_OWN_REDIRECTS = (Role.PAGE, Role.SITEMAP)  # no callback gets to see theirs
_WANTS_BODY = "htmlq_wants_body"
"""The meta key of a request that is made again, since its Location was not a redirect's."""
_MAY_BE_CUT = "htmlq_may_be_cut"
"""The meta key of a request whose body, if cut off, is judged here and not by the handler."""


class BodyMiddleware:
    """Abandons bodies that are of no use, decompresses the others, and refuses damaged ones.

    The headers arrive without their status, so a Location is taken for a redirect's at first.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler, settings = crawler, crawler.settings
        self._max_size = settings.getint("DOWNLOAD_MAXSIZE")
        self._decompresses = settings.getbool("COMPRESSION_ENABLED")
        self._fails_if_cut = settings.getbool("DOWNLOAD_FAIL_ON_DATALOSS")
        self._retries = settings.getbool("RETRY_ENABLED")
        self._sniffed: WeakKeyDictionary[Request, bytes] = WeakKeyDictionary()
        crawler.signals.connect(self._open, signals.spider_opened)
        crawler.signals.connect(self._on_headers, signals.headers_received)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        # A pipeline may download data: and s3: URLs.
        if ROLE in request.meta and http_url(request.url) is None:
            raise Refusal(BROKEN_LINK, "Not a valid http or https URL", None, Outcome.GONE)
        _take_back_leave_to_cut(request)  # Scrapy's redirects carry it on

    def process_response(self, request: Request, response: Response) -> Response | Request:
        role, is_redirect = request.meta.get(ROLE), response.status in REDIRECT_STATUSES
        is_cut = _take_back_leave_to_cut(request) and "dataloss" in response.flags
        if _is_unwanted(request, response.headers) or (is_redirect and role in _OWN_REDIRECTS):
            response.headers.pop("Content-Encoding", None)  # so nothing is decompressed
            return response
        if "download_stopped" in response.flags:
            if "cached" in response.flags:
                return request.replace(meta=request.meta | {"dont_cache": True})
            if _may_skip_body(request, response.headers):
                return request.replace(meta=request.meta | {_WANTS_BODY: True})
        if is_cut:
            if retry := self._retry(request):
                return retry
            if role != Role.SITEMAP:
                raise ResponseDataLossError
        if self._decompresses:
            response = self._decompressed(request, response)
        if role == Role.PAGE and not isinstance(response, HtmlResponse) and is_page(response):
            return recast(response, HtmlResponse)
        return response

    def _open(self) -> None:
        adjust_handlers(self._crawler)

    def _on_headers(self, headers: Headers, body_length: Any, request: Request) -> None:
        meta, length = request.meta, body_length if isinstance(body_length, int) else None
        may_be_cut = "Location" in headers or meta.get(ROLE) == Role.SITEMAP
        if may_be_cut and self._fails_if_cut and "download_fail_on_dataloss" not in meta:
            meta["download_fail_on_dataloss"], meta[_MAY_BE_CUT] = False, True
        if request.method == "HEAD" or (length is not None and length <= _SMALL_BODY):
            return
        if _is_unwanted(request, headers) or _may_skip_body(request, headers):
            raise StopDownload(fail=False)
        if meta.get(ROLE) == Role.PAGE and is_html_by_headers(headers) is None:
            if (length or 0) > self._limit(request):
                raise StopDownload(fail=False)
            if not codings_of(headers.getlist("Content-Encoding")):
                self._sniffed[request] = b""
                # Not sooner, since it is a cost on each chunk of every download.
                self._crawler.signals.connect(self._on_bytes, signals.bytes_received)

    def _on_bytes(self, data: bytes, request: Request) -> None:
        if (start := self._sniffed.pop(request, None)) is None:
            return
        if len(start := start + data) < SNIFFED_BYTES:
            self._sniffed[request] = start
        elif not is_html_by_content(request.url, start):
            raise StopDownload(fail=False)

    def _limit(self, request: Request) -> float:
        default = getattr(self._crawler.spider, "download_maxsize", self._max_size)
        return request.meta.get("download_maxsize", default) or math.inf

    def _retry(self, request: Request) -> Request | None:
        if not self._retries or request.meta.get("dont_retry") or self._crawler.spider is None:
            return None
        return get_retry_request(request, spider=self._crawler.spider, reason="dataloss")

    def _decompressed(self, request: Request, response: Response) -> Response:
        """In place of Scrapy's middleware, which passes off part of a damaged body as the whole."""
        if not (codings := codings_of(response.headers.getlist("Content-Encoding"))):
            return response
        limit, flags = self._limit(request), response.flags
        is_sitemap = request.meta.get(ROLE) == Role.SITEMAP  # any part of one is of use
        try:
            body = decompress(response.body, codings, limit)
        except DamagedBody as damage:
            is_excused = response.status >= 300 or {"dataloss", "download_stopped"} & {*flags}
            if not (is_excused or (is_sitemap and damage.start)):
                raise Refusal(BROKEN_LINK, str(damage), response.status) from None
            body, flags = damage.start, [*flags, "dataloss"]
        if len(body) > limit and not is_sitemap:
            raise DownloadCancelledError(f"{response} is over {limit} bytes when decompressed")
        self._crawler.stats.inc_value("httpcompression/response_bytes", len(body))
        self._crawler.stats.inc_value("httpcompression/response_count")
        del response.headers["Content-Encoding"]
        cls = responsetypes.from_args(response.headers, response.url, body=body)
        return recast(response, cls, body=body, flags=flags)


def _take_back_leave_to_cut(request: Request) -> bool:
    if had_leave := _MAY_BE_CUT in request.meta:
        del request.meta[_MAY_BE_CUT]
        request.meta.pop("download_fail_on_dataloss", None)
    return had_leave


def _is_unwanted(request: Request, headers: Headers) -> bool:
    role, wanted = request.meta.get(ROLE), request.meta.get(WANTED_TYPES)
    if wanted and content_type(headers.getlist("Content-Type")).essence in wanted:
        return False
    return role == Role.PROBE or (role == Role.PAGE and is_html_by_headers(headers) is False)


def _may_skip_body(request: Request, headers: Headers) -> bool:
    """Only of a request that can be made again."""
    is_ours = request.meta.get(ROLE) in _OWN_REDIRECTS and request.method == "GET"
    return is_ours and "Location" in headers and not request.meta.get(_WANTS_BODY)
