"""A worker's side of the store: it gathers changes and writes them in order."""

from __future__ import annotations

import json
import logging
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any

from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import DeferredLock

from scrapy_htmlq.dom import HtmlqError
from scrapy_htmlq.ledger.findings import Finding
from scrapy_htmlq.ledger.store import Batch, Claim, Entry, Offer, SharedStore, Store, Wanted
from scrapy_htmlq.ledger.tables import FINDINGS, Table, Value

logger = logging.getLogger(__name__)

_RECENT_KEYS = 20_000
_NOTED = -math.inf
_NOTHING = Wanted()


class Ledger:
    """Gathers a worker's changes into batches, and remembers how the crawl last stood."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.shared = store if isinstance(store, SharedStore) else None
        """The store again, if other workers use it."""
        self.error: Exception | None = None
        """What stopped the crawl. Nothing is written after it."""
        self.standing = Claim()
        """The last claim."""
        self.in_memory: set[str] = set()
        """The keys of this worker's jobs that are not in the store."""
        self.on_change: Callable[[], None] = lambda: None
        self.before_commit: list[Callable[[Batch], Awaitable[None]]] = []
        """Each may add to the batch, or do what has to be done before it counts."""
        self.on_commit: Callable[[Batch, list[Offer]], None] = lambda batch, dropped: None
        self._watchers: dict[str, Callable[[Any], None]] = {}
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
        priority = self._recent.get(key, _NOTED)
        return key in self.in_memory or (priority > _NOTED and priority >= lifts_below)

    def has_met(self, key: str) -> bool:
        return key in self._recent

    def offer(self, offer: Offer) -> None:
        self._remember(offer.job.key, offer.job.priority)
        self.write().offers.append(offer)

    def note(self, entry: Entry) -> None:
        """Enter a request that is not queued. It still can be, when it is yielded again."""
        self._remember(entry.job.key, _NOTED)
        self.write().noted.append(entry)

    def settle(self, entry: Entry, findings: list[Finding]) -> None:
        job = entry.job
        self.write().settled.append(entry)
        if findings or job.is_again or job.looks or not entry.is_stored:
            self.put(FINDINGS, job.key, findings or None)

    def put(self, table: Table[Value], key: str, value: Value | None) -> None:
        """Write a record with the next batch. None deletes it."""
        self.write().records[table.place(key)] = None if value is None else table.encode(value)

    async def get(self, table: Table[Value], key: str = "") -> Value | None:
        """A record as it was last committed."""
        return (await self.get_many(table, [key]))[0]

    async def get_many(self, table: Table[Value], keys: Sequence[str]) -> list[Value | None]:
        texts = await self.store.records(table.shelf, [table.place(key)[1] for key in keys])
        return list(map(table.decode, texts))

    async def values(self, table: Table[Value]) -> AsyncIterator[Value]:
        async for text in self.store.shelf(table.shelf):
            if (value := table.decode(text)) is not None:
                yield value

    def watch(self, table: Table[Value], learn: Callable[[Value], None]) -> None:
        """Be told, from the first claim on, what other runs and workers put among the news."""
        self._watchers[table.name] = lambda dumped: learn(table.load(dumped))

    def fail(self, error: Exception) -> None:
        if self.error is None:
            self.error = error
            logger.error("%s", error, exc_info=None if isinstance(error, HtmlqError) else error)
            self.on_change()

    async def flush(self) -> None:
        """Write what has gathered."""
        await self._exchange(None)

    async def claim(self, wanted: Callable[[], Wanted] = lambda: _NOTHING) -> Claim | None:
        """Write what has gathered, then claim what is wanted by then. None after an error."""
        return await self._exchange(wanted)

    async def refresh(self) -> Claim:
        """How the crawl stands now. Raises the error that has stopped it, if any."""
        if claim := await self.claim():
            return claim
        assert self.error is not None
        raise self.error

    async def close(self) -> None:
        await self.claim()
        if self.shared:
            await self.shared.leave()

    def _remember(self, key: str, priority: float) -> None:
        if len(self._recent) >= _RECENT_KEYS:
            self._recent.clear()
        self._recent[key] = priority

    async def _exchange(self, wanted: Callable[[], Wanted] | None) -> Claim | None:
        await maybe_deferred_to_future(self._lock.acquire())
        try:
            batch, self._batch = self._batch, None
            if batch and not self.error:
                for prepare in self.before_commit:
                    await prepare(batch)
                self.on_commit(batch, await self.store.commit(batch))
            if wanted and not self.error:
                self.standing = await self.store.claim(wanted())
                for name, dumped in map(json.loads, self.standing.news):
                    if name in self._watchers:
                        self._watchers[name](dumped)
                return self.standing
        except Exception as error:
            self.fail(error)
        finally:
            self._lock.release()
        return None
