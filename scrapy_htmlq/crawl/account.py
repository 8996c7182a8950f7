"""The account that a run gives of the whole crawl."""

from __future__ import annotations

import logging
import math
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from scrapy_htmlq.ledger.outcome import Outcome

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings
    from scrapy.statscollectors import StatsCollector

    from scrapy_htmlq.ledger.store import Claim

logger = logging.getLogger(__name__)

INCOMPLETE = "htmlq_incomplete"
ERROR_REASON = "htmlq_error"
EXIT_STATUS = 3
"""Of the `scrapy` command after an incomplete crawl. It has 1 for an error, and 2 for its usage."""


class Tolerance(NamedTuple):
    """HTMLQ_MAX_FAILED: a number of requests, or a percentage of those that were made."""

    most: float = 0
    is_share: bool = False

    @classmethod
    def from_settings(cls, settings: BaseSettings) -> Tolerance:
        given = str(settings.get("HTMLQ_MAX_FAILED") or 0).strip()
        is_share = given.endswith("%")
        try:
            most = float(given.removesuffix("%"))
        except ValueError:
            most = math.nan
        if not (0 <= most <= 100 if is_share else most >= 0 and most.is_integer()):
            raise ValueError(
                f"The HTMLQ_MAX_FAILED setting must be a count or a share such as 1%, not {given!r}"
            )
        return cls(most, is_share)

    def accepts(self, counts: Counter[Outcome]) -> bool:
        made = counts.total() - counts[Outcome.EXCLUDED] - counts[Outcome.CUT]
        failed = counts[Outcome.FAILED]
        return failed * 100 <= self.most * made if self.is_share else failed <= self.most


@dataclass(frozen=True, slots=True)
class Account:
    """How the crawl stands: its counts, and why it is not complete if it is not."""

    counts: Counter[Outcome]
    tolerance: Tolerance
    silent_hosts: list[str]
    """Those that were given up, or never gave a page."""
    is_unstarted: bool
    start_failure: str | None
    """What kept `start()` from its end."""
    unreplayed: int = 0
    """Requests outside the ledger, such as a pipeline's, that the archive did not answer."""

    @property
    def is_complete(self) -> bool:
        is_left = self.counts[Outcome.DUE] or self.counts[Outcome.CUT] or self.unreplayed
        has_begun = not (self.is_unstarted or self.start_failure)
        return has_begun and not is_left and self.tolerance.accepts(self.counts)

    @property
    def gaps(self) -> list[str]:
        """Why the crawl is not complete, in words, pages that failed by themselves aside."""
        due, cut = self.counts[Outcome.DUE], self.counts[Outcome.CUT]
        gaps = {
            self.start_failure or "": self.start_failure,
            f"{_some(self.silent_hosts)} did not answer as it should": self.silent_hosts,
            f"{_urls(due)} still due": due,
            f"{_urls(cut)} cut by a limit": cut,
            f"{_urls(self.unreplayed)} not in the archive": self.unreplayed,
            "no start URL gave a page": self.is_unstarted and not self.start_failure,
        }
        return [gap for gap, holds in gaps.items() if holds]

    def give(self, stats: StatsCollector, state: str | None, reason: str) -> None:
        """Write the log's last lines. `state` is what `status` would be given."""
        duplicates = stats.get_value("htmlq/site/duplicates", 0)
        stats.set_value("htmlq/site/duplicates", duplicates)
        logger.info(
            "The crawl's %s: %s. In this run: %d duplicates dropped.",
            _urls(self.counts.total(), verb=False),
            in_words(self.counts),
            duplicates,
        )
        failed = f"{_urls(self.counts[Outcome.FAILED], verb=False)} failed"
        if reason == INCOMPLETE:
            gaps = self.gaps
            if not self.tolerance.accepts(self.counts):
                gaps.append(f"{failed}, which is more than HTMLQ_MAX_FAILED accepts")
            logger.warning("The crawl is incomplete: %s. %s", "; ".join(gaps), self._advice(state))
        elif self.counts[Outcome.FAILED]:
            logger.warning("%s. %s", failed, self._advice(state))

    def _advice(self, state: str | None) -> str:
        steps = []
        if self.is_unstarted and not self.start_failure:
            steps.append("With -L DEBUG, the log says why.")
        if self.counts[Outcome.CUT]:
            steps.append("If the cut URLs are wanted, raise the limit that stopped them.")
        if state is None:
            steps.append("With -s JOBDIR=DIR, a second run would do only what is missing.")
        else:
            steps.append("Run the same command to try again what is missing.")
            steps.append(f"`scrapy-htmlq status {state}` tells more.")
        return " ".join(steps)


def counts_of(standing: Claim) -> Counter[Outcome]:
    return standing.entries + Counter({Outcome.DUE: standing.unfinished})


def in_words(counts: Counter[Outcome]) -> str:
    return ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in Outcome)


_NAMED_HOSTS = 5


def _some(hosts: list[str]) -> str:
    more = len(hosts) - _NAMED_HOSTS
    return ", ".join(hosts[:_NAMED_HOSTS]) + f" and each of {more:,} more hosts" * (more > 0)


def _urls(count: int, *, verb: bool = True) -> str:
    noun = f"{count:,} URL{'s' * (count != 1)}"
    return f"{noun} {'is' if count == 1 else 'are'}" if verb else noun
