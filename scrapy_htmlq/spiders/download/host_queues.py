"""Requests that are ready to go, in one lane for each host."""

from __future__ import annotations

from collections import Counter, deque
from heapq import heappop, heappush
from time import monotonic
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.core.downloader import Downloader

# With more of its retries waiting, a host gets no new jobs.
_MOST_DELAYED = 1000
_WIDE_OPEN = 64


class Lanes:
    """Gives the downloader only what it can start, so that no host fills it and blocks others."""

    def __init__(self, downloader: Downloader) -> None:
        self._downloader = downloader
        self._lanes: dict[str, deque[Request]] = {}
        self._held: dict[str, float] = {}
        self._sent: dict[Request, tuple[str, str, float]] = {}  # its lane, its slot, and when
        self._in_slot: Counter[str] = Counter()
        self._windows: dict[str, int] = {}
        self._delayed: list[tuple[float, int, str, Request]] = []
        self._delayed_of: Counter[str] = Counter()

    def push(self, host: str, request: Request, *, delay: float = 0, first: bool = False) -> None:
        if delay:
            heappush(self._delayed, (monotonic() + delay, id(request), host, request))
            self._delayed_of[host] += 1
        else:
            lane = self._lanes.setdefault(host, deque())
            (lane.appendleft if first else lane.append)(request)

    def pop(self) -> Request | None:
        self._end_delays()
        held = self.held()
        for host, lane in self._lanes.items():
            if host in held or (host in self._windows and self._is_window_full(host)):
                continue
            key = self._downloader.get_slot_key(lane[0])
            if self._in_slot[key] >= self._concurrency(key):
                continue
            request = lane.popleft()
            del self._lanes[host]
            if lane:
                self._lanes[host] = lane  # now the last in turn
            self._sent[request] = host, key, monotonic()
            self._in_slot[key] += 1
            return request
        return None

    def came_from(self, host: str, request: Request) -> bool:
        return request in self._sent and self._sent[request][0] == host

    def sent_at(self, request: Request) -> float | None:
        return self._sent[request][2] if request in self._sent else None

    def narrow(self, host: str) -> None:
        """Send one request at a time, and one more for each answer, rather than all at once."""
        self._windows[host] = 1

    def open_wide(self, host: str) -> None:
        self._windows.pop(host, None)

    def widen(self, answered: Request) -> None:
        if self._windows and answered in self._sent:
            host = self._sent[answered][0]
            if host in self._windows and host not in self.held():
                self._windows[host] += 1
                if self._windows[host] > _WIDE_OPEN:
                    del self._windows[host]

    def downloaded(self, request: Request) -> None:
        if request in self._sent:
            _, key, _ = self._sent.pop(request)
            self._in_slot[key] -= 1
            if not self._in_slot[key]:
                del self._in_slot[key]

    def hold(self, host: str, request: Request, seconds: float) -> None:
        until = self._held[host] = max(self._held.get(host, 0), monotonic() + seconds)
        slot = self._downloader.slots.get(self._downloader.get_slot_key(request))
        if slot and slot.delay:  # some requests are past this point, waiting out the delay
            slot.lastseen = max(slot.lastseen, until)

    def held(self) -> dict[str, float]:
        """The hosts on hold, and until when by the monotonic clock."""
        if self._held:
            now = monotonic()
            self._held = {host: until for host, until in self._held.items() if until > now}
        return self._held

    def longest_hold(self) -> float:
        """Seconds until no host is on hold."""
        return max((until - monotonic() for until in self.held().values()), default=0)

    def waits(self) -> list[float]:
        """Seconds until each hold ends, and until the next delay does."""
        self._end_delays()
        ends = [*self.held().values(), *(entry[0] for entry in self._delayed[:1])]
        return [max(end - monotonic(), 0) for end in ends]

    def count_unheld(self) -> int:
        return len(self._lanes.keys() - self.held().keys())

    def shortest(self) -> int:
        return min(map(len, self._lanes.values()), default=0)

    def longer_than(self, length: int) -> set[str]:
        full = {host for host, count in self._delayed_of.items() if count > _MOST_DELAYED}
        return full | {host for host, lane in self._lanes.items() if len(lane) > length}

    def _is_window_full(self, host: str) -> bool:
        return sum(sent[0] == host for sent in self._sent.values()) >= self._windows[host]

    def _end_delays(self) -> None:
        while self._delayed and self._delayed[0][0] <= monotonic():
            _, _, host, request = heappop(self._delayed)
            self._delayed_of[host] -= 1
            if not self._delayed_of[host]:
                del self._delayed_of[host]
            self.push(host, request)

    def _concurrency(self, key: str) -> int:
        downloader = self._downloader
        if slot := downloader.slots.get(key):
            return slot.concurrency
        default = downloader.ip_concurrency or downloader.domain_concurrency
        return int(downloader.per_slot_settings.get(key, {}).get("concurrency", default))
