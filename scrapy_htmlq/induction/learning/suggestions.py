"""Fields that nobody asked for: what varies in one place from page to page, or from row to row."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, count, islice
from statistics import median
from typing import NamedTuple

from scrapy_htmlq.induction.errors import ExampleError
from scrapy_htmlq.induction.learning import weights
from scrapy_htmlq.induction.learning.chooser import Chooser
from scrapy_htmlq.induction.learning.fields import learn_field
from scrapy_htmlq.induction.learning.index import Sample
from scrapy_htmlq.induction.learning.likeness import words
from scrapy_htmlq.induction.learning.locations import Location, json_locations
from scrapy_htmlq.induction.learning.prices import guard_price
from scrapy_htmlq.induction.learning.samples import Samples, is_term
from scrapy_htmlq.induction.learning.surroundings import is_aside, is_in_card, is_struck, unit_of
from scrapy_htmlq.induction.wrappers.number_forms import has_currency
from scrapy_htmlq.induction.wrappers.reading import fold, text_of
from scrapy_htmlq.induction.wrappers.rules import Field
from scrapy_htmlq.induction.wrappers.shapes import shapes_of
from scrapy_htmlq.induction.wrappers.trim import Trim

_INLINE_LABEL = re.compile(r"((?:[^\W\d_][^:：]{1,28})?[:：])\s*(?!//)(\S.*)")
_ADDRESSES = {"a": ("href", "link"), "img": ("src", "image")}
_NO_ADDRESS = re.compile("#|javascript:|data:")
_WITHIN_WORDS = frozenset("b bdi code em font i mark span strong sub sup u wbr".split())
_LEVELS = 5
_MOST_FIELDS = 20
_MOST_PAGES = 12
# Classes that say how an element looks, not what it holds.
_STYLE = re.compile(r"(?:odd|even|first|last|row|col|flex|grid|gap|css|sc|[mp][tbxy]?)(?:$|[-_\d])")
_TAG_NAMES = {"h1": "title", "title": "page_title", "time": "time", "address": "address"}


class _Entry(NamedTuple):
    """A value, where it stands, and what the page calls it."""

    value: str
    at: Location
    label: str


_Slot = list[list[_Entry]]  # one place of the template: the values of each sample that has it


def suggest_fields(samples: Samples) -> dict[str, Field]:
    """What the pages have in one place, the likeliest first."""
    subjects = {page: _subject(page) for page in samples.all[:_MOST_PAGES]}
    slots = (s for s in _slots(samples, subjects) if len(s) > weights.SOME * len(subjects))
    scored = sorted(((_score(slot, subjects), slot) for slot in slots), key=lambda pair: -pair[0])
    return _fields(samples, [slot for score, slot in scored if score > 0], subjects)


def suggest_columns(rows: Samples) -> dict[str, Field]:
    """What many rows have in one place, from left to right."""

    def is_column(slot: _Slot) -> bool:
        _, at, label = slot[0][0]
        is_telling = len({first.value for first, *_ in slot}) > 1 or (label and not at.attribute)
        return _is_headed(slot) or bool(is_telling and len(slot) >= weights.SOME * len(rows.all))

    def offset(at: Location) -> float:
        return (at.first.index if at.first else at.element.start + 1 / 2) - at.sample.root.start

    sizes = Counter(row.root.size for row in rows.all)
    slots = filter(is_column, _slots(rows, sorted(rows.all, key=lambda r: -sizes[r.root.size])))
    return _fields(rows, sorted(slots, key=lambda s: median(offset(it[0].at) for it in s)), {})


def _fields(samples: Samples, slots: list[_Slot], subjects: dict[Sample, int]) -> dict[str, Field]:
    """A field for each slot whose values no earlier one has."""
    fields: dict[str, Field] = {}
    taken: list[set[tuple[Sample, str]]] = []

    def is_new(values: set[tuple[Sample, str]]) -> bool:
        return bool(values) and all(len(values & it) < weights.MOST * len(values) for it in taken)

    for slot in slots:
        (value, at, label), is_sure = slot[0][0], _is_headed(slot)
        values = {(first.at.sample, fold(first.value)) for first, *_ in slot}
        if not is_sure and (len(fields) >= _MOST_FIELDS or not is_new(values)):
            continue
        is_subject = at.first and at.first.index == subjects.get(at.sample) != 0
        name = "title" if is_subject else _name(value, at, label)
        if not (field := _as_list(samples, slot, name)):
            rules = Chooser(samples, name, {at.sample: value}).choose({at.sample: [at]})
            field = guard_price(Field(rules), name, [at.sample])
        # The rules may lead from two places, such as a price and a sale price, to one field.
        found = ((s, field.find(s.source, s.page.reading)) for s in subjects or samples.all)
        read = {(sample, fold(some[0].value)) for sample, some in found if some}
        if is_new(read) or (read and is_sure):
            names = chain([name], (f"{name}_{number}" for number in count(2)))
            fields[next(name for name in names if name not in fields)] = field
            taken += [values, read]
    return fields


def _is_headed(slot: _Slot) -> bool:
    _, at, label = slot[0][0]
    return label in at.sample.cells


def _as_list(samples: Samples, slot: _Slot, name: str) -> Field | None:
    """A repeated field, if the place has no label and more values on some pages than on others."""
    lengths, longest = [*map(len, slot)], max(slot, key=len)
    values, sample = [entry.value for entry in longest], longest[0].at.sample
    are_items = len({(shapes_of(value)[0], unit_of(value)) for value in values}) == 1
    if not longest[0].label and are_items and len(set(lengths)) > 1 and median(lengths) > 1:
        with suppress(ExampleError):
            field = learn_field(samples, name, {sample: values}, {sample: "its page"}, ())
            return field if sample.read(field) == values else None
    return None


def _slots(samples: Samples, among: Iterable[Sample]) -> list[_Slot]:
    """Values share a slot if they have one label, or else one path. In a row, they are counted."""
    slots: dict[object, dict[Sample, list[_Entry]]] = defaultdict(lambda: defaultdict(list))
    for sample in among:
        seen: Counter[object] = Counter()
        for value, at, label in chain(_texts(samples, sample), _unseen(sample)):
            line = sum(it.index < at.text.index for it in at.element.texts[:3]) if at.text else 0
            path = (*at.element.way(sample.root)[:_LEVELS], at.attribute, line)
            key = (label, at.prefix) if label and (at.first or sample.is_document) else path
            if any(map(str.isalnum, value)) and not value.endswith(":"):
                seen[key] += not sample.is_document
                slots[key, seen[key]][sample].append(_Entry(value, at, label))
    return [[*slot.values()] for slot in slots.values()]


def _texts(samples: Samples, sample: Sample) -> Iterator[_Entry]:
    """A cell under a head, words with markup, and an amount with its sign apart are read whole."""
    heads, end = {cell: head for head, cell in sample.cells.items()}, 0
    for text in (text for text in sample.texts if text.index >= end):
        cell = next((e for e in text.parent.lineage(_LEVELS * 2) if e.node in heads), None)
        box, is_page = cell or text.box(), sample.is_document
        is_prose = box.texts and all(e.tag in _WITHIN_WORDS and not e.classes for e in box.children)
        is_price = box.size == 2 and len(text.value) == 1 and has_currency(text.value)
        is_whole = box.start == text.index and not samples.is_fixed_text(text, sample)
        at, value = Location(sample, text.parent, text), text.value
        if cell or (is_whole and sample.holds(box) and (is_price or (is_prose and not is_page))):
            at, value, end = Location(sample, box), text_of(box.node), box.end
        label = samples.label(sample, text.index)
        name = heads[cell.node] if cell else label.value if label else ""
        inline = not cell and _INLINE_LABEL.fullmatch(value)
        leads = (t for s in samples.all for t in s.values if inline and t.startswith(inline[1]))
        if inline and (text.parent.tag != "title" if is_page else [*islice(leads, 2, 3)]):
            at.trims, at.prefix = [(Trim(after=inline[1]), 0.0)], inline[1]
            value, name = inline[2], inline[1] if inline[1][1:] else name
        if not is_page or not (is_term(text) or is_struck(text.parent) or box.tag == "select"):
            yield _Entry(value, at, name)


def _unseen(sample: Sample) -> Iterator[_Entry]:
    """A page's metadata, or a row's links and images."""
    for element in sample.elements:
        attrs, (attribute, name) = element.attrs, _ADDRESSES.get(element.tag, ("", ""))
        if sample.is_document:
            attribute, name = "content", attrs.get("itemprop") or attrs.get("property", "")
        if name and not _NO_ADDRESS.match(text := attrs.get(attribute, "")):
            trim = Trim(url=not sample.is_document and element.node.base_url() is not None)
            at = Location(sample, element, attribute=attribute, trims=[(trim, 0.0)])
            for value, _ in trim.apply(text, element.node):
                yield _Entry(value, at, name.removeprefix("og:"))
    for at, value in json_locations(sample) if sample.is_document else ():
        keys = [step for step in at.json if isinstance(step, str)]
        if "ld+" in at.element.attrs["type"] and 0 < len(keys) <= 2 and at.json == at.keys:
            is_generic = keys[1:] in (["name"], ["value"], ["url"], ["@id"])
            yield _Entry(value, at, " ".join(keys[-1 - is_generic :]).removesuffix(" name"))


def _subject(sample: Sample) -> int:
    """Where the page's subject is named: the heading that its title repeats."""
    title = "".join(text.value for text in sample.texts[:3] if text.parent.tag == "title")
    headings = [text for text in sample.texts if text.is_heading]
    named = sorted((t for t in headings if t.value[:40] in title), key=lambda t: -len(t.value))
    firsts = (t for t in headings if any(e.tag == "h1" for e in t.parent.lineage(3)))
    return next((text.index for text in chain(named, firsts)), 0)


