"""What a response is, by its Content-Type (Fetch standard) and its first bytes (MIME Sniffing)."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from scrapy_htmlq.dom.parsing.encoding import labelled_encoding

_SNIFFED_BYTES = 1445

_XHTML = ("application/xhtml+xml", "application/vnd.wap.xhtml+xml")
_UNKNOWN = ("", "unknown/unknown", "application/unknown")
# A browser saves these. File stores give them to any upload, pages too.
_ANY_FILE = ("application/octet-stream", "binary/octet-stream")

_TOKEN = r"[!#$%&'*+.^_`|~0-9A-Za-z-]+"
_QUOTED = r'"((?:[^"\\]|\\.?)*+)"?'
_VALUE = re.compile(rf'(?:[^",]|{_QUOTED})++', re.DOTALL)
_ESSENCE = re.compile(rf"({_TOKEN}/{_TOKEN})[ \t]*(?=;|\Z)")
_PARAMETER = re.compile(rf";[ \t]*([^;=]*)(?:=(?:{_QUOTED}[^;]*|([^;]*)))?", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
# No type by the standard, but a page in Chromium: `text/html charset=utf-8`.
_HTML_WITH_JUNK = re.compile(r"\s*text/html[ \t(]", re.IGNORECASE)
# The standard's signatures, and the other tags that pages begin with.
_HTML_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^<>]*>\s*)?<(?:!--|(?:!doctype\s+html|html|head|body|title"
    rb"|meta|link|base|script|style|iframe|frameset|div|span|h[1-6]|p|a|b|br|font|center|table"
    rb"|form|img|ul|main|article|section|header|nav)[\s/>])",
    re.IGNORECASE,
)


class ContentType(NamedTuple):
    """A media type in lower case, empty if none is named, and its charset as written."""

    essence: str = ""
    charset: str | None = None

    @property
    def encoding(self) -> str | None:
        """None for a charset that browsers do not know, such as `latin-1`."""
        return labelled_encoding(self.charset) if self.charset else None

    @property
    def is_xhtml(self) -> bool:
        return self.essence in _XHTML

    @property
    def is_html(self) -> bool:
        return self.essence == "text/html" or self.is_xhtml

    def needs_sniffing(self, options: bytes | None) -> bool:
        """Whether only the body can tell. `options` is the X-Content-Type-Options header."""
        if self.essence in _UNKNOWN:
            return (options or b"").partition(b",")[0].strip().lower() != b"nosniff"
        return self.essence in _ANY_FILE


def content_type(values: Iterable[bytes]) -> ContentType:
    """What all of a response's Content-Type headers say together."""
    return _extract(b", ".join(values))


def looks_like_html(body: bytes) -> bool:
    return _HTML_START.match(body, 0, _SNIFFED_BYTES) is not None


@lru_cache(maxsize=64)
def _extract(header: bytes) -> ContentType:
    """The last valid type counts. Without a charset, it takes that of the first of its run."""
    text = header.decode("latin-1")
    first = last = ContentType("text/html" if _HTML_WITH_JUNK.match(text) else "")
    for value in _VALUE.finditer(text):
        found = _parse(value[0].strip(" \t"))
        if found is None or found.essence == "*/*":
            continue
        if found.essence != last.essence:
            first = found
        last = first if found.charset is None else found
    return last


def _parse(value: str) -> ContentType | None:
    essence = _ESSENCE.match(value)
    if essence is None:
        return None
    for parameter in _PARAMETER.finditer(value, essence.end()):
        name, quoted, plain = parameter.groups()
        charset = (plain or "").rstrip(" \t") or None
        if quoted is not None:
            charset = _ESCAPE.sub(r"\1", quoted)
        if name.lower() == "charset" and charset is not None:
            return ContentType(essence[1].lower(), charset)
    return ContentType(essence[1].lower())
