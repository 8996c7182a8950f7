"""Keeps passwords and custom headers where the user meant them to go."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from scrapy.http import Headers
from w3lib.http import basic_auth_header

from scrapy_htmlq.ledger.job import ROLE, Role
from scrapy_htmlq.spiders.client import site_of
from scrapy_htmlq.web.urls import host_of, http_url, keeps_origin

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler

_HARMLESS = {b"Accept", b"Accept-Language", b"Accept-Encoding", b"User-Agent"}
_FOR_THE_PROXY = b"Proxy-Authorization"
# Scrapy's redirect middleware has decided on these.
_OF_A_REDIRECT = {*_HARMLESS, _FOR_THE_PROXY, b"Content-Type", b"Referer"}
_ATTRIBUTES = ("http_user", "http_pass", "http_auth_domain")
_HOPS_SEEN = "htmlq_hops_seen"
# The others have their meta from a start request.
_WITH_OWN_META = (Role.CALLBACK, None)


class RedirectedHeadersMiddleware:
    """Takes its own headers off a request that Scrapy has redirected to another origin.

    It is the first middleware, so that the others add theirs afresh.
    """

    def process_request(self, request: Request) -> None:
        meta = request.meta
        hops, earlier = meta.get("redirect_times", 0), meta.get("redirect_urls")
        # A spider may copy a redirected response's meta to a new request.
        if not earlier or hops <= meta.get(_HOPS_SEEN, 0):
            return
        meta[_HOPS_SEEN] = hops
        source, target = http_url(earlier[-1]), http_url(request.url)
        if not (source and target and keeps_origin(source, target)):
            _keep_only(request.headers, _OF_A_REDIRECT)
            if not meta.get("http_auth_domain") or request.url.startswith("http:"):
                meta.pop("http_user", None)
                meta.pop("http_pass", None)


class CredentialsMiddleware:
    """Takes the project's credentials off requests that leave the site, or leave https."""

    def __init__(self, crawler: Crawler) -> None:
        self._scope, settings = site_of(crawler).scope, crawler.settings
        defaults = Headers(settings.getdict("DEFAULT_REQUEST_HEADERS"))
        self._custom = {name: values for name, values in defaults.items() if name not in _HARMLESS}
        self._login = _login(settings["HTTPAUTH_USER"], settings["HTTPAUTH_PASS"])
        self._login_has_domain = bool(settings["HTTPAUTH_DOMAIN"])
        user, password, domain = (getattr(crawler.spider, name, None) for name in _ATTRIBUTES)
        if user or password:
            self._login, self._login_has_domain = _login(user, password), bool(domain)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        meta, headers, scope = request.meta, request.headers, self._scope
        if (url := http_url(request.url)) is None:
            return
        if meta.get(ROLE) in (Role.PROBE, Role.VALIDATION):
            _keep_only(headers, {*_HARMLESS, _FOR_THE_PROXY})
            headers.update(meta.get("htmlq_headers", {}))
            return
        is_named = scope.is_named(host_of(url))
        is_downgrade = scope.is_downgrade(url, meta.get("redirect_urls", ()))
        if is_named and not is_downgrade:
            if login := scope.login_for(url):
                headers.setdefault("Authorization", login)
            return
        for name, values in self._custom.items():
            if headers.getlist(name) == values:
                headers.pop(name, None)
        logins = {self._login: self._login_has_domain}
        if meta.get(ROLE) not in _WITH_OWN_META:
            inherited = _login(meta.get("http_user"), meta.get("http_pass"))
            logins[inherited] = bool(meta.get("http_auth_domain"))
        sent = headers.get("Authorization")
        if sent and sent in logins and (is_downgrade or not logins[sent]):
            del headers["Authorization"]


def _login(user: Any, password: Any) -> bytes | None:
    return basic_auth_header(user or "", password or "") if user or password else None


def _keep_only(headers: Headers, names: set[bytes]) -> None:
    for name in headers.keys() - names:
        del headers[name]
