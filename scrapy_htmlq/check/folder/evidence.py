"""Reads a build folder, with no server, no network and no Scrapy."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable
from typing import TYPE_CHECKING

from scrapy_htmlq.check.evidence import Hop, Skip, read_target
from scrapy_htmlq.check.folder.host import Answer, StaticHost, is_page, is_xhtml
from scrapy_htmlq.check.folder.sitemap import publication_in
from scrapy_htmlq.check.fragments import Anchors, element_named
from scrapy_htmlq.check.inspection import (
    Inspection,
    inspect_links,
    markup_findings,
    upgrades_requests,
)
from scrapy_htmlq.check.publication import Publication
from scrapy_htmlq.dom import LimitError, Node
from scrapy_htmlq.dom.parsing.encoding import decode
from scrapy_htmlq.dom.parsing.parsers import parse_response
from scrapy_htmlq.ledger.findings import (
    BROKEN_LINK,
    ERROR,
    LIMIT,
    REDIRECT,
    UNVERIFIED,
    Finding,
    Referrer,
)
from scrapy_htmlq.spiders.links.css_urls import decode_stylesheet
from scrapy_htmlq.spiders.links.extraction import PageLinks, every_link, stylesheet_links
from scrapy_htmlq.spiders.links.uses import Use
from scrapy_htmlq.spiders.links.within import Within
from scrapy_htmlq.web.urls import host_of, http_url, key_of, requestable

if TYPE_CHECKING:
    from scrapy_htmlq.ledger.findings import Place

_MERE_LINKS = (Use.LINK, Use.MENTION)
_NO_LIMIT = float("inf")
_SKIPPED = Answer()


class FolderEvidence:
    """Whether a file is there is known at once, so only links that may be wrong are kept."""

    def __init__(
        self,
        host: StaticHost,
        *,
        is_wanted: Callable[[str], bool],
        within: Within,
        markup: bool,
    ) -> None:
        self.pages = 0
        self.link_counts: dict[str, int] = defaultdict(int)
        self._page = ""
        self._host = host
        self._publication = Publication(host.base_url, host.base_url)
        self._is_wanted, self._within, self._markup = is_wanted, within, markup
        self._answers: dict[str, Answer] = {}
        self._anchors: dict[str, Anchors | None] = {}
        self._links: dict[str, list[tuple[str, list[Place]]]] = defaultdict(list)
        self._stylesheets: dict[str, str] = {}
        self._findings: list[Finding] = []
        self._written: dict[str, Answer] = {}

    def read(self) -> Iterable[Finding]:
        """Go through the folder. Markup errors are given as they are met, and not kept."""
        for url, file in self._host.pages():
            if self._within.holds(url) and self._answer(url).file:
                yield from self._read_page(url, file)
        done: set[str] = set()
        while self._stylesheets:
            file, url = self._stylesheets.popitem()
            if file not in done:
                done.add(file)
                self._read_stylesheet(url, file)

    def read_sitemap(self, url: str) -> bool:
        """Take its entries for links. False if it is readable, and none leads into the folder."""
        from scrapy_htmlq.spiders.links.sitemaps import read_sitemap

        local, has_entries = publication_in(url, self._host).local, False
        urls, done = [url], set()
        for url in urls:
            if (file := self._answer(url).file) is None or file in done:
                continue
            done.add(file)
            try:
                sitemap = read_sitemap(self._host.read(file))
            except (OSError, LimitError) as error:
                self._findings.append(unread_finding(url, error))
                has_entries = True
                continue
            if sitemap.problem:
                kind = LIMIT if sitemap.is_too_large else BROKEN_LINK
                self._findings.append(Finding(kind, url, 200, sitemap.problem))
            pages, sitemaps = (
                [local(entry) for text in texts if (entry := http_url(text, url))]
                for texts in (sitemap.pages, sitemap.sitemaps)
            )
            urls += sitemaps
            links = PageLinks({entry: [(None, "")] for entry in pages + sitemaps})
            self._keep(url, Inspection(links, {}))
            for entry in links.targets:
                self.link_counts[entry] += 1
            has_entries |= bool(sitemap.problem) or any(map(self._host.holds, links.targets))
        return has_entries

    async def findings(self) -> AsyncIterator[Finding]:
        for finding in self._findings:
            yield finding
        for url, error in self._host.unreadable.items():
            yield unread_finding(url, error)

    async def targets(self) -> AsyncIterator[str]:
        for target in [*self._answers, *(key for key in self._links if read_target(key)[0])]:
            yield target

    async def links_to(self, target: str) -> tuple[Referrer, ...]:
        links = self._links.get(target, ())
        return tuple(Referrer(page, *place) for page, places in links for place in places)

    def key_of(self, url: str) -> str:
        return key_of(url)

    async def referrers(self, url: str) -> tuple[Referrer, ...]:
        return await self.links_to(key_of(url))  # here, a redirect always leads to a page

    async def hops_from(self, url: str) -> list[Hop]:
        answer = self._answer(url)
        target, mark, _ = (answer.location or "").partition("#")
        return [Hop(answer.status, target, bool(mark))] if target else []

    async def is_redirected_to(self, url: str) -> bool:
        return False

    async def anchors(self, url: str) -> Anchors | None:
        file = self._answer(url).file
        if file and file.lower().endswith(".svg") and file not in self._anchors:
            try:
                self._anchors[file] = Anchors.of_svg(self._host.read(file))
            except (OSError, LimitError):
                self._anchors[file] = None
        if file is None or not (is_page(file) or file in self._anchors):
            return None
        if file not in self._anchors and (read := self._parse(url, file)):  # as outside --within
            self._anchors[file] = Anchors.of(read[0], self._publication)
        return self._anchors[file]

    def is_local(self, url: str) -> bool:
        return self._host.holds(url)

    def why_skipped(self, url: str) -> Skip | None:
        if not self._host.holds(url):
            return Skip.REMOTE if self._answer(url) is _SKIPPED else None
        return None if self._is_wanted(url) else Skip.DENIED

    def _read_page(self, url: str, file: str) -> list[Finding]:
        if not (read := self._parse(url, file)):
            return []
        root, text, encoding = read
        self.pages += 1
        self._page = file
        self._anchors[file] = anchors = Anchors.of(root, self._publication)
        links = every_link(root, encoding, _NO_LIMIT, self._is_sound)
        is_upgraded = upgrades_requests(root)
        self._keep(
            url,
            inspect_links(url, links, self._publication, key_of, anchors, is_upgraded=is_upgraded),
        )
        return markup_findings(url, 200, text, xhtml=is_xhtml(file)) if self._markup else []

    def _read_stylesheet(self, url: str, file: str) -> None:
        try:
            css = decode_stylesheet(self._host.read(file))
        except (OSError, LimitError) as error:
            self._findings.append(unread_finding(url, error))
        else:
            links = stylesheet_links(css, url, _NO_LIMIT, self._is_sound)
            self._keep(url, inspect_links(url, links, self._publication, key_of))

    def _parse(self, url: str, file: str) -> tuple[Node, str, str] | None:
        try:
            text, encoding = decode(self._host.read(file))
            root = parse_response(text, url=url, encoding=encoding, xhtml=is_xhtml(file))
        except (OSError, LimitError) as error:
            self._findings.append(unread_finding(url, error))
            self._anchors[file] = None
            return None
        return root, text, encoding

    def _is_sound(self, url: str, fragment: str, use: Use) -> bool:
        """Called for every URL that is met. False leaves it to the judging at the end."""
        if (answer := self._written.get(url)) is None:
            answer = self._written[url] = self._answer(self._publication.local(requestable(url)))
        file = answer.file
        if use is Use.SYMBOL:
            return False
        if use in _MERE_LINKS:
            self.link_counts[url] += file != self._page
            if file is None or not fragment:
                return file is not None or answer is _SKIPPED
            anchors = self._anchors.get(file)
            return anchors is not None and fragment in anchors.names
        return file is not None and not is_page(file) and self._host.holds(url)

    def _keep(self, page: str, inspection: Inspection) -> None:
        links, doubts = inspection
        if links.cut:
            self._findings.append(Finding(LIMIT, page, 200, "Only its first links were read"))
        for url, places in links.targets.items():
            if url in links.bad:
                if key_of(url) not in self._links:
                    self._findings.append(Finding(BROKEN_LINK, url, None, "Not a valid URL"))
                self._links[key_of(url)].append((page, places))
            elif (answer := self._answer(url)).file is None and answer is not _SKIPPED:
                self._links[key_of(url)].append((page, places))
        for target, places in doubts.items():
            self._links[target].append((page, places))

    def _answer(self, url: str) -> Answer:
        """What the host says to a URL. The first time, a fault becomes a finding."""
        key = key_of(url)
        if (answer := self._answers.get(key)) is not None:
            return answer
        answer = _SKIPPED
        if not self._host.holds(url):
            if host_of(url) == host_of(self._host.base_url) and self._is_wanted(url):
                answer = Answer()
                self._findings.append(outside_finding(url, self._host))
        elif self._is_wanted(url):
            answer = self._host.answer(url)
            if answer.location:
                self._findings.append(Finding(REDIRECT, url, answer.status, ""))
                target, _, fragment = answer.location.partition("#")
                if name := element_named(fragment):
                    self._links[f"{key_of(target)}#{name}"].append((url, [(None, "")]))
            elif not answer.file:
                self._findings.append(Finding(BROKEN_LINK, url, 404, "404 Not Found"))
            elif answer.file.lower().endswith(".css"):
                self._stylesheets.setdefault(answer.file, url)
        self._answers[key] = answer
        return answer


def outside_finding(url: str, host: StaticHost) -> Finding:
    return Finding(UNVERIFIED, url, None, f"Could not verify: it is outside {host.base_url}")


def unread_finding(url: str, error: Exception) -> Finding:
    if isinstance(error, OSError):
        return Finding(ERROR, url, None, f"Not read: {error.strerror}")
    return Finding(LIMIT, url, None, f"Not parsed: {error}")
