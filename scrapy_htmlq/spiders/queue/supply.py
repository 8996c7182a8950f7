"""Keeps the host queues stocked from the store, ahead of an engine that cannot wait for one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scrapy_htmlq.spiders.queue.visit import Visit

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings

    from scrapy_htmlq.ledger.store import Claim
    from scrapy_htmlq.spiders.download.host_queues import HostQueues
    from scrapy_htmlq.spiders.download.recovery import Recovery
    from scrapy_htmlq.spiders.engine import Engine
    from scrapy_htmlq.spiders.queue.frontier import Frontier
    from scrapy_htmlq.spiders.queue.heritage import Heritage
    from scrapy_htmlq.spiders.queue.intake import Intake
    from scrapy_htmlq.spiders.queue.opening import Opening
    from scrapy_htmlq.spiders.queue.visits import Visits

ERROR_REASON = "htmlq_error"
# In seconds.
_START_POLL = 0.1
_GATHERING = 0.05
_GATHERING_TO_KEEP = 0.02  # the pages of this long are fetched again after a kill
_WIDTH_WITHOUT_A_LIMIT = 64


class Supply:
    """One round writes what has gathered, claims jobs, and begins their visits."""

    def __init__(
        self,
        engine: Engine,
        settings: BaseSettings,
        frontier: Frontier,
        queues: HostQueues,
        visits: Visits,
        *,
        intake: Intake,
        opening: Opening,
        heritage: Heritage,
        recovery: Recovery,
    ) -> None:
        self.is_open = False
        self._engine, self._frontier, self._queues, self._visits = engine, frontier, queues, visits
        self._intake, self._opening = intake, opening
        self._heritage, self._recovery = heritage, recovery
        self._width = settings.getint("CONCURRENT_REQUESTS") or _WIDTH_WITHOUT_A_LIMIT
        self._per_host = settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN") or self._width
        self._unchecked: list[Visit] = []
        self._recalled: set[str] = set()
        self._is_running = self._is_stale = False

    def has_work(self) -> bool:
        frontier, standing = self._frontier, self._frontier.standing
        is_unsettled = frontier.is_dirty or self._is_stale or self._is_running
        is_left = standing.unfinished > standing.stranded or standing.others_are_starting
        # A crawl that is being closed must not pass for idle, and so for finished.
        is_closing = frontier.error or not self.is_open
        return bool(is_left or is_unsettled or len(self._visits) or is_closing)

    def add_unstored(self, visit: Visit) -> None:
        """Begin a visit that lives in memory, once the store has said that it is no duplicate."""
        self._unchecked.append(visit)
        self.run_soon()

    def run_soon(self) -> None:
        self._is_stale = True
        if not self._is_running:
            self._run_in(self._patience())

    def _patience(self) -> float:
        """State that no other worker waits for can gather while there is enough to download."""
        if self._frontier.shared or self._queues.shortest() <= self._width // 2:
            return 0
        return _GATHERING_TO_KEEP if self._frontier.store.durable else _GATHERING

    def _run_in(self, seconds: float) -> None:
        if self.is_open:
            self._engine.call_later(self, seconds, self._start)

    def _start(self) -> None:
        if not self._is_running:
            self._is_running, self._is_stale = True, False
            self._engine.spawn(self._run())

    async def _run(self) -> None:
        frontier, queues = self._frontier, self._queues
        unchecked, self._unchecked = self._unchecked, []
        is_waiting = self._opening.is_awaited()
        is_wanted = not is_waiting and not self._engine.is_closing()
        hosts = max(0, self._width - queues.count_moving()) if is_wanted else 0
        if frontier.shared and self._opening.is_over():
            frontier.shared.is_starting = False
        count, low = self._portion()
        given_up = list(self._recovery.given_up)
        claim = await frontier.claim(hosts, count, queues.longer_than(low), given_up)
        try:
            if claim and self.is_open:
                await self._take(claim, unchecked)
        except Exception as error:
            frontier.fail(error)
        self._is_running = False
        if claim is None or frontier.error:
            self._engine.close(ERROR_REASON)
            return
        waits = queues.waits()
        if claim.ask_again is not None:
            waits.append(claim.ask_again)
        if is_waiting:
            waits.append(_START_POLL)
        if self._is_stale:
            waits.append(self._patience())
        if waits:
            self._run_in(min(waits))
        self._engine.wake()

    def _portion(self) -> tuple[int, int]:
        """How many of a host's jobs to claim, and how short its queue must be for that."""
        if self._frontier.shared:  # what one worker has claimed, others cannot take
            return min(self._width, self._per_host), 0
        count = self._width * 4
        return count, count // 2

    async def _take(self, claim: Claim, unchecked: list[Visit]) -> None:
        frontier = self._frontier
        self._intake.learn_sites(claim.sites)
        for job in claim.jobs:
            if job.host not in self._recalled and frontier.store.durable:
                self._recalled.add(job.host)
                await self._recovery.recall_witness(job.host, self._heritage.pass_to)
            await self._begin(Visit(job))
        seen = (
            await frontier.store.seen([visit.job.key for visit in unchecked]) if unchecked else ()
        )
        for visit in unchecked:
            key, step = visit.job.key, visit.step
            if key not in seen and frontier.in_memory.get(key) is visit:
                await self._begin(visit)
            elif step and await self._opening.is_repeated(visit):
                step.is_replay = True
                await self._begin(visit)
            else:
                if step:
                    self._opening.note_handled(visit)
                frontier.duplicates += not (step or visit.job.is_start)
                frontier.finish(visit)

    async def _begin(self, visit: Visit) -> None:
        self._visits.begin(visit, await self._heritage.pass_to(visit))
