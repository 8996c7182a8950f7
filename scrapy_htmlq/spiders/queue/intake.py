"""From links and yielded requests to jobs."""

from __future__ import annotations

import logging
import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from scrapy.utils.misc import arg_to_iter

from scrapy_htmlq.ledger.findings import BROKEN_LINK
from scrapy_htmlq.ledger.job import Job, Role
from scrapy_htmlq.ledger.limits import variants_of
from scrapy_htmlq.ledger.outcome import Outcome, Refusal
from scrapy_htmlq.ledger.store import Entry, Offer
from scrapy_htmlq.spiders.links.scope import DENIED, REMOTE, Scope
from scrapy_htmlq.spiders.queue.identity import Identities, Identity, own_meta
from scrapy_htmlq.spiders.queue.serializing import Unstorable, dump_request, holds_objects
from scrapy_htmlq.spiders.queue.visit import Lead, Visit
from scrapy_htmlq.web.urls import hides_password, host_of, http_url, without_password

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler

    from scrapy_htmlq.spiders.links.graph import LinkGraph
    from scrapy_htmlq.spiders.queue.frontier import Frontier
    from scrapy_htmlq.spiders.queue.heritage import Heritage
    from scrapy_htmlq.spiders.queue.opening import Opening

logger = logging.getLogger(__name__)

START_PRIORITY = 1000
# Doubtful links go last. A few go ahead of the others, so a wide family is soon tried in depth.
LAST_PRIORITY = -1_000_000_000
ABOVE_DOUBTFUL = LAST_PRIORITY + 2
_ONE_AHEAD_IN = 4


