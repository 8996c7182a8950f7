"""Crawl: builds the parts of a site crawl, and connects them to Scrapy.

A URL's way through them:

1. `Intake` makes a link or a yielded request a `Job`, and the `Frontier` writes it to the store.
2. `Supply` claims it, and `Visits` begins its `Visit`, unless the `Gate` ends it for a limit.
3. `HostQueues` hands it to Scrapy when its host has room; `Requests` builds its request then.
4. If the download fails, `Recovery` finds out whether the page or its host is to blame.
5. The `Reader` gives it an outcome and leads, and calls `parse_page`.
6. The `Reporter` passes its findings to `on_finding`.
7. `Visits` settles it: its outcome, its leads and its items go to the store in one transaction.
8. The feeds are written from there, by `feeds.output`.
"""

from __future__ import annotations

import shlex
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from functools import wraps
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from scrapy import Request, Spider, signals
from scrapy.exceptions import CloseSpider
from twisted.python.failure import Failure

from scrapy_htmlq.feeds.harvesting import Harvester
from scrapy_htmlq.ledger.findings import ERROR, Finding, exception_text
from scrapy_htmlq.ledger.job import Job, Role
from scrapy_htmlq.ledger.limits import Limits, may_retry
from scrapy_htmlq.ledger.outcome import Outcome, Refusal
from scrapy_htmlq.ledger.store import Offer, StateError, Store
from scrapy_htmlq.plugin.documents import document
from scrapy_htmlq.spiders.account import INCOMPLETE, Account
from scrapy_htmlq.spiders.download.health import Hosts
from scrapy_htmlq.spiders.download.host_queues import HostQueues
from scrapy_htmlq.spiders.download.pages import as_page
from scrapy_htmlq.spiders.download.recovery import Recovery
from scrapy_htmlq.spiders.engine import Engine
from scrapy_htmlq.spiders.hooks import Hooks, outputs_of
from scrapy_htmlq.spiders.links.extraction import page_links
from scrapy_htmlq.spiders.links.following import Follower
from scrapy_htmlq.spiders.links.graph import LinkGraph
from scrapy_htmlq.spiders.links.redirects import Redirects
from scrapy_htmlq.spiders.links.scope import Scope
from scrapy_htmlq.spiders.links.traps import Loaded, Traps
from scrapy_htmlq.spiders.policy import Parts, Policy
from scrapy_htmlq.spiders.queue import resuming
from scrapy_htmlq.spiders.queue.frontier import Frontier
from scrapy_htmlq.spiders.queue.gate import Gate
from scrapy_htmlq.spiders.queue.heritage import Heritage
from scrapy_htmlq.spiders.queue.intake import Intake
from scrapy_htmlq.spiders.queue.opening import Opening
from scrapy_htmlq.spiders.queue.requests import Requests
from scrapy_htmlq.spiders.queue.supply import ERROR_REASON, Supply
from scrapy_htmlq.spiders.queue.visit import Visit
from scrapy_htmlq.spiders.queue.visits import Visits
from scrapy_htmlq.spiders.reader import Reader
from scrapy_htmlq.spiders.reporter import Reporter
from scrapy_htmlq.web.urls import without_password

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.http import Response

    from scrapy_htmlq.spiders.rendering.options import RenderOptions


class Setup(NamedTuple):
    """What is read or opened while the settings can still change."""

    limits: Limits
    store: Store
    rendering: RenderOptions | None


def crawl_of(crawler: Crawler) -> Crawl:
    """For the components that Scrapy builds itself, which take the parts that they need."""
    return cast("Crawl", crawler.spider._htmlq_crawl)  # type: ignore[union-attr]


