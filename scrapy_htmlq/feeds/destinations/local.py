"""Files on this machine."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from shutil import copyfileobj, copymode
from typing import IO

from scrapy.extensions.feedexport import FeedSlot, FileFeedStorage

from scrapy_htmlq.feeds.destinations.base import Condition, Destination
from scrapy_htmlq.feeds.destinations.editing import Editor, has_arrived
from scrapy_htmlq.feeds.disk import force_to_disk
from scrapy_htmlq.feeds.errors import FeedError
from scrapy_htmlq.feeds.feed import Feed
from scrapy_htmlq.feeds.holdings import Content, FeedFile
from scrapy_htmlq.feeds.joining import line_end, whole_lines
from scrapy_htmlq.feeds.stretch import Stretch, size_of
from scrapy_htmlq.feeds.syntax import Syntax

# Lines go in few writes, so that those of another program fall between them.
_LARGEST_WRITE = 8 * 1024 * 1024


class LocalFiles(Destination):
    """JSON Lines are appended. Any other file is made beside its place and then renamed."""

    def __init__(self, feed: Feed, *, inherits: bool, is_shared: bool) -> None:
        super().__init__(feed)
        self.grows = feed.syntax is Syntax.LINES
        self._editor = Editor(feed, inherits=inherits)
        self._is_shared = is_shared
        self._mended: set[str] = set()

    def address(self, batch: int) -> str:
        return os.path.realpath(FileFeedStorage(self.feed.uri(batch)).path)

    def inspect(self, file: FeedFile) -> Condition:
        noted = Path(file.uri)
        moved = Path(self.address(file.batch)).with_name(noted.name)  # along with the project
        for path in dict.fromkeys([noted, moved]):
            if file.coming or not file.held.stretch:
                with suppress(FileNotFoundError):
                    _draft_of(path).unlink()
                    if not path.exists():  # so its first write was made here, and did not end
                        file.coming = None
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
                self._editor.kept(file, old)
        except FeedError:
            return False
        return True

    def check(self, file: FeedFile, *, is_new: bool) -> None:
        path = Path(file.uri)
        with nullcontext() if self.grows else _draft(path), _reading(path) as old:
            if is_new or file.is_stale:
                self._editor.kept(file, old)

    async def write(self, file: FeedFile, more: Content, slot: FeedSlot) -> None:
        if self.grows and not file.is_stale:
            await self._append(file, more, slot)
        else:
            await self._replace(file, more, slot)
        force_to_disk(Path(file.uri))
        file.confirm()
        await self.feed.note(file)

    def _settle(self, file: FeedFile, path: Path) -> bool:
        was_open = file.coming is not None
        with path.open("rb") as found:
            addition = file.coming.stretch if file.coming and file.is_adding else None
            is_torn = addition and addition.is_torn_in(found)
            if not is_torn and has_arrived(file, found):
                file.confirm()
            if not (stretch := file.held.stretch):
                return False
            end = size = size_of(found)
            if addition and is_torn:
                end = addition.start
            elif self.grows and file.key not in self._mended:
                end = min(size, max(stretch.end, whole_lines(found)))
            if not (stretch.is_in(found) if stretch.size else end == stretch.start):
                return False
        if end < size and self.may_change(file):
            os.truncate(path, end)
        if was_open:
            force_to_disk(path)
        file.coming = None
        self._mended.add(file.key)
        return True

    async def _append(self, file: FeedFile, more: Content, slot: FeedSlot) -> None:
        Path(file.uri).parent.mkdir(parents=True, exist_ok=True)
        with self.feed.spooling(slot, file.uri), Path(file.uri).open("a+b") as out:
            if not file.held.stretch:
                out.truncate(self._editor.kept(file, out))
            out.write(line_end(out, size_of(out)))
            if not file.held.items:
                file.held = replace(file.held, stretch=Stretch.of(out, size_of(out)))
            more, lines = await self.feed.export(slot, more.spans)
            stretch = Stretch.of(lines)
            file.coming, file.is_adding = replace(more, stretch=stretch.at(size_of(out))), True
            await self.feed.note(file)
            lines.seek(0)
            copyfileobj(lines, out, _LARGEST_WRITE)
            out.flush()
            file.coming = replace(more, stretch=stretch.at(out.tell() - stretch.size))

    async def _replace(self, file: FeedFile, more: Content, slot: FeedSlot) -> None:
        path = Path(file.uri)
        await self.feed.note(file)  # or nobody would clear the draft away
        with _draft(path) as new:
            with _reading(path) as old:
                await self._editor.compose(file, file.held.spans | more.spans, slot, old, new)
            os.fsync(new.fileno())
            new.close()
            with suppress(FileNotFoundError):
                copymode(path, new.name)
            Path(new.name).replace(path)


def _reading(path: Path) -> IO[bytes]:
    return path.open("rb") if path.exists() else BytesIO()


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.part")


@contextmanager
def _draft(path: Path) -> Iterator[IO[bytes]]:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with _draft_of(path).open("w+b") as file:
            yield file
    finally:
        _draft_of(path).unlink(missing_ok=True)
