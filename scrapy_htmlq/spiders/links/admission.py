"""From a SiteSpider's links and yielded requests to jobs."""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from scrapy.utils.misc import arg_to_iter

from scrapy_htmlq.crawl.client import TOO_DEEP
from scrapy_htmlq.ledger.findings import BROKEN_LINK, ERROR
from scrapy_htmlq.ledger.job import SECOND_LOOK_PRIORITY, Job, Role, digest
from scrapy_htmlq.ledger.limits import variants_of
from scrapy_htmlq.ledger.outcome import Outcome, Refusal
from scrapy_htmlq.ledger.requests import objects_of
from scrapy_htmlq.ledger.store import Offer
from scrapy_htmlq.ledger.tables import SITES
from scrapy_htmlq.ledger.visit import Visit, Yielded
from scrapy_htmlq.spiders.found import Lead, found
from scrapy_htmlq.spiders.identity import Identities, Identity, hex_digest, own_meta
from scrapy_htmlq.spiders.links.scope import DENIED, Scope
from scrapy_htmlq.web.urls import hides_password, host_of, http_url, without_password

if TYPE_CHECKING:
    from scrapy import Request

    from scrapy_htmlq.crawl.parts import Parts
    from scrapy_htmlq.spiders.links.graph import LinkGraph
    from scrapy_htmlq.spiders.start_meta import StartMeta

START_PRIORITY = 1000
# Doubtful links go last. A few go ahead of the others, so a wide family is soon tried in depth.
ABOVE_DOUBTFUL = SECOND_LOOK_PRIORITY
LAST_PRIORITY = ABOVE_DOUBTFUL - 2
_ONE_AHEAD_IN = 4


