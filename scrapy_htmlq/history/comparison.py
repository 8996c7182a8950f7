"""A round's items against the last known ones. It works in a temporary file, so any number fit."""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import groupby, zip_longest
from typing import NamedTuple
from zlib import crc32

from scrapy_htmlq.ledger.outcome import Outcome

_TABLES = """
PRAGMA journal_mode = OFF; PRAGMA cache_size = -2048;
CREATE TABLE old (key TEXT, digest TEXT, origin TEXT, item TEXT);
CREATE TABLE new (key TEXT, digest TEXT, origin TEXT, item TEXT);
CREATE TABLE carried (key TEXT, digest TEXT, origin TEXT, item TEXT);
CREATE TABLE old_steps (request TEXT PRIMARY KEY, parent TEXT) WITHOUT ROWID;
CREATE TABLE steps (request TEXT PRIMARY KEY, parent TEXT, outcome TEXT) WITHOUT ROWID;
CREATE TABLE redirects (request TEXT, target TEXT);
CREATE TABLE doubted (parent TEXT);
CREATE TABLE unread (request TEXT PRIMARY KEY) WITHOUT ROWID;
"""
_INDEXES = """
CREATE INDEX old_keys ON old (key, digest);
CREATE INDEX new_keys ON new (key, digest);
"""
_SHUT = f"outcome IN ('{Outcome.FAILED}', '{Outcome.EXCLUDED}')"
# A redirect to what is shut is shut too.
_WALLED = f"""
CREATE INDEX by_target ON redirects (target);
CREATE TABLE shut AS WITH RECURSIVE sources (request) AS (
    SELECT request FROM steps WHERE {_SHUT}
    UNION SELECT steps.request FROM sources JOIN redirects ON target = sources.request
        JOIN steps ON steps.request = redirects.request AND outcome = '{Outcome.REDIRECT}'
) SELECT request FROM sources;
"""
# A request with a token in it is another one each night. So one that is new and has failed may
# stand for any request of its parent's that was not made this time.
_UNREAD = f"""
CREATE INDEX old_children ON old_steps (parent);
INSERT INTO unread WITH RECURSIVE below (request) AS (
    SELECT request FROM shut
    UNION SELECT request FROM old_steps
        WHERE request NOT IN (SELECT request FROM steps) AND parent IN (
            SELECT parent FROM steps WHERE outcome = '{Outcome.FAILED}'
            AND request NOT IN (SELECT request FROM old_steps) UNION SELECT parent FROM doubted)
    UNION SELECT old_steps.request FROM below JOIN old_steps ON parent = below.request
) SELECT request FROM below;
INSERT OR IGNORE INTO unread SELECT '' FROM steps WHERE {_SHUT} LIMIT 1;
"""
_UNMATCHED = """
SELECT part_of(key) AS part, key, 0 AS is_new, digest, origin, item, origin IN unread FROM old
    WHERE NOT EXISTS (SELECT 1 FROM new WHERE key = old.key AND digest = old.digest)
UNION ALL SELECT part_of(key), key, 1, digest, origin, item, 0 FROM new
    WHERE NOT EXISTS (SELECT 1 FROM old WHERE key = new.key AND digest = new.digest)
ORDER BY part, key, is_new, digest, origin
"""
_LINEAGE = f"""
WITH RECURSIVE above (request) AS (
    SELECT origin FROM new UNION SELECT origin FROM carried
    UNION SELECT request FROM steps WHERE outcome = '{Outcome.FAILED}'
    UNION SELECT parent FROM above JOIN steps USING (request)
) SELECT request, parent FROM above JOIN steps USING (request)
"""


class Kind(StrEnum):
    """What has become of an item."""

    NEW = "new"
    CHANGED = "changed"
    REMOVED = "removed"
    UNKNOWN = "unknown"


class Known(NamedTuple):
    """An item, as a baseline has it."""

    key: str
    digest: str
    """Of the fields that count."""
    origin: str
    """The digest of the request that gave it. Empty if that is not known."""
    item: str


class Step(NamedTuple):
    """A request and the one that led to it, by their digests."""

    request: str
    parent: str


