"""A job in this worker's hands."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from scrapy_htmlq.ledger.findings import Finding
from scrapy_htmlq.ledger.job import Job, Role
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store import Entry
from scrapy_htmlq.spiders.download.health import Attempt, Symptom, Tries, Verdict

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.http import Response
    from twisted.python.failure import Failure

    from scrapy_htmlq.spiders.rendering.result import Rendering

# When several things befall a page, the later in this list is its outcome.
_GRAVITY = {outcome: n for n, outcome in enumerate((Outcome.CUT, Outcome.FAILED, Outcome.DUE), 1)}


class Lead(NamedTuple):
    """Where a response leads: a link, or the spider's own request as a redirect sends it on."""

    job: Job
    request: Request | None = None


@dataclass(slots=True)
class Step:
    """Marks a request that may be part of a log-in. `Opening` says which are."""

    is_log_in_again: bool = False
    """It is made because the session was lost."""
    is_replay: bool = False
    """It was made before, so its items are not passed on."""
    has_effect: bool = False
    """It, or a step that it led to, sent data or was given a cookie."""

    @property
    def is_again(self) -> bool:
        return self.is_log_in_again or self.is_replay


@dataclass(slots=True)
class Result:
    """What has come of a visit so far. A visit that is made again starts with a new one."""

    download: Response | Failure | None = None
    outcome: Outcome | None = None
    reason: str = ""
    findings: list[Finding] = field(default_factory=list)
    leads: list[Lead] = field(default_factory=list)
    """They are queued at the end, after the requests that the spider yields for the same URLs."""
    doubtful_keys: Collection[str] = ()
    """Those of its links, if the page brought nothing new."""
    rendering: Rendering | None = None
    has_items: bool = False
    has_requests: bool = False
    items: list[str] = field(default_factory=list)
    """Those that have passed the pipelines, for the journal."""
    stopped_items: list[Any] = field(default_factory=list)
    repeats_yielded: int = 0
    symptom: Symptom | None = None
    """Why the answer does not count."""
    verdict: Verdict = Verdict.OWN
    delay: float = 0
    """Seconds before it is made again, if the verdict says so."""
    is_interrupted: bool = False
    """Its callback raised CloseSpider, and may have had more to yield."""


@dataclass(slots=True, eq=False)
class Visit:
    """A job in this worker's hands, from its claim until it is settled."""

    job: Job
    request: Request | None = None
    """As it was yielded, for a job that lives in memory alone."""
    parent: Visit | None = None
    """What yielded such a request. It is not done until this is, so a resumed crawl repeats it."""
    step: Step | None = None
    number: int | None = None
    """While it is under way, its requests carry this."""
    inherited: dict[str, Any] = field(default_factory=dict)
    """The meta of the start request that it descends from."""
    errback: Callable[..., Any] | None = None
    """The request's own."""
    probe_method: str = "HEAD"
    ready: Request | None = None
    """What it sends next, if that is built."""
    sent: Request | None = None
    attempt: Attempt | None = None
    tries: Tries = field(default_factory=Tries)
    bounced_by: str = ""
    """How it was turned away when the session seemed lost."""
    open_parts: int = 1
    must_repeat: bool = False
    """A request that it yielded has to be made again, and is not stored."""
    result: Result = field(default_factory=Result)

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
        # Without these there is no crawl, so every run asks until they answer.
        is_root = job.is_start or job.role is Role.SITEMAP
        is_final = outcome.is_answer if is_root else outcome.is_final
        return Entry(
            job,
            outcome,
            self.result.reason,
            [finding.to_dict() for finding in self.result.findings],
            is_final=bool(job.refusal) or (is_final and not self.must_repeat),
            is_stored=job.id is not None,
        )
