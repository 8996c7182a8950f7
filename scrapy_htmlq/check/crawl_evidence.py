"""A check's evidence in the store of a crawl."""

from __future__ import annotations

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from scrapy_htmlq.check.evidence import Doubt, Hop, Skip
from scrapy_htmlq.check.fragments import Anchors, element_named
from scrapy_htmlq.ledger.findings import (
    BROKEN_LINK,
    ERROR,
    LIMIT,
    REDIRECT,
    Finding,
    Place,
    Referrer,
)
from scrapy_htmlq.ledger.job import Role
from scrapy_htmlq.web.redirects import REDIRECT_STATUSES
from scrapy_htmlq.web.urls import host_of, http_url

if TYPE_CHECKING:
    from scrapy_htmlq.check.made_up_urls import MadeUpUrls
    from scrapy_htmlq.spiders.links.graph import LinkGraph
    from scrapy_htmlq.spiders.links.scope import Scope
    from scrapy_htmlq.spiders.queue.frontier import Frontier


class CrawlEvidence:
    """Writes what a crawl's ledger and link graph lack, and reads all three for the conclusion."""

    def __init__(
        self,
        frontier: Frontier,
        graph: LinkGraph,
        scope: Scope,
        made_up: MadeUpUrls,
        *,
        external: bool,
        max_redirects: int,
    ) -> None:
        self._frontier, self._store, self._graph = frontier, frontier.store, graph
        self._scope, self._made_up = scope, made_up
        self._external, self._max_redirects = external, max_redirects

    def add_anchors(self, url: str, anchors: Anchors) -> None:
        self._frontier.write().notes[f"anchors {self._graph.key_of(url)}"] = anchors.to_json()

    def add_doubts(self, url: str, doubts: dict[str, list[Place]]) -> None:
        self._graph.links_of(url).update(doubts)

    def add_redirects_fragment(self, url: str, target: str, fragment: str) -> None:
        key_of = self._graph.key_of
        self._frontier.write().notes[f"redirect's fragment {key_of(url)}"] = True
        if self.is_local(url) and (name := element_named(fragment)):
            self.add_doubts(url, {Doubt.FRAGMENT.about(f"{key_of(target)}#{name}"): [(None, "")]})

    async def findings(self) -> AsyncIterator[Finding]:
        loops: set[frozenset[str]] = set()
        async for record in self._records():
            finding = replace(Finding(**record), referrers=())
            if finding.kind == REDIRECT:
                hops = await self.hops_from(finding.url)
                if hops and await self._made_up.is_missing_redirect(finding.url, hops[0]):
                    message = f"Soft 404: like a made-up URL, it redirects to {hops[0].target}"
                    finding = replace(finding, kind=BROKEN_LINK, message=message)
            elif finding.status in REDIRECT_STATUSES and (
                loop := frozenset(await self._graph.loop_through(finding.url, self._max_redirects))
            ):
                if loop in loops:  # each of its URLs may have met it
                    continue
                loops.add(loop)
            yield finding
        async for finding in self._made_up.copies(self.targets()):
            yield finding

    async def unchecked(self) -> AsyncIterator[str]:
        """The site's own URLs that were neither checked in full nor found broken. Some repeat."""
        async for record in self._records():
            if record["kind"] in (LIMIT, ERROR) and self.is_local(record["url"]):
                yield record["url"]
        async for entry in self._store.kept():
            is_broken = any(record["kind"] == BROKEN_LINK for record in entry.findings)
            if not is_broken and self.is_local(entry.job.url):
                yield entry.job.url
        async for job in self._store.due_jobs():
            if job.role is not Role.CONCLUSION and self.is_local(job.url):
                yield job.url

    def targets(self) -> AsyncIterator[str]:
        return self._graph.targets()

    async def links_to(self, target: str) -> tuple[Referrer, ...]:
        return await self._graph.links_to([target])

    def key_of(self, url: str) -> str:
        return self._graph.key_of(url)

    async def referrers(self, url: str) -> tuple[Referrer, ...]:
        return await self._graph.referrers(url)

    async def hops_from(self, url: str) -> list[Hop]:
        hops = []
        for status, target in await self._graph.redirects_from(url, self._max_redirects):
            has_fragment = await self._store.note(f"redirect's fragment {self.key_of(url)}")
            hops.append(Hop(status, url := target, bool(has_fragment)))
        return hops

    async def is_redirected_to(self, url: str) -> bool:
        return await self._graph.is_redirected_to(url)

    async def anchors(self, url: str) -> Anchors | None:
        note = await self._store.note(f"anchors {self.key_of(url)}")
        return None if note is None else Anchors.from_json(note)

    def is_local(self, url: str) -> bool:
        return bool(http_url(url)) and self._scope.is_local(host_of(url))

    def why_skipped(self, url: str) -> Skip | None:
        if self.is_local(url):
            return Skip.DENIED if self._scope.why_out(url) else None
        if not self._external:
            return Skip.REMOTE
        return Skip.DENIED if self._scope.denies(url) else None

    async def _records(self) -> AsyncIterator[dict[str, Any]]:
        await self._frontier.flush()
        async for record in self._store.findings():
            yield record
        async for entry in self._store.kept():
            for record in entry.findings:
                yield record
