"""What a store does for one crawl and any number of workers. It holds text and JSON only.

A key is unseen, due (its job is queued or claimed), or has an entry in the ledger. A note on an
unseen key is an entry too, until a job with that key is queued.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, runtime_checkable

from scrapy_htmlq.dom import HtmlqError
from scrapy_htmlq.ledger.findings import Place
from scrapy_htmlq.ledger.job import Job
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store.journal import Addition, Journal

FORMAT = 2


class StateError(HtmlqError):
    """The crawl's state cannot be read or written."""


@dataclass(slots=True)
class Offer:
    """A job for the queue. It is dropped if its key is seen, except as these fields say."""

    job: Job
    family: str = ""
    """The job's rank counts the jobs of this family."""
    lifts_below: float = -math.inf
    """It takes the place of a waiting job with its key whose priority is lower than this."""
    reopens: Outcome | None = None
    """It is queued again if its key has this outcome."""
    link: str = ""
    """The key of a bare link to the same URL. If that is seen, the job is a duplicate..."""
    replaces_link: bool = False
    """...unless this is set. Then it is queued, and the link is withdrawn if that still waits."""
    is_parked: bool = False
    """It is not due unless its host is or becomes a site."""
    parked_reason: str = ""
    """With this, it stands in the ledger as excluded until then."""
    is_counted: bool = False
    """It counts as a duplicate if it is dropped."""


@dataclass(slots=True)
class Entry:
    """A job's line in the ledger."""

    job: Job
    outcome: Outcome
    reason: str = ""
    findings: list[dict[str, Any]] = field(default_factory=list)
    is_final: bool = True
    """If not, the job is kept for the next run, and its findings stand only until then."""
    is_stored: bool = True
    """If not, the job cannot be rebuilt, and has to be yielded again."""


class Line(NamedTuple):
    """What is listed of a URL."""

    url: str
    outcome: Outcome
    reason: str


@dataclass(slots=True)
class Batch:
    """Changes that take effect together or not at all, in this order."""

    holds: dict[str, float] = field(default_factory=dict)
    """Hosts, and for how many seconds from now none of their jobs is handed out."""
    sites: list[str] = field(default_factory=list)
    additions: list[Addition] = field(default_factory=list)
    settled: list[Entry] = field(default_factory=list)
    """Of claimed jobs, or of work that was done without a stored job. The first for a key holds."""
    dropped: list[Job] = field(default_factory=list)
    """Claimed jobs that leave no entry."""
    offers: list[Offer] = field(default_factory=list)
    outranked: list[str] = field(default_factory=list)
    """Keys of links that another request stands for. They are seen, and withdrawn if waiting."""
    noted: list[Entry] = field(default_factory=list)
    """Of jobs that were not queued. Their keys stay unseen, and those that are seen are left."""
    erased: list[str] = field(default_factory=list)
    """Keys whose noted entries go."""
    links: dict[str, dict[str, list[Place]]] = field(default_factory=dict)
    """For each page, its links by target."""
    redirects: dict[str, str] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class Claim:
    """A worker's next jobs, and how the whole crawl stands."""

    jobs: list[Job]
    unfinished: int
    """Jobs that are queued or claimed, by any worker."""
    entries: Counter[Outcome]
    sites: list[str]
    """The sites that no earlier claim of this worker named."""
    stranded: int = 0
    """Those of the unfinished jobs that wait for a host that this worker has given up."""
    ask_again: float | None = None
    """Seconds until a claim may give more, though this worker commits nothing."""
    others_are_starting: bool = False
    """Whether another worker's `start()` may yet add jobs."""
    is_first: bool = True
    """Whether this worker joined a crawl that all others had left in good order."""


class Turn(NamedTuple):
    """Seconds to wait before asking again. With both at 0, the request may go."""

    hold: float
    pause: float
    given_at: float
    """By the monotonic clock."""


class StateReader(Protocol):
    """Reads a crawl's state. Every method raises StateError when that is out of reach."""

    async def seen(self, keys: Collection[str]) -> set[str]:
        """Those of the keys that are seen."""

    async def counts(self) -> Counter[Outcome]:
        """How many URLs have each outcome. The unfinished jobs count as due."""

    def lines(self, outcome: Outcome) -> AsyncIterator[Line]:
        """The entries with an outcome."""

    def due_jobs(self) -> AsyncIterator[Job]:
        """The unfinished jobs."""

    def kept(self) -> AsyncIterator[Entry]:
        """The entries that are not final."""

    async def note(self, key: str) -> Any:
        """The value last written, or None."""

    async def links_to(self, target: str) -> dict[str, list[Place]]:
        """The links to a target, by page."""

    async def redirects_to(self, target: str) -> list[str]: ...

    def targets(self) -> AsyncIterator[str]:
        """All that is linked to, each once."""

    def findings(self) -> AsyncIterator[dict[str, Any]]:
        """The findings of the final entries, oldest first; equal ones once."""

    async def format_1(self) -> Format1 | None:
        """What the state held in format 1, as long as that is not yet in the ledger."""

    async def close(self) -> None:
        """Give back the jobs that are claimed and not settled."""


class Store(StateReader, Protocol):
    """A crawl's state.

    A worker's calls of `commit` and `claim` never overlap; reads may overlap with anything.
    """

    durable: bool
    """Whether the state outlives this process."""

    @property
    def journal(self) -> Journal: ...

    async def commit(self, batch: Batch) -> int:
        """Returns how many counted offers were duplicates."""

    async def claim(
        self, hosts: int, per_host: int, skip: Collection[str] = (), given_up: Collection[str] = ()
    ) -> Claim:
        """Take jobs of up to `hosts` hosts, in turn, that are not held, skipped or given up.

        A host's jobs come by falling priority, then oldest first. They stay this worker's
        until they are settled, or it closes or dies.
        """


class Format1(Protocol):
    """What the migration reads of a state of format 1, which had no ledger."""

    def findings(self) -> AsyncIterator[dict[str, Any]]: ...

    def pages(self) -> AsyncIterator[str]:
        """The pages that have links."""

    async def sites(self) -> list[str]: ...

    def parked(self) -> AsyncIterator[Job]: ...

    async def prepare(self) -> None:
        """Make the state ready for the ledger's entries."""

    async def discard(self) -> None:
        """Drop the findings, and the jobs that were parked for a later run."""


@runtime_checkable
class SharedStore(Store, Protocol):
    """A store that other workers use at the same time."""

    is_starting: bool
    """Whether this worker's `start()` may yet add jobs. Its next claim tells the others."""

    @property
    def how_to_restart(self) -> str: ...

    async def turn(self, host: str, slot: str = "", delay: float = 0) -> Turn:
        """Ask to send a request. If it may go, no other of its slot does for `delay` seconds."""

    async def leave(self) -> None:
        """Give back the jobs that are claimed and not settled. Reading still works."""
