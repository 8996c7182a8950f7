"""A response as WARC records, and back. Fields that start with `Htmlq-` are ours."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any

from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes
from twisted.web.http import RESPONSES

from scrapy_htmlq.dom.parsing.snapshot import with_urls
from scrapy_htmlq.history.credentials import HIDDEN, clean_url, is_secret_header
from scrapy_htmlq.history.warc import Damage, Record, split_head
from scrapy_htmlq.plugin.rendered import RenderedResponse

FORMAT = 1
ACTION, VARIANT = "Htmlq-Action", "Htmlq-Variant"
ROLE, FLAGS = "Htmlq-Role", "Htmlq-Flags"
WITHHELD = "Htmlq-Withheld"
"""A JSON list: the response's cookies, and the headers whose values are not all there."""
START = "Htmlq-Start"
"""Marks the note of a URL with which a log-in began the crawl."""
HAS_DOM = "Htmlq-Has-DOM"
"""The body is a DOM's markup, and the next record has the rest of it."""
RETRACTS = "Htmlq-Retracts"
OWN = "Htmlq-Format"

CUT_FLAGS = ("download_stopped", "dataloss", "partial")
# They describe a body, so those of a 304 do not replace the kept ones (RFC 9111, 3.2).
_OF_THE_BODY = (b"Content-Length", b"Content-Encoding", b"Content-Type", b"Transfer-Encoding")
_WITH_URLS = (b"Location", b"Content-Location", b"Refresh")
_LINKED_URL = re.compile(r"(?<=<)[^<>]*(?=>)")
_STATUS = re.compile(rb"HTTP/[\d.]+ +(\d{3})")
_CHUNK_SIZE = re.compile(rb"(?:\r?\n)?([0-9A-Fa-f]{1,16})[ \t]*(?:;[^\n]*)?\r?\n")
_WITHOUT_BODY = (204, 304)


@dataclass(slots=True)
class Dom:
    """A page as a browser had it."""

    url: str
    encoding: str
    snapshot: str | None
    notes: dict[str, Any] = field(default_factory=dict)
    """What else the renderer has learnt."""

    def to_json(self) -> bytes:
        """Without the credentials in its addresses."""
        snapshot = self.snapshot and with_urls(self.snapshot, clean_url)
        fields = {"url": self.url, "encoding": self.encoding, "snapshot": snapshot}
        return json.dumps(fields | {"notes": _with_clean_urls(self.notes)}).encode()

    def snapshot_at(self, url: str) -> str | None:
        """With the request's own address, or links within the page would lead to another."""
        own = {clean_url(url): url}
        return self.snapshot and with_urls(self.snapshot, lambda kept: own.get(kept, kept))


@dataclass(slots=True)
class Capture:
    """A response from an archive."""

    record: Record
    status: int
    headers: Headers
    body: bytes
    is_cut: bool = False
    is_too_large: bool = False
    dom: Dom | None = None

    @classmethod
    def of(cls, record: Record, *, has_body: bool) -> Capture:
        is_cut = bool(record.get("WARC-Truncated"))
        if record.get("WARC-Type") in ("resource", "conversion"):
            headers = Headers({"Content-Type": record.get("Content-Type")})
            return cls(record, 200, headers, bytes(record.block), is_cut)
        if not (head := split_head(record.block)) or not (status := status_in(record.block)):
            raise Damage("it holds no HTTP response")
        headers = Headers([(name, value.encode("latin-1")) for name, value in head.fields])
        body = bytes(record.block[head.end :])
        if has_body and status not in _WITHOUT_BODY and not record.get(OWN):
            body, is_whole = _as_framed(body, headers)
            is_cut = is_cut or not is_whole
            headers.pop("Transfer-Encoding", None)
        return cls(record, status, headers, body, is_cut)

    @property
    def withheld(self) -> list[str] | None:
        """None if one of our records does not tell. Other tools keep all."""
        if listed := self.record.get(WITHHELD):
            return list(json.loads(listed))
        return None if self.record.get(OWN) else []

    def refresh(self, headers: Headers) -> None:
        """Take the headers of a later answer, which says that the body is still the same."""
        for name, values in headers.items():
            if name not in _OF_THE_BODY:
                self.headers.setlist(name, values)

    def response(self, url: str, flag: str, **parts: Any) -> Response:
        """It takes over the headers, which a Response would spend as long to copy as to make."""
        parts |= {"status": self.status, "body": self.body}
        parts["flags"] = [*self.record.get(FLAGS).split(), flag]
        if dom := self.dom:
            url = url if clean_url(url.partition("#")[0]) == dom.url else dom.url
            parts |= {"encoding": dom.encoding, "snapshot": dom.snapshot_at(url)}
            response: Response = RenderedResponse(url, **parts)
        else:
            response = responsetypes.from_args(self.headers, url, body=self.body)(url, **parts)
        response.headers = self.headers
        return response


def status_in(line: bytes | memoryview) -> int | None:
    return int(match[1]) if (match := _STATUS.match(line)) else None


def head_of(response: Response) -> bytes:
    """Its status line and headers, without credentials. Its body is no longer in chunks."""
    lines = [b"HTTP/1.1 %d %b" % (response.status, RESPONSES.get(response.status, b"Unknown"))]
    for name, values in response.headers.items():
        if name not in (b"Set-Cookie", b"Transfer-Encoding"):
            lines += (b"%b: %b" % (name, _clean_value(name, value)) for value in values)
    return b"\r\n".join([*lines, b"", b""])


def withheld_from(headers: Headers) -> set[str]:
    """What `head_of` leaves out or replaces."""
    cookies = (value.partition(b";")[0].partition(b"=") for value in headers.getlist("Set-Cookie"))
    names = {b"cookie " + name.strip() for name, has_name, _ in cookies if has_name}
    for name, values in headers.items():
        if any(HIDDEN.encode() in _clean_value(name, value) for value in values):
            names.add(name)
    return {name.decode("latin-1") for name in names}


def _with_clean_urls(value: Any) -> Any:
    if isinstance(value, dict):
        return {clean_url(key): _with_clean_urls(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_with_clean_urls, value))
    return clean_url(value) if isinstance(value, str) else value


def _clean_value(name: bytes, value: bytes) -> bytes:
    if is_secret_header(name):  # a callback may read it, to send it back
        return HIDDEN.encode()
    if name in _WITH_URLS:
        value = clean_url(value.decode("latin-1")).encode("latin-1")
    elif name == b"Link":
        text = _LINKED_URL.sub(lambda match: clean_url(match[0]), value.decode("latin-1"))
        value = text.encode("latin-1")
    return b" ".join(value.splitlines())


def _as_framed(body: bytes, headers: Headers) -> tuple[bytes, bool]:
    """A body as it came over the wire: its content, and whether that is whole."""
    if b"chunked" not in (headers.get("Transfer-Encoding") or b"").lower():
        length = headers.get("Content-Length") or b""
        return body, not length.isdigit() or len(body) >= int(length)
    chunks: list[bytes] = []
    at = 0
    while match := _CHUNK_SIZE.match(body, at):
        if not (size := int(match[1], 16)):
            return b"".join(chunks), True
        chunks.append(body[match.end() : (at := min(match.end() + size, len(body)))])
    # Tools that record through a browser join the chunks, and keep the header.
    return (b"".join(chunks), False) if chunks else (body, True)
