"""The meta that a start request hands down to all that it leads to."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any

from scrapy import Request, Spider

from scrapy_htmlq.ledger.findings import ERROR
from scrapy_htmlq.ledger.job import Role
from scrapy_htmlq.ledger.ledger import Ledger
from scrapy_htmlq.ledger.outcome import Refusal
from scrapy_htmlq.ledger.requests import Unstorable, dump_request, load_request
from scrapy_htmlq.ledger.store.protocol import NEWS
from scrapy_htmlq.ledger.tables import Table
from scrapy_htmlq.ledger.visit import Visit

_REMEMBERED = 1000
_NO_URL = "data:,"
_FIRST: Table[str] = Table("first start", str)
_META: Table[dict[str, Any]] = Table("heritage", dict)
"""By its name, as that of a stored request."""
_OF_SITES: Table[tuple[str, str]] = Table("site meta", tuple, shelf=NEWS)
"""A site, and the name of the meta of the first start request that reached it."""


class StartMeta:
    """Keeps each start request's meta under a name, which its descendants carry.

    The name comes from the request, so a resumed crawl uses today's meta, such as a new proxy. The
    empty name stands for the crawl's first start request.
    """

    def __init__(self, ledger: Ledger, spider: Spider) -> None:
        self._ledger = ledger
        self._spider = spider
        self._first: str | None = None
        self._recent: OrderedDict[str, dict[str, Any]] = OrderedDict()
        self._pinned: dict[str, dict[str, Any]] = {}
        self._of_sites: dict[str, str] = {}
        ledger.watch(_OF_SITES, lambda pair: self._of_sites.update([pair]))

    async def open(self) -> None:
        self._first = await self._ledger.get(_FIRST)

    def hand_down(self, name: str, meta: dict[str, Any]) -> str:
        """Keep a start request's own meta, and return the name to carry."""
        if self._first is None:
            self._first = name
            self._ledger.put(_FIRST, "", name)
        if name != self._first and _are_equal(meta, self._pinned.get(self._first)):
            return ""
        try:
            record = dump_request(Request(_NO_URL, meta=meta), _NO_URL, self._spider)
        except Unstorable:
            record = None
        self._ledger.put(_META, name, record)
        if record is None or name == self._first:
            self._pinned[name] = meta
        else:
            self._remember(name, meta)
        return "" if name == self._first else name

    def note_site(self, host: str, name: str) -> None:
        if host not in self._of_sites:
            self._of_sites[host] = name
            self._ledger.put(_OF_SITES, host, (host, name))

    async def pass_to(self, visit: Visit) -> None:
        """Give a visit its meta. Raises Refusal rather than let it go without, say, its proxy."""
        job = visit.job
        if job.crosses_hosts and job.role in (Role.PAGE, Role.SITEMAP) and not job.is_start:
            job.start_meta = self._of_sites.get(job.host, job.start_meta)
        if (name := job.start_meta or self._first) is None:
            return
        meta = self._pinned.get(name, self._recent.get(name))
        if meta is None:
            await self._ledger.flush()
            meta = self._load(await self._ledger.get(_META, name))
            self._remember(name, meta)
        visit.inherited = meta

    def _load(self, record: dict[str, Any] | None) -> dict[str, Any]:
        why = "the meta of its start request was not stored, and start() has not given it"
        if record is None:
            raise Refusal(ERROR, f"Not requested: {why}")
        try:
            return load_request(record, _NO_URL, self._spider).meta
        except Exception:
            raise Refusal(ERROR, f"Not requested: {why}") from None

    def _remember(self, name: str, meta: dict[str, Any]) -> None:
        self._recent[name] = meta
        if len(self._recent) > _REMEMBERED:
            self._recent.popitem(last=False)


def _are_equal(meta: dict[str, Any], other: dict[str, Any] | None) -> bool:
    try:
        return meta == other
    except ValueError:  # arrays have no single truth value
        return False
