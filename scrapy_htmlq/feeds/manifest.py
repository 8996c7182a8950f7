"""The notes on which file holds which items, and where."""

from __future__ import annotations

import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, field, replace
from secrets import token_hex
from typing import IO, Any, Self
from zlib import crc32

_HEAD_SIZE = 200
_TAIL_SIZE = 4096


class Spans:
    """A set of positions, kept as the few runs that they form."""

    __slots__ = ("_runs",)

    def __init__(self, runs: Iterable[range] = ()) -> None:
        self._runs: list[range] = []
        for run in sorted(filter(None, runs), key=lambda run: run.start):
            if self._runs and run.start <= self._runs[-1].stop:
                last = self._runs.pop()
                run = range(last.start, max(last.stop, run.stop))
            self._runs.append(run)

    def __iter__(self) -> Iterator[range]:
        return iter(self._runs)

    def __len__(self) -> int:
        return sum(map(len, self._runs))

    def __or__(self, other: Spans) -> Spans:
        return Spans([*self, *other])

    def __and__(self, other: Spans) -> Spans:
        return self - (self - other)

    def __sub__(self, other: Spans) -> Spans:
        left = []
        for run in self:
            start = run.start
            for gap in other:
                if gap.start < run.stop and start < gap.stop:
                    left.append(range(start, gap.start))
                    start = gap.stop
            left.append(range(start, run.stop))
        return Spans(left)

    def before(self, position: int) -> Spans:
        return Spans(range(run.start, min(run.stop, position)) for run in self)

    def count(self, ascending: Sequence[int]) -> int:
        """How many of these positions are in the set."""
        return sum(bisect_left(ascending, r.stop) - bisect_left(ascending, r.start) for r in self)


@dataclass(frozen=True, slots=True)
class ByteRange:
    """The bytes that a crawl wrote to a file, known by their place and their two ends."""

    start: int
    end: int
    size: int
    """Less than from start to end, if another program has written in between."""
    head: bytes
    tail_size: int
    tail_sum: int

    @classmethod
    def of(cls, file: IO[bytes], start: int = 0) -> Self:
        """From `start` to the end of a file."""
        end = size_of(file)
        tail = read_at(file, max(start, end - _TAIL_SIZE), _TAIL_SIZE)
        return cls(
            start, end, end - start, read_at(file, start, _HEAD_SIZE), len(tail), crc32(tail)
        )

    def __add__(self, more: ByteRange) -> ByteRange:
        if not self.size:
            return more
        return replace(more, start=self.start, size=self.size + more.size, head=self.head)

    def at(self, start: int) -> ByteRange:
        return replace(self, start=start, end=start + self.size)

    def is_in(self, file: IO[bytes]) -> bool:
        if not self.size:
            return size_of(file) == self.start
        tail = read_at(file, self.end - self.tail_size, self.tail_size)
        return (
            crc32(tail) == self.tail_sum and read_at(file, self.start, len(self.head)) == self.head
        )

    def is_cut_short_in(self, file: IO[bytes]) -> bool:
        head = read_at(file, self.start, len(self.head))
        return self.start <= size_of(file) < self.end and self.head.startswith(head)

    def is_torn_in(self, file: IO[bytes]) -> bool:
        """Cut short, or with the zeros that a power cut leaves of blocks not yet on disk."""
        size = size_of(file)
        pieces = (read_at(file, at, _TAIL_SIZE) for at in range(self.start, size, _TAIL_SIZE))
        return self.is_cut_short_in(file) or (size <= self.end and any(0 in p for p in pieces))

    def is_alone_in(self, file: IO[bytes]) -> bool:
        """Whether the file has no other bytes from `start` on."""
        is_ours = self.is_in(file) or self.is_cut_short_in(file)
        return is_ours and size_of(file) <= self.end == self.start + self.size

    def to_json(self) -> list[Any]:
        return [part.hex() if isinstance(part, bytes) else part for part in astuple(self)]

    @classmethod
    def from_json(cls, note: list[Any]) -> Self:
        start, end, size, head, *tail = note
        return cls(start, end, size, bytes.fromhex(head), *tail)


