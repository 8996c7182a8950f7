"""The visits that are ready to go, in one queue for each host."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable
from heapq import heapify, heappop, heappush
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from scrapy import Request

    from scrapy_htmlq.spiders.download.health import Hosts
    from scrapy_htmlq.spiders.queue.visit import Visit

# With more of its retries waiting, a host gets no new jobs.
_MOST_DELAYED = 1000


class _Line(NamedTuple):
    """A host's steps have a queue of their own, since its other pages may be waiting for them."""

    host: str
    has_steps: bool


class HostQueues:
    """Gives the downloader only what it can start, so that no host fills it and blocks others."""

    def __init__(
        self,
        hosts: Hosts[Visit],
        slot_of: Callable[[Request], tuple[str, int]],
        now: Callable[[], float],
    ) -> None:
        """`slot_of` names a request's download slot, and says how many requests that takes."""
        self._hosts, self._slot_of, self._now = hosts, slot_of, now
        self._queues: dict[_Line, deque[Visit]] = {}
        self._slots: dict[Visit, str] = {}
        self._in_slot: Counter[str] = Counter()
        self._delayed: list[tuple[float, int, Visit]] = []
        self._delayed_of: Counter[str] = Counter()
        self._ties = count()

    def push(self, visit: Visit, *, delay: float = 0, first: bool = False) -> None:
        if delay:
            heappush(self._delayed, (self._now() + delay, next(self._ties), visit))
            self._delayed_of[visit.job.host] += 1
            return
        queue = self._queues.setdefault(_Line(visit.job.host, bool(visit.step)), deque())
        if first or (queue and visit.job.priority > queue[0].job.priority):
            queue.appendleft(visit)
        else:
            queue.append(visit)

    def pop(self, build: Callable[[Visit], Request | None]) -> Request | None:
        """The next request that may go. A visit for which `build` gives None is left to it."""
        self._end_delays()
        for line in list(self._queues):
            health = self._hosts[line.host]
            while (queue := self._queues.get(line)) and health.may_send(is_log_in=line.has_steps):
                visit = queue[0]
                request = visit.ready = visit.ready or build(visit)
                if request is None:
                    self.remove(visit)
                    continue
                slot, concurrency = self._slot_of(request)
                if self._in_slot[slot] >= concurrency:
                    break
                queue.popleft()
                del self._queues[line]
                if queue:
                    self._queues[line] = queue  # now the last in turn
                self._slots[visit] = slot
                self._in_slot[slot] += 1
                visit.ready, visit.sent = None, request
                visit.attempt = health.send(is_log_in=line.has_steps)
                return request
        return None

    def downloaded(self, visit: Visit) -> None:
        if (slot := self._slots.pop(visit, None)) is not None and visit.attempt:
            self._hosts[visit.job.host].received(visit.attempt)
            self._in_slot[slot] -= 1
            if not self._in_slot[slot]:
                del self._in_slot[slot]

    def remove(self, visit: Visit) -> None:
        line = _Line(visit.job.host, bool(visit.step))
        self._queues[line].remove(visit)
        if not self._queues[line]:
            del self._queues[line]

    def unsent(self, host: str, key: str) -> Visit | None:
        """The stored job with a key, if it is here and was never sent."""
        for visit in self._queues.get(_Line(host, False), ()):
            if visit.job.key == key and visit.job.id is not None and not visit.sent:
                return visit
        return None

    def take_all(self, host: str) -> list[Visit]:
        visits = [
            visit for kind in (True, False) for visit in self._queues.pop(_Line(host, kind), ())
        ]
        if self._delayed_of.pop(host, 0):
            visits += [visit for *_, visit in self._delayed if visit.job.host == host]
            self._delayed = [entry for entry in self._delayed if entry[-1].job.host != host]
            heapify(self._delayed)
        return visits

    def forget_built(self) -> None:
        """Have the requests built anew, since they may carry an old session's token."""
        for line, queue in self._queues.items():
            for visit in () if line.has_steps else queue:
                visit.ready = None

    def pauses(self) -> list[float]:
        """Seconds until each host that has a queue is no longer paused."""
        now = self._now()
        ends = (self._hosts[line.host].paused_until for line in self._queues)
        return [end - now for end in ends if end > now]

    def waits(self) -> list[float]:
        """The pauses, and seconds until the next delay ends."""
        self._end_delays()
        return [*self.pauses(), *(max(due - self._now(), 0) for due, *_ in self._delayed[:1])]

    def count_moving(self) -> int:
        """How many hosts have a queue and are in no trouble."""
        now, hosts = self._now(), (self._hosts[line.host] for line in self._queues)
        return sum(health.paused_until <= now and not health.trouble for health in hosts)

    def shortest(self) -> int:
        return min(map(len, self._queues.values()), default=0)

    def longer_than(self, length: int) -> set[str]:
        full = {host for host, count in self._delayed_of.items() if count > _MOST_DELAYED}
        return full | {line.host for line, queue in self._queues.items() if len(queue) > length}

    def _end_delays(self) -> None:
        while self._delayed and self._delayed[0][0] <= self._now():
            *_, visit = heappop(self._delayed)
            self._delayed_of[visit.job.host] -= 1
            if not self._delayed_of[visit.job.host]:
                del self._delayed_of[visit.job.host]
            self.push(visit)
