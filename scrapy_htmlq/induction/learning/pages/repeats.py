"""A page's repeated structure: the rows that are built like a given one."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from scrapy_htmlq.dom import Node
from scrapy_htmlq.induction.learning.pages.index import Element, PageIndex, Sample
from scrapy_htmlq.induction.learning.pages.likeness import likeness
from scrapy_htmlq.induction.learning.score import weights
from scrapy_htmlq.induction.wrappers.rows import RUNS, gathered_rows
from scrapy_htmlq.induction.wrappers.rules import Rule
from scrapy_htmlq.induction.wrappers.shapes import shapes_of
from scrapy_htmlq.induction.xpath_text import is_state_class

_MOST_ROWS = 60
_COMPARED_LEVELS = 8
_COMPARED_PARTS = 200
_DIGITS = re.compile(r"\d+")


class Part(NamedTuple):
    """A text or an attribute of a row. Its trail is the tags and classes on the way to it."""

    trail: frozenset[str]
    text: str
    element: Element
    attribute: str = ""


def parts_of(row: Element, attributes: Collection[str] = ()) -> Iterator[Part]:
    trails = {row.parent: frozenset[str]()}
    for element in row.subtree():
        own = set(classes_of(element))
        if element is not row:
            own.add(element.tag)
        if element is not row and element.tag == "td":  # a cell that spans rows shifts the others
            own |= {str(element.position), str(element.position - len(element.siblings()))}
        trail = trails[element] = trails[element.parent] | own
        yield from (Part(trail, text.value, element) for text in element.texts)
        for name in attributes:
            if value := element.attrs.get(name):
                yield Part(trail, value, element, name)


def classes_of(element: Element) -> frozenset[str]:
    return _steady_names(element.attrs.get("class", ""))


@lru_cache(maxsize=4096)
def _steady_names(names: str) -> frozenset[str]:
    return frozenset(f".{_DIGITS.sub('', n)}" for n in names.split() if not is_state_class(n))


def heads_of(table: Element) -> list[Element]:
    """The head cells of a table's columns."""
    rows = (row for group in table.children[:3] for row in group.children[:3] if row.tag == "tr")
    heads = (row.children for row in rows if all(cell.tag == "th" for cell in row.children))
    return next((cells for cells in heads if len(cells) > 1), [])


@dataclass(eq=False)
class Layout:
    """One way to see a page as rows, with the `parts` of one row to measure the others against.

    The rows are elements like `head`. With a `kind`, they are gathered from what `step` selects
    in each element like `head`.
    """

    head: Element
    parts: Sequence[Part]
    cost: float = 0.0
    kind: str = ""
    step: str = "."

    def __post_init__(self) -> None:
        self._gains: dict[Sample, dict[Node | str, list[float]]] = {}

    def gains(self, sample: Sample) -> dict[Node | str, list[float]]:
        """For each match, by how much each of its rows is more, or less, than like enough."""
        if sample not in self._gains:
            gains = self._gains[sample] = {}
            kin = {e: self._place(e) for e in sample.elements if e.tag == self.head.tag}
            kin |= dict.fromkeys(self._namesakes([*kin]), 1.0)
            kin = {e: place for e, place in kin.items() if place > weights.ROW_LIKE_ENOUGH}
            rows = [(e, e) for e in kin if sample.holds(e)]
            if self.kind:
                matches = [match for element in kin for match in element.node.xpath(self.step)]
                rows = [
                    (row.root, sample.element_of(row))
                    for row in gathered(sample, matches, self.kind)
                ]
            for row, match in rows:
                place = kin.get((self.kind == RUNS and match.parent) or match, 0.0)
                gain = place * self.likeness(row) - weights.ROW_LIKE_ENOUGH
                gains.setdefault(match.node, []).append(gain)
        return self._gains[sample]

    def like_rows(self, sample: Sample) -> list[float]:
        return [gain for gains in self.gains(sample).values() for gain in gains if gain > 0]

    def likeness(self, row: Element) -> float:
        """From 0 to 1: whether a row has such values as the model, in such places."""
        if _is_head_row(row):
            return 0.0
        attributes = {part.attribute for part in self.parts if part.attribute}
        own = list(islice(parts_of(row, attributes), _COMPARED_PARTS))
        best = (max((_likeness(part, other) for other in own), default=0.0) for part in self.parts)
        return sum(best) / len(self.parts)

    def _namesakes(self, elements: Sequence[Element]) -> list[Element]:
        """Those of the head's classes in the nearest block with several, at any depth."""
        own = classes_of(self.head)
        named = [e for e in elements if own and e.tag != "td" and classes_of(e) == own]
        for block in self.head.lineage() if self.head in named else ():
            if len(inside := [e for e in named if block.start <= e.start < block.end]) > 2:
                return inside
        return []

    def _place(self, element: Element) -> float:
        """From 0 to 1: whether an element stands in the same part of the template as `head`."""
        holders = len({part.element for part in self.parts})
        lineages = zip(element.lineage(), self.head.lineage(), strict=False)
        pairs = list(islice(lineages, _COMPARED_LEVELS))
        is_other_column = any(a.tag == b.tag == "td" and a.position != b.position for a, b in pairs)
        if element.depth != self.head.depth or (is_other_column and (holders == 1 or self.kind)):
            return 0.0
        place = 1.0
        for one, other in pairs[not self.kind :]:
            if one is other or one.tag == other.tag == "body":
                break
            classes = classes_of(one), classes_of(other)
            is_shared = not classes[0].isdisjoint(classes[1])
            if one.tag != other.tag or (all(classes) and not is_shared):
                return weights.ROW_ELSEWHERE
            if one.tag == "table" and (heads := _head_words(other)):
                own = _head_words(one)
                is_continued = not own and len(element.children) == len(self.head.children)
                if 2 * len(heads & own) <= len(heads) and not is_continued:
                    return weights.ROW_ELSEWHERE
            elif not is_shared and _name(one) != _name(other):
                # The more a row holds, the less it matters where it stands.
                place = weights.ROW_ELSEWHERE ** (1 / holders)
        return place


