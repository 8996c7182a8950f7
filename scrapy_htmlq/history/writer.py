"""Writing an archive."""

from __future__ import annotations

import json
import math
import os
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from secrets import token_hex
from typing import IO, TYPE_CHECKING
from urllib.parse import urlsplit
from uuid import uuid4

from scrapy.http import Response, TextResponse

from scrapy_htmlq.history import captures
from scrapy_htmlq.history.captures import Capture, Dom
from scrapy_htmlq.history.credentials import clean_url, without_tokens
from scrapy_htmlq.history.warc import digest_of, pack
from scrapy_htmlq.ledger.store.protocol import StateError
from scrapy_htmlq.plugin.rendered import RenderedResponse
from scrapy_htmlq.web.compression import DamagedBody, codings_of, decompress
from scrapy_htmlq.web.urls import HTTP

if TYPE_CHECKING:
    from scrapy_htmlq.history.questions import Question

_LARGEST_FILE = 10**9  # as the standard advises
_SAME_BODY = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
_KEPT_FLAGS = (*captures.CUT_FLAGS, "playwright", "rendered")


class ArchiveError(StateError):
    """An archive cannot be written or read."""


class ArchiveWriter:
    """Adds to files of its own in a folder. Nothing is buffered, so a kill loses no response."""

    def __init__(self, folder: Path, largest_body: float = math.inf) -> None:
        self._folder, self._largest_body = folder, largest_body
        self._file: IO[bytes] | None = None
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise self._explained(error) from None

    def add(
        self, question: Question, response: Response, role: str = "", like: Capture | None = None
    ) -> str:
        """Gives the record's id. If the body is that of `like`, that is only referred to."""
        if question.asks_for_tokens:
            response = self._without_tokens(response)
        fields = _fields("response", question, response) | {captures.ROLE: role}
        head, body = captures.head_of(response), response.body
        if not question.url.startswith(HTTP):
            media_type = (response.headers.get("Content-Type") or b"").decode("latin-1")
            self._write(pack(fields | {"WARC-Type": "resource", "Content-Type": media_type}, body))
            return fields["WARC-Record-ID"]
        fields["Content-Type"] = "application/http; msgtype=response"
        fields["WARC-Payload-Digest"] = digest_of(body)
        if like:
            fields |= _reference_to(like)
            body = b""
        records = _with_dom(fields, head + body, _dom_of(response))
        self._write(records + _request_record(question, fields))
        return fields["WARC-Record-ID"]

    def retract(self, question: Question, record_id: str) -> None:
        """Note that an answer was not the page's own, as that of an outage is not."""
        marks = {"WARC-Refers-To": record_id, captures.RETRACTS: "1"}
        self._note(question, marks, "The crawl did not believe this answer.")

    def note_start(self, question: Question) -> None:
        self._note(question, {captures.START: "1"}, "After its log-in, the crawl began here.")

    def add_dom(self, question: Question, page: RenderedResponse, notes: dict[str, object]) -> None:
        """A page whose served response has been added, after its scripts have run."""
        fields = _fields("conversion", question, page)
        fields["Content-Type"] = f"text/html; charset={page.encoding}"
        fields["WARC-Block-Digest"] = digest_of(page.body)
        dom = Dom(question.url, page.encoding, page.snapshot, notes)
        self._write(_with_dom(fields, page.body, dom))

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            with file:
                try:
                    os.fsync(file.fileno())
                except OSError as error:
                    raise self._explained(error) from None

    def _note(self, question: Question, marks: dict[str, str], words: str) -> None:
        fields = _basics("metadata", question.url) | {"Content-Type": "application/warc-fields"}
        self._write(_checked(fields | marks, f"note: {words}\r\n".encode()))

    def _write(self, records: bytes) -> None:
        if self._file and self._file.tell() >= _LARGEST_FILE:
            self.close()
        try:
            if self._file is None:
                name = f"{datetime.now(UTC):%Y%m%d%H%M%S}-{token_hex(4)}.warc.gz"
                self._file = (self._folder / name).open("xb", buffering=0)
            start = self._file.tell()
            _write_whole(self._file, records if start else _info(self._file) + records)
        except OSError as error:
            raise self._explained(error) from None

    def _without_tokens(self, response: Response) -> Response:
        headers = response.headers.copy()
        codings = codings_of(headers.pop("Content-Encoding", None) or ())
        try:
            body = decompress(response.body, codings, self._largest_body)
        except DamagedBody as damage:
            body = damage.start
        body = without_tokens(body)
        headers["Content-Length"] = str(len(body))
        return response.replace(body=body, headers=headers)

    def _explained(self, error: OSError) -> ArchiveError:
        return ArchiveError(f"Cannot write the archive in {self._folder}: {error.strerror}.")


