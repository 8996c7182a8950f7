"""What `scrapy-htmlq crawl` made of each page. It is part of the crawl's state."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import DeferredLock

from scrapy_htmlq.dom import resolve
from scrapy_htmlq.dom.content.markdown_draft import as_destination
from scrapy_htmlq.history.rounds import known_keys
from scrapy_htmlq.ledger.tables import Table, Value

if TYPE_CHECKING:
    from scrapy_htmlq.ledger.ledger import Ledger

_MOST_UNWRITTEN = 2000


class Fate(StrEnum):
    """Whether a page gave a row, and why not. The values are stored."""

    WRITTEN = "written"
    DUPLICATE = "duplicate"
    UNMATCHED = "unmatched"
    """The selector or the wrapper found nothing on it."""


class PageRecord(NamedTuple):
    """The last reading of a page."""

    fate: Fate
    digest: str = ""
    """Of its Markdown."""
    noindex: bool = False
    is_shell: bool = False
    key: str = ""
    """Of its request, if it was written."""


@dataclass
class Tally:
    """The pages of all runs."""

    fates: Counter[Fate] = field(default_factory=Counter)
    shells: int = 0


def _load(values: list[Any]) -> PageRecord:
    return PageRecord(Fate(values[0]), *values[1:])


_PAGES: Table[PageRecord] = Table("page", _load, shelf="crawl pages")
"""By URL."""
_ORIGINALS: Table[str] = Table("original", str, shelf="crawl originals")
"""By the digest of some Markdown, the URL that it was written for."""


class PageRecords:
    """A record is committed no later than its page's outcome, so it holds through a kill."""

    def __init__(
        self, ledger: Ledger, withdraw: Callable[[str, str], Awaitable[None]] | None = None
    ) -> None:
        """`withdraw` takes back the page with a URL and a key."""
        self._ledger, self._withdraw = ledger, withdraw
        self._last_round: set[int] | None = None
        self._unwritten: dict[tuple[str, str], Any] = {}
        self._lock = DeferredLock()

    async def add(
        self,
        url: str,
        markdown: str,
        *,
        noindex: bool = False,
        is_shell: bool = False,
        key: str = "",
    ) -> Fate:
        """Say whether a page is to be written. One that is read again is no copy of itself."""
        digest = _digest(url, markdown)
        await maybe_deferred_to_future(self._lock.acquire())
        try:
            first = await self._get(_ORIGINALS, digest)
            original = await self._get(_PAGES, first) if first and first != url else None
            # An index leaves out a page with noindex, which therefore cannot stand for one without.
            is_copy = original and original.digest == digest and noindex >= original.noindex
            if is_copy and first and original and noindex == original.noindex:
                is_copy = not await self._takes_its_place(url, first, original)
            fate = Fate.DUPLICATE if is_copy else Fate.WRITTEN
            if not is_copy:
                self._put(_ORIGINALS, digest, url)
            self._put(
                _PAGES, url, PageRecord(fate, digest, noindex, is_shell, "" if is_copy else key)
            )
            if len(self._unwritten) > _MOST_UNWRITTEN:
                await self._ledger.flush()
                self._unwritten.clear()
            return fate
        finally:
            self._lock.release()

    def add_other(self, url: str, fate: Fate, *, is_shell: bool) -> None:
        """For a page that gave no Markdown."""
        self._unwritten.pop((_PAGES.name, url), None)
        self._ledger.put(_PAGES, url, PageRecord(fate, is_shell=is_shell))

    async def was_known(self, url: str) -> bool:
        """Whether earlier rounds have left an item for a page."""
        if self._last_round is None:
            self._last_round = {hash(key) async for key in known_keys(self._ledger)}
        return hash(url) in self._last_round

    async def _takes_its_place(self, url: str, first: str, original: PageRecord) -> bool:
        """The page of the last round stays the original, or it would count as removed."""
        if not self._withdraw or not await self.was_known(url) or await self.was_known(first):
            return False
        await self._withdraw(first, original.key)
        self._put(_PAGES, first, original._replace(fate=Fate.DUPLICATE, key=""))
        return True

    def _put(self, table: Table[Value], key: str, value: Value) -> None:
        self._unwritten[table.name, key] = value
        self._ledger.put(table, key, value)

    async def _get(self, table: Table[Value], key: str) -> Value | None:
        return self._unwritten.get((table.name, key)) or await self._ledger.get(table, key)


async def tally_of(ledger: Ledger) -> Tally:
    await ledger.flush()
    tally = Tally()
    async for record in ledger.values(_PAGES):
        tally.fates[record.fate] += 1
        tally.shells += record.is_shell
    return tally


def _digest(url: str, markdown: str) -> str:
    """Links within a page are absolute, and so differ between two addresses of it.

    A page with no Markdown is no copy of another: its title and the like are all that it has.
    """
    text = markdown.replace(as_destination(resolve("#", url) or f"{url}#"), "#") or f"\0{url}"
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()
