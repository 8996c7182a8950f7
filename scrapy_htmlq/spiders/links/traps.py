"""Where endless URL spaces end.

A page that brings nothing new is barren, and its links are doubtful: they go last. Once a long run
of doubtful pages from one family has been barren too, that family's other doubtful links are cut.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from scrapy_htmlq.spiders.links.novelty import Memory, Novelty, Reading, read
from scrapy_htmlq.web.urls import host_of, names_file

if TYPE_CHECKING:
    from scrapy_htmlq.dom import Node
    from scrapy_htmlq.ledger.job import Job
    from scrapy_htmlq.ledger.limits import Limits
    from scrapy_htmlq.ledger.visit import Visit
    from scrapy_htmlq.spiders.links.extraction import PageLinks

Loaded = Callable[["Node", "PageLinks"], None]

# Reading a page costs as much as crawling it, so a host whose pages are new is only sampled.
# Each page has a weight: 1, and more for the URLs that it adds.
_URLS_ON_TRUST = 500
_URLS_FOR_ONE_WEIGHT = 8
_WIDEST_STRIDE = 50
_FIRST_RELOAD, _WEIGHT_BETWEEN_RELOADS = 20, 500
_SECONDS_APART = 2  # enough for a clock on the page to show
# A trap can have any number of families, so the host has a run too, this many times as long.
_HOST_PATIENCE = 1.5
# "Product 17" is news, but a pager that only counts up is not.
_DEEPEST_PAGE_WITH_ID = 1000


class _Sample(NamedTuple):
    """A page to load again."""

    visit: Visit
    reading: Reading
    when: float


@dataclass(slots=True)
class _Watch:
    """What is known of one host."""

    novelty: Novelty
    urls: int = 0
    stride: float = 0
    since_reading: float = 0
    since_reload: float = 0
    reload_after: float = _FIRST_RELOAD
    sample: _Sample | None = None
    run: int = 0
    runs: Counter[str] = field(default_factory=Counter)
    """By family, how many pages in a row were barren."""


class Traps:
    """What it learns is this worker's alone, and soon learned again by another or after a stop."""

    def __init__(
        self, limits: Limits, now: Callable[[], float], reload: Callable[[Visit, Loaded], None]
    ) -> None:
        """`reload` loads a visit's page again, and passes it on if it gets it."""
        self._patience = limits.barren
        self._now, self._reload = now, reload
        self._memory = Memory()
        self._watches: dict[str, _Watch] = {}

    def barren_run(self, job: Job) -> int:
        """How long the run is that a doubtful link comes after."""
        if not job.is_doubtful or (watch := self._watches.get(host_of(job.source))) is None:
            return 0
        return max(watch.runs[family_of(job.source)], int(watch.run / _HOST_PATIENCE))

    def is_barren(self, visit: Visit, root: Node, links: PageLinks, fresh: int) -> bool:
        """`fresh` is how many URLs the page adds to the crawl."""
        job = visit.job
        if not (fresh or job.is_doubtful) or self._patience == float("inf"):
            return False
        watch = self._watch(job.host)
        watch.urls += fresh
        if watch.urls <= _URLS_ON_TRUST and not job.is_doubtful:
            return False
        weight = 1 if job.is_doubtful else 1 + fresh / _URLS_FOR_ONE_WEIGHT
        watch.since_reading += weight
        watch.since_reload += weight
        origin = self._watch(host_of(job.source)) if job.is_doubtful else watch
        family = family_of(job.source if job.is_doubtful else job.url)
        is_on_a_run = job.is_doubtful and origin.runs.get(family, 1) > 0
        if watch.since_reading < watch.stride and not is_on_a_run:
            return False

        watch.since_reading = 0
        reading = _reading(job.url, root, links)
        self._keep_sample(watch, _Sample(visit, reading, self._now()))
        if watch.novelty.is_new(reading, job.url, id_counts=job.depth < _DEEPEST_PAGE_WITH_ID):
            watch.stride = min(watch.stride + 1, _WIDEST_STRIDE)
            origin.run = 0
            if family in origin.runs:
                origin.runs[family] = 0
            return False
        watch.stride = 0 if job.is_doubtful else watch.stride / 4
        # Dead ends count only once the family has shown that it breeds: one long list is no trap.
        if job.is_doubtful and (fresh or origin.runs[family] > 1):
            origin.run += 1
            origin.runs[family] += 1
        own = family_of(job.url)
        watch.runs[own] = watch.runs[own] or 1
        return True

    def _watch(self, host: str) -> _Watch:
        if host not in self._watches:
            self._watches[host] = _Watch(Novelty(self._memory, host))
        return self._watches[host]

    def _keep_sample(self, watch: _Watch, latest: _Sample) -> None:
        sent, download = latest.visit.sent, latest.visit.result.download
        if (sent and sent.method != "GET") or "cached" in getattr(download, "flags", ()):
            return
        sample = watch.sample = watch.sample or latest
        if watch.since_reload < watch.reload_after:
            return
        watch.since_reload = 0
        watch.reload_after = min(watch.reload_after * 2, _WEIGHT_BETWEEN_RELOADS)
        are_far_apart = latest.when - sample.when >= _SECONDS_APART
        watch.sample = latest if are_far_apart else sample

        def compare(root: Node, links: PageLinks) -> None:
            again = _reading(sample.visit.job.url, root, links)
            watch.novelty.compare(sample.reading, again, are_far_apart=are_far_apart)

        self._reload(sample.visit, compare)


def family_of(url: str) -> str:
    """The section of its site that a URL is in: its first segment, if anything follows that."""
    path, mark, _ = url[url.index("/", 8) + 1 :].partition("?")
    first, _, rest = path.partition("/")
    if not (rest or mark):
        return ""
    return "*" if any(map(str.isdigit, first)) else first


def _reading(url: str, root: Node, links: PageLinks) -> Reading:
    own = host_of(url), family_of(url)
    targets = [target for target in links.targets if target not in links.bad]
    pages = [target for target in targets if not names_file(target)]
    leaving = [target for target in pages if (host_of(target), family_of(target)) != own]
    files = [target for target in targets if names_file(target) and target not in links.assets]
    return read(root, leaving, files)