class Change(NamedTuple):
    """One row of the changes."""

    part: int
    kind: Kind
    key: str
    item: str | None
    before: str | None


class _Unmatched(NamedTuple):
    """An item that only one side has."""

    part: int
    key: str
    is_new: bool
    digest: str
    origin: str
    item: str
    is_unread: bool


class Comparison:
    """Give it both sides, take the changes, and then the next baseline."""

    def __init__(self) -> None:
        self.counts: Counter[Kind] = Counter()
        self._database = sqlite3.connect("")
        self._database.executescript(_TABLES)
        self._add = self._database.executemany

    def add_old(self, items: Iterable[Sequence[str]], steps: Iterable[Sequence[str]]) -> None:
        self._add("INSERT INTO old VALUES (?, ?, ?, ?)", items)
        self._add("REPLACE INTO old_steps VALUES (?, ?)", steps)

    def add_items(self, items: Iterable[Known]) -> None:
        self._add("INSERT INTO new VALUES (?, ?, ?, ?)", items)

    def add_requests(self, steps: Iterable[Step], outcome: Outcome) -> None:
        self._add(f"REPLACE INTO steps VALUES (?, ?, '{outcome}')", steps)

    def add_redirect(self, request: str, target: str) -> None:
        self._database.execute("INSERT INTO redirects VALUES (?, ?)", (request, target))

    def doubt_children_of(self, parent: str) -> None:
        """Those that were not made in this round count as failed."""
        self._database.execute("INSERT INTO doubted VALUES (?)", [parent])

    def changes(self, *, is_complete: bool, parts: int = 1) -> Iterator[Change]:
        """In the order of their parts. A key is always in the same one."""
        database = self._database
        database.create_function("part_of", 1, lambda key: crc32(key.encode()) % parts)
        database.executescript(_INDEXES + _WALLED + _UNREAD)
        rows = map(_Unmatched._make, database.execute(_UNMATCHED))
        for _, of_key in groupby(rows, lambda row: row.key):
            for change in self._changes_of(of_key, is_complete):
                self.counts[change.kind] += 1
                yield change

    def shared_keys(self) -> tuple[int, str]:
        """How many keys have different items in this round, and one of them."""
        query = "SELECT key FROM new GROUP BY key HAVING min(digest) != max(digest)"
        count, key = self._database.execute(f"SELECT count(*), min(key) FROM ({query})").fetchone()
        return count, key or ""

    def baseline(self) -> Iterator[Known]:
        query = "SELECT * FROM new UNION ALL SELECT * FROM carried"
        return map(Known._make, self._database.execute(query))

    def lineage(self) -> Iterator[Step]:
        """The ways to the baseline's items, and to the requests that have failed."""
        self._database.execute("INSERT OR IGNORE INTO steps SELECT *, '' FROM old_steps")
        return map(Step._make, self._database.execute(_LINEAGE))

    def close(self) -> None:
        self._database.close()

    def _changes_of(self, rows: Iterable[_Unmatched], is_complete: bool) -> Iterator[Change]:
        """An item that came from many requests is one item. A key may have different ones."""
        old: list[list[_Unmatched]] = []
        new: list[_Unmatched] = []
        for (is_new, _), same in groupby(rows, lambda row: (row.is_new, row.digest)):
            if is_new:
                new.append(next(same))
            else:
                old.append(list(same))
        if len(old) > 1:  # those that come from the same request as before are paired first
            origins = {row.origin for row in new}
            old.sort(key=lambda same: min((r.origin not in origins, r.origin) for r in same))
            origins = {row.origin for same in old for row in same}
            new.sort(key=lambda row: (row.origin not in origins, row.origin))
        for before, now in zip_longest(old, new):
            if now:
                kind = Kind.CHANGED if before else Kind.NEW
            elif is_complete and not any(row.is_unread for row in before):
                kind = Kind.REMOVED
            else:
                kind = Kind.UNKNOWN
                carried = [(row.key, row.digest, row.origin, row.item) for row in before]
                self._add("INSERT INTO carried VALUES (?, ?, ?, ?)", carried)
            row = now or before[0]
            items = now.item if now else None, before[0].item if before else None
            yield Change(row.part, kind, row.key, *items)
