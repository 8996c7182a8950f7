"""The store of a crawl with many workers. `lua/common.lua` describes its keys."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import AsyncIterator, Collection
from time import monotonic
from typing import Any
from urllib.parse import unquote

from scrapy_htmlq.ledger.clock import SYSTEM_CLOCK, Clock
from scrapy_htmlq.ledger.findings import Place
from scrapy_htmlq.ledger.job import Job
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store.protocol import Batch, Claim, Entry, Line, Turn
from scrapy_htmlq.ledger.store.records import load_kept, to_json
from scrapy_htmlq.ledger.store.redis_journal import RedisJournal
from scrapy_htmlq.ledger.store.redis_records import (
    digest,
    payload,
    queued_job,
    stored_job,
    word,
)
from scrapy_htmlq.ledger.store.redis_session import Session
from scrapy_htmlq.ledger.store.redis_thread import CallThread

_ROWS_AT_ONCE = 1000
_RENEWALS_PER_LEASE = 4
_SHORTEST_POLL, _LONGEST_POLL = 0.05, 0.5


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
        self._is_first: bool | None = None
        self._session = Session(url, name, lease, timeout, clock, is_writing=is_writing)
        self._thread = CallThread(self._session.keep_lease, lease / _RENEWALS_PER_LEASE)
        self.journal = RedisJournal(self._session, self._thread)
        self._held: dict[Any, int] = {}  # the deaths of each job
        self._sites: set[str] = set()
        self._sites_read = self._outages = 0
        self._poll = _SHORTEST_POLL

    @property
    def how_to_restart(self) -> str:
        return f"delete the keys {self._session.prefix}* or set another HTMLQ_FRONTIER_NAME"

    async def commit(self, batch: Batch) -> int:
        changes = payload(batch, self.journal.rows(batch.additions))
        duplicates = await self._thread.run(self._session.commit, to_json(changes))
        for job in (*(entry.job for entry in batch.settled), *batch.dropped):
            self._held.pop(job.id, None)
        return duplicates

    async def claim(
        self, hosts: int, per_host: int, skip: Collection[str] = (), given_up: Collection[str] = ()
    ) -> Claim:
        if self._outages != self._session.outages:  # the list may have been cut and regrown
            self._outages, self._sites_read = self._session.outages, 0
        arguments = {
            "hosts": 0 if any(self._held.values()) else hosts,
            "per_host": per_host,
            "skip": list(map(word, {*skip, *given_up})),
            "given_up": list(map(word, given_up)),
            "is_joining": self._is_first is None,
            "is_starting": self.is_starting,
            "is_empty_handed": not self._held,
            "known_sites": self._sites_read,
        }
        rows, unfinished, counts, listed, stranded, starting, is_first = await self.call(
            "claim", arguments
        )
        if self._is_first is None:
            self._is_first = bool(is_first)
        jobs = [queued_job(*row) for row in rows]
        self._held.update((job.id, job.deaths) for job in jobs)
        if not unfinished and not self.is_starting:
            await self._thread.run(self._session.check_eviction)
        self._sites_read += len(listed)
        sites = [host for host in map(unquote, listed) if host not in self._sites]
        self._sites.update(sites)
        self._poll = _SHORTEST_POLL if jobs else min(self._poll * 1.25, _LONGEST_POLL)
        entries = _entry_counts(counts)
        return Claim(
            jobs, unfinished, entries, sites, stranded, self._poll, bool(starting), self._is_first
        )

    async def turn(self, host: str, slot: str = "", delay: float = 0) -> Turn:
        def ask() -> Turn:
            arguments = {"host": word(host), "slot": word(slot), "delay": math.ceil(delay * 1000)}
            hold, pause = self._session.call("turn", arguments)
            return Turn(hold / 1000, pause / 1000, monotonic())

        return await self._thread.run(ask)

    async def seen(self, keys: Collection[str]) -> set[str]:
        found: set[str] = set()
        listed = list(keys)
        for start in range(0, len(listed), _ROWS_AT_ONCE):
            some = listed[start : start + _ROWS_AT_ONCE]
            answers = await self._read("SMISMEMBER", "seen", *map(digest, some))
            found.update(key for key, is_seen in zip(some, answers, strict=True) if is_seen)
        return found

    async def counts(self) -> Counter[Outcome]:
        unfinished = int(await self._read("HGET", None, "unfinished") or 0)
        entries = _entry_counts(await self._read("HGETALL", "counts"))
        return entries + Counter({Outcome.DUE: unfinished})

    async def lines(self, outcome: Outcome) -> AsyncIterator[Line]:
        async for row in self.hash_values("ledger", start=f"{outcome} ".encode()):
            url, reason = json.loads(row.partition(b" ")[2])
            yield Line(url, outcome, reason)

    async def due_jobs(self) -> AsyncIterator[Job]:
        async for jobs in self.due_rows():
            for job in jobs:
                yield job

    async def kept(self) -> AsyncIterator[Entry]:
        async for row in self.hash_values("kept"):
            yield load_kept(row)

    async def note(self, key: str) -> Any:
        return json.loads(await self._read("HGET", "notes", digest(key)) or "null")

    async def links_to(self, target: str) -> dict[str, list[Place]]:
        links = {}
        async for rows in self.list_rows(f"links:{digest(target)}"):
            sources, places = zip(*(row.decode().split(" ", 1) for row in rows), strict=True)
            pages = await self._read("HMGET", "sources", *sources)
            for page, listed in zip(pages, places, strict=True):
                links[json.loads(page)] = [(line, text) for line, text in json.loads(listed)]
        return links

    async def redirects_to(self, target: str) -> list[str]:
        return sorted(map(json.loads, await self._read("SMEMBERS", f"redirects:{digest(target)}")))

    async def targets(self) -> AsyncIterator[str]:
        async for rows in self.list_rows("targets"):
            for row in rows:
                yield json.loads(row)

    async def findings(self) -> AsyncIterator[dict[str, Any]]:
        async for rows in self.list_rows("findings"):
            for row in rows:
                yield json.loads(row)

    async def format_1(self) -> RedisFormat1 | None:
        found, is_upgrading = await self._read("HMGET", None, "format", "upgrading")
        if found != b"1" and not is_upgrading:
            return None
        hosts = await self._thread.run(self._session.parked_hosts)
        return RedisFormat1(self, hosts, "findings-1" if is_upgrading else "findings")

    async def leave(self) -> None:
        await self._thread.run(self._session.leave)

    async def close(self) -> None:
        await self._thread.run(self._session.close)
        self._thread.stop()

    async def call(self, script: str, arguments: Any) -> Any:
        return await self._thread.run(self._session.call, script, arguments)

    async def _read(self, *command: str | int | None) -> Any:
        return await self.call("read", command)

    async def list_rows(self, key: str) -> AsyncIterator[list[bytes]]:
        start = 0
        while rows := await self._read("LRANGE", key, start, start + _ROWS_AT_ONCE - 1):
            yield rows
            if len(rows) < _ROWS_AT_ONCE:
                return
            start += len(rows)

    async def hash_values(self, key: str, start: bytes = b"") -> AsyncIterator[bytes]:
        """Those that begin with `start`."""
        met: set[bytes] = set()  # a scan may give a field twice
        cursor = None
        while cursor != "0":
            after, pairs = await self._read("HSCAN", key, cursor or "0", "COUNT", _ROWS_AT_ONCE)
            cursor = after.decode()
            for name, value in zip(pairs[::2], pairs[1::2], strict=True):
                if value.startswith(start) and name not in met:
                    met.add(name)
                    yield value

    async def due_rows(self) -> AsyncIterator[list[Job]]:
        for queue in sorted(await self._read("SMEMBERS", "queues")):
            stream, first = f"queue:{queue.decode()}", "-"
            while rows := await self._read("XRANGE", stream, first, "+", "COUNT", _ROWS_AT_ONCE):
                yield [queued_job(b"%b %b" % (entry, queue), *row[1::2]) for entry, row in rows]
                first = f"({rows[-1][0].decode()}"


class RedisFormat1:
    """What the migration reads of a crawl of format 1."""

    def __init__(self, store: RedisStore, parked_hosts: list[str], findings_key: str) -> None:
        self._store, self._hosts, self._findings = store, parked_hosts, findings_key

    async def prepare(self) -> None:
        """Give the waiting jobs the digests by which format 2 finds them."""
        store = self._store
        async for jobs in store.due_rows():
            due = [(digest(job.key), job.id) for job in jobs]
            await store.call("upgrade", {"due": due, "parked": []})
        for host in self._hosts:
            rows: list[tuple[str, int, str]] = []
            async for job, (priority, rank, record) in self._parked_at(host):
                row = f"{priority} {rank} {digest(job.key)} {record}"
                rows.append((host, len(rows), row))
            await store.call("upgrade", {"due": [], "parked": rows})

    async def findings(self) -> AsyncIterator[dict[str, Any]]:
        async for rows in self._store.list_rows(self._findings):
            for row in rows:
                yield json.loads(row)

    async def pages(self) -> AsyncIterator[str]:
        async for row in self._store.hash_values("sources"):
            yield json.loads(row)

    async def sites(self) -> list[str]:
        return [unquote(row) async for rows in self._store.list_rows("site-list") for row in rows]

    async def parked(self) -> AsyncIterator[Job]:
        for host in self._hosts:
            async for job, _ in self._parked_at(host):
                yield job

    async def discard(self) -> None:
        rounds = [host for host in self._hosts if host.startswith(word("round "))]
        await self._store.call("upgrade", {"due": [], "parked": [], "discarded": rounds})

    async def _parked_at(self, host: str) -> AsyncIterator[tuple[Job, list[str]]]:
        async for rows in self._store.list_rows(f"parked:{host}"):
            for row in rows:
                # The record starts at the first bracket, whether or not a digest is there yet.
                parts = [*row.split(b" ", 2)[:2], row[row.index(b"[") :]]
                yield stored_job(*parts), [part.decode() for part in parts]


def _entry_counts(pairs: list[bytes]) -> Counter[Outcome]:
    named = zip(pairs[::2], pairs[1::2], strict=True)
    return +Counter({Outcome(name.decode()): int(count) for name, count in named})
