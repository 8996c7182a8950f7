"""The links of a page or a stylesheet, with the places where they stand."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from scrapy_htmlq.dom import Node, resolve
from scrapy_htmlq.dom.tags import elements_named
from scrapy_htmlq.spiders.links.css_urls import css_urls
from scrapy_htmlq.spiders.links.elements import READERS, href_of, refresh_of, source_of_frame
from scrapy_htmlq.spiders.links.uses import PAGE_USES, Use
from scrapy_htmlq.web.urls import HTTP, requestable, without_password

if TYPE_CHECKING:
    from scrapy_htmlq.ledger.findings import Place

    Soundness = Callable[[str, str, Use], bool]
    # For each use, each URL as written and what holds it.
    References = defaultdict[Use, defaultdict[str, list[Node | Place]]]

_PAGING = "link[rel~=next i], link[rel~=prev i], link[rel~=previous i]"
_OTHER_LINKS = f"area, iframe, frame, meta[http-equiv], {_PAGING}"
_LINKS = f"a, {_OTHER_LINKS}"
_OUTWARD_LINKS = f"a:not([href^='#']), {_OTHER_LINKS}"
_SCRIPTS = "script:not([type*=json i])"
_TAGS = ("a", "area", "style", *READERS)
_INERT = "template:not([shadowrootmode=open i], [shadowrootmode=closed i])"
_IGNORED = "[data-proofer-ignore]"
_TEXT_LENGTH = 120
_BAD_URL_LENGTH = 500
# Nested links share their text, and all share a <base>, so a small page could cost any amount.
_CHARACTER_BUDGET = 64 * 1024 * 1024


@dataclass(slots=True)
class PageLinks:
    """Where a page leads. Only a thorough reading fills more than `targets`, `bad` and `cut`."""

    targets: dict[str, list[Place]] = field(default_factory=dict)
    """By URL, without fragment. What is meant as a URL and is none stands as written."""
    bad: set[str] = field(default_factory=set)
    cut: bool = False
    assets: set[str] = field(default_factory=set)
    fragments: dict[tuple[str, str], list[Place]] = field(default_factory=dict)
    uses: dict[tuple[str, Use], list[Place]] = field(default_factory=dict)
    """The targets that are more than linked to or mentioned."""
    schemeless: set[str] = field(default_factory=set)
    """Those of them that are written as //host/path, and so are as secure as the page."""
    others: dict[str, list[Place]] = field(default_factory=dict)
    """The URLs whose scheme is not http or https, and under "" the empty sources."""
    ignored: int = 0
    """How many URLs were left out for `data-proofer-ignore`."""


def page_links(root: Node, encoding: str, limit: float, *, thorough: bool) -> PageLinks:
    """Each target's first link; or if thorough, all that `every_link` gives."""
    return every_link(root, encoding, limit) if thorough else _first_links(root, encoding, limit)


def every_link(
    root: Node, encoding: str, limit: float, is_sound: Soundness | None = None
) -> PageLinks:
    """Every URL that a page names, at every place.

    Finding the places is most of the work, so a link is left out if the caller knows it to be
    sound, by its URL, its fragment and its use.
    """
    inert, ignored = _with_content(root, _INERT), _with_content(root, _IGNORED)
    references = _references(root, inert | ignored)
    found = _Reading(root.base_url(), encoding, limit, _leads_away(root), is_sound).read(references)
    if ignored:
        found.ignored = _count(_references(root, inert)) - _count(references)
    return found


def stylesheet_links(
    css: str, url: str, limit: float, is_sound: Soundness | None = None
) -> PageLinks:
    references: References = defaultdict(lambda: defaultdict(list))
    _add_css(references, css, 1)
    return _Reading(url, "utf-8", limit, True, is_sound).read(references)


def _first_links(root: Node, encoding: str, limit: float) -> PageLinks:
    found = PageLinks()
    base, leads_away = root.base_url(), _leads_away(root)
    met: set[str] = set()
    budget = _CHARACTER_BUDGET
    inert = _with_content(root, _INERT)
    for node in root.select(_LINKS if leads_away else _OUTWARD_LINKS):
        if inert and node in inert:
            continue
        if (reference := node.attr("href")) is None and (reference := _no_href(node)) is None:
            continue
        address, mark, _ = reference.partition("#")
        if address in met or not (address or leads_away):
            continue
        if len(met) >= limit:
            found.cut = True
            break
        met.add(address)
        url = resolve(address + mark, base, encoding)
        if url is None:
            found.bad.add(url := _as_written(address))
        elif url.startswith(HTTP):
            url = requestable(url)
        else:
            continue
        text = node.text()
        if (budget := budget - len(url) - len(text)) < 0:
            found.cut = True
            break
        found.targets.setdefault(url, []).append((node.source_line(), _label(node, text)))
    return found


def _no_href(node: Node) -> str | None:
    tag = node.tag()
    if tag == "meta":
        return refresh_of(node)
    return source_of_frame(node) if tag.endswith("frame") else href_of(node)


