"""A worker's side of the store: it gathers changes and writes them in order."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import DeferredLock

from scrapy_htmlq.dom import HtmlqError
from scrapy_htmlq.spiders.download.backoff import Tries, Verdict
from scrapy_htmlq.spiders.feeds.files import FeedFiles
from scrapy_htmlq.spiders.findings import Referrer
from scrapy_htmlq.spiders.links.urls import key_of
from scrapy_htmlq.spiders.queue.rounds import Rounds
from scrapy_htmlq.spiders.queue.store import Batch, Claim, Job, SharedStore, Store

if TYPE_CHECKING:
    from scrapy import Request

logger = logging.getLogger(__name__)

_RECENT_KEYS = 20_000


@dataclass(slots=True, eq=False)
class Visit:
    """A job in this worker's hands."""

    job: Job
    request: Request | None = None
    """As it was yielded, for a job that lives in memory alone."""
    parent: Visit | None = None
    """What yielded such a request. It is not done until this is, so a resumed crawl repeats it."""
    is_prelude: bool = False
    """It comes from `start()` on every run, like a log-in, so a resumed crawl waits for it."""
    open_parts: int = 1
    repeats_yielded: int = 0
    is_page: bool = False
    findings: list[dict[str, Any]] = field(default_factory=list)
    marks: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What the signs of a trap add to the jobs for its links, by key."""
    spare_links: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    """Links that the spider yielded too. They count if a middleware drops its request."""
    tries: Tries = field(default_factory=Tries)
    verdict: Verdict | None = None
    has_failed: bool = False
    is_redirected: bool = False
    is_postponed: bool = False
    """The next run tries it again."""
    is_interrupted: bool = False
    """Its callback raised CloseSpider, and may have had more to yield."""


class Frontier:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.shared = store if isinstance(store, SharedStore) else None
        """The store again, if other workers use it."""
        self.feeds = FeedFiles()
        self.rounds = Rounds()
        self.error: Exception | None = None
        """What stopped the crawl. Nothing is written after it."""
        self.was_finished = False
        """Whether the crawl had ended before this run."""
        self.pages = 0
        self.unfinished = 0
        self.others_are_starting = False
        self.in_memory: dict[str, Visit] = {}
        self.on_change: Callable[[], None] = lambda: None
        self._batch: Batch | None = None
        self._recent: set[str] = set()
        self._lock = DeferredLock()

    @property
    def is_dirty(self) -> bool:
        return self._batch is not None or self._lock.locked

    def write(self) -> Batch:
        """The batch that the store gets next."""
        if self._batch is None:
            self._batch = Batch()
            self.on_change()
        return self._batch

    def knows(self, key: str) -> bool:
        """Whether the key was added lately, which spares building a job for the store to drop."""
        return key in self._recent or key in self.in_memory

    def add(self, job: Job) -> None:
        if len(self._recent) >= _RECENT_KEYS:
            self._recent.clear()
        self._recent.add(job.key)
        self.write().jobs.append(job)

    def finish(self, visit: Visit | None) -> None:
        """Close one part of a visit. With the last, it is done, together with its findings."""
        while visit is not None:
            visit.open_parts -= 1
            if visit.open_parts or (visit.is_interrupted and self.store.durable):
                return
            batch = self.write()
            if visit.is_postponed and self.store.durable and visit.job.id is not None:
                self.rounds.postpone(visit.job, visit.findings, batch)
            batch.findings += visit.findings
            batch.pages += visit.is_page
            if visit.job.id is None:
                batch.seen.append(visit.job.key)
                del self.in_memory[visit.job.key]
            else:
                visit.job.is_page = visit.is_page
                batch.done.append(visit.job)
            visit = visit.parent

    def fail(self, error: Exception) -> None:
        if self.error is None:
            self.error = error
            logger.error("%s", error, exc_info=None if isinstance(error, HtmlqError) else error)
            self.on_change()

    async def flush(self, *wanted: Any) -> Claim | None:
        """Write what has gathered, then make a claim if its arguments are given."""
        await maybe_deferred_to_future(self._lock.acquire())
        try:
            batch, self._batch = self._batch, None
            if batch and not self.error:
                self.feeds.flush()  # first, or a page could be done and its items lost
                await self.store.commit(batch)
            if wanted and not self.error:
                claim = await self.store.claim(*wanted)
                claim.sites = self.rounds.real_sites(claim.sites)
                self.pages, self.unfinished = claim.pages, claim.unfinished
                self.others_are_starting = claim.others_are_starting
                return claim
        except Exception as error:
            self.fail(error)
        finally:
            self._lock.release()
        return None

    async def open(self) -> Claim:
        """Learn how the crawl stands, and say so if it is not new."""
        claim = await self.flush(0, 0)
        if claim and (site := await self.rounds.next_site(self.store)):
            self.write().sites.append(site)
            known, claim = claim.sites, await self.flush(0, 0)
            if claim:
                claim.sites += known
        if claim is None:
            raise cast(Exception, self.error)
        if claim.unfinished:
            verb = "Joining" if self.shared else "Resuming"
            logger.info("%s: %d pages done, %d to go", verb, claim.pages, claim.unfinished)
        elif (claim.pages and not claim.others_are_starting) or await self.store.note("finished"):
            self.was_finished = True
            logger.warning(
                "This crawl has finished already, with %d pages. To crawl them again, %s.",
                claim.pages,
                self.how_to_restart,
            )
        return claim

    @property
    def how_to_restart(self) -> str:
        return self.shared.how_to_restart if self.shared else "delete its state"

    async def close(self, *, is_finished: bool) -> None:
        if is_finished and self.shared:
            self.write().notes["finished"] = True
        await self.flush(0, 0)
        if self.shared:
            await self.shared.leave()

    async def referrers(self, url: str, *, direct: bool = False) -> tuple[Referrer, ...]:
        """The links found so far that lead to a URL, through redirects too unless `direct`."""
        if self.is_dirty:
            await self.flush()
        targets = [key_of(url)]
        met = set(targets)
        for target in () if direct else targets:
            sources = set(await self.store.redirects_to(target)) - met
            met |= sources
            targets += sources
        linking = await self.links_to(targets)
        pages = {referrer.url for referrer in linking}
        yielding = await self.links_to([f"yielded {target}" for target in targets])
        return (*linking, *(referrer for referrer in yielding if referrer.url not in pages))

    async def links_to(self, targets: list[str]) -> tuple[Referrer, ...]:
        found: list[Referrer] = []
        for target in targets:
            for page, places in (await self.store.links_to(target)).items():
                found += (Referrer(page, line, text) for line, text in places)
        return tuple(sorted(found, key=lambda referrer: (referrer.url, referrer.line or 0)))

    def note_yield(self, page: str, url: str) -> None:
        self.write().links.setdefault(page, {})[f"yielded {key_of(url)}"] = [(None, "")]

    def note_redirect(self, source: str, status: int, target: str) -> None:
        batch = self.write()
        batch.redirects[key_of(source)] = key_of(target)
        batch.notes[f"redirect {key_of(source)}"] = [status, target]

    async def redirects_from(self, url: str, most: int) -> list[tuple[int, str]]:
        """The known hops from a URL, as status and target. A loop ends on a URL met before."""
        hops: list[tuple[int, str]] = []
        met = set()
        key = key_of(url)
        while key not in met and len(hops) < most:
            met.add(key)
            if not (hop := await self.store.note(f"redirect {key}")):
                break
            hops.append((hop[0], hop[1]))
            key = key_of(hop[1])
        return hops
