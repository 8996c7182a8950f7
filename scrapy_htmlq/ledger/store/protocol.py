"""What a store does for one crawl and any number of workers. It holds text and JSON only.

A key is unseen, due (its job is queued, or held by a worker), hidden, or has an entry in the
ledger. A noted entry leaves its key unseen, and goes when a job with that key is queued.
"""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, Protocol, runtime_checkable

from scrapy_htmlq.dom import HtmlqError
from scrapy_htmlq.ledger.findings import Place
from scrapy_htmlq.ledger.job import Job
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store.journal import Addition, Journal

FORMAT = 3
NEWS = "news"
"""The shelf whose records reach every worker with its next claim."""

to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class StateError(HtmlqError):
    """The crawl's state cannot be read or written."""


@dataclass(slots=True, eq=False)
class Offer:
    """A job for the queue. It is dropped if its key is seen, except as these fields say."""

    job: Job
    variants: str = ""
    """The job's rank counts the offers that name the same."""
    lifts_below: float = -math.inf
    """It takes the place of a queued job with its key whose priority is lower than this."""
    reopens: Outcome | None = None
    """It is queued again if its key has this outcome."""
    link: str = ""
    """The key of a bare link to the same URL. If that is seen, the job is a duplicate..."""
    replaces_link: bool = False
    """...unless this is set. Either way, a job that is queued hides the link."""


class Mark(NamedTuple):
    """An answer that other URLs gave too. It is provisional until a second look."""

    signature: str
    job: Job
    """The request that got it."""


@dataclass(slots=True)
class Entry:
    """A job's line in the ledger."""

    job: Job
    outcome: Outcome
    reason: str = ""
    is_final: bool = True
    """If not, the next run judges the job again."""
    is_stored: bool = True
    """If not, the job cannot be rebuilt, and has to be yielded again."""
    marks: Sequence[Mark] = ()
    """Those of its own answer, and of the requests that are one unit with it."""

    def to_kept(self) -> str | None:
        """The whole entry as JSON, if it may be reopened."""
        if self.is_final and not self.marks:
            return None
        job = self.job
        marks = [
            [mark.signature, mark.job.key, mark.job.url, mark.job.data()] for mark in self.marks
        ]
        return to_json(
            {
                "job": [job.key, job.url, job.data()],
                "numbers": {"priority": job.priority, "rank": job.rank, "deaths": job.deaths},
                "entry": [self.outcome, self.reason, self.is_final, self.is_stored],
                "marks": marks,
            }
        )

    @classmethod
    def from_kept(cls, text: str | bytes) -> Entry:
        record = json.loads(text)
        job = Job.from_data(*record["job"], **record["numbers"])
        outcome, reason, is_final, is_stored = record["entry"]
        marks = [Mark(signature, Job.from_data(*data)) for signature, *data in record["marks"]]
        return cls(job, Outcome(outcome), reason, is_final, is_stored, marks)


class Line(NamedTuple):
    """What is listed of a request."""

    url: str
    outcome: Outcome
    reason: str = ""
    digest: str = ""
    """Of its key."""
    parent: str = ""


@dataclass(slots=True)
class Batch:
    """Changes that take effect together or not at all, in this order."""

    holds: dict[str, float] = field(default_factory=dict)
    """Hosts, and for how many seconds from now none of their jobs is handed out."""
    additions: list[Addition] = field(default_factory=list)
    settled: list[Entry] = field(default_factory=list)
    """That of a claimed job counts if the job is still due. Any other counts if it is not."""
    returned: list[Job] = field(default_factory=list)
    """Claimed jobs that go back into the queue, as they are now."""
    offers: list[Offer] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)
    """Keys of links that another request stands for. One that is done keeps its entry."""
    noted: list[Entry] = field(default_factory=list)
    """Of jobs that were not queued. Keys that are seen are left alone."""
    erased: list[str] = field(default_factory=list)
    """Keys whose entries go, so that they are unseen again."""
    unlinked: list[str] = field(default_factory=list)
    """Pages whose links so far go."""
    links: dict[str, dict[str, list[Place]]] = field(default_factory=dict)
    """For each page, its links by target."""
    redirects: dict[str, str] = field(default_factory=dict)
    records: dict[tuple[str, str], str | None] = field(default_factory=dict)
    """By shelf and key. None deletes one."""


