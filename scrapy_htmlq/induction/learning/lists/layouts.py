"""A page's repeated structure: the rows that are built like a given one."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from scrapy_htmlq.dom import Node
from scrapy_htmlq.induction.learning import weights
from scrapy_htmlq.induction.learning.index import Element, PageIndex, Sample
from scrapy_htmlq.induction.learning.likeness import has_digit, has_letter, likeness
from scrapy_htmlq.induction.learning.samples import heads_of
from scrapy_htmlq.induction.learning.surroundings import is_aside, names_of
from scrapy_htmlq.induction.wrappers.rows import LINES, PARAGRAPHS, gathered_rows
from scrapy_htmlq.induction.wrappers.rules import Rule
from scrapy_htmlq.induction.wrappers.shapes import is_placeholder, shapes_of

_MOST_ROWS = 60
_COMPARED_PARTS = 200


class Part(NamedTuple):
    """A text or an attribute of a row. Its trail is the tags and classes on the way to it."""

    trail: frozenset[str]
    text: str
    element: Element
    start: int = 0  # among the page's texts
    attribute: str = ""
    lead: str = ""  # the label that such a text starts with


class Row(NamedTuple):
    """A possible row, the element that a path selects for it, and by how much it is like enough."""

    root: Element
    match: Element
    gain: float


def parts_of(row: Element, attributes: Collection[str] = ()) -> Iterator[Part]:
    trails = {row.parent: frozenset[str]()}
    for element in row.subtree():
        own = {f".{name}" for name in element.classes} | {element.tag if element is not row else ""}
        if element is not row and element.tag == "td":  # a cell that spans rows shifts the others
            own |= {str(element.position), str(element.position - len(element.siblings()))}
        trail = trails[element] = trails[element.parent] | own
        yield from (Part(trail, text.value, element, text.index) for text in element.texts)
        for name in filter(element.attrs.get, attributes):
            yield Part(trail, element.attrs[name], element, element.start, name)


class Layout:
    """One way to see a page as rows, with the `parts` of one row to measure the others against.

    The rows are elements like `head`, which is in `home`. With a `kind`, they are gathered from
    what `step` selects in each element like `head`.
    """

    def __init__(self, home: Sample, head: Element, parts: list[Part], kind: str, step: str):
        self.home, self.head, self.parts, self.kind, self.step = home, head, parts, kind, step
        self.rows = cache(self._rows)

    def _rows(self, sample: Sample) -> list[Row]:
        kin = (e for e in sample.elements[1:] if e.tag == self.head.tag)
        places = {e: place for e in kin if (place := self._place(e, heading_of(sample, e)))}
        rows = [(element, element, place) for element, place in places.items()]
        if self.kind:
            places = {sample.root: 1.0} if self.head is self.home.root else places
            matches = {match: places[e] for e in places for match in e.node.xpath(self.step)}
            copies = gathered(sample, [*matches], self.kind)
            rows = [(row.root, row.origin, matches[row.origin.node]) for row in copies]
        least = weights.ROW_LIKE_ENOUGH
        return [Row(row, match, place * self.likeness(row) - least) for row, match, place in rows]

    def like_rows(self, sample: Sample) -> list[Row]:
        return [row for row in self.rows(sample) if row.gain > 0]

    def likeness(self, row: Element) -> float:
        """From 0 to 1: whether a row has such values as the model, in such places."""
        own = list(islice(parts_of(row, {part.attribute for part in self.parts}), _COMPARED_PARTS))
        best = (max((_likeness(part, other) for other in own), default=0.0) for part in self.parts)
        return 0.0 if _is_head_row(row) else sum(best) / len(self.parts)

    def _place(self, element: Element, heading: str) -> float:
        """From 0 to 1: whether an element stands in the same part of the template as `head`."""
        head, is_narrow = self.head, len({part.element for part in self.parts}) == 1
        # The same card may stand in many layouts.
        is_namesake = 2 * len(element.classes & head.classes) > len(element.classes | head.classes)
        if not (is_namesake or element.depth == head.depth) or "clone" in "".join(element.classes):
            return 0.0
        own, home = _unshared(element, head), _unshared(head, element)
        pairs, above = list(zip(own[:8], home, strict=False)), heading_of(self.home, head)
        is_beside = any(a.tag == b.tag == "td" and a.position != b.position for a, b in pairs)
        is_apart = is_aside(own[1:], heading) != is_aside(home[1:], above)
        if is_apart or _have_other_heads(own, home) or (is_beside and (is_narrow or self.kind)):
            return 0.0
        if len(own) != len(home) or any(one.tag != other.tag for one, other in pairs):
            return weights.MOST * bool(is_namesake and head.size > 1 and own and home)
        unlike = [(a, b) for a, b in pairs[not self.kind :] if not a.classes & b.classes]
        # In a block of another name, rows count if they hold much and have the same heading.
        is_near = head.size > 1 and (heading == above or not any(a.classes for a, _ in unlike))
        return weights.ROW_IN_DOUBT * is_near if any(_name(a) != _name(b) for a, b in unlike) else 1


def _unshared(element: Element, other: Element) -> list[Element]:
    """An element and its ancestors, up to those of another, which may be on another page."""
    shared = set(other.lineage())
    return [e for e in element.lineage() if e not in shared and e.tag not in ("body", "html")]


def _name(block: Element) -> object:
    is_group = block.tag in ("section", "tbody", "table")
    return block.classes or re.sub(r"\d", "", block.attrs.get("id", "")) * (not is_group)


def _have_other_heads(*chains: Sequence[Element]) -> bool:
    tables = (next((e for e in chain if e.tag == "table"), None) for chain in chains)
    own, heads = ({" ".join(e.node.text().split()) for e in heads_of(table)} for table in tables)
    return bool(own and heads) and 2 * len(own & heads) <= len(heads)


def heading_of(sample: Sample, row: Element) -> str:
    return heading.value if (heading := sample.page.headings[row]) else ""


def _is_head_row(row: Element) -> bool:
    """Whether a row has only the names of columns: it is bold, or lacks the next rows' figures."""
    first, text = row.siblings()[0], row.node.text()
    if row.size != first.size or has_digit(text) or text != first.node.text():
        return False
    after = [e for e in row.siblings()[row.position + 1 :][:4] if has_letter(e.node.text())]
    if row.size < 2 or not after or row.node.select_first("a[href]:not([href^='?'])"):
        return row.attrs.get("value") == ""  # the prompt of a menu
    is_bold = [all(p.trail & {"b", "strong", "th"} for p in parts_of(e)) for e in (row, after[0])]
    is_marked = is_bold == [True, False] or "head" in names_of(row)
    return is_marked or all(has_digit(e.node.text()) for e in after)


