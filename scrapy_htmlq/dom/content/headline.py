"""Which of a page's headings is its headline."""

from __future__ import annotations

import re

from turbohtml import Element, Node

from scrapy_htmlq.dom.content.measures import around, link_length
from scrapy_htmlq.dom.content.signs import heading_in
from scrapy_htmlq.dom.content.survey import Block, Survey

TITLE_LIKENESS = 0.6  # the share of their words that a headline and a title have in common
TITLE_REACH = 1  # levels by which the start of the title may be further away than another h1
MAX_TITLE_PARTS = 4  # such as "Page | Chapter | Site"

_MAY_BE_HEADLINE = "h1, h2, h3, div.title, p:is(.caption, .title)"
_WORD = re.compile(r"\w+")
_TITLE_BREAK = re.compile(r"\s[-|–—·»]\s|:\s")


class Headlines:
    """The candidates: the h1s, and the headings that repeat a part of the page's title."""

    def __init__(self, survey: Survey, title: str) -> None:
        self._survey = survey
        self._headings = survey.blocks[0].element.select(_MAY_BE_HEADLINE)
        self._repeats = _repeating(title, self._headings)
        named = [one for one, is_start in self._repeats.items() if is_start]
        self.around_any = survey.around_title | around(named)
        self.around_likely = survey.around_title
        if not any(one.tag == "h1" for one in named):  # on some sites that is the site's name
            self.around_likely = survey.around_title | around(
                one for one in named if not link_length(one)
            )

    def nearest(self, path: list[Block]) -> Element | None:
        """The one nearest to the start of a block, which `path` gives with its ancestors."""
        first_inside = heading_in(path[0].element)
        levels: dict[Node | None, int] = {block.element: level for level, block in enumerate(path)}
        for block in self._survey.blocks:
            if block.is_doubted and block.kind != "wrapper":  # such as a list of the latest posts
                levels[block.element] = len(path) + TITLE_REACH
        ranks: dict[Element, tuple[int, bool, bool, bool]] = {}
        for heading in self._headings:
            is_h1, is_repeat = heading.tag == "h1", heading in self._repeats
            if is_repeat or (is_h1 and heading.text.strip()):
                level = _level(heading, levels)
                if is_repeat or level or heading == first_inside:
                    is_start = self._repeats.get(heading, False)
                    reach = TITLE_REACH if is_start and not link_length(heading) else 0
                    ranks[heading] = (level - reach, not is_start, not is_repeat, not is_h1)
        return min(ranks, key=ranks.__getitem__, default=None)


def _repeating(title: str, headings: list[Element]) -> dict[Element, bool]:
    """The headings that repeat a part of the page's title, each with whether that is its start."""
    parts = [_words(part) for part in _TITLE_BREAK.split(title, MAX_TITLE_PARTS)]
    start, whole = parts[0], set().union(*parts)
    if len(parts) > 1:
        parts.append(whole)
    least = TITLE_LIKENESS * min(map(len, filter(None, parts)), default=0)
    found = {}
    for heading in headings:
        text = heading.text.lower()
        # Cutting a text into words is slow, and few headings have enough of the title's.
        if len([*filter(text.__contains__, whole)]) <= least:
            continue
        words = _words(text)
        if words.isdisjoint(whole):
            continue
        # Its first text may be followed by a badge or a subtitle.
        for own in (words, _words(next(heading.stripped_strings))):
            if any(len(own & part) > TITLE_LIKENESS * len(own | part) for part in parts):
                found[heading] = not own.isdisjoint(start)
    return found


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _level(node: Node | None, levels: dict[Node | None, int]) -> int:
    """That of its nearest ancestor with one. The ancestors on the way remember it."""
    way = []
    while node is not None and node not in levels:
        way.append(node)
        node = node.parent
    levels.update(dict.fromkeys(way, levels[node]))
    return levels[node]
