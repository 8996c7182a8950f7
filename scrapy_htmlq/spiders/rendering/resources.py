"""Downloads what a page asks for, through Scrapy."""

from __future__ import annotations

import asyncio
from base64 import b64decode
from collections import OrderedDict
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from scrapy import Request
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.http.request import NO_CALLBACK

from scrapy_htmlq.ledger.findings import UNVERIFIED
from scrapy_htmlq.ledger.job import ROLE, Role
from scrapy_htmlq.ledger.outcome import Refusal
from scrapy_htmlq.plugin import internals
from scrapy_htmlq.spiders.rendering.options import RENDER_SLOT
from scrapy_htmlq.spiders.requests import size_limit
from scrapy_htmlq.web.urls import host_of, origin_of

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.http import Response

    from scrapy_htmlq.spiders.links.scope import Scope
    from scrapy_htmlq.spiders.policy import Policy

_KEPT_BYTES = 64 * 2**20
_BYTES_PER_ENTRY = 4096
_META = {
    ROLE: Role.RESOURCE,
    "download_slot": RENDER_SLOT,
    "autothrottle_dont_adjust_delay": True,
    "allow_offsite": True,
    "verbatim_url": True,
    "dont_retry": True,
    # The browser does these two, and asks again for each hop.
    "dont_redirect": True,
    "dont_merge_cookies": True,
}


class Resources:
    """Makes a page's requests with the crawl's scope, credentials, proxy and limits."""

    def __init__(self, crawler: Crawler, scope: Scope, policy: Policy) -> None:
        self._crawler, self._scope, self._policy = crawler, scope, policy
        self.settings = crawler.settings
        self._meta = _META | size_limit(crawler)
        self._cookies = self._crawler.get_downloader_middleware(CookiesMiddleware)
        self._kept: OrderedDict[str, Response] = OrderedDict()
        self._kept_bytes = 0
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def is_local(self, url: str) -> bool:
        return self._scope.is_local(host_of(self._scope.relocate(url)))

    def is_denied(self, url: str) -> bool:
        return self._scope.denies(url)

    def request_for(self, url: str, asked: dict[str, Any], page: Request) -> Request:
        """`asked` is the browser's own request. Raises Refusal for one that is not to be made."""
        url = self._scope.relocate(url)
        policy, is_local = self._policy, self.is_local(url)
        if not is_local and policy.is_thorough and not policy.probes_remote_links:
            message = "Pages were rendered without this, since it is on another site (--external)"
            raise Refusal(UNVERIFIED, message)
        parts = asked.get("postDataEntries", ())
        request = Request(
            url,
            NO_CALLBACK,
            method=asked["method"],
            headers=asked["headers"],
            body=b"".join(b64decode(part.get("bytes", "")) for part in parts),
            meta=self._meta | {"dont_obey_robotstxt": not is_local, "dont_cache": bool(parts)},
        )
        if origin_of(url) == origin_of(page.url):
            if login := page.headers.get("Authorization"):
                request.headers.setdefault("Authorization", login)
            if not self._has_jar(page) and (given := page.headers.get("Cookie")):
                own = request.headers.getlist("Cookie")
                request.headers["Cookie"] = b"; ".join([given, *own])
        internals.copy_proxy(page, request)
        return request

    async def download(self, request: Request) -> Response:
        self._crawler.stats.inc_value("htmlq/render/requests")
        return await self._crawler.engine.download_async(request)

    async def download_once(self, request: Request) -> Response:
        """For the scripts and styles that pages share, since each page has a new profile."""
        key = f"{request.headers.get('Origin')!r} {request.url}"
        async with self._locks.setdefault(key, asyncio.Lock()):
            if key in self._kept:
                self._kept.move_to_end(key)
                return self._kept[key]
            response = await self.download(request)
            rules = b" ".join(response.headers.getlist("Cache-Control")).lower()
            if response.status in (200, 301, 308) and b"no-store" not in rules:
                self._keep(key, response)
            return response

    def cookies_for(self, page: Request) -> list[Any]:
        """The crawl's cookies, as Playwright takes them."""
        if self._cookies is None or not self._has_jar(page):
            return []
        host = urlsplit(page.url).hostname
        return [
            {
                "name": cookie.name,
                "value": cookie.value or "",
                # Python's jar gives this ending to a name without dots.
                "domain": host if cookie.domain == f"{host}.local" else cookie.domain,
                "path": cookie.path,
                "secure": bool(cookie.secure),
                "httpOnly": "httponly" in map(str.lower, vars(cookie)["_rest"]),
            }
            for cookie in self._cookies.jars[page.meta.get("cookiejar")]
            if not cookie.is_expired()
        ]

    def _has_jar(self, page: Request) -> bool:
        return self._cookies is not None and not page.meta.get("dont_merge_cookies")

    def _keep(self, key: str, response: Response) -> None:
        self._kept[key] = response
        self._kept_bytes += len(response.body) + _BYTES_PER_ENTRY
        while self._kept_bytes > _KEPT_BYTES:
            self._kept_bytes -= len(self._kept.popitem(last=False)[1].body) + _BYTES_PER_ENTRY
