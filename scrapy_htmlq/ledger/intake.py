"""From the requests that a spider yields to jobs in the store, or to units in memory."""

from __future__ import annotations

import logging
import sqlite3
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING
from uuid import uuid4

from scrapy_htmlq.ledger.job import Job, digest
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.requests import Originals, Unstorable, dump_request, own_attributes
from scrapy_htmlq.ledger.store import Batch, Entry, Offer
from scrapy_htmlq.ledger.visit import Unit, Visit, Yielded

if TYPE_CHECKING:
    from scrapy import Request, Spider

    from scrapy_htmlq.ledger.engine import Engine
    from scrapy_htmlq.ledger.ledger import Ledger
    from scrapy_htmlq.ledger.requests import Objects

logger = logging.getLogger(__name__)

# Requests wait for their callback to end, unless it takes this many seconds or yields this many.
_HELD_SECONDS = 1
_MOST_HELD = 1000
_START_HELD_SECONDS = 0.05
_LARGE_UNIT = 1000


class Intake:
    """Queues what a visit yields along with its outcome, and sees what has to stay in memory."""

    def __init__(self, spider: Spider, ledger: Ledger, engine: Engine) -> None:
        self.originals = Originals()
        self.on_duplicate: Callable[[Request], None] = lambda _: None
        """Gets each request that is found to be one only after it was taken."""
        self.on_offer: Callable[[Offer], None] = lambda _: None
        self._spider, self._ledger, self._engine = spider, ledger, engine
        self._constants: Objects = {}
        self._from_start: list[Yielded] = []
        self._holding: dict[Visit | None, int] = {}  # how many each held when it was last seen
        self._offered: dict[Offer, Request] = {}
        self._unchecked: list[Visit] = []
        self._has_warned = False
        ledger.on_commit = self._on_commit

    @property
    def is_busy(self) -> bool:
        return bool(self._unchecked or self._from_start)

    def open(self) -> None:
        self._constants = own_attributes(self._spider)

    def repeat_key(self, key: str, parent: Visit | None, *, is_start: bool) -> str:
        """For a request that is not filtered. A repeated parent, or `start()`, gives the same."""
        if parent:
            repeats = parent.result.repeats = parent.result.repeats or Counter()
            repeats[key] += 1
            return f"{key} {digest(parent.job.key)} {repeats[key]}"
        return f"{key} start {self.count_start(key)}" if is_start else f"{key} {uuid4().hex}"

    def count_start(self, key: str) -> int:
        """How often `start()` has yielded a key in this run, with this time."""
        row = self._starts.execute("SELECT count FROM starts WHERE id = ?", [hash(key)]).fetchone()
        count: int = row[0] + 1 if row else 1
        self._starts.execute("REPLACE INTO starts VALUES (?, ?)", [hash(key), count])
        return count

    def add(self, yielded: Yielded, parent: Visit | None) -> bool:
        """False if it is known to be a duplicate."""
        if self.is_known(yielded.offer):
            return False
        if parent is None and not (yielded.objects and yielded.offer.job.is_start):
            self._queue([yielded], None)
            return True
        held = self._held_by(parent)
        held.append(yielded)
        if not len(held) % _MOST_HELD:
            self._release_most(parent)
        if parent not in self._holding:
            self._holding[parent] = 0
            self._look_later()
        return True

    def release(self, parent: Visit | None) -> None:
        """Queue all that a visit has yielded; or `start()`, for None."""
        if self._holding.pop(parent, None) is not None:
            held = self._held_by(parent)
            self._queue(held[:], parent)
            held.clear()

    def discard(self, parent: Visit) -> None:
        """Its answer was not the real one."""
        self._holding.pop(parent, None)

    def offer(self, offer: Offer) -> None:
        self._ledger.offer(offer)
        self.on_offer(offer)

    def exclude(self, job: Job, reason: str, request: Request | None = None) -> None:
        """Enter a job that is not queued, so that each run can judge it again."""
        if not self._ledger.has_met(job.key):
            is_stored = request is None or self._store(job, request)
            self._ledger.note(Entry(job, Outcome.EXCLUDED, reason, False, is_stored))

    async def admit(self) -> tuple[list[Visit], list[Visit]]:
        """The visits in memory that are to be made, and those that are duplicates.

        A unit that is made again makes its own requests again, though they have entries.
        """
        visits, self._unchecked = self._unchecked, []
        if not visits:
            return [], []
        await self._ledger.flush()
        seen = await self._ledger.store.seen([visit.job.key for visit in visits])
        unfinished = {visit.unit for visit in visits if visit.is_root and visit.job.key not in seen}
        new, duplicates = [], []
        for visit in visits:
            job, line = visit.job, seen.get(visit.job.key)
            job.is_again = line is not None
            is_own = line is None or (line.parent == job.parent and not visit.is_root)
            if visit.unit in unfinished or is_own:
                new.append(visit)
            else:
                duplicates.append(visit)
                if visit.request and not job.is_start:
                    self.on_duplicate(visit.request)
        return new, duplicates

    @cached_property
    def _starts(self) -> sqlite3.Connection:
        """In a temporary file, since there may be millions."""
        database = sqlite3.connect("")
        database.execute("CREATE TABLE starts (id INTEGER PRIMARY KEY, count INTEGER)")
        return database

    def is_known(self, offer: Offer) -> bool:
        return not offer.reopens and self._ledger.knows(offer.job.key, offer.lifts_below)

    def _held_by(self, parent: Visit | None) -> list[Yielded]:
        return parent.result.yielded if parent else self._from_start

    def _look_later(self) -> None:
        seconds = _START_HELD_SECONDS if None in self._holding else _HELD_SECONDS
        self._engine.call_later(self, seconds, self._release_the_slow)

    def _release_the_slow(self) -> None:
        """A callback may never end, or may wait for the requests that it has yielded."""
        for parent, before in list(self._holding.items()):
            if len(self._held_by(parent)) == before:
                self.release(parent)
                continue
            if before:
                self._release_most(parent)
            self._holding[parent] = len(self._held_by(parent))
        if self._holding:
            self._look_later()

    def _release_most(self, parent: Visit | None) -> None:
        """All before those that share with the last, to which more may belong."""
        if held := self._held_by(parent):
            last = held[-1].objects.keys() - self._constants.keys()
            sharing = (n for n, yielded in enumerate(held) if not last.isdisjoint(yielded.objects))
            cut = next(sharing, len(held))
            self._queue(held[:cut], parent)
            del held[:cut]

    def _queue(self, requests: list[Yielded], parent: Visit | None) -> None:
        holders = Counter(number for yielded in requests for number in yielded.objects)
        inherited = parent.unit.objects if parent and parent.unit else {}
        units: dict[int, Unit] = {}  # of `start()`, by the objects that they share
        for offer, request, objects in requests:
            if self.is_known(offer):
                self.on_duplicate(request)
                continue
            shared = {
                number: value
                for number, value in objects.items()
                if (holders[number] > 1 or number in inherited) and number not in self._constants
            }
            if not shared and self._store(offer.job, request):
                if objects:
                    self.originals.keep(offer.job, request, objects)
                if not offer.job.is_start or parent:
                    self._offered[offer] = request
                self.offer(offer)
                continue
            visit = Visit(offer.job, request, is_root=parent is None)
            unit = self._unit_of(parent) if parent else self._start_unit(visit, shared, units)
            unit.objects |= shared
            self._keep_in_memory(visit, unit)
            if offer.link:
                self._ledger.write().hidden.append(offer.link)
            self.on_offer(offer)

    def _unit_of(self, parent: Visit) -> Unit:
        parent.unit = parent.unit or Unit([parent], under_way=1)
        return parent.unit

    def _start_unit(self, visit: Visit, shared: Objects, units: dict[int, Unit]) -> Unit:
        unit, *others = dict.fromkeys(units[n] for n in shared if n in units) or [Unit([])]
        for other in others:  # it shares one object with each
            for root in other.roots:
                root.unit = unit
            unit.roots += other.roots
            unit.under_way += other.under_way
            unit.objects |= other.objects
            unit.keys |= other.keys
            units |= dict.fromkeys(other.objects, unit)
        units |= dict.fromkeys(shared, unit)
        unit.roots.append(visit)
        return unit

    def _keep_in_memory(self, visit: Visit, unit: Unit) -> None:
        job, visit.unit = visit.job, unit
        if not visit.is_root:
            job.parent = unit.name
        unit.under_way += 1
        unit.keys.add(job.key)
        self._ledger.in_memory.add(job.key)
        self._unchecked.append(visit)
        self._engine.stats.inc_value("htmlq/site/unstorable_requests")
        self._ledger.on_change()
        if len(unit.keys) == _LARGE_UNIT and self._ledger.store.durable and not self._has_warned:
            self._has_warned = True
            logger.warning(
                "%d requests that follow from %s wait in memory, since they share an object or"
                " hold one that cannot be stored, such as a lambda. After a kill, all of them are"
                " made again.",
                _LARGE_UNIT,
                unit.roots[0].job.url,
            )

    def _store(self, job: Job, request: Request) -> bool:
        """Put a request into its job, if it can be."""
        try:
            job.request = dump_request(request, job.url, self._spider)
        except Unstorable as reason:
            logger.debug("%s cannot be stored: %s", request, reason)
            return False
        return True

    def _on_commit(self, batch: Batch, dropped: list[Offer]) -> None:
        for offer in dropped:
            if request := self._offered.get(offer):
                self.on_duplicate(request)
        for offer in batch.offers:
            self._offered.pop(offer, None)