@dataclass(frozen=True, slots=True)
class Wanted:
    """The jobs that a worker has room for."""

    hosts: int = 0
    """Of so many hosts, in turn..."""
    per_host: int = 0
    skip: Collection[str] = ()
    """...other than these, and those that are on hold or given up."""
    given_up: Collection[str] = ()
    urgent: Mapping[str, int] = field(default_factory=dict)
    """Besides, the jobs of these hosts whose priority is higher than the one named."""


@dataclass(slots=True)
class Claim:
    """A worker's next jobs, and how the whole crawl stands."""

    jobs: list[Job] = field(default_factory=list)
    unfinished: int = 0
    """Jobs that are queued or held, by any worker."""
    entries: Counter[Outcome] = field(default_factory=Counter)
    news: list[str] = field(default_factory=list)
    """The records on that shelf that this worker has neither written nor been given before."""
    stranded: int = 0
    """Those of the unfinished jobs that wait for a host that this worker has given up."""
    ask_again: float | None = None
    """Seconds until a claim may give more, though this worker commits nothing."""
    others_are_starting: bool = False
    """Whether another worker's `start()` may yet add jobs."""
    is_first: bool = True
    """Whether this worker joined a crawl that all others had left in good order."""


class Budget(NamedTuple):
    """How many requests may end as a page, over all runs and workers."""

    pages: float = math.inf
    host_pages: float = math.inf


class Room(IntEnum):
    """Whether a budget has room for one more page."""

    GRANTED = 0
    NOT_YET = 1
    """It depends on how the requests end that are under way."""
    CRAWL_IS_FULL = 2
    HOST_IS_FULL = 3


class Turn(NamedTuple):
    """Seconds to wait before asking again. With both at 0, the request may go."""

    hold: float
    pause: float
    given_at: float
    """By the monotonic clock."""


class StateReader(Protocol):
    """Reads a crawl's state. Every method raises StateError when that is out of reach."""

    async def counts(self) -> Counter[Outcome]:
        """How many requests have each outcome. The unfinished jobs count as due."""

    async def seen(self, keys: Collection[str]) -> dict[str, Line]:
        """Those of the keys that are seen. A hidden one is given as excluded."""

    def lines(self, outcome: Outcome) -> AsyncIterator[Line]:
        """The entries with an outcome."""

    def due_jobs(self) -> AsyncIterator[Job]:
        """The unfinished jobs."""

    def kept(self) -> AsyncIterator[Entry]:
        """The entries that are not final, or have marks."""

    async def records(self, shelf: str, keys: Sequence[str]) -> list[str | None]: ...

    def shelf(self, shelf: str) -> AsyncIterator[str]:
        """All its records."""

    async def links_to(self, target: str) -> dict[str, list[Place]]:
        """The links to a target, by page."""

    async def redirects_to(self, target: str) -> list[str]: ...

    def targets(self) -> AsyncIterator[str]:
        """All that is linked to, each once."""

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

    async def commit(self, batch: Batch) -> list[Offer]:
        """Returns the offers that were dropped."""

    async def claim(self, wanted: Wanted) -> Claim:
        """A host's jobs come by falling priority, then oldest first.

        They stay this worker's until they are settled or returned, or it closes or dies.
        """

    async def reserve(self, jobs: Sequence[Job], budget: Budget) -> list[Room]:
        """A job that is granted room counts as a page until it is settled or returned."""

    async def restart(
        self, place: tuple[str, str], expected: str | None, value: str, kept: str
    ) -> bool:
        """Empty the state but for the shelf `kept`, and give the record at `place` a new value.

        It does nothing, and says so, unless that has the expected one. Call it before any claim.
        """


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
