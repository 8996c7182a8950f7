"""The store of a crawl with one worker."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import contextmanager
from hashlib import blake2b
from itertools import islice
from json.encoder import encode_basestring_ascii
from pathlib import Path
from typing import Any

from scrapy_htmlq.spiders.queue.store.database import connect, explain
from scrapy_htmlq.spiders.queue.store.protocol import Batch, Claim, Job, Place

_QUEUED, _CLAIMED, _PARKED = range(3)
_CACHED_IDS = 20_000
_ROWS_AT_ONCE = 1000

_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class SqliteStore:
    """A Store in a folder, which it locks, or else in a temporary file."""

    def __init__(self, folder: Path | None) -> None:
        self.durable = folder is not None
        self._folder = folder
        self._ids: dict[str, int] = {}
        try:
            self._database = connect(folder)
        except (sqlite3.Error, OSError) as error:
            raise explain(error, folder) from None
        self._run = self._database.execute
        self._run_many = self._database.executemany
        with self._transaction():
            self._run("UPDATE jobs SET state = ? WHERE state = ?", (_QUEUED, _CLAIMED))
            self._sites = {host for (host,) in self._run("SELECT host FROM sites")}
            self._new_sites = list(self._sites)
            self._holds: dict[str, float] = dict(self._run("SELECT host, until FROM holds"))
            queued = self._run("SELECT host, count(*) FROM jobs WHERE state = 0 GROUP BY host")
            self._queued_hosts: dict[str, int] = dict(queued)  # in the order of their turns
            self._unfinished = sum(self._queued_hosts.values())
            self._turn: int = self._run("SELECT max(turn) FROM jobs").fetchone()[0] or 0
            self._pages: int = self._run("SELECT pages FROM totals").fetchone()[0]

    async def commit(self, batch: Batch) -> None:
        with self._transaction():
            for host in batch.sites:
                self._add_site(host)
            self._run_many("UPDATE urls SET seen = 1 WHERE id = ?", self._id_rows(batch.seen))
            for job in batch.jobs:
                self._add(job)
            done = [(job.id,) for job in batch.done]
            self._unfinished -= self._run_many("DELETE FROM jobs WHERE id = ?", done).rowcount
            for page, links in batch.links.items():
                self._add_links(page, links)
            for source, target in batch.redirects.items():
                self._run("INSERT OR IGNORE INTO redirects VALUES (?, ?)", (target, source))
            for record in map(_to_json, batch.findings):
                digest = blake2b(record.encode(), digest_size=16).digest()
                self._run("INSERT OR IGNORE INTO findings VALUES (NULL, ?, ?)", (digest, record))
            for key, value in batch.notes.items():
                self._run("REPLACE INTO notes VALUES (?, ?)", (key, _to_json(value)))
            for host, seconds in batch.holds.items():
                until = self._holds[host] = max(self._holds.get(host, 0), time.time() + seconds)
                self._run("REPLACE INTO holds VALUES (?, ?)", (host, until))
            if batch.pages:
                self._pages += batch.pages
                self._run("UPDATE totals SET pages = ?", (self._pages,))

    async def claim(self, hosts: int, per_host: int, skip: Collection[str] = ()) -> Claim:
        now = time.time()
        self._holds = {host: until for host, until in self._holds.items() if until > now}
        free = (host for host in self._queued_hosts if host not in skip and host not in self._holds)
        jobs = []
        with self._transaction():
            for host in list(islice(free, hosts)):
                jobs += self._take(host, per_host)
        sites, self._new_sites = self._new_sites, []
        ask_again = min(self._holds.values()) - now if self._holds else None
        return Claim(jobs, self._unfinished, self._pages, sites, ask_again)

    async def seen(self, keys: Collection[str]) -> set[str]:
        return {key for key in keys if self._rows("SELECT 1 FROM urls WHERE url = ? AND seen", key)}

    async def note(self, key: str) -> Any:
        rows = self._rows("SELECT value FROM notes WHERE key = ?", key)
        return json.loads(rows[0][0]) if rows else None

    async def links_to(self, target: str) -> dict[str, list[Place]]:
        rows = self._rows(
            "SELECT url, places FROM links JOIN urls ON id = page"
            " WHERE target = (SELECT id FROM urls WHERE url = ?)",
            target,
        )
        return {page: [(line, text) for line, text in json.loads(places)] for page, places in rows}

    async def redirects_to(self, target: str) -> list[str]:
        rows = self._rows("SELECT source FROM redirects WHERE target = ?", target)
        return [source for (source,) in rows]

    async def targets(self) -> AsyncIterator[str]:
        linked = "EXISTS (SELECT 1 FROM links WHERE target = id)"
        for url in self._scan(f"SELECT id, url FROM urls WHERE {linked} AND"):
            yield url

    async def findings(self) -> AsyncIterator[dict[str, Any]]:
        for record in self._scan("SELECT id, record FROM findings WHERE"):
            yield json.loads(record)

    async def close(self) -> None:
        self._database.close()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            with self._database:
                yield
        except sqlite3.Error as error:
            self._ids.clear()  # some were rolled back
            raise explain(error, self._folder) from None

    def _rows(self, query: str, *values: Any) -> list[Any]:
        with self._transaction():
            return self._run(query, values).fetchall()

    def _scan(self, query: str) -> Iterator[str]:
        last = 0
        while rows := self._rows(f"{query} id > ? ORDER BY id LIMIT {_ROWS_AT_ONCE}", last):
            last = rows[-1][0]
            yield from (value for _, value in rows)

    def _id(self, url: str) -> int:
        if number := self._ids.get(url):
            return number
        if len(self._ids) >= _CACHED_IDS:
            self._ids.clear()
        added = self._run("INSERT OR IGNORE INTO urls VALUES (NULL, ?, 0)", (url,))
        if added.rowcount:
            number = added.lastrowid
        else:
            (number,) = self._run("SELECT id FROM urls WHERE url = ?", (url,)).fetchone()
        assert number is not None
        self._ids[url] = number
        return number

    def _id_rows(self, urls: list[str]) -> list[tuple[int]]:
        return [(self._id(url),) for url in urls]

    def _add_links(self, page: str, links: dict[str, list[Place]]) -> None:
        source = self._id(page)
        rows = [
            (self._id(target), source, _places_json(places)) for target, places in links.items()
        ]
        self._run_many("REPLACE INTO links VALUES (?, ?, ?)", rows)

    def _add_site(self, host: str) -> None:
        if host not in self._sites:
            self._sites.add(host)
            self._new_sites.append(host)
            self._run("INSERT INTO sites VALUES (?)", (host,))
            freed = self._run("UPDATE jobs SET state = 0 WHERE state = 2 AND host = ?", (host,))
            self._count_queued(host, freed.rowcount)

    def _add(self, job: Job) -> None:
        number = self._id(job.key)
        if not self._run("UPDATE urls SET seen = 1 WHERE id = ? AND NOT seen", (number,)).rowcount:
            return
        rank = 0
        if job.family:
            found = self._run("SELECT size FROM families WHERE family = ?", (job.family,))
            rank = sum(found.fetchone() or (), 1)
            self._run("REPLACE INTO families VALUES (?, ?)", (job.family, rank))
        state = _PARKED if job.parked and job.host not in self._sites else _QUEUED
        self._turn += 1
        self._run(
            "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (number, job.url, job.host, _to_json(job.data), job.priority, rank, self._turn, state),
        )
        self._count_queued(job.host, state == _QUEUED)

    def _count_queued(self, host: str, count: int) -> None:
        if count:
            self._queued_hosts[host] = self._queued_hosts.get(host, 0) + count
            self._unfinished += count

    def _take(self, host: str, count: int) -> list[Job]:
        rows = self._run(
            "SELECT id, urls.url, jobs.url, data, priority, rank FROM jobs JOIN urls USING (id)"
            " WHERE state = 0 AND host = ? ORDER BY priority DESC, turn LIMIT ?",
            (host, count),
        ).fetchall()
        self._run_many("UPDATE jobs SET state = 1 WHERE id = ?", [row[:1] for row in rows])
        if left := self._queued_hosts.pop(host) - len(rows):
            self._queued_hosts[host] = left
        return [
            Job(key, url, host, json.loads(data), priority, rank=rank, id=number)
            for number, key, url, data, priority, rank in rows
        ]


def _places_json(places: list[Place]) -> str:
    """There is one of these for each link, and the general encoder takes four times as long."""
    parts = [f"[{line or 'null'},{encode_basestring_ascii(text)}]" for line, text in places]
    return f"[{','.join(parts)}]"
