"""From the items that pass the pipelines to entries for the journal."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from scrapy_htmlq.spiders.feeds.feed import Feed
from scrapy_htmlq.spiders.feeds.items import ItemCodec
from scrapy_htmlq.spiders.feeds.journal import Entry, Harvest, Journal, pages_of
from scrapy_htmlq.spiders.feeds.merging import merge
from scrapy_htmlq.spiders.feeds.spans import Spans


class Recorder:
    """Gives each visit's items their positions, and merges them with an earlier visit's."""

    def __init__(
        self, journal: Journal, codec: ItemCodec, feeds: Sequence[Feed], first_free: int
    ) -> None:
        self._journal, self._codec, self._feeds = journal, codec, feeds
        self._free = first_free

    def record(self, item: Any) -> str:
        """An item as the journal keeps it: the verdicts of the filters, a space, and the item."""
        return f"{''.join(feed.verdict(item) for feed in self._feeds)} {self._codec.encode(item)}"

    async def entries(self, harvests: Sequence[Harvest]) -> list[Entry]:
        """For one batch. The one before must have been committed."""
        found = await self._journal.provisional({harvest.key for harvest in harvests})
        earlier = {key: await self._read(positions) for key, positions in found.items()}
        return [
            self._entry(harvest, earlier.setdefault(harvest.key, {}))
            for harvest in harvests
            if harvest.passed or earlier.get(harvest.key)
        ]

    def _entry(self, harvest: Harvest, standing: dict[int, str]) -> Entry:
        """`standing` has the key's items by position, and is brought up to date."""
        items, withdrawn, positions = harvest.passed, [], list(standing)
        if standing:
            merger = merge(
                [_item_of(record) for record in standing.values()],
                [_item_of(record) for record in items],
                self._encode_all(harvest.stopped),
                is_complete=harvest.is_complete,
            )
            items = [items[index] for index in merger.added]
            withdrawn = [positions[index] for index in merger.withdrawn]
            for position in withdrawn:
                del standing[position]
        first, self._free = self._free, self._free + len(items)
        if harvest.may_repeat:
            standing.update(enumerate(items, first))
        else:
            standing.clear()
        return Entry(harvest.key, harvest.job_id, positions, first, items, withdrawn, [*standing])

    async def _read(self, positions: list[int]) -> dict[int, str]:
        spans = Spans(range(position, position + 1) for position in positions)
        return {
            at: record
            async for page in pages_of(self._journal, spans)
            for at, record in page.items()
        }

    def _encode_all(self, items: list[Any]) -> list[str]:
        encoded = ["null"] * len(items)
        for index, item in enumerate(items):
            with suppress(Exception):  # no feed was to get it
                encoded[index] = self._codec.encode(item)
        return encoded


def _item_of(record: str) -> str:
    return record.partition(" ")[2]
