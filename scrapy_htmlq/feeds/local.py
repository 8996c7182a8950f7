"""Files on this machine."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from io import BytesIO
from pathlib import Path
from secrets import token_hex
from shutil import copyfileobj, copymode
from typing import IO

from scrapy.extensions.feedexport import FeedSlot, FileFeedStorage

from scrapy_htmlq.feeds.destinations import Condition, Destination
from scrapy_htmlq.feeds.disk import force_to_disk, sync
from scrapy_htmlq.feeds.errors import FeedError
from scrapy_htmlq.feeds.feed import Feed
from scrapy_htmlq.feeds.joining import Syntax
from scrapy_htmlq.feeds.manifest import ByteRange, Content, FeedFile, size_of

# Lines go in few writes, so that those of another program fall between them.
_LARGEST_WRITE = 8 * 1024 * 1024
_NOTES = ".htmlq"


class LocalFiles(Destination):
    """JSON Lines are appended. Any other file is made beside its place and then renamed.

    A worker may be paused between the note on a write and the write. The one that takes over
    removes its draft, or gives the name to a copy of the file, so that the late write goes nowhere.
    """

    def __init__(self, feed: Feed, *, inherits: bool, is_shared: bool) -> None:
        super().__init__(feed, inherits=inherits)
        self.grows = feed.syntax is Syntax.LINES
        self._is_shared = is_shared
        self._mended: set[str] = set()
        self._cleared: set[str] = set()
        self._cut_off: set[tuple[str, int]] = set()

    def address(self, batch: int) -> str:
        return os.path.realpath(FileFeedStorage(self.feed.uri(batch)).path)

    def has_file_to_overwrite(self) -> bool:
        is_one_file = self.feed.options.get("overwrite") and not self.feed.batch_size
        return bool(self._is_shared and is_one_file) and Path(self.address(1)).is_file()

    def inspect(self, file: FeedFile) -> Condition:
        noted = Path(file.uri)
        moved = Path(self.address(file.batch)).with_name(noted.name)  # along with the project
        for path in dict.fromkeys([noted, moved]):
            if file.draft or file.coming or not file.held.byte_range:
                self._stop_write(file, path)
            if path.is_file() and self._settle(file, path):
                file.uri = str(path)
                return Condition.INTACT
        if self._is_shared:
            return Condition.OUT_OF_REACH
        file.coming = None
        return Condition.DAMAGED

    def can_replace(self, file: FeedFile) -> bool:
        if not self.may_change(file) or self.inspect(file) is Condition.OUT_OF_REACH:
            return False
        try:
            with _reading(Path(file.uri)) as old:
                self._kept(file, old)
        except FeedError:
            return False
        return True

    def check(self, file: FeedFile, *, is_new: bool) -> None:
        path = Path(file.uri)
        with nullcontext() if self.grows else _draft(path), _reading(path) as old:
            if is_new or file.is_stale:
                self._kept(file, old)

    def own_notes(self, known: Iterable[FeedFile]) -> Iterator[FeedFile]:
        if crawl_id := self.feed.journal.crawl_id:
            for folder in {self._folder, *(Path(file.uri).parent for file in known)}:
                for path in (folder / _NOTES / crawl_id).glob("*.json"):
                    yield _note_in(path)

    async def write(self, file: FeedFile, more: Content, slot: FeedSlot) -> None:
        if self.grows and not file.is_stale:
            await self._append(file, more, slot)
        else:
            await self._replace(file, more, slot)
        force_to_disk(Path(file.uri))
        file.confirm()
        await self.feed.note(file)

    @cached_property
    def _folder(self) -> Path:
        return Path(os.path.realpath(FileFeedStorage(self.feed.lasting_uri()).path)).parent

    async def _note_coming(self, file: FeedFile) -> None:
        await self.feed.note(file)
        if crawl_id := self.feed.journal.crawl_id:
            path = self._folder / _NOTES / crawl_id / f"{file.key}.json"
            with _draft(path) as new:
                new.write(json.dumps(file.to_json()).encode())
                _put_in_place(new, path)
            force_to_disk(path)
            if self.feed.options.get("overwrite") and file.key not in self._cleared:
                self._cleared.add(file.key)
                _delete_other_notes(path, file.uri)

    def _stop_write(self, file: FeedFile, path: Path) -> None:
        with suppress(FileNotFoundError):
            _draft_of(path, file.draft).unlink()
            if file.draft or not path.exists():  # so the write was made here, and did not end
                file.coming, file.draft = None, ""
        may_be_open = self._is_shared and self.grows and path.is_file() and not file.draft
        if may_be_open and self.may_change(file) and (file.key, file.version) not in self._cut_off:
            with _draft(path) as new:
                with path.open("rb") as old:
                    copyfileobj(old, new)
                _put_in_place(new, path)
            self._cut_off.add((file.key, file.version))

    def _settle(self, file: FeedFile, path: Path) -> bool:
        was_open = file.coming is not None
        with path.open("rb") as found:
            addition = file.coming.byte_range if file.coming and file.is_adding else None
            is_torn = addition and addition.is_torn_in(found)
            if not is_torn and file.has_arrived_in(found):
                file.confirm()
            if not (byte_range := file.held.byte_range):
                return False
            end = size = size_of(found)
            if addition and is_torn:
                end = addition.start
            elif self.grows and file.key not in self._mended:
                end = min(size, max(byte_range.end, self.feed.joiner.whole_lines(found)))
            if not (byte_range.is_in(found) if byte_range.size else end == byte_range.start):
                return False
        if end < size and self.may_change(file):
            os.truncate(path, end)
        if was_open:
            force_to_disk(path)
        file.coming, file.draft = None, ""
        self._mended.add(file.key)
        return True

    async def _append(self, file: FeedFile, more: Content, slot: FeedSlot) -> None:
        Path(file.uri).parent.mkdir(parents=True, exist_ok=True)
        with self.feed.spooling(slot, file.uri), Path(file.uri).open("a+b") as out:
            if not file.held.byte_range and (kept := self._kept(file, out)) < size_of(out):
                await self.feed.note(file)
                out.truncate(kept)
            out.write(self.feed.joiner.line_end(out, size_of(out)))
            if not file.held.items:
                file.held = replace(file.held, byte_range=ByteRange.of(out, size_of(out)))
            more, lines = await self.feed.export(slot, more.spans)
            byte_range = ByteRange.of(lines)
            file.coming, file.is_adding = (
                replace(more, byte_range=byte_range.at(size_of(out))),
                True,
            )
            await self._note_coming(file)
            lines.seek(0)
            copyfileobj(lines, out, _LARGEST_WRITE)
            out.flush()
            file.coming = replace(more, byte_range=byte_range.at(out.tell() - byte_range.size))

    async def _replace(self, file: FeedFile, more: Content, slot: FeedSlot) -> None:
        path = Path(file.uri)
        file.draft = f".{token_hex(4)}"
        await self.feed.note(file)  # or nobody would clear the draft away
        with _draft(path, file.draft) as new:
            with _reading(path) as old:
                await self._compose(file, file.held.spans | more.spans, slot, old, new)
            _put_in_place(new, path)


def _note_in(path: Path) -> FeedFile:
    return FeedFile.from_json(json.loads(path.read_bytes()))


def _delete_other_notes(own: Path, uri: str) -> None:
    """Each round is another crawl, and what the earlier ones wrote to this file is gone."""
    others = [path for path in own.parent.parent.glob("*/*.json") if path.parent != own.parent]
    for path in others:
        with suppress(OSError, ValueError):  # another worker may be at it too
            if _note_in(path).uri == uri:
                path.unlink()
                path.parent.rmdir()


def _reading(path: Path) -> IO[bytes]:
    return path.open("rb") if path.exists() else BytesIO()


def _draft_of(path: Path, mark: str) -> Path:
    return path.with_name(f".{path.name}{mark}.part")


@contextmanager
def _draft(path: Path, mark: str = "") -> Iterator[IO[bytes]]:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with _draft_of(path, mark).open("w+b") as file:
            yield file
    finally:
        _draft_of(path, mark).unlink(missing_ok=True)


def _put_in_place(draft: IO[bytes], path: Path) -> None:
    draft.flush()
    sync(draft.fileno())
    draft.close()
    with suppress(FileNotFoundError):
        copymode(path, draft.name)
    Path(draft.name).replace(path)
