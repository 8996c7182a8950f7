"""From links and requests to jobs, and from jobs back to requests.

A job's `data` is part of the stored format. All of its keys are optional:

    role       a constant below; a page if absent
    depth      links from the start
    from       the page that linked to it first
    via        the [url, status] of each redirect that led to it
    start      true for a start URL, and for where it redirects to
    cookie     true once a redirect on the way has set a cookie
    method     GET for a probe whose HEAD failed
    body       the checksum of the linking page, if this URL's path is deeper
    echoes     how many times in a row that page was the same as its own referrer
    regrown    how many pages in a row on the way here linked to a repeat of their own path
    trap       the group of suspect links that it counts against
    refusal    [kind, message] or [kind, message, status]: nothing is requested
    request    a request that the spider yielded, as `dump_request` gives it
"""

from __future__ import annotations

import logging
from hashlib import blake2b
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit
from uuid import uuid4

from scrapy import Request
from scrapy.spidermiddlewares.referer import RefererMiddleware
from scrapy.utils.misc import arg_to_iter

from scrapy_htmlq.spiders.download.failures import REDIRECT_STATUSES
from scrapy_htmlq.spiders.findings import BROKEN_LINK, ERROR, LIMIT, UNLISTED, Refusal
from scrapy_htmlq.spiders.links.traps import Traps, family_of, limit_passed, too_long
from scrapy_htmlq.spiders.links.urls import host_of, http_url, key_of, without_password
from scrapy_htmlq.spiders.queue.frontier import Visit
from scrapy_htmlq.spiders.queue.serializing import (
    Unstorable,
    dump_request,
    holds_objects,
    load_request,
)
from scrapy_htmlq.spiders.queue.store import Job

if TYPE_CHECKING:
    from scrapy_htmlq.spiders.site import SiteSpider

logger = logging.getLogger(__name__)

PAGE = "page"
SITEMAP = "sitemap"
PROBE = "probe"  # a remote URL, of which only the status matters
CALLBACK = "callback"  # a request with a callback of its own
VALIDATION = "validation"  # no job: a page on its way to a Nu server
RESOURCE = "resource"  # no job: what a page asks for while it is rendered
CONCLUSION = "conclusion"  # what the spider does once all else is done

VISIT = "htmlq_visit"
ROLE = "htmlq_role"
START_PRIORITY = 1000

_PRELUDE_SIZE = 100
_OUR_META = ("handle_httpstatus_list", "allow_offsite", "redirect_urls", "redirect_reasons")
_PROBE_META = {"dont_retry": True, "dont_merge_cookies": True, "dont_obey_robotstxt": True}


