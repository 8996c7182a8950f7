"""The store of a crawl with one worker."""

from __future__ import annotations

import sqlite3
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from itertools import islice
from json.encoder import encode_basestring_ascii
from pathlib import Path
from typing import NamedTuple

from scrapy_htmlq.ledger.findings import Place
from scrapy_htmlq.ledger.job import Job
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store.database import explain, lock
from scrapy_htmlq.ledger.store.protocol import (
    NEWS,
    Batch,
    Budget,
    Claim,
    Entry,
    Offer,
    Room,
    StateError,
    Wanted,
    to_json,
)
from scrapy_htmlq.ledger.store.sqlite_journal import SqliteJournal
from scrapy_htmlq.ledger.store.sqlite_reader import HELD, HIDDEN, JOBS, QUEUED, SqliteReader, job_of

_CACHED_IDS = 20_000
_LOWEST = -(2**63)
_HIGHEST = 2**63 - 1
_PUT = "REPLACE INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_NO_JOB = (None,) * 5


class _Row(NamedTuple):
    """How a key stands."""

    id: int | None = None
    state: str = ""
    is_seen: bool = False
    host: str = ""
    priority: int = 0
    rank: int = 0

    @property
    def is_due(self) -> bool:
        return self.state in (QUEUED, HELD)


