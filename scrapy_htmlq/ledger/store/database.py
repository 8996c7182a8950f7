"""The SQLite file: its format, its lock and its errors."""

from __future__ import annotations

import sqlite3
from pathlib import Path

from scrapy_htmlq.ledger.store.protocol import FORMAT, StateError
from scrapy_htmlq.ledger.store.sqlite_journal import JOURNAL_TABLES

FILE_NAME = "htmlq.sqlite3"
# The state itself is not locked, so that `scrapy-htmlq status` can read it during a crawl.
_LOCK_NAME = "htmlq.lock"
_SECONDS_FOR_A_BUSY_FILE = 5

_SINCE_FORMAT_3 = """
CREATE TABLE requests (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    state TEXT NOT NULL, -- queued, held, hidden, or its outcome
    is_seen INTEGER NOT NULL, -- if not, its entry is only noted
    host TEXT,
    url TEXT, -- unless it is the key
    parent TEXT,
    -- While it is queued or held:
    data TEXT, priority INTEGER, rank INTEGER, deaths INTEGER, turn INTEGER,
    -- With an outcome:
    reason TEXT, -- as JSON
    kept TEXT -- the whole entry, if it may be reopened
);
CREATE INDEX queue ON requests (host, priority DESC, turn) WHERE state = 'queued';
CREATE INDEX kept ON requests (id) WHERE kept IS NOT NULL;
CREATE TABLE records (
    id INTEGER PRIMARY KEY, shelf TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,
    UNIQUE (shelf, key)
);
CREATE INDEX shelves ON records (shelf, id);
"""
_SINCE_FORMAT_1 = """
CREATE TABLE urls (id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE);
CREATE TABLE links (
    target INTEGER, page INTEGER, places TEXT NOT NULL, PRIMARY KEY (target, page)
) WITHOUT ROWID;
CREATE TABLE redirects (target TEXT, source TEXT, PRIMARY KEY (target, source)) WITHOUT ROWID;
CREATE TABLE families (family TEXT PRIMARY KEY, size INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE holds (host TEXT PRIMARY KEY, until REAL NOT NULL) WITHOUT ROWID;
"""


def lock(folder: Path) -> sqlite3.Connection:
    """Keep other crawls out of a folder, until the result is closed or this process dies."""
    folder.mkdir(parents=True, exist_ok=True)
    holder = sqlite3.connect(folder / _LOCK_NAME, timeout=0)
    try:
        holder.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except BaseException:
        holder.close()
        raise
    return holder


def connect(folder: Path | None, *, is_writing: bool) -> sqlite3.Connection:
    """Open a folder's state. With no folder, a temporary file that even a kill removes.

    Only for writing is the state begun.
    """
    if folder is not None and not (folder / FILE_NAME).exists():
        (folder / FILE_NAME).touch(0o600)  # stored requests may hold credentials
    path = folder / FILE_NAME if folder else ""
    database = sqlite3.connect(path, timeout=_SECONDS_FOR_A_BUSY_FILE)
    try:
        (found,) = database.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            raise StateError(
                f"The crawl state in {folder} has format {found}, and this release of scrapy_htmlq"
                f" reads formats up to {FORMAT}. Upgrade scrapy_htmlq, or use another folder."
            )
        if not is_writing:
            if not found:
                raise StateError(f"The crawl in {folder} has not begun.")
            return database
        database.execute(f"PRAGMA journal_mode = {'WAL' if folder else 'MEMORY'}")
        database.executescript("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -8192")
        if not found:
            steps = _SINCE_FORMAT_1 + _SINCE_FORMAT_3 + JOURNAL_TABLES
            database.executescript(f"BEGIN; {steps} PRAGMA user_version = {FORMAT}; COMMIT")
        elif found < FORMAT:  # for the migration to fill, anew if an earlier one was killed
            steps = "DROP TABLE IF EXISTS requests; DROP TABLE IF EXISTS records;"
            database.executescript(f"BEGIN; {steps} {_SINCE_FORMAT_3} COMMIT")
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
