"""Carries out what `HostHealth` decides: asks witnesses, logs in again, and waits."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from scrapy_htmlq.download.health import Chore, Doubt, Witness
from scrapy_htmlq.ledger.job import Job, Role
from scrapy_htmlq.ledger.tables import Table
from scrapy_htmlq.ledger.visit import Answer, Kind, Step, Visit

if TYPE_CHECKING:
    from scrapy_htmlq.download.health import Hosts
    from scrapy_htmlq.download.log_in import LogIn
    from scrapy_htmlq.ledger.engine import Engine
    from scrapy_htmlq.ledger.ledger import Ledger
    from scrapy_htmlq.ledger.limits import Limits

logger = logging.getLogger(__name__)


def _load_witness(record: list[Any]) -> Witness:
    key, url, data, *signature = record  # format 2 kept none
    return Witness(Job.from_data(key, url, data), "".join(signature))


def _dump_witness(witness: Witness) -> list[Any]:
    return [witness.job.key, witness.job.url, witness.job.data(), witness.signature]


WITNESSES = Table("witness", _load_witness, _dump_witness)
"""The first page of each host that worked."""

LOG_IN_ADVICE = "If the session was lost, give the spider a log_in() method, which can renew it."


class Recovery:
    """Gets each doubtful answer decided, and a host in trouble back to work."""

    def __init__(
        self,
        engine: Engine,
        ledger: Ledger,
        hosts: Hosts,
        log_in: LogIn,
        limits: Limits,
        ask: Callable[[Visit, Role], Awaitable[Answer | None]],
    ) -> None:
        """`ask` makes a visit's request once more, for no callback."""
        self.given_up: dict[str, Answer] = {}
        self.on_giving_up: Callable[[str], None] = lambda _: None
        self._engine, self._ledger, self._hosts = engine, ledger, hosts
        self._log_in, self._limits, self._ask = log_in, limits, ask
        self._reported: set[str] = set()
        self._behind_caches: set[str] = set()

    async def recall_witness(self, host: str) -> None:
        """Learn of a page that worked in an earlier run, or for another worker."""
        health = self._hosts[host]
        if self._ledger.store.durable and not health.is_recalled:
            health.is_recalled = True
            if witness := await self._ledger.get(WITNESSES, host):
                health.add_witness(witness)

    def doubt(
        self, visit: Visit, answer: Answer, decide: Callable[[Step], object], *, is_awaited: bool
    ) -> None:
        """`is_awaited` says whether to wait for a host that has never answered."""
        self._hosts[visit.job.host].doubt(Doubt(visit, answer, decide), is_awaited=is_awaited)
        self.advance(visit.job.host, answer)

    def blocked(self, visit: Visit, answer: Answer) -> Step:
        step = self._hosts[visit.job.host].blocked(visit, answer)
        self.advance(visit.job.host, answer)
        return step

    def progressed(self, visit: Visit, witness: Witness | None) -> None:
        """A visit that was sent has its outcome."""
        host = visit.job.host
        health = self._hosts[host]
        health.progressed(visit)
        if witness:
            if not health.first_witness and self._ledger.store.durable:
                self._ledger.put(WITNESSES, host, witness)
            health.add_witness(witness)
        if not health.rounds and host in self._reported:
            self._reported.remove(host)
            logger.info("%s answers again", host)

    def before_second_look(self, host: str) -> None:
        self._hosts[host].renew_session()
        self.advance(host)

    def pause(self, host: str, seconds: float) -> None:
        """Send nothing to a host for a while, from any worker."""
        self._hosts[host].pause(seconds)
        self._share_pause(host)

    def advance(self, host: str, answer: Answer | None = None) -> None:
        """Do what a host needs next. `answer` is the one that has just come."""
        health = self._hosts[host]
        if answer:
            self._report(host, answer)
        if self._engine.is_closing() and not health.has_doubts:
            return
        chore = health.next_chore()
        if chore is Chore.LOG_IN:
            self._engine.spawn(self._log_in_again(host), is_awaited=False)
        elif chore is Chore.ASK_WITNESS:
            self._engine.spawn(self._ask_witness(host))
        elif chore is not None:
            self._engine.call_later(host, chore, lambda: self.advance(host))
        self._ledger.on_change()

    async def _ask_witness(self, host: str) -> None:
        health, asked_at = self._hosts[host], self._engine.now()
        witness = health.witness()
        answer = await self._ask(Visit(witness.job), Role.WITNESS) if witness else None
        health.witness_gave(answer, asked_at)
        self.advance(host, answer)

    async def _log_in_again(self, host: str) -> None:
        logger.info("The session with %s may be lost; logging in again", host)
        self._engine.stats.inc_value("htmlq/site/log_ins")
        await self._log_in.run()
        self._hosts[host].logged_in()
        self.advance(host)

    def _report(self, host: str, answer: Answer) -> None:
        health = self._hosts[host]
        may_be_session = answer.kind not in (Kind.OUTAGE, Kind.REFUSAL)
        if answer.kind is Kind.REFUSAL:
            self._share_pause(host)
        # One refusal by a rate limiter, or one expired session, is routine.
        is_routine = answer.kind is Kind.REFUSAL or (may_be_session and self._log_in.is_defined)
        is_turned_away = answer.kind in (Kind.DENIAL, Kind.REDIRECT, Kind.PAGE)
        advice = f" {LOG_IN_ADVICE}" * (is_turned_away and not self._log_in.is_defined)
        if health.given_up and host not in self.given_up:
            self.given_up[host] = health.given_up
            logger.warning("Giving %s up for this run: %s.%s", host, health.given_up.reason, advice)
            self.on_giving_up(host)
        elif health.rounds > is_routine and host not in self._reported:
            self._reported.add(host)
            message = "%s is in trouble: %s. Waiting up to %g s (HTMLQ_MAX_OUTAGE).%s"
            logger.warning(message, host, answer.reason, self._limits.outage, advice)

    def report_hidden_outage(self, host: str) -> None:
        if self._hosts[host].may_hide_an_outage and host not in self._behind_caches:
            self._behind_caches.add(host)
            message = (
                "Many requests in a row have failed at %s, and a cache may hide an outage. "
                "If no page comes, they are asked for again in %g s (HTMLQ_MAX_OUTAGE)."
            )
            logger.warning(message, host, self._limits.outage)

    def _share_pause(self, host: str) -> None:
        until = self._hosts[host].paused_until
        if (seconds := until - self._engine.now()) > 0:
            self._engine.delay_slot_of(host, until)
            holds = self._ledger.write().holds
            holds[host] = max(seconds, holds.get(host, 0))
