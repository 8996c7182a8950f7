"""Ties the items that leave the pipelines to their visits, and so to the store's batches."""

from __future__ import annotations

import logging
from contextvars import ContextVar
from itertools import count
from secrets import token_hex
from typing import TYPE_CHECKING, Any

from scrapy import signals

from scrapy_htmlq.feeds.errors import FeedError
from scrapy_htmlq.feeds.output import Output, take_over
from scrapy_htmlq.feeds.recording import Harvest
from scrapy_htmlq.ledger.findings import ERROR, Finding, exception_text
from scrapy_htmlq.ledger.job import Role
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store.migration import WAS_FORMAT_1
from scrapy_htmlq.spiders.queue.identity import digest

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.http import Response
    from twisted.python.failure import Failure

    from scrapy_htmlq.ledger.store import Batch
    from scrapy_htmlq.spiders.engine import Engine
    from scrapy_htmlq.spiders.queue.frontier import Frontier
    from scrapy_htmlq.spiders.queue.visit import Visit
    from scrapy_htmlq.spiders.queue.visits import Visits

logger = logging.getLogger(__name__)

_HAS_JOURNAL = "has journal"  # once a run has had a feed, one without must not leave a gap in it
_GATHERING = 0.05  # seconds for which items without a page wait for more

# Goes with an item of start() through the pipelines, which may replace it. It is taken out once.
_start_key: ContextVar[list[str]] = ContextVar("htmlq_start_key")


class Harvester:
    """Journals a visit's items in the batch that ends it. Without lasting state it does nothing."""

    _output: Output

    def __init__(
        self, crawler: Crawler, engine: Engine, frontier: Frontier, visits: Visits
    ) -> None:
        self._crawler, self._engine, self._frontier = crawler, engine, frontier
        self._visits = visits
        self._is_open = self._inherits = False
        self._harvests: list[Harvest] = []
        self._start_numbers = count()

    async def open(self) -> None:
        """Raises FeedError if Scrapy's feed extension cannot be taken over."""
        frontier, store = self._frontier, self._frontier.store
        if not store.durable:
            return
        try:
            extension = take_over(self._crawler)
        except FeedError as error:
            frontier.fail(error)
            raise
        self._inherits = bool(await store.note(WAS_FORMAT_1))
        if not await store.note(_HAS_JOURNAL):
            if not extension:
                return
            frontier.write().notes[_HAS_JOURNAL] = True
            if (pages := frontier.standing.entries[Outcome.PAGE]) and not self._inherits:
                logger.warning(
                    "No feed gets the items of the %d pages that were done in runs without a feed."
                    " To crawl them again, %s.",
                    *(pages, frontier.how_to_restart),
                )
        self._output = Output(self._crawler, extension, store.journal, frontier.fail)
        self._is_open = True
        frontier.before_commit, self._visits.on_ended = self._fill, self._on_ended
        connect = self._crawler.signals.connect
        connect(self._on_opened, signals.spider_opened)
        connect(self._on_scraped, signals.item_scraped)
        connect(self._on_stopped, signals.item_dropped)
        connect(self._on_stopped, signals.item_error)

    def flush(self) -> None:
        """See to it that a batch is written, if there are items for one."""
        if self._harvests:
            self._frontier.write()

    async def close(self) -> None:
        """Write the feeds out. A second call adds what has come since, if anything."""
        if self._is_open:
            await self._output.close()

    def note_start_item(self, item: Any) -> None:
        """Every run yields it again. Call this in the task that hands it to the pipelines."""
        if self._is_open:
            mark = digest(self._output.recorder.encode(item).encode())
            _start_key.set([f"start {next(self._start_numbers)} {mark}"])

    async def _on_opened(self) -> None:
        await self._output.open(is_shared=bool(self._frontier.shared), inherits=self._inherits)

    def _on_scraped(self, item: Any, response: Response | Failure | None) -> None:
        visit = self._visits.of_download(response)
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
        if visit := self._visits.of_download(response):
            visit.result.stopped_items.append(item)

    def _on_ended(self, visit: Visit, is_abandoned: bool) -> None:
        job, result, entry = visit.job, visit.result, visit.entry()
        harvest = Harvest(job.key, result.items, result.stopped_items, job.id)
        result.items, result.stopped_items = [], []
        is_cut_off = is_abandoned or result.is_interrupted
        if job.role is Role.CONCLUSION:  # a later run's takes the place of this one's
            harvest.key, harvest.may_repeat = Role.CONCLUSION, True
            harvest.is_complete = not is_cut_off
        else:
            is_replay = visit.step is not None and visit.step.is_replay  # its items are held back
            is_answer = entry is not None and entry.outcome.is_answer
            harvest.is_complete = is_answer and not (is_cut_off or is_replay)
            is_in_memory = job.id is None or visit.open_parts > 1
            harvest.may_repeat = is_cut_off or is_in_memory or bool(entry and not entry.is_final)
        self._harvests.append(harvest)
        self.flush()

    async def _fill(self, batch: Batch) -> None:
        harvests, self._harvests = self._harvests, []
        if harvests:
            batch.additions = await self._output.recorder.additions(harvests)
        if batch.additions:
            self._output.follow()
