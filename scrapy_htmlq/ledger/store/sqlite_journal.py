"""The journal of a crawl with one worker."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager
from typing import Any

from scrapy_htmlq.ledger.store.journal import BLANK, Addition

JOURNAL_TABLES = """
CREATE TABLE items (position INTEGER PRIMARY KEY, record TEXT NOT NULL);
CREATE INDEX withdrawn_items ON items (position) WHERE record = '';
CREATE TABLE provisional_items (key TEXT PRIMARY KEY, positions TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE feed_files (key TEXT PRIMARY KEY, note TEXT NOT NULL);
"""


class SqliteJournal:
    """A Journal in the tables of a SqliteStore."""

    crawl_id = None

    def __init__(
        self, database: sqlite3.Connection, transaction: Callable[[], AbstractContextManager[None]]
    ) -> None:
        self._database, self._transaction = database, transaction
        self._has_given_notes = False
        database.execute(
            "PRAGMA fullfsync = ON"
        )  # on macOS, fsync leaves data in the drive's cache

    def add(self, additions: Iterable[Addition]) -> None:
        """Within the store's transaction."""
        run, run_many = self._database.execute, self._database.executemany
        for addition in additions:
            run_many("REPLACE INTO items VALUES (?, ?)", enumerate(addition.items, addition.first))
            for position in addition.withdrawn:
                run("REPLACE INTO items VALUES (?, ?)", (position, BLANK))
            if addition.provisional:
                positions = json.dumps(addition.provisional)
                run("REPLACE INTO provisional_items VALUES (?, ?)", (addition.key, positions))
            elif addition.earlier:
                run("DELETE FROM provisional_items WHERE key = ?", (addition.key,))

    async def first_free(self) -> int:
        return int(self._rows("SELECT coalesce(max(position) + 1, 0) FROM items")[0][0])

    async def provisional(self, keys: Collection[str]) -> dict[str, list[int]]:
        query = "SELECT * FROM provisional_items WHERE key IN (SELECT value FROM json_each(?))"
        return {key: json.loads(row) for key, row in self._rows(query, json.dumps(list(keys)))}

    async def read(self, positions: range) -> list[str]:
        query = "SELECT record FROM items WHERE position >= ? AND position < ? ORDER BY position"
        return [record for (record,) in self._rows(query, positions.start, positions.stop)]

    async def withdrawn(self) -> list[int]:
        return [at for (at,) in self._rows("SELECT position FROM items WHERE record = ''")]

    async def extent(self, *, with_orphans: bool) -> list[range]:
        return [range(await self.first_free())]

    async def whole(self) -> list[range]:
        return await self.extent(with_orphans=True)

    async def lock_feeds(self) -> dict[str, Any]:
        rows = [] if self._has_given_notes else self._rows("SELECT key, note FROM feed_files")
        self._has_given_notes = True
        return {key: json.loads(note) for key, note in rows}

    async def note_file(self, key: str, note: Any) -> None:
        [(usual,)] = self._rows("PRAGMA synchronous")
        self._rows("PRAGMA synchronous = FULL")  # which forces the earlier commits to disk too
        try:
            if note is None:
                self._rows("DELETE FROM feed_files WHERE key = ?", key)
            else:
                self._rows("REPLACE INTO feed_files VALUES (?, ?)", key, json.dumps(note))
        finally:
            self._rows(f"PRAGMA synchronous = {usual}")

    async def check_feed_lock(self) -> None:
        """The lock on the folder keeps every other process away."""

    async def unlock_feeds(self) -> None:
        pass

    def _rows(self, query: str, *values: Any) -> list[Any]:
        with self._transaction():
            return self._database.execute(query, values).fetchall()
