"""One request to make, as the store keeps it."""

from __future__ import annotations

from base64 import urlsafe_b64encode
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from hashlib import blake2b
from typing import Any, NamedTuple

from scrapy_htmlq.ledger.outcome import Outcome, Refusal
from scrapy_htmlq.web.urls import HTTP, host_of

# The meta key of the role of a request that the crawl or a SiteSpider has built.
ROLE = "htmlq_role"
# That of the media types whose bodies are read, besides those that the role calls for.
WANTED_TYPES = "htmlq_wanted_types"
ASKED_FOR = "htmlq_asked_for"
"""On a request for robots.txt, the role of the request that needs it."""

SECOND_LOOK_PRIORITY = -999_999_998
"""After all that a spider would yield."""


class Role(StrEnum):
    """What a request is for. Requests that others make, such as a pipeline's, have none."""

    PAGE = "page"
    SITEMAP = "sitemap"
    PROBE = "probe"
    """A remote URL, of which only the status matters."""
    CALLBACK = "callback"
    """A request of the spider's, for a callback of its own."""
    CONCLUSION = "conclusion"
    """No request: what one worker does once all else is done."""

    # These are requests without a job.
    WITNESS = "witness"
    """A page that worked, asked again to learn whether its host still does."""
    SECOND_LOOK = "second-look"
    """A page whose answer was like another's, asked again to learn whether that lasts."""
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
    """One request to make: one that the spider yielded, or a link that a SiteSpider found."""

    key: str
    """What makes two jobs the same."""
    url: str
    role: Role = Role.PAGE
    _: KW_ONLY
    request: dict[str, Any] | None = None
    """As `dump_request` gives it. A link has none, nor has a request that cannot be stored."""
    parent: str = ""
    """The digest of the key of the job that led to it."""
    is_start: bool = False
    """It comes from `start()`, or is where such a request redirects to."""
    is_again: bool = False
    """It was visited before, and this visit takes the place of that one."""
    refusal: Refusal | None = None
    """Nothing is requested: the job makes this finding, once however many pages call for it."""
    priority: int = 0

    # What a second look needs to know.
    answer: str = ""
    """The signature of the answer before."""
    looks: int = 0
    """How often it has been asked for again to check its answer."""
    retries: int = 0
    """How many of Scrapy's retries it has used up."""
    led_to: str = ""
    """The key of the job that it redirected to."""

    # What a link needs to become a request, and to be held against the limits.
    depth: int = 0
    source: str = ""
    """The page that linked to it first."""
    referrer_policy: str = ""
    """The Referrer-Policy header of that page."""
    start_meta: str = ""
    """Names the meta of the start request that it descends from."""
    replaces_link: bool = False
    """It is a request with data for a page, which stands for a plain visit of that."""
    crosses_hosts: bool = False
    """It is on another host than what led to it."""
    via: tuple[Hop, ...] = ()
    has_cookie: bool = False
    """A redirect on the way has set a cookie."""
    is_doubtful: bool = False
    """The page that linked to it brought nothing new."""
    barren_run: float = 0
    """After how many such pages in a row it was cut."""

    # Set by the store.
    rank: int = 0
    """The job is the nth of the variants of its URL, or 0 if they are not counted."""
    id: int | str | None = None
    """Only a claimed job has one."""
    deaths: int = 0
    """How many workers died while they held it, among others."""

    host: str = field(init=False)
    """With its port. Empty if nothing is requested, and the scheme for a URL such as `data:`."""

    def __post_init__(self) -> None:
        self.host = "" if self.refusal or self.role is Role.CONCLUSION else host_in(self.url)

    @property
    def is_second_look(self) -> bool:
        return self.priority == SECOND_LOOK_PRIORITY

    def data(self) -> dict[str, Any]:
        """Its part of the stored format, besides key, URL, priority and what the store sets."""
        data = {name: value for name, own in _STORED.items() if (value := getattr(self, own))}
        if self.role is Role.CALLBACK and self.request is not None:  # by far the most common
            data["call"] = data.pop("request", {})
        elif self.role is not Role.PAGE:
            data["role"] = self.role
        if refusal := self.refusal:
            data["refusal"] = [refusal.kind, refusal.message, refusal.status, refusal.outcome]
        return data

    @classmethod
    def from_data(cls, key: str, url: str, data: dict[str, Any], **others: Any) -> Job:
        values = {_STORED[name]: value for name, value in data.items() if name in _STORED}
        if "call" in data:
            values |= {"role": Role.CALLBACK, "request": data["call"]}
        elif "role" in data:
            values["role"] = Role(data["role"])
        if "via" in data:
            values["via"] = tuple(Hop(*hop) for hop in data["via"])
        if "refusal" in data:
            kind, message, status, *outcome = data["refusal"]
            values["refusal"] = Refusal(kind, message, status, *map(Outcome, outcome))
        return cls(key, url, **values, **others)


# The stored name of each field.
_STORED = {
    "request": "request",
    "by": "parent",
    "start": "is_start",
    "again": "is_again",
    "answer": "answer",
    "looks": "looks",
    "retries": "retries",
    "to": "led_to",
    "depth": "depth",
    "from": "source",
    "policy": "referrer_policy",
    "heritage": "start_meta",
    "replaces": "replaces_link",
    "crosses": "crosses_hosts",
    "via": "via",
    "cookie": "has_cookie",
    "doubtful": "is_doubtful",
    "barren": "barren_run",
}


def host_in(url: str) -> str:
    """The host of any URL that Scrapy takes, without user and password."""
    if not url.startswith(HTTP):
        return f"{url.partition(':')[0].lower()[:20]}:"
    host = host_of(url).partition("?")[0].partition("#")[0]
    return host.rpartition("@")[2].lower()


def digest(text: str) -> str:
    """120 bits: no two keys share one, and the text fits one of Redis's 24-byte blocks."""
    hashed = blake2b(text.encode(errors="surrogatepass"), digest_size=15)
    return urlsafe_b64encode(hashed.digest()).decode()
