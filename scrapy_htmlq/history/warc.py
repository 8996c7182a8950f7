"""Records in the WARC format (ISO 28500), each in a gzip member of its own or uncompressed.

The libraries for it stop at the first damaged record, and inflate a whole file to list it.
"""

from __future__ import annotations

import os
import re
import struct
import zlib
from base64 import b32encode
from collections.abc import Callable, Iterator, Mapping
from hashlib import sha1
from typing import IO, NamedTuple

import deflate

from scrapy_htmlq.web.compression import GZIP_MAGIC

_VERSION, _ANY_VERSION = b"WARC/1.1", b"WARC/"
_END = b"\r\n\r\n"
_FIRST_LINE = re.compile(rb"WARC/\d\.\d+\r?\n")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_FOLD = re.compile(r"\r?\n[ \t]+")
_LINE_BREAKS = re.compile(r"[\r\n]+")
# Of libdeflate, which is over twice as fast as zlib, but takes only whole members. Level 6 saves a
# tenth of the disk for more than twice the CPU.
_LEVEL, _STORED = 1, 0
_WORTH_INFLATING = 0.95  # of its size; what came compressed is stored, and so read at no cost
_MOST_GROWTH = 1032  # of deflated data
_GZIP = 16 + zlib.MAX_WBITS
# Our members give their size in an extra field, so that listing them inflates only their starts.
# The field has a checksum of the start too, since gzip's own comes only at the end.
_SIZED = GZIP_MAGIC + b"\x04\0\0\0\0\0\xff" + struct.pack("<H2sH", 16, b"hq", 12)
_EXTRA, _TRAILER = struct.Struct("<QL"), struct.Struct("<LL")
_HEADER_SIZE = len(_SIZED) + _EXTRA.size
_FIRST_PIECE, _PIECE = 1024, 256 * 1024
_LONGEST_FIELDS = 4 * 1024 * 1024
_STATUS_LINE = 32  # enough of a block's start to hold it


class Damage(Exception):
    """A record cannot be read. The message says why."""


class ManyInOne(Exception):
    """A gzip member holds many records, as after `gzip FILE`, so none can be read by itself."""


class Head(NamedTuple):
    """A first line and the fields after it."""

    first_line: str
    fields: list[tuple[str, str]]
    end: int


class Record(NamedTuple):
    """A record, or the start of one."""

    fields: dict[str, str]
    """By their names in lower case."""
    block: memoryview
    offset: int
    end: int

    def get(self, name: str) -> str:
        """wget puts a URL between angle brackets, as all put an id."""
        value = self.fields.get(name.lower(), "")
        return value[1:-1] if value[:1] == "<" and value[-1] == ">" else value


def digest_of(data: bytes | memoryview) -> str:
    return f"sha1:{b32encode(sha1(data, usedforsecurity=False).digest()).decode()}"


def pack(fields: Mapping[str, str], block: bytes) -> bytes:
    """A record as a gzip member. Fields without a value are left out."""
    fields = {**fields, "Content-Length": str(len(block))}
    lines = (f"{name}: {_LINE_BREAKS.sub(' ', value)}" for name, value in fields.items() if value)
    head = b"".join([_VERSION, b"\r\n", "\r\n".join(lines).encode(), _END])
    data = b"".join([head, block, _END])
    deflated = deflate.deflate_compress(data, _LEVEL)
    if len(deflated) > _WORTH_INFLATING * len(data):
        deflated = deflate.deflate_compress(data, _STORED)
    size = _HEADER_SIZE + len(deflated) + _TRAILER.size
    trailer = _TRAILER.pack(deflate.crc32(data), len(data) % 2**32)
    extra = _EXTRA.pack(size, _checksum_of_start(data, len(head)))
    return b"".join([_SIZED, extra, deflated, trailer])


def split_head(data: bytes | bytearray | memoryview, encoding: str = "latin-1") -> Head | None:
    """The head of a record or of an HTTP message."""
    if not (blank := _BLANK_LINE.search(data)):
        return None
    text = str(data[: blank.start()], encoding, "replace")
    if "\n " in text or "\n\t" in text:
        text = _FOLD.sub(" ", text)
    first, *lines = text.split("\n")
    pairs = [line.partition(":") for line in lines]
    fields = [(name.strip(), value.strip(" \t\r")) for name, colon, value in pairs if colon]
    return Head(first, fields, blank.end())


def scan(file: IO[bytes], report: Callable[[int, Damage], None]) -> Iterator[Record]:
    """The start of each record. After damage, which is reported, it goes on at the next record."""
    size, offset, is_astray = file.seek(0, os.SEEK_END), 0, False
    marks: tuple[bytes, ...] = (GZIP_MAGIC, _ANY_VERSION)
    while offset < size:
        try:
            record = _start_of(file, offset, size)
        except Damage as damage:
            if not is_astray:
                report(offset, damage)
            offset, is_astray = _find(file, marks, offset + 1, size), True
            continue
        if len(marks) > 1:  # the other mark could only be part of a body
            marks = (GZIP_MAGIC if _is_member(file, offset) else _ANY_VERSION,)
        yield record
        offset, is_astray = record.end, False


