"""Keeps the host queues stocked from the store, ahead of an engine that cannot wait for one."""

from __future__ import annotations

import math
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from scrapy_htmlq.crawl.account import ERROR_REASON
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store import Budget, Room, Wanted
from scrapy_htmlq.ledger.visit import Visit

if TYPE_CHECKING:
    from scrapy_htmlq.crawl.parts import Parts
    from scrapy_htmlq.crawl.visits import Visits
    from scrapy_htmlq.ledger.store import Claim, Offer


# In seconds.
_POLL = 0.1
_GATHERING = 0.05
_GATHERING_TO_KEEP = 0.02  # the pages of this long are fetched again after a kill
_WAIT_FOR_FIRST_REQUEST, _WAIT_FOR_THE_REST = 60, 5  # of start(), which may never end

_WIDTH_WITHOUT_A_LIMIT = 64
_PORTIONS_AHEAD = 4
_WORK_PER_STORED_STATE = 4  # so a large spider.state takes at most a fifth of the time
_PAST_BUDGET = {
    Room.NOT_YET: "Past the budget of pages",
    Room.CRAWL_IS_FULL: "Past HTMLQ_MAX_PAGES",
    Room.HOST_IS_FULL: "Past HTMLQ_MAX_HOST_PAGES",
}


class Supply:
    """One round writes what has gathered, claims jobs, and begins their visits."""

    def __init__(self, parts: Parts, visits: Visits, review: Callable[[], Awaitable[None]]) -> None:
        """`review` is called whenever nothing is left to do, and may find more."""
        self.is_open = False
        self.on_claim: Callable[[Claim], None] = lambda _: None
        self._parts, self._visits, self._review = parts, visits, review
        self._engine, self._ledger, self._queues = parts.engine, parts.ledger, parts.queues
        settings = parts.crawler.settings
        self._width = settings.getint("CONCURRENT_REQUESTS") or _WIDTH_WITHOUT_A_LIMIT
        per_host = settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN") or self._width
        # What one worker has claimed, others cannot take.
        is_shared = self._ledger.shared is not None
        self._portion = min(self._width, per_host) if is_shared else self._width * _PORTIONS_AHEAD
        self._low = 0 if is_shared else self._portion // 2
        self._budget = Budget(parts.limits.pages, parts.limits.host_pages)
        self._without_room: list[Visit] = []
        self._urgent: dict[str, int] = {}
        self._waits_for_start_until = math.inf
        self._has_queue = self._has_start_ended = False
        self._is_running = self._is_stale = False

    def open(self) -> None:
        self.is_open = True
        self._has_queue = bool(self._ledger.standing.unfinished or self._ledger.shared)

    def note_start(self) -> None:
        """The queue of an earlier run waits for `start()`, which may bring passwords or proxies."""
        seconds = _WAIT_FOR_FIRST_REQUEST if self._has_queue else 0
        self._waits_for_start_until = self._engine.now() + seconds

    def note_start_request(self) -> None:
        soon = self._engine.now() + _WAIT_FOR_THE_REST
        self._waits_for_start_until = min(self._waits_for_start_until, soon)

    def note_end_of_start(self) -> None:
        self._has_start_ended, self._waits_for_start_until = True, -math.inf
        self.run_soon()

    def note_offer(self, offer: Offer) -> None:
        """A job that outranks one in its host's queue must not wait until that is empty."""
        job = offer.job
        if job.priority > (lowest := self._queues.lowest_priority(job.host)):
            self._urgent[job.host] = int(lowest)
            self.run_soon()

    def has_work(self) -> bool:
        is_unsettled = self._ledger.is_dirty or self._is_stale or self._is_running
        # A crawl that is being closed must not pass for idle, and so for finished.
        is_closing = self._ledger.error or not self.is_open
        return bool(is_unsettled or is_closing or not self._is_drained())

    def run_soon(self) -> None:
        self._is_stale = True
        if not self._is_running:
            self._run_in(self._patience())

    def _is_drained(self) -> bool:
        standing = self._ledger.standing
        is_left = standing.unfinished > standing.stranded or standing.others_are_starting
        return not (is_left or len(self._visits) or self._parts.intake.is_busy)

    def _patience(self) -> float:
        """State that no other worker waits for can gather while there is enough to download."""
        least = self._parts.session.cost * _WORK_PER_STORED_STATE
        if self._ledger.shared or self._urgent or self._queues.shortest() <= self._width // 2:
            return least
        return max(least, _GATHERING_TO_KEEP if self._ledger.store.durable else _GATHERING)

    def _run_in(self, seconds: float) -> None:
        if self.is_open:
            self._engine.call_later(self, seconds, self._start)

    def _start(self) -> None:
        if not self._is_running:
            self._is_running, self._is_stale = True, False
            self._engine.spawn(self._run())

    async def _run(self) -> None:
        ledger = self._ledger
        if ledger.shared and self._has_start_ended and not ledger.in_memory:
            ledger.shared.is_starting = False
        is_waiting = self._engine.now() < self._waits_for_start_until
        claim = await ledger.claim(Wanted if is_waiting else self._wanted)
        try:
            if claim and self.is_open:
                await self._take(claim)
        except Exception as error:
            ledger.fail(error)
        self._is_running = False
        if claim is None or ledger.error:
            self._engine.close(ERROR_REASON)
            return
        waits = self._queues.waits()
        if claim.ask_again is not None:
            waits.append(claim.ask_again)
        if is_waiting:
            waits.append(_POLL)
        if self._is_stale:
            waits.append(self._patience())
        if waits:
            self._run_in(min(waits))
        self._engine.wake()

    def _wanted(self) -> Wanted:
        urgent, self._urgent = self._urgent, {}
        given_up = list(self._parts.recovery.given_up)
        if self._engine.is_closing() or len(self._without_room) > self._width * self._portion:
            return Wanted(given_up=given_up)
        skip = self._queues.longer_than(self._low) | {v.job.host for v in self._without_room}
        hosts = max(0, self._width - self._queues.count_moving())
        return Wanted(hosts, self._portion, skip, given_up, urgent)

    async def _take(self, claim: Claim) -> None:
        self.on_claim(claim)
        in_memory, duplicates = await self._parts.intake.admit()
        for visit in duplicates:
            self._visits.end_unsent(visit)
        visits = [*map(Visit, claim.jobs), *in_memory]
        for visit in await self._within_budget(visits):
            await self._visits.begin(visit)
        for host in {job.host for job in claim.jobs}:
            for visit in self._queues.overflow(host, self._portion * _PORTIONS_AHEAD):
                self._visits.give_back(visit)
            self._queues.update_lowest(host)
        if visits or self._ledger.is_dirty or self._engine.is_closing():
            return
        if self._is_drained():
            if self._has_start_ended:
                await self._review()
        elif self._has_only_delayed():
            for visit in self._queues.take_delayed(self._is_lone_look):
                self._queues.push(visit)

    def _has_only_delayed(self) -> bool:
        standing, delayed = self._ledger.standing, self._queues.count_delayed()
        in_hand = delayed + len(self._without_room) + len(self._ledger.in_memory)
        is_all_here = self._without_room or standing.unfinished - standing.stranded <= in_hand
        return bool(is_all_here) and len(self._visits) == delayed

    def _is_lone_look(self, visit: Visit) -> bool:
        is_look = visit.job.is_second_look and not visit.sent
        return is_look and not self._parts.hosts[visit.job.host].look_delay(is_last=True)

    async def _within_budget(self, visits: list[Visit]) -> list[Visit]:
        if self._budget == Budget():
            return visits
        granted = [visit for visit in visits if not visit.job.host]
        asking = self._without_room + [visit for visit in visits if visit.job.host]
        jobs, self._without_room = [visit.job for visit in asking], []
        rooms = await self._ledger.store.reserve(jobs, self._budget) if jobs else []
        for visit, room in zip(asking, rooms, strict=True):
            if room is Room.GRANTED:
                granted.append(visit)
            elif room is Room.NOT_YET and visit.unit is None:  # a unit would wait for itself
                self._without_room.append(visit)
            else:
                self._visits.end_unsent(visit, Outcome.EXCLUDED, _PAST_BUDGET[room])
        return granted
