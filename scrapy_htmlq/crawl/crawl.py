"""Crawl: one run of a spider under the ledger.

A request's way:

1. The `Client` makes it a `Job`. The `Intake` queues that along with its parent's outcome, or keeps
   it in memory as one unit with the parent. The `Ledger` writes to the store.
2. `Supply` claims it, and `Visits` begins its `Visit`.
3. `HostQueues` hands it to Scrapy when its host has room.
4. The `Judge` decides whether its answer is the page's own. If not, it is made again.
5. Scrapy runs its callback and the pipelines.
6. `Visits` settles it: its outcome, its requests and its items go to the store in one transaction.
7. The feeds are written from there, by `feeds.output`.
"""

from __future__ import annotations

import logging
import shlex
from collections import Counter
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any, cast

from scrapy import Request, signals
from scrapy.exceptions import CloseSpider
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.asyncio import sleep

from scrapy_htmlq.crawl import resuming
from scrapy_htmlq.crawl.account import (
    ERROR_REASON,
    EXIT_STATUS,
    INCOMPLETE,
    Account,
    counts_of,
    in_words,
)
from scrapy_htmlq.crawl.client import Client
from scrapy_htmlq.crawl.parts import Parts
from scrapy_htmlq.crawl.supply import Supply
from scrapy_htmlq.crawl.visits import Visits
from scrapy_htmlq.ledger.findings import ERROR, Finding, exception_text
from scrapy_htmlq.ledger.job import ROLE, Role, host_in
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store import Claim, Offer, StateError
from scrapy_htmlq.ledger.store.migration import migrate
from scrapy_htmlq.ledger.tables import SPIDER, STARTED
from scrapy_htmlq.plugin import internals

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.http import Response
    from twisted.python.failure import Failure

    from scrapy_htmlq.crawl.setup import Setup
    from scrapy_htmlq.ledger.visit import Answer, Visit

logger = logging.getLogger(__name__)

_START_ERROR = "start_error"  # Scrapy's reason since 2.19
_ONE_LOAD_META = {"dont_retry": True, "dont_redirect": True, "dont_cache": True}
_START_REQUESTS_AT_ONCE = 1000
_MOST_IDLE_CONNECTIONS = 200


def crawl_of(crawler: Crawler) -> Crawl:
    """For the components that Scrapy builds itself. The first of them has it built."""
    holder: Any = crawler
    if not hasattr(holder, "_htmlq_crawl"):
        holder._htmlq_crawl = Crawl(crawler, holder._htmlq_setup)
    return cast("Crawl", holder._htmlq_crawl)


