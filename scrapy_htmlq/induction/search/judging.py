"""How far to believe what a rule finds on a page that has no example."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from scrapy_htmlq.dom import Node
from scrapy_htmlq.induction.reading import fold
from scrapy_htmlq.induction.rules import Rule
from scrapy_htmlq.induction.search.samples import HEADINGS, Element, Sample, Samples, Text
from scrapy_htmlq.induction.search.spots import Spot, is_figure

WRONG = -1.5

_MOST_MATCHES = 4
_STRUCK_TAGS = ("del", "s", "strike")
_STRUCK = re.compile(r"strike|line-?through|crossed|(?<![a-z])(old|was)(?![a-z])", re.IGNORECASE)
_ASIDE_TAGS = frozenset("nav footer aside select".split())
_WORD = re.compile(r"[^\W\d_]+|\d+")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LETTERS = re.compile(r"[^\W\d_]+(?:[ '’.&-]+[^\W\d_]+)*")
_DIGITS = re.compile(r"\d+(?:[.,]\d+)*")


@dataclass(frozen=True, slots=True)
class Hit:
    """What a rule finds in one sample."""

    value: str
    element: Element | None
    text: Text | None
    rivals: bool  # later matches give other values

    @property
    def index(self) -> int | None:
        if self.text is not None:
            return self.text.index
        element = self.element
        return element.start if element and element.start < element.end else None


class Reader:
    """Applies rules to samples, and keeps what several rules share."""

    def __init__(self) -> None:
        self._texts: dict[tuple[object, ...], list[str]] = {}

    def hit(self, rule: Rule, sample: Sample) -> Hit | None:
        first: tuple[str, Node | str] | None = None
        count, rivals = 0, False
        for match in sample.select(rule.xpath):
            key = (match, rule.json, rule.spaced)
            if key not in self._texts:
                self._texts[key] = rule.texts(match, sample.page.scripts)
            for text in self._texts[key]:
                for value in rule.cut.apply(text, sample.root.node):
                    first = first or (value, match)
                    rivals = rivals or value != first[0]
                    count += 1
            if rivals or count >= _MOST_MATCHES:
                break
        if first is None:
            return None
        value, match = first
        if isinstance(match, Node):
            return Hit(fold(value), sample.page.elements.get(match), None, rivals)
        node = _text_node(rule.xpath, match, sample)
        return Hit(fold(value), node.parent if node else None, node, rivals)


def _text_node(xpath: str, raw: str, sample: Sample) -> Text | None:
    """XPath gives texts as bare strings, so find which node it meant."""
    if "text()" not in xpath.rpartition("/@")[2] or "/@" in xpath[-40:]:
        return None
    texts = sample.texts_by_raw.get(raw, [])
    if len(texts) > 1:
        parents = sample.select(f"{xpath}/..")
        return next((text for text in texts if text.parent.node in parents), None)
    return texts[0] if texts else None


class Judge:
    """Weighs hits against one field's examples, from WRONG to about 1."""

    def __init__(self, samples: Samples, name: str, values: Sequence[str]) -> None:
        self.samples = samples
        self.values = list(dict.fromkeys(values))[:8]
        self._words = words(name.rpartition(".")[2])
        self._verdicts: dict[tuple[object, ...], float] = {}

    def label_of(self, sample: Sample, index: int | None) -> str | None:
        label = None if index is None else self.samples.label(sample, index)
        return label.value if label else None

    def merit(self, spot: Spot) -> float:
        """How much a place looks like the field's home, before any other page is seen."""
        near = list(islice(spot.element.lineage(), 3))
        label = self.label_of(spot.sample, spot.index) or ""
        own = [label, spot.prefix[-25:], spot.attribute]
        own += [step for step in spot.json[-2:] if isinstance(step, str)]
        merit = 0.45 * max(self._affinity(" ".join(own)), self._affinity(_names(near[0])))
        merit = max(merit, 0.3 * self._affinity(" ".join(map(_names, near[1:]))))
        if spot.index is not None:
            tags = {element.tag for element in near}
            merit += 0.3 if "h1" in tags else 0.15 * bool(tags & HEADINGS)
            merit -= 0.4 * is_struck(spot.element) + 0.5 * (spot.element.tag == "title")
            merit -= 0.25 * (not label and _is_one_of_many(spot))
        # What a person copies is most often all of one visible text.
        if spot.is_whole:
            merit += 0.4 if spot.index is not None else 0.3 * bool(spot.json) + 0.05
        merit += 0.15 * ("itemprop" in spot.element.attrs)
        merit -= 0.3 * is_aside(spot.element)
        return merit - spot.cost

    def ranked(self, spots: Sequence[Spot]) -> list[Spot]:
        """The best first; a third place in the same kind of markup waits for the others."""
        seen: Counter[object] = Counter()
        merits = {}
        for spot in sorted(spots, key=self.merit, reverse=True):
            around = tuple(_names(element) for element in islice(spot.element.lineage(), 3))
            kind = (around, spot.attribute, spot.json, self.label_of(spot.sample, spot.index))
            merits[spot] = self.merit(spot) - (seen[kind] >= 2)
            seen[kind] += 1
        return sorted(merits, key=merits.__getitem__, reverse=True)

    def _affinity(self, text: str) -> float:
        """The share of the field's name that a label or a class repeats."""
        lowered, parts = text.lower(), words(text)
        found = sum(word in parts or (len(word) > 3 and word in lowered) for word in self._words)
        return found / max(1, len(self._words))

    def looks_right(self, value: str) -> bool:
        return max(likeness(value, example) for example in self.values) > 0.85

    def are_synonyms(self, label: str | None, other: str | None) -> bool:
        """Whether two labels share a word stem, as "Author:" and "Authors:" do."""
        if not label or not other:
            return label == other
        stems, others = ({word[:5] for word in words(text)} for text in (label, other))
        return bool(stems & others)

    def verdict(self, hit: Hit, sample: Sample, spot: Spot) -> float:
        """For a hit of a rule that was written for `spot`."""
        key = (hit, sample, spot)
        if key not in self._verdicts:
            self._verdicts[key] = self._verdict(hit, sample, spot) - 0.15 * hit.rivals
        return self._verdicts[key]

    def _verdict(self, hit: Hit, sample: Sample, spot: Spot) -> float:
        belief = 2 * max(likeness(hit.value, value) for value in self.values) - 1
        if spot.index is None or hit.element is None:
            return belief
        if is_struck(hit.element) and not is_struck(spot.element):
            return WRONG
        samples = self.samples
        expected, label = self.label_of(spot.sample, spot.index), self.label_of(sample, hit.index)
        if expected and expected == label:
            return 0.75 + 0.25 * belief
        if hit.value.endswith(":") and not self.values[0].endswith(":"):
            return WRONG
        if label and label != expected and self._names_another(label, expected, spot):
            return WRONG
        if expected and expected in sample.values:
            return min(belief, 0.0) - 0.5  # the label is on this page, but not here
        if self._is_another_part(hit.element, spot):
            return min(belief, 0.0) - 0.5
        is_everywhere = len(samples.all) > 2 and samples.text_share(hit.value) > 0.7
        if is_everywhere and hit.value not in self.values and not is_figure(hit.value):
            return belief - 0.8  # the template's own words
        return belief - 0.2 * bool(expected)

    def _names_another(self, label: str, expected: str | None, spot: Spot) -> bool:
        """Two labels that never meet on a page may name one field, as Author and Authors do."""
        if expected:
            return self.samples.occur_together(label, expected)
        return label.endswith(":") and label in spot.sample.values

    def _is_another_part(self, element: Element, spot: Spot) -> bool:
        """Whether the example's page has such an element too, and it is not the example's."""
        own = element.attrs.get("class")
        if not own or any(e.attrs.get("class") == own for e in islice(spot.element.lineage(), 4)):
            return False
        shared = set(own.split()) & set(spot.element.attrs.get("class", "").split())
        return not shared and ("class", own) in spot.sample.names


