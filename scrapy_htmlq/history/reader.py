"""Finding responses in WARC files, ours or other tools'."""

from __future__ import annotations

import json
import logging
import math
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from scrapy_htmlq.history import captures, warc
from scrapy_htmlq.history.captures import Capture, Dom
from scrapy_htmlq.history.credentials import clean_url, without_passwords
from scrapy_htmlq.history.questions import Question, action_of, place_of
from scrapy_htmlq.history.warc import Damage, Record
from scrapy_htmlq.history.writer import ArchiveError
from scrapy_htmlq.ledger.job import Role
from scrapy_htmlq.ledger.outcome import GONE_STATUSES

logger = logging.getLogger(__name__)

_ENDINGS = (".warc", ".warc.gz", ".warc.open", ".warc.gz.open")
_ANSWERS = ("response", "revisit", "resource", "conversion")
# No callback had these answers, which may be an outage's.
_CHECKS = (Role.WITNESS, Role.SECOND_LOOK, Role.RELOAD)
_OPEN_FILES = 16
_ROOM_FOR_HEADERS = 1024 * 1024
_LARGEST_REQUEST = 64 * 1024 * 1024
_MOST_MESSAGES = 10  # for each file

_TABLES = """
PRAGMA journal_mode = OFF; PRAGMA cache_size = -4096;
CREATE TABLE answers (
    file INTEGER, start INTEGER, end INTEGER, length INTEGER, kind TEXT, date REAL, variant TEXT,
    place TEXT, action TEXT, rank INTEGER, payload TEXT,
    id TEXT, partner TEXT, -- by which other tools tie a response to its request
    dom_end INTEGER -- of the next record, if that belongs to it
);
CREATE TABLE retracted (id TEXT);
CREATE TABLE starts (file INTEGER, url TEXT);
CREATE TABLE requests (id TEXT, partner TEXT, action TEXT);
"""
_INDEXES = """
CREATE INDEX by_id ON requests (id);
CREATE INDEX by_partner ON requests (partner);
UPDATE answers SET action = coalesce(
    (SELECT action FROM requests r WHERE r.id = answers.partner OR r.partner = answers.id), ''
) WHERE action = '' AND EXISTS (SELECT 1 FROM requests);
UPDATE answers SET place = NULL WHERE id IN retracted; -- a revisit may still need its body
CREATE INDEX by_place ON answers (place, action, rank DESC, date); -- so that finding needs no sort
CREATE INDEX by_payload ON answers (payload) WHERE kind = 'response';
"""
_FIND = "SELECT file, start, end, length, kind, date, variant, dom_end FROM answers WHERE"
_BEST_FIRST = f"{_FIND} place = ? AND action = ? ORDER BY rank, date DESC, rowid DESC"
_RIVALS = """
SELECT 1 FROM answers WHERE place = ? AND action = ? AND variant = ? AND rank = 0
GROUP BY file HAVING count(DISTINCT payload) > 1
"""


class _Entry(NamedTuple):
    """A record's row in the index."""

    file: int
    start: int
    end: int
    length: int
    kind: str
    date: float
    variant: str
    dom_end: int | None


def files_in(source: Path) -> list[Path]:
    """A file itself, or the WARC files in and below a folder."""
    if source.is_file():
        return [source]
    found = (path for path in source.rglob("*") if path.name.lower().endswith(_ENDINGS))
    return sorted(path for path in found if path.is_file() and not path.name.startswith("._"))


