"""A power cut keeps what was forced to disk, and any part of the rest."""

import asyncio
import fcntl
import os
import sys
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import pytest

from scrapy_htmlq.feeds.disk import force_to_disk
from scrapy_htmlq.ledger.store import SqliteStore
from tests.feeds.reading import numbers_in
from tests.feeds.runs import Killed, numbered, page, run

SIZE = 300  # items of a page, which fill several blocks
# What is left of the bytes that were appended and not forced to disk.
REMAINS = {
    "nothing": lambda added: b"",
    "zeros": lambda added: bytes(len(added)),
    "a start": lambda added: added[:4096].ljust(len(added), b"\0"),
    "both ends": lambda added: added[:300] + bytes(len(added[300:900])) + added[900:],
}


class Disk:
    """Remembers what `os.fsync` has seen of the folder `out`, and goes back to that."""

    def __init__(self, opened):
        self.names, self.contents, self.opened = {}, {}, opened
        self.fails_in = -1
        """How many more calls succeed."""

    def fsync(self, descriptor):
        self.fails_in -= 1
        if self.fails_in == -1:
            raise Killed
        inode = os.fstat(descriptor).st_ino
        paths = {path.stat().st_ino: path for path in Path("out").iterdir()}
        if inode in paths:
            # Held open, so that no later file gets its number.
            self.contents[inode] = self.opened.enter_context(paths[inode].open("rb")).read()
        else:
            self.names = paths

    def cut_power(self, remains):
        now = {path.stat().st_ino: path.read_bytes() for path in Path("out").iterdir()}
        for path in Path("out").iterdir():
            path.unlink()
        for inode, path in self.names.items():
            kept = self.contents.get(inode, b"")
            path.write_bytes(kept + remains(now.get(inode, b"")[len(kept) :]))


@pytest.mark.parametrize(
    ("name", "remains"), [*(("a.jsonl", name) for name in REMAINS), ("a.json", "nothing")]
)
def test_a_power_cut_at_any_step_leaves_each_item_once(name, remains, monkeypatch, tmp_path):
    for step in count():
        (tmp_path / str(step)).mkdir()
        monkeypatch.chdir(tmp_path / str(step))
        feeds, second = {f"out/{name}": {}}, page(numbered(range(SIZE, 2 * SIZE)))
        with ExitStack() as opened:
            monkeypatch.setattr(sys, "platform", "linux")
            monkeypatch.setattr(os, "fsync", (disk := Disk(opened)).fsync)
            run(feeds, page(numbered(range(SIZE))))
            disk.fails_in = step
            was_killed = run(feeds, second).was_killed
            disk.fails_in = -1
            disk.cut_power(REMAINS[remains])
            assert not run(feeds).errors
        assert numbers_in(f"out/{name}") == list(range(2 * SIZE))
        if not was_killed:
            break
    assert step > 1


def test_a_note_on_a_file_is_forced_to_disk_and_other_commits_are_not(tmp_path):
    store, statements = SqliteStore(tmp_path / "state"), []
    store._database.set_trace_callback(statements.append)
    asyncio.run(store.journal.note_file("key", {}))
    assert statements.index("PRAGMA synchronous = FULL") < statements.index("COMMIT")
    assert store.rows("PRAGMA synchronous") == store.rows("PRAGMA fullfsync") == [(1,)]
    asyncio.run(store.close())


def test_on_macos_the_drive_is_asked_to_empty_its_cache(monkeypatch):
    commands = []
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: commands.append(command))
    Path("file").touch()
    force_to_disk(Path("file"))
    assert commands == [51, 51]
