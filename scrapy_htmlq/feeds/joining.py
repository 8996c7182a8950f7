"""Putting a crawl's items after those that a file held before, so that it still parses."""

from __future__ import annotations

import codecs
import re
import sys
from enum import Enum, auto
from io import TextIOWrapper
from shutil import copyfileobj
from typing import IO, Any

from scrapy.exporters import (
    CsvItemExporter,
    JsonItemExporter,
    JsonLinesItemExporter,
    XmlItemExporter,
)

from scrapy_htmlq.feeds.manifest import read_at, size_of

_PIECE = 64 * 1024
_WRITING_METHODS = ("start_exporting", "export_item", "finish_exporting")
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
# The encodings that begin with a byte order mark, and what they are after it.
_UNMARKED = {
    "utf-8-sig": "utf-8",
    **{name: f"{name}-{sys.byteorder[0]}e" for name in ("utf-16", "utf-32")},
}


class Syntax(Enum):
    """How a feed's bytes can be continued."""

    LINES = auto()
    """Each item stands alone on a line, so the file can grow."""
    JSON = auto()
    XML = auto()
    CSV = auto()
    SEALED = auto()
    """One of the three before, but post-processed: it cannot be opened to add items."""
    OTHER = auto()
    """One file is put after the other, as Scrapy would."""

    @classmethod
    def of(cls, exporter: type[Any], *, is_postprocessed: bool) -> Syntax:
        documents = {JsonItemExporter: cls.JSON, XmlItemExporter: cls.XML, CsvItemExporter: cls.CSV}
        for base, syntax in documents.items():
            if issubclass(exporter, base):
                return cls.SEALED if is_postprocessed else syntax
        is_lines = all(
            getattr(exporter, name, None) is getattr(JsonLinesItemExporter, name)
            for name in _WRITING_METHODS
        )
        return cls.LINES if is_lines and not is_postprocessed else cls.OTHER


_ENDINGS = {Syntax.JSON: re.compile(r"\s*]\s*\Z"), Syntax.XML: re.compile(r"</[^<>]+>\s*\Z")}
_XML_OPENING = re.compile(r"<[^?][^<>]*>\n?")


class Joiner:
    """Continues the files that an exporter writes, in its encoding."""

    def __init__(self, syntax: Syntax, exporter: object = None) -> None:
        self._syntax = syntax
        self._has_header = getattr(exporter, "include_headers_line", False)
        name = codecs.lookup(getattr(exporter, "encoding", None) or "utf-8").name
        self._encoding = _UNMARKED.get(name, name)
        self._mark = "\ufeff".encode(self._encoding, "ignore")
        self._newline = "\n".encode(self._encoding)
        self._needs_mark = name in ("utf-16", "utf-32")

    def joint(self, old: IO[bytes]) -> int | None:
        """How many of a file's bytes stay when items are added. None if it would not parse then."""
        size = size_of(old)
        if not size or self._syntax is Syntax.OTHER:
            return size
        if self._syntax is Syntax.SEALED or not self._has_our_encoding(old):
            return None
        if self._syntax not in _ENDINGS:
            return size
        tail = _before(old, size, _PIECE).decode(self._encoding, "replace")
        ending = _ENDINGS[self._syntax].search(tail)
        return size - self._size(ending[0]) if ending else None

    def join(self, old: IO[bytes], kept: int, new: IO[bytes], out: IO[bytes]) -> None:
        """Write the first `kept` bytes of a feed, and a whole other one as its continuation."""
        start = 0
        if kept:
            old.seek(0)
            copyfileobj(old, out)
            out.truncate(out.seek(kept))
            seam, start = self._seam(old, kept, new)
            out.write(seam)
        new.seek(start)
        copyfileobj(new, out)

    def whole_lines(self, file: IO[bytes]) -> int:
        """The size of a file without the half line at its end."""
        width = len(self._newline)
        for end in range(size_of(file) // width * width, 0, -_PIECE):
            piece = _before(file, end, _PIECE)
            at = piece.rfind(self._newline)
            while at > 0 and at % width:  # the halves of two other characters
                at = piece.rfind(self._newline, 0, at + width - 1)
            if at >= 0:
                return end - len(piece) + at + width
        return 0

    def line_end(self, file: IO[bytes], size: int) -> bytes:
        """What the first `size` bytes of a file need for another line to follow."""
        is_empty = size <= len(self._mark) and _before(file, size, size) in (b"", self._mark)
        is_ended = _before(file, size, len(self._newline)) == self._newline
        return b"" if is_empty or is_ended else self._newline

    def _seam(self, old: IO[bytes], kept: int, new: IO[bytes]) -> tuple[bytes, int]:
        """What goes between the two, and how much of the start of `new` the old one has already."""
        if self._syntax is Syntax.JSON:
            is_empty = read_at(new, 1, _PIECE).strip() == b"]" or _before(old, kept, 1) == b"["
            return b"" if is_empty else b",", 1
        if self._syntax is Syntax.XML:
            head = read_at(new, 0, _PIECE).decode(self._encoding, "replace")
            opening = _XML_OPENING.search(head)
            return b"", self._size(head[: opening.end()]) if opening else 0
        if self._syntax is Syntax.CSV:
            first = self._first_line(new)
            if not (self._has_header and _columns(first) == _columns(self._first_line(old))):
                first = "\ufeff" * first.startswith("\ufeff")
            return self.line_end(old, kept), self._size(first)
        return self.line_end(old, kept) if self._syntax is Syntax.LINES else b"", 0

    def _has_our_encoding(self, file: IO[bytes]) -> bool:
        head = read_at(file, 0, 4)
        if self._needs_mark or head.startswith(_WIDE_MARKS):
            return bool(self._mark) and head.startswith(self._mark)
        return size_of(file) % len(self._newline) == 0

    def _first_line(self, file: Any) -> str:
        file.seek(0)
        text = TextIOWrapper(file, self._encoding, "replace", newline="")
        try:
            return text.readline()
        finally:
            text.detach()

    def _size(self, text: str) -> int:
        return len(text.encode(self._encoding, "replace"))


def _columns(header: str) -> str:
    return header.removeprefix("\ufeff").rstrip()


def _before(file: IO[bytes], end: int, size: int) -> bytes:
    return read_at(file, max(0, end - size), min(size, end))
