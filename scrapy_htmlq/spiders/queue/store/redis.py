"""The store of a crawl with many workers. `lua/common.lua` describes its keys."""

from __future__ import annotations

import json
import math
from base64 import urlsafe_b64encode
from collections.abc import AsyncIterator, Collection
from hashlib import blake2b
from time import monotonic
from typing import Any
from urllib.parse import quote, unquote

from scrapy_htmlq.spiders.queue.store.protocol import Batch, Claim, Job, Place, Turn
from scrapy_htmlq.spiders.queue.store.redis_session import Session
from scrapy_htmlq.spiders.queue.store.redis_thread import CallThread

_ROWS_AT_ONCE = 1000
_RENEWALS_PER_LEASE = 4
_SHORTEST_POLL, _LONGEST_POLL = 0.05, 0.5

_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class RedisStore:
    """A SharedStore. It connects on first use."""

    durable = True

    def __init__(self, url: str, name: str, *, lease: float, timeout: float) -> None:
        self.is_starting = True
        self._session = Session(url, name, lease, timeout)
        self._thread = CallThread(self._session.keep_lease, lease / _RENEWALS_PER_LEASE)
        self._held: dict[Any, int] = {}  # the deaths of each job
        self._sites: set[str] = set()
        self._sites_read = self._outages = 0
        self._poll = _SHORTEST_POLL

    @property
    def began(self) -> float:
        return self._session.began

    @property
    def how_to_restart(self) -> str:
        return f"delete the keys {self._session.prefix}* or set another HTMLQ_FRONTIER_NAME"

    async def commit(self, batch: Batch) -> None:
        await self._thread.run(self._session.commit, _to_json(_payload(batch)))
        for job in batch.done:
            self._held.pop(job.id, None)

    async def claim(self, hosts: int, per_host: int, skip: Collection[str] = ()) -> Claim:
        if self._outages != self._session.outages:  # the list may have been cut and regrown
            self._outages, self._sites_read = self._session.outages, 0
        arguments = {
            "hosts": 0 if any(self._held.values()) else hosts,
            "per_host": per_host,
            "skip": list(map(_word, skip)),
            "is_starting": self.is_starting,
            "is_empty_handed": not self._held,
            "known_sites": self._sites_read,
        }
        rows, unfinished, pages, listed, others_starting = await self._call("claim", arguments)
        jobs = [_job(*row) for row in rows]
        self._held.update((job.id, job.deaths) for job in jobs)
        if not unfinished and not self.is_starting:
            await self._thread.run(self._session.check_eviction)
        self._sites_read += len(listed)
        sites = [host for host in map(unquote, listed) if host not in self._sites]
        self._sites.update(sites)
        self._poll = _SHORTEST_POLL if jobs else min(self._poll * 1.25, _LONGEST_POLL)
        return Claim(jobs, unfinished, pages, sites, self._poll, bool(others_starting))

    async def turn(self, host: str, slot: str = "", delay: float = 0) -> Turn:
        def ask() -> Turn:
            arguments = {"host": _word(host), "slot": _word(slot), "delay": math.ceil(delay * 1000)}
            hold, pause = self._session.call("turn", arguments)
            return Turn(hold / 1000, pause / 1000, monotonic())

        return await self._thread.run(ask)

    async def seen(self, keys: Collection[str]) -> set[str]:
        found: set[str] = set()
        listed = list(keys)
        for start in range(0, len(listed), _ROWS_AT_ONCE):
            some = listed[start : start + _ROWS_AT_ONCE]
            answers = await self._read("SMISMEMBER", "seen", *map(_digest, some))
            found.update(key for key, is_seen in zip(some, answers, strict=True) if is_seen)
        return found

    async def note(self, key: str) -> Any:
        return json.loads(await self._read("HGET", "notes", _digest(key)) or "null")

    async def links_to(self, target: str) -> dict[str, list[Place]]:
        links = {}
        async for rows in self._scan(f"links:{_digest(target)}"):
            sources, places = zip(*(row.decode().split(" ", 1) for row in rows), strict=True)
            pages = await self._read("HMGET", "sources", *sources)
            for page, listed in zip(pages, places, strict=True):
                links[json.loads(page)] = [(line, text) for line, text in json.loads(listed)]
        return links

    async def redirects_to(self, target: str) -> list[str]:
        return sorted(map(json.loads, await self._read("SMEMBERS", f"redirects:{_digest(target)}")))

    async def targets(self) -> AsyncIterator[str]:
        async for rows in self._scan("targets"):
            for row in rows:
                yield json.loads(row)

    async def findings(self) -> AsyncIterator[dict[str, Any]]:
        async for rows in self._scan("findings"):
            for row in rows:
                yield json.loads(row)

    async def leave(self) -> None:
        await self._thread.run(self._session.leave)

    async def close(self) -> None:
        await self._thread.run(self._session.close)
        self._thread.stop()

    async def _call(self, script: str, arguments: Any) -> Any:
        return await self._thread.run(self._session.call, script, arguments)

    async def _read(self, *command: str | int) -> Any:
        return await self._call("read", command)

    async def _scan(self, key: str) -> AsyncIterator[list[bytes]]:
        start = 0
        while rows := await self._read("LRANGE", key, start, start + _ROWS_AT_ONCE - 1):
            yield rows
            if len(rows) < _ROWS_AT_ONCE:
                return
            start += len(rows)


def _payload(batch: Batch) -> dict[str, Any]:
    """What commit.lua takes. Text goes as JSON within JSON, which Lua stores without reading."""
    return {
        "holds": {_word(host): round(seconds * 1e6) for host, seconds in batch.holds.items()},
        "sites": list(map(_word, batch.sites)),
        "seen": list(map(_digest, batch.seen)),
        "jobs": list(map(_job_row, batch.jobs)),
        "done": [(job.id, job.is_page, job.deaths) for job in batch.done],
        "pages": batch.pages,
        "links": [
            (_to_json(page), [(_digest(t), _to_json(t), _to_json(at)) for t, at in links.items()])
            for page, links in batch.links.items()
            if links
        ],
        "redirects": [(_digest(to), _to_json(source)) for source, to in batch.redirects.items()],
        "findings": [(_digest(record), record) for record in map(_to_json, batch.findings)],
        "notes": {_digest(key): _to_json(value) for key, value in batch.notes.items()},
    }


def _job_row(job: Job) -> tuple[Any, ...]:
    record = _to_json([None if job.key == job.url else job.key, job.url, job.data])
    family = job.family and _digest(job.family)
    return _digest(job.key), _word(job.host), str(int(job.priority)), job.parked, family, record


def _job(job_id: bytes, rank: bytes, record: bytes, deaths: bytes | int) -> Job:
    key, url, data = json.loads(record)
    priority, _, host = job_id.decode().partition(" ")[2].partition(":")
    job = Job(url if key is None else key, url, unquote(host), data, int(priority))
    job.id, job.rank, job.deaths = job_id.decode(), int(rank), int(deaths)
    return job


def _digest(text: str) -> str:
    """120 bits: no two URLs share one, and the text fits one of Redis's 24-byte blocks."""
    digest = blake2b(text.encode(errors="surrogatepass"), digest_size=15).digest()
    return urlsafe_b64encode(digest).decode()


def _word(host: str) -> str:
    """As part of a key that a shell can pass on."""
    return quote(host, safe=":", errors="surrogatepass")
