"""The store of a crawl with many workers. `lua/common.lua` describes its keys."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import AsyncIterator, Collection, Sequence
from time import monotonic
from typing import Any

from scrapy_htmlq.ledger.clock import SYSTEM_CLOCK, Clock
from scrapy_htmlq.ledger.findings import Place
from scrapy_htmlq.ledger.job import Job, digest
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store.protocol import (
    Batch,
    Budget,
    Claim,
    Entry,
    Line,
    Offer,
    Room,
    Turn,
    Wanted,
    to_json,
)
from scrapy_htmlq.ledger.store.redis_journal import RedisJournal
from scrapy_htmlq.ledger.store.redis_records import job_of, line_of, name_of, payload, word
from scrapy_htmlq.ledger.store.redis_session import Session
from scrapy_htmlq.ledger.store.redis_thread import CallThread

_ROWS_AT_ONCE = 1000
_KEYS_AT_ONCE = 10_000
_RENEWALS_PER_LEASE = 4
_SHORTEST_POLL, _LONGEST_POLL = 0.05, 0.5
_UNFINISHED = b"unfinished"


class RedisStore:
    """A SharedStore. It connects on first use."""

    durable = True

    def __init__(
        self,
        url: str,
        name: str,
        *,
        lease: float,
        timeout: float,
        clock: Clock = SYSTEM_CLOCK,
        is_writing: bool = True,
    ) -> None:
        self.is_starting = True
        self.is_migrating = False
        """While it is, a commit counts only if no other worker has finished the migration."""
        self._is_first: bool | None = None
        self._session = Session(url, name, lease, timeout, clock, is_writing=is_writing)
        self._thread = CallThread(self._session.keep_lease, lease / _RENEWALS_PER_LEASE)
        self.journal = RedisJournal(self._session, self._thread)
        self._held: set[str] = set()
        self._news_read = "0"
        self._poll = _SHORTEST_POLL

    @property
    def how_to_restart(self) -> str:
        return f"delete the keys {self._session.prefix}* or set another HTMLQ_FRONTIER_NAME"

    async def commit(self, batch: Batch) -> list[Offer]:
        changes = payload(batch, self.journal.rows(batch.additions))
        changes["is_migrating"] = self.is_migrating
        dropped = await self._thread.run(self._session.commit, to_json(changes))
        jobs = (*(entry.job for entry in batch.settled), *batch.returned)
        self._held.difference_update(job.key for job in jobs if job.id)
        self._held.difference_update(batch.hidden)
        return [batch.offers[number - 1] for number in dropped]

    async def claim(self, wanted: Wanted) -> Claim:
        given_up = list(map(word, wanted.given_up))
        urgent = {word(host): str(floor) for host, floor in wanted.urgent.items()}
        arguments = {
            "hosts": wanted.hosts,
            "per_host": wanted.per_host,
            "skip": [*map(word, wanted.skip), *given_up],
            "given_up": given_up,
            "urgent": {host: floor for host, floor in urgent.items() if host not in given_up},
            "is_joining": self._is_first is None,
            "is_starting": self.is_starting,
            "is_empty_handed": not self._held,
            "news_read": self._news_read,
        }
        rows, counts, news, latest, stranded, starting, is_first = await self.call(
            "claim", arguments
        )
        self._news_read = latest.decode()
        if self._is_first is None:
            self._is_first = bool(is_first)
        # A Redis that has lost a claim, or has taken this worker for dead, hands a job out again.
        jobs = [job for job in map(job_of, rows) if job.key not in self._held]
        self._held.update(job.key for job in jobs)
        unfinished, entries = _counts_of(counts)
        if not unfinished and not self.is_starting:
            await self._thread.run(self._session.check_eviction)
        self._poll = _SHORTEST_POLL if jobs else min(self._poll * 1.25, _LONGEST_POLL)
        return Claim(
            jobs,
            unfinished,
            entries,
            news=[value.decode() for value in news],
            stranded=stranded,
            ask_again=self._poll,
            others_are_starting=bool(starting),
            is_first=self._is_first,
        )

    async def reserve(self, jobs: Sequence[Job], budget: Budget) -> list[Room]:
        limits = {name: most for name, most in budget._asdict().items() if most < math.inf}
        named = [(digest(job.key), word(job.host)) for job in jobs]
        return list(map(Room, await self.call("reserve", limits | {"jobs": named})))

    async def restart(
        self, place: tuple[str, str], expected: str | None, value: str, kept: str
    ) -> bool:
        arguments = {"shelf": place[0], "key": digest(place[1]), "expected": expected}
        return await self._thread.run(
            self._session.restart, arguments | {"value": value, "kept": kept}
        )

    async def turn(self, host: str, slot: str = "", delay: float = 0) -> Turn:
        def ask() -> Turn:
            arguments = {"host": word(host), "slot": word(slot), "delay": math.ceil(delay * 1000)}
            hold, pause = self._session.call("turn", arguments)
            return Turn(hold / 1000, pause / 1000, monotonic())

        return await self._thread.run(ask)

    async def counts(self) -> Counter[Outcome]:
        unfinished, entries = _counts_of(await self.read("HGETALL", "totals"))
        return entries + Counter({Outcome.DUE: unfinished})

    async def seen(self, keys: Collection[str]) -> dict[str, Line]:
        digests = list(map(name_of, keys))
        rows = zip(keys, digests, await self.fields("requests", digests), strict=True)
        lines = {key: line_of(name, row) for key, name, row in rows if row}
        return {key: line for key, (line, is_seen) in lines.items() if is_seen}

    async def lines(self, outcome: Outcome) -> AsyncIterator[Line]:
        async for name, row in self.hash_items("requests", start=f"{outcome} ".encode()):
            yield line_of(name.decode(), row)[0]

    async def due_jobs(self) -> AsyncIterator[Job]:
        met: set[int] = set()  # a job may move from a list to a worker meanwhile, or back
        async for rows in self._listed_jobs():
            parts = [row.split(b" ", 5)[3:5] for row in rows]
            states = await self.fields("requests", [name.decode() for name, _ in parts])
            for row, (name, ticket), state in zip(rows, parts, states, strict=True):
                words = (state or b"").split(b" ")
                is_queued = words[0] == b"queued" and words[4] == ticket
                if (is_queued or words[0] == b"held") and hash(name) not in met:
                    met.add(hash(name))
                    job = job_of(row)
                    job.rank = int(words[3]) if is_queued else job.rank
                    yield job

    async def kept(self) -> AsyncIterator[Entry]:
        async for _, row in self.hash_items("kept-entries"):
            yield Entry.from_kept(row)

    async def records(self, shelf: str, keys: Sequence[str]) -> list[str | None]:
        rows = await self.fields(f"records:{shelf}", list(map(digest, keys)))
        return [row and row.decode() for row in rows]

    async def shelf(self, shelf: str) -> AsyncIterator[str]:
        async for _, row in self.hash_items(f"records:{shelf}"):
            yield row.decode()

    async def links_to(self, target: str) -> dict[str, list[Place]]:
        links = {}
        async for rows in self.list_rows(f"links:{digest(target)}"):
            sources, places = zip(*(row.decode().split(" ", 1) for row in rows), strict=True)
            pages = list(map(json.loads, await self.fields("sources", sources)))
            floors = await self.fields("unlinked", list(map(digest, pages)))
            for page, source, floor, listed in zip(pages, sources, floors, places, strict=True):
                if int(source) > int(floor or 0):
                    links[page] = [(line, text) for line, text in json.loads(listed)]
        return links

    async def redirects_to(self, target: str) -> list[str]:
        return sorted(map(json.loads, await self.read("SMEMBERS", f"redirects:{digest(target)}")))

    async def targets(self) -> AsyncIterator[str]:
        may_be_unlinked = await self.read("EXISTS", "unlinked")
        async for rows in self.list_rows("targets"):
            for target in map(json.loads, rows):
                if not may_be_unlinked or await self.links_to(target):
                    yield target

    async def leave(self) -> None:
        await self._thread.run(self._session.leave)

    async def close(self) -> None:
        await self._thread.run(self._session.close)
        self._thread.stop()

    async def call(self, script: str, arguments: Any) -> Any:
        return await self._thread.run(self._session.call, script, arguments)

    async def keys(self, pattern: str) -> list[str]:
        """The crawl's keys that match, without their prefix."""
        found: set[str] = set()
        cursor = None
        while cursor != "0":
            after, some = await self.read("SCAN", pattern, cursor or "0", "COUNT", _KEYS_AT_ONCE)
            cursor = after.decode()
            found.update(key.decode().split(":", 3)[3] for key in some)
        return sorted(found)

    async def list_rows(self, key: str) -> AsyncIterator[list[bytes]]:
        start = 0
        while rows := await self.read("LRANGE", key, start, start + _ROWS_AT_ONCE - 1):
            yield rows
            if len(rows) < _ROWS_AT_ONCE:
                return
            start += len(rows)

    async def hash_items(self, key: str, start: bytes = b"") -> AsyncIterator[tuple[bytes, bytes]]:
        """The fields whose values begin with `start`."""
        met: set[int] = set()  # a scan may give a field twice
        cursor = None
        while cursor != "0":
            after, pairs = await self.read("HSCAN", key, cursor or "0", "COUNT", _ROWS_AT_ONCE)
            cursor = after.decode()
            for name, value in zip(pairs[::2], pairs[1::2], strict=True):
                if value.startswith(start) and hash(name) not in met:
                    met.add(hash(name))
                    yield name, value

    async def _listed_jobs(self) -> AsyncIterator[list[bytes]]:
        """As `job_of` takes them. Some may no longer be due."""
        for worker in await self.read("ZRANGE", "workers", 0, -1):
            yield await self.read("HVALS", f"hands:{worker.decode()}")
        for host in await self.read("ZRANGE", "turns", 0, -1):
            for priority in await self.read("ZRANGE", f"levels:{host.decode()}", 0, -1):
                async for rows in self.list_rows(f"jobs:{priority.decode()}:{host.decode()}"):
                    yield [b"%b %b 0 %b" % (host, priority, row) for row in rows]

    async def fields(self, key: str, names: Sequence[str]) -> list[Any]:
        rows = []
        for start in range(0, len(names), _ROWS_AT_ONCE):
            rows += await self.read("HMGET", key, *names[start : start + _ROWS_AT_ONCE])
        return rows

    async def read(self, *command: str | int | None) -> Any:
        return await self.call("read", command)


def _counts_of(pairs: list[bytes]) -> tuple[int, Counter[Outcome]]:
    counts = dict(zip(pairs[::2], map(int, pairs[1::2]), strict=True))
    entries = Counter({outcome: counts.get(outcome.encode(), 0) for outcome in Outcome})
    return counts.get(_UNFINISHED, 0), +entries
