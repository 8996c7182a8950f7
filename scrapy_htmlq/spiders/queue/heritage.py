"""The meta that a start request hands down to all that it leads to."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any

from scrapy import Request, Spider

from scrapy_htmlq.ledger.findings import ERROR
from scrapy_htmlq.ledger.outcome import Refusal
from scrapy_htmlq.spiders.queue.frontier import Frontier
from scrapy_htmlq.spiders.queue.identity import digest
from scrapy_htmlq.spiders.queue.serializing import Unstorable, dump_request, load_request
from scrapy_htmlq.spiders.queue.visit import Visit

_REMEMBERED = 1000
_FIRST = "first start"


class Heritage:
    """Keeps each start request's meta under a name, which its descendants carry.

    The name comes from the URL, so a resumed crawl uses today's meta, such as a new proxy. The
    empty name stands for the crawl's first start request.
    """

    def __init__(self, frontier: Frontier, spider: Spider) -> None:
        self._frontier = frontier
        self._spider = spider
        self._first: str | None = None
        self._recent: OrderedDict[str, dict[str, Any]] = OrderedDict()
        self._pinned: dict[str, dict[str, Any]] = {}

    async def open(self) -> None:
        self._first = await self._frontier.store.note(_FIRST)

    def hand_down(self, url: str, meta: dict[str, Any]) -> str:
        """Keep a start request's own meta, and return its name."""
        name, batch = digest(url.encode()), self._frontier.write()
        if self._first is None:
            self._first = batch.notes[_FIRST] = name
        if name != self._first and _are_equal(meta, self._pinned.get(self._first)):
            return ""
        try:
            record = dump_request(Request(url, meta=meta), self._spider)
        except Unstorable:
            record = None
        batch.notes[f"heritage {name}"] = record
        if record is None or name == self._first:
            self._pinned[name] = meta
        else:
            self._remember(name, meta)
        return "" if name == self._first else name

    async def pass_to(self, visit: Visit) -> Refusal | None:
        """Give a visit its meta. Refuses rather than let a request go without, say, its proxy."""
        if (name := visit.job.heritage or self._first) is None:
            return None
        meta = self._pinned.get(name, self._recent.get(name))
        if meta is None:
            await self._frontier.flush()
            record = await self._frontier.store.note(f"heritage {name}")
            try:
                meta = load_request(record, self._spider).meta
            except Exception:
                why = "the meta of its start request was not stored, and start() has not given it"
                return Refusal(ERROR, f"Not requested: {why}")
            self._remember(name, meta)
        visit.inherited = meta
        return None

    def _remember(self, name: str, meta: dict[str, Any]) -> None:
        self._recent[name] = meta
        if len(self._recent) > _REMEMBERED:
            self._recent.popitem(last=False)


def _are_equal(meta: dict[str, Any], other: dict[str, Any] | None) -> bool:
    try:
        return meta == other
    except ValueError:  # arrays have no single truth value
        return False
