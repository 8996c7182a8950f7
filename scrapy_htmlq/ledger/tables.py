"""The records that a crawl keeps beside its requests. Each kind is declared where it is used."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from scrapy_htmlq.ledger.findings import Finding
from scrapy_htmlq.ledger.store.protocol import NEWS, to_json

Value = TypeVar("Value")


def _as_it_is(value: Any) -> Any:
    return value


@dataclass(frozen=True, slots=True)
class Table(Generic[Value]):
    """One kind of record. Its name, and what `dump` gives, are part of the stored format."""

    name: str
    load: Callable[[Any], Value]
    """From what JSON holds."""
    dump: Callable[[Value], Any] = _as_it_is
    shelf: str = "notes"
    """A table can be listed only if it has a shelf to itself."""

    def place(self, key: str) -> tuple[str, str]:
        return self.shelf, f"{self.name} {key}" if key else self.name

    def encode(self, value: Value) -> str:
        dumped = self.dump(value)
        return to_json([self.name, dumped] if self.shelf == NEWS else dumped)

    def decode(self, text: str | None) -> Value | None:
        dumped = json.loads(text or "null")
        if dumped is None:
            return None
        return self.load(dumped[1] if self.shelf == NEWS else dumped)


FINDINGS: Table[list[Finding]] = Table(
    "findings",
    lambda records: list(map(Finding.from_dict, records)),
    lambda findings: [finding.to_dict() for finding in findings],
    shelf="findings",
)
"""Those of each job's last visit, by its key."""
SITES: Table[str] = Table("site", str, shelf=NEWS)
"""The hosts that a SiteSpider counts as local, each by itself."""
STARTED: Table[bool] = Table("started", bool)
"""Whether a start request has given a page."""
SPIDER: Table[str] = Table("spider", str)
"""The name of the spider whose crawl it is. Crawls that were begun before format 3 have none."""
WAS_FORMAT_1: Table[bool] = Table("was format 1", bool)
"""Such a crawl has items in its feeds that are not in its journal."""
