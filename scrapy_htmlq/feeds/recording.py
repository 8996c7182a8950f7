"""From the items that pass the pipelines to additions to the journal."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from scrapy_htmlq.feeds import changes
from scrapy_htmlq.feeds.feed import Feed
from scrapy_htmlq.feeds.items import ItemCodec, item_key
from scrapy_htmlq.feeds.manifest import Spans
from scrapy_htmlq.ledger.job import digest
from scrapy_htmlq.ledger.store.journal import BLANK, Addition, Journal, pages_of

_ORIGIN = "@"  # after a record's verdicts, it comes before the digest of the job that gave the item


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
    """Gives each visit's items their positions, and decides which of an earlier visit's stay."""

    def __init__(
        self, journal: Journal, codec: ItemCodec, feeds: Sequence[Feed], key_fields: Sequence[str]
    ) -> None:
        self._journal, self._codec, self._feeds = journal, codec, feeds
        self._key_fields = key_fields
        self._free = 0

    def record(self, item: Any) -> str:
        """An item as the journal keeps it: the verdicts of the filters, a space, and the item."""
        return f"{''.join(feed.verdict(item) for feed in self._feeds)} {self._codec.encode(item)}"

    def encode(self, item: Any) -> str:
        """An item that is only to be compared with others."""
        try:
            return self._codec.encode(item, is_kept=False)
        except Exception:  # that is reported if it comes to be recorded
            return "null"

    async def additions(self, harvests: Sequence[Harvest]) -> list[Addition]:
        """For one batch. The one before must have been committed."""
        self._free = self._free or await self._journal.first_free()
        found = await self._journal.provisional({harvest.key for harvest in harvests})
        spans = Spans(range(at, at + 1) for positions in found.values() for at in positions)
        records: dict[int, str] = {}
        async for page in pages_of(self._journal, spans):
            records |= page
        earlier = {key: {at: records[at] for at in positions} for key, positions in found.items()}
        return [
            self._addition(harvest, earlier.setdefault(harvest.key, {}))
            for harvest in harvests
            if (not harvest.is_once if earlier.get(harvest.key) else harvest.passed)
        ]

    def _addition(self, harvest: Harvest, standing: dict[int, str]) -> Addition:
        """`standing` has the key's items by position, and is brought up to date."""
        earlier = list(standing)
        items, withdrawn = self._merge(standing, harvest) if standing else (harvest.passed, [])
        for position in withdrawn:
            del standing[position]
        origin = f"{_ORIGIN}{digest(harvest.key)} "
        items = [record.replace(" ", origin, 1) for record in items]
        first, self._free = self._free, self._free + len(items)
        if harvest.may_repeat:
            standing.update(enumerate(items, first))
        else:
            standing.clear()
        provisional = list(standing)
        return Addition(harvest.key, harvest.job_id, earlier, first, items, withdrawn, provisional)

    def _merge(self, standing: dict[int, str], harvest: Harvest) -> tuple[list[str], list[int]]:
        """The visit's items that the journal lacks, and the earlier ones that give way.

        An item that comes again unchanged stays where it is, and one with the same key is replaced.
        After a complete visit the others go too, unless a pipeline stopped them this time.
        """
        left = {at: record for at, record in standing.items() if record != BLANK}
        withdrawn = [at for at in standing if at not in left]
        added = _pair(left, harvest.passed, _item_of)[1]
        withdrawn += _pair(left, added, self._key_of)[0]
        if harvest.is_complete and left:
            stopped = [f" {self.encode(item)}" for item in harvest.stopped]
            stopped = _pair(left, _pair(left, stopped, _item_of)[1], self._key_of)[1]
            may_be_stopped = _duplicate_test(stopped, harvest.passed, self._key_fields)
            withdrawn += [at for at, record in left.items() if not may_be_stopped(record)]
        return added, withdrawn

    def _key_of(self, record: str) -> str | None:
        if not self._key_fields:
            return None
        try:
            return item_key(self._codec.decode(_item_of(record))[0], self._key_fields)
        except Exception:  # the feeds report an item that cannot be read
            return None


async def items_in(journal: Journal) -> AsyncIterator[list[tuple[str, str]]]:
    """Those of all workers, a few at a time, each after its origin. Format 2 kept no origins."""
    async for page in pages_of(journal, await journal.whole()):
        parts = (r.partition(" ") for r in page.values() if r and not r.startswith(changes.MARK))
        yield [(head.partition(_ORIGIN)[2], item) for head, _, item in parts]


def _pair(
    left: dict[int, str], records: Sequence[str], identity: Callable[[str], str | None]
) -> tuple[list[int], list[str]]:
    """Take out of `left` one item for each record of its identity.

    Gives their positions, and the records that found none.
    """
    places = defaultdict(list)
    for at, record in left.items():
        places[identity(record)].append(at)
    places.pop(None, None)
    paired, unpaired = [], []
    for record in records:
        if same := places.get(identity(record)):
            paired.append(same.pop())
            del left[paired[-1]]
        else:
            unpaired.append(record)
    return paired, unpaired


def _duplicate_test(
    stopped: Sequence[str], passed: Sequence[str], key_fields: Sequence[str]
) -> Callable[[str], bool]:
    """Whether a pipeline may have stopped one of these items as a duplicate of an earlier one.

    The two need not be equal: a time stamp differs, and later pipelines change an item. But they
    share the values that the pipeline went by, and no item that it has passed has all of those.
    """
    if not stopped:
        return lambda _: False
    cleared = list(map(_values_of, passed))
    suspects = [
        {pair for pair in values if pair[0] in key_fields} or values
        for values in map(_values_of, stopped)
    ]

    @cache
    def may_identify(shared: frozenset[tuple[str, str]]) -> bool:
        return bool(shared) and not any(shared <= values for values in cleared)

    def test(record: str) -> bool:
        texts = {text for _, text in _values_of(record)}
        shared = (frozenset(pair for pair in values if pair[1] in texts) for values in suspects)
        return any(map(may_identify, shared))

    return test


def _values_of(record: str) -> set[tuple[str, str]]:
    """Each plain value in an item as text, after the name of its field."""

    def walk(name: str, value: Any) -> Iterator[tuple[str, str]]:
        if isinstance(value, dict):
            for pair in value.items():
                yield from walk(*pair)
        elif isinstance(value, list):
            for part in value:
                yield from walk(name, part)
        elif name and value is not None:
            yield name, str(value).strip().casefold()

    return set(walk("", json.loads(_item_of(record))))


def _item_of(record: str) -> str:
    return record.partition(" ")[2]