def overlap(model: Part, other: Part) -> float:
    """From 0 to 1: whether a part is a value in the same place of its row."""
    is_empty = is_placeholder(other.text) or other.text[-1] == ":" != model.text[-1:]
    if model.attribute != other.attribute or is_empty or not other.text.startswith(model.lead):
        return 0.0
    return (2 * len(model.trail & other.trail) - 1) / (2 * len(model.trail | other.trail) - 1)


def _likeness(model: Part, other: Part) -> float:
    share, one, two = overlap(model, other), {*shapes_of(model.text)}, {*shapes_of(other.text)}
    if not model.attribute and not one & two and (one, two) != ({"number"}, {"code"}):
        share *= 0 if "date" in one | two else weights.ROW_IN_DOUBT
    return share and share * likeness(model.text, other.text)


def line_kinds(element: Element) -> tuple[str, ...]:
    """The kinds of row that an element's line breaks make."""
    is_preformatted = element.texts and any(e.tag == "pre" for e in element.lineage(2))
    has_breaks = is_preformatted or any(child.tag in ("br", "hr") for child in element.children)
    return (PARAGRAPHS, LINES) if has_breaks else ()


def rows_of(sample: Sample, rules: Sequence[Rule]) -> list[Sample]:
    """The rows of the first rule that finds any."""
    for rule in rules:
        if matches := [*filter(None, map(sample.page.elements.get, sample.select(rule.xpath)))]:
            if rule.rows:
                return gathered(sample, [match.node for match in matches], rule.rows)
            return [Sample(sample.page, match) for match in matches]
    return []


def gathered(sample: Sample, matches: Sequence[Node], kind: str) -> list[Sample]:
    known, key = sample.page.gathered, (kind, *matches)
    if key not in known and (rows := gathered_rows(matches, kind)):
        page, origins = PageIndex(rows[0][0].xpath("/")[0]), sample.page.elements
        known[key] = [Sample(page, page.elements[row], origins[origin]) for row, origin in rows]
    return known.get(key, [])


def spread(rows: Sequence[Sample]) -> list[Sample]:
    """Rows from all over the pages show more of what varies than the first ones."""
    count = min(len(rows), _MOST_ROWS)
    return [rows[number * len(rows) // count] for number in range(count)]
