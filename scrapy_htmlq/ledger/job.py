"""One request to make, as the store keeps it."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from scrapy_htmlq.ledger.outcome import Outcome, Refusal
from scrapy_htmlq.web.urls import host_of

# The meta keys of a request's role, and of the number of the visit that it belongs to.
ROLE = "htmlq_role"
VISIT = "htmlq_visit"
# That of the media types whose bodies are read, besides those that the role calls for.
WANTED_TYPES = "htmlq_wanted_types"
ASKED_FOR = "htmlq_asked_for"
"""On a request for robots.txt, the role of the request that needs it."""


class Role(StrEnum):
    """What a request is for. Requests that others make, such as a pipeline's, have none."""

    PAGE = "page"
    SITEMAP = "sitemap"
    PROBE = "probe"
    """A remote URL, of which only the status matters."""
    CALLBACK = "callback"
    """A request with a callback of its own."""
    CONCLUSION = "conclusion"
    """No request: what one worker does once all else is done."""

    # These are requests without a job.
    WITNESS = "witness"
    """A page that worked, asked again to learn whether its host still does."""
    RELOAD = "reload"
    """A page loaded a second time, to learn what on it changes by itself."""
    MADE_UP = "made-up"
    """A URL that cannot exist, asked for to learn what a missing page looks like."""
    VALIDATION = "validation"
    """A page on its way to a Nu server."""
    RESOURCE = "resource"
    """What a page asks for while it is rendered."""


class Hop(NamedTuple):
    """A URL that redirected, and its status."""

    url: str
    status: int


@dataclass(slots=True)
class Job:
    """One request to make."""

    key: str
    """What makes two jobs the same."""
    url: str
    role: Role = Role.PAGE
    depth: int = 0
    source: str = ""
    """The page that linked to it first."""
    referrer_policy: str = ""
    """The Referrer-Policy header of that page."""
    heritage: str = ""
    """Names the meta of the start request that it descends from."""
    via: tuple[Hop, ...] = ()
    is_start: bool = False
    """It is a start URL, or where one redirects to."""
    has_cookie: bool = False
    """A redirect on the way has set a cookie."""
    is_doubtful: bool = False
    """The page that linked to it brought nothing new."""
    barren_run: float = 0
    """After how many such pages in a row it was cut."""
    refusal: Refusal | None = None
    """Nothing is requested: the job makes this finding, once however many pages call for it."""
    request: dict[str, Any] | None = None
    """A request that the spider yielded, as `dump_request` gives it."""
    priority: int = 0

    rank: int = 0
    """Set by the store: the job is the nth of its family, or 0 without one."""
    id: int | str | None = None
    """Set by the store, to know the job when it is settled."""
    deaths: int = 0
    """Set by a shared store: how many workers died holding it. All but the first held no other."""
    host: str = field(init=False)

    def __post_init__(self) -> None:
        self.host = "" if self.refusal or self.role is Role.CONCLUSION else host_of(self.url)

    def data(self) -> dict[str, Any]:
        """Its part of the stored format, besides key, URL, priority and rank."""
        data = {name: value for name, own in _STORED.items() if (value := getattr(self, own))}
        if self.role is not Role.PAGE:
            data["role"] = self.role
        if refusal := self.refusal:
            data["refusal"] = [refusal.kind, refusal.message, refusal.status, refusal.outcome]
        return data

    @classmethod
    def from_data(cls, key: str, url: str, data: dict[str, Any], **others: Any) -> Job:
        values = {_STORED[name]: value for name, value in data.items() if name in _STORED}
        if "via" in data:
            values["via"] = tuple(Hop(*hop) for hop in data["via"])
        if "refusal" in data:
            kind, message, status, *outcome = data["refusal"]
            values["refusal"] = Refusal(kind, message, status, *map(Outcome, outcome))
        return cls(key, url, Role(data.get("role", Role.PAGE)), **values, **others)


# The stored name of each field.
_STORED = {
    "depth": "depth",
    "from": "source",
    "policy": "referrer_policy",
    "heritage": "heritage",
    "via": "via",
    "start": "is_start",
    "cookie": "has_cookie",
    "doubtful": "is_doubtful",
    "barren": "barren_run",
    "request": "request",
}
