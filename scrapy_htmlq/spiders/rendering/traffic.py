"""Answers the requests of one tab.

It speaks the DevTools protocol, since Playwright's own routes neither see the later hops of a
redirect nor hold their answers to the same-origin policy.
"""

from __future__ import annotations

import asyncio
from base64 import b64decode, b64encode
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from time import monotonic
from typing import TYPE_CHECKING, Any

from scrapy.exceptions import DownloadTimeoutError
from scrapy.http import Headers, Response

from scrapy_htmlq.dom.parsing.encoding import web_encoding
from scrapy_htmlq.download.failures import failure_finding, response_finding, status_finding
from scrapy_htmlq.ledger.findings import BROKEN_LINK, UNVERIFIED, Finding
from scrapy_htmlq.plugin.decoding import is_xhtml
from scrapy_htmlq.web.urls import http_url

if TYPE_CHECKING:
    from playwright.async_api import CDPSession
    from scrapy import Request

    from scrapy_htmlq.spiders.rendering.resources import Resources
    from scrapy_htmlq.spiders.rendering.result import Rendering

_SHARED = ("Script", "Stylesheet")
_DATA = ("XHR", "Fetch")
_DOWNLOADED = (*_SHARED, *_DATA, "Preflight", "Other")
_NOT_PASSED_ON = (b"Content-Length", b"Content-Disposition", b"Transfer-Encoding")
_MOST_REQUESTS = 2000
_AT_ONCE = 6
# A page that asks this often for the same thing is polling, which is no reason to wait on.
_POLLING = 3
# It stands for every image, so that handlers see them load and put no fallback in their place.
_PIXEL = Response(
    "about:blank",
    headers={"Content-Type": "image/gif", "Access-Control-Allow-Origin": "*"},
    body=b64decode("R0lGODlhAQABAIAAAAAAAAAAACH5BAEAAAAALAAAAAABAAEAAAICRAEAOw=="),
)


class Traffic:
    """Intercepts one tab's requests, and answers each from Scrapy or not at all."""

    def __init__(
        self, resources: Resources, page: Request, rendering: Rendering, deadline: float
    ) -> None:
        self.last_active = monotonic()
        self.awaited = 0
        self._resources = resources
        self._page = page
        self._rendering = rendering
        self._deadline = deadline
        self._main_frame: str | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._asked: Counter[tuple[str, str]] = Counter()
        self._count = 0
        self._is_closed = False

    async def intercept(self, session: CDPSession) -> None:
        self._session = session
        session.on("Fetch.requestPaused", self._on_request)
        await session.send("Fetch.enable")

    def close(self) -> None:
        self._is_closed = True
        for task in self._tasks:
            task.cancel()

    def _on_request(self, event: dict[str, Any]) -> None:
        if not self._is_closed:
            task = asyncio.create_task(self._answer(event))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _answer(self, event: dict[str, Any]) -> None:
        request = {"requestId": event["requestId"]}
        response = await self._response_to(event)
        with suppress(Exception):  # the tab is gone, or Chromium finds fault with a header
            if response is not None:
                await self._session.send("Fetch.fulfillRequest", request | _for_browser(response))
                return
        with suppress(Exception):
            # An aborted navigation leaves the page as it is; a failed one puts an error there.
            reason = "Aborted" if event["resourceType"] == "Document" else "Failed"
            await self._session.send("Fetch.failRequest", request | {"errorReason": reason})

    async def _response_to(self, event: dict[str, Any]) -> Response | None:
        kind, asked = event["resourceType"], event["request"]
        url = http_url(asked["url"])
        if kind == "Document":
            if self._main_frame is None:
                self._main_frame = event["frameId"]
                return self._document()
            if event["frameId"] == self._main_frame and asked["method"] == "GET":
                self._rendering.add_destination(asked["url"])
            return None  # frames and navigations are links, crawled in their turn
        if kind == "Image" or asked["headers"].get("Accept", "").startswith("image/"):
            return _PIXEL
        is_prefetch = "Sec-Purpose" in asked["headers"]
        if url is None or kind not in _DOWNLOADED or is_prefetch or self._resources.is_denied(url):
            return None
        self._count += 1
        if self._count > _MOST_REQUESTS:
            self._rendering.note_cut(f"Only its first {_MOST_REQUESTS:,} requests were answered")
            return None
        self._asked[key := (url, asked.get("postData", ""))] += 1
        is_awaited = self._asked[key] < _POLLING
        self.awaited += is_awaited
        try:
            return await self._download(url, kind, asked)
        finally:
            if is_awaited:
                self.awaited -= 1
                self.last_active = monotonic()

    def _document(self) -> Response:
        served = self._rendering.served
        headers = Headers(served.headers)
        kind = "application/xhtml+xml" if is_xhtml(served) else "text/html"
        headers["Content-Type"] = f"{kind}; charset={web_encoding(served.encoding) or 'utf-8'}"
        body = served.body if web_encoding(served.encoding) else served.text.encode()
        return Response(served.url, headers=headers, body=body)

    async def _download(self, url: str, kind: str, asked: dict[str, Any]) -> Response | None:
        resources, request = self._resources, self._page
        try:
            request = resources.request_for(url, asked, self._page)
            async with self._turns:
                request.meta["download_timeout"] = max(round(self._deadline - monotonic()), 1)
                download = resources.download_once if kind in _SHARED else resources.download
                response = await download(request)
        except Exception as error:
            finding = failure_finding(url, error, request, resources.settings)
            if isinstance(error, DownloadTimeoutError) and kind in _DATA:  # a long poll, perhaps
                message = "Pages were rendered without this, since it gave no answer in time"
                finding = replace(finding, kind=UNVERIFIED, message=message)
            self._miss(kind, finding)
            return None
        # To a request for data, 401 or 404 is often an answer that the script expects.
        if response.status >= (400 if kind == "Script" else 500) or response.status == 429:
            self._miss(kind, response_finding(url, response))
        return response

    def _miss(self, kind: str, finding: Finding) -> None:
        has_failed = finding.kind == BROKEN_LINK or finding.status == 429
        if kind == "Script":
            self._rendering.scripts.add(finding.url)
        elif kind in _DATA and finding.kind == UNVERIFIED:
            finding = replace(finding, url=finding.url.partition("?")[0])  # the reason is the same
        elif kind not in _DATA or not self._resources.is_local(finding.url):
            return
        self._rendering.missed[finding.url] = finding
        if kind in _DATA and has_failed and self._resources.is_local(finding.url):
            self._rendering.failed_data = self._rendering.failed_data or finding


def _for_browser(response: Response) -> dict[str, Any]:
    lines = [
        b"%b: %b" % (name, value)
        for name, values in response.headers.items()
        for value in values
        if name not in _NOT_PASSED_ON
    ]
    return {
        "responseCode": response.status,
        "responsePhrase": status_finding("", response.status).message.partition(" ")[2] or "-",
        "binaryResponseHeaders": b64encode(b"\0".join(lines)).decode(),
        "body": b64encode(response.body).decode(),
    }