class Jobs:
    def __init__(self, spider: SiteSpider) -> None:
        self._spider = spider
        self._frontier = spider._htmlq_frontier
        self._scope = spider._htmlq_scope
        settings = spider.settings
        self._stats = spider.crawler.stats
        self.traps = Traps(spider._htmlq_limits, self._stats)
        self._max_length = settings.getint("URLLENGTH_LIMIT")
        self._depth_limit = settings.getint("DEPTH_LIMIT")
        self._depth_priority = settings.getint("DEPTH_PRIORITY")
        allowed = settings.getlist("HTTPERROR_ALLOWED_CODES")
        allowed = getattr(spider, "handle_httpstatus_list", allowed)
        self._statuses = (*REDIRECT_STATUSES, *map(int, allowed))
        referer = spider.crawler.get_spider_middleware(RefererMiddleware)
        self._referrer_policy = referer.default_policy() if referer else None
        self._page_callbacks = spider._htmlq_page_callbacks()
        self._has_warned = False

    def add_site(self, host: str) -> None:
        if host not in self._scope.sites:
            self.learn_sites([host])
            self._frontier.write().sites.append(host)

    def learn_sites(self, hosts: list[str]) -> None:
        """Count hosts as local, for Scrapy too: it would take their robots.txt for offsite."""
        spider: Any = self._spider
        self._scope.sites.update(hosts)
        if hosts and (domains := getattr(spider, "allowed_domains", None)):
            names = {urlsplit(f"//{host}").hostname for host in hosts}
            spider.allowed_domains = list(dict.fromkeys([*arg_to_iter(domains), *names]))

    def add_link(self, url: str, data: dict[str, Any], suffix: str = "") -> None:
        """Queue a URL if it is in scope. A `suffix` to its key lets it be requested again."""
        key = key_of(url) + suffix
        if self._frontier.knows(key) or self._scope.denies(url):
            return
        if 0 < self._depth_limit < data.get("depth", 0):
            self._stats.inc_value("depth/request_ignored_count")
            return
        is_local = self._scope.is_local(host_of(url))
        if not is_local and self._spider._htmlq_probes_remote_links:
            self.add(url, data | {"role": PROBE}, suffix)
        if self._scope.allows(url) and not (is_local and self._is_cut(url, data)):
            # Parked, not dropped: a start URL may yet redirect to its host.
            self.add(url, data, suffix, parked=not is_local)

    def add(self, url: str, data: dict[str, Any], suffix: str = "", parked: bool = False) -> None:
        key = f"{data['role']} {key_of(url)}" if "role" in data else key_of(url)
        priority = -data.get("depth", 0) * self._depth_priority
        if data.get("start"):
            priority = START_PRIORITY
        family = "" if parked else data.get("trap") or family_of(url)
        self._frontier.add(Job(key + suffix, url, host_of(url), data, priority, parked, family))

    def add_refusal(
        self, url: str, message: str, kind: str = BROKEN_LINK, status: int | None = None
    ) -> None:
        """Queue a finding, so that it is made once however many pages call for it."""
        if not self._frontier.knows(key := f"refusal {url}"):
            self._frontier.add(Job(key, url, "", {"refusal": [kind, message, status]}))

    def add_request(
        self, request: Request, parent: Visit | None, data: dict[str, Any] | None = None
    ) -> Visit | bool:
        """Queue a request of the spider's. One that stays in memory is returned as a Visit."""
        request = self._as_yielded(request)
        data = dict(data or {}, depth=request.meta.get("depth", 0))
        if request.meta.pop("is_start_request", False) and (
            start := self._scope.add_start(request.url)
        ):
            self.add_site(host_of(start))
            data["start"] = True
        url = http_url(request.url)
        if url is None:
            self.add_refusal(without_password(request.url), "Not a valid http or https URL")
            return False
        host = host_of(url)
        if request.callback:
            data["role"] = CALLBACK
        elif not data.get("start") and not (
            self._scope.is_local(host) and self._scope.allows(url) and not self._scope.denies(url)
        ):
            self._stats.inc_value("htmlq/site/out_of_scope")
            return False
        if not request.callback or "@" in urlsplit(request.url).netloc:
            request = request.replace(url=url)
        key = self._key(request, url, parent, data)
        if parent and parent.job.host and not parent.is_redirected:
            self._frontier.note_yield(parent.job.url, url)
        if parent and not request.callback:
            data |= parent.marks.get(key, {})
        if self._frontier.knows(key) or self._is_cut(url, data):
            return False
        family = data.get("trap") or (family_of(url) if parent and not request.callback else "")
        job = Job(key, url, host, data, request.priority, family=family)
        is_prelude = bool(
            request.dont_filter
            and request.callback
            and (parent.is_prelude if parent else data.get("start"))
            and len(self._frontier.in_memory) < _PRELUDE_SIZE
        )
        try:
            if not is_prelude and (self._frontier.store.durable or not holds_objects(request)):
                data["request"] = dump_request(request, self._spider)
                self._frontier.add(job)
                return True
        except Unstorable as reason:
            self._warn_of(request, reason)
        if parent:
            parent.open_parts += 1
        visit = self._frontier.in_memory[key] = Visit(job, request, parent, is_prelude)
        return visit

    def request_for(self, visit: Visit) -> Request:
        """Raises Refusal for a job that is not to be requested."""
        job = visit.job
        data = job.data
        role = data.get("role", PAGE)
        if "refusal" in data:
            raise Refusal(*data["refusal"])
        if role == CONCLUSION:
            raise Refusal(CONCLUSION, "")
        if role == CALLBACK:
            why = too_long(job.url, self._max_length)
        else:
            why = limit_passed(job, self._spider._htmlq_limits, self._max_length)
        if why:
            message = self.traps.cut(job.url, why, data.get("trap", ""))
            raise Refusal(LIMIT, message) if message else Refusal(UNLISTED, why)
        try:
            urlsplit(job.url)
        except ValueError as error:
            raise Refusal(BROKEN_LINK, f"Not a valid URL: {error}") from None
        request = self.yielded_request(visit) or self._plain_request(job, role)
        request.errback = request.errback or self._spider._htmlq_on_failure
        meta = request.meta
        meta[ROLE] = role
        if role != CALLBACK:
            meta["allow_offsite"] = True
            meta["handle_httpstatus_list"] = (
                *self._statuses,
                *meta.get("handle_httpstatus_list", ()),
            )
            if via := data.get("via"):
                meta["redirect_urls"], meta["redirect_reasons"] = map(list, zip(*via, strict=True))
        self._stats.max_value("request_depth_max", data.get("depth", 0))
        return request

    def yielded_request(self, visit: Visit) -> Request | None:
        """A fresh copy of the request that the spider yielded; None for a link."""
        if visit.request:
            return visit.request.copy()
        try:
            record = visit.job.data.get("request")
            return load_request(record, self._spider) if record else None
        except Exception as error:
            raise Refusal(ERROR, f"The stored request cannot be rebuilt: {error}") from None

    def is_plain_page(self, request: Request) -> bool:
        """Whether a request asks for the same as a link to its URL."""
        is_page = request.callback in self._page_callbacks
        return is_page and request.method == "GET" and not request.body

    def _is_cut(self, url: str, data: dict[str, Any]) -> bool:
        """Past its budget, a suspect link is not even queued: there may be millions."""
        if "trap" not in data or not (why := self.traps.spend(data["trap"])):
            return False
        if message := self.traps.cut(url, why, data["trap"]):
            self.add_refusal(url, message, LIMIT)
        return True

    def _plain_request(self, job: Job, role: str) -> Request:
        data = job.data
        meta = {"depth": data.get("depth", 0), "verbatim_url": True}
        if role == PROBE:
            method = data.get("method", "HEAD")
            return Request(job.url, method=method, meta=meta | _PROBE_META)
        request = Request(job.url, meta=meta, priority=job.priority)
        source, policy = data.get("from"), self._referrer_policy
        if policy and source and host_of(source) == job.host:
            referrer = policy.referrer(source, job.url)
            if referrer:
                request.headers["Referer"] = referrer
        return request

    def _as_yielded(self, request: Request) -> Request:
        """A copy without what a spider may have taken over from a response of ours."""
        spider, request = self._spider, request.copy()
        request.meta.pop(VISIT, None)
        if request.meta.pop(ROLE, CALLBACK) != CALLBACK:
            for name in _OUR_META:
                request.meta.pop(name, None)
        if request.callback in self._page_callbacks:
            request.callback = None
        if request.errback == spider._htmlq_on_failure:
            request.errback = None
        return request

    def _key(self, request: Request, url: str, parent: Visit | None, data: dict[str, Any]) -> str:
        key = key_of(url)
        if request.callback or request.method != "GET" or request.body:
            name = getattr(request.callback, "__name__", "")
            key = f"{name} {request.method} {_digest(request.body)} {key}"
        if not request.dont_filter or (data.get("start") and not request.callback):
            return key
        if parent is None:
            return f"{key} {uuid4().hex}"
        # The same again if the parent is repeated after a crash.
        parent.repeats_yielded += 1
        return f"{key} {_digest(parent.job.key.encode())} {parent.repeats_yielded}"

    def _warn_of(self, request: Request, reason: Unstorable) -> None:
        self._stats.inc_value("htmlq/site/unstorable_requests")
        if self._frontier.store.durable and not self._has_warned:
            self._has_warned = True
            logger.warning(
                "%s cannot be stored: %s. Such requests wait in memory, and a resumed crawl"
                " repeats the pages that yielded them.",
                *(request, reason),
            )


def _digest(data: bytes) -> str:
    return blake2b(data, digest_size=16).hexdigest()
