"""What `scrapy-htmlq crawl` says at the end. It is of all runs of the crawl."""

from __future__ import annotations

import argparse
import math
import shlex
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from scrapy_htmlq.check.kinds import counted
from scrapy_htmlq.cli.crawl_records import Fate, Tally, tally_of
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.spiders.links.following import SITEMAP_READ

if TYPE_CHECKING:
    from scrapy_htmlq.crawl.account import Account
    from scrapy_htmlq.crawl.crawl import Crawl

_MOST_TYPES = 5


@dataclass(frozen=True, slots=True)
class Summary:
    """What became of the crawl's URLs and pages."""

    account: Account
    tally: Tally
    files: Counter[str]
    """The answers that were no pages, by type."""

    @classmethod
    async def of(cls, crawl: Crawl) -> Self:
        tally, files = await tally_of(crawl.ledger), Counter[str]()
        async for line in crawl.ledger.store.lines(Outcome.FILE):
            if line.reason != SITEMAP_READ:
                files[line.reason.lower() or "of no type"] += 1
        return cls(crawl.account, tally, files)

    @property
    def nothing_matched(self) -> bool:
        return 0 < self.tally.fates[Fate.UNMATCHED] == self.tally.fates.total()

    def lines(self, arguments: argparse.Namespace) -> list[str]:
        counts, lines = self.account.counts, [self._totals(arguments)]
        if self.tally.shells:
            shells = counted(self.tally.shells, "page")
            lines.append(f"{shells} had scripts and next to no content: try --render")
        if counts[Outcome.EXCLUDED] and counts[Outcome.PAGE] >= (arguments.max_pages or math.inf):
            lines.append("--max-pages is reached; the URLs past it count as excluded")
        if gaps := self.account.gaps:
            lines.append(f"the crawl is incomplete: {'; '.join(gaps)}")
        if counts[Outcome.FAILED] or counts[Outcome.CUT] or counts[Outcome.DUE]:
            advice = "with --state DIR, a second run would do only what is missing"
            if state := arguments.state and shlex.quote(arguments.state):
                advice = f"run it again to try what is missing, or see `status {state}`"
            lines.append(advice)
        return lines

    def _totals(self, arguments: argparse.Namespace) -> str:
        counts, fates = self.account.counts, self.tally.fates
        unwritten = []
        if fates[Fate.DUPLICATE]:
            unwritten.append(counted(fates[Fate.DUPLICATE], "duplicate"))
        if fates[Fate.UNMATCHED]:
            why = "of other templates" if arguments.wrapper else "with no match"
            unwritten.append(f"{fates[Fate.UNMATCHED]:,} {why}")
        parts = [counted(counts[Outcome.PAGE], "page")]
        if unwritten:
            parts[0] += f" (not written: {', '.join(unwritten)})"
        if self.files:
            types = sorted(self.files, key=lambda kind: (-self.files[kind], kind))
            listed = [f"{self.files[kind]:,} {kind}" for kind in types[:_MOST_TYPES]]
            listed += ["…"] * (len(types) > _MOST_TYPES)
            parts.append(f"{counted(self.files.total(), 'skipped file')} ({', '.join(listed)})")
        others = (Outcome.GONE, Outcome.EXCLUDED, Outcome.FAILED)
        parts += [f"{counts[outcome]:,} {outcome}" for outcome in others if counts[outcome]]
        return ", ".join(parts)
