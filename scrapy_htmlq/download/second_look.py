"""Answers that lose something are provisional, until they have been asked for once more.

A failure waits at the end of the queue, and the spider sees only what the second look finds. A body
or a redirect is known to be like another URL's only after the spider has had the first of them. So
their entries get a mark, and the marks are reviewed when all else is done.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from scrapy_htmlq.ledger.job import SECOND_LOOK_PRIORITY, Role
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store import Entry, Mark, Offer
from scrapy_htmlq.ledger.visit import Answer, Kind, Visit, kind_of

if TYPE_CHECKING:
    from scrapy_htmlq.download.health import Hosts
    from scrapy_htmlq.ledger.engine import Engine
    from scrapy_htmlq.ledger.ledger import Ledger

_REMEMBERED_ANSWERS = 2000
MOST_LOOKS = 5  # on a host whose answers keep changing
_ENTRIES_AT_ONCE = 1000


@dataclass(slots=True)
class _Alike:
    """The recent URLs of a host that gave one answer."""

    url: str
    first: Visit | None
    """Until it has its mark."""
    count: int = 1
    is_believed: bool = False


class SecondLooks:
    """Notices answers that are alike, and has provisional ones asked for again."""

    def __init__(
        self,
        engine: Engine,
        ledger: Ledger,
        hosts: Hosts,
        ask: Callable[[Visit, Role], Awaitable[Answer | None]],
    ) -> None:
        """`ask` makes a visit's request once more, for no callback."""
        self.has_marks = ledger.store.durable
        """Whether a review may find any."""
        self._engine, self._ledger, self._hosts = engine, ledger, hosts
        self._ask = ask
        self._recent: OrderedDict[tuple[str, str], _Alike] = OrderedDict()

    def is_alike(self, visit: Visit, answer: Answer) -> bool:
        """Whether another URL has given this body or redirect, which is then marked."""
        job = visit.job
        if not answer.detail:
            return False
        alike = self._recent.get(key := (job.host, answer.signature))
        if alike is None:
            self._recent[key] = _Alike(job.url, visit)
            if len(self._recent) > _REMEMBERED_ANSWERS:
                self._recent.popitem(last=False)
            return False
        if alike.url == job.url and alike.count == 1:
            return False
        self._recent.move_to_end(key)
        alike.count += 1
        if first := alike.first:
            alike.first = None
            self._hosts[job.host].drop_witnesses(answer.signature)
            if first.result.answer == answer:
                self.mark(first, answer)
        return True

    def is_doubtful(self, visit: Visit, answer: Answer) -> bool:
        """For one that is alike. An API may give thousands, so only a few cost a witness."""
        alike = self._recent[visit.job.host, answer.signature]
        is_false = answer.signature in self._hosts[visit.job.host].false_answers
        return is_false or not alike.is_believed or alike.count.bit_count() == 1

    def has_company(self, visit: Visit, answer: Answer) -> bool:
        alike = self._recent.get((visit.job.host, answer.signature))
        return alike is not None and alike.count > 1

    def believe(self, visit: Visit, answer: Answer) -> None:
        """Nothing shows that the host is out, so the spider gets an answer that is alike."""
        if alike := self._recent.get((visit.job.host, answer.signature)):
            alike.is_believed = True
        if not visit.job.looks:
            self._hosts[visit.job.host].note_bad(answer.kind, comes_back=False)
        self.mark(visit, answer)

    def put_off(self, visit: Visit, answer: Answer) -> None:
        """Make a job the second look at its failure."""
        job = visit.job
        job.answer, job.priority, job.looks = answer.signature, SECOND_LOOK_PRIORITY, job.looks + 1
        job.is_again = False  # the spider has not had this answer
        self._hosts[job.host].note_bad(answer.kind, comes_back=True)

    def mark(self, visit: Visit, answer: Answer) -> None:
        if answer.is_failure and not visit.is_root:  # it is not worth a whole unit
            return
        root = visit.unit.roots[0] if visit.unit and not visit.is_root else visit
        root.marks.append(Mark(answer.signature, visit.job))
        self.has_marks = True
        if root.is_written and (entry := root.entry()):
            self._amend(entry)

    async def review(self) -> None:
        """Reopen the entries whose marks do not hold, and take the marks off the others."""
        self.has_marks = False
        changed = {host for host, health in self._hosts.items() if health.has_changed_its_mind}
        for host in changed:
            self._hosts[host].has_changed_its_mind = False
        verdicts: dict[tuple[str, str], bool] = {}
        count = 0
        async for entry in self._ledger.store.kept():
            if self._engine.is_closing():
                return
            if not entry.marks or any(self._hosts[m.job.host].given_up for m in entry.marks):
                continue
            doubted = [m for m in entry.marks if not await self._holds(m, entry, changed, verdicts)]
            if self._engine.is_closing():
                return
            if not doubted or entry.job.looks >= MOST_LOOKS:
                self._amend(replace(entry, marks=()))
            elif entry.is_stored:
                self._reopen(entry, doubted)
            else:
                reason = "A second look gave another answer, and the request cannot be stored"
                self._amend(Entry(entry.job, Outcome.FAILED, reason, False, is_stored=False))
            if not (count := count + 1) % _ENTRIES_AT_ONCE:
                await self._ledger.flush()

    async def _holds(
        self, mark: Mark, entry: Entry, changed: set[str], verdicts: dict[tuple[str, str], bool]
    ) -> bool:
        host, kind = mark.job.host, kind_of(mark.signature)
        if kind is not Kind.PAGE and mark.job.key == entry.job.key and entry.is_stored:
            return bool(entry.job.looks) and host not in changed  # its next visit is the look
        # Of URLs that gave the same body, one stands for all.
        group = host, mark.signature if kind is Kind.PAGE else mark.job.key
        if group not in verdicts:
            health = self._hosts[host]
            if mark.signature in health.false_answers:
                return False
            await self._engine.sleep(health.look_delay(is_last=True))
            if self._engine.is_closing():
                return False
            answer = await self._ask(Visit(mark.job), Role.SECOND_LOOK)
            verdicts[group] = answer is not None and answer.signature == mark.signature
        return verdicts[group]

    def _reopen(self, entry: Entry, doubted: list[Mark]) -> None:
        is_own = all(mark.job.key == entry.job.key for mark in doubted)
        job = replace(entry.job, is_again=True, looks=entry.job.looks + 1)
        job.answer = doubted[0].signature if is_own else ""
        if is_own and kind_of(job.answer) is not Kind.PAGE:
            job.priority, health = SECOND_LOOK_PRIORITY, self._hosts[job.host]
            if entry.job.looks:
                health.note_bad(kind_of(job.answer), comes_back=True)
            else:
                health.expect_look()
        elif job.is_second_look:
            job.priority = 0
        self._ledger.offer(Offer(job, reopens=entry.outcome))

    def _amend(self, entry: Entry) -> None:
        self._ledger.write().settled.append(replace(entry, job=replace(entry.job, id=None)))
