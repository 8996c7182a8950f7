"""What a crawl has to say about a URL."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from scrapy_htmlq.web.urls import without_password

BROKEN_LINK = "broken-link"
BROKEN_FRAGMENT = "broken-fragment"
REDIRECT = "redirect"
MARKUP = "markup"
LIMIT = "limit"
UNVERIFIED = "unverified"
ERROR = "error"

_MESSAGE_LENGTH = 300

Place = tuple[int | None, str]
"""The line and the text of a link."""


@dataclass(frozen=True, slots=True)
class Referrer:
    """A link: the page that holds it, its line there, and its text."""

    url: str
    line: int | None
    text: str


@dataclass(frozen=True, slots=True)
class Finding:
    """A problem at a URL. Only markup errors have a code, a line and a column."""

    kind: str
    url: str
    status: int | None
    message: str
    referrers: tuple[Referrer, ...] = ()
    code: str | None = None
    line: int | None = None
    column: int | None = None

    def to_dict(self) -> dict[str, Any]:
        """The finding as plain data, fit to be an item."""
        record: dict[str, Any] = {
            "kind": self.kind,
            "url": self.url,
            "status": self.status,
            "message": self.message,
            "referrers": [{"url": r.url, "line": r.line, "text": r.text} for r in self.referrers],
        }
        if self.code is not None:
            record |= {"code": self.code, "line": self.line, "column": self.column}
        return record

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> Finding:
        referrers = tuple(Referrer(**referrer) for referrer in record["referrers"])
        return replace(cls(**record), referrers=referrers)


def exception_text(error: BaseException) -> str:
    return without_password(f"{type(error).__name__}: {error}")[:_MESSAGE_LENGTH]