class Admission:
    """Decides what a link or a yielded request becomes: a job, a ledger entry, or nothing."""

    def __init__(
        self,
        parts: Parts,
        scope: Scope,
        graph: LinkGraph,
        start_meta: StartMeta,
        *,
        probes_remote_links: bool,
    ) -> None:
        self.late_sites: set[str] = set()
        """Hosts that became local when links to them may have been excluded already."""
        self._ledger, self._intake, crawler = parts.ledger, parts.intake, parts.crawler
        self._scope, self._graph, self._start_meta = scope, graph, start_meta
        self._probes_remote_links = probes_remote_links
        self._spider: Any = crawler.spider
        self._stats = crawler.stats
        self._identities = Identities(crawler.request_fingerprinter, scope.key_of)
        self._depth_limit = crawler.settings.getint("DEPTH_LIMIT") or math.inf
        self._depth_priority = crawler.settings.getint("DEPTH_PRIORITY")
        self._has_excluded = False
        self._ledger.watch(SITES, self._learn_site)

    def add_site(self, host: str, start: Job | None = None) -> None:
        """`start` is the start request that has reached it."""
        if host not in self._scope.sites:
            self._learn_site(host)
            self._ledger.put(SITES, host, host)
        if start:
            self._start_meta.note_site(host, start.start_meta)

    def add_starts(self, start_urls: list[str], sitemap_urls: str | Sequence[str]) -> None:
        """Make the start URLs' hosts sites, and queue the sitemaps. `start()` yields the URLs."""
        starts = list(filter(None, map(self._scope.add_start, start_urls)))
        for url in starts:
            self.add_site(host_of(url))
        for reference in arg_to_iter(sitemap_urls):
            for sitemap in {http_url(reference, base) for base in starts} or {http_url(reference)}:
                if sitemap is None or hides_password(reference):
                    self.add_invalid(reference, "Not a valid sitemap URL")
                    continue
                if not starts:  # then the sitemaps say which the site is
                    self._scope.add_start(reference)
                    self.add_site(host_of(sitemap))
                sitemap = self._scope.relocate(sitemap)
                self._scope.sitemap_hosts.add(host_of(sitemap))
                key = self._scope.key_of(sitemap)
                self.add(Job(key, sitemap, Role.SITEMAP, is_start=not starts, crosses_hosts=True))

    def is_out(self, job: Job) -> bool:
        """Whether the scope or DEPTH_LIMIT excludes a link."""
        if job.is_start:
            return False
        if job.role is Role.SITEMAP:
            return job.host not in self._scope.sitemap_hosts and not self._scope.is_local(job.host)
        if job.role is Role.PROBE:
            return self._is_too_deep(job) or self._scope.denies(job.url)
        return self._is_too_deep(job) or bool(self._scope.why_out(job.url))

    def add_leads(self, parent: Visit) -> None:
        leads, origin = found(parent).leads, parent.job
        name = digest(origin.key) if leads else ""
        for lead in leads:
            lead.job.parent, lead.job.crosses_hosts = name, lead.job.host != origin.host
            try:
                self._add_lead(lead, parent)
            except Exception as error:  # the project's fingerprinter may raise anything
                self.add_refusal(lead.job.url, Refusal(ERROR, f"Not queued: {error!r}"))
            if parent.result.outcome is Outcome.REDIRECT:
                origin.led_to = lead.job.key

    def add_link(self, job: Job) -> None:
        """Queue a link if it is in scope, or else enter why not."""
        scope = self._scope
        if scope.denies(job.url):
            return self.exclude(job, DENIED)
        is_local = scope.is_local(job.host)
        if self._is_too_deep(job) and (is_local or self._probes_remote_links):
            self._stats.inc_value("depth/request_ignored_count")
            return self.exclude(job if is_local else with_role(job, Role.PROBE), TOO_DEEP)
        if not is_local and self._probes_remote_links:
            self.add(replace(job, role=Role.PROBE, is_doubtful=False))
            # Its host may yet become local, if a start URL is still on its way there.
            if not (scope.sitemap_hosts or len(scope.start_hosts) > 1):
                return None
        if why := scope.why_out(job.url):
            return self.exclude(job, why)
        return self.add(job)

    def add(self, job: Job) -> None:
        """Queue a job that has a link's key, whatever the scope."""
        job = with_role(job, job.role)
        job.priority = START_PRIORITY if job.is_start else self._priority(job)
        offer = Offer(
            job,
            variants=variants_of(job.url),
            lifts_below=-math.inf if job.is_doubtful else ABOVE_DOUBTFUL,
            reopens=self._reopens(job),
        )
        if not self._intake.is_known(offer):
            self._intake.offer(offer)

    def exclude(self, job: Job, reason: str, request: Request | None = None) -> None:
        self._has_excluded = True
        self._intake.exclude(job, reason, request)

    def hide_link(self, key: str) -> None:
        """Have a link not requested, since another request brings its page."""
        self._ledger.write().hidden.append(key)

    def add_refusal(self, url: str, refusal: Refusal) -> None:
        """Queue a finding, so that it is made once however many pages call for it."""
        if not self._ledger.knows(key := f"refusal {url}"):
            self._ledger.offer(Offer(Job(key, url, refusal=refusal)))

    def add_invalid(self, written: str, message: str) -> None:
        refusal = Refusal(BROKEN_LINK, message, outcome=Outcome.GONE)
        self.add_refusal(without_password(written), refusal)

    def add_request(
        self,
        request: Request,
        parent: Visit | None,
        *,
        is_start: bool = False,
        like: Job | None = None,
        held_back: str = "",
    ) -> bool | None:
        """Queue a request of the spider's. False for a duplicate, and None if it is out of scope.

        `like` is the job that a redirect makes of it. `held_back` is why a middleware dropped it.
        """
        request.meta.pop("is_start_request", None)
        if (url := http_url(request.url)) is None:
            self.add_invalid(request.url, "Not a valid http or https URL")
            return None
        job = like or self._job_for(request, url, parent, is_start=is_start)
        if not request.callback or "@" in urlsplit(request.url).netloc:
            request = request.replace(url=url)
        if not request.callback and not job.is_start and (why := self._scope.why_out(url)):
            self._stats.inc_value("htmlq/site/out_of_scope")
            held_back = why
        identity = self._identities.of(request, url)
        job.role = Role.CALLBACK if request.callback else Role.PAGE
        job.priority = self._priority(job) if job.is_doubtful else request.priority
        job.key, job.replaces_link = identity.key, identity.replaces_link
        if held_back:
            self.exclude(job, held_back, request)
            return None
        if request.dont_filter:
            identity = self._unfiltered(identity, request, parent, is_start=job.is_start)
            job.key, job.replaces_link = identity.key, identity.replaces_link
        if is_start:
            is_plain = self._scope.key_of(url) in (identity.key, identity.link)
            self._add_start(job, request, is_plain=is_plain)
        if like is None and parent and parent.job.host:
            self._graph.note_yield(parent.job.url, url)
        offer = Offer(
            job,
            variants=variants_of(url) if parent and not request.callback else "",
            lifts_below=-math.inf if request.callback else job.priority,
            reopens=self._reopens(job),
            link=identity.link,
            replaces_link=identity.replaces_link,
        )
        return self._intake.add(Yielded(offer, request, objects_of(request)), parent)

    def _learn_site(self, host: str) -> None:
        """Count a host as local, for Scrapy too: it would drop callbacks' requests to it."""
        if host in self._scope.sites:
            return
        self._scope.sites.add(host)
        if self._has_excluded or self._ledger.standing.entries[Outcome.EXCLUDED]:
            self.late_sites.add(host)
        if domains := getattr(self._spider, "allowed_domains", None):
            name = urlsplit(f"//{host}").hostname
            self._spider.allowed_domains = list(dict.fromkeys([*arg_to_iter(domains), name]))

    def _add_lead(self, lead: Lead, parent: Visit) -> None:
        job = lead.job
        if lead.request:
            self.add_request(lead.request, parent, like=job)
        elif job.is_start or job.role is Role.SITEMAP:
            self.add(job)
        else:
            self.add_link(job)

    def _job_for(self, request: Request, url: str, parent: Visit | None, *, is_start: bool) -> Job:
        depth = request.meta.get("depth", 0)
        job = Job(self._scope.key_of(url), url, depth=depth, is_start=is_start)
        if is_start:
            self._scope.add_start(request.url)
        elif parent:
            job.parent, job.start_meta = digest(parent.job.key), parent.job.start_meta
            job.crosses_hosts = job.host != parent.job.host
            if parent.job.role is Role.PAGE:
                job.source = parent.job.url
                job.is_doubtful = not request.callback and job.key in found(parent).doubtful_keys
        return job

    def _unfiltered(
        self, identity: Identity, request: Request, parent: Visit | None, *, is_start: bool
    ) -> Identity:
        """A start URL is the page that links lead back to, unless it comes again with data."""
        if is_start and not request.callback:
            is_first = not identity.link or self._intake.count_start(f"first {identity.key}") == 1
            if is_first and request.method == "GET":
                return identity
        return Identity(self._intake.repeat_key(identity.key, parent, is_start=is_start))

    def _add_start(self, job: Job, request: Request, *, is_plain: bool) -> None:
        if not self._ledger.knows(job.key):  # or else it is a duplicate, and its meta with it
            name = hex_digest((job.url if is_plain else job.key).encode())
            job.start_meta = self._start_meta.hand_down(name, own_meta(request))
            self.add_site(job.host, job)

    def _is_too_deep(self, job: Job) -> bool:
        return job.depth > self._depth_limit

    def _priority(self, job: Job) -> int:
        return doubtful_priority(job.url) if job.is_doubtful else -job.depth * self._depth_priority

    def _reopens(self, job: Job) -> Outcome | None:
        """A redirect that comes back to a URL on its way gets here only if it is no loop."""
        key_of = self._scope.key_of
        is_back = any(key_of(hop.url) == key_of(job.url) for hop in job.via)
        return Outcome.REDIRECT if is_back else None


def doubtful_priority(url: str) -> int:
    return LAST_PRIORITY + (zlib.crc32(url.encode()) % _ONE_AHEAD_IN == 0)


def with_role(job: Job, role: Role) -> Job:
    """The key of a link's job names its role, so that a URL can be both a sitemap and a page."""
    return job if role is Role.PAGE else replace(job, key=f"{role} {job.key}", role=role)
