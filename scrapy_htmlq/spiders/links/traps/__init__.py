"""Where endless URL spaces end.

Besides plain limits there are three signs of a trap. A real site may show one now and then, so a
sign only marks a link, and each group of marked links has a budget.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

from scrapy_htmlq.spiders.links.traps.calendars import Calendars, calendar_of
from scrapy_htmlq.spiders.links.traps.facets import Facets
from scrapy_htmlq.spiders.links.traps.growth import Growth
from scrapy_htmlq.spiders.links.traps.limits import budget_spent, family_of, limit_passed, too_long
from scrapy_htmlq.spiders.links.urls import host_of, key_of

if TYPE_CHECKING:
    from scrapy.statscollectors import StatsCollector

    from scrapy_htmlq.dom import Node
    from scrapy_htmlq.spiders.links.extraction import PageLinks
    from scrapy_htmlq.spiders.queue.store import Job
    from scrapy_htmlq.spiders.settings import Limits

__all__ = ["Traps", "family_of", "limit_passed", "too_long"]

LISTED_CUTS = 20
_LONGEST_URL = 4096  # a search for dates in a longer one could take long


class Traps:
    """What it learns is this worker's alone, and soon learned again by another or after a stop."""

    def __init__(self, limits: Limits, stats: StatsCollector) -> None:
        self._limits = limits
        self._stats = stats
        self._calendars, self._facets, self._growth = Calendars(), Facets(), Growth()
        self._spent: Counter[str] = Counter()
        self._listed: dict[tuple[str, ...], set[str]] = defaultdict(set)

    def marks(self, job: Job, root: Node, links: PageLinks) -> dict[str, dict[str, Any]]:
        """What to add to the data of the jobs for a page's links, by key."""
        urls = [url for url in links.targets if url not in links.bad and len(url) <= _LONGEST_URL]
        marks = self._growth.marks(job, root, urls)
        for url in self._facets.combinations(job.url, urls):
            marks.setdefault(url, {})["trap"] = f"filters {job.host}"
        for url in self._calendars.empty_dates(job.url, root, urls):
            marks.setdefault(url, {})["trap"] = f"dates {calendar_of(url)}"
        return {key_of(url): mark for url, mark in marks.items()}

    def spend(self, group: str) -> str | None:
        """Why a marked link is not queued, if so. The store counts too, but only what is queued."""
        self._spent[group] += 1
        is_over = self._spent[group] > self._limits.suspects
        return budget_spent(group, self._limits) if is_over else None

    def cut(self, url: str, why: str, group: str = "") -> str | None:
        """Count a cut. Returns the message of its finding, unless enough like it have one."""
        stat = f"htmlq/site/cuts/{why.rpartition('(')[2][:-1]}"
        self._stats.inc_value(stat)
        listed = self._listed[stat, group or host_of(url)]
        if len(listed) >= LISTED_CUTS or url in listed:
            return None
        listed.add(url)
        rest = f", nor are more like it, which are not listed but counted in the stat {stat}"
        return f"Not requested{rest * (len(listed) == LISTED_CUTS)}: {why}"
