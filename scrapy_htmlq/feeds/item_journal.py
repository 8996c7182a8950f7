"""Ties the items that leave the pipelines to their visits, and so to the store's batches."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextvars import ContextVar
from hashlib import blake2b
from itertools import count
from secrets import token_hex
from typing import TYPE_CHECKING, Any

from scrapy import signals

from scrapy_htmlq.feeds import changes
from scrapy_htmlq.feeds.errors import FeedError
from scrapy_htmlq.feeds.output import Output, Work, take_over
from scrapy_htmlq.feeds.recording import Harvest
from scrapy_htmlq.feeds.stock import StockFeeds
from scrapy_htmlq.ledger.findings import ERROR, Finding, exception_text
from scrapy_htmlq.ledger.job import Role
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.tables import WAS_FORMAT_1, Table

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.http import Response
    from twisted.python.failure import Failure

    from scrapy_htmlq.ledger.engine import Engine
    from scrapy_htmlq.ledger.ledger import Ledger
    from scrapy_htmlq.ledger.store import Batch
    from scrapy_htmlq.ledger.visit import Visit

logger = logging.getLogger(__name__)

# Once a run has had a feed, one without must not leave a gap in it.
_HAS_JOURNAL: Table[bool] = Table("has journal", bool)
_GATHERING = 0.05  # seconds for which items without a page wait for more

# Goes with an item of start() through the pipelines, which may replace it. It is taken out once.
_start_key: ContextVar[list[str]] = ContextVar("htmlq_start_key")


class ItemJournal:
    """Journals a visit's items in the batch that ends it, and has the feeds written from there.

    Without lasting state, Scrapy writes them, and this only watches.
    """

    _output: Output

    def __init__(
        self,
        crawler: Crawler,
        engine: Engine,
        ledger: Ledger,
        visit_of: Callable[[Response | Failure | None], Visit | None],
    ) -> None:
        self._crawler, self._engine, self._ledger = crawler, engine, ledger
        self._visit_of = visit_of
        self._stock: StockFeeds | None = None
        self._is_open = self._inherits = False
        self._is_following = True
        self._harvests: list[Harvest] = []
        self._start_numbers = count()

    async def open(self, *, is_needed: bool = False) -> None:
        """Raises FeedError if Scrapy's feed extension cannot be taken over.

        With `is_needed`, items are journalled even if no feed wants them.
        """
        ledger, store = self._ledger, self._ledger.store
        if not store.durable:
            self._stock = StockFeeds(self._crawler)
            return
        try:
            extension = take_over(self._crawler)
        except FeedError as error:
            ledger.fail(error)
            raise
        self._inherits = bool(await ledger.get(WAS_FORMAT_1))
        if not await ledger.get(_HAS_JOURNAL):
            if not (extension or is_needed):
                return
            ledger.put(_HAS_JOURNAL, "", True)
            if (pages := ledger.standing.entries[Outcome.PAGE]) and not self._inherits:
                logger.warning(
                    "No feed gets the items of the %d pages that were done in runs without a feed."
                    " To crawl them again, %s.",
                    pages,
                    ledger.how_to_restart,
                )
        self._output = Output(self._crawler, extension, store.journal, ledger.fail)
        self._is_open = True
        ledger.before_commit.insert(0, self._fill)
        connect = self._crawler.signals.connect
        connect(self._on_opened, signals.spider_opened)
        connect(self._on_scraped, signals.item_scraped)
        connect(self._on_stopped, signals.item_dropped)
        connect(self._on_stopped, signals.item_error)

    def add(self, visit: Visit, *, is_cut_off: bool = False) -> None:
        """Its items take the place of those of an earlier visit, as far as it got."""
        result = visit.result
        passed, stopped = result.items, result.stopped_items
        result.items, result.stopped_items = [], []
        if not self._is_open or visit.is_replaced:
            return
        holder = visit.unit.roots[0] if visit.unit else visit
        harvest = Harvest(visit.job.key, passed, stopped, holder.job.id, may_repeat=True)
        has_given_all = not (is_cut_off or result.is_interrupted or result.is_unchanged)
        if visit.job.role is Role.CONCLUSION:  # a later run's takes the place of this one's
            harvest.key = Role.CONCLUSION
        else:
            has_given_all &= result.outcome is not None and result.outcome.is_final
        harvest.is_complete = has_given_all
        self._harvests.append(harvest)
        self.flush()

    def withdraw(self, key: str) -> None:
        """Take out the items of a visit that another stands for."""
        if self._is_open:
            self._harvests.append(Harvest(key, may_repeat=True))
            self.flush()

    def replace_changes(self, part: int, rows: list[dict[str, Any]]) -> None:
        """They take the place of the round's earlier rows of that part."""
        records = [f"{changes.MARK} {self._output.recorder.encode(row)}" for row in rows]
        self._harvests.append(Harvest(f"changes {part}", records, may_repeat=True))
        self.flush()

    async def write_changes(self, before: Work, after: Work) -> None:
        """Once the other feeds are written. `before` journals them."""
        self._is_following = False
        await self._output.write_changes(before, after)
        self._is_following = True

    def flush(self) -> None:
        """See to it that a batch is written, if there are items for one."""
        if self._harvests:
            self._ledger.write()

    async def close(self) -> None:
        """Write the feeds out. A second call adds what has come since, if anything."""
        if self._is_open:
            await self._output.close()
        elif self._stock and (error := await self._stock.close()):
            self._ledger.fail(error)

    def check_stock_feeds(self) -> None:
        """Those of a crawl that was stopped are completed only after it has closed."""
        if self._stock and self._stock.error:
            self._ledger.fail(self._stock.error)

    def note_start_item(self, item: Any) -> None:
        """Every run yields it again. Call this in the task that hands it to the pipelines."""
        if self._is_open:
            mark = blake2b(self._output.recorder.encode(item).encode(), digest_size=16).hexdigest()
            _start_key.set([f"start {next(self._start_numbers)} {mark}"])

    async def _on_opened(self) -> None:
        await self._output.open(is_shared=bool(self._ledger.shared), inherits=self._inherits)

    def _on_scraped(self, item: Any, response: Response | Failure | None) -> None:
        visit = self._visit_of(response)
        try:
            record = self._output.recorder.record(item)
        except Exception as error:
            logger.exception("No feed gets this item of %s", visit.job.url if visit else "start()")
            self._crawler.stats.inc_value("htmlq/feeds/unwritten_items")
            if visit and visit.job.host:
                message = f"An item cannot be journalled: {exception_text(error)}"
                visit.fail(Finding(ERROR, visit.job.url, None, message), Outcome.FAILED)
            return
        if visit:
            visit.result.items.append(record)
            return
        if response is None and (keys := _start_key.get(None)):
            self._harvests.append(Harvest(keys.pop(), [record], may_repeat=True, is_once=True))
        else:
            self._harvests.append(Harvest(token_hex(), [record]))
        self._engine.call_later(self, _GATHERING, self.flush)

    def _on_stopped(self, item: Any, response: Response | Failure | None) -> None:
        if visit := self._visit_of(response):
            visit.result.stopped_items.append(item)

    async def _fill(self, batch: Batch) -> None:
        harvests, self._harvests = self._harvests, []
        if harvests:
            batch.additions = await self._output.recorder.additions(harvests)
        if batch.additions and self._is_following:
            self._output.follow()
