"""The account that a run gives of the whole crawl."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Collection
from typing import TYPE_CHECKING

from scrapy_htmlq.ledger.outcome import Outcome

if TYPE_CHECKING:
    from scrapy.statscollectors import StatsCollector

    from scrapy_htmlq.ledger.store import Claim

logger = logging.getLogger(__name__)

INCOMPLETE = "htmlq_incomplete"


class Account:
    """How the crawl stands: its counts, and why it is not complete if it is not."""

    def __init__(
        self, standing: Claim, given_up: Collection[str], *, have_starts_failed: bool
    ) -> None:
        self.counts = standing.entries + Counter({Outcome.DUE: standing.unfinished})
        self.given_up = sorted(given_up)
        self._is_unstarted = have_starts_failed or not self.counts[Outcome.PAGE]

    @property
    def gaps(self) -> list[str]:
        """Why the crawl is not complete, in words."""
        due, cut = self.counts[Outcome.DUE], self.counts[Outcome.CUT]
        gaps = {
            f"{', '.join(self.given_up)} did not answer as it should": self.given_up,
            f"{_urls(due)} still due": due,
            f"{_urls(cut)} cut by a limit": cut,
            "no start URL gave a page": self._is_unstarted,
        }
        return [gap for gap, holds in gaps.items() if holds]

    def give(self, stats: StatsCollector, duplicates: int, state: str | None, reason: str) -> None:
        """Set the stats and write the log's last lines. `state` is what `status` would be given."""
        for outcome in Outcome:
            stats.set_value(f"htmlq/site/outcomes/{outcome}", self.counts[outcome])
        stats.set_value("htmlq/site/duplicates", duplicates)
        logger.info(
            "The crawl's %s: %s. In this run: %d redirects off the site, %d duplicates dropped.",
            f"{self.counts.total():,} URLs",
            ", ".join(f"{self.counts[outcome]:,} {outcome}" for outcome in Outcome),
            *(stats.get_value("htmlq/site/offsite_redirects", 0), duplicates),
        )
        if reason == INCOMPLETE:
            gaps = "; ".join(self.gaps)
            logger.warning("The crawl is incomplete: %s. %s", gaps, self._advice(state))
        elif failed := self.counts[Outcome.FAILED]:
            logger.warning("%s failed. %s", _urls(failed, verb=False), self._advice(state))

    def _advice(self, state: str | None) -> str:
        steps = ["See what the log says of them."] if self._is_unstarted else []
        if self.counts[Outcome.CUT]:
            steps.append("If the cut URLs are wanted, raise the limit that their findings name.")
        if state is None:
            steps.append("With -s JOBDIR=DIR, a second run would do only what is missing.")
        else:
            steps.append("Run the same command to try again what is missing.")
            steps.append(f"`scrapy-htmlq status {state}` tells more.")
        return " ".join(steps)


def _urls(count: int, *, verb: bool = True) -> str:
    noun = f"{count:,} URL{'s' * (count != 1)}"
    return f"{noun} {'is' if count == 1 else 'are'}" if verb else noun