class Archive:
    """WARC files, with an index in a temporary file. The latest good answer counts."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = list(paths)
        self._open: dict[int, IO[bytes]] = {}
        self._unpacked: dict[int, IO[bytes]] = {}
        self._messages = [0] * len(paths)
        self._closing = ExitStack()
        self._index = sqlite3.connect("", check_same_thread=False)
        self._closing.callback(self._index.close)
        try:
            self._index.executescript(_TABLES)
            for number in range(len(paths)):
                self._list(number)
            self._index.executescript(_INDEXES)
        except sqlite3.Error as error:
            self.close()
            raise ArchiveError(
                f"Cannot index the archive in the temporary folder: {error}"
            ) from None

    def __bool__(self) -> bool:
        return self._index.execute("SELECT 1 FROM answers").fetchone() is not None

    def find(
        self, question: Question, largest: float = math.inf, *, rendered: bool = False
    ) -> Capture | None:
        """The answer to a request of that variant, or else of any.

        A body past `largest` is not read. With `rendered`, it is the DOM's, if there is one.
        """
        url, action = question.url, question.action
        # Most URLs are their own place, which takes longer to work out than to look up.
        entries = self._entries(url, action) or self._entries(place_of(url), action)
        if not entries and action == "HEAD":
            entries = self._entries(place_of(url), "")
        entries = [entry for entry in entries if entry.variant == question.variant] or entries
        for entry in entries:
            if entry.kind != "conversion" and (found := self._load(entry, question, largest)):
                doms = (e for e in entries if e.kind == "conversion" and e.date >= entry.date)
                if rendered and (later := next(doms, None)):
                    return _with_dom(found, self._load(later, question, math.inf))
                return found
        return None

    def start_urls(self) -> list[str]:
        """Those with which the latest log-in began a crawl."""
        query = "SELECT DISTINCT url FROM starts WHERE file = (SELECT max(file) FROM starts)"
        return [url for (url,) in self._index.execute(query)]

    def has_rival_answers(self, question: Question) -> bool:
        """Whether one run got different pages for it, as it may after a cookie has changed."""
        arguments = place_of(question.url), question.action, question.variant
        return self._index.execute(_RIVALS, arguments).fetchone() is not None

    def close(self) -> None:
        for file in self._open.values():
            file.close()
        self._closing.close()

    def _entries(self, place: str, action: str) -> list[_Entry]:
        return list(map(_Entry._make, self._index.execute(_BEST_FIRST, (place, action))))

    def _list(self, number: int) -> None:
        try:
            try:
                self._enter(number)
            except warc.ManyInOne:
                self._index.execute("DELETE FROM answers WHERE file = ?", (number,))
                self._unpack(number)
                with suppress(warc.ManyInOne):  # it was compressed more than twice
                    self._enter(number)
        except OSError as error:
            logger.warning("Cannot read the archive %s: %s", self._paths[number], error.strerror)

    def _enter(self, number: int) -> None:
        file, report = self._file(number), partial(self._report, number)
        last_id, run = None, self._index.execute
        for record in warc.scan(file, report):
            kind = record.get("WARC-Type")
            if (found := record.get(captures.OWN)).isdecimal() and int(found) > captures.FORMAT:
                raise ArchiveError(f"{self._paths[number]} needs a later release of scrapy_htmlq.")
            if kind in _ANSWERS and (row := _row_of(record)):
                run(f"INSERT INTO answers VALUES ({'?, ' * 13} NULL)", (number, *row))
                last_id = record.get("WARC-Record-ID")
            elif record.get(captures.RETRACTS):
                run("INSERT INTO retracted VALUES (?)", [record.get("WARC-Refers-To")])
                last_id = None
            elif record.get(captures.START):
                run("INSERT INTO starts VALUES (?, ?)", (number, record.get("WARC-Target-URI")))
            elif kind == "metadata" and record.get("WARC-Refers-To") == last_id:
                run(
                    "UPDATE answers SET dom_end = ? WHERE rowid = last_insert_rowid()", [record.end]
                )
            elif kind == "request" and not (found or bytes(record.block).startswith(b"GET ")):
                last_id = None
                try:
                    run("INSERT INTO requests VALUES (?, ?, ?)", _request_in(file, record))
                except Damage as damage:
                    report(record.offset, damage)

    def _unpack(self, number: int) -> None:
        packed, plain = self._file(number), self._closing.enter_context(TemporaryFile())  # noqa: SIM115
        offset, size = 0, self._paths[number].stat().st_size
        try:
            while offset < size:
                plain.writelines(warc.inflate(packed, offset))
                offset = packed.tell()
        except Damage as damage:
            self._report(number, offset, damage)
        self._unpacked[number] = plain

    def _load(self, entry: _Entry, question: Question, largest: float) -> Capture | None:
        is_too_large = entry.length > largest + _ROOM_FOR_HEADERS
        try:
            file = self._file(entry.file)
            if is_too_large:
                record = warc.read_start(file, entry.start, entry.end, _ROOM_FOR_HEADERS)
            else:
                record = warc.read(file, entry.start, entry.end)
            if entry.kind == "revisit":
                return self._revisited(record, entry, question, largest)
            capture = Capture.of(record, has_body=question.action != "HEAD")
            if record.get(captures.HAS_DOM):
                if entry.dom_end is None:
                    raise Damage("its DOM is missing")
                rest = warc.read(file, entry.end, entry.dom_end)
                capture.dom = Dom(**json.loads(bytes(rest.block)))
        except (Damage, OSError) as damage:
            self._report(entry.file, entry.start, damage)
            return None
        if question.action == "HEAD":
            capture.body, capture.is_cut = b"", False
        elif is_too_large or len(capture.body) > largest:
            capture.body, capture.is_too_large = b"", True
        return capture

    def _revisited(
        self, record: Record, entry: _Entry, question: Question, largest: float
    ) -> Capture | None:
        """A revisit has the body of an earlier response, and may have headers of its own."""
        own = Capture.of(record, has_body=False) if captures.status_in(record.block) else None
        for original in self._originals(record, entry):
            if capture := self._load(original, question, largest):
                capture.record = record
                if own:
                    capture.refresh(own.headers)
                    capture.status = capture.status if own.status == 304 else own.status
                return capture
        raise Damage("it refers to a response in a file that is not among those given")

    def _originals(self, record: Record, entry: _Entry) -> Iterator[_Entry]:
        url = record.get("WARC-Refers-To-Target-URI") or record.get("WARC-Target-URI")
        place, run = place_of(clean_url(url)), self._index.execute
        if "server-not-modified" in record.get("WARC-Profile"):
            query = "place = ? AND action = '' AND rank = 0 AND date <= ? ORDER BY date DESC"
            rows = run(f"{_FIND} kind = 'response' AND {query}", (place, entry.date))
        else:  # that of another URL has other headers
            query = "payload = ? ORDER BY place IS NOT ?, date DESC"
            rows = run(f"{_FIND} kind = 'response' AND {query}", (_payload_of(record), place))
        return (_Entry(*row) for row in rows)

    def _file(self, number: int) -> IO[bytes]:
        if number in self._unpacked:
            return self._unpacked[number]
        if number not in self._open:
            if len(self._open) >= _OPEN_FILES:
                self._open.pop(next(iter(self._open))).close()
            self._open[number] = self._paths[number].open("rb")
        return self._open[number]

    def _report(self, number: int, offset: int, damage: Exception) -> None:
        self._messages[number] += 1
        level = logging.WARNING if self._messages[number] <= _MOST_MESSAGES else logging.DEBUG
        message = "Left out the record at byte %d of %s: %s"
        logger.log(level, message, offset, self._paths[number], damage)


def _row_of(record: Record) -> tuple[object, ...] | None:
    """None for what answers no request, such as a DNS record or another tool's conversion."""
    kind, url = record.get("WARC-Type"), record.get("WARC-Target-URI")
    status = captures.status_in(record.block) if kind in ("response", "revisit") else 200
    is_own = bool(record.get(captures.OWN))
    if not url or (kind == "response" and not status) or (kind == "conversion" and not is_own):
        return None
    if record.get(captures.ROLE) in _CHECKS:
        return None
    return (
        record.offset,
        record.end,
        int(record.get("Content-Length")),
        kind,
        _date_of(record),
        record.get(captures.VARIANT),
        place_of(clean_url(url)),
        record.get(captures.ACTION),
        _rank_of(record, 200 if kind == "revisit" and status in (None, 304) else status or 200),
        _payload_of(record),
        record.get("WARC-Record-ID") or None,
        record.get("WARC-Concurrent-To") or None,
    )


