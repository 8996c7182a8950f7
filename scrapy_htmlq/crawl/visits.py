"""The life of a visit: it begins, is sent, is handled, and is settled or made again."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from typing import TYPE_CHECKING, Any, cast

from scrapy import Request
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro, maybe_deferred_to_future
from twisted.internet.defer import Deferred

from scrapy_htmlq.crawl.suspects import Suspects
from scrapy_htmlq.download.caching import pass_cache_by
from scrapy_htmlq.download.host_queues import is_unsent
from scrapy_htmlq.ledger.findings import BROKEN_LINK, ERROR, Finding
from scrapy_htmlq.ledger.job import Job, digest
from scrapy_htmlq.ledger.outcome import Outcome, Refusal
from scrapy_htmlq.ledger.tables import STARTED
from scrapy_htmlq.ledger.visit import Answer, Kind, Result, Step, Unit, Visit, kind_of

if TYPE_CHECKING:
    from twisted.python.failure import Failure

    from scrapy_htmlq.crawl.client import Client
    from scrapy_htmlq.crawl.parts import Parts
    from scrapy_htmlq.ledger.store import Offer

    Download = Request | Response | Failure
    Scrape = Callable[[], Deferred[Any]]

_MOST_UNWRITTEN = 100  # of a unit's visits; a small unit is one transaction
_POLL = 0.1  # seconds
_POLLS_OF_THE_BLAMED = 50


class Visits:
    """The visits that are under way, each from `begin` to its entry in the ledger."""

    client: Client

    def __init__(self, parts: Parts) -> None:
        self.has_started = False
        """Whether a start request has answered."""
        self.silent_hosts: set[str] = set()
        """Those of the start requests that failed."""
        self.yielding: Visit | None = None
        """The visit whose request is on its way to the scheduler."""
        self._parts, self._engine, self._ledger = parts, parts.engine, parts.ledger
        self._queues, self._judge, self._journal = parts.queues, parts.judge, parts.journal
        self._blamed = 0  # how many wait for the others
        self._suspects = Suspects(parts.ledger)
        self._under_way: dict[Visit, None] = {}
        self._claimed: dict[str, Visit] = {}
        self._units: set[Unit] = set()
        self._has_cache = parts.crawler.settings.getbool("HTTPCACHE_ENABLED")

    def __len__(self) -> int:
        return len(self._under_way)

    async def begin(self, visit: Visit) -> None:
        job = visit.job
        self._under_way[visit] = None
        if job.id is not None:
            self._claimed[job.key] = visit
        try:
            is_blamed = await self._suspects.is_blamed(job)
            await self.client.prepare(visit)
        except Refusal as refusal:
            self.client.refuse(visit, refusal)
            self._end_soon(visit)
            return
        await self._parts.recovery.recall_witness(job.host)
        if job.is_second_look:
            self._parts.hosts[job.host].note_claimed_look(kind_of(job.answer))
        if is_blamed:
            self._engine.spawn(self._queue_after_the_others(visit), is_awaited=False)
        elif self._suspects.watches_download(visit):
            self._engine.spawn(self._queue_when_watched(visit), is_awaited=False)
        else:
            self._queue(visit)

    def begin_log_in(self, visit: Visit) -> None:
        self._under_way[visit] = None
        self._queues.push(visit)
        self._engine.wake()

    def end_unsent(self, visit: Visit, outcome: Outcome | None = None, reason: str = "") -> None:
        """End a visit that has not begun. Without an outcome it leaves no entry."""
        self._under_way[visit] = None
        if outcome:
            visit.end(outcome, reason)
        self._settle(visit)

    def next_request(self) -> Request | None:
        if (visit := self._queues.pop(self._build)) is None:
            return None
        self._parts.by_id[id(visit.sent)] = visit
        return visit.sent

    def on_downloaded(self, download: Download, request: Request, scrape: Scrape) -> Deferred[Any]:
        """`scrape` has Scrapy run the callback and pass its items through the pipelines."""
        visit = self._parts.by_id[id(request)]
        self._queues.downloaded(visit)
        decided: Deferred[Step] = Deferred()
        if visit.result.step is not Step.GO_ON:
            decided.callback(visit.result.step)
        elif isinstance(download, Request) and self.client.continues(visit, download):
            self._judge.weigh_retry(visit, decided.callback)
            return decided.addCallback(self._retry, visit, download)
        else:
            self._judge.weigh(visit, download, decided.callback)
        handled = decided.addCallback(self._handle, visit, download, scrape)
        return handled.addErrback(self._stop)

    def take_output(self, output: Any, origin: Response | Failure) -> bool:
        """Schedule a request as its visit's, and hold back items that have been given before."""
        if (visit := self._parts.visit_of(origin)) is None:
            return False
        if isinstance(output, Request):
            self._schedule(visit, output)
            return True
        return visit.result.is_unchanged

    async def give(self, visit: Visit, outputs: AsyncIterator[Any], origin: Any) -> None:
        """Treat items and requests as those of a visit's callback."""
        self._parts.by_id[id(origin)] = visit
        visit.result.download = origin
        await self._engine.pass_on(outputs, origin)

    def fail(self, origin: Response | Failure | None, message: str) -> None:
        """A callback or a pipeline has raised."""
        visit = self._parts.visit_of(origin)
        if visit and visit.job.host and visit.result.outcome is not Outcome.FAILED:
            status = getattr(visit.result.download, "status", None)
            visit.fail(Finding(ERROR, visit.job.url, status, message), Outcome.FAILED)

    def outrank(self, offer: Offer) -> None:
        """Let a yielded request replace or lift a job that this worker has claimed."""
        job = offer.job
        if offer.replaces_link and (link := self._claimed.get(offer.link)):
            link.is_replaced = True
            if is_unsent(link) and self._queues.take(job.host, lambda visit: visit is link):
                self._settle(link)
        same = self._claimed.get(job.key)
        is_lifted = same and is_unsent(same) and same.job.priority < offer.lifts_below
        if same and is_lifted and self._queues.take(job.host, lambda visit: visit is same):
            same.job.priority = job.priority
            self._queues.push(same)

    def give_back(self, visit: Visit) -> None:
        """Return a claimed job to the store."""
        del self._under_way[visit], self._claimed[visit.job.key]
        self._suspects.clear(visit)
        self._ledger.write().returned.append(visit.job)

    def set_aside(self, host: str) -> None:
        """Leave all that waits for a host to the next run."""
        waiting = self._queues.take(host, lambda visit: not visit.is_log_in)
        waiting += self._queues.take_delayed(lambda v: v.job.host == host and not v.is_log_in)
        for visit in waiting:
            self._queue(visit)

    def close(self) -> None:
        """The units that a stop cuts short are done again, but their items so far count."""
        for unit in self._units:
            self._write_ended(unit)

    def _stop(self, failure: Failure) -> None:
        """Scrapy would only log a fault of ours, and then wait for the visit for ever."""
        self._ledger.fail(cast("Exception", failure.value))

    def _queue(self, visit: Visit, *, delay: float = 0, first: bool = False) -> None:
        job = visit.job
        if not visit.is_log_in and (answer := self._parts.recovery.given_up.get(job.host)):
            self._leave_due(visit, answer)
        elif visit.is_log_in or self.client.admits(visit):
            if job.is_second_look and not visit.sent:
                delay = self._parts.hosts[job.host].look_delay()
            self._queues.push(visit, delay=delay, first=first)
            self._ledger.on_change()
        else:
            self._end_soon(visit)

    async def _queue_after_the_others(self, visit: Visit) -> None:
        """First in line again, it would be blamed for each kill that comes soon after a start."""
        self._blamed += 1
        for _ in range(_POLLS_OF_THE_BLAMED):
            await self._engine.sleep(_POLL)
            if self._engine.is_closing():
                return
            if len(self._under_way) <= self._blamed:
                break
        self._blamed -= 1
        await self._queue_when_watched(visit)

    async def _queue_when_watched(self, visit: Visit) -> None:
        if self._suspects.watches_download(visit):
            await self._suspects.watch(visit)
        self._queue(visit)

    def _build(self, visit: Visit) -> Request | None:
        job = visit.job
        try:
            request = self.client.build(visit)
        except Refusal as refusal:
            self.client.refuse(visit, refusal)
            self._end_soon(visit)
            return None
        if job.retries:  # being made again is no new round of retries
            request.meta["retry_times"] = job.retries
        is_again = visit.sent or visit.is_log_in or job.is_again or job.looks
        # The cache holds no outage's answer, but may hold a copy to serve in its place.
        if self._has_cache and is_again and not (job.answer and kind_of(job.answer) is Kind.OUTAGE):
            pass_cache_by(request)
        return request

    def _retry(self, step: Step, visit: Visit, request: Request) -> None:
        """A middleware has put another request in the place of the visit's."""
        if step is not Step.GO_ON:
            self._again(visit, step)
            return
        del self._parts.by_id[id(visit.sent)]
        visit.ready, visit.job.retries, delay = request, request.meta.get("retry_times", 0), 0.0
        self._engine.stats.inc_value("scheduler/enqueued")
        # Any other failure gets its time from the second look.
        if (failure := visit.failure) and (failure.kind is Kind.REFUSAL or not visit.is_safe):
            longest = self._parts.limits.retry_after
            backoff = visit.next_delay(longest)
            delay = backoff if failure.wait is None else min(failure.wait, longest)
        self._queue(visit, delay=delay, first=True)

    def _handle(
        self, step: Step, visit: Visit, download: Download, scrape: Scrape
    ) -> Deferred[None] | None:
        if step is not Step.GO_ON:
            self._again(visit, step)
            return None
        if visit.job.is_again or self._suspects.watches_callback(visit):
            return deferred_from_coro(self._prepare_and_scrape(visit, download, scrape))
        return self._scrape(visit, download, scrape)

    async def _prepare_and_scrape(self, visit: Visit, download: Download, scrape: Scrape) -> None:
        job, answer = visit.job, visit.result.answer
        if job.is_again and answer and not (answer.is_failure or visit.result.is_unchanged):
            if job.answer and kind_of(job.answer) is Kind.PAGE:
                self._ledger.write().unlinked.append(job.url)
            if job.led_to:
                await self._withdraw_target(job)
        if self._suspects.watches_callback(visit):
            await self._suspects.watch(visit)
        if scraping := self._scrape(visit, download, scrape):
            await maybe_deferred_to_future(scraping)

    async def _withdraw_target(self, job: Job) -> None:
        """A page that only a false redirect led to, such as a maintenance page, gives no items."""
        store, key, job.led_to = self._ledger.store, job.led_to, ""
        line = (await store.seen([key])).get(key)
        if line and line.parent == digest(job.key) and not await store.links_to(key):
            self._journal.withdraw(key)

    def _scrape(self, visit: Visit, download: Download, scrape: Scrape) -> Deferred[None] | None:
        answer = visit.result.answer
        if answer and answer.is_failure and not (visit.is_log_in or _is_plain_failure(download)):
            finding = Finding(BROKEN_LINK, visit.job.url, answer.status, answer.reason)
            visit.fail(finding, Outcome.FAILED)
            if answer.kind is Kind.DENIAL and visit.is_safe:
                return self._after(visit)  # the log-in page is not what its callback wants
        if isinstance(download, Request):
            self.client.follow(visit, download, lambda: self._schedule(visit, download))
            return self._after(visit)
        visit.result.download = download
        self._parts.by_id[id(download)] = visit
        return scrape().addBoth(lambda _: self._after(visit))

    def _schedule(self, visit: Visit, request: Request) -> None:
        self.yielding = visit
        self._parts.crawler.engine.crawl(request)
        if self.yielding:  # the scheduler would have taken it off
            self.yielding = None
            if not visit.is_log_in:
                self.client.hold_back(request, visit, "Held back by a middleware, as off the site")

    def _after(self, visit: Visit) -> Deferred[None] | None:
        """The callback and the pipelines are done with a visit's answer."""
        result = visit.result
        if blocked := result.blocked:
            result.step = self._judge.weigh_blocked(visit, blocked)
            if result.step is Step.GO_ON:
                self.client.refuse(visit, Refusal(BROKEN_LINK, blocked.reason, blocked.status))
        if result.step is not Step.GO_ON:
            self._again(visit, result.step)
            return None
        if result.outcome is None:
            self.client.conclude(visit)
        self._judge.note_handled(visit)
        if report := self.client.report(visit):
            return deferred_from_coro(self._report_and_settle(visit, report))
        self._settle(visit)
        return None

    def _again(self, visit: Visit, step: Step) -> None:
        result = visit.result
        self._journal.add(visit, is_cut_off=True)
        self._parts.responses.retract(visit.sent)
        self._parts.intake.discard(visit)
        self._close_tab(visit)
        self._let_go(visit)
        visit.result, visit.marks = Result(), []
        if step is Step.LEAVE_DUE:
            assert result.answer is not None
            self._leave_due(visit, result.answer)
        elif step is not Step.LOOK_AGAIN:
            self._queue(visit, delay=result.delay, first=step is Step.AGAIN_FIRST)
        elif visit.job.id is not None and visit.unit is None:
            self.give_back(visit)
        else:
            visit.sent = None
            self._parts.hosts[visit.job.host].note_claimed_look(kind_of(visit.job.answer))
            self._queue(visit)

    def _close_tab(self, visit: Visit) -> None:
        """scrapy-playwright has left one open for a callback that does not get this answer."""
        given = visit.as_yielded[0] if visit.as_yielded else {}
        if (
            visit.sent
            and "playwright_page" not in given
            and (tab := visit.sent.meta.get("playwright_page"))
        ):
            self._engine.spawn(tab.close())

    def _leave_due(self, visit: Visit, answer: Answer) -> None:
        if visit.job.host in self._parts.recovery.given_up:
            why = f"its host was given up: {answer.reason} (HTMLQ_MAX_OUTAGE)"
        else:
            why = f"its host or session failed each time that it was requested: {answer.reason}"
        self.client.leave_due(visit, why, answer)
        self._end_soon(visit)

    def _end_soon(self, visit: Visit) -> None:
        if report := self.client.report(visit):
            self._engine.spawn(self._report_and_settle(visit, report))
        else:
            self._settle(visit)

    async def _report_and_settle(self, visit: Visit, report: Any) -> None:
        try:
            await report
        except Exception as error:
            self._ledger.fail(error)
        self._settle(visit)

    def _let_go(self, visit: Visit) -> None:
        self._suspects.clear(visit)
        for part in (visit.sent, visit.result.download):
            self._parts.by_id.pop(id(part), None)

    def _settle(self, visit: Visit) -> None:
        """What it yielded and its entry go into one batch, so that a kill cannot part them."""
        job, result = visit.job, visit.result
        self._parts.intake.release(visit)
        self.client.finish(visit)
        self._parts.intake.release(visit)  # a redirect's, which the client has added
        self._parts.intake.originals.forget(job)
        del self._under_way[visit]
        if job.id is not None:
            self._claimed.pop(job.key, None)
        self._let_go(visit)
        self._note_ending(visit)
        # A visit may be remembered for its answer, but its request and its page need not be.
        visit.request = visit.as_yielded = visit.sent = result.download = result.own = None
        if visit.is_log_in:
            self._journal.add(visit)
            self._parts.log_in.end(visit)
        elif unit := visit.unit:
            self._end_part(visit, unit)
        else:
            self._journal.add(visit)
            self._write(visit)
        self._ledger.on_change()

    def _note_ending(self, visit: Visit) -> None:
        job, result = visit.job, visit.result
        if result.outcome is Outcome.REDIRECT and result.answer:
            job.answer = result.answer.signature  # for a later look
        if result.outcome is Outcome.REDIRECT and job.led_to and self._parts.rounds:
            self._parts.rounds.note_redirect(job)
        has_answered = result.outcome and (result.outcome.is_answer or _is_page(result.answer))
        if job.is_start and has_answered and not self.has_started:
            self.has_started = True
            self._ledger.put(STARTED, "", True)
        if job.is_start and result.outcome is Outcome.FAILED and not _is_page(result.answer):
            self.silent_hosts.add(job.host)

    def _end_part(self, visit: Visit, unit: Unit) -> None:
        self._units.add(unit)
        unit.under_way -= 1
        unit.ended.append(visit)
        entry = visit.entry()
        unit.must_repeat |= entry is not None and not entry.is_final and visit.job.id is None
        if self._is_cut_short(visit):
            unit.under_way += 1  # and so it never ends
        if unit.under_way and len(unit.ended) < _MOST_UNWRITTEN:
            return
        self._write_ended(unit)
        if not unit.under_way:
            for root in unit.roots:
                self._write(root)
            self._ledger.in_memory -= unit.keys
            self._units.remove(unit)
            unit.objects, unit.keys = {}, set()

    def _write_ended(self, unit: Unit) -> None:
        ended, unit.ended = unit.ended, []
        for visit in ended:
            if visit.result.outcome:
                self._journal.add(visit)
            if not visit.is_root:
                self._write(visit)

    def _write(self, visit: Visit) -> None:
        if self._is_cut_short(visit):
            return
        visit.is_written = True
        if entry := visit.entry():
            self._ledger.settle(entry, visit.result.findings)
        elif visit.job.id is not None:
            self._ledger.write().hidden.append(visit.job.key)

    def _is_cut_short(self, visit: Visit) -> bool:
        return visit.result.is_interrupted and self._ledger.store.durable


def _is_page(answer: Answer | None) -> bool:
    return answer is not None and answer.kind is Kind.PAGE


def _is_plain_failure(download: Download) -> bool:
    """It is no stale copy and no redirect, so Scrapy treats it as a failure too."""
    return not isinstance(download, Request) and getattr(download, "status", 400) >= 400
