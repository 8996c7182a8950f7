"""A folder as the site of a crawl, for what only a crawl can do: remote links, Nu and rendering."""

from __future__ import annotations

import mimetypes
from typing import TYPE_CHECKING, Any, Self

from scrapy.http import Response
from scrapy.responsetypes import responsetypes

from scrapy_htmlq.check.folder.evidence import outside_finding, unread_finding
from scrapy_htmlq.check.folder.host import StaticHost, is_page, is_xhtml
from scrapy_htmlq.dom import LimitError
from scrapy_htmlq.ledger.job import ROLE, Role
from scrapy_htmlq.ledger.outcome import Outcome, Refusal
from scrapy_htmlq.spiders.client import site_of
from scrapy_htmlq.web.urls import host_of, http_url

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler

# Python's own table, so that no machine's configuration changes a result.
_TYPES = mimetypes.MimeTypes()


class FolderMiddleware:
    """Answers the requests for the spider's `folder`, which never reach the network."""

    def __init__(self, host: StaticHost, *, external: bool) -> None:
        self._host, self._external = host, external

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        spider: Any = crawler.spider
        return cls(spider.folder, external=site_of(crawler).policy.probes_remote_links)

    def process_request(self, request: Request) -> Response | None:
        url, role = http_url(request.url), request.meta.get(ROLE)
        if url is None or role == Role.VALIDATION:
            return None
        if self._host.holds(url):
            return self._answer(url, is_whole=role != Role.PAGE)
        if not self._external and host_of(url) == host_of(self._host.base_url):
            finding = outside_finding(url, self._host)
            raise Refusal(finding.kind, finding.message)
        return None

    def _answer(self, url: str, *, is_whole: bool) -> Response:
        file, location, _, status = self._host.answer(url)
        if location:
            return Response(url, status, {"Location": location})
        if file is None:
            return Response(url, 404)
        kind = _TYPES.guess_type(f"/{file}")[0] or "application/x-unknown"
        if is_page(file):
            kind = "application/xhtml+xml" if is_xhtml(file) else "text/html"
        is_read = is_whole or is_page(file) or kind in ("text/css", "image/svg+xml")
        try:
            body = self._host.read(file) if is_read else b""
        except (OSError, LimitError) as error:
            finding = unread_finding(url, error)
            raise Refusal(finding.kind, finding.message, outcome=Outcome.FAILED) from None
        return responsetypes.from_mimetype(kind)(url, 200, {"Content-Type": kind}, body)
