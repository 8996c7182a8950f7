"""The life of a visit: it begins, is sent, is handled, and is settled or made again."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from itertools import count
from typing import TYPE_CHECKING, Any

from scrapy import Request
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro

from scrapy_htmlq.ledger.findings import ERROR
from scrapy_htmlq.ledger.job import ROLE, VISIT, Role
from scrapy_htmlq.ledger.outcome import Outcome, Refusal
from scrapy_htmlq.spiders.download.health import Verdict
from scrapy_htmlq.spiders.queue.visit import Result, Visit

if TYPE_CHECKING:
    from twisted.internet.defer import Deferred
    from twisted.python.failure import Failure

    from scrapy_htmlq.ledger.store import Offer
    from scrapy_htmlq.spiders.download.host_queues import HostQueues
    from scrapy_htmlq.spiders.download.recovery import Recovery
    from scrapy_htmlq.spiders.engine import Engine
    from scrapy_htmlq.spiders.queue.frontier import Frontier
    from scrapy_htmlq.spiders.queue.gate import Gate
    from scrapy_htmlq.spiders.queue.intake import Intake
    from scrapy_htmlq.spiders.queue.opening import Opening
    from scrapy_htmlq.spiders.reporter import Reporter

    Download = Request | Response | Failure


class Visits:
    """The visits that are under way, each from `begin` to its entry in the ledger."""

    def __init__(
        self,
        engine: Engine,
        frontier: Frontier,
        queues: HostQueues,
        *,
        gate: Gate,
        recovery: Recovery,
        reporter: Reporter,
        intake: Intake,
        opening: Opening,
        follow_redirect: Callable[[Visit, Request], None],
        longest_delay: float,
    ) -> None:
        self.on_ended: Callable[[Visit, bool], None] = lambda visit, is_abandoned: None
        """Gets each visit whose result is complete, or is about to be thrown away."""
        self._engine, self._frontier, self._queues = engine, frontier, queues
        self._gate, self._recovery, self._reporter = gate, recovery, reporter
        self._intake, self._opening = intake, opening
        self._follow_redirect, self._longest_delay = follow_redirect, longest_delay
        self._under_way: dict[int, Visit] = {}
        self._numbers = count()

    def __len__(self) -> int:
        return len(self._under_way)

    def of(self, request: Request | None) -> Visit | None:
        """The visit that made a request, or that yielded it."""
        return self._under_way.get(request.meta.get(VISIT, -1)) if request else None

    def of_download(self, download: Response | Failure | None) -> Visit | None:
        """The visit behind the `response` of one of Scrapy's signals."""
        return self.of(getattr(download, "request", None))

    def begin(self, visit: Visit, refusal: Refusal | None = None) -> None:
        visit.number = next(self._numbers)
        self._under_way[visit.number] = visit
        if self._gate.admits(visit, refusal):
            self._queues.push(visit)
        else:
            self._end_soon(visit)

    def next_request(self) -> Request | None:
        return self._queues.pop(self._build)

    def on_downloaded(
        self, download: Download, request: Request, scrape: Callable[[], Deferred[Any]]
    ) -> Deferred[Any] | None:
        """`scrape` has Scrapy run the callback and pass its items through the pipelines."""
        visit = self._under_way[request.meta[VISIT]]
        self._queues.downloaded(visit)
        if visit.result.verdict is not Verdict.OWN:
            return self._after(visit)
        if not isinstance(download, Request):
            visit.result.download = download
            return scrape().addBoth(lambda _: self._after(visit))
        if _is_new_target(download, request):
            self._follow_redirect(visit, download)
            return self._after(visit)
        # A middleware has put another request in its place, such as a retry: the job goes on.
        download.meta.setdefault(ROLE, request.meta.get(ROLE))
        download.meta[VISIT], visit.ready = visit.number, download
        is_retry = download.meta.get("retry_times", 0) > request.meta.get("retry_times", 0)
        self._requeue(visit, delay=visit.tries.next_delay(self._longest_delay) if is_retry else 0)
        return None

    async def adopt(self, visit: Visit, outputs: AsyncIterator[Any]) -> AsyncIterator[Any]:
        """Mark the requests that a visit yields as its own, and hold back a replay's items."""
        async for output in outputs:
            if isinstance(output, Request):
                output.meta[VISIT], visit.result.has_requests = visit.number, True
            elif output is not None:
                visit.result.has_items = True
                if visit.step and visit.step.is_replay:
                    continue
            yield output

    def outrank(self, offer: Offer) -> None:
        """Let a yielded request replace or lift a job that is claimed but not yet sent."""
        job = offer.job
        if offer.replaces_link and (link := self._queues.unsent(job.host, offer.link)):
            self._queues.remove(link)
            self._settle(link)
        same = self._queues.unsent(job.host, job.key) if job.priority else None
        if same and same.job.priority < job.priority:
            self._queues.remove(same)
            same.job.priority = job.priority
            self._queues.push(same, first=True)

    def set_aside(self, host: str) -> None:
        """Leave all that waits for a host to the next run."""
        for visit in self._queues.take_all(host):
            self._gate.admits(visit)
            self._end_soon(visit)

    def _build(self, visit: Visit) -> Request | None:
        request = self._gate.request_for(visit)
        if request is None:
            self._end_soon(visit)
        return request

    def _requeue(self, visit: Visit, *, delay: float = 0, first: bool = False) -> None:
        if self._gate.admits(visit):
            self._queues.push(visit, delay=delay, first=first)
            self._frontier.on_change()
        else:
            self._end_soon(visit)

    def _after(self, visit: Visit) -> Deferred[None] | None:
        """The callback and the pipelines are done with a visit's answer."""
        result = visit.result
        if result.symptom and result.verdict is Verdict.OWN:
            result.verdict = self._recovery.turned_away(visit, result.symptom)
        if result.verdict is Verdict.OWN:
            # For a request with a callback of its own, nothing else has given an outcome.
            if visit.step and result.has_requests and not result.has_items:
                visit.end(Outcome.REDIRECT, "A step on the way to the first page")
            visit.end(Outcome.PAGE)
            self._recovery.progressed(visit, is_witness=_can_witness(visit))
        else:
            self.on_ended(visit, True)
            visit.result = Result()
            if result.verdict is not Verdict.DUE:
                self._requeue(visit, delay=result.delay, first=result.verdict is Verdict.FIRST)
                return None
            assert result.symptom is not None
            self._gate.leave_due(visit, result.symptom)
        if self._reporter.has_output(visit):
            return deferred_from_coro(self._report_and_settle(visit))
        self._settle(visit)
        return None

    def _end_soon(self, visit: Visit) -> None:
        if self._reporter.has_output(visit):
            self._engine.spawn(self._report_and_settle(visit))
        else:
            self._settle(visit)

    async def _report_and_settle(self, visit: Visit) -> None:
        try:
            await self._reporter.report(visit)
        except Exception as error:
            self._frontier.fail(error)
        self._settle(visit)

    def _settle(self, visit: Visit) -> None:
        """Its leads and its entry go into one batch, so that a kill cannot part them."""
        assert visit.number is not None
        del self._under_way[visit.number]
        result, visit.number = visit.result, None
        for lead in result.leads:
            try:
                self._intake.add_lead(lead, visit)
            except Exception as error:  # the project's fingerprinter may raise anything
                self._intake.add_refusal(lead.job.url, Refusal(ERROR, f"Not queued: {error!r}"))
        self._reporter.count(visit)
        self.on_ended(visit, False)
        if visit.step:
            self._opening.note_handled(visit)
        # A visit may be kept as a witness or a parent, but its page need not be.
        result.leads, result.download, result.rendering = [], None, None
        self._frontier.finish(visit)


def _can_witness(visit: Visit) -> bool:
    response, request = visit.result.download, visit.sent
    is_page = visit.result.outcome is Outcome.PAGE and not visit.step
    is_safe = request is not None and request.method == "GET"
    return is_page and is_safe and isinstance(response, Response) and response.status == 200


def _is_new_target(download: Request, request: Request) -> bool:
    """Whether Scrapy redirected a request with a callback to where it has not been."""
    earlier = download.meta.get("redirect_urls", ())
    is_redirect = len(earlier) > len(request.meta.get("redirect_urls", ()))
    return is_redirect and request.meta.get(ROLE) == Role.CALLBACK and download.url not in earlier
