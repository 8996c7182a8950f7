"""The visits that are ready to go, in one queue for each host."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from heapq import heapify, heappop, heappush
from itertools import count
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scrapy import Request

    from scrapy_htmlq.download.health import Hosts
    from scrapy_htmlq.ledger.visit import Visit

    _Heap = list[tuple[float, int, Visit]]

# With more of its visits waiting for their time, a host gets no new jobs.
_MOST_DELAYED = 1000
_SAFE_METHODS = ("GET", "HEAD")
# The ranks in a queue that come before any priority. Other pages may be waiting for a log-in.
_LOG_IN, _FIRST = -math.inf, -1e300


class HostQueues:
    """Gives the downloader only what it can start, so that no host fills it and blocks others."""

    def __init__(
        self, hosts: Hosts, slot_of: Callable[[Request], tuple[str, int]], now: Callable[[], float]
    ) -> None:
        """`slot_of` names a request's download slot, and says how many requests that takes."""
        self.on_second_look: Callable[[str], None] = lambda _: None
        """Gets the host for which the time of one has come."""
        self._hosts, self._slot_of, self._now = hosts, slot_of, now
        self._queues: dict[str, _Heap] = {}
        self._lowest: dict[str, float] = {}
        self._slots: dict[Visit, str] = {}
        self._in_slot: Counter[str] = Counter()
        self._delayed: _Heap = []
        self._delayed_of: Counter[str] = Counter()
        self._turns = count()

    def push(self, visit: Visit, *, delay: float = 0, first: bool = False) -> None:
        job, turn = visit.job, next(self._turns)
        if delay:
            heappush(self._delayed, (self._now() + delay, turn, visit))
            self._delayed_of[job.host] += 1
        elif first and not visit.is_log_in:
            heappush(self._queues.setdefault(job.host, []), (_FIRST, -turn, visit))
        else:
            self._lowest[job.host] = min(job.priority, self.lowest_priority(job.host))
            rank = _LOG_IN if visit.is_log_in else -job.priority
            heappush(self._queues.setdefault(job.host, []), (rank, turn, visit))
            if job.is_second_look:
                self.on_second_look(job.host)

    def pop(self, build: Callable[[Visit], Request | None]) -> Visit | None:
        """The next visit that may go. One for which `build` gives None is left to it."""
        self._end_delays()
        for host in list(self._queues):
            health = self._hosts[host]
            while (queue := self._queues.get(host)) and health.may_send(visit := queue[0][-1]):
                if visit.ready and not self._has_room(visit.ready):
                    break
                head = heappop(queue)
                request = visit.ready = visit.ready or build(visit)
                if request and not self._has_room(request):
                    heappush(queue, head)
                    break
                del self._queues[host]
                if queue:
                    self._queues[host] = queue  # now the last in turn
                else:
                    self._lowest.pop(host, None)
                if request:
                    self._slots[visit] = slot = self._slot_of(request)[0]
                    self._in_slot[slot] += 1
                    visit.ready, visit.sent, visit.failure = None, request, None
                    visit.is_safe = request.method in _SAFE_METHODS
                    health.send(visit)
                    return visit
        return None

    def downloaded(self, visit: Visit) -> None:
        slot = self._slots.pop(visit)
        self._hosts[visit.job.host].received(visit)
        _count_down(self._in_slot, slot)

    def take(self, host: str, is_wanted: Callable[[Visit], bool]) -> list[Visit]:
        """Take visits out of a host's queue."""
        queue = self._queues.pop(host, [])
        taken = [visit for *_, visit in queue if is_wanted(visit)]
        if taken:
            gone = set(taken)
            queue[:] = [entry for entry in queue if entry[-1] not in gone]
            heapify(queue)
        if queue:
            self._queues[host] = queue
        return taken

    def take_delayed(self, is_wanted: Callable[[Visit], bool]) -> list[Visit]:
        taken = [visit for *_, visit in self._delayed if is_wanted(visit)]
        for visit in taken:
            _count_down(self._delayed_of, visit.job.host)
        gone = set(taken)
        self._delayed = [entry for entry in self._delayed if entry[-1] not in gone]
        heapify(self._delayed)
        return taken

    def overflow(self, host: str, length: int) -> list[Visit]:
        """Take out the stored jobs that have been pushed far back by more urgent ones."""
        if len(queue := self._queues.get(host, [])) <= length:
            return []
        last = {visit for *_, visit in sorted(queue)[length:]}
        return self.take(host, lambda visit: visit in last and is_unsent(visit))

    def update_lowest(self, host: str) -> None:
        if queue := self._queues.get(host):
            self._lowest[host] = min(visit.job.priority for *_, visit in queue)

    def lowest_priority(self, host: str) -> float:
        """In a host's queue, or lower."""
        return self._lowest.get(host, math.inf) if host in self._queues else math.inf

    def forget_built(self) -> None:
        """Have the requests built anew, since they may carry an old session's token."""
        for queue in self._queues.values():
            for *_, visit in queue:
                if not visit.sent:
                    visit.ready = None

    def pauses(self) -> list[float]:
        """Seconds until each host that has a queue is no longer paused."""
        now = self._now()
        ends = (self._hosts[host].paused_until for host in self._queues)
        return [end - now for end in ends if end > now]

    def waits(self) -> list[float]:
        """The pauses, and seconds until the next delay ends."""
        self._end_delays()
        return [*self.pauses(), *(max(due - self._now(), 0) for due, *_ in self._delayed[:1])]

    def count_delayed(self) -> int:
        return len(self._delayed)

    def count_moving(self) -> int:
        """How many hosts have a queue and are in no trouble."""
        now, hosts = self._now(), (self._hosts[host] for host in self._queues)
        return sum(health.paused_until <= now and not health.rounds for health in hosts)

    def shortest(self) -> int:
        return min(map(len, self._queues.values()), default=0)

    def longer_than(self, length: int) -> set[str]:
        full = {host for host, count in self._delayed_of.items() if count > _MOST_DELAYED}
        return full | {host for host, queue in self._queues.items() if len(queue) > length}

    def _has_room(self, request: Request) -> bool:
        slot, concurrency = self._slot_of(request)
        return self._in_slot[slot] < concurrency

    def _end_delays(self) -> None:
        while self._delayed and self._delayed[0][0] <= self._now():
            *_, visit = heappop(self._delayed)
            _count_down(self._delayed_of, host := visit.job.host)
            is_look = visit.job.is_second_look and not visit.sent
            self.push(visit, delay=self._hosts[host].look_delay() if is_look else 0)


def is_unsent(visit: Visit) -> bool:
    """Whether it is a claimed job that the store could have back as it is."""
    return visit.job.id is not None and not visit.sent


def _count_down(counts: Counter[str], name: str) -> None:
    counts[name] -= 1
    if not counts[name]:
        del counts[name]
