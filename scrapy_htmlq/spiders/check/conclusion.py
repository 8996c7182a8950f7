"""A check's findings as they stand once all links are known."""

from __future__ import annotations

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from scrapy_htmlq.spiders.download.failures import REDIRECT_STATUSES
from scrapy_htmlq.spiders.findings import BROKEN_FRAGMENT, MARKUP, REDIRECT, Finding
from scrapy_htmlq.spiders.links.urls import HTTP

if TYPE_CHECKING:
    from scrapy_htmlq.dom import Node
    from scrapy_htmlq.spiders.links.extraction import PageLinks
    from scrapy_htmlq.spiders.links.graph import LinkGraph
    from scrapy_htmlq.spiders.queue.frontier import Frontier


def record_fragments(
    frontier: Frontier, graph: LinkGraph, url: str, root: Node, links: PageLinks
) -> None:
    """Store a page's anchors, and those of its links to fragments that may be broken."""
    anchors = {node.attr("id") for node in root.select("[id]")}
    anchors.update(node.attr("name") for node in root.select("a[name]"))
    page = graph.key_of(url)
    frontier.write().notes[f"anchors {page}"] = list(anchors)
    recorded = graph.links_of(url)
    for (target, written), places in links.fragments.items():
        target, written = graph.key_of(target), written.partition(":~:")[0]  # a text fragment
        fragment = unquote(written)
        # "#!" and "#/" start routes that a script handles.
        if not fragment or fragment.lower() == "top" or fragment.startswith(("!", "/")):
            continue
        if target != page or not {fragment, written} & anchors:
            recorded.setdefault(f"{target}#{written}", []).extend(places)


async def conclude(
    frontier: Frontier, graph: LinkGraph, max_redirects: int
) -> AsyncIterator[Finding]:
    """Each problem once, with all its referrers."""
    await frontier.flush()
    loops: set[frozenset[str]] = set()
    async for record in _records(frontier):
        finding = replace(Finding(**record), referrers=())
        if finding.kind == MARKUP:
            yield finding
        elif finding.kind == REDIRECT:
            if chain := await _chain(graph, finding, max_redirects):
                yield chain
        else:
            if finding.status in REDIRECT_STATUSES and (
                loop := frozenset(await graph.loop_through(finding.url, max_redirects))
            ):
                if loop in loops:  # each of its URLs may have met it
                    continue
                loops.add(loop)
            yield replace(finding, referrers=await graph.referrers(finding.url))
    async for finding in _broken_fragments(frontier, graph, max_redirects):
        yield finding


async def _records(frontier: Frontier) -> AsyncIterator[dict[str, Any]]:
    async for record in frontier.store.findings():
        yield record
    async for entry in frontier.store.kept():
        for record in entry.findings:
            yield record


async def _chain(graph: LinkGraph, finding: Finding, max_redirects: int) -> Finding | None:
    """The whole chain from a URL; None for one that is only a later hop, or leads nowhere."""
    hops = await graph.redirects_from(finding.url, max_redirects)
    if not hops or await graph.redirects_from(hops[-1][1], 1):
        return None
    referrers = await graph.referrers(finding.url, direct=True)
    if not referrers and await graph.is_redirected_to(finding.url):
        return None
    steps = ", then ".join(f"{status} to {target}" for status, target in hops)
    count = "Redirects" if len(hops) == 1 else f"{len(hops)} redirects"
    return replace(finding, message=f"{count}: {steps}", referrers=referrers)


async def _broken_fragments(
    frontier: Frontier, graph: LinkGraph, max_redirects: int
) -> AsyncIterator[Finding]:
    page: str | None = None
    anchors: set[str] | None = None
    async for target in frontier.store.targets():
        url, _, fragment = target.partition("#")
        if not fragment or not url.startswith(HTTP):
            continue
        if url != page:
            page, hops = url, await graph.redirects_from(url, max_redirects)
            names = await frontier.store.note(
                f"anchors {graph.key_of(hops[-1][1]) if hops else url}"
            )
            anchors = None if names is None else set(names)  # None: not read as a page
        if anchors is not None and not {fragment, unquote(fragment)} & anchors:
            message = f'No element has the id "{unquote(fragment)}"'
            referrers = await graph.links_to([target])
            yield Finding(BROKEN_FRAGMENT, target, 200, message, referrers)
