"""The SQLite file: its format, its lock and its errors."""

from __future__ import annotations

import sqlite3
from pathlib import Path

from scrapy_htmlq.spiders.queue.store.protocol import StateError

FILE_NAME = "htmlq.sqlite3"
FORMAT = 1

_SCHEMA = f"""
BEGIN;
CREATE TABLE urls (id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE, seen INTEGER NOT NULL);
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY, -- of its key, in urls
    url TEXT NOT NULL,
    host TEXT NOT NULL,
    data TEXT NOT NULL,
    priority INTEGER NOT NULL,
    rank INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    state INTEGER NOT NULL -- 0 queued, 1 claimed, 2 parked
);
CREATE INDEX jobs_in_order ON jobs (state, host, priority DESC, turn);
CREATE TABLE links (
    target INTEGER, page INTEGER, places TEXT NOT NULL, PRIMARY KEY (target, page)
) WITHOUT ROWID;
CREATE TABLE redirects (target TEXT, source TEXT, PRIMARY KEY (target, source)) WITHOUT ROWID;
CREATE TABLE findings (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, record TEXT NOT NULL);
CREATE TABLE families (family TEXT PRIMARY KEY, size INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE sites (host TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE holds (host TEXT PRIMARY KEY, until REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE totals (pages INTEGER NOT NULL);
INSERT INTO totals VALUES (0);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def connect(folder: Path | None) -> sqlite3.Connection:
    """Open and lock a folder's state. With no folder, a temporary file that even a kill removes."""
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / FILE_NAME).exists():
            (folder / FILE_NAME).touch(0o600)  # stored requests may hold credentials
    database = sqlite3.connect(folder / FILE_NAME if folder else "", timeout=0)
    try:
        database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        (found,) = database.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            raise StateError(
                f"The crawl state in {folder} has format {found}, and this release of scrapy_htmlq"
                f" reads formats up to {FORMAT}. Upgrade scrapy_htmlq, or use another folder."
            )
        database.execute(f"PRAGMA journal_mode = {'WAL' if folder else 'MEMORY'}")
        database.executescript("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -8192")
        if not found:
            database.executescript(_SCHEMA)
    except BaseException:
        database.close()
        raise
    return database


def explain(error: sqlite3.Error | OSError, folder: Path | None) -> StateError:
    place = folder or "the temporary folder"
    code = getattr(error, "sqlite_errorname", "")
    if code.startswith("SQLITE_BUSY"):
        return StateError(
            f"The crawl state in {place} is in use by another process."
            " Wait for it to end, or use another folder."
        )
    if code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        advice = "Free some space and run the same command again."
        return StateError(f"Cannot write the crawl state in {place}: {error}. {advice}")
    return StateError(f"Cannot use the crawl state in {place}: {error}.")
