"""Knowing our own bytes in a file again, without reading them all."""

from __future__ import annotations

import os
from dataclasses import astuple, dataclass, replace
from typing import IO, Any, Self
from zlib import crc32

_HEAD_SIZE = 200
_TAIL_SIZE = 4096


@dataclass(frozen=True, slots=True)
class Stretch:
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
        tail = _read(file, max(start, end - _TAIL_SIZE), _TAIL_SIZE)
        return cls(start, end, end - start, _read(file, start, _HEAD_SIZE), len(tail), crc32(tail))

    def __add__(self, more: Stretch) -> Stretch:
        if not self.size:
            return more
        return replace(more, start=self.start, size=self.size + more.size, head=self.head)

    def at(self, start: int) -> Stretch:
        return replace(self, start=start, end=start + self.size)

    def is_in(self, file: IO[bytes]) -> bool:
        if not self.size:
            return size_of(file) == self.start
        tail = _read(file, self.end - self.tail_size, self.tail_size)
        return crc32(tail) == self.tail_sum and _read(file, self.start, len(self.head)) == self.head

    def is_cut_short_in(self, file: IO[bytes]) -> bool:
        head = _read(file, self.start, len(self.head))
        return self.start <= size_of(file) < self.end and self.head.startswith(head)

    def is_torn_in(self, file: IO[bytes]) -> bool:
        """Cut short, or with the zeros that a power cut leaves of blocks not yet on disk."""
        size = size_of(file)
        pieces = (_read(file, at, _TAIL_SIZE) for at in range(self.start, size, _TAIL_SIZE))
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


def size_of(file: IO[bytes]) -> int:
    return file.seek(0, os.SEEK_END)


def _read(file: IO[bytes], start: int, size: int) -> bytes:
    file.seek(start)
    return file.read(size)
