"""What a SiteSpider adds to the ledger: links, scope, limits and findings.

1. `Admission` makes each link, and each request of the spider's, a job.
2. `Requests` builds a job's request when its turn has come, unless it is past a limit.
3. The `Reader` gives its answer an outcome and leads, and calls `parse_page`.
4. The `Reporter` passes its findings to `on_finding`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from typing import TYPE_CHECKING, Any, cast

from scrapy import Request, signals
from scrapy.dupefilters import RFPDupeFilter
from scrapy.exceptions import CloseSpider
from twisted.python.failure import Failure

from scrapy_htmlq.crawl.client import Client, is_redirect
from scrapy_htmlq.crawl.crawl import Crawl, crawl_of
from scrapy_htmlq.ledger.findings import LIMIT, UNVERIFIED, Finding
from scrapy_htmlq.ledger.job import Job, Role
from scrapy_htmlq.ledger.outcome import Outcome, Refusal
from scrapy_htmlq.ledger.store import Offer, StateError
from scrapy_htmlq.ledger.visit import Answer, Visit
from scrapy_htmlq.plugin.documents import document
from scrapy_htmlq.spiders.download.pages import as_page
from scrapy_htmlq.spiders.links.admission import Admission
from scrapy_htmlq.spiders.links.extraction import page_links
from scrapy_htmlq.spiders.links.following import Follower
from scrapy_htmlq.spiders.links.graph import LinkGraph
from scrapy_htmlq.spiders.links.redirects import Redirects
from scrapy_htmlq.spiders.links.traps import Loaded, Traps
from scrapy_htmlq.spiders.policy import Hooks, Policy, PolicyParts
from scrapy_htmlq.spiders.reader import Reader
from scrapy_htmlq.spiders.reporter import Reporter
from scrapy_htmlq.spiders.requests import Requests
from scrapy_htmlq.spiders.start_meta import StartMeta

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.http import Response

    from scrapy_htmlq.ledger.limits import Cut
    from scrapy_htmlq.spiders.links.scope import Scope
    from scrapy_htmlq.spiders.rendering.options import RenderOptions

LISTED = 20
"""For each cause and host, how many URLs are findings. The ledger has them all."""


def site_of(crawler: Crawler) -> SiteClient:
    """For the components that Scrapy builds itself, which take the parts that they need."""
    return cast("SiteClient", crawl_of(crawler).client)


class SiteClient(Client):
    """A SiteSpider, as the ledger sees it. The steps of a log-in stay ordinary requests."""

    def __init__(
        self,
        crawl: Crawl,
        hooks: Hooks,
        policy_for: Callable[[PolicyParts], Policy],
        scope: Scope,
        rendering: RenderOptions | None,
    ) -> None:
        super().__init__(parts := crawl.parts)
        crawler, ledger, limits = parts.crawler, parts.ledger, parts.limits
        self.scope, self.rendering = scope, rendering
        self.browser = rendering.browser() if rendering else None
        self.graph = graph = LinkGraph(ledger, scope.key_of)
        self.policy = policy = policy_for(
            PolicyParts(ledger, graph, scope, limits, self._load_made_up, self._pause)
        )
        self._crawl, self._parts, self._hooks = crawl, parts, hooks
        self._start_meta = StartMeta(ledger, self._spider)
        self.admission = admission = Admission(
            parts, scope, graph, self._start_meta, probes_remote_links=policy.probes_remote_links
        )
        self._requests = Requests(parts, hooks, self._page_callback(), self._errback)
        self._traps = Traps(limits, parts.engine.now, self._reload)
        self.follower = Follower(ledger, scope, graph, admission, self._traps)
        self._redirects = Redirects(crawler, scope, graph, admission, self._requests)
        self._reader = Reader(crawler, hooks, policy, limits, self.follower, self._redirects)
        self._reporter = Reporter(crawl, hooks, policy, graph)
        self._listed: Counter[tuple[str, str]] = Counter()
        self._has_concluded = False

    async def open(self, *, is_unnamed: bool) -> None:
        self._filter = RFPDupeFilter()  # only to log, since a SiteSpider has keys of its own
        self._parts.judge.waits_for_start &= self.policy.waits_for_start
        self.admission.late_sites.clear()  # every run judges all that was excluded before
        await self.policy.open()
        await self._start_meta.open()
        if self.browser and not self._parts.is_replay:
            await self.browser.running()  # without one, the crawl does not begin
        self._crawler.signals.connect(self._on_idle, signals.spider_idle)

    def begin(self) -> None:
        self.admission.add_starts(*self._hooks.starts())

    async def before_pipelines_close(self) -> None:
        """A crawl that ends early and cannot be resumed concludes with what it has."""
        if self.policy.concludes and not (self._has_concluded or self._ledger.store.durable):
            await self._crawl.visits.begin(Visit(Job("conclusion", "", Role.CONCLUSION)))
            await self._parts.engine.finish_tasks()

    # From requests to jobs

    def add(self, request: Request, parent: Visit | None, *, is_start: bool) -> bool:
        request = self._requests.as_yielded(request, parent)
        if request.callback and request.url.startswith("data:"):
            return super().add(request, parent, is_start=is_start)
        is_queued = self.admission.add_request(request, parent, is_start=is_start)
        if is_queued is False and not is_start:
            self.note_duplicate(request)
        return bool(is_queued)

    def hold_back(self, request: Request, parent: Visit | None, reason: str) -> None:
        request = self._requests.as_yielded(request, parent)
        self.admission.add_request(request, parent, held_back=reason)

    def is_still_out(self, job: Job, outcome: Outcome) -> bool:
        if self._cut_of(job):
            return True
        if job.role is Role.CALLBACK:
            return super().is_still_out(job, outcome)
        return outcome is Outcome.EXCLUDED and self.admission.is_out(job)

    @property
    def wants_review(self) -> bool:
        return bool(self.admission.late_sites)

    def has_let_in(self, job: Job) -> bool:
        is_late = job.host in self.admission.late_sites
        return is_late and not self.is_still_out(job, Outcome.EXCLUDED)

    def note_review(self) -> None:
        self.admission.late_sites.clear()

    def note_log_in(self, request: Request) -> None:
        if not request.meta.get("redirect_urls"):
            self.scope.add_start(request.url)  # the user has named its host

    def is_start_page(self, request: Request) -> bool:
        return request.callback in self._hooks.page_callbacks

    # From jobs to requests

    async def prepare(self, visit: Visit) -> None:
        await self._start_meta.pass_to(visit)

    def admits(self, visit: Visit) -> bool:
        job = visit.job
        if job.role is Role.CONCLUSION:
            return False
        if job.refusal:
            self.refuse(visit, job.refusal)
            return False
        # No more than the limit, so that any higher one lets the next run go on.
        job.barren_run = min(self._traps.barren_run(job), self._parts.limits.barren)
        if cut := self._cut_of(job):
            self._crawler.stats.inc_value(f"htmlq/site/cuts/{cut.setting}")
            finding = Finding(LIMIT, job.url, None, f"Not requested: {cut}")
            self._list(visit, finding, Outcome.CUT, cut.setting)
            return False
        job.barren_run = 0
        return True

    def build(self, visit: Visit) -> Request:
        if _is_ordinary(visit):
            return super().build(visit)
        if visit.request:
            self._give_stand_in(visit.job, visit.request)
        request = self._requests.build(visit)
        self.policy.prepare(visit, request)
        return request

    def build_again(self, visit: Visit) -> Request:
        return self._requests.build_again(visit)

    # From downloads to outcomes

    def continues(self, visit: Visit, request: Request) -> bool:
        if _is_ordinary(visit):
            return super().continues(visit, request)
        is_new_target = (
            is_redirect(visit, request) and request.url not in request.meta["redirect_urls"]
        )
        return not (is_new_target and visit.job.role is Role.CALLBACK)

    def follow(self, visit: Visit, request: Request, schedule: Callable[[], object]) -> None:
        if _is_ordinary(visit):
            super().follow(visit, request, schedule)
        else:
            self._redirects.follow_request(visit, request)

    def refuse(self, visit: Visit, refusal: Refusal) -> None:
        self._reader.read_failure(visit, refusal)

    def leave_due(self, visit: Visit, why: str, answer: Answer) -> None:
        finding = Finding(UNVERIFIED, visit.job.url, answer.status, f"Could not verify: {why}")
        self._list(visit, finding, Outcome.DUE, "")

    def report(self, visit: Visit) -> Coroutine[Any, Any, None] | None:
        is_news = not (visit.is_log_in or visit.result.is_unchanged)
        has_output = is_news and self._reporter.has_output(visit)
        return self._reporter.report(visit) if has_output else None

    def finish(self, visit: Visit) -> None:
        job, outcome = visit.job, visit.result.outcome
        self.admission.add_leads(visit)
        for finding in visit.result.findings:
            self._crawler.stats.inc_value(f"htmlq/site/findings/{finding.kind}")
        if job.replaces_link and outcome is Outcome.PAGE:
            self._parts.journal.withdraw(self.scope.key_of(job.url))
        if job.is_again and job.answer and outcome in (Outcome.PAGE, Outcome.FILE):
            self.graph.forget_redirect(job.url)

    def _cut_of(self, job: Job) -> Cut | None:
        if job.role is Role.CALLBACK:
            return None if job.url.startswith("data:") else self._parts.limits.cut_of_url(job.url)
        return self._parts.limits.cut_of_link(job) if job.host else None

    def _list(self, visit: Visit, finding: Finding, outcome: Outcome, cause: str) -> None:
        self._listed[cause, visit.job.host] += 1
        count = self._listed[cause, visit.job.host]
        visit.end(outcome, finding.message)
        if count <= LISTED:
            message = finding.message + "; more like it are only counted" * (count == LISTED)
            visit.result.findings.append(replace(finding, message=message))

    def _on_idle(self) -> None:
        if self.policy.concludes and not self._has_concluded:
            self._has_concluded = True
            # One worker concludes, and again only if a later run has changed anything.
            counts = self._crawl.account.counts
            key = f"conclusion {[counts[outcome] for outcome in Outcome]}"
            self._ledger.offer(Offer(Job(key, "", Role.CONCLUSION)))

    def _page_callback(self) -> Callable[..., AsyncIterator[Any]]:
        @wraps(self._hooks.parse_page)  # scrapy-poet injects what its signature asks for
        async def callback(response: Response, **arguments: Any) -> AsyncIterator[Any]:
            visit = self._parts.visit_of(response)
            assert visit is not None
            try:
                async for output in self._reader.read(visit, response, arguments):
                    yield output
            except StateError as error:
                self._ledger.fail(error)

        return callback

    def _errback(self, failure: Failure) -> Any:
        visit = self._parts.visit_of(failure.request)  # type: ignore[attr-defined]
        assert visit is not None
        assert failure.value is not None
        self._reader.read_failure(visit, failure.value)
        try:
            return visit.errback(failure) if visit.errback else ()
        except CloseSpider:
            visit.result.is_interrupted = True
            raise

    def _pause(self, host: str, seconds: float) -> None:
        if not self._parts.is_replay:
            self._parts.hosts[host].pause(seconds)

    async def _load_made_up(self, url: str, like: Visit) -> Response:
        job = Job(url, url, start_meta=like.job.start_meta)
        return await self._crawl.download_again(Visit(job), Role.MADE_UP)

    def _reload(self, visit: Visit, use: Loaded) -> None:
        async def reload() -> None:
            with suppress(Exception):  # the next sample will do as well
                response = await self._crawl.download_again(Visit(visit.job), Role.RELOAD)
                if response.status == 200 and (page := as_page(response)):
                    root, limit = document(page), self._parts.limits.links
                    thorough = self.policy.is_thorough
                    use(root, page_links(root, page.encoding, limit, thorough=thorough))

        self._parts.engine.spawn(reload())


def _is_ordinary(visit: Visit) -> bool:
    return visit.is_log_in or visit.job.url.startswith("data:")
