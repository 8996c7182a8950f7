"""Reads the state of a crawl in SQLite, also while another process works on it."""

from __future__ import annotations

import json
import sqlite3
from collections import Counter
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scrapy_htmlq.ledger.findings import Place
from scrapy_htmlq.ledger.job import Job, digest
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store.database import connect, explain
from scrapy_htmlq.ledger.store.protocol import Entry, Line

QUEUED, HELD, HIDDEN = "queued", "held", "hidden"
JOBS = "SELECT id, key, url, data, priority, rank, deaths FROM requests"
_LINES = "SELECT id, key, url, state, reason, parent FROM requests"
_OUTCOMES = {QUEUED: Outcome.DUE, HELD: Outcome.DUE, HIDDEN: Outcome.EXCLUDED}
_ROWS_AT_ONCE = 1000


class SqliteReader:
    """The reading half of a Store."""

    def __init__(self, folder: Path | None, *, is_writing: bool = False) -> None:
        self._folder = folder
        try:
            self._database = connect(folder, is_writing=is_writing)
        except (sqlite3.Error, OSError) as error:
            raise explain(error, folder) from None

    async def counts(self) -> Counter[Outcome]:
        counts: Counter[Outcome] = Counter()
        query = "SELECT state, count(*) FROM requests WHERE state != ? GROUP BY state"
        for state, count in self.rows(query, HIDDEN):
            counts[_OUTCOMES.get(state) or Outcome(state)] += count
        return counts

    async def seen(self, keys: Collection[str]) -> dict[str, Line]:
        query = f"{_LINES} WHERE key = ? AND is_seen"
        return {key: _line_of(*row[1:]) for key in keys for row in self.rows(query, key)}

    async def lines(self, outcome: Outcome) -> AsyncIterator[Line]:
        for row in self.scan(f"{_LINES} WHERE state = ?", outcome.value):
            yield _line_of(*row[1:])

    async def due_jobs(self) -> AsyncIterator[Job]:
        for row in self.scan(f"{JOBS} WHERE +state IN (?, ?)", QUEUED, HELD):
            yield job_of(*row)

    async def kept(self) -> AsyncIterator[Entry]:
        for _, record in self.scan("SELECT id, kept FROM requests WHERE kept IS NOT NULL"):
            yield Entry.from_kept(record)

    async def records(self, shelf: str, keys: Sequence[str]) -> list[str | None]:
        query = "SELECT value FROM records WHERE shelf = ? AND key = ?"
        return [next((value for (value,) in self.rows(query, shelf, key)), None) for key in keys]

    async def shelf(self, shelf: str) -> AsyncIterator[str]:
        for _, value in self.scan("SELECT id, value FROM records WHERE shelf = ?", shelf):
            yield value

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

    def stream(self, query: str) -> Iterator[Any]:
        """The rows of any query, all as they were at one moment."""
        try:
            cursor = self._database.execute(query)
            while rows := cursor.fetchmany(_ROWS_AT_ONCE):
                yield from rows
        except sqlite3.Error as error:
            raise explain(error, self._folder) from None

    def scan(self, query: str, *values: Any) -> Iterator[Any]:
        """The rows of a query that starts with the id and ends in a WHERE clause, bit by bit."""
        last = 0
        query += f" AND id > ? ORDER BY id LIMIT {_ROWS_AT_ONCE}"
        while rows := self.rows(query, *values, last):
            last = rows[-1][0]
            yield from rows


def job_of(
    number: int, key: str, url: str | None, data: str, priority: int, rank: int, deaths: int
) -> Job:
    numbers = {"priority": priority, "rank": rank, "deaths": deaths, "id": number}
    return Job.from_data(key, key if url is None else url, json.loads(data), **numbers)


def _line_of(key: str, url: str | None, state: str, reason: str | None, parent: str | None) -> Line:
    outcome = _OUTCOMES.get(state) or Outcome(state)
    why = json.loads(reason) if reason else ""
    return Line(key if url is None else url, outcome, why, digest(key), parent or "")
