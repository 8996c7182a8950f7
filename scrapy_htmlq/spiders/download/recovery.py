"""Carries out what `HostHealth` decides: asks witnesses, logs in again, and waits."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import Deferred

from scrapy_htmlq.download.failures import describe
from scrapy_htmlq.ledger.job import Job, Role
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store import Offer
from scrapy_htmlq.spiders.download.bounces import Bounces
from scrapy_htmlq.spiders.download.health import Ask, Doubt, LogIn, Symptom, Verdict, Wait
from scrapy_htmlq.spiders.download.symptoms import diversion, symptom_of
from scrapy_htmlq.spiders.queue.visit import Visit
from scrapy_htmlq.web.urls import host_of

if TYPE_CHECKING:
    from scrapy.http import Response

    from scrapy_htmlq.ledger.limits import Limits
    from scrapy_htmlq.spiders.download.health import Hosts
    from scrapy_htmlq.spiders.engine import Engine
    from scrapy_htmlq.spiders.queue.frontier import Frontier

logger = logging.getLogger(__name__)

_DENIALS = (401, 403)


class Recovery:
    """Gets each failure its verdict, and a host in trouble back to work."""

    def __init__(
        self,
        engine: Engine,
        hosts: Hosts[Visit],
        frontier: Frontier,
        limits: Limits,
        *,
        load_again: Callable[[Visit, Role], Awaitable[Response]],
        can_log_in: Callable[[], bool],
        log_in: Callable[[], Awaitable[None]],
        is_awaited: Callable[[str], bool],
    ) -> None:
        """`is_awaited` says whether to wait for a host though nothing shows that it is out."""
        self.given_up: dict[str, Symptom] = {}
        self.on_giving_up: Callable[[str], None] = lambda _: None
        self._engine, self._hosts, self._frontier, self._limits = engine, hosts, frontier, limits
        self._load_again, self._is_awaited = load_again, is_awaited
        self._can_log_in, self._log_in = can_log_in, log_in
        self._bounces = Bounces()
        self._reported: set[str] = set()

    async def recall_witness(
        self, host: str, inherit: Callable[[Visit], Awaitable[object]]
    ) -> None:
        """Learn of a page that worked in an earlier run, or for another worker."""
        record = await self._frontier.store.note(f"witness {host}")
        if record and not await inherit(witness := Visit(Job.from_data(*record))):
            self._hosts[host].add_witness(witness)

    def answered(self, visit: Visit) -> None:
        assert visit.attempt is not None
        if visit.step:  # a log-in page may well be up while the site is not
            self._bounces.note_log_in_page(visit.job.url)
        else:
            self._hosts[visit.job.host].answered(visit.attempt)
        if visit.bounced_by and visit.sent and visit.sent.method == "GET":
            self._bounces.witnesses.setdefault(visit.bounced_by, visit)

    def progressed(self, visit: Visit, *, is_witness: bool) -> None:
        """A visit that was sent has its outcome."""
        assert visit.attempt is not None
        job, health = visit.job, self._hosts[visit.job.host]
        if not (visit.step and visit.step.is_log_in_again):
            health.progressed(visit.attempt)
        if is_witness:
            if not health.first_witness and visit.request is None:
                self._frontier.write().notes[f"witness {job.host}"] = [job.key, job.url, job.data()]
            health.add_witness(visit)
        if not health.trouble and job.host in self._reported:
            self._reported.remove(job.host)
            logger.info("%s answers again", job.host)

    async def judge(self, visit: Visit, symptom: Symptom, place: str = "") -> Verdict:
        """`place` is where it was redirected to."""
        way = self._way_out(visit, symptom, place)
        verdict = await self._doubt(visit, symptom, way)
        if verdict is Verdict.OWN:
            if not way or not self._bounces.is_suspect(visit, way, is_redirect=bool(place)):
                return verdict
            verdict = self.turned_away(visit, symptom)
        visit.bounced_by = way
        if first := self._bounces.take_first(way):
            self._take_back(first, way, symptom)
        return verdict

    def turned_away(self, visit: Visit, symptom: Symptom) -> Verdict:
        assert visit.attempt is not None
        verdict = self._hosts[visit.job.host].turned_away(visit.attempt, visit.tries, symptom)
        self._advance(visit.job.host, symptom)
        return verdict

    def pause(self, host: str, seconds: float) -> None:
        """Send nothing to a host for a while, from any worker."""
        self._hosts[host].pause(seconds)
        self._share_pause(host)

    def _way_out(self, visit: Visit, symptom: Symptom, place: str) -> str:
        """How a visit was turned away, if that may mean a lost session."""
        if visit.step or not self._can_log_in():
            return ""
        return place or (f"{symptom.status} {visit.job.host}" if symptom.status in _DENIALS else "")

    async def _doubt(self, visit: Visit, symptom: Symptom, way: str) -> Verdict:
        assert visit.attempt is not None
        job = visit.job
        decided: Deferred[Verdict] = Deferred()
        doubt: Doubt[Visit] = Doubt(visit.attempt, visit.tries, symptom, decided.callback)
        # If it was made again, its source has had its say, and may be broken itself.
        if job.source and host_of(job.source) == job.host and not visit.bounced_by:
            source = Job(job.source, job.source, heritage=job.heritage)
            doubt.witness = Visit(source, inherited=visit.inherited)
        doubt.witness = self._bounces.witnesses.get(way, doubt.witness)
        doubt.needs_own_witness = bool(way)
        doubt.is_patient = not symptom.may_be_session and self._is_awaited(job.host)
        self._hosts[job.host].doubt(doubt)
        self._advance(job.host, symptom)
        return await maybe_deferred_to_future(decided)

    def _take_back(self, visit: Visit, way: str, symptom: Symptom) -> None:
        """Make a visit again whose redirect was taken for its own."""
        if visit.number is not None:
            visit.bounced_by, visit.result.symptom = way, symptom
        elif visit.job.id is not None:
            self._frontier.offer(Offer(replace(visit.job, id=None), reopens=Outcome.REDIRECT))

    def _advance(self, host: str, symptom: Symptom | None = None) -> None:
        health = self._hosts[host]
        if symptom:
            self._report(host, symptom)
        if self._engine.is_closing() and not health.has_doubts:
            return
        step = health.next_step()
        if isinstance(step, Wait):
            self._engine.call_later(host, step.seconds, lambda: self._advance(host))
        elif isinstance(step, LogIn):
            self._engine.spawn(self._log_in_again(host), is_awaited=False)
        elif isinstance(step, Ask):
            self._engine.spawn(self._ask(host, step.witness))
        self._frontier.on_change()

    async def _ask(self, host: str, witness: Visit) -> None:
        health, sent = self._hosts[host], self._engine.now()
        try:
            response = await self._load_again(witness, Role.WITNESS)
        except Exception as error:
            symptom: Symptom | None = Symptom(describe(error))
        else:
            assert response.request is not None
            symptom = symptom_of(response.request, response)
            place = diversion(response.request, response)
            if symptom and (way := self._way_out(witness, symptom, place)):
                self._bounces.witnesses.setdefault(way, witness)
        if symptom:
            health.witness_failed(witness, symptom)
        else:
            health.witness_answered(witness, sent)
        self._advance(host, symptom)

    async def _log_in_again(self, host: str) -> None:
        logger.info("The session with %s may be lost; logging in again", host)
        self._engine.stats.inc_value("htmlq/site/log_ins")
        await self._log_in()
        self._hosts[host].logged_in()
        self._advance(host)

    def _report(self, host: str, symptom: Symptom) -> None:
        health = self._hosts[host]
        if symptom.is_refusal and not symptom.may_be_session:
            self._share_pause(host)
        if health.given_up and host not in self.given_up:
            self.given_up[host] = health.given_up
            logger.warning("Giving %s up for this run: %s", host, health.given_up.reason)
            self.on_giving_up(host)
        elif health.trouble and host not in self._reported and self._is_worth_a_line(host, symptom):
            self._reported.add(host)
            logger.warning(
                "%s is in trouble: %s. Waiting up to %g s (HTMLQ_MAX_OUTAGE)",
                *(host, symptom.reason, self._limits.outage),
            )

    def _is_worth_a_line(self, host: str, symptom: Symptom) -> bool:
        """One refusal by a rate limiter, or one expired session, is routine."""
        trouble = self._hosts[host].trouble
        is_routine = symptom.is_refusal or (symptom.may_be_session and self._can_log_in())
        return trouble is not None and (trouble.rounds > 1 or not is_routine)

    def _share_pause(self, host: str) -> None:
        until = self._hosts[host].paused_until
        if (seconds := until - self._engine.now()) > 0:
            self._engine.delay_slot_of(host, until)
            holds = self._frontier.write().holds
            holds[host] = max(seconds, holds.get(host, 0))
