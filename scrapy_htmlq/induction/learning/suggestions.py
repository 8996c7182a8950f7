"""Fields that nobody asked for: what varies in one place from page to page."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, islice
from statistics import median_high

from scrapy_htmlq.induction.errors import ExampleError
from scrapy_htmlq.induction.learning.choose.lists import list_rules
from scrapy_htmlq.induction.learning.choose.single import Chooser
from scrapy_htmlq.induction.learning.locate.examples import Typed
from scrapy_htmlq.induction.learning.locate.locations import (
    Location,
    is_amount,
    is_figure,
    json_locations,
)
from scrapy_htmlq.induction.learning.locate.surroundings import is_aside, is_in_card, is_struck
from scrapy_htmlq.induction.learning.pages.captions import unit_of
from scrapy_htmlq.induction.learning.pages.index import (
    HEADINGS,
    Element,
    Sample,
    Text,
    sole_holders,
)
from scrapy_htmlq.induction.learning.pages.likeness import words
from scrapy_htmlq.induction.learning.pages.samples import Samples
from scrapy_htmlq.induction.learning.score import weights
from scrapy_htmlq.induction.wrappers.number_forms import has_currency
from scrapy_htmlq.induction.wrappers.reading import clean, fold, text_of
from scrapy_htmlq.induction.wrappers.rules import Field
from scrapy_htmlq.induction.wrappers.shapes import shapes_of
from scrapy_htmlq.induction.wrappers.trim import Trim

MOST_FIELDS = 20
_MOST_SLOTS = 200
_MOST_PAGES = 12
INLINE_LABEL = re.compile(r"([^\W\d_][^:：]{1,28}[:：])\s*(?!//)(\S.*)")
_AFTER_LABEL = re.compile(r"^.*?(?:: |： ?)")
# Classes that say how an element looks, not what it holds.
_STYLE = re.compile(r"(?:odd|even|first|last|row|col|flex|grid|gap|css|sc|[mp][tbxy]?)(?:$|[-_\d])")
_TAG_NAMES = {"h1": "title", "title": "page_title", "time": "time", "address": "address"}


@dataclass(eq=False)
class _Slot:
    """One place of the template, with its first value on each page."""

    label: str
    found: dict[Sample, tuple[Location, str]] = field(default_factory=dict)
    every: dict[Sample, list[str]] = field(default_factory=dict)

    def values(self) -> dict[Sample, str]:
        return {sample: value for sample, (_, value) in self.found.items()}


class Suggestions:
    """The fields suggested so far. Each has a name and values of its own."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.fields: dict[str, Field] = {}
        self._samples = samples
        self._taken: list[dict[Sample, str]] = []

    def is_new(self, values: Mapping[Sample, str]) -> bool:
        """Whether there is room, and no field has these values, with or without their label."""
        folded = {s: (fold(v), _AFTER_LABEL.sub("", fold(v))) for s, v in values.items()}
        same = (
            sum(fold(t.get(s, "")) in forms for s, forms in folded.items()) for t in self._taken
        )
        return len(self.fields) < MOST_FIELDS and max(same, default=0) < weights.AGREEMENT * len(
            values
        )

    def add(
        self, name: str, field: Field, values: dict[Sample, str], is_sure: bool = False
    ) -> None:
        # The rules may lead from two places, such as a price and a sale price, to one field.
        found = (
            (sample, field.find(sample.source, sample.page.reading)) for sample in self._samples
        )
        read = {sample: some[0].value for sample, some in found if some}
        if is_sure or self.is_new(read):
            names = (f"{name}_{number}" for number in count(2))
            self.fields[next(n for n in chain([name], names) if n not in self.fields)] = field
            self._taken += [values, read]


def suggest(samples: Samples) -> dict[str, Field]:
    """The likeliest fields first."""
    pages = samples.all[:_MOST_PAGES]
    slots: dict[Hashable, _Slot] = {}
    for sample in pages:
        for key, label, location, value in _places(samples, sample):
            slot = slots.get(key) or slots.setdefault(key, _Slot(label))
            slot.found.setdefault(sample, (location, value))
            slot.every.setdefault(sample, []).append(value)
    common = [
        slot for slot in slots.values() if len(slot.found) >= weights.SUGGESTED_SHARE * len(pages)
    ]
    headings = {sample: _heading_index(sample) for sample in pages}
    scores = {slot: _score(slot, len(pages), headings) for slot in common}

    found = Suggestions(pages)
    for slot in sorted(scores, key=lambda slot: -scores[slot])[:_MOST_SLOTS]:
        values = slot.values()
        if scores[slot] <= 0 or not found.is_new(values):
            continue
        sample, (location, value) = next(iter(slot.found.items()))
        name = (
            "title"
            if location.index == headings[sample] != 0
            else name_of(location, slot.label, value)
        )
        proposed = _as_list(samples, slot, name) or Field(
            Chooser(samples, name, {sample: value}).choose({sample: [location]}, quota=5)
        )
        found.add(name, proposed, values)
    return found.fields


def _as_list(samples: Samples, slot: _Slot, name: str) -> Field | None:
    """A repeated field, if the place has no label and more values on some pages than on others."""
    if slot.label or len({len(values) for values in slot.every.values()}) < 2:
        return None
    sample, values = max(slot.every.items(), key=lambda pair: len(pair[1]))
    if sum(len(other) > 1 for other in slot.every.values()) < len(slot.every) / 2:
        return None
    if len({(is_figure(value), unit_of(value)) for value in values}) > 1:
        return None  # lines of details, not items
    try:
        listed = Field(list_rules(samples, Typed(name, values, {}), {sample: values}), True)
    except ExampleError:
        return None
    return listed if sample.read(listed) == values else None