class Intake:
    """Decides what a link or a yielded request becomes: a job, a ledger entry, or nothing."""

    def __init__(
        self,
        crawler: Crawler,
        frontier: Frontier,
        scope: Scope,
        graph: LinkGraph,
        opening: Opening,
        heritage: Heritage,
        *,
        probes_remote_links: bool,
    ) -> None:
        self.restarts: dict[str, Outcome] = {}
        """Start URLs and their redirects that are requested again despite this outcome."""
        self.on_unstored: Callable[[Visit], None] = lambda _: None
        """Gets each visit that lives in memory alone."""
        self.on_outranking: Callable[[Offer], None] = lambda _: None
        """Gets each offer that may take the place of a job in this worker's hands."""
        self._frontier, self._scope, self._graph = frontier, scope, graph
        self._opening, self._heritage = opening, heritage
        self._probes_remote_links = probes_remote_links
        self._spider: Any = crawler.spider
        self._stats = crawler.stats
        self._identities = Identities(crawler.request_fingerprinter, scope.key_of)
        self._depth_limit = crawler.settings.getint("DEPTH_LIMIT") or math.inf
        self._depth_priority = crawler.settings.getint("DEPTH_PRIORITY")
        self._has_warned = False

    def add_site(self, host: str) -> None:
        if host not in self._scope.sites:
            self.learn_sites([host])
            self._frontier.write().sites.append(host)

    def learn_sites(self, hosts: list[str]) -> None:
        """Count hosts as local, for Scrapy too: it would drop callbacks' requests to them."""
        self._scope.sites.update(hosts)
        if hosts and (domains := getattr(self._spider, "allowed_domains", None)):
            names = {urlsplit(f"//{host}").hostname for host in hosts}
            self._spider.allowed_domains = list(dict.fromkeys([*arg_to_iter(domains), *names]))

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
                self.add(
                    Job(self._scope.key_of(sitemap), sitemap, Role.SITEMAP, is_start=not starts)
                )

    def is_too_deep(self, job: Job) -> bool:
        return job.depth > self._depth_limit

    def add_lead(self, lead: Lead, parent: Visit) -> None:
        job = lead.job
        if lead.request:
            self.add_request(lead.request, parent, job)
        elif job.is_start or job.role is Role.SITEMAP:
            self.add(job)
        else:
            self.add_link(job)

    def add_link(self, job: Job) -> None:
        """Queue a link if it is in scope, or else enter why not."""
        if self._scope.denies(job.url):
            return self._exclude(job, DENIED)
        is_local = self._scope.is_local(job.host)
        if self.is_too_deep(job) and (is_local or self._probes_remote_links):
            self._stats.inc_value("depth/request_ignored_count")
            job = job if is_local else _with_role(job, Role.PROBE)
            return self._exclude(job, "Deeper than DEPTH_LIMIT", is_final=False)
        is_probed = not is_local and self._probes_remote_links
        if is_probed:
            self.add(replace(job, role=Role.PROBE, is_doubtful=False))
        if self._scope.allows(job.url) and not self.is_too_deep(job):
            # A remote one is parked, not dropped: a start URL may yet redirect to its host.
            self.add(job, is_parked=not is_local, reason="" if is_probed else REMOTE)
        elif not is_probed:
            self._exclude(job, self._scope.why_out(job.url) or REMOTE)
        return None

    def add(self, job: Job, *, is_parked: bool = False, reason: str = "") -> None:
        """Queue a job that has a link's key, whatever the scope."""
        job = _with_role(job, job.role)
        job.priority = START_PRIORITY if job.is_start else self._priority(job)
        offer = Offer(
            job,
            family="" if is_parked else variants_of(job.url),
            lifts_below=-math.inf if job.is_doubtful else ABOVE_DOUBTFUL,
            reopens=self._reopens(job),
            is_parked=is_parked,
            parked_reason=reason,
        )
        if offer.reopens or not self._frontier.knows(
            job.key, max(offer.lifts_below, LAST_PRIORITY)
        ):
            self._frontier.offer(offer)

    def outrank_link(self, key: str) -> None:
        """Have a link not requested, since another request brings its page."""
        self._frontier.write().outranked.append(key)

    def add_refusal(self, url: str, refusal: Refusal) -> None:
        """Queue a finding, so that it is made once however many pages call for it."""
        if not self._frontier.knows(key := f"refusal {url}"):
            self._frontier.offer(Offer(Job(key, url, refusal=refusal)))

    def add_invalid(self, written: str, message: str) -> None:
        refusal = Refusal(BROKEN_LINK, message, outcome=Outcome.GONE)
        self.add_refusal(without_password(written), refusal)

    def add_request(self, request: Request, parent: Visit | None, like: Job | None = None) -> bool:
        """Queue a request of the spider's. `like` is the job that a redirect makes of it."""
        is_start = bool(request.meta.pop("is_start_request", False))
        url = http_url(request.url)
        if url is None:
            self.add_invalid(request.url, "Not a valid http or https URL")
            return False
        job = like or self._job_for(request, url, parent, is_start=is_start)
        if not request.callback and not job.is_start and (why := self._scope.why_out(url)):
            self._stats.inc_value("htmlq/site/out_of_scope")
            self._exclude(job, why)
            return False
        if not request.callback or "@" in urlsplit(request.url).netloc:
            request = request.replace(url=url)
        identity = self._identities.of(request, url, parent, is_start=job.is_start)
        job.key, job.role = identity.key, Role.CALLBACK if request.callback else Role.PAGE
        job.priority = self._priority(job) if job.is_doubtful else request.priority
        if like is None and parent and parent.job.host:
            self._graph.note_yield(parent.job.url, url)
        return self._queue(job, request, parent, identity)

    def _job_for(self, request: Request, url: str, parent: Visit | None, *, is_start: bool) -> Job:
        job = Job(self._scope.key_of(url), url, depth=request.meta.get("depth", 0))
        if is_start:
            self._scope.add_start(request.url)
            self.add_site(job.host)
            job.is_start, job.heritage = True, self._heritage.hand_down(url, own_meta(request))
            self._opening.note_request()
        elif parent:
            job.heritage = parent.job.heritage
            if parent.job.role is Role.PAGE:
                job.source = parent.job.url
                job.is_doubtful = not request.callback and job.key in parent.result.doubtful_keys
        return job

    def _queue(self, job: Job, request: Request, parent: Visit | None, identity: Identity) -> bool:
        step = self._opening.step_for(request, parent, is_start=job.is_start)
        offer = Offer(
            job,
            family=variants_of(job.url) if parent and not request.callback else "",
            lifts_below=job.priority,
            reopens=self._reopens(job),
            link=identity.link,
            replaces_link=identity.replaces_link,
            is_counted=not job.is_start and not (parent and parent.step),
        )
        is_wanted_again = offer.reopens or (step and step.is_log_in_again)
        if not is_wanted_again and self._frontier.knows(job.key, job.priority):
            self._frontier.duplicates += offer.is_counted
            return False
        self.on_outranking(offer)
        if not step and self._dump(request, job):
            self._frontier.offer(offer)
            return True
        if offer.reopens:
            job.key += " again"
        visit = Visit(job, request, parent if parent and parent.open_parts else None, step)
        if visit.parent:
            visit.parent.open_parts += 1
        if step:
            self._opening.add(visit)
        self._frontier.in_memory.setdefault(job.key, visit)
        if identity.link:
            self.outrank_link(identity.link)
        self.on_unstored(visit)
        return True

    def _dump(self, request: Request, job: Job) -> bool:
        """Put a request into its job, unless it has to stay in memory."""
        is_durable = self._frontier.store.durable
        if not is_durable and holds_objects(request):
            return False
        try:
            job.request = dump_request(request, self._spider)
        except Unstorable as reason:
            self._stats.inc_value("htmlq/site/unstorable_requests")
            if is_durable and not self._has_warned:
                self._has_warned = True
                logger.warning(
                    "%s cannot be stored: %s. Such requests wait in memory, and a resumed crawl"
                    " repeats the pages that yielded them.",
                    *(request, reason),
                )
            return False
        return True

    def _priority(self, job: Job) -> int:
        return doubtful_priority(job.url) if job.is_doubtful else -job.depth * self._depth_priority

    def _reopens(self, job: Job) -> Outcome | None:
        if job.is_start and job.url in self.restarts:
            return self.restarts.pop(job.url)
        # A redirect that comes back to a URL on its way gets here only if it is no loop.
        key_of = self._scope.key_of
        is_back = any(key_of(hop.url) == key_of(job.url) for hop in job.via)
        return Outcome.REDIRECT if is_back else None

    def _exclude(self, job: Job, reason: str, *, is_final: bool = True) -> None:
        self._frontier.note(Entry(job, Outcome.EXCLUDED, reason, is_final=is_final))


def doubtful_priority(url: str) -> int:
    return LAST_PRIORITY + (zlib.crc32(url.encode()) % _ONE_AHEAD_IN == 0)


def _with_role(job: Job, role: Role) -> Job:
    """The key of a link's job names its role, so that a URL can be both a sitemap and a page."""
    return job if role is Role.PAGE else replace(job, key=f"{role} {job.key}", role=role)