def _references(root: Node, left_out: set[Node]) -> References:
    references: References = defaultdict(lambda: defaultdict(list))
    links = references[Use.LINK]
    for tag, node in elements_named(root, _TAGS):
        if left_out and node in left_out:
            continue
        if tag == "a" or tag == "area":
            if (href := node.attr("href")) is not None or (href := href_of(node)) is not None:
                links[href].append(node)
        elif tag in READERS:
            for reference, use in READERS[tag](node):
                if reference is not None and node not in references[use][reference][-1:]:
                    references[use][reference].append(node)
        elif tag == "style" and (node.attr("type") or "text/css").lower() == "text/css":
            _add_css(references, node.text(), node.source_line())
    for node in root.select("[style*='(']"):
        if node not in left_out:
            _add_css(references, node.attr("style") or "", node.source_line())
    _settle_own_symbols(references[Use.SYMBOL], root)
    return references


def _settle_own_symbols(symbols: defaultdict[str, list[Node | Place]], root: Node) -> None:
    """A bare #icon is in the page itself, whatever its <base>. A script may well put it there."""
    own = {href: symbols.pop(href) for href in list(symbols) if href.startswith("#")}
    if own and (url := root.document_url()) and not root.select_first(_SCRIPTS):
        for href, holders in own.items():
            symbols[url.partition("#")[0] + href] += holders


def _add_css(references: References, css: str, first_line: int | None) -> None:
    for reference, use, line in css_urls(css):
        references[use][reference].append((first_line and first_line + line - 1, ""))


def _count(references: References) -> int:
    return sum(len(holders) for group in references.values() for holders in group.values())


class _Reading:
    """Resolves one document's references, within the limits on their number and their size."""

    def __init__(
        self,
        base: str | None,
        encoding: str,
        limit: float,
        leads_away: bool,
        is_sound: Soundness | None,
    ) -> None:
        self._base, self._encoding, self._limit = base, encoding, limit
        self._leads_away = leads_away
        self._is_sound = is_sound
        self._budget = _CHARACTER_BUDGET
        self._found = PageLinks()

    def read(self, references: References) -> PageLinks:
        found, base, encoding, is_sound = self._found, self._base, self._encoding, self._is_sound
        met: set[str] = set()
        for use, group in references.items():
            for reference, holders in group.items():
                resolved = resolve(reference, base, encoding)
                url, _, fragment = (resolved or reference).partition("#")
                met.add(url)
                self._budget -= len(url)
                if len(met) > self._limit or self._budget < 0:
                    found.cut = True
                    return found
                if use is Use.SYMBOL and not (resolved and url.startswith(HTTP)):
                    continue  # its file is judged as an image
                if resolved is None:
                    found.bad.add(url := _as_written(url))
                    found.targets.setdefault(url, []).extend(self._places(holders))
                elif not reference.strip() and use is not Use.LINK:
                    found.others.setdefault("", []).extend(self._places(holders))
                elif not url.startswith(HTTP):
                    if not url.startswith(("data:", "javascript:")):
                        shown = reference.strip() if url[1] == ":" else url  # C:\ stays so
                        shown = without_password(shown) if "//" in shown else shown
                        found.others.setdefault(shown, []).extend(self._places(holders))
                elif not (is_sound and is_sound(url, fragment, use)):
                    self._add(reference, requestable(url), fragment, use, self._places(holders))
        found.cut = self._budget < 0
        return found

    def _add(self, reference: str, url: str, fragment: str, use: Use, places: list[Place]) -> None:
        found = self._found
        if fragment and use in (Use.LINK, Use.FRAME, Use.SYMBOL):
            found.fragments.setdefault((url, fragment), []).extend(places)
        if use is Use.SYMBOL:
            return
        if use is Use.LINK and reference.startswith("#") and not self._leads_away:
            return  # "#part" alone does not load the page again
        found.targets.setdefault(url, []).extend(places)
        if use not in PAGE_USES:
            found.assets.add(url)
        if use not in (Use.LINK, Use.MENTION):
            found.uses.setdefault((url, use), []).extend(places)
            if reference.lstrip().startswith("//"):
                found.schemeless.add(url)

    def _places(self, holders: list[Node | Place]) -> list[Place]:
        places = []
        for holder in holders:
            if not isinstance(holder, Node):
                places.append(holder)
                continue
            text = holder.text() if self._budget >= 0 and holder.tag() == "a" else ""
            self._budget -= len(text)
            places.append((holder.source_line(), _label(holder, text)))
        return places


def _leads_away(root: Node) -> bool:
    """Under a <base> that is not the page itself, even "#part" does."""
    base, url = root.base_url() or "", root.document_url() or ""
    return base.partition("#")[0] != url.partition("#")[0]


def _as_written(reference: str) -> str:
    return without_password(reference.strip())[:_BAD_URL_LENGTH]


def _label(node: Node, text: str) -> str:
    if words := text[: _TEXT_LENGTH * 10].split():
        return " ".join(words)[:_TEXT_LENGTH]
    image = node.select_first("img") or node
    return (image.attr("alt") or node.attr("aria-label") or node.attr("title") or "")[:_TEXT_LENGTH]


def _with_content(root: Node, css: str) -> set[Node]:
    """The elements that match, and all inside them."""
    elements: set[Node] = set()
    for top in root.select(css):
        if top not in elements:
            elements.update([top], top.select("*"))
    return elements
