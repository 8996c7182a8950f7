"""A check's findings as they stand once all links are known."""

from __future__ import annotations

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import unquote

from scrapy_htmlq.check.evidence import Doubt, Evidence, read_target
from scrapy_htmlq.check.fragments import Anchors
from scrapy_htmlq.check.kinds import MIXED_CONTENT
from scrapy_htmlq.check.schemes import fault_of
from scrapy_htmlq.ledger.findings import (
    BROKEN_FRAGMENT,
    BROKEN_LINK,
    MARKUP,
    REDIRECT,
    Finding,
    Referrer,
)

_PLAIN_FAULTS = {
    Doubt.EMPTY: (BROKEN_LINK, 'An element has nothing to load: src=""'),
    Doubt.BLOCKED: (BROKEN_LINK, "Mixed content: browsers block this http URL on an https page"),
    Doubt.INSECURE: (MIXED_CONTENT, "Mixed content: an https page uses this http URL"),
}
_NOT_HTML = {Doubt.STYLESHEET: "A stylesheet", Doubt.SCRIPT: "A script", Doubt.IMAGE: "An image"}
_OF_THE_ANSWER = (Doubt.FRAGMENT, *_NOT_HTML)
# What the action of a form may answer when it is asked for without the form's fields.
_FIELDS_MISSING = (400, 422)
_MOST_REDIRECT_PAGES = 20
# GitHub and its like put this before the ids in what users wrote, and a script makes up for it.
_USER_CONTENT = "user-content-"


class _Landing(NamedTuple):
    """The page at the end of a URL's redirects."""

    anchors: Anchors | None
    keeps_fragment: bool


async def conclude(evidence: Evidence) -> AsyncIterator[Finding]:
    """Each problem once, with all its referrers."""
    broken: set[str] = set()
    async for finding in evidence.findings():
        if finding.kind == MARKUP:
            yield finding
        elif finding.kind == REDIRECT:
            if chain := await _chain(evidence, finding):
                yield chain
        else:
            referrers = await evidence.referrers(finding.url)
            if finding.status in _FIELDS_MISSING and referrers:
                forms = await evidence.links_to(Doubt.FORM.about(evidence.key_of(finding.url)))
                if len(forms) == len(referrers):
                    continue
            if finding.kind == BROKEN_LINK:
                broken.add(evidence.key_of(finding.url))
            yield replace(finding, referrers=referrers)
    judge = _Judge(evidence)
    async for target in evidence.targets():
        doubt, url = read_target(target)
        if doubt in _OF_THE_ANSWER and url.partition("#")[0] in broken:
            continue
        if doubt and (found := await judge.finding(doubt, url)):
            yield replace(found, referrers=await _links_behind(evidence, target))


async def _chain(evidence: Evidence, finding: Finding) -> Finding | None:
    """The whole chain from a URL; None for one that is only a later hop, or leads nowhere."""
    hops = await evidence.hops_from(finding.url)
    if not hops or await evidence.hops_from(hops[-1].target):
        return None
    referrers = await evidence.links_to(evidence.key_of(finding.url))
    if not referrers and await evidence.is_redirected_to(finding.url):
        return None
    steps = ", then ".join(f"{hop.status} to {hop.target}" for hop in hops)
    count = "Redirects" if len(hops) == 1 else f"{len(hops)} redirects"
    return replace(finding, message=f"{count}: {steps}", referrers=referrers)


async def _links_behind(evidence: Evidence, target: str) -> tuple[Referrer, ...]:
    """A redirect that names a fragment counts as a link to it, and so do the links to that."""
    found: list[Referrer] = []
    for link in await evidence.links_to(target):
        is_redirect = link.line is None and await evidence.hops_from(link.url)
        found += (is_redirect and await evidence.referrers(link.url)) or [link]
    return tuple(found)


class _Judge:
    """Settles doubts. Those about one page tend to come together, so it remembers the last."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._last: tuple[str, _Landing] | None = None

    async def finding(self, doubt: Doubt, url: str) -> Finding | None:
        if doubt is Doubt.FRAGMENT:
            message = await self._fragment_fault(*url.split("#", 1))
            return Finding(BROKEN_FRAGMENT, url, 200, message) if message else None
        if doubt in _NOT_HTML and (page := (await self._landing(url)).anchors) and not page.is_svg:
            return Finding(BROKEN_LINK, url, 200, f"{_NOT_HTML[doubt]} that is served as HTML")
        if doubt is Doubt.SCHEME:
            return Finding(BROKEN_LINK, url, None, fault_of(url) or "")
        if doubt in _PLAIN_FAULTS:
            kind, message = _PLAIN_FAULTS[doubt]
            return Finding(kind, url, None, message)
        return None

    async def _fragment_fault(self, url: str, fragment: str) -> str | None:
        for _ in range(_MOST_REDIRECT_PAGES):
            anchors, keeps_fragment = await self._landing(url)
            if anchors is None or not keeps_fragment or anchors.has(fragment):
                return None
            if anchors.has(_USER_CONTENT + fragment) and not self._evidence.is_local(url):
                return None
            if not anchors.leads_to or anchors.leads_to == url:
                break
            if "#" in anchors.leads_to:
                return None  # that is checked as a link of the redirect page
            if not anchors.passes_on:
                return f"The page refreshes to {anchors.leads_to}, which loses the fragment"
            url = anchors.leads_to
        return f'No element has the id "{unquote(fragment)}"'

    async def _landing(self, url: str) -> _Landing:
        if self._last is None or self._last[0] != url:
            hops = await self._evidence.hops_from(url)
            anchors = await self._evidence.anchors(hops[-1].target if hops else url)
            self._last = url, _Landing(anchors, not any(hop.has_fragment for hop in hops))
        return self._last[1]