class Crawl:
    """Connects the parts to each other and to Scrapy, and says how the run has ended."""

    def __init__(self, crawler: Crawler, setup: Setup) -> None:
        self.is_open = False
        self.parts = parts = Parts(crawler, setup.store, setup.limits, self._ask)
        self.ledger, self.engine = parts.ledger, parts.engine
        self.visits = Visits(parts)
        self.supply = Supply(parts, self.visits, self._review)
        self._crawler, self._tolerance = crawler, setup.tolerance
        self._starting: Request | None = None
        self._start_requests = self._start_items = 0
        self._start_failure: str | None = None
        self._reviewed: Counter[Outcome] | None = None
        self._entries_if_finished: Counter[Outcome] | None = None
        self._command = setup.command
        make_client = setup.make_client
        self.client = make_client(self) if make_client else Client(parts)
        self.visits.client = self.client
        self.ledger.on_change, self.supply.on_claim = self.supply.run_soon, self._set_stats
        parts.intake.on_offer, parts.intake.on_duplicate = self._on_offer, self._on_duplicate
        parts.recovery.on_giving_up = self.visits.set_aside
        parts.queues.on_second_look = parts.recovery.before_second_look
        parts.log_in.begin, parts.log_in.on_done = self._begin_log_in, parts.queues.forget_built

    @property
    def account(self) -> Account:
        counts, hosts = counts_of(self.ledger.standing), self.parts.hosts
        silent = {host for host in self.visits.silent_hosts if not hosts[host].first_witness}
        gave_only_items = bool(self._start_items) and not counts.total()
        have_starts_failed = bool(self._start_requests) and not self.visits.has_started
        return Account(
            counts,
            self._tolerance,
            silent_hosts=sorted({*self.parts.recovery.given_up, *silent}),
            is_unstarted=have_starts_failed or not (counts[Outcome.PAGE] or gave_only_items),
            start_failure=self._start_failure,
            unreplayed=self.parts.responses.unnoticed_refusals,
        )

    @property
    def was_finished(self) -> bool:
        """Whether earlier runs had left nothing to do, and judging again has changed nothing."""
        return self._entries_if_finished == counts_of(self.ledger.standing)

    # Opening and closing

    async def open(self) -> None:
        """Raises StateError if the crawl cannot begin."""
        ledger, parts, name = self.ledger, self.parts, self._crawler.spider.name  # type: ignore[union-attr]
        await migrate(ledger.store)
        if (earlier := await ledger.get(SPIDER)) not in (None, name):
            other = "HTMLQ_FRONTIER_NAME" if ledger.shared else "JOBDIR"
            raise StateError(
                f"This crawl state is for the spider {earlier!r}: give {name!r} another {other}."
            )
        # An ordinary client refuses the state of an earlier release, so no round may empty it.
        if parts.rounds and not (type(self.client) is Client and await self._is_unnamed(earlier)):
            parts.responses.begin_round(await parts.rounds.open())
        await parts.session.open(logs_in=parts.log_in.is_defined)
        standing = await ledger.refresh()
        await self.client.open(is_unnamed=earlier is None and bool(counts_of(standing)))
        ledger.put(SPIDER, "", name)
        parts.session.is_own = parts.log_in.is_defined
        await parts.judge.open()
        await parts.journal.open(is_needed=parts.rounds is not None)
        self.is_open = True
        connect = self._crawler.signals.connect
        connect(self._on_opened, signals.spider_opened)
        connect(self._on_callback_error, signals.spider_error)
        connect(self._on_pipeline_error, signals.item_error)

    async def _is_unnamed(self, earlier: str | None) -> bool:
        return earlier is None and bool(await self.ledger.store.counts())

    async def _on_opened(self) -> None:
        """Middlewares know their rules only now, and those judge what was excluded."""
        try:
            internals.limit_idle_connections(self._crawler, _MOST_IDLE_CONNECTIONS)
            self.parts.intake.open()
            if not self.ledger.error:
                before = self.ledger.standing.entries
                if await resuming.resume(self.ledger, self.client):
                    self._entries_if_finished = before
                self.client.begin()
        except Exception as error:
            self.ledger.fail(error)
        self.supply.open()
        self.engine.keep_sweeping()
        self._crawler.signals.connect(self.supply.run_soon, signals.engine_started)
        self._log_progress(is_first=True)

    async def before_closing(self, reason: str) -> str:
        """A crawl that has run to its end is finished only if it is whole, feeds and all."""
        is_at_its_end = reason in ("finished", INCOMPLETE, _START_ERROR)
        if is_at_its_end and self.is_open and not self.ledger.error:
            if not len(self.visits):
                self.supply.is_open = False
                await self._write_all()
                await self.parts.journal.close()
                await self._end_round()
            if reason == "finished" and not self.account.is_complete:
                reason = INCOMPLETE
        return ERROR_REASON if self.ledger.error else reason

    async def _end_round(self) -> None:
        if self.parts.rounds and not self.ledger.error:
            # What is past a budget is missed as surely as what has failed.
            is_complete = self.account.is_complete and not await self._is_past_a_budget()
            await self.parts.rounds.end(is_complete=is_complete)
            self.parts.responses.end_round(is_complete=is_complete)

    async def _is_past_a_budget(self) -> bool:
        limits, entries = self.parts.limits, self.ledger.standing.entries
        if not entries[Outcome.EXCLUDED] or entries[Outcome.PAGE] < min(
            limits.pages, limits.host_pages
        ):
            return False
        pages: Counter[str] = Counter()
        async for line in self.ledger.store.lines(Outcome.PAGE):
            pages[host_in(line.url)] += 1
        return pages.total() >= limits.pages or max(pages.values()) >= limits.host_pages

    async def before_pipelines_close(self) -> None:
        self.supply.is_open = False
        await self.engine.finish_tasks()
        if self.is_open:
            await self.client.before_pipelines_close()

    async def close(self, reason: str) -> None:
        self.visits.close()
        await self._write_all()
        self.engine.cancel_timers()
        await self.ledger.close()
        if self.ledger.store.durable:
            await self.parts.journal.close()
            if self.parts.rounds and self.is_open and not self.ledger.error:
                await self.parts.rounds.close()
        await self.client.close(reason)
        if self.is_open and not self.ledger.error:
            state = "REDIS_URL" if self.ledger.shared else self._crawler.settings["JOBDIR"]
            self._set_stats(self.ledger.standing)
            if self.was_finished and self.account.is_complete:
                logger.warning(
                    "This crawl has finished already, with %d pages. To crawl them again, give"
                    " HTMLQ_ROUND a new name, or %s.",
                    self.ledger.standing.entries[Outcome.PAGE],
                    self.ledger.how_to_restart,
                )
            self.account.give(
                self._crawler.stats, shlex.quote(str(state)) if state else None, reason
            )
        if self._command and (reason in (INCOMPLETE, _START_ERROR) or self._start_failure):
            self._command.exitcode = EXIT_STATUS
        self._crawler.signals.connect(self._note_late_error, signals.spider_closed)

    def last_error(self) -> Exception | None:
        """What the program that runs the crawler gets, when all has closed."""
        self.parts.journal.check_stock_feeds()
        self._note_late_error()
        return self.ledger.error

    def _note_late_error(self) -> None:
        if self.ledger.error:  # which may have come after the reason was given
            self._crawler.stats.set_value("finish_reason", ERROR_REASON)

    async def _write_all(self) -> None:
        self.parts.intake.release(None)
        self.parts.journal.flush()
        self.ledger.write()  # for the cookies and the spider's state
        if await self.ledger.claim() and not self.visits.has_started:
            self.visits.has_started = bool(await self.ledger.get(STARTED))

    # Requests

    async def start(self, outputs: AsyncIterator[Any]) -> AsyncIterator[Any]:
        """Passes on what `start()` yields, once the spider has logged in."""
        try:
            if not await self.parts.log_in.run_first():
                self._start_failure = f"log_in() failed: {self.parts.log_in.failure}"
                self.engine.close(INCOMPLETE)
                return
            self.parts.session.note_logged_in()
            self.supply.note_start()
            self._start_as_the_log_in_did()
            async for output in outputs:
                self._starting = output if isinstance(output, Request) else None
                if self._starting is None and output is not None:
                    self._start_items += 1
                    self.parts.journal.note_start_item(output)
                yield output
                if self._starting:  # the scheduler would have taken it off
                    self.client.hold_back(output, None, "Held back by a middleware")
                # The engine reads on without a pause, however much is waiting.
                if not (self._start_requests + self._start_items) % _START_REQUESTS_AT_ONCE:
                    await self.ledger.flush()
                    await sleep(0)
        except Exception as error:
            if not isinstance(error, CloseSpider):
                self._start_failure = f"start() raised {exception_text(error)}"
            raise
        finally:
            self.parts.intake.release(None)
            self.supply.note_end_of_start()

    def _start_as_the_log_in_did(self) -> None:
        for request in self.parts.responses.requests_of_the_log_in():
            self._starting = request
            self._crawler.engine.crawl(request)

    def enqueue(self, request: Request) -> bool:
        parent, self.visits.yielding = self.visits.yielding, None
        if is_start := request is self._starting:
            self._starting = None
        if parent and parent.is_log_in:
            if parent.result.download is None or not self.client.is_start_page(request):
                self.parts.log_in.add(request)
                return True
            parent, is_start, request.dont_filter = None, True, False  # each log-in yields it
            self.parts.responses.note_start(request)
        if is_start:
            self._start_requests += 1
            self.supply.note_start_request()
        try:
            return self.client.add(request, parent, is_start=is_start)
        except Exception as error:  # it would end one of the tasks that read a callback's output
            logger.exception("%s cannot be queued", request)
            message = f"A request cannot be queued: {exception_text(error)}"
            if parent:
                parent.fail(Finding(ERROR, parent.job.url, None, message), Outcome.FAILED)
            else:
                self._start_failure = message
            return False

    async def download_again(self, visit: Visit, role: Role) -> Response:
        """Download a job's page once more, for no callback."""
        await self.client.prepare(visit)
        request = self.client.build_again(visit).replace(callback=NO_CALLBACK, errback=None)
        request.meta.update(_ONE_LOAD_META, **{ROLE: role})
        request.meta.pop("playwright_include_page", None)  # nobody would close it
        request.cookies = {}  # the jar has them, or newer ones
        self._crawler.stats.inc_value(f"htmlq/site/extra_requests/{role}")
        return await self._crawler.engine.download_async(request)

    async def _ask(self, visit: Visit, role: Role) -> Answer | None:
        answers = self.parts.answers
        try:
            response = await self.download_again(visit, role)
        except StateError:
            raise
        except Exception as error:
            return answers.of_error(visit.job.url, error)
        assert response.request is not None
        return answers.of_response(response.request, response, follows=True)

    async def _review(self) -> None:
        entries = self.ledger.standing.entries
        has_changed = self.ledger.shared and entries != self._reviewed
        self._reviewed = entries
        if self.client.wants_review:
            await resuming.judge_again(self.ledger, self.client)
            self.client.note_review()
        if has_changed or self.parts.looks.has_marks:
            await self.parts.looks.review()

    def _begin_log_in(self, visit: Visit) -> None:
        assert visit.request is not None
        self.client.note_log_in(visit.request)
        if not visit.request.meta.get("redirect_urls"):  # those may end at any page
            self.parts.answers.note_log_in_page(visit.job.url)
        self.visits.begin_log_in(visit)

    def _on_offer(self, offer: Offer) -> None:
        self.visits.outrank(offer)
        self.supply.note_offer(offer)

    def _on_duplicate(self, request: Request) -> None:
        self.client.note_duplicate(request)
        self._crawler.stats.inc_value("scheduler/enqueued", -1)
        spider = self._crawler.spider
        self._crawler.signals.send_catch_log(
            signals.request_dropped, request=request, spider=spider
        )

    # Errors and progress

    def _on_callback_error(self, failure: Failure, response: Response | Failure | None) -> None:
        if (visit := self.parts.visit_of(response)) and visit.sent and failure.value:
            answer = visit.result.answer
            is_errback = answer.is_failure if answer else not hasattr(response, "status")
            called = (visit.errback or visit.sent.errback) if is_errback else visit.sent.callback
            name = getattr(called, "__name__", "A callback")
            self.visits.fail(response, f"{name} raised {exception_text(failure.value)}")

    def _on_pipeline_error(self, failure: Failure, response: Response | Failure | None) -> None:
        message = f"A pipeline raised {exception_text(failure.value or Exception())}"
        self.visits.fail(response, message)
        if response is None:  # the next run yields the item again
            self._start_failure = f"an item of start() was lost: {message}"

    def _set_stats(self, standing: Claim) -> None:
        counts = counts_of(standing)
        for outcome in Outcome:
            self._crawler.stats.set_value(f"htmlq/site/outcomes/{outcome}", counts[outcome])

    def _log_progress(self, *, is_first: bool = False) -> None:
        if seconds := self._crawler.settings.getfloat("LOGSTATS_INTERVAL"):
            if not is_first:
                logger.info("So far: %s", in_words(counts_of(self.ledger.standing)))
            self.engine.call_later("progress", seconds, self._log_progress)