def rows_of(sample: Sample, rules: Sequence[Rule]) -> list[Sample]:
    """The rows of the first rule that finds any."""
    for rule in rules:
        found = (sample.page.elements.get(match) for match in sample.select(rule.xpath))
        if matches := list(filter(None, found)):
            if rule.rows:
                return gathered(sample, [match.node for match in matches], rule.rows)
            return [Sample(sample.page, match) for match in matches]
    return []


def like_rows(
    rows: Mapping[Sample, Sequence[Sample]], layouts: Sequence[Layout]
) -> tuple[list[Sample], list[Sample]]:
    """All rows, and those that are no heading or spacer."""
    every = [row for listed in rows.values() for row in listed]
    least = weights.ROW_LIKE_ENOUGH
    return every, [row for row in every if any(it.likeness(row.root) > least for it in layouts)]


def spread(rows: Sequence[Sample]) -> list[Sample]:
    """Rows from all over the pages show more of what varies than the first ones."""
    count = min(len(rows), _MOST_ROWS)
    return [rows[number * len(rows) // count] for number in range(count)]


def gathered(sample: Sample, matches: Sequence[Node], kind: str) -> list[Sample]:
    known, key = sample.page.gathered, (kind, *matches)
    if key not in known and (rows := gathered_rows(matches, kind)):
        page = PageIndex(rows[0][0].xpath("/")[0])
        known[key] = [Sample(page, page.elements[row], origin) for row, origin in rows]
    return known.get(key, [])


def _is_head_row(row: Element) -> bool:
    """Whether a row has only the names of columns: it is bold, or lacks the next rows' figures."""
    texts = [part.text for part in islice(parts_of(row), _COMPARED_LEVELS)]
    first, after = row.siblings()[0], row.siblings()[row.position + 1 : row.position + 4]
    if (
        len(texts) < 2
        or not after
        or _DIGITS.search(text := row.node.text())
        or text != first.node.text()
    ):
        return False
    if row.node.select_first("a[href]"):
        return False
    is_bold = [
        all(part.trail & {"b", "strong", "th"} for part in parts_of(e)) for e in (row, after[0])
    ]
    return is_bold == [True, False] or all(_DIGITS.search(e.node.text()) for e in after)


def _likeness(model: Part, other: Part) -> float:
    if model.attribute != other.attribute:
        return 0.0
    overlap = (2 * len(model.trail & other.trail) + 1) / (2 * len(model.trail | other.trail) + 1)
    shapes = {*shapes_of(model.text)}, {*shapes_of(other.text)}
    if not model.attribute and shapes[0].isdisjoint(shapes[1]):
        overlap *= 0 if {"date"} in shapes else weights.ROW_OTHER_SHAPE
    return overlap * likeness(model.text, other.text)


def _head_words(table: Element) -> set[str]:
    return {" ".join(cell.node.text().split()) for cell in heads_of(table)}


def _name(element: Element) -> object:
    is_group = element.tag in ("section", "tbody")
    return (
        classes_of(element) or (not is_group and _steady_names(element.attrs.get("id", ""))) or None
    )
