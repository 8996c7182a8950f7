"""Requests that are ready to go, in one lane for each host."""

from __future__ import annotations

from collections import Counter, deque
from time import monotonic
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.core.downloader import Downloader


class Lanes:
    """Gives the downloader only what it can start, so that no host fills it and blocks others."""

    def __init__(self, downloader: Downloader) -> None:
        self._downloader = downloader
        self._lanes: dict[str, deque[Request]] = {}
        self._held: dict[str, float] = {}
        self._sent: dict[Request, tuple[str, str]] = {}  # its lane and its slot
        self._in_slot: Counter[str] = Counter()

    def push(self, host: str, request: Request) -> None:
        self._lanes.setdefault(host, deque()).append(request)

    def pop(self) -> Request | None:
        held = self.held()
        for host, lane in self._lanes.items():
            if host in held:
                continue
            key = self._downloader.get_slot_key(lane[0])
            if self._in_slot[key] >= self._concurrency(key):
                continue
            request = lane.popleft()
            del self._lanes[host]
            if lane:
                self._lanes[host] = lane  # now the last in turn
            self._sent[request] = host, key
            self._in_slot[key] += 1
            return request
        return None

    def came_from(self, host: str, request: Request) -> bool:
        return request in self._sent and self._sent[request][0] == host

    def downloaded(self, request: Request) -> None:
        if request in self._sent:
            _, key = self._sent.pop(request)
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

    def count_unheld(self) -> int:
        return len(self._lanes.keys() - self.held().keys())

    def shortest(self) -> int:
        return min(map(len, self._lanes.values()), default=0)

    def longer_than(self, length: int) -> set[str]:
        return {host for host, lane in self._lanes.items() if len(lane) > length}

    def _concurrency(self, key: str) -> int:
        downloader = self._downloader
        if slot := downloader.slots.get(key):
            return slot.concurrency
        default = downloader.ip_concurrency or downloader.domain_concurrency
        return int(downloader.per_slot_settings.get(key, {}).get("concurrency", default))
