"""The first step to a page's main content: putting aside what its signs speak against."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from turbohtml import Element, Node

from scrapy_htmlq.dom.content.signs import HEADINGS, HIDDEN, Kind, Sign, heading_in, sign_of

# Lengths and weights are in characters.
LABEL_LENGTH = 15  # a text up to this long is a label, and weighs nothing
PARAGRAPH_LENGTH = 120  # a shorter block is prose only in part
ARTICLE_LENGTH = 500  # with this much prose of its own, a page is more than its comments
EMPTY_PAGE_WEIGHT = 100
# A sign is wrong on a page if its elements outweigh the rest this many times.
ODDS: dict[Kind, float] = {"trimming": 1, "comments": 1, "furniture": 3, "hidden": 4, "frame": 10}
LINK_WEIGHT = 0.4  # of the text of their links, in that comparison
TITLE_WEIGHT = 3  # of all their text, if they hold an h1
MAX_WRONG_SIGNS = 24

INLINE = frozenset(
    """a abbr b bdi big button cite code del dfn em font i ins kbd label mark q s samp small span
    strong sub sup td th time tt u var""".split()
)
# In these, a name such as "date" or "tooltip" marks words of a sentence or a column of a table.
_SENTENCES = frozenset((*HEADINGS, "dt", "p", "pre", "tr"))
_BLOCKS = "div, table, ul, td > a ~ a"  # but a cell with these is a column of the page


@dataclass(slots=True, eq=False)
class Part:
    """A block of the page, and how much text of each sort it holds."""

    element: Element
    tag: str
    parent: Part | None
    kind: Kind | None
    own: int = 0  # in itself and its inline children
    own_links: int = 0
    text: int = 0
    links: int = 0
    put_aside: int = 0
    prose: float = 0
    teasers: float = 0
    paragraphs: float = 0  # the prose of itself and of the paragraphs directly in it
    cards: int = 0  # children that are a link and a few words on it
    card_prose: float = 0


class Place(NamedTuple):
    """An element that the survey has met, and what is around it."""

    element: Element
    tag: str
    kind: Kind | None
    block: Part | None
    is_in_link: bool
    is_in_sentence: bool


class Survey:
    """The blocks of a page that may be content, each after its parent, and what is put aside.

    A sign that would put aside most of the page, as "sidebar" does on a wrapper around both
    columns, is wrong there. Its elements are then surveyed after all.
    """

    def __init__(self, top: Element, wants_comments: bool) -> None:
        self.parts: list[Part] = []
        self.aside: defaultdict[Sign, list[Place]] = defaultdict(list)
        self.around_title = _around(top.select("h1"))
        self._top = top
        self._around_main = _around(top.select("main"))
        self._aside_lengths: defaultdict[Sign, int] = defaultdict(int)
        self._weight = 0
        self._wrong_signs: set[Sign] = set()
        self._wants_comments = wants_comments
        self._visit([Place(top, "body", None, None, False, False)])
        for _ in range(MAX_WRONG_SIGNS):
            odds, sign = max([(1, HIDDEN), *((self._odds_against(s), s) for s in self.aside)])
            if odds == 1:
                break
            self._take_back(sign)

    def _visit(self, places: list[Place]) -> None:
        # This loop is most of the cost, so it makes plain tuples and few calls.
        ahead: list[tuple[Element, str, Kind | None, Part | None, bool, bool]] = [*places]
        parts, weight = self.parts, 0
        for element, tag, kind, block, is_in_link, is_in_sentence in ahead:
            if block is None or tag not in INLINE:
                block = Part(element, tag, block, kind)
                parts.append(block)
                is_in_sentence = tag in _SENTENCES
            elif tag == "a" and element.attr("href") is not None:
                is_in_link = True
            elif tag == "code":
                is_in_sentence = True
            for child in element:
                if type(child) is not Element:
                    if length := len(child.text.strip()):  # none in a comment
                        block.own += length
                        if is_in_link:
                            block.own_links += length
                        if length > LABEL_LENGTH:
                            weight += length
                    continue
                tag = child.tag
                if not len(child) and tag != "img":
                    continue
                sign = sign_of(child, tag)
                if sign is None:
                    ahead.append((child, tag, None, block, is_in_link, is_in_sentence))
                else:
                    place = Place(child, tag, sign.kind, block, is_in_link, is_in_sentence)
                    if not self._puts_aside(place, sign):
                        ahead.append(place)
        self._weight += weight

    def _puts_aside(self, place: Place, sign: Sign) -> bool:
        element = place.element
        if sign.kind == "hidden" and self._is_panel(element):
            _show(element)
            other = sign_of(element, element.tag)
            return bool(other and other.kind != "hidden" and self._puts_aside(place, other))
        if sign.kind not in ODDS or sign in self._wrong_signs:
            return False
        is_words = place.is_in_sentence and place.tag in INLINE
        if sign.kind != "hidden" and (
            (is_words and (sign.kind == "trimming" or not element.select_one(_BLOCKS)))
            or (sign.source.endswith("header") and heading_in(element))
            or (sign.kind == "comments" and self._wants_comments)
            or (sign.kind == "trimming" and element in self.around_title)
            or element in self._around_main
        ):
            return False
        self.aside[sign].append(place)
        self._count(place, sign, len(element.text.strip()))
        return True

    def _is_panel(self, element: Element) -> bool:
        """Whether a hidden element is one that the reader can open: a tab, or an answer."""
        return (
            element.attr("role") in ("tabpanel", "region")
            or element.attr("hidden") == "until-found"
            or (bool(name := element.attr("id")) and name in self._controlled_ids)
        )

    @cached_property
    def _controlled_ids(self) -> set[str | None]:
        return {button.attr("aria-controls") for button in self._top.select("[aria-controls]")}

    def _odds_against(self, sign: Sign) -> float:
        """Over 1 if the sign is wrong on this page."""
        needed = ODDS[sign.kind] * (self._weight + EMPTY_PAGE_WEIGHT)
        elements = [place.element for place in self.aside[sign]]
        if not self.around_title.isdisjoint(elements):
            needed /= TITLE_WEIGHT
        if self._aside_lengths[sign] <= needed:  # they weigh less than their length
            return 0
        weight = sum(map(_weight, elements))
        if weight <= needed or (sign.kind == "comments" and self._has_article()):
            return 0
        links = sum(_weight(link) for element in elements for link in element.select("a"))
        return (weight - (1 - LINK_WEIGHT) * links) / needed

    def _has_article(self) -> bool:
        prose = (part.own for part in self.parts if part.own - part.own_links > PARAGRAPH_LENGTH)
        return sum(prose) > ARTICLE_LENGTH or any(
            part.kind == "body" and _weight(part.element) for part in self.parts
        )

    def _take_back(self, sign: Sign) -> None:
        places = self.aside[sign]
        if sign is HIDDEN:  # the page waits for a script to show it, but its dialogs stay hidden
            places = [max(places, key=lambda place: _weight(place.element))]
            self.aside[sign].remove(places[0])
            _show(places[0].element)
        else:
            self._wrong_signs.add(sign)
            self._wants_comments |= sign.kind == "comments"
            self.aside[sign] = []
        for place in places:
            self._count(place, sign, -len(place.element.text.strip()))
        self._visit(places)

    def _count(self, place: Place, sign: Sign, length: int) -> None:
        self._aside_lengths[sign] += length
        if place.block is not None:
            place.block.put_aside += length


def _around(elements: list[Element]) -> set[Node]:
    """These elements and their ancestors."""
    found: set[Node] = set()
    for element in elements:
        node: Node | None = element
        while node is not None and node not in found:
            found.add(node)
            node = node.parent
    return found


def _weight(element: Element) -> int:
    return sum(filter(LABEL_LENGTH.__lt__, map(len, element.stripped_strings)))


def _show(element: Element) -> None:
    if element.tag == "noscript":
        element.tag = "div"
    for name in ("hidden", "style"):
        element.attrs.pop(name, None)