def _is_one_of_many(spot: Spot) -> bool:
    """Whether a place is in one of several like blocks, such as the cards of related products."""
    names = spot.sample.names
    around = islice(spot.element.lineage(), 4)
    counts = [names[k, e.attrs[k]] for e in around for k in ("id", "class") if k in e.attrs]
    return min(counts, default=0) > 2


def is_struck(element: Element) -> bool:
    """Whether the page shows this as no longer valid, like a price before a sale."""
    return any(
        e.tag in _STRUCK_TAGS or _STRUCK.search(f"{_names(e)} {e.attrs.get('style', '')}")
        for e in islice(element.lineage(), 2)
    )


def _names(element: Element) -> str:
    attrs = element.attrs
    keys = [k for k in attrs if k in ("id", "class", "itemprop", "name", "property") or "test" in k]
    return " ".join([*(attrs[key] for key in keys), element.tag if element.tag != "title" else ""])


def is_aside(element: Element) -> bool:
    return any(ancestor.tag in _ASIDE_TAGS for ancestor in element.lineage())


def words(text: str, digits: bool = False) -> list[str]:
    """The words of a label or of a name in any style, such as listPrice or list-price."""
    parts = (part.lower() for part in _WORD.findall(_CAMEL.sub(" ", text)))
    return [part for part in parts if digits or (len(part) > 1 and not part.isdigit())]


@lru_cache(maxsize=8192)
def likeness(one: str, other: str) -> float:
    """From 0 to 1: whether two values are the same kind of thing, by their looks."""
    (shape, digits, signs), (other_shape, other_digits, other_signs) = _looks(one), _looks(other)
    stretch = abs(math.log((len(one) + 3) / (len(other) + 3)))
    if shape == other_shape:
        return max(0.3, 1 - 0.08 * stretch - 0.1 * max(0.0, stretch - 1))
    if min(len(one), len(other)) > 25 and max(digits, other_digits) < 0.4:
        return 0.95 - 0.08 * stretch - 0.2 * max(0.0, stretch - 1)  # prose
    overlap = (len(signs & other_signs) + 1) / (len(signs | other_signs) + 1)
    # Names and titles hold any punctuation, while in figures it is part of the kind.
    strictness = 0.12 + 0.5 * max(digits, other_digits)
    distance = 0.8 * abs(digits - other_digits) + strictness * (1 - overlap)
    return max(0.0, 0.95 - distance - 0.08 * stretch - 0.2 * max(0.0, stretch - 1))


@lru_cache(maxsize=8192)
def _looks(value: str) -> tuple[str, float, frozenset[str]]:
    value = value[:300]
    shape = _DIGITS.sub("9", _LETTERS.sub("a", value))
    digits = sum(map(str.isdigit, value)) / max(1, sum(map(str.isalnum, value)))
    return shape, digits, frozenset(shape) - {"a", "9", " "}
