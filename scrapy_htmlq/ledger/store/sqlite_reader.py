"""Reads the state of a crawl in SQLite, also while another process works on it."""

from __future__ import annotations

import json
import sqlite3
from collections import Counter
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scrapy_htmlq.ledger.findings import Place
from scrapy_htmlq.ledger.job import Job
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store.database import connect, explain
from scrapy_htmlq.ledger.store.protocol import Entry, Line
from scrapy_htmlq.ledger.store.records import load_kept

QUEUED, CLAIMED, PARKED = range(3)
JOBS = "SELECT id, urls.url, jobs.url, data, priority, rank FROM jobs JOIN urls USING (id)"
_ROWS_AT_ONCE = 1000


class SqliteReader:
    """The reading half of a Store."""

    def __init__(self, folder: Path | None, *, is_writing: bool = False) -> None:
        self._folder = folder
        try:
            self._database = connect(folder, is_writing=is_writing)
        except (sqlite3.Error, OSError) as error:
            raise explain(error, folder) from None

    async def seen(self, keys: Collection[str]) -> set[str]:
        return {key for key in keys if self.rows("SELECT 1 FROM urls WHERE url = ? AND seen", key)}

    async def counts(self) -> Counter[Outcome]:
        counts: Counter[Outcome] = Counter()
        for outcome, count in self.rows(
            "SELECT outcome, count(*) FROM ledger GROUP BY outcome"
            " UNION ALL SELECT 'due', count(*) FROM jobs WHERE state < ?",
            PARKED,
        ):
            counts[Outcome(outcome)] += count
        return +counts

    async def lines(self, outcome: Outcome) -> AsyncIterator[Line]:
        for _, url, reason in self.scan(
            "SELECT id, coalesce(ledger.url, urls.url), reason FROM ledger JOIN urls USING (id)"
            " WHERE outcome = ?",
            outcome.value,
        ):
            yield Line(url, outcome, json.loads(reason) if reason else "")

    async def due_jobs(self) -> AsyncIterator[Job]:
        for row in self.scan(f"{JOBS} WHERE +state < ?", PARKED):  # by id, not by that index
            yield job_of(*row)

    async def kept(self) -> AsyncIterator[Entry]:
        for _, record in self.scan("SELECT id, kept FROM ledger WHERE kept IS NOT NULL"):
            yield load_kept(record)

    async def note(self, key: str) -> Any:
        rows = self.rows("SELECT value FROM notes WHERE key = ?", key)
        return json.loads(rows[0][0]) if rows else None

    async def links_to(self, target: str) -> dict[str, list[Place]]:
        rows = self.rows(
            "SELECT url, places FROM links JOIN urls ON id = page"
            " WHERE target = (SELECT id FROM urls WHERE url = ?)",
            target,
        )
        return {page: [(line, text) for line, text in json.loads(places)] for page, places in rows}

    async def redirects_to(self, target: str) -> list[str]:
        rows = self.rows("SELECT source FROM redirects WHERE target = ?", target)
        return [source for (source,) in rows]

    async def targets(self) -> AsyncIterator[str]:
        linked = "EXISTS (SELECT 1 FROM links WHERE target = id)"
        for _, url in self.scan(f"SELECT id, url FROM urls WHERE {linked}"):
            yield url

    async def findings(self) -> AsyncIterator[dict[str, Any]]:
        for _, record in self.scan("SELECT id, record FROM findings WHERE TRUE"):
            yield json.loads(record)

    async def format_1(self) -> SqliteFormat1 | None:
        if self.rows("PRAGMA user_version") == [(1,)]:
            return SqliteFormat1(self, "findings")
        is_left = self.rows("SELECT 1 FROM sqlite_master WHERE name = 'findings_1'")
        return SqliteFormat1(self, "findings_1") if is_left else None

    async def close(self) -> None:
        self._database.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            with self._database:
                yield
        except sqlite3.Error as error:
            raise explain(error, self._folder) from None

    def rows(self, query: str, *values: Any) -> list[Any]:
        with self.transaction():
            return self._database.execute(query, values).fetchall()

    def scan(self, query: str, *values: Any) -> Iterator[Any]:
        """The rows of a query that starts with the id and ends in a WHERE clause, bit by bit."""
        last = 0
        query += f" AND id > ? ORDER BY id LIMIT {_ROWS_AT_ONCE}"
        while rows := self.rows(query, *values, last):
            last = rows[-1][0]
            yield from rows


class SqliteFormat1:
    """What the migration reads of a file of format 1."""

    def __init__(self, reader: SqliteReader, findings_table: str) -> None:
        self._reader, self._findings = reader, findings_table

    async def findings(self) -> AsyncIterator[dict[str, Any]]:
        for _, record in self._reader.scan(f"SELECT id, record FROM {self._findings} WHERE TRUE"):
            yield json.loads(record)

    async def pages(self) -> AsyncIterator[str]:
        for (url,) in self._reader.rows(
            "SELECT url FROM urls WHERE id IN (SELECT page FROM links)"
        ):
            yield url

    async def sites(self) -> list[str]:
        return [host for (host,) in self._reader.rows("SELECT host FROM sites")]

    async def parked(self) -> AsyncIterator[Job]:
        for row in self._reader.scan(f"{JOBS} WHERE +state = ?", PARKED):
            yield job_of(*row)

    async def prepare(self) -> None:
        """Opening the file for writing has done it."""

    async def discard(self) -> None:
        self._reader.rows("DELETE FROM jobs WHERE state = ? AND host LIKE 'round %'", PARKED)
        self._reader.rows("DROP TABLE findings_1")


def job_of(number: int, key: str, url: str, data: str, priority: int, rank: int) -> Job:
    return Job.from_data(key, url, json.loads(data), priority=priority, rank=rank, id=number)
