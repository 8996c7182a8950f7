"""A worker's side of the store: it gathers changes and writes them in order."""

from __future__ import annotations

import logging
import math
from collections import Counter
from collections.abc import Awaitable, Callable, Collection

from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import DeferredLock

from scrapy_htmlq.dom import HtmlqError
from scrapy_htmlq.ledger.store import Batch, Claim, Entry, Offer, SharedStore, Store
from scrapy_htmlq.spiders.queue.visit import Visit

logger = logging.getLogger(__name__)

_RECENT_KEYS = 20_000


class Frontier:
    """Gathers a worker's changes into batches, and remembers how the crawl last stood."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.shared = store if isinstance(store, SharedStore) else None
        """The store again, if other workers use it."""
        self.error: Exception | None = None
        """What stopped the crawl. Nothing is written after it."""
        self.standing = Claim([], 0, Counter(), [])
        """The last claim."""
        self.was_finished = False
        """Whether this run found nothing left to do."""
        self.duplicates = 0
        """How many of the requests that the spider yielded were dropped as such."""
        self.in_memory: dict[str, Visit] = {}
        """The visits whose jobs are not in the store, by key."""
        self.on_change: Callable[[], None] = lambda: None
        self.before_commit: Callable[[Batch], Awaitable[None]] | None = None
        self._batch: Batch | None = None
        self._recent: dict[str, float] = {}
        self._lock = DeferredLock()

    @property
    def is_dirty(self) -> bool:
        return self._batch is not None or self._lock.locked

    @property
    def how_to_restart(self) -> str:
        return self.shared.how_to_restart if self.shared else "delete its state"

    def write(self) -> Batch:
        """The batch that the store gets next."""
        if self._batch is None:
            self._batch = Batch()
            self.on_change()
        return self._batch

    def knows(self, key: str, lifts_below: float = -math.inf) -> bool:
        """Whether the store would drop such an offer, as far as recent ones tell."""
        priority = self._recent.get(key)
        return key in self.in_memory or (priority is not None and priority >= lifts_below)

    def offer(self, offer: Offer) -> None:
        self._remember(offer.job.key, offer.job.priority)
        self.write().offers.append(offer)

    def note(self, entry: Entry) -> None:
        """Enter a URL that is not queued. It still can be, by another link."""
        if entry.job.key not in self._recent:
            self._remember(entry.job.key, -math.inf)
            self.write().noted.append(entry)

    def finish(self, visit: Visit | None) -> None:
        """Close one part of a visit. With the last, it is settled."""
        while visit is not None:
            visit.open_parts -= 1
            if visit.open_parts or (visit.result.is_interrupted and self.store.durable):
                return
            batch, job, entry = self.write(), visit.job, visit.entry()
            if self.in_memory.get(job.key) is visit:
                del self.in_memory[job.key]
            if entry is None:
                batch.dropped += [job] * (job.id is not None)
            elif entry.is_stored or entry.is_final:
                batch.settled.append(entry)
            else:
                self._remember(job.key, math.inf)
                batch.noted.append(entry)
                if visit.parent:
                    visit.parent.must_repeat = True
            visit = visit.parent

    def fail(self, error: Exception) -> None:
        if self.error is None:
            self.error = error
            logger.error("%s", error, exc_info=None if isinstance(error, HtmlqError) else error)
            self.on_change()

    async def flush(self) -> None:
        """Write what has gathered."""
        await self._exchange(None)

    async def claim(
        self,
        hosts: int = 0,
        per_host: int = 0,
        skip: Collection[str] = (),
        given_up: Collection[str] = (),
    ) -> Claim | None:
        """Write what has gathered, then make a claim. None after an error."""
        return await self._exchange((hosts, per_host, skip, given_up))

    async def close(self) -> None:
        await self.claim()
        if self.shared:
            await self.shared.leave()

    def _remember(self, key: str, priority: float) -> None:
        if len(self._recent) >= _RECENT_KEYS:
            self._recent.clear()
        self._recent[key] = priority

    async def _exchange(
        self, wanted: tuple[int, int, Collection[str], Collection[str]] | None
    ) -> Claim | None:
        await maybe_deferred_to_future(self._lock.acquire())
        try:
            batch, self._batch = self._batch, None
            if batch and not self.error:
                if self.before_commit:
                    await self.before_commit(batch)
                duplicates = await self.store.commit(batch)
                self.duplicates += duplicates
            if wanted and not self.error:
                self.standing = await self.store.claim(*wanted)
                return self.standing
        except Exception as error:
            self.fail(error)
        finally:
            self._lock.release()
        return None
