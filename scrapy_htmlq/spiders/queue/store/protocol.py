"""What a store does for one crawl and any number of workers. It holds text and JSON only."""

from __future__ import annotations

from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, runtime_checkable

from scrapy_htmlq.dom import HtmlqError

Place = tuple[int | None, str]
"""The line and the text of a link."""


class StateError(HtmlqError):
    """The crawl's state cannot be read or written."""


@dataclass(slots=True)
class Job:
    """One request to make."""

    key: str
    """A job is dropped if one with its key was ever added."""
    url: str
    host: str
    data: dict[str, Any] = field(default_factory=dict)
    priority: int = 0
    parked: bool = False
    """The job does not count, and is not handed out, unless its host is or becomes a site."""
    family: str = ""
    rank: int = 0
    """Set by the store: the job is the nth of its family, or 0 without one."""
    id: int | str | None = None
    """Set by the store, to know the job when it is done."""
    deaths: int = 0
    """Set by a shared store: how many workers died holding it. All but the first held no other."""
    is_page: bool = False
    """Set when it is done, so that a page that two workers did counts once."""


@dataclass(slots=True)
class Batch:
    """Changes that take effect together or not at all. Writing one twice changes nothing."""

    jobs: list[Job] = field(default_factory=list)
    done: list[Job] = field(default_factory=list)
    seen: list[str] = field(default_factory=list)
    """Keys of work that was done without a stored job."""
    sites: list[str] = field(default_factory=list)
    holds: dict[str, float] = field(default_factory=dict)
    """Hosts, and for how many seconds from now none of their jobs is handed out."""
    links: dict[str, dict[str, list[Place]]] = field(default_factory=dict)
    """For each page, its links by target."""
    redirects: dict[str, str] = field(default_factory=dict)
    findings: list[dict[str, Any]] = field(default_factory=list)
    notes: dict[str, Any] = field(default_factory=dict)
    pages: int = 0
    """How many of the jobs done were HTML pages. This one adds up."""


@dataclass(slots=True)
class Claim:
    """A worker's next jobs, and how the whole crawl stands."""

    jobs: list[Job]
    unfinished: int
    """Jobs that are queued or claimed, by any worker."""
    pages: int
    sites: list[str]
    """The sites that no earlier claim of this worker named."""
    ask_again: float | None = None
    """Seconds until a claim may give more, though this worker commits nothing."""
    others_are_starting: bool = False
    """Whether another worker's `start()` may yet add jobs."""


class Turn(NamedTuple):
    """Seconds to wait before asking again. With both at 0, the request may go."""

    hold: float
    pause: float
    given_at: float
    """By the monotonic clock."""


class Store(Protocol):
    """Every method raises StateError when the state is out of reach.

    A worker's calls of `commit` and `claim` never overlap; reads may overlap with anything.
    """

    durable: bool
    """Whether the state outlives this process."""

    async def commit(self, batch: Batch) -> None: ...

    async def claim(self, hosts: int, per_host: int, skip: Collection[str] = ()) -> Claim:
        """Take jobs of up to `hosts` hosts, in turn, that are neither held nor skipped.

        A host's jobs come by falling priority, then oldest first. They stay this worker's
        until they are done, or it closes or dies.
        """

    async def seen(self, keys: Collection[str]) -> set[str]:
        """Those of the keys that were added before."""

    async def note(self, key: str) -> Any:
        """The value last written, or None."""

    async def links_to(self, target: str) -> dict[str, list[Place]]:
        """The links to a target, by page."""

    async def redirects_to(self, target: str) -> list[str]: ...

    def targets(self) -> AsyncIterator[str]:
        """All that is linked to, each once."""

    def findings(self) -> AsyncIterator[dict[str, Any]]:
        """The findings, oldest first; equal ones once."""

    async def close(self) -> None:
        """Give back the jobs that are claimed and not done."""


@runtime_checkable
class SharedStore(Store, Protocol):
    """A store that other workers use at the same time."""

    is_starting: bool
    """Whether this worker's `start()` may yet add jobs. Its next claim tells the others."""

    @property
    def began(self) -> float:
        """When the crawl began, as `time.time()` would have said here. Known after a claim."""

    @property
    def how_to_restart(self) -> str: ...

    async def turn(self, host: str, slot: str = "", delay: float = 0) -> Turn:
        """Ask to send a request. If it may go, no other of its slot does for `delay` seconds."""

    async def leave(self) -> None:
        """Give back the jobs that are claimed and not done. Reading still works."""