class Crawl:
    """One run of a SiteSpider. It builds and owns the parts, and hands each what it needs."""

    def __init__(
        self,
        crawler: Crawler,
        setup: Setup,
        hooks: Hooks,
        policy_for: Callable[[Parts], Policy],
        *,
        scope: Scope,
        starts: Callable[[], tuple[list[str], str | Sequence[str]]],
    ) -> None:
        """`starts` gives the start URLs and the sitemaps."""
        self._starts = starts
        self.scope, self.rendering = scope, setup.rendering
        self.is_open = False
        self.browser = setup.rendering.browser() if setup.rendering else None
        self.frontier = frontier = Frontier(setup.store)
        self.graph = graph = LinkGraph(frontier, scope.key_of)
        parts = Parts(frontier, graph, scope, setup.limits, self._load_made_up, self._pause)
        self.policy = policy = policy_for(parts)
        self.engine = engine = Engine(crawler, frontier.fail)
        self.opening = opening = Opening(frontier, engine.now)
        self._crawler, self._hooks, limits = crawler, hooks, setup.limits
        self._limits, self._has_concluded = limits, False

        self._heritage = Heritage(frontier, cast("Spider", crawler.spider))
        self.intake = intake = Intake(
            *(crawler, frontier, scope, graph, opening, self._heritage),
            probes_remote_links=policy.probes_remote_links,
        )
        self._requests = requests = Requests(crawler, hooks, self._page_callback(), self._errback)
        self.hosts: Hosts[Visit] = Hosts(limits, engine.now, opening.can_log_in)
        self.queues = queues = HostQueues(self.hosts, engine.slot_of, engine.now)
        settings = crawler.settings
        self.recovery = recovery = Recovery(
            *(engine, self.hosts, frontier, limits),
            load_again=requests.load_again,
            can_log_in=opening.can_log_in,
            log_in=self._log_in,
            is_awaited=self._is_awaited,
        )
        traps = Traps(limits, engine.now, lambda *what: engine.spawn(self._reload(*what)))
        self.follower = Follower(frontier, scope, graph, intake, traps)
        redirects = Redirects(crawler, scope, graph, intake, requests)
        self._reader = Reader(crawler, hooks, policy, limits, self.follower, redirects)
        self._reporter = Reporter(engine, hooks, policy, graph)
        self._gate = Gate(
            *(limits, crawler.stats, recovery.given_up),
            barren_run=traps.barren_run,
            build=self._build,
            refuse=self._reader.read_failure,
        )
        self.visits = visits = Visits(
            *(engine, frontier, queues),
            gate=self._gate,
            recovery=recovery,
            reporter=self._reporter,
            intake=intake,
            opening=opening,
            follow_redirect=redirects.follow_request,
            longest_delay=limits.retry_after,
        )
        self.supply = supply = Supply(
            *(engine, settings, frontier, queues, visits),
            intake=intake,
            opening=opening,
            heritage=self._heritage,
            recovery=recovery,
        )
        self.harvester = Harvester(crawler, engine, frontier, visits)
        frontier.on_change, recovery.on_giving_up = supply.run_soon, visits.set_aside
        intake.on_unstored, intake.on_outranking = supply.add_unstored, visits.outrank

    @property
    def account(self) -> Account:
        silent = {
            host
            for host in self._reporter.failed_hosts & self.scope.sites
            if not (self.hosts[host].has_answered or self.hosts[host].first_witness)
        }
        return Account(
            self.frontier.standing,
            {*self.recovery.given_up, *silent},
            have_starts_failed=0 < self.opening.requests <= self._reporter.failed_starts,
        )

    async def open(self) -> None:
        """Raises StateError if the crawl cannot begin."""
        frontier, intake = self.frontier, self.intake
        intake.learn_sites(await resuming.join(frontier))
        await self.policy.open()
        await self._heritage.open()
        intake.restarts = await resuming.reopen(frontier, self._is_still_out)
        intake.learn_sites(frontier.standing.sites)
        await self.harvester.open()
        intake.add_starts(*self._starts())
        if self.browser:
            await self.browser.running()  # without one, the crawl does not begin
        self.opening.begin(has_queue=bool(frontier.standing.unfinished or frontier.shared))
        self.is_open = self.supply.is_open = True
        connect = self._crawler.signals.connect
        connect(self.supply.run_soon, signals.engine_started)
        connect(self._on_idle, signals.spider_idle)
        connect(self._on_callback_error, signals.spider_error)
        connect(self._on_pipeline_error, signals.item_error)

    def enqueue(self, request: Request) -> bool:
        parent = self.visits.of(request)
        try:
            return self.intake.add_request(self._requests.as_yielded(request, parent), parent)
        except Exception as error:  # it would end one of the tasks that read a callback's output
            refusal = Refusal(ERROR, f"The request cannot be queued: {exception_text(error)}")
            self.intake.add_refusal(without_password(request.url), refusal)
            return False

    async def before_closing(self, reason: str) -> str:
        """A crawl that has run to its end is finished only once its feeds are written."""
        if reason in ("finished", INCOMPLETE) and self.is_open and not len(self.visits):
            self.supply.is_open = False
            self.harvester.flush()
            await self.frontier.flush()
            await self.harvester.close()
        return ERROR_REASON if self.frontier.error else reason

    async def before_pipelines_close(self) -> None:
        """A crawl that ends early and cannot be resumed concludes with what it has."""
        self.supply.is_open = False
        await self.engine.finish_tasks()
        is_last_chance = self.is_open and not self.frontier.store.durable
        if is_last_chance and self.policy.concludes and not self._has_concluded:
            self.visits.begin(Visit(Job("conclusion", "", Role.CONCLUSION)))
            await self.engine.finish_tasks()

    async def close(self, reason: str) -> None:
        self.harvester.flush()
        self.engine.cancel_timers()
        await self.frontier.close()
        await self.harvester.close()
        if self.is_open and not self.frontier.error:
            settings = self._crawler.settings
            state = "REDIS_URL" if self.frontier.shared else settings["JOBDIR"]
            state = shlex.quote(str(state)) if state else None
            self.account.give(self._crawler.stats, self.frontier.duplicates, state, reason)
        elif self.frontier.error:  # which may have come after the reason was given
            self._crawler.signals.connect(self._note_error, signals.spider_closed)

    def _note_error(self) -> None:
        self._crawler.stats.set_value("finish_reason", ERROR_REASON)

    def _build(self, visit: Visit) -> Request:
        request = self._requests.build(visit)
        self.policy.prepare(visit, request)
        return request

    def _pause(self, host: str, seconds: float) -> None:
        self.hosts[host].pause(seconds)

    async def _load_made_up(self, url: str, like: Visit) -> Response:
        visit = Visit(Job(url, url), inherited=like.inherited)
        return await self._requests.load_again(visit, Role.MADE_UP)

    def _is_awaited(self, host: str) -> bool:
        if not may_retry(self._crawler.settings):
            return False
        is_start = self.policy.waits_for_start and host in self.scope.sites
        return is_start or self.hosts[host].first_witness is not None

    def _is_still_out(self, job: Job) -> bool:
        return self.intake.is_too_deep(job) or bool(self._gate.cut_of(job))

    def _on_idle(self) -> None:
        account = self.account
        if self.policy.concludes and not self._has_concluded:
            self._has_concluded = True
            # One worker concludes, and again only if a later run has changed anything.
            key = f"conclusion {[account.counts[outcome] for outcome in Outcome]}"
            self.frontier.offer(Offer(Job(key, "", Role.CONCLUSION)))
        elif account.gaps and not self.opening.has_failed:
            raise CloseSpider(INCOMPLETE)

    def _page_callback(self) -> Callable[..., AsyncIterator[Any]]:
        @wraps(self._hooks.parse_page)  # scrapy-poet injects what its signature asks for
        async def callback(response: Response, **arguments: Any) -> AsyncIterator[Any]:
            visit = self.visits.of(response.request)
            assert visit is not None
            try:
                async for output in self._reader.read(visit, response, arguments):
                    yield output
            except StateError as error:
                self.frontier.fail(error)

        return callback

    def _errback(self, failure: Failure) -> Any:
        visit = self.visits.of_download(failure)
        assert visit is not None
        assert failure.value is not None
        self._reader.read_failure(visit, failure.value)
        try:
            result = visit.errback(failure) if visit.errback else ()
        except CloseSpider:
            visit.result.is_interrupted = True
            raise
        return (
            result if isinstance(result, Failure) else self.visits.adopt(visit, outputs_of(result))
        )

    def _on_callback_error(self, failure: Failure, response: Response | Failure | None) -> None:
        if (visit := self.visits.of_download(response)) and visit.sent:
            called = visit.sent.callback if visit.result.outcome in _SCRAPED else visit.errback
            self._fail(visit, getattr(called, "__name__", "A callback"), failure)

    def _on_pipeline_error(self, failure: Failure, response: Response | Failure | None) -> None:
        if (visit := self.visits.of_download(response)) and visit.job.host:
            self._fail(visit, "A pipeline", failure)

    def _fail(self, visit: Visit, culprit: str, failure: Failure) -> None:
        if visit.result.outcome is not Outcome.FAILED and failure.value:
            message = f"{culprit} raised {exception_text(failure.value)}"
            status = getattr(visit.result.download, "status", None)
            visit.fail(Finding(ERROR, visit.job.url, status, message), Outcome.FAILED)

    async def _log_in(self) -> None:
        await self.opening.log_in(self.supply.add_unstored)
        self.queues.forget_built()

    async def _reload(self, visit: Visit, use: Loaded) -> None:
        with suppress(Exception):  # the next sample will do as well
            response = await self._requests.load_again(visit, Role.RELOAD)
            if response.status == 200 and (page := as_page(response)):
                root, thorough = document(page), self.policy.is_thorough
                use(root, page_links(root, page.encoding, self._limits.links, thorough=thorough))


_SCRAPED = (None, Outcome.PAGE, Outcome.CUT)
