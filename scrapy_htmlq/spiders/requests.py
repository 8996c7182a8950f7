"""From jobs to the requests that Scrapy downloads, and back to what the spider yielded."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.http import Response
from scrapy.spidermiddlewares.referer import RefererMiddleware

from scrapy_htmlq.ledger.findings import BROKEN_LINK, ERROR, UNVERIFIED, exception_text
from scrapy_htmlq.ledger.job import ROLE, Job, Role
from scrapy_htmlq.ledger.outcome import Outcome, Refusal
from scrapy_htmlq.ledger.requests import load_request
from scrapy_htmlq.spiders.links.sitemaps import MAX_SITEMAP_SIZE
from scrapy_htmlq.web.redirects import REDIRECT_STATUSES
from scrapy_htmlq.web.urls import host_of

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

    from scrapy_htmlq.crawl.parts import Parts
    from scrapy_htmlq.ledger.visit import Visit
    from scrapy_htmlq.spiders.policy import Hooks

_MOST_PAGE_BYTES = 32 * 1024 * 1024
_SECONDS_FOR_A_PROBE = 30
_PROBE_META = {"dont_retry": True, "dont_merge_cookies": True, "dont_obey_robotstxt": True}
# Who is asking. A request with a callback of its own inherits no other meta.
IDENTITY_META = ("proxy", "cookiejar", "impersonate")
# What a spider takes over from us and from the downloader when it copies a response's meta.
_ADDED_META = (
    *("handle_httpstatus_list", "redirect_urls", "redirect_reasons", "allow_offsite"),
    *("download_slot", "download_latency", "download_timeout", "download_maxsize"),
)


def size_limit(crawler: Crawler) -> dict[str, Any]:
    """The meta that holds a page to our own limit, unless the project has set one."""
    is_set = crawler.settings.getpriority("DOWNLOAD_MAXSIZE")
    is_set = is_set or hasattr(crawler.spider, "download_maxsize")
    return {} if is_set else {"download_maxsize": _MOST_PAGE_BYTES}


class Requests:
    """Builds each job's request."""

    def __init__(
        self,
        parts: Parts,
        hooks: Hooks,
        callback: Callable[..., Any],
        errback: Callable[..., Any],
    ) -> None:
        crawler, self._originals = parts.crawler, parts.intake.originals
        self._crawler, self._hooks, spider = crawler, hooks, crawler.spider
        self._callback, self._errback = callback, errback
        self._spider: Any = spider
        settings = crawler.settings
        allowed = settings.getlist("HTTPERROR_ALLOWED_CODES")
        allowed = getattr(spider, "handle_httpstatus_list", allowed)
        self._statuses = (*REDIRECT_STATUSES, *map(int, allowed))
        self._allows_all = settings.getbool("HTTPERROR_ALLOW_ALL")
        self._limits = size_limit(crawler)
        given = getattr(spider, "download_maxsize", settings.getint("DOWNLOAD_MAXSIZE"))
        self._sitemap_limit = MAX_SITEMAP_SIZE if self._limits else given
        self._probe_meta: dict[str, Any] = _PROBE_META
        if not settings.getpriority("DOWNLOAD_TIMEOUT"):
            self._probe_meta = _PROBE_META | {"download_timeout": _SECONDS_FOR_A_PROBE}

    def build(self, visit: Visit) -> Request:
        """Raises Refusal for a job that is not to be requested."""
        request = self._prepared(visit)
        visit.errback, request.errback = request.errback, self._errback
        meta, job = request.meta, visit.job
        meta[ROLE] = Role.CALLBACK if request.callback else job.role
        if not request.callback:
            request.callback = self._callback
            if job.role is Role.SITEMAP:
                meta["download_maxsize"] = self._sitemap_limit
            self._mark_as_ours(request)
            given = meta.get("handle_httpstatus_list", ())
            meta["handle_httpstatus_list"] = (*self._statuses, *given)
            if self._allows_all:
                meta.setdefault("handle_httpstatus_all", True)
            if job.via:
                meta["redirect_urls"] = [hop.url for hop in job.via]
                meta["redirect_reasons"] = [hop.status for hop in job.via]
        self._crawler.stats.max_value("request_depth_max", job.depth)
        return request

    def build_again(self, visit: Visit) -> Request:
        request = self._prepared(visit)
        self._mark_as_ours(request)
        return request

    def yielded(self, visit: Visit) -> Request | None:
        """A fresh copy of the request that the spider yielded; None for a link."""
        job = visit.job
        if original := visit.request or self._originals.get(job):
            return original.copy()
        try:
            return None if job.request is None else load_request(job.request, job.url, self._spider)
        except Exception as error:
            raise Refusal(ERROR, f"The stored request cannot be rebuilt: {error}") from None

    def as_yielded(self, request: Request, parent: Visit | None) -> Request:
        """A copy without what a spider may have taken over from a response of ours."""
        request = request.copy()
        meta = request.meta
        if meta.pop(ROLE, Role.CALLBACK) != Role.CALLBACK:
            for name in _ADDED_META:
                meta.pop(name, None)
        if request.callback in (self._callback, *self._hooks.page_callbacks):
            request.callback = None
        if request.errback == self._errback:
            request.errback = parent.errback if parent else None
        return request

    def _prepared(self, visit: Visit) -> Request:
        job = visit.job
        try:
            urlsplit(job.url)
        except ValueError as error:
            raise Refusal(BROKEN_LINK, f"Not a valid URL: {error}", None, Outcome.GONE) from None
        request = self.yielded(visit) or self._for_link(visit)
        inherited = visit.inherited
        if job.role in (Role.CALLBACK, Role.PROBE):
            inherited = {name: inherited[name] for name in IDENTITY_META if name in inherited}
        # A start request that was stored gets today's values.
        request.meta.update(inherited if job.is_start else inherited | request.meta)
        if job.role is not Role.PAGE or job.is_start:
            return request
        try:
            prepared = self._hooks.prepare_request(request)
        except Exception as error:
            self._hooks.logger.exception("prepare_request failed for %r", job.url)
            raise Refusal(ERROR, f"prepare_request raised {exception_text(error)}") from None
        if prepared is None:
            raise Refusal(UNVERIFIED, "Dropped by prepare_request")
        if not isinstance(prepared, Request):
            kind = type(prepared).__name__
            raise Refusal(ERROR, f"prepare_request must return a Request or None, not a {kind}")
        if prepared.callback in self._hooks.page_callbacks:
            prepared.callback = None
        return prepared

    def _for_link(self, visit: Visit) -> Request:
        job = visit.job
        meta = {"depth": job.depth, "verbatim_url": True}
        if job.role is Role.PROBE:
            return Request(job.url, method=visit.probe_method, meta=meta | self._probe_meta)
        request = Request(job.url, meta=meta, priority=job.priority)
        if referrer := self._referrer(job, visit.inherited):
            request.headers["Referer"] = referrer
        return request

    def _referrer(self, job: Job, inherited: dict[str, Any]) -> str | None:
        if not self._referer or not job.source or host_of(job.source) != job.host:
            return None
        policy = self._default_policy
        if job.referrer_policy or "referrer_policy" in inherited:
            source = Response(job.source, headers={"Referrer-Policy": job.referrer_policy or None})
            policy = self._referer.policy(source, Request(job.url, meta=inherited))
        return policy.referrer(job.source, job.url)  # type: ignore[no-any-return]

    @cached_property
    def _referer(self) -> RefererMiddleware | None:
        return self._crawler.get_spider_middleware(RefererMiddleware)

    @cached_property
    def _default_policy(self) -> Any:
        return self._referer and self._referer.default_policy()

    def _mark_as_ours(self, request: Request) -> None:
        request.meta["allow_offsite"] = True  # the scope has decided
        for name, value in self._limits.items():
            request.meta.setdefault(name, value)
