"""Scrapy passes off the readable part of a damaged compressed body as the whole."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import TYPE_CHECKING

from scrapy.utils import _compression

from scrapy_htmlq.spiders.findings import BROKEN_LINK
from scrapy_htmlq.spiders.queue.outcome import Refusal

if TYPE_CHECKING:
    from scrapy.http import Response

_CHUNK = 16 * 1024
# Whichever libraries Scrapy decompresses with.
_brotli, _zstd = vars(_compression)["brotli"], vars(_compression)["zstd"]


def check_body(response: Response, max_size: int) -> None:
    """Raises Refusal unless each of the body's encodings is whole."""
    listed = b",".join(response.headers.getlist("Content-Encoding")).decode("latin-1")
    names = [name.strip() for name in listed.lower().split(",")]
    body = response.body
    while names and (read := _READERS.get(name := names.pop())):
        chunks, size = [], 0
        try:
            for chunk in read(body):
                size += len(chunk)
                if 0 < max_size < size:  # Scrapy refuses this itself
                    return
                if names:
                    chunks.append(chunk)
        except (EOFError, zlib.error, _brotli.error, _zstd.ZstdError) as error:
            is_cut = isinstance(error, EOFError)
            problem = "it ends too early" if is_cut else str(error).rpartition(": ")[2]
            raise Refusal(BROKEN_LINK, f"Corrupt {name} body: {problem}", response.status) from None
        body = b"".join(chunks)


def _read_zlib(body: bytes, wbits: int = 31) -> Iterator[bytes]:
    reader = zlib.decompressobj(wbits)
    for start in range(0, len(body), _CHUNK):
        yield reader.decompress(body[start : start + _CHUNK])
        if reader.eof:
            return
    raise EOFError


def _read_deflate(body: bytes) -> Iterator[bytes]:
    has_header = body[:1] and body[0] & 15 == 8 and int.from_bytes(body[:2]) % 31 == 0
    return _read_zlib(body, 15 if has_header else -15)


def _read_brotli(body: bytes) -> Iterator[bytes]:
    reader = _brotli.Decompressor()
    yield reader.process(body, output_buffer_limit=_CHUNK)
    while not reader.is_finished():
        chunk = reader.process(b"", output_buffer_limit=_CHUNK)
        if not chunk and not reader.is_finished():
            raise EOFError
        yield chunk


def _read_zstd(body: bytes) -> Iterator[bytes]:
    reader = _zstd.ZstdFile(BytesIO(body))
    while chunk := reader.read(_CHUNK):
        yield chunk


_READERS: dict[str, Callable[[bytes], Iterator[bytes]]] = {
    "gzip": _read_zlib,
    "x-gzip": _read_zlib,
    "deflate": _read_deflate,
    "br": _read_brotli,
    "zstd": _read_zstd,
}
