"""What came of rendering a page, besides its DOM."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from scrapy_htmlq.dom import LimitError
from scrapy_htmlq.ledger.findings import BROKEN_LINK, LIMIT, Finding, Place
from scrapy_htmlq.plugin.documents import document
from scrapy_htmlq.plugin.response import wrap
from scrapy_htmlq.spiders.links.extraction import PageLinks, page_links
from scrapy_htmlq.web.urls import http_url

if TYPE_CHECKING:
    from scrapy.http import HtmlResponse

    from scrapy_htmlq.dom import Node

Key = TypeVar("Key")

MOST_DESTINATIONS = 100
_NOWHERE: Place = None, ""


@dataclass(slots=True)
class Rendering:
    """What came of rendering a page."""

    served: HtmlResponse
    snapshot: str = ""
    markup: str = ""
    failure: Finding | None = None
    """Why there is no DOM."""
    destinations: list[str] = field(default_factory=list)
    """Where the page tried to go, by script or refresh, and the windows that it tried to open."""
    missed: dict[str, Finding] = field(default_factory=dict)
    """The scripts and data that it had to do without, by URL."""
    scripts: set[str] = field(default_factory=set)
    failed_data: Finding | None = None
    """The first request for data that its own site failed."""

    def notes(self) -> dict[str, Any]:
        """What an archive keeps beside the DOM."""
        return {
            "destinations": self.destinations,
            "missed": {url: finding.to_dict() for url, finding in self.missed.items()},
            "scripts": sorted(self.scripts),
            "failed_data": self.failed_data and self.failed_data.to_dict(),
        }

    @classmethod
    def from_notes(
        cls, served: HtmlResponse, snapshot: str, markup: str, notes: dict[str, Any]
    ) -> Rendering:
        failed_data = notes.get("failed_data")
        return cls(
            served,
            snapshot,
            markup,
            destinations=notes.get("destinations", []),
            missed={url: Finding.from_dict(f) for url, f in notes.get("missed", {}).items()},
            scripts=set(notes.get("scripts", ())),
            failed_data=failed_data and Finding.from_dict(failed_data),
        )

    def lack_of_data(self) -> Finding | None:
        """Such a page shows only part of itself, so it has failed too."""
        if (missed := self.failed_data) is None:
            return None
        message = f"Rendered without {missed.url}: {missed.message}"
        return Finding(BROKEN_LINK, self.served.url, None, message)

    def add_destination(self, url: str) -> None:
        if len(self.destinations) < MOST_DESTINATIONS and url not in self.destinations:
            self.destinations.append(url)

    def note_cut(self, message: str) -> None:
        """A limit kept the page from doing all that it would have."""
        url = self.served.url
        self.missed.setdefault(url, Finding(LIMIT, url, self.served.status, message))

    def links(self, root: Node, limit: float, *, thorough: bool) -> PageLinks:
        """The DOM's links. One that the served source holds too has its line there."""
        encoding = self.served.encoding
        live, written = page_links(root, encoding, limit, thorough=thorough), PageLinks()
        with suppress(LimitError):
            written = page_links(document(self.served), encoding, limit, thorough=thorough)
        _set_lines(live.targets, written.targets)
        _set_lines(live.fragments, written.fragments)
        _set_lines(live.uses, written.uses)
        _set_lines(live.others, written.others)
        for destination in filter(None, map(http_url, self.destinations)):
            if destination != self.served.url:
                live.targets.setdefault(destination, [_NOWHERE])
        return live

    def source_with(self, root: Node) -> HtmlResponse:
        """What a check inspects: markup errors are in the source, but anchors in the DOM."""
        response = wrap(self.served)
        response._parsed = root
        return response

    def add_missed(self, links: PageLinks, *, thorough: bool) -> list[Finding]:
        """Make what the page missed its links. Returns the findings that no request will make."""
        findings = []
        for url, finding in self.missed.items():
            if thorough and finding.kind == BROKEN_LINK and url in self.scripts:
                links.assets.add(url)  # and so it is checked, and stands once
            else:
                findings.append(finding)
            if url != self.served.url:
                links.targets.setdefault(url, [_NOWHERE])
        return findings


def _set_lines(live: dict[Key, list[Place]], written: dict[Key, list[Place]]) -> None:
    for key, places in live.items():
        live[key] = _in_source(places, written.get(key, []))


def _in_source(live: list[Place], written: list[Place]) -> list[Place]:
    lines: dict[str, list[int | None]] = {}
    for line, text in reversed(written):
        lines.setdefault(text, []).append(line)
    return [(lines[text].pop() if lines.get(text) else None, text) for _, text in live]
