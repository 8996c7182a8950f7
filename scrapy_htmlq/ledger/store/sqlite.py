"""The store of a crawl with one worker."""

from __future__ import annotations

import sqlite3
import time
from collections import Counter
from collections.abc import Collection
from contextlib import ExitStack
from hashlib import blake2b
from itertools import islice
from json.encoder import encode_basestring_ascii
from pathlib import Path

from scrapy_htmlq.ledger.findings import Place
from scrapy_htmlq.ledger.job import Job
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store.database import explain, lock
from scrapy_htmlq.ledger.store.protocol import Batch, Claim, Entry, Offer
from scrapy_htmlq.ledger.store.records import dump_kept, to_json
from scrapy_htmlq.ledger.store.sqlite_journal import SqliteJournal
from scrapy_htmlq.ledger.store.sqlite_reader import (
    CLAIMED,
    JOBS,
    PARKED,
    QUEUED,
    SqliteReader,
    job_of,
)

_CACHED_IDS = 20_000


class SqliteStore(SqliteReader):
    """A Store in a folder, which it locks, or else in a temporary file."""

    def __init__(self, folder: Path | None) -> None:
        self.durable = folder is not None
        self._ids: dict[str, int] = {}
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
        with self.transaction():
            self._run("UPDATE jobs SET state = ? WHERE state = ?", (QUEUED, CLAIMED))
            self._sites = {host for (host,) in self._run("SELECT host FROM sites")}
            self._new_sites = list(self._sites)
            self._holds: dict[str, float] = dict(self._run("SELECT host, until FROM holds"))
            queued = self._run("SELECT host, count(*) FROM jobs WHERE state = 0 GROUP BY host")
            self._queued_hosts: dict[str, int] = dict(queued)  # in the order of their turns
            self._unfinished = sum(self._queued_hosts.values())
            self._turn: int = self._run("SELECT max(turn) FROM jobs").fetchone()[0] or 0
            entries = self._run("SELECT outcome, count(*) FROM ledger GROUP BY outcome")
            self._entries = Counter({Outcome(outcome): count for outcome, count in entries})

    async def commit(self, batch: Batch) -> int:
        try:
            with self.transaction():
                return self._write(batch)
        except Exception:
            self._ids.clear()  # some were rolled back
            raise

    async def claim(
        self, hosts: int, per_host: int, skip: Collection[str] = (), given_up: Collection[str] = ()
    ) -> Claim:
        now = time.time()
        self._holds = {host: until for host, until in self._holds.items() if until > now}
        barred = {*skip, *given_up, *self._holds}
        free = (host for host in self._queued_hosts if host not in barred)
        jobs = []
        with self.transaction():
            for host in list(islice(free, hosts)):
                jobs += self._take(host, per_host)
        sites, self._new_sites = self._new_sites, []
        stranded = sum(self._queued_hosts.get(host, 0) for host in given_up)
        ask_again = min(self._holds.values()) - now if self._holds else None
        return Claim(jobs, self._unfinished, self._entries.copy(), sites, stranded, ask_again)

    async def close(self) -> None:
        self._opened.close()

    def _write(self, batch: Batch) -> int:
        for host, seconds in batch.holds.items():
            until = self._holds[host] = max(self._holds.get(host, 0), time.time() + seconds)
            self._run("REPLACE INTO holds VALUES (?, ?)", (host, until))
        for host in batch.sites:
            self._add_site(host)
        self.journal.add(batch.additions)
        for entry in batch.settled:
            self._settle(entry)
        for job in batch.dropped:
            self._release(job)
        duplicates = sum(not self._admit(offer) and offer.is_counted for offer in batch.offers)
        for number in map(self._id, batch.outranked):
            self._outrank(number)
        for entry in batch.noted:
            if not self._is_seen(number := self._id(entry.job.key)):
                self._erase(number)
                self._enter(number, entry)
        for number in map(self._id, batch.erased):
            if not self._is_seen(number):
                self._erase(number)
        for page, links in batch.links.items():
            self._add_links(page, links)
        for source, target in batch.redirects.items():
            self._run("INSERT OR IGNORE INTO redirects VALUES (?, ?)", (target, source))
        for key, value in batch.notes.items():
            self._run("REPLACE INTO notes VALUES (?, ?)", (key, to_json(value)))
        return duplicates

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

    def _is_seen(self, number: int) -> bool:
        return bool(self._run("SELECT seen FROM urls WHERE id = ?", (number,)).fetchone()[0])

    def _see(self, number: int) -> bool:
        """Mark a key as seen, and say whether it is new. What was noted of it goes."""
        if not self._run("UPDATE urls SET seen = 1 WHERE id = ? AND NOT seen", (number,)).rowcount:
            return False
        self._erase(number)
        return True

    def _outcome(self, number: int) -> Outcome | None:
        row = self._run("SELECT outcome FROM ledger WHERE id = ?", (number,)).fetchone()
        return Outcome(row[0]) if row else None

    def _erase(self, number: int) -> None:
        if outcome := self._outcome(number):
            self._run("DELETE FROM ledger WHERE id = ?", (number,))
            self._entries[outcome] -= 1

    def _enter(self, number: int, entry: Entry) -> None:
        job = entry.job
        url = None if job.url == job.key else job.url
        reason = to_json(entry.reason) if entry.reason else None
        kept = None if entry.is_final else dump_kept(entry)
        row = number, entry.outcome.value, url, reason, kept
        self._run("INSERT INTO ledger VALUES (?, ?, ?, ?, ?)", row)
        self._entries[entry.outcome] += 1
        for record in map(to_json, entry.findings if entry.is_final else ()):
            digest = blake2b(record.encode(), digest_size=16).digest()
            self._run("INSERT OR IGNORE INTO findings VALUES (NULL, ?, ?)", (digest, record))

    def _release(self, job: Job) -> bool:
        """Take a claimed job out of the queue. False if it was no longer there."""
        count = self._run("DELETE FROM jobs WHERE id = ? AND state = 1", (job.id,)).rowcount
        self._unfinished -= count
        return bool(count)

    def _settle(self, entry: Entry) -> None:
        job = entry.job
        if isinstance(job.id, int):
            number, is_first = job.id, self._release(job)
        else:
            self._see(number := self._id(job.key))
            due = self._run("SELECT 1 FROM jobs WHERE id = ? AND state < 2", (number,)).fetchone()
            is_first = not due and not self._outcome(number)
        if is_first:
            self._enter(number, entry)

    def _admit(self, offer: Offer) -> bool:
        """Queue or park a job. False if it is a duplicate."""
        job, number = offer.job, self._id(offer.job.key)
        link = self._id(offer.link) if offer.link else None
        if link and not offer.replaces_link and self._is_seen(link) and not self._is_seen(number):
            return False
        rank = job.rank
        if self._see(number):
            if link:
                self._outrank(link)
            if offer.family:
                found = self._run("SELECT size FROM families WHERE family = ?", (offer.family,))
                rank = sum(found.fetchone() or (), 1)
                self._run("REPLACE INTO families VALUES (?, ?)", (offer.family, rank))
        elif offer.reopens and self._outcome(number) is offer.reopens:
            self._erase(number)
        else:
            return self._lift(number, offer)
        state = PARKED if offer.is_parked and job.host not in self._sites else QUEUED
        self._turn += 1
        self._run(
            "REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (number, job.url, job.host, to_json(job.data()), job.priority, rank, self._turn, state),
        )
        self._count_queued(job.host, state == QUEUED)
        if state == PARKED and offer.parked_reason:
            self._enter(number, Entry(job, Outcome.EXCLUDED, offer.parked_reason))
        return True

    def _lift(self, number: int, offer: Offer) -> bool:
        job = offer.job
        waiting = self._run("SELECT priority FROM jobs WHERE id = ? AND state = 0", (number,))
        if (row := waiting.fetchone()) is None or row[0] >= offer.lifts_below:
            return False
        values = job.url, to_json(job.data()), job.priority, number
        self._run("UPDATE jobs SET url = ?, data = ?, priority = ? WHERE id = ?", values)
        return True

    def _outrank(self, number: int) -> None:
        self._see(number)
        waiting = self._run("SELECT host FROM jobs WHERE id = ? AND state = 0", (number,))
        if row := waiting.fetchone():
            self._run("DELETE FROM jobs WHERE id = ?", (number,))
            self._count_queued(row[0], -1)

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
            parked = self._run("SELECT id FROM jobs WHERE state = 2 AND host = ?", (host,))
            for (number,) in parked.fetchall():
                self._erase(number)
            freed = self._run("UPDATE jobs SET state = 0 WHERE state = 2 AND host = ?", (host,))
            self._count_queued(host, freed.rowcount)

    def _count_queued(self, host: str, change: int) -> None:
        self._unfinished += change
        if count := self._queued_hosts.get(host, 0) + change:
            self._queued_hosts[host] = count
        else:
            self._queued_hosts.pop(host, None)

    def _take(self, host: str, count: int) -> list[Job]:
        rows = self._run(
            f"{JOBS} WHERE state = 0 AND host = ? ORDER BY priority DESC, turn LIMIT ?",
            (host, count),
        ).fetchall()
        self._run_many("UPDATE jobs SET state = 1 WHERE id = ?", [row[:1] for row in rows])
        if left := self._queued_hosts.pop(host) - len(rows):
            self._queued_hosts[host] = left
        return [job_of(*row) for row in rows]


def _places_json(places: list[Place]) -> str:
    """There is one of these for each link, and the general encoder takes four times as long."""
    parts = [f"[{line or 'null'},{encode_basestring_ascii(text)}]" for line, text in places]
    return f"[{','.join(parts)}]"