@dataclass(frozen=True, slots=True)
class Content:
    """A feed's view of a part of the journal."""

    spans: Spans = field(default_factory=Spans)
    items: int = 0
    """How many of the positions had an item for the feed."""
    blanks: int = 0
    """How many were blank. If there are more now, the file has items that were withdrawn."""
    byte_range: ByteRange | None = None
    """Where it stands in its file, if that can be read."""

    def __add__(self, more: Content) -> Content:
        byte_range = self.byte_range or more.byte_range
        if self.byte_range and more.byte_range:
            byte_range = self.byte_range + more.byte_range
        return Content(
            self.spans | more.spans, self.items + more.items, self.blanks + more.blanks, byte_range
        )

    def to_json(self) -> list[Any]:
        runs = [(run.start, run.stop) for run in self.spans]
        return [runs, self.items, self.blanks, self.byte_range and self.byte_range.to_json()]

    @classmethod
    def from_json(cls, note: list[Any]) -> Self:
        runs, items, blanks, byte_range = note
        spans = Spans(range(*run) for run in runs)
        return cls(spans, items, blanks, byte_range and ByteRange.from_json(byte_range))


@dataclass(slots=True, eq=False)
class FeedFile:
    """A file that some run of the crawl wrote, or began to.

    Each write is noted before it is made, so that the next run can find out how far it got.
    """

    feed: str
    """The name of its feed."""
    kind: str
    batch: int
    uri: str
    """Without a password. A local file's is its absolute path."""
    held: Content = field(default_factory=Content)
    coming: Content | None = None
    """What is being added to `held`, or is to take its place."""
    is_adding: bool = False
    is_stale: bool = False
    """The file has to be written again before it holds `held`."""
    key: str = field(default_factory=lambda: token_hex(8))
    draft: str = ""
    """What tells the draft that is to replace the file from any other worker's."""
    version: int = 0
    """How often it has been noted."""

    def confirm(self) -> None:
        """What was coming is in the file."""
        assert self.coming
        self.held = self.held + self.coming if self.is_adding else self.coming
        self.coming, self.is_stale, self.draft = None, False, ""

    def has_arrived_in(self, found: IO[bytes]) -> bool:
        """Whether what was coming is there."""
        return bool(self.coming and self.coming.byte_range and self.coming.byte_range.is_in(found))

    def to_json(self) -> dict[str, Any]:
        note = {name: getattr(self, name) for name in self.__slots__}
        return note | {"held": self.held.to_json(), "coming": self.coming and self.coming.to_json()}

    @classmethod
    def from_json(cls, note: dict[str, Any]) -> Self:
        coming = note["coming"] and Content.from_json(note["coming"])
        values: dict[str, Any] = note | {"held": Content.from_json(note["held"]), "coming": coming}
        return cls(**values)


class FeedManifest:
    """The files of one feed. There may be one for each item, so no write looks at them all."""

    def __init__(self, batch_size: float) -> None:
        self._batch_size = batch_size
        self._all: dict[str, FeedFile] = {}
        self._unfinished: dict[str, FeedFile] = {}
        self._spans: Spans | None = None

    def __iter__(self) -> Iterator[FeedFile]:
        return iter(list(self._all.values()))

    @property
    def spans(self) -> Spans:
        """The positions that some file holds."""
        if self._spans is None:
            self._spans = Spans(run for file in self for run in file.held.spans)
        return self._spans

    def get(self, key: str) -> FeedFile | None:
        return self._all.get(key)

    def unfinished(self) -> list[FeedFile]:
        """Those that have room, or a write that was not confirmed; the latest batch first."""
        return sorted(self._unfinished.values(), key=lambda file: -file.batch)

    def keep(self, file: FeedFile) -> None:
        self._all[file.key] = self._unfinished[file.key] = file
        if file.held.items >= self._batch_size and not file.coming:
            del self._unfinished[file.key]
        if self._spans is not None:
            self._spans |= file.held.spans

    def drop(self, key: str) -> None:
        if self._all.pop(key, None):
            self._unfinished.pop(key, None)
            self._spans = None


def size_of(file: IO[bytes]) -> int:
    return file.seek(0, os.SEEK_END)


def read_at(file: IO[bytes], start: int, size: int) -> bytes:
    file.seek(start)
    return file.read(size)
