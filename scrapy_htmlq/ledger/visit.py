"""A job in this worker's hands."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import TYPE_CHECKING, Any, NamedTuple

from scrapy_htmlq.ledger.findings import Finding
from scrapy_htmlq.ledger.job import Job, Role, digest
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store import Entry, Mark, Offer

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.http import Headers, Response
    from twisted.python.failure import Failure

    from scrapy_htmlq.ledger.requests import Objects

# When several things befall a page, the later in this list is its outcome.
_GRAVITY = {outcome: n for n, outcome in enumerate((Outcome.CUT, Outcome.FAILED, Outcome.DUE), 1)}


class Kind(StrEnum):
    """What an answer says. The values are part of the stored format."""

    PAGE = "page"
    REDIRECT = "redirect"
    ERROR = "error"
    """A 4xx status that is none of the next two."""
    DENIAL = "denial"
    """401, 403, a redirect to the log-in page, or Blocked."""
    REFUSAL = "refusal"
    """429, or Retry-After."""
    OUTAGE = "outage"
    """A 5xx status, or no answer."""


class Answer(NamedTuple):
    """What a host did with a request."""

    kind: Kind
    detail: str
    """The status, the error, where it redirects to, or a checksum of the body."""
    reason: str = ""
    status: int | None = None
    wait: float | None = None
    """What Retry-After asks for."""

    @property
    def signature(self) -> str:
        """The same for answers that are alike."""
        return f"{self.kind} {self.detail}"

    @property
    def is_failure(self) -> bool:
        return self.kind not in (Kind.PAGE, Kind.REDIRECT)


def kind_of(signature: str) -> Kind:
    return Kind(signature.partition(" ")[0])


class Step(Enum):
    """What becomes of a visit that has had an answer."""

    GO_ON = auto()
    """That was the page's own answer, and the spider gets it."""
    AGAIN_FIRST = auto()
    AGAIN_LAST = auto()
    """It is made again after the others, since it may be the cause of the trouble."""
    LOOK_AGAIN = auto()
    """It goes back to the end of the queue, for a second look."""
    LEAVE_DUE = auto()


class Yielded(NamedTuple):
    """A request of the spider's, on its way into the queue."""

    offer: Offer
    request: Request
    objects: Objects


@dataclass(slots=True)
class Result:
    """What has come of a visit so far. A visit that is made again starts with a new one."""

    answer: Answer | None = None
    step: Step = Step.GO_ON
    delay: float = 0
    """Seconds before it is made again, if that is the step."""
    download: Response | Failure | None = None
    outcome: Outcome | None = None
    reason: str = ""
    findings: list[Finding] = field(default_factory=list)
    yielded: list[Yielded] = field(default_factory=list)
    repeats: Counter[str] | None = None
    """How often it has yielded each request that is not to be filtered."""
    items: list[str] = field(default_factory=list)
    """Those that have passed the pipelines, for the journal."""
    stopped_items: list[Any] = field(default_factory=list)
    is_unchanged: bool = False
    """An earlier visit had this very answer, so its items have been given."""
    blocked: Answer | None = None
    is_interrupted: bool = False
    """Its callback raised CloseSpider, and may have had more to yield."""
    own: Any = None
    """For the client."""


@dataclass(slots=True, eq=False)
class Unit:
    """Visits that are done together, or all done again: a parent, and what cannot be stored."""

    roots: list[Visit]
    """The parent; or requests of `start()`, which is their parent and runs again anyway."""
    under_way: int = 0
    objects: Objects = field(default_factory=dict)
    """What its requests share."""
    keys: set[str] = field(default_factory=set)
    ended: list[Visit] = field(default_factory=list)
    """Those whose items are not in the journal yet."""
    must_repeat: bool = False

    @property
    def name(self) -> str:
        return digest(self.roots[0].job.key)


@dataclass(slots=True, eq=False)
class Visit:
    """A job in this worker's hands, from its claim until it is settled."""

    job: Job
    request: Request | None = None
    """As it was yielded, if that is in memory."""
    unit: Unit | None = None
    is_root: bool = True
    """If not, it lives in memory alone, and a run that finds it undone repeats its unit."""
    is_log_in: bool = False
    """It is a step of `log_in()`, and has no entry in the ledger."""
    result: Result = field(default_factory=Result)
    marks: list[Mark] = field(default_factory=list)
    is_written: bool = False
    is_replaced: bool = False
    """Another request has come to stand for it."""

    # On its way through the downloader.
    as_yielded: tuple[dict[str, Any], Headers] | None = None
    """The meta and the headers of `request`, before middlewares changed them."""
    ready: Request | None = None
    """What it sends next, if that is built."""
    sent: Request | None = None
    sent_at: float = -math.inf
    is_safe: bool = True
    """What it sends is a GET or a HEAD, and so may be sent again."""
    is_trial: bool = False
    """It was the first to be sent after a setback of its host."""
    failure: Answer | None = None
    """What came from the network, if that was one. A retry or the cache may hide it."""
    is_cached: bool = False
    """Its answer came from the HTTP cache, without a request."""
    delays: int = 0
    setbacks: int = 0
    """In how many of its host's troubles it has had a part."""
    trouble_since: float | None = None
    """When the last of them began."""

    # A SiteSpider's.
    inherited: dict[str, Any] = field(default_factory=dict)
    """The meta of the start request that it descends from."""
    errback: Callable[..., Any] | None = None
    """The request's own."""
    probe_method: str = "HEAD"

    def next_delay(self, longest: float) -> float:
        """Seconds before its next try: 1, 4, 16 and so on."""
        self.delays += 1
        return min(4.0 ** min(self.delays - 1, 9), longest)

    def end(self, outcome: Outcome, reason: str = "") -> None:
        result = self.result
        if result.outcome is None or _GRAVITY.get(outcome, 0) > _GRAVITY.get(result.outcome, 0):
            result.outcome, result.reason = outcome, reason

    def fail(self, finding: Finding, outcome: Outcome | None = None) -> None:
        """End with a finding."""
        self.result.findings.append(finding)
        self.end(outcome or Outcome.of_problem(finding.kind, finding.status), finding.message)

    def entry(self) -> Entry | None:
        job, outcome = self.job, self.result.outcome
        if outcome is None:
            return None
        is_final = outcome.is_final
        if job.role is Role.SITEMAP:
            is_final = outcome.is_answer
        elif job.is_start and self.is_safe:  # all else hangs on it, so a later run may ask again
            is_final = outcome in (Outcome.PAGE, Outcome.FILE)
        if self.unit and self.unit.must_repeat and self.is_root:
            is_final = False
        is_stored = job.id is not None
        is_final |= job.refusal is not None
        return Entry(job, outcome, self.result.reason, is_final, is_stored, tuple(self.marks))
