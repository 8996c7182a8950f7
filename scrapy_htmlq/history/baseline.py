"""The last known state of each item, as records of the ledger. Their form is a stored format."""

from __future__ import annotations

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from secrets import token_hex
from typing import TYPE_CHECKING, Any, NamedTuple

from scrapy_htmlq.history.items import Fields
from scrapy_htmlq.ledger.store import StateError
from scrapy_htmlq.ledger.store.protocol import to_json
from scrapy_htmlq.ledger.tables import Table

if TYPE_CHECKING:
    from scrapy_htmlq.history.comparison import Comparison
    from scrapy_htmlq.ledger.ledger import Ledger

Rows = list[Sequence[str]]

_CHUNK = 256 * 1024  # characters
_LEVEL = 1


class Baseline(NamedTuple):
    """Where one is kept. Each has a shelf of its own, so it counts only once it is whole."""

    shelf: str
    item_chunks: int
    step_chunks: int
    fields: Fields
    """Those by which its keys and digests were made."""

    @classmethod
    def from_json(cls, record: list[Any]) -> Baseline:
        shelf, item_chunks, step_chunks, fields = record
        return cls(shelf, item_chunks, step_chunks, Fields(*fields))

    @classmethod
    async def write(cls, ledger: Ledger, comparison: Comparison, fields: Fields) -> Baseline:
        shelf = f"baseline-{token_hex(4)}"
        items = await _write(ledger, _table("items", shelf), comparison.baseline())
        steps = await _write(ledger, _table("steps", shelf), comparison.lineage())
        return cls(shelf, items, steps, fields)

    def items(self, ledger: Ledger) -> AsyncIterator[Rows]:
        return _read(ledger, _table("items", self.shelf), self.item_chunks)

    def steps(self, ledger: Ledger) -> AsyncIterator[Rows]:
        return _read(ledger, _table("steps", self.shelf), self.step_chunks)

    def delete(self, ledger: Ledger) -> None:
        for name, count in ("items", self.item_chunks), ("steps", self.step_chunks):
            for number in range(count):
                ledger.put(_table(name, self.shelf), str(number), None)


def _table(name: str, shelf: str) -> Table[Rows]:
    return Table(
        name,
        lambda text: json.loads(zlib.decompress(b64decode(text))),
        lambda rows: b64encode(zlib.compress(to_json(rows).encode(), _LEVEL)).decode(),
        shelf,
    )


async def _write(ledger: Ledger, table: Table[Rows], rows: Iterable[Sequence[str]]) -> int:
    count = 0
    for count, chunk in enumerate(_chunks(rows), 1):
        ledger.put(table, str(count - 1), chunk)
        await ledger.flush()
    return count


async def _read(ledger: Ledger, table: Table[Rows], count: int) -> AsyncIterator[Rows]:
    for number in range(count):
        if (rows := await ledger.get(table, str(number))) is None:
            raise StateError(f"Part of the last round's items is lost: {ledger.how_to_restart}.")
        yield rows


def _chunks(rows: Iterable[Sequence[str]]) -> Iterator[Rows]:
    chunk, size = [], 0
    for row in rows:
        chunk.append(row)
        if (size := size + sum(map(len, row))) >= _CHUNK:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
