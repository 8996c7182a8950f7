"""Decides whether the spider gets a download, or its request is made again."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

from scrapy import Request
from scrapy.http import Response

from scrapy_htmlq.download.answers import keeps_name
from scrapy_htmlq.download.health import Witness
from scrapy_htmlq.download.recovery import LOG_IN_ADVICE
from scrapy_htmlq.download.second_look import MOST_LOOKS
from scrapy_htmlq.ledger.job import Role
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.tables import Table
from scrapy_htmlq.ledger.visit import Answer, Kind, Step, Visit

if TYPE_CHECKING:
    from twisted.python.failure import Failure

    from scrapy_htmlq.download.answers import Answers
    from scrapy_htmlq.download.health import Hosts
    from scrapy_htmlq.download.recovery import Recovery
    from scrapy_htmlq.download.second_look import SecondLooks
    from scrapy_htmlq.ledger.ledger import Ledger

    Decide = Callable[[Step], object]

logger = logging.getLogger(__name__)

_HAS_SESSION: Table[bool] = Table("has session", bool)
"""Whether the spider has brought cookies of its own, or got some for a form."""


class Judge:
    """Applies two rules to GET and HEAD: ask a page that worked, and take a second look."""

    def __init__(
        self,
        ledger: Ledger,
        answers: Answers,
        hosts: Hosts,
        recovery: Recovery,
        looks: SecondLooks,
    ) -> None:
        self.waits_for_start = True
        """Whether a start URL that does not answer at all is waited for like an outage."""
        self.believes_all = False
        """In a replay, where asking again would change nothing."""
        self._ledger, self._answers, self._hosts = ledger, answers, hosts
        self._recovery, self._looks = recovery, looks
        self._has_session = self._has_advised = False

    async def open(self) -> None:
        self._has_session = bool(await self._ledger.get(_HAS_SESSION))

    def note_session(self) -> None:
        if not self._has_session:
            self._has_session = True
            self._ledger.put(_HAS_SESSION, "", True)

    def weigh(self, visit: Visit, download: Request | Response | Failure, decide: Decide) -> None:
        """Call `decide`, now or later, for a response, a failure, or a redirect as a request."""
        job, result = visit.job, visit.result
        answer = result.answer = None if self.believes_all else self._answer_of(visit, download)
        is_as_before = answer is not None and answer.signature == job.answer
        result.is_unchanged = is_as_before and job.is_again
        if answer is None or not self._may_ask_again(visit):
            if answer:
                self._learn_from(visit, answer)
            decide(Step.GO_ON)
            return
        is_alike = not answer.is_failure and self._looks.is_alike(visit, answer)
        if is_as_before and job.looks:  # a witness has had its say the first time
            health = self._hosts[job.host]
            may_be_logged_out = health.can_log_in or health.has_changed_its_mind
            is_doubtful = answer.kind is Kind.DENIAL and may_be_logged_out
        elif is_alike:
            is_doubtful = self._looks.is_doubtful(visit, answer)
        else:
            is_doubtful = answer.is_failure or self._is_diverted_link(visit, answer)

        def conclude(step: Step) -> None:
            if step is Step.GO_ON:
                step = self._believe(visit, answer, is_alike=is_alike)
                self._recovery.report_hidden_outage(job.host)
            elif not self._hosts[job.host].first_witness and answer.kind is Kind.OUTAGE:
                job.answer = answer.signature  # waiting for the host is look enough
            decide(step)

        if is_doubtful:
            is_awaited = self.waits_for_start and job.is_start and answer.kind is Kind.OUTAGE
            self._recovery.doubt(visit, answer, conclude, is_awaited=is_awaited)
        else:
            conclude(Step.GO_ON)

    def weigh_retry(self, visit: Visit, decide: Decide) -> None:
        """The same before one of Scrapy's retries, which must not be spent on a host's refusal."""
        answer = visit.result.answer = visit.failure
        if answer and answer.kind is Kind.REFUSAL and self._may_ask_again(visit):
            self._recovery.doubt(visit, answer, decide, is_awaited=False)
            return
        if answer:
            self._learn_from(visit, answer)
        decide(Step.GO_ON)

    def weigh_blocked(self, visit: Visit, answer: Answer) -> Step:
        visit.result.answer = answer
        visit.result.is_unchanged = visit.job.is_again and answer.signature == visit.job.answer
        if visit.is_log_in or self.believes_all:
            return Step.GO_ON
        step = self._recovery.blocked(visit, answer)
        if not visit.is_safe:
            return Step.GO_ON
        return self._believe(visit, answer, is_alike=False) if step is Step.GO_ON else step

    def note_handled(self, visit: Visit) -> None:
        """The spider is done with an answer. A page that gave its own may serve as a witness."""
        job, answer, sent = visit.job, visit.result.answer, visit.sent
        if job.looks and answer and not answer.is_failure and answer.signature != job.answer:
            self._hosts[job.host].has_changed_its_mind = True
        witness = None
        if answer and answer.detail and answer.kind is Kind.PAGE and sent:
            # What is asked for again and again, such as a cursor, may never give the same twice.
            is_repeatable = self._may_ask_again(visit) and (job.is_start or not sent.dont_filter)
            is_page = visit.result.outcome is Outcome.PAGE
            if is_page and is_repeatable and not self._looks.has_company(visit, answer):
                witness = Witness(job, answer.signature)
        if not visit.is_log_in:
            self._recovery.progressed(visit, witness)

    def _answer_of(self, visit: Visit, download: Request | Response | Failure) -> Answer | None:
        sent, answers = visit.sent, self._answers
        assert sent is not None
        if isinstance(download, Request):
            reasons = download.meta.get("redirect_reasons")
            is_redirect = reasons and reasons != sent.meta.get("redirect_reasons")
            answer = answers.of_redirect(sent, download.url, reasons[-1]) if is_redirect else None  # type: ignore[index]
        elif isinstance(download, Response):
            if "cached" in download.flags and visit.failure:  # a stale copy
                return visit.failure
            follows = visit.job.role is not Role.CALLBACK
            answer = answers.of_response(sent, download, follows=follows)
        else:
            answer = answers.of_error(sent.url, download.value or Exception())
        return None if visit.is_cached and answer and answer.kind is not Kind.DENIAL else answer

    def _may_ask_again(self, visit: Visit) -> bool:
        assert visit.sent is not None
        return visit.is_safe and not (visit.is_log_in or visit.sent.meta.get("dont_retry"))

    def _learn_from(self, visit: Visit, answer: Answer) -> None:
        """It is not asked for again, but other requests may be spared the same."""
        if visit.is_log_in or visit.is_safe:
            if answer.kind is Kind.REFUSAL:
                self._recovery.pause(visit.job.host, 1 if answer.wait is None else answer.wait)
        elif answer.kind is Kind.PAGE:
            self._hosts[visit.job.host].gave_a_page(visit)
        elif answer.kind in (Kind.OUTAGE, Kind.REFUSAL, Kind.DENIAL):
            self._recovery.doubt(visit, answer, lambda _: None, is_awaited=False)

    def _is_diverted_link(self, visit: Visit, answer: Answer) -> bool:
        """In a chain of links, no second request would show an outage by going there too."""
        job = visit.job
        if answer.kind is not Kind.REDIRECT or job.role is Role.CALLBACK or job.is_start:
            return False
        return not keeps_name(job.url, answer.detail)

    def _believe(self, visit: Visit, answer: Answer, *, is_alike: bool) -> Step:
        job, health = visit.job, self._hosts[visit.job.host]
        if answer.is_failure:
            if answer.signature != job.answer and job.looks < MOST_LOOKS:
                self._looks.put_off(visit, answer)
                return Step.LOOK_AGAIN
            job.looks = job.looks or 1  # if it has waited for its host, that was the look
            self._looks.mark(visit, answer)
            return Step.GO_ON
        if is_alike:
            self._looks.believe(visit, answer)
        elif answer.kind is Kind.PAGE:
            health.gave_a_page(visit)
        if answer.kind is Kind.REDIRECT and job.looks and answer.signature == job.answer:
            self._check_session(visit, answer)
        return Step.GO_ON

    def _check_session(self, visit: Visit, answer: Answer) -> None:
        """Pages of a site that has public ones too have all gone to the log-in page, twice."""
        if self._has_session and self._answers.is_log_in_page(answer.detail):
            visit.end(Outcome.FAILED, f"Redirected to the log-in page {answer.detail}")
            if not self._has_advised:
                self._has_advised = True
                logger.warning("Pages redirect to %s. %s", answer.detail, LOG_IN_ADVICE)
