"""Who links to what, and what redirects where."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable

from scrapy_htmlq.ledger.findings import Place, Referrer
from scrapy_htmlq.ledger.ledger import Ledger
from scrapy_htmlq.ledger.tables import Table

_HOPS: Table[tuple[int, str]] = Table("redirect", tuple)
"""The status and the target of each URL that redirects."""


class LinkGraph:
    """Records links and redirects in the store, and reads them back for findings."""

    def __init__(self, ledger: Ledger, key_of: Callable[[str], str]) -> None:
        self.key_of = key_of
        self._ledger = ledger
        self._store = ledger.store

    def links_of(self, page: str) -> dict[str, list[Place]]:
        """Where to record a page's links, by the keys of their targets."""
        return self._ledger.write().links.setdefault(page, {})

    def note_yield(self, page: str, url: str) -> None:
        self.links_of(page)[f"yielded {self.key_of(url)}"] = [(None, "")]

    def note_redirect(self, source: str, status: int | None, target: str) -> None:
        """Without a status, it leads referrers on but is no hop of a chain."""
        key = self.key_of(source)
        self._ledger.write().redirects[key] = self.key_of(target)
        if status:
            self._ledger.put(_HOPS, key, (status, target))

    def forget_redirect(self, source: str) -> None:
        self._ledger.put(_HOPS, self.key_of(source), None)

    async def targets(self) -> AsyncIterator[str]:
        await self._ledger.flush()
        async for target in self._store.targets():
            yield target

    async def referrers(self, url: str, *, direct: bool = False) -> tuple[Referrer, ...]:
        """The links found so far that lead to a URL, through redirects too unless `direct`."""
        if self._ledger.is_dirty:
            await self._ledger.flush()
        targets = [self.key_of(url)]
        met = set(targets)
        for target in () if direct else targets:
            sources = set(await self._store.redirects_to(target)) - met
            met |= sources
            targets += sources
        linking = await self.links_to(targets)
        pages = {referrer.url for referrer in linking}
        yielding = await self.links_to([f"yielded {target}" for target in targets])
        return (*linking, *(referrer for referrer in yielding if referrer.url not in pages))

    async def links_to(self, targets: list[str]) -> tuple[Referrer, ...]:
        found: list[Referrer] = []
        for target in targets:
            for page, places in (await self._store.links_to(target)).items():
                found += (Referrer(page, line, text) for line, text in places)
        return tuple(sorted(found, key=lambda referrer: (referrer.url, referrer.line or 0)))

    async def is_redirected_to(self, url: str) -> bool:
        return bool(await self._store.redirects_to(self.key_of(url)))

    async def redirects_from(self, url: str, most: int) -> list[tuple[int, str]]:
        """The known hops from a URL, as status and target. A loop ends on a URL met before."""
        hops: list[tuple[int, str]] = []
        met = set()
        key = self.key_of(url)
        while key not in met and len(hops) < most:
            met.add(key)
            if not (hop := await self._ledger.get(_HOPS, key)):
                break
            hops.append(hop)
            key = self.key_of(hop[1])
        return hops

    async def loop_through(self, url: str, most: int) -> list[str]:
        """The URLs of the redirect loop that a URL is on, ending with that one."""
        await self._ledger.flush()
        urls = [target for _, target in await self.redirects_from(url, most)]
        return urls if urls and self.key_of(urls[-1]) == self.key_of(url) else []
