"""What a rule finds in a sample, and where."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from scrapy_htmlq.dom import Node
from scrapy_htmlq.induction.learning.locate.locations import Location
from scrapy_htmlq.induction.learning.pages.index import Element, Sample, Text
from scrapy_htmlq.induction.wrappers.reading import typed_text
from scrapy_htmlq.induction.wrappers.rules import Field, Rule
from scrapy_htmlq.induction.wrappers.shapes import usual_shapes

_MOST_MATCHES = 4


@dataclass(frozen=True, slots=True)
class Hit:
    """What a rule finds in one sample."""

    value: str
    element: Element | None
    text: Text | None
    rivals: bool  # later matches give other values
    around: tuple[str, str]  # what was trimmed off, before and after

    @property
    def index(self) -> int | None:
        if self.text is not None:
            return self.text.index
        element = self.element
        return element.start if element and element.start < element.end else None


@dataclass(eq=False)
class Candidate:
    """A rule that reads an example at `location`, with what it finds in each sample."""

    rule: Rule
    location: Location
    route_cost: float
    prior: float
    hits: dict[Sample, Hit] = field(default_factory=dict)
    beliefs: dict[Sample, float] = field(default_factory=dict)


class Reader:
    """Applies rules to samples, and keeps what several rules share."""

    def __init__(self) -> None:
        self._texts: dict[tuple[object, ...], list[str]] = {}
        self._hits: dict[tuple[object, ...], Hit | None] = {}

    def hit(self, rule: Rule, sample: Sample) -> Hit | None:
        key = (sample, tuple(sample.select(rule.xpath)), rule.json, rule.spaced, rule.trim)
        if len(key[1]) != 1 or isinstance(key[1][0], str):
            return self._hit(rule, sample)
        if key not in self._hits:  # many routes end at one element
            self._hits[key] = self._hit(rule, sample)
        return self._hits[key]

    def _hit(self, rule: Rule, sample: Sample) -> Hit | None:
        first: tuple[str, Node | str, tuple[str, str]] | None = None
        count, rivals = 0, False
        mark = rule.trim.after or rule.trim.before
        for match in sample.select(rule.xpath):
            key = (match, rule.json, rule.spaced)
            if key not in self._texts:
                self._texts[key] = rule.texts(match, sample.page.reading)
            for text in self._texts[key]:
                for found in rule.trim.apply(text, sample.root.node) if mark in text else ():
                    value = typed_text(found.value)
                    first = first or (value, match, text.partition(found.text)[::2])
                    rivals = rivals or value != first[0]
                    count += 1
            if rivals or count >= _MOST_MATCHES:
                break
        if first is None:
            return None
        value, match, around = first
        if isinstance(match, Node):
            return Hit(value, sample.page.elements.get(match), None, rivals, around)
        node = _text_node(rule.xpath, match, sample)
        return Hit(value, node.parent if node else None, node, rivals, around)


def described(field: Field, samples: Sequence[Sample], is_column: bool = False) -> Field:
    """A field with its hit rate in these samples, and the shapes of its values."""
    if field.fields or field.item:
        hits = sum(sample.read(field) is not None for sample in samples)
        return replace(field, hit_rate=round(hits / len(samples), 2))
    found = [field.find(sample.source, sample.page.reading) for sample in samples]
    is_link = any(r.trim.url or r.xpath.endswith(("@href", "@src")) for r in field.rules)
    texts = [] if is_link else [it.text for some in found for it in some]
    rate = round(sum(map(bool, found)) / len(samples), 2)
    return replace(field, hit_rate=rate, shapes=usual_shapes(texts, is_column))


def _text_node(xpath: str, raw: str, sample: Sample) -> Text | None:
    """XPath gives texts as bare strings, so find which node it meant."""
    if "text()" not in xpath.rpartition("/@")[2] or "/@" in xpath[-40:]:
        return None
    texts = sample.texts_by_raw.get(raw, [])
    if len(texts) > 1:
        parents = sample.select(f"{xpath}/..")
        return next((text for text in texts if text.parent.node in parents), None)
    return texts[0] if texts else None
