"""The columns of a list that came with no example."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import median

from scrapy_htmlq.induction.learning.choose.single import Chooser
from scrapy_htmlq.induction.learning.locate.locations import Location
from scrapy_htmlq.induction.learning.pages.index import Element, Sample
from scrapy_htmlq.induction.learning.pages.repeats import classes_of
from scrapy_htmlq.induction.learning.pages.samples import Samples
from scrapy_htmlq.induction.learning.score import weights
from scrapy_htmlq.induction.learning.suggestions import INLINE_LABEL, Suggestions, name_of
from scrapy_htmlq.induction.wrappers.reading import clean, text_of
from scrapy_htmlq.induction.wrappers.rules import Field
from scrapy_htmlq.induction.wrappers.trim import Trim

_ADDRESSES = {"a": ("href", "link"), "img": ("src", "image")}
_NO_ADDRESS = ("#", "javascript:", "data:")
_WITHIN_WORDS = frozenset("b bdi code em font i mark span strong sub sup u wbr".split())


def suggest_columns(rows: Samples) -> dict[str, Field]:
    """What most rows have in one place, from left to right."""
    places: dict[object, dict[Sample, tuple[Location, str, str]]] = defaultdict(dict)
    sizes = Counter(len(row.texts) for row in rows.all)
    for row in sorted(rows.all, key=lambda row: -sizes[len(row.texts)]):
        for key, location, name, value in _cells(rows, row):
            if value and not value.endswith(":") and any(map(str.isalnum, value)):
                places[key].setdefault(row, (location, name, value))
    columns = Suggestions(rows.all)
    for found in sorted(places.values(), key=lambda found: median(map(_offset, found.values()))):
        values = {row: value for row, (_, _, value) in found.items()}
        row, (location, name, value) = next(iter(found.items()))
        is_constant = len(set(values.values())) == 1 and (not name or location.attribute)
        is_headed = name in row.page.reading.columns.cells(row.root.node)
        is_usual = len(found) >= weights.COLUMN_SHARE * len(rows.all) and not is_constant
        if is_headed or (is_usual and columns.is_new(values)):
            name = name_of(location, name, value)
            rules = Chooser(rows, name, {row: value}).choose({row: [location]})
            columns.add(name, Field(rules), values, is_headed and bool(rules))
    return columns.fields


def _offset(cell: tuple[Location, str, str]) -> float:
    at = cell[0]
    return (at.element.start + 1 / 2 if at.index is None else at.index) - at.sample.start


def _cells(rows: Samples, row: Sample) -> Iterator[tuple[object, Location, str, str]]:
    """Each value with a key for its place, and its label if it has one."""
    seen: Counter[object] = Counter()
    paths: dict[Element, object] = {row.root: ()}
    read: set[Element] = set()
    heads = {cell: head for head, cell in row.page.reading.columns.cells(row.root.node).items()}
    for element in row.elements:
        if element is not row.root and element.parent:
            kind = (
                paths[element.parent],
                element.tag,
                element.tag != "td" and min(classes_of(element), default=""),
            )
            seen[kind] += 1
            paths[element] = (hash(kind), seen[kind])
        path = paths[element]
        is_prose = element.texts and all(
            e.tag in _WITHIN_WORDS and not classes_of(e) for e in element.children
        )
        is_prose = is_prose and not rows.is_fixed_text(row.page.texts[element.start])
        if element.parent in read:
            read.add(element)
        elif element.node in heads or is_prose:
            read.add(element)
            yield _labelled(
                rows,
                path,
                Location(row, element),
                heads.get(element.node, ""),
                text_of(element.node),
            )
        else:
            for number, text in enumerate(element.texts):
                yield _labelled(rows, (path, number), Location(row, element, text), "", text.value)
        attribute, name = _ADDRESSES.get(element.tag, ("", ""))
        if (address := clean(element.attrs.get(attribute, ""))) and not address.startswith(
            _NO_ADDRESS
        ):
            trim = Trim(url=element.node.base_url() is not None)
            location = Location(row, element, attribute=attribute, trims=[(trim, 0.0)])
            for value, _ in trim.apply(address, element.node):
                yield (path, attribute), location, name, value


def _labelled(
    rows: Samples, key: object, location: Location, head: str, value: str
) -> tuple[object, Location, str, str]:
    if head:
        return head, location, head, value
    inline = INLINE_LABEL.fullmatch(value)
    if (
        inline
        and sum(any(t.value.startswith(inline[1]) for t in row.texts) for row in rows.all) > 2
    ):
        location.trims, location.prefix = [(Trim(after=inline[1]), 0.0)], inline[1]
        return inline[1], location, inline[1], clean(inline[2])
    if label := rows.label(location.sample, location.index or 0):
        return label.value, location, label.value, value
    return key, location, "", value
