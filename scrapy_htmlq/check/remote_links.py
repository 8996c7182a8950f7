"""How links to other sites are requested, and what their failures mean."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from scrapy.exceptions import CannotResolveHostError, DownloadConnectionRefusedError

from scrapy_htmlq.ledger.findings import BROKEN_LINK, UNVERIFIED, Finding
from scrapy_htmlq.ledger.outcome import Outcome, Refusal
from scrapy_htmlq.ledger.visit import Step

if TYPE_CHECKING:
    from scrapy_htmlq.ledger.visit import Visit

# A site that turns robots away answers these for links that work.
_TURNED_AWAY = (401, 403, 999)
_MAY_PASS = (None, 408, 429, 500, 502, 503, 504, *range(520, 525))
# Servers answer HEAD with any error, or hang up on it, where GET works; but not with these.
_UNREACHED = (CannotResolveHostError, DownloadConnectionRefusedError)


@dataclass(frozen=True, slots=True)
class RemoteLinks:
    """The rules for `--external`."""

    reads_fragments: bool
    accepted: Collection[int]
    delay: float
    """The seconds between two requests to one host."""
    retries: int
    longest_wait: float

    def review(self, visit: Visit, finding: Finding, error: BaseException) -> Finding | None:
        """What to report of a failure. None if it is accepted, or to be tried again."""
        result = visit.result
        if finding.status in self.accepted:
            visit.end(Outcome.FILE, f"{finding.status}, which is accepted")
            return None
        is_answer = finding.kind == BROKEN_LINK or finding.status == 429
        if not is_answer or not visit.sent or isinstance(error, Refusal):
            return finding
        may_refuse_head = finding.status != 429 and not isinstance(error, _UNREACHED)
        if visit.probe_method == "HEAD" and may_refuse_head:
            visit.probe_method, result.step = "GET", Step.AGAIN_FIRST
            return None
        if finding.status in _MAY_PASS and visit.delays < self.retries:
            result.step, result.delay = Step.AGAIN_LAST, visit.next_delay(self.longest_wait)
            return None
        if finding.status in _TURNED_AWAY:
            return replace(finding, kind=UNVERIFIED, message=f"Could not verify: {finding.message}")
        return finding