def read(file: IO[bytes], offset: int, end: int) -> Record:
    """The whole of a record that `scan` has listed."""
    data: bytes | bytearray = _bytes_at(file, offset, end - offset)
    is_member = data.startswith(GZIP_MAGIC)
    if is_member:
        size = int.from_bytes(data[-4:], "little")
        try:
            data = deflate.gzip_decompress(data, min(size, _MOST_GROWTH * len(data)))
        except (deflate.DeflateError, ValueError):
            raise Damage("it cannot be decompressed, or its checksum is wrong") from None
    fields, start, length = _parsed(data)
    block = memoryview(data)[start : start + length]
    if not is_member:  # which has a checksum
        stated, found = fields.get("warc-block-digest", "").upper(), digest_of(block).upper()
        if stated.startswith("SHA1:") and len(stated) == len(found) and stated != found:
            raise Damage("its digest is wrong")
    return Record(fields, block, offset, end)


def read_start(file: IO[bytes], offset: int, end: int, count: int) -> Record:
    """A record with only so many bytes of its block."""
    data = _through_fields(_pieces(file, offset), count)
    fields, start, length = _parsed(data)
    return Record(fields, memoryview(data[start : start + min(length, count)]), offset, end)


def inflate(file: IO[bytes], offset: int) -> Iterator[bytes]:
    """A gzip member, in pieces of bounded size. It leaves the file at the member's end."""
    reader, wanted = zlib.decompressobj(_GZIP), _FIRST_PIECE
    file.seek(offset)
    while not reader.eof:
        if not (data := reader.unconsumed_tail or file.read(wanted)):
            raise Damage("it ends too early")
        try:
            yield reader.decompress(data, wanted)
        except zlib.error as error:
            raise Damage(str(error).rpartition(": ")[2]) from None
        wanted = min(4 * wanted, _PIECE)
    file.seek(-len(reader.unused_data), os.SEEK_CUR)


def _start_of(file: IO[bytes], offset: int, size: int) -> Record:
    header = _bytes_at(file, offset, _HEADER_SIZE)
    data = _through_fields(_pieces(file, offset), _STATUS_LINE)
    fields, start, length = _parsed(data)
    if not header.startswith(GZIP_MAGIC):
        end = offset + start + length + len(_END)
        if end > size or _bytes_at(file, end - len(_END), len(_END)) != _END:
            raise Damage("it does not end where its Content-Length says")
    elif stated := _stated(file, header, offset, size):
        end, checksum = stated
        if checksum != _checksum_of_start(data, start):
            raise Damage("the checksum of its start is wrong")
    else:
        surplus = sum(map(len, inflate(file, offset))) - start - length
        if surplus < 0:
            raise Damage("it is shorter than its Content-Length")
        if surplus > 2 * len(_END):
            raise ManyInOne
        end = file.tell()
    return Record(fields, memoryview(data[start : start + min(length, _STATUS_LINE)]), offset, end)


def _checksum_of_start(data: bytes, block_start: int) -> int:
    return zlib.crc32(data[: block_start + _STATUS_LINE])


def _stated(file: IO[bytes], header: bytes, offset: int, size: int) -> tuple[int, int] | None:
    """A member's end and checksum, if it is ours, and the file or another member agrees."""
    if len(header) < _HEADER_SIZE or not header.startswith(_SIZED):
        return None
    length, checksum = _EXTRA.unpack_from(header, len(_SIZED))
    end = offset + length
    is_borne_out = end == size or (offset < end < size and _is_member(file, end))
    return (end, checksum) if is_borne_out else None


def _pieces(file: IO[bytes], offset: int) -> Iterator[bytes]:
    if _is_member(file, offset):
        return inflate(file, offset)
    file.seek(offset)
    return iter(lambda: file.read(_FIRST_PIECE), b"")


def _through_fields(pieces: Iterator[bytes], more: int) -> bytes:
    data, blank = bytearray(), None
    for piece in pieces:
        searched = max(len(data) - len(_END), 0)
        data += piece
        blank = blank or _BLANK_LINE.search(data, searched)
        is_other = len(data) > _STATUS_LINE and not _FIRST_LINE.match(data)
        if is_other or len(data) > (blank.end() + more if blank else _LONGEST_FIELDS):
            break
    return bytes(data)


def _parsed(data: bytes | bytearray) -> tuple[dict[str, str], int, int]:
    """A record's fields, and the start and length of its block."""
    if not _FIRST_LINE.match(data) or not (head := split_head(data, "utf-8")):
        raise Damage("no WARC record starts there")
    fields = {name.lower(): value for name, value in head.fields}
    if not (length := fields.get("content-length", "")).isdecimal():
        raise Damage("it has no Content-Length")
    return fields, head.end, int(length)


def _find(file: IO[bytes], marks: tuple[bytes, ...], offset: int, size: int) -> int:
    wanted = _FIRST_PIECE
    while offset < size:
        data = _bytes_at(file, offset, wanted + len(_ANY_VERSION))
        if found := [at for mark in marks if (at := data.find(mark)) >= 0]:
            return offset + min(found)
        offset, wanted = offset + wanted, min(4 * wanted, _PIECE)
    return size


def _is_member(file: IO[bytes], offset: int) -> bool:
    return _bytes_at(file, offset, len(GZIP_MAGIC)) == GZIP_MAGIC


def _bytes_at(file: IO[bytes], offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)
