"""From the items that pass the pipelines to additions to the journal."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from scrapy_htmlq.feeds.feed import Feed
from scrapy_htmlq.feeds.items import ItemCodec
from scrapy_htmlq.feeds.merging import merge
from scrapy_htmlq.feeds.spans import Spans
from scrapy_htmlq.ledger.store.journal import Addition, Journal, pages_of
from scrapy_htmlq.ledger.store.records import to_json


@dataclass(slots=True)
class Harvest:
    """The items of one visit, as the pipelines are done with them."""

    key: str
    """The same for every visit to the page."""
    passed: list[str] = field(default_factory=list)
    """As the journal keeps them."""
    stopped: list[Any] = field(default_factory=list)
    """Those that a pipeline dropped, or raised on."""
    job_id: int | str | None = None
    is_complete: bool = True
    """Whether the page gave all that it has."""
    may_repeat: bool = False
    """Whether the page may be visited again."""
    is_once: bool = False
    """If an earlier visit has given items, those stand."""


class Recorder:
    """Gives each visit's items their positions, and merges them with an earlier visit's."""

    def __init__(self, journal: Journal, codec: ItemCodec, feeds: Sequence[Feed]) -> None:
        self._journal, self._codec, self._feeds = journal, codec, feeds
        self._free = 0

    def record(self, item: Any) -> str:
        """An item as the journal keeps it: the verdicts of the filters, a space, and the item."""
        return f"{''.join(feed.verdict(item) for feed in self._feeds)} {self._codec.encode(item)}"

    def encode(self, item: Any) -> str:
        """An item that is only to be compared with others."""
        try:
            return to_json([self._codec.dump(item), {}])
        except Exception:  # that is reported if it comes to be recorded
            return "null"

    async def additions(self, harvests: Sequence[Harvest]) -> list[Addition]:
        """For one batch. The one before must have been committed."""
        self._free = self._free or await self._journal.first_free()
        found = await self._journal.provisional({harvest.key for harvest in harvests})
        earlier = {key: await self._read(positions) for key, positions in found.items()}
        return [
            self._addition(harvest, earlier.setdefault(harvest.key, {}))
            for harvest in harvests
            if (not harvest.is_once if earlier.get(harvest.key) else harvest.passed)
        ]

    def _addition(self, harvest: Harvest, standing: dict[int, str]) -> Addition:
        """`standing` has the key's items by position, and is brought up to date."""
        items, withdrawn, earlier = harvest.passed, [], list(standing)
        if standing:
            merger = merge(
                [_item_of(record) for record in standing.values()],
                [_item_of(record) for record in items],
                list(map(self.encode, harvest.stopped)),
                is_complete=harvest.is_complete,
            )
            items = [items[index] for index in merger.added]
            withdrawn = [earlier[index] for index in merger.withdrawn]
            for position in withdrawn:
                del standing[position]
        first, self._free = self._free, self._free + len(items)
        if harvest.may_repeat:
            standing.update(enumerate(items, first))
        else:
            standing.clear()
        provisional = list(standing)
        return Addition(harvest.key, harvest.job_id, earlier, first, items, withdrawn, provisional)

    async def _read(self, positions: list[int]) -> dict[int, str]:
        spans = Spans(range(position, position + 1) for position in positions)
        return {
            at: record
            async for page in pages_of(self._journal, spans)
            for at, record in page.items()
        }


def _item_of(record: str) -> str:
    return record.partition(" ")[2]