class SqliteStore(SqliteReader):
    """A Store in a folder, which it locks, or else in a temporary file."""

    def __init__(self, folder: Path | None) -> None:
        self.durable = folder is not None
        self._ids: dict[str, int] = {}
        self._reserved: dict[str, str] = {}  # the host of each key
        self._held: set[int] = set()
        with ExitStack() as opened:
            try:
                if folder:
                    opened.callback(lock(folder).close)
            except (sqlite3.Error, OSError) as error:
                raise explain(error, folder) from None
            super().__init__(folder, is_writing=True)
            opened.callback(self._database.close)
            self._run = self._database.execute
            self._run_many = self._database.executemany
            self.journal = SqliteJournal(self._database, self.transaction)
            self._load()
            self._opened = opened.pop_all()

    def _load(self) -> None:
        self._states: Counter[str] = Counter()
        self._pages: Counter[str] = Counter()  # by host
        self._queued: dict[str, int] = {}  # by host, in the order of their turns
        with self.transaction():
            self._run(
                "UPDATE requests SET state = 'queued', deaths = deaths + 1 WHERE state = 'held'"
            )
            for row in self._run("SELECT state, host, count(*) FROM requests GROUP BY state, host"):
                self._count(*row)
            self._holds: dict[str, float] = dict(self._run("SELECT host, until FROM holds"))
            last = self._run("SELECT max(turn) FROM requests WHERE state = 'queued'")
            self._turn: int = last.fetchone()[0] or 0
            news = self._run("SELECT * FROM records WHERE shelf = ? ORDER BY id", (NEWS,))
            self._news = {(shelf, key): value for _, shelf, key, value in news}

    async def commit(self, batch: Batch) -> list[Offer]:
        try:
            with self.transaction():
                return self._write(batch)
        except Exception:
            self._ids.clear()  # some were rolled back
            raise

    async def claim(self, wanted: Wanted) -> Claim:
        now = time.time()
        self._holds = {host: until for host, until in self._holds.items() if until > now}
        barred = {*wanted.given_up, *self._holds}
        skipped = {*barred, *wanted.skip}
        free = (host for host in self._queued if host not in skipped)
        floors = {host: floor for host, floor in wanted.urgent.items() if host not in barred}
        floors |= dict.fromkeys(islice(free, wanted.hosts), _LOWEST)
        jobs = []
        with self.transaction():
            for host, floor in floors.items():
                jobs += self._take(host, wanted.per_host, floor)
        news, self._news = list(self._news.values()), {}
        return Claim(
            jobs,
            unfinished=self._states[QUEUED] + self._states[HELD],
            entries=+Counter({outcome: self._states[outcome] for outcome in Outcome}),
            news=news,
            stranded=sum(self._queued.get(host, 0) for host in wanted.given_up),
            ask_again=min(self._holds.values()) - now if self._holds else None,
        )

    async def reserve(self, jobs: Sequence[Job], budget: Budget) -> list[Room]:
        for job in jobs:
            self._reserved.pop(job.key, None)
        reserved, pages, rooms = Counter(self._reserved.values()), self._states[Outcome.PAGE], []
        for job in jobs:
            of_host = self._pages[job.host]
            if pages >= budget.pages:
                rooms.append(Room.CRAWL_IS_FULL)
            elif of_host >= budget.host_pages:
                rooms.append(Room.HOST_IS_FULL)
            elif (
                pages + len(self._reserved) >= budget.pages
                or of_host + reserved[job.host] >= budget.host_pages
            ):
                rooms.append(Room.NOT_YET)
            else:
                rooms.append(Room.GRANTED)
                self._reserved[job.key] = job.host
                reserved[job.host] += 1
        return rooms

    def alter(self, script: str) -> None:
        """Run SQL as one transaction, and go on as if the file were newly opened."""
        with self.transaction():
            self._database.executescript(f"BEGIN; {script} COMMIT")
        self._load()

    async def restart(
        self, place: tuple[str, str], expected: str | None, value: str, kept: str
    ) -> bool:
        if await self.records(place[0], place[1:]) != [expected]:
            return False
        tables = self.rows("SELECT name FROM sqlite_master WHERE type = 'table'")
        with self.transaction():
            self._run("DELETE FROM records WHERE shelf != ?", (kept,))
            for name in {name for (name,) in tables} - {"records"}:
                self._run(f'DELETE FROM "{name}"')
            self._run("INSERT INTO records VALUES (NULL, ?, ?, ?)", (*place, value))
        self._ids.clear()
        self._load()
        return True

    async def close(self) -> None:
        held, self._held = [(number,) for number in self._held], set()
        if held:
            with suppress(StateError), self.transaction():  # on a full disk, it passes for a death
                self._run_many("UPDATE requests SET state = 'queued' WHERE id = ?", held)
        self._opened.close()

    def _write(self, batch: Batch) -> list[Offer]:
        for host, seconds in batch.holds.items():
            until = self._holds[host] = max(self._holds.get(host, 0), time.time() + seconds)
            self._run("REPLACE INTO holds VALUES (?, ?)", (host, until))
        self.journal.add(batch.additions)
        for entry in batch.settled:
            self._reserved.pop(entry.job.key, None)
            if (row := self._row(entry.job.key)).is_due == (entry.job.id is not None):
                self._enter(row, entry)
        for job in batch.returned:
            self._reserved.pop(job.key, None)
            if (row := self._row(job.key)).is_due:
                self._enqueue(row, job, job.rank)
        dropped = [offer for offer in batch.offers if not self._admit(offer)]
        for key in batch.hidden:
            self._reserved.pop(key, None)
            self._hide(key)
        for entry in batch.noted:
            if not (row := self._row(entry.job.key)).is_seen:
                self._enter(row, entry, is_seen=False)
        for row in map(self._row, batch.erased):
            if not row.is_due:
                self._replace(row)
                self._run("DELETE FROM requests WHERE id = ?", (row.id,))
        self._write_graph(batch)
        for place, value in batch.records.items():
            self._news.pop(place, None)
            if value is None:
                self._run("DELETE FROM records WHERE shelf = ? AND key = ?", place)
            else:
                self._run("REPLACE INTO records VALUES (NULL, ?, ?, ?)", (*place, value))
        return dropped

    def _row(self, key: str) -> _Row:
        query = "SELECT id, state, is_seen, host, priority, rank FROM requests WHERE key = ?"
        return _Row(*self._run(query, (key,)).fetchone() or ())

    def _replace(self, row: _Row, state: str = "", host: str = "") -> None:
        """Keep the counts, for a row that is about to get another state."""
        if row.id is not None:
            self._count(row.state, row.host, -1)
            self._held.discard(row.id)
        if state:
            self._count(state, host, 1)

    def _count(self, state: str, host: str, change: int) -> None:
        self._states[state] += change
        if state == Outcome.PAGE:
            self._pages[host] += change
        elif state == QUEUED:
            if count := self._queued.get(host, 0) + change:
                self._queued[host] = count
            else:
                del self._queued[host]

    def _enter(self, row: _Row, entry: Entry, *, is_seen: bool = True) -> None:
        job, state = entry.job, entry.outcome.value
        self._replace(row, state, job.host)
        reason = to_json(entry.reason) if entry.reason else None
        names = row.id, job.key, state, is_seen, job.host, _url_of(job), job.parent
        self._run(_PUT, (*names, *_NO_JOB, reason, entry.to_kept()))

    def _enqueue(self, row: _Row, job: Job, rank: int) -> None:
        self._replace(row, QUEUED, job.host)
        self._turn += 1
        priority = max(_LOWEST + 1, min(job.priority, _HIGHEST))
        names = row.id, job.key, QUEUED, True, job.host, _url_of(job), job.parent
        numbers = priority, rank, job.deaths, self._turn
        self._run(_PUT, (*names, to_json(job.data()), *numbers, None, None))

    def _admit(self, offer: Offer) -> bool:
        """Queue a job. False if it is a duplicate."""
        job, row = offer.job, self._row(offer.job.key)
        if not row.is_seen:
            if offer.link and not offer.replaces_link and self._row(offer.link).is_seen:
                return False
            if offer.link:
                self._hide(offer.link)
            rank = self._next_rank(offer.variants) if offer.variants else job.rank
        elif row.state == offer.reopens:
            rank = job.rank
        elif row.state == QUEUED and row.priority < offer.lifts_below:
            rank = row.rank
        else:
            return False
        self._enqueue(row, job, rank)
        return True

    def _next_rank(self, variants: str) -> int:
        found = self._run("SELECT size FROM families WHERE family = ?", (variants,))
        rank: int = sum(found.fetchone() or (), 1)
        self._run("REPLACE INTO families VALUES (?, ?)", (variants, rank))
        return rank

    def _hide(self, key: str) -> None:
        if (row := self._row(key)).is_due or not row.is_seen:
            self._replace(row, HIDDEN)
            self._run(_PUT, (row.id, key, HIDDEN, True, "", None, None, *_NO_JOB, None, None))

    def _take(self, host: str, count: int, floor: int) -> list[Job]:
        rows = self._run(
            f"{JOBS} WHERE state = 'queued' AND host = ? AND priority > ?"
            " ORDER BY priority DESC, turn LIMIT ?",
            (host, floor, count),
        ).fetchall()
        self._run_many("UPDATE requests SET state = 'held' WHERE id = ?", [row[:1] for row in rows])
        self._held.update(row[0] for row in rows)
        self._states[QUEUED] -= len(rows)
        self._states[HELD] += len(rows)
        if left := self._queued.pop(host, 0) - len(rows):
            self._queued[host] = left
        return [job_of(*row) for row in rows]

    def _write_graph(self, batch: Batch) -> None:
        if batch.unlinked:  # it is rare, and no index is kept for it
            pages = to_json(list(map(self._id, batch.unlinked)))
            self._run("DELETE FROM links WHERE page IN (SELECT value FROM json_each(?))", (pages,))
        for page, links in batch.links.items():
            source = self._id(page)
            rows = [(self._id(target), source, _places_json(at)) for target, at in links.items()]
            self._run_many("REPLACE INTO links VALUES (?, ?, ?)", rows)
        for source_key, target in batch.redirects.items():
            self._run("INSERT OR IGNORE INTO redirects VALUES (?, ?)", (target, source_key))

    def _id(self, url: str) -> int:
        if number := self._ids.get(url):
            return number
        if len(self._ids) >= _CACHED_IDS:
            self._ids.clear()
        added = self._run("INSERT OR IGNORE INTO urls (url) VALUES (?)", (url,))
        if added.rowcount:
            number = added.lastrowid
        else:
            (number,) = self._run("SELECT id FROM urls WHERE url = ?", (url,)).fetchone()
        assert number is not None
        self._ids[url] = number
        return number


def _url_of(job: Job) -> str | None:
    return None if job.url == job.key else job.url


def _places_json(places: list[Place]) -> str:
    """There is one of these for each link, and the general encoder takes four times as long."""
    parts = [f"[{line or 'null'},{encode_basestring_ascii(text)}]" for line, text in places]
    return f"[{','.join(parts)}]"
