"""Putting a crawl's items after those that a file held before, so that it still parses."""

from __future__ import annotations

import re
from shutil import copyfileobj
from typing import IO

from scrapy_htmlq.feeds.stretch import size_of
from scrapy_htmlq.feeds.syntax import Syntax

_PIECE = 64 * 1024
_ENDINGS = {
    Syntax.JSON: re.compile(rb"\s*]\s*\Z"),
    Syntax.XML: re.compile(rb"</[^<>]+>\s*\Z"),
}
_XML_OPENING = re.compile(rb"<[^?][^<>]*>\n?")


def joint(old: IO[bytes], syntax: Syntax) -> int | None:
    """How many of a file's bytes stay when items are added. None if it would not parse then."""
    size = size_of(old)
    if not size or syntax in (Syntax.LINES, Syntax.CSV, Syntax.OTHER):
        return size
    tail = _before(old, size, _PIECE)
    if not (syntax in _ENDINGS and (ending := _ENDINGS[syntax].search(tail))):
        return None
    return size - len(tail) + ending.start()


def whole_lines(file: IO[bytes]) -> int:
    """The size of a file without the half line at its end."""
    end = size_of(file)
    while end and b"\n" not in (piece := _before(file, end, _PIECE)):
        end -= len(piece)
    return end and end - len(piece) + piece.rindex(b"\n") + 1


def join(old: IO[bytes], kept: int, new: IO[bytes], syntax: Syntax, out: IO[bytes]) -> None:
    """Write the first `kept` bytes of a feed, and a whole other one as its continuation."""
    new.seek(0)
    if kept:
        old.seek(0)
        copyfileobj(old, out)
        out.truncate(out.seek(kept))
        out.write(_seam(old, kept, new, syntax))
    copyfileobj(new, out)


def line_end(file: IO[bytes], size: int) -> bytes:
    """What the first `size` bytes of a file need for another line to follow."""
    return b"" if _before(file, size, 1) in (b"", b"\n") else b"\n"


def _seam(old: IO[bytes], kept: int, new: IO[bytes], syntax: Syntax) -> bytes:
    """What goes between the two. `new` is moved past the opening that `old` has already."""
    if syntax is Syntax.JSON:
        is_empty = new.read(_PIECE)[1:].strip() == b"]" or _before(old, kept, 1) == b"["
        new.seek(1)
        return b"" if is_empty else b","
    if syntax is Syntax.XML:
        opening = _XML_OPENING.search(new.read(_PIECE))
        new.seek(opening.end() if opening else 0)
        return b""
    if syntax is Syntax.CSV:
        old.seek(0)
        if _columns(old) != _columns(new):
            new.seek(0)
    return line_end(old, kept) if syntax in (Syntax.LINES, Syntax.CSV) else b""


def _columns(file: IO[bytes]) -> bytes:
    return file.readline().removeprefix(b"\xef\xbb\xbf").rstrip()


def _before(file: IO[bytes], end: int, size: int) -> bytes:
    return file.read(end - file.seek(max(0, end - size)))
