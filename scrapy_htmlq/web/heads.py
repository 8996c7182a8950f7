"""A response's status line and headers, rewritten so that strict clients read what Chromium does.

Twisted, aiohttp and httpx each fail a whole page for one odd line, and no setting changes that.
"""

from __future__ import annotations

import re

MAX_HEAD = 256 * 1024  # as in Chromium

_START = re.compile(rb".{0,4}?http", re.IGNORECASE | re.DOTALL)
_START_LENGTH = 8
_END = re.compile(rb"\n\r?\n")
_STATUS = re.compile(rb"(?:/(\S*))?\S*[ \t]*(\d*)[^\r\n]*")
_FOLD = re.compile(rb"\r?[\r\n][ \t]+")
_FIELD = re.compile(rb"[\r\n]([!#$%&'*+.^_`|~0-9A-Za-z-]+)[ \t]*:([^\r\n]*)")
_INTERIM = re.compile(rb"1(?!01)\d\d")
_LENGTH, _TRANSFER = b"content-length", b"transfer-encoding"


class HeadTooLarge(Exception):
    """Headers that a browser would refuse too."""

    def __init__(self) -> None:
        super().__init__(f"the headers are larger than {MAX_HEAD:,} bytes")


class HeadMender:
    """Stands between a connection and its HTTP/1 parser, for one response."""

    def __init__(self) -> None:
        self._held = bytearray()
        self._is_done = False

    def feed(self, data: bytes) -> list[bytes]:
        """What the parser gets for these bytes: nothing until the head is whole."""
        if self._is_done:
            return [data]
        held = self._held
        searched = max(len(held) - 2, 0)
        held += data
        while start := _START.match(held):
            end = _END.search(held, max(searched, start.end()), MAX_HEAD)
            if end is None:
                if len(held) >= MAX_HEAD:
                    raise HeadTooLarge
                return []
            head = _mended(bytes(held[start.end() : end.start()]))
            del held[: end.end()]
            if head:
                return self._release(head)
            searched = 0
        # What is no HTTP is for the parser to refuse.
        return self._release(b"") if len(held) >= _START_LENGTH else []

    def _release(self, head: bytes) -> list[bytes]:
        rest, self._held, self._is_done = bytes(self._held), bytearray(), True
        return [piece for piece in (head, rest) if piece]


def _mended(head: bytes) -> bytes:
    """`head` begins after the letters HTTP. An interim one, such as 103 Early Hints, is dropped."""
    status = _STATUS.match(head)
    assert status is not None
    if _INTERIM.fullmatch(status[2]):
        return b""
    version = b"1.1" if (status[1] or b"") >= b"1.1" else b"1.0"
    lines = [b"HTTP/%b %b " % (version, status[2] or b"200")]
    framing: dict[bytes, list[bytes]] = {_LENGTH: [], _TRANSFER: []}
    for name, value in _FIELD.findall(_FOLD.sub(b" ", head[status.end() :])):
        if name.lower() in framing:
            framing[name.lower()] += map(bytes.strip, value.lower().split(b","))
        else:
            lines.append(b"%b: %b" % (name, value.strip()))
    if b"chunked" in framing[_TRANSFER]:
        lines.append(b"Transfer-Encoding: chunked")
    else:  # two lengths that differ stay, and are refused
        lines += (b"Content-Length: " + n for n in dict.fromkeys(framing[_LENGTH]) if n.isdigit())
    return b"\r\n".join([*lines, b"", b""])
