"""What a check gathers before it can judge, whether from a folder or from a crawl."""

from __future__ import annotations

from collections.abc import AsyncIterator
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple, Protocol

from scrapy_htmlq.web.urls import HTTP

if TYPE_CHECKING:
    from scrapy_htmlq.check.fragments import Anchors
    from scrapy_htmlq.ledger.findings import Finding, Referrer


class Doubt(StrEnum):
    """Why some of the links to a URL are recorded apart. The values are stored."""

    FRAGMENT = "fragment"
    SCHEME = "scheme"
    EMPTY = "empty"
    BLOCKED = "blocked"
    INSECURE = "insecure"
    FORM = "form"
    STYLESHEET = "stylesheet"
    SCRIPT = "script"
    IMAGE = "image"
    IGNORED = "ignored"

    def about(self, url: str) -> str:
        """The target under which those links are recorded."""
        return url if self is Doubt.FRAGMENT else f"{self.value} {url}"


_DOUBTS = {doubt.value: doubt for doubt in Doubt}


def read_target(target: str) -> tuple[Doubt | None, str]:
    if "#" in target and target.startswith(HTTP):
        return Doubt.FRAGMENT, target
    name, _, url = target.partition(" ")
    return (_DOUBTS[name], url) if url and name in _DOUBTS else (None, target)


class Skip(StrEnum):
    """Why the user's own choice left something out. The values are for the summary."""

    REMOTE = "on other sites (--external checks them)"
    DENIED = "left out by a pattern"
    MARKED = "marked data-proofer-ignore"


class Hop(NamedTuple):
    """One redirect."""

    status: int
    target: str
    has_fragment: bool = False
    """If so, that takes the place of the link's."""


class Evidence(Protocol):
    """The findings, links, redirects and pages that a source has seen."""

    def findings(self) -> AsyncIterator[Finding]:
        """As they were made, with no referrers. That of a redirect has no message yet."""

    def targets(self) -> AsyncIterator[str]:
        """All that is linked to, each once: URLs, and what `Doubt.about` makes of them."""

    async def links_to(self, target: str) -> tuple[Referrer, ...]: ...

    def key_of(self, url: str) -> str:
        """The target under which the links to a URL are recorded."""

    async def referrers(self, url: str) -> tuple[Referrer, ...]:
        """The links that lead to a URL, directly or through redirects."""

    async def hops_from(self, url: str) -> list[Hop]:
        """The redirects that follow each other from a URL. A loop ends on a URL met before."""

    async def is_redirected_to(self, url: str) -> bool: ...

    async def anchors(self, url: str) -> Anchors | None:
        """None unless the URL was read as an HTML page or an SVG picture."""

    def is_local(self, url: str) -> bool: ...

    def why_skipped(self, url: str) -> Skip | None: ...
