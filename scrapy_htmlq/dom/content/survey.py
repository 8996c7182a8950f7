"""A page as a tree of blocks, each with a measure of what it holds. Lengths are in characters."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from turbohtml import Element, Node, Text

from scrapy_htmlq.dom.content.measures import LABEL_LENGTH, around, holds, link_length, weight
from scrapy_htmlq.dom.content.plain_sections import lengths_if_plain
from scrapy_htmlq.dom.content.signs import (
    HEADINGS,
    MARKED,
    MARKING_TAGS,
    Kind,
    Panels,
    Sign,
    heading_in,
    sign_of,
    sign_of_classes,
)

PARAGRAPH_LENGTH = 120  # a shorter text is prose only in part
ARTICLE_LENGTH = 500  # with this much prose of its own, a page is more than its comments
TEASER_LENGTH = 60  # a text that is a link counts only in part if it is shorter
TEASER_LINK_SHARE = 0.5  # a text is a link if this share of it is
CARD_LINK, CARD_PROSE = 10, 400  # a card has more of a teaser, and less prose, than this
DECK_CARDS, DECK_SHARE = 3, 0.8  # so many cards, with this share of the prose, are all teasers

# The signs that put a block in doubt. One is wrong on a page if its blocks outweigh the rest so
# many times.
ODDS: dict[Kind, float] = {
    "wrapper": 1,
    "trimming": 1,
    "comments": 1,
    "signature": 3,
    "box": 3,
    "furniture": 3,
    "hidden": 4,
    "frame": 10,
}
EMPTY_PAGE_WEIGHT = 100
LINK_WEIGHT = 0.4  # of the text of their links, in that comparison
TITLE_WEIGHT = 3  # of all their text, if they hold an h1
MAX_WRONG_SIGNS = 8
MAX_PLAIN_DEPTH = 16  # each level that is tried as a plain section may be searched whole

PARTS_OF_TEXT = frozenset((*HEADINGS, *"dl li ol p pre table tbody ul".split()))
_INLINE = frozenset(
    """a abbr b bdi big cite code del dfn em font i ins kbd label mark q s samp small span
    strong sub sup td th time tt u var""".split()
)
# All in these belongs together, whatever its parts are named, so they are not looked into.
WHOLES = frozenset((*HEADINGS, "dl", "math", "p", "pre", "svg"))
# So do lists and tables, unless they lay out the page, and hold one of these.
_LISTS = frozenset(("ol", "table", "ul"))
_SECTIONS = ("div", "section")
_LAYOUT = ("article", "div", "form", "h1", "h2", "h3", "h4", "table")


@dataclass(slots=True, eq=False)
class Block:
    """An element that is no part of a line, or is in doubt, and how much of each sort it holds."""

    element: Element
    tag: str
    parent: Block | None
    kind: Kind | None = None
    is_doubted: bool = False  # then it is not looked into, and adds nothing to the blocks around it
    own: int = 0  # the text directly in it, and in its inline children
    own_links: int = 0
    anchors: int = 0  # the number of those links
    items: int = 1  # of a list or table that is measured as a whole
    text: int = 0
    links: float = 0
    doubted: int = 0
    prose: float = 0
    teasers: float = 0
    paragraphs: float = 0  # the prose of itself and of the paragraphs directly in it
    cards: int = 0  # children that are a link and a few words on it
    card_prose: float = 0
    is_deck: bool = False


class Survey:
    """The blocks of a page, each after its parent.

    A sign that would put most of the page in doubt, as "sidebar" does on a wrapper around both
    columns, is wrong there. Its blocks are then looked into after all.
    """

    def __init__(self, top: Element, wants_comments: bool) -> None:
        sign = sign_of(top, top.tag) if is_main(top) else None
        self.blocks = [Block(top, "main" if sign else "body", None, sign.kind if sign else None)]
        self.children: defaultdict[Block, list[Block]] = defaultdict(list)
        self.around_title = around(top.iter_elements("h1"))
        self._around_main = around(main_landmarks(top))
        self._panels = Panels(top)
        self._marked = set(top.select(MARKED))
        self._doubted: defaultdict[Sign, list[Block]] = defaultdict(list)
        self._weights: defaultdict[Sign, int] = defaultdict(int)
        self._wrong_signs: set[Sign] = set()
        self._wants_comments = wants_comments
        self._look_into(self.blocks[0])
        for _ in range(MAX_WRONG_SIGNS):
            if (sign := self._wrong_sign()) is None:
                break
            self._wrong_signs.add(sign)
            self._wants_comments |= sign.kind == "comments"
            for block in self._doubted.pop(sign):
                block.is_doubted, block.text = False, 0
                self._look_into(block)
        _add_up(self.blocks)

    def look_again(self, block: Block) -> None:
        """Look into a block that was in doubt, and has turned out to be content."""
        start = len(self.blocks)
        block.is_doubted, block.text = False, 0
        self._look_into(block)
        _add_up(self.blocks[start:])

    def _look_into(self, block: Block) -> None:
        # This loop is most of the cost, so it makes few calls.
        blocks, children, marked = self.blocks, self.children, self._marked
        stack: list[tuple[Iterator[Node], Block, bool]] = []
        nodes, is_in_link = iter(block.element), block.element.closest("a[href]") is not None
        while True:
            for node in nodes:
                if type(node) is not Element:
                    if length := len(node.text.strip()):  # none in a comment
                        block.own += length
                        if is_in_link:
                            block.own_links += length
                    continue
                tag, size = node.tag, len(node)
                if not size and tag != "img":
                    continue
                if tag in MARKING_TAGS or node in marked:
                    sign = sign_of(node, tag)
                else:
                    sign = sign_of_classes(node.attr("class"))
                inner = block
                if sign or tag not in _INLINE:
                    is_doubted = sign is not None and self._doubts(node, tag, sign)
                    if is_doubted or tag not in _INLINE:
                        inner = Block(node, tag, block)
                        blocks.append(inner)
                        children[block].append(inner)
                        if sign:
                            inner.kind = sign.kind
                            if is_doubted:
                                self._put_in_doubt(inner, sign)
                                continue
                is_link = tag == "a" and node.attr("href") is not None
                if is_link:
                    inner.anchors += 1
                if size == 1 and type(only := node[0]) is Text:  # as most are
                    length = len(only.data.strip())
                    inner.own += length
                    if is_link or is_in_link:
                        inner.own_links += length
                    continue
                if tag in WHOLES or (tag in _LISTS and not holds(node, _LAYOUT)):
                    _measure_whole(inner, is_in_link)
                    continue
                may_be_plain = tag in _SECTIONS and not is_in_link and len(stack) < MAX_PLAIN_DEPTH
                if may_be_plain and (lengths := lengths_if_plain(node)):
                    inner.own, inner.own_links = lengths
                    continue
                stack.append((nodes, block, is_in_link))
                nodes, block, is_in_link = iter(node), inner, is_link or is_in_link
                break
            else:
                if not stack:
                    return
                nodes, block, is_in_link = stack.pop()

    def _doubts(self, element: Element, tag: str, sign: Sign) -> bool:
        kind = sign.kind
        return not (
            kind not in ODDS
            or sign in self._wrong_signs
            or element in self._around_main
            or (tag in HEADINGS and kind != "hidden")
            or (kind == "hidden" and self._panels.has(element))
            or (kind in ("trimming", "wrapper") and element in self.around_title)
            or (kind == "comments" and self._wants_comments)
            or (kind == "signature" and not self._wants_comments)
            or (sign.source.endswith("header") and kind == "wrapper" and heading_in(element))
        )

    def _put_in_doubt(self, block: Block, sign: Sign) -> None:
        lengths = list(map(len, block.element.stripped_strings))
        block.is_doubted, block.text = True, sum(lengths)
        self._doubted[sign].append(block)
        self._weights[sign] += sum(filter(LABEL_LENGTH.__lt__, lengths))

    def _wrong_sign(self) -> Sign | None:
        rest = sum(block.own for block in self.blocks if block.own > LABEL_LENGTH * block.items)
        odds = {sign: self._odds_against(sign, rest) for sign in self._doubted}
        return max((sign for sign in odds if odds[sign] > 1), key=odds.__getitem__, default=None)

    def _odds_against(self, sign: Sign, rest: int) -> float:
        """Over 1 if the sign is wrong on this page."""
        needed = ODDS[sign.kind] * (rest + EMPTY_PAGE_WEIGHT)
        if self._weights[sign] * TITLE_WEIGHT <= needed:
            return 0
        elements = [block.element for block in self._doubted[sign]]
        if not self.around_title.isdisjoint(elements):
            needed /= TITLE_WEIGHT
        if self._weights[sign] <= needed or (sign.kind == "comments" and self._has_article()):
            return 0
        links = sum(weight(link) for element in elements for link in element.iter_elements("a"))
        return (self._weights[sign] - (1 - LINK_WEIGHT) * links) / needed

    def _has_article(self) -> bool:
        prose = (b.own for b in self.blocks if b.own - b.own_links > PARAGRAPH_LENGTH)
        if sum(prose) > ARTICLE_LENGTH:
            return True
        comments = around(b.element for b in self.blocks if b.is_doubted and b.kind == "comments")
        bodies = (block.element for block in self.blocks if block.kind == "body")
        return any(body not in comments and weight(body) for body in bodies)


def main_landmarks(root: Node) -> list[Element]:
    found = root.select("main, [role=main]")
    return [one for one in found if one.tag == "main"] or found


def is_main(element: Element) -> bool:
    return element.tag == "main" or element.attr("role") == "main"


def _measure_whole(block: Block, is_in_link: bool) -> None:
    element = block.element
    block.own = sum(map(len, element.stripped_strings))
    if is_in_link:
        block.own_links = block.own
    elif block.tag != "pre" and element.select_one("a"):
        block.own_links = min(link_length(element), block.own)
    if block.tag in _LISTS:
        block.items = len(element.select("li, tr")) or 1


def _add_up(blocks: list[Block]) -> None:
    for block in reversed(blocks):
        up = block.parent
        if block.is_doubted and up:
            up.doubted += block.text
            continue
        if own := block.own:
            block.text += own
            block.links += block.own_links
            line = own / block.items
            if block.own_links < TEASER_LINK_SHARE * own:
                prose = own if line > PARAGRAPH_LENGTH else own * line / PARAGRAPH_LENGTH
                block.prose += prose
                block.paragraphs += prose
            else:
                line = own / max(block.items, block.anchors)
                block.teasers += own if line > TEASER_LENGTH else own * line / TEASER_LENGTH
        if block.cards >= DECK_CARDS and block.card_prose > DECK_SHARE * block.prose:
            block.is_deck = True
            block.prose -= block.card_prose
            block.teasers += block.card_prose
            block.links += block.card_prose
        if up is not None:
            up.doubted += block.doubted
            if block.text:
                up.text += block.text
                up.links += block.links
                up.prose += block.prose
                up.teasers += block.teasers
                if own == block.text or block.tag in PARTS_OF_TEXT:
                    up.paragraphs += block.prose
                if block.teasers > CARD_LINK and block.prose < CARD_PROSE:
                    up.cards += 1
                    up.card_prose += block.prose
