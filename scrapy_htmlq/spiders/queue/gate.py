"""Whether a job is requested at all."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from scrapy_htmlq.ledger.findings import ERROR, LIMIT, UNVERIFIED, Finding
from scrapy_htmlq.ledger.job import Job, Role
from scrapy_htmlq.ledger.outcome import Outcome, Refusal

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.statscollectors import StatsCollector

    from scrapy_htmlq.ledger.limits import Cut, Limits
    from scrapy_htmlq.spiders.download.health import Symptom
    from scrapy_htmlq.spiders.queue.visit import Visit

LISTED = 20
"""For each cause and host, how many URLs are findings. The ledger has them all."""
# The first death may be any page's doing, and the second an accident.
_MOST_DEATHS = 3


class Gate:
    """Lets a visit through, or ends it with the reason: a limit, a refusal, a host given up."""

    def __init__(
        self,
        limits: Limits,
        stats: StatsCollector,
        given_up: Mapping[str, Symptom],
        *,
        barren_run: Callable[[Job], int],
        build: Callable[[Visit], Request],
        refuse: Callable[[Visit, Refusal], None],
    ) -> None:
        self._limits, self._stats, self._given_up = limits, stats, given_up
        self._barren_run, self._build, self._refuse = barren_run, build, refuse
        self._listed: Counter[tuple[str, str]] = Counter()

    def cut_of(self, job: Job) -> Cut | None:
        if job.role is Role.CALLBACK:
            return self._limits.cut_of_url(job.url)
        return self._limits.cut_of_link(job) if job.host else None

    def admits(self, visit: Visit, refusal: Refusal | None = None) -> bool:
        job = visit.job
        if job.role is Role.CONCLUSION:
            return False
        if job.deaths >= _MOST_DEATHS:
            refusal = Refusal(ERROR, f"Given up: {job.deaths} workers died while working on it")
        if refusal := job.refusal or refusal:
            self._refuse(visit, refusal)
            return False
        if symptom := self._given_up.get(job.host):
            self.leave_due(visit, symptom)
            return False
        # No more than the limit, so that any higher one lets the next run go on.
        job.barren_run = min(self._barren_run(job), self._limits.barren)
        if cut := self.cut_of(job):
            self._stats.inc_value(f"htmlq/site/cuts/{cut.setting}")
            finding = Finding(LIMIT, job.url, None, f"Not requested: {cut}")
            self._list(visit, finding, Outcome.CUT, cut.setting)
            return False
        job.barren_run = 0
        return True

    def request_for(self, visit: Visit) -> Request | None:
        try:
            return self._build(visit)
        except Refusal as refusal:
            self._refuse(visit, refusal)
            return None

    def leave_due(self, visit: Visit, symptom: Symptom) -> None:
        job = visit.job
        if job.host in self._given_up:
            why = f"its host was given up: {symptom.reason} (HTMLQ_MAX_OUTAGE)"
        else:
            why = f"its host or session failed each time that it was requested: {symptom.reason}"
        finding = Finding(UNVERIFIED, job.url, symptom.status, f"Could not verify: {why}")
        self._list(visit, finding, Outcome.DUE, "")

    def _list(self, visit: Visit, finding: Finding, outcome: Outcome, cause: str) -> None:
        self._listed[cause, visit.job.host] += 1
        count = self._listed[cause, visit.job.host]
        visit.end(outcome, finding.message)
        if count <= LISTED:
            rest = "; more like it are only counted" * (count == LISTED)
            message = finding.message + rest
            visit.result.findings.append(
                Finding(finding.kind, finding.url, finding.status, message)
            )
