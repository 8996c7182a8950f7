"""A check's evidence in the store of a crawl."""

from __future__ import annotations

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import TYPE_CHECKING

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
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.tables import FINDINGS, Table
from scrapy_htmlq.web.redirects import REDIRECT_STATUSES
from scrapy_htmlq.web.urls import host_of, http_url

if TYPE_CHECKING:
    from scrapy_htmlq.check.made_up_urls import MadeUpUrls
    from scrapy_htmlq.ledger.ledger import Ledger
    from scrapy_htmlq.spiders.links.graph import LinkGraph
    from scrapy_htmlq.spiders.links.scope import Scope

_ANCHORS = Table("anchors", Anchors.from_json, Anchors.to_json)
_NAMES_FRAGMENT: Table[bool] = Table("redirect's fragment", bool)
"""The URLs that redirect to a fragment."""


class CrawlEvidence:
    """Writes what a crawl's ledger and link graph lack, and reads all three for the conclusion."""

    def __init__(
        self,
        ledger: Ledger,
        graph: LinkGraph,
        scope: Scope,
        made_up: MadeUpUrls,
        *,
        external: bool,
        max_redirects: int,
    ) -> None:
        self._ledger, self._store, self._graph = ledger, ledger.store, graph
        self._scope, self._made_up = scope, made_up
        self._external, self._max_redirects = external, max_redirects

    def add_anchors(self, url: str, anchors: Anchors) -> None:
        self._ledger.put(_ANCHORS, self._graph.key_of(url), anchors)

    def add_doubts(self, url: str, doubts: dict[str, list[Place]]) -> None:
        self._graph.links_of(url).update(doubts)

    def add_redirects_fragment(self, url: str, target: str, fragment: str) -> None:
        key_of = self._graph.key_of
        self._ledger.put(_NAMES_FRAGMENT, key_of(url), True)
        if self.is_local(url) and (name := element_named(fragment)):
            self.add_doubts(url, {Doubt.FRAGMENT.about(f"{key_of(target)}#{name}"): [(None, "")]})

    async def findings(self) -> AsyncIterator[Finding]:
        loops: set[frozenset[str]] = set()
        async for finding in self._recorded():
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
        async for finding in self._recorded():
            if finding.kind in (LIMIT, ERROR) and self.is_local(finding.url):
                yield finding.url
        async for entry in self._store.kept():
            job = entry.job
            if entry.outcome.is_answer or not self.is_local(job.url):
                continue
            findings = await self._ledger.get(FINDINGS, job.key) or []
            # What the scope or robots.txt keeps out is not the check's to see.
            is_kept_out = not job.is_start and (findings or self._scope.why_out(job.url))
            is_broken = any(finding.kind == BROKEN_LINK for finding in findings)
            if not (is_broken or (entry.outcome is Outcome.EXCLUDED and is_kept_out)):
                yield job.url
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
            has_fragment = await self._ledger.get(_NAMES_FRAGMENT, self.key_of(url))
            hops.append(Hop(status, url := target, bool(has_fragment)))
        return hops

    async def is_redirected_to(self, url: str) -> bool:
        return await self._graph.is_redirected_to(url)

    async def anchors(self, url: str) -> Anchors | None:
        return await self._ledger.get(_ANCHORS, self.key_of(url))

    def is_local(self, url: str) -> bool:
        return bool(http_url(url)) and self._scope.is_local(host_of(url))

    def why_skipped(self, url: str) -> Skip | None:
        if self.is_local(url):
            return Skip.DENIED if self._scope.why_out(url) else None
        if not self._external:
            return Skip.REMOTE
        return Skip.DENIED if self._scope.denies(url) else None

    async def _recorded(self) -> AsyncIterator[Finding]:
        """Those of the visits, equal ones once."""
        await self._ledger.flush()
        met: set[int] = set()
        async for findings in self._ledger.values(FINDINGS):
            for finding in findings:
                if hash(finding) not in met:
                    met.add(hash(finding))
                    yield finding