def _score(slot: _Slot, subjects: Mapping[Sample, int]) -> float:
    (value, at, label), *_ = firsts = [first for first, *_ in slot]
    variety = (len({it.value for it in firsts}) - 1) / (len(slot) - 1) if firsts[1:] else 1 / 2
    if not variety and not (label.endswith(":") or (label and at.element.tag in ("td", "dd"))):
        return 0.0
    is_off_topic = value.startswith(("http:", "https:", "//"))
    score = 1 + weights.SUGGEST_TELLING * (has_currency(value) + (min(1, 3 * variety) or -1))
    if at.first:
        distance = median(abs(it.at.element.start - subjects[it.at.sample]) for it in firsts)
        score += 1 / (1 + distance / 25) + (distance == 0)
        is_off_topic = is_aside(at.element.lineage()) or is_in_card(at.sample, at.element)
    score += weights.SUGGEST_LABELLED * (bool(label) - is_off_topic)
    repeats = min(sum(map(len, slot)) / len(slot) - 1, 5)
    return score * len(slot) / len(subjects) / (1 + weights.SUGGEST_PER_REPEAT * repeats)


def _name(value: str, at: Location, label: str) -> str:
    around = [*at.element.lineage(min(3, at.element.depth - at.sample.root.depth))]
    sources = [e.attrs.get("itemprop", "") for e in around if e.size == 1]
    sources += [label, *(_TAG_NAMES.get(element.tag, "") for element in around)]
    for element in around:
        classes = (n for n in element.attrs.get("class", "").split() if not _STYLE.match(n))
        sources += [element.attrs.get("id", ""), next(classes, "")]
    parts = next(filter(None, (words(source, digits=source == label) for source in sources)), [])
    fallback = "heading" if at.first and at.first.is_heading else shapes_of(value)[0]
    return "_".join(parts[-4:]) or fallback