def _write_whole(file: IO[bytes], data: bytes) -> None:
    """A full disk leaves no part of a record."""
    start = file.tell()
    try:
        while data:
            data = data[file.write(data) :]
    except OSError:
        with suppress(OSError):
            file.truncate(file.seek(start))
        raise


def _basics(kind: str, url: str = "") -> dict[str, str]:
    return {
        "WARC-Type": kind,
        "WARC-Record-ID": f"<{uuid4().urn}>",
        "WARC-Date": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}",
        "WARC-Target-URI": url,
    }


def _fields(kind: str, question: Question, response: Response) -> dict[str, str]:
    flags = [flag for flag in response.flags if flag in _KEPT_FLAGS]
    is_cut = "download_stopped" in flags or "dataloss" in flags
    return _basics(kind, question.url) | {
        "WARC-Truncated": "unspecified" if is_cut else "",
        captures.OWN: str(captures.FORMAT),
        captures.ACTION: question.action,
        captures.VARIANT: question.variant,
        captures.FLAGS: " ".join(flags),
        captures.WITHHELD: json.dumps(sorted(captures.withheld_from(response.headers))),
    }


def _reference_to(capture: Capture) -> dict[str, str]:
    earlier = capture.record
    return {
        "WARC-Type": "revisit",
        "WARC-Profile": _SAME_BODY,
        "WARC-Refers-To-Target-URI": earlier.get("WARC-Target-URI"),
        "WARC-Refers-To-Date": earlier.get("WARC-Refers-To-Date") or earlier.get("WARC-Date"),
        "WARC-Payload-Digest": earlier.get("WARC-Payload-Digest"),
    }


def _dom_of(response: Response) -> Dom | None:
    """scrapy-playwright's browser follows redirects by itself, and chooses the encoding."""
    is_rendered = isinstance(response, RenderedResponse) or "playwright" in response.flags
    if not (is_rendered and isinstance(response, TextResponse)):
        return None
    url = clean_url(response.url.partition("#")[0])
    return Dom(url, response.encoding, getattr(response, "snapshot", None))


def _with_dom(fields: dict[str, str], block: bytes, dom: Dom | None) -> bytes:
    if dom is None:
        return pack(fields, block)
    more = _basics("metadata", fields["WARC-Target-URI"]) | {
        "WARC-Refers-To": fields["WARC-Record-ID"],
        "Content-Type": "application/json",
    }
    return pack(fields | {captures.HAS_DOM: "1"}, block) + _checked(more, dom.to_json())


def _request_record(question: Question, response: dict[str, str]) -> bytes:
    """Other tools take a response without one for a GET's. Any header may be a credential."""
    if not question.action:
        return b""
    url, method = urlsplit(question.url), question.action.partition(" ")[0]
    target = f"{url.path or '/'}?{url.query}".removesuffix("?")
    fields = _basics("request", question.url) | {
        "WARC-Concurrent-To": response["WARC-Record-ID"],
        "Content-Type": "application/http; msgtype=request",
        captures.OWN: str(captures.FORMAT),
    }
    return _checked(fields, f"{method} {target} HTTP/1.1\r\nHost: {url.netloc}\r\n\r\n".encode())


def _info(file: IO[bytes]) -> bytes:
    fields = _basics("warcinfo") | {
        "WARC-Filename": Path(file.name).name,
        "Content-Type": "application/warc-fields",
    }
    lines = f"software: scrapy-htmlq/{version('scrapy-htmlq')}\r\nformat: WARC File Format 1.1\r\n"
    return _checked(fields, lines.encode())


def _checked(fields: dict[str, str], block: bytes) -> bytes:
    return pack(fields | {"WARC-Block-Digest": digest_of(block)}, block)