def _rank_of(record: Record, status: int) -> int:
    """A part of an answer, or a failure, does not displace a whole one."""
    if status in (206, 304) or (status >= 400 and status not in GONE_STATUSES):
        return 2
    return int(bool(record.get("WARC-Truncated")))


def _payload_of(record: Record) -> str | None:
    return record.get("WARC-Payload-Digest").upper() or None


def _date_of(record: Record) -> float:
    try:
        return datetime.fromisoformat(record.get("WARC-Date")).timestamp()
    except ValueError:
        return 0


def _request_in(file: IO[bytes], record: Record) -> tuple[str | None, str | None, str]:
    """The ids of another tool's request, and its action."""
    action = "unknown"
    if int(record.get("Content-Length")) <= _LARGEST_REQUEST:
        block = warc.read(file, record.offset, record.end).block
        if head := warc.split_head(block):
            method = head.first_line.partition(" ")[0]
            action = action_of(method, without_passwords(bytes(block[head.end :])))
    return record.get("WARC-Record-ID") or None, record.get("WARC-Concurrent-To") or None, action


def _with_dom(served: Capture, rendered: Capture | None) -> Capture:
    if rendered:
        served.headers.pop("Content-Encoding", None)
        rendered.status, rendered.headers = served.status, served.headers
    return rendered or served
