"""Compressed bodies. All of the content must be there; checksums and what follows do not count."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from io import BytesIO

import brotli

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ACCEPTED = "gzip, deflate, br, zstd"
GZIP_MAGIC = b"\x1f\x8b\x08"

_CHUNK = 64 * 1024
_PIECE = 4 * 1024  # of deflate data, which can grow a thousandfold
_GZIP_HEADER, _GZIP_TRAILER = 10, 8
_HAS_CRC, _HAS_EXTRA, _HAS_NAME, _HAS_COMMENT = 2, 4, 8, 16
# What a server has sent last if it flushed its page and never closed the stream.
_FLUSH = b"\0\0\xff\xff"
_LONGEST_BROTLI_TAIL = 4096


class DamagedBody(Exception):
    """A body that cannot be decompressed to its end. `start` is what could be read."""

    def __init__(self, coding: str, problem: str, start: bytes) -> None:
        super().__init__(f"Corrupt {coding} body: {problem}")
        self.start = start


def codings_of(values: Iterable[bytes]) -> list[str]:
    """The codings in Content-Encoding headers, outermost first, without such as `none`."""
    names = b",".join(values).decode("latin-1").lower().split(",")
    return [name for name in map(str.strip, reversed(names)) if name in _READERS]


def decompress(body: bytes, codings: Iterable[str], limit: float) -> bytes:
    """The content. If that is longer than `limit`, so is the result, which then stops short."""
    for coding in codings:
        content = bytearray()
        try:
            for chunk in _READERS[coding](body) if body else ():
                content += chunk
                if len(content) > limit:
                    return bytes(content)
        except EOFError:
            raise DamagedBody(coding, "it ends too early", bytes(content)) from None
        except (zlib.error, brotli.error, zstd.ZstdError) as error:
            raise DamagedBody(coding, str(error).rpartition(": ")[2], bytes(content)) from None
        body = bytes(content)
    return body


def _read_gzip(body: bytes) -> Iterator[bytes]:
    # By hand, since zlib holds back the last of the content when the checksum is wrong.
    if not body.startswith(GZIP_MAGIC):
        raise zlib.error("incorrect header check")
    position = 0
    while body.startswith(GZIP_MAGIC, position):
        position = yield from _inflate(body, _after_gzip_header(body, position))
        position += _GZIP_TRAILER


def _after_gzip_header(body: bytes, start: int) -> int:
    flags = int.from_bytes(body[start + 3 : start + 4])
    position = start + _GZIP_HEADER
    if flags & _HAS_EXTRA:
        position += 2 + int.from_bytes(body[position : position + 2], "little")
    for flag in (_HAS_NAME, _HAS_COMMENT):
        if flags & flag:
            position = body.find(0, position) + 1 or len(body)
    return position + 2 * bool(flags & _HAS_CRC)


def _read_deflate(body: bytes) -> Iterator[bytes]:
    has_header = body[0] & 15 == 8 and int.from_bytes(body[:2]) % 31 == 0
    return _inflate(body, 2 * has_header)


def _inflate(body: bytes, position: int) -> Generator[bytes, None, int]:
    """Returns the position after the stream."""
    reader = zlib.decompressobj(-zlib.MAX_WBITS)
    while not reader.eof and position < len(body):
        piece = body[position : position + _PIECE]
        yield reader.decompress(piece)
        position += len(piece) - len(reader.unused_data)
    if not reader.eof and not body.endswith(_FLUSH):
        raise EOFError
    return position


def _read_brotli(body: bytes) -> Iterator[bytes]:
    given = 0
    try:
        for chunk in _unbrotli([body]):
            given += len(chunk)
            yield chunk
    except brotli.error:
        # The library refuses bytes after the stream, and does not say where that ends.
        tail = [bytes([byte]) for byte in body[-_LONGEST_BROTLI_TAIL:]]
        for chunk in _unbrotli([body[:-_LONGEST_BROTLI_TAIL], *tail]):
            yield chunk[given:]
            given = max(given - len(chunk), 0)


def _unbrotli(pieces: Iterable[bytes]) -> Iterator[bytes]:
    reader = brotli.Decompressor()
    for piece in pieces:
        chunk = reader.process(piece, output_buffer_limit=_CHUNK)
        while chunk:
            yield chunk
            chunk = b"" if reader.is_finished() else reader.process(b"", output_buffer_limit=_CHUNK)
        if reader.is_finished():
            return
    raise EOFError


def _read_zstd(body: bytes) -> Iterator[bytes]:
    reader = zstd.ZstdFile(BytesIO(body))
    while chunk := reader.read1(_CHUNK):
        yield chunk


_READERS: dict[str, Callable[[bytes], Iterator[bytes]]] = {
    "gzip": _read_gzip,
    "x-gzip": _read_gzip,
    "deflate": _read_deflate,
    "br": _read_brotli,
    "zstd": _read_zstd,
}