def _places(samples: Samples, sample: Sample) -> Iterator[tuple[Hashable, str, Location, str]]:
    """Each value of a page, with a key that its place has on the other pages too."""
    for text in sample.texts:
        value = text.value
        label = samples.label(sample, text.index)
        is_fixed = len(samples.all) > 1 and samples.text_share(value) > weights.TEMPLATE_SHARE
        if value.endswith(":") or not any(map(str.isalnum, value)) or text.parent.tag == "option":
            continue
        if label is None and text.parent.tag in ("dt", "th"):
            continue
        if is_struck(text.parent) and label is None:
            continue
        location = Location(sample, text.parent, text)
        box = next((e for e in text.parent.lineage() if e.end - e.start > 1), text.parent)
        if box.end - box.start == 2 and is_amount(whole := text_of(box.node)):
            parts = sample.page.texts[box.start : box.end]
            if any(len(part.value) == 1 and has_currency(part.value) for part in parts):
                location, value = Location(sample, box), whole  # the sign has an element of its own
        location.is_amount = is_amount(value)
        inline = INLINE_LABEL.fullmatch(value) if text.parent.tag != "title" else None
        if label is not None and samples.label(sample, text.index + 1) is not text:
            if value.startswith(":"):
                location.trims, value = [(Trim(after=":"), 0.0)], clean(value[1:])
            yield ("label", label.value), label.value, location, value
        elif not is_fixed:
            yield _path(samples, text), "", location, value
        if inline:
            trim = Trim(after=inline[1])
            location = Location(sample, text.parent, text, trims=[(trim, 0.0)], prefix=inline[1])
            yield ("inline", inline[1]), inline[1], location, clean(inline[2])
    for element in sample.elements:
        attrs = element.attrs
        name = attrs.get("itemprop") or attrs.get("property", "")
        if name and (value := clean(attrs.get("content", ""))):
            yield (
                ("meta", name),
                name.removeprefix("og:"),
                Location(sample, element, attribute="content"),
                value,
            )
    for location, value in json_locations(sample):
        keys = [step for step in location.json if isinstance(step, str)]
        is_linked_data = "ld+" in location.element.attrs["type"]
        if value and is_linked_data and 0 < len(keys) <= 2 and int not in map(type, location.json):
            is_generic = len(keys) > 1 and keys[-1] in ("name", "value", "url", "@id")
            yield (
                location.json,
                " ".join(keys[-1 - is_generic :]).removesuffix(" name"),
                location,
                value,
            )


def _path(samples: Samples, text: Text) -> Hashable:
    steps: list[object] = [
        min(3, text.parent.texts.index(text)) if len(text.parent.texts) < 20 else 0
    ]
    for element in islice(text.parent.lineage(), 6):
        identifier = element.attrs.get("id", "")
        if samples.is_stable("id", identifier):
            return (*steps, identifier)
        name = _class_of(element)
        steps.append((element.tag, name if samples.is_stable(".", name) else ""))
        if element.tag == "td":
            steps.append(element.position)
    return tuple(steps)


def _class_of(element: Element) -> str:
    names = element.attrs.get("class", "").split()
    return next((name for name in names if not _STYLE.match(name)), "")


def _heading_index(sample: Sample) -> int:
    """Where the page's subject is named: the heading that its title repeats."""
    title = "".join(t.value for t in sample.texts[:3] if t.parent.tag == "title")
    headings = [
        t for t in sample.texts if any(e.tag in HEADINGS for e in islice(t.parent.lineage(), 3))
    ]
    named = max(
        (t for t in headings if t.value[:40] in title), key=lambda t: len(t.value), default=None
    )
    first = next((t for t in headings if any(e.tag == "h1" for e in t.parent.lineage())), None)
    return text.index if (text := named or first) else 0


def _score(slot: _Slot, pages: int, headings: dict[Sample, int]) -> float:
    values = slot.values()
    location, value = next(iter(slot.found.values()))
    variety = (len(set(values.values())) - 1) / (len(values) - 1) if len(values) > 1 else 1 / 2
    is_detail = slot.label.endswith(":") or location.element.tag in ("td", "dd")
    if not variety and not (slot.label and is_detail):
        return 0.0
    score = (
        1
        + weights.SUGGEST_LABELLED * bool(slot.label)
        + (weights.SUGGEST_VARIED * min(1, 3 * variety) if variety else -weights.SUGGEST_CONSTANT)
    )
    score += weights.SUGGEST_AMOUNT * has_currency(
        value
    ) - weights.SUGGEST_OFF_TOPIC * value.startswith(("http:", "https:", "//"))
    if location.index is not None:
        found = slot.found.items()
        distance = median_high(abs((at.index or 0) - headings[page]) for page, (at, _) in found)
        score += 1 / (1 + distance / 25) + (distance == 0)
        score -= weights.SUGGEST_OFF_TOPIC * (is_aside(location.element) or is_in_card(location))
    repeats = sum(map(len, slot.every.values())) / len(values)
    return score * len(values) / pages / (1 + weights.SUGGEST_PER_REPEAT * min(repeats - 1, 5))


def name_of(location: Location, label: str, value: str) -> str:
    around = [e for e in islice(location.element.lineage(), 3) if location.sample.holds(e)]
    alone = list(sole_holders(location.text)) if location.text else []
    sources = [element.attrs.get("itemprop", "") for element in alone]
    sources += [label, *(_TAG_NAMES.get(element.tag, "") for element in around)]
    for element in around:
        sources += [element.attrs.get("id", ""), _class_of(element)]
    for source in sources:
        if parts := words(source, digits=source == label):
            return "_".join(parts[-4:])
    return "heading" if HEADINGS & {e.tag for e in around} else shapes_of(value)[0]
