"""What a rule finds in a sample, and how far to believe it where there is no example."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import islice, takewhile
from typing import NamedTuple

from scrapy_htmlq.dom import Node
from scrapy_htmlq.induction.learning import surroundings, weights
from scrapy_htmlq.induction.learning.index import Element, Sample, Text
from scrapy_htmlq.induction.learning.likeness import is_amount, likeness, words
from scrapy_htmlq.induction.learning.locations import Location
from scrapy_htmlq.induction.learning.samples import Samples, is_term
from scrapy_htmlq.induction.learning.surroundings import is_struck, names_of
from scrapy_htmlq.induction.wrappers.number_forms import first_number, has_currency
from scrapy_htmlq.induction.wrappers.reading import Reading, typed_text
from scrapy_htmlq.induction.wrappers.rules import Rule
from scrapy_htmlq.induction.wrappers.shapes import shapes_of

_MOST_RIVALS = 3


class Hit(NamedTuple):
    """What a rule finds in one sample."""

    value: str
    element: Element | None
    first: Text | None  # where it starts, if it is visible
    rivals: bool  # later matches give other values
    around: tuple[str, str]  # what was trimmed off, before and after


class Reader:
    """Applies rules to samples, and keeps what several rules share."""

    def __init__(self) -> None:
        self._texts = cache(Reading().texts)
        self._trimmed = cache(lambda trim, text, sample: trim.apply(text, sample.root.node)[:1])
        self._nodes = cache(lambda sample, raw: [text for text in sample.texts if text.raw == raw])

    def hit(self, rule: Rule, sample: Sample) -> Hit | None:
        trim, xpath, is_count = rule.trim, rule.xpath, rule.trim.number and not rule.trim.money
        every = (
            (typed_text(value), match, text.partition(str(value) if is_count else source)[::2])
            for match in sample.select(xpath)
            for text in self._texts(match, rule.json, rule.spaced)
            for value, source in self._trimmed(trim, text, sample)
        )
        for value, match, around in every:
            around = ("", "") if trim.split and not trim.part else around
            rivals = any(other != value for other, _, _ in islice(every, _MOST_RIVALS))
            if isinstance(match, Node):
                element = sample.page.elements.get(match)
                first = sample.page.texts[element.start] if element and element.size else None
                return Hit(value, element, first, rivals, around)
            # XPath gives texts as bare strings, so find which node it meant.
            texts = self._nodes(sample, match) if "text()" in xpath.rpartition("/@")[2] else []
            parents = sample.select(f"{xpath}/..") if texts[1:] else None
            first = next((t for t in texts if parents is None or t.parent.node in parents), None)
            return Hit(value, first and first.parent, first, rivals, around)
        return None


class Judge:
    """Weighs hits against one field's examples, from WRONG to about 1."""

    def __init__(self, samples: Samples, name: str, values: Sequence[str]) -> None:
        self._samples, self._values = samples, list(dict.fromkeys(values))[:8]
        self._words = words(name.rpartition(".")[2])
        self.merit, self.verdict = cache(self._merit), cache(self._verdict)
        self.is_outdated = cache(self._is_outdated)

    def label(self, sample: Sample, text: Text | None) -> str:
        label = text and self._samples.label(sample, text.index)
        return label.value if label else ""

    def likeness(self, value: str) -> float:
        return max(likeness(value, example) for example in self._values)

    def _merit(self, at: Location) -> float:
        """How much a place looks like the field's home, before any other page is seen."""
        near = list(at.element.lineage(3))
        own = [self.label(at.sample, at.first), at.prefix[-25:], at.attribute, *at.keys[-2:]]
        named = [self._affinity(text) for text in (" ".join(map(str, own)), *map(names_of, near))]
        merit = weights.NAMED_LIKE_FIELD * max(*named[:2], 2 / 3 * max(named)) - at.cost
        is_taken = at.first in self._samples.taken and not any(named)
        merit -= weights.ANOTHERS * (is_taken or surroundings.is_in_card(at.sample, at.element))
        if at.first is None:
            return merit + weights.WHOLE_IN_JSON * bool(at.json and at.is_whole)
        # What a person copies is most often all of one visible text, early in the page.
        way_down = (at.first.index - at.sample.root.start) / max(100, len(at.sample.texts))
        whole = weights.WHOLE_TEXT + weights.IN_H1 * any(element.tag == "h1" for element in near)
        doubt = weights.FAR_DOWN * way_down + weights.IN_TITLE * (near[0].tag == "title")
        return merit + whole * at.is_whole - doubt

    def _affinity(self, text: str) -> float:
        """The share of the field's name that a label or a class repeats."""
        lowered, parts = text.lower(), words(text)
        found = sum(word in parts or (len(word) > 3 and word in lowered) for word in self._words)
        # "price" is a better name for a price than "other sellers low price" is.
        others = sum(all(word not in part for word in self._words) for part in set(parts))
        return found / max(1, len(self._words)) * max(1 / 2, 1 - weights.PER_OTHER_WORD * others)

    def _verdict(self, hit: Hit, sample: Sample, at: Location, is_usual: bool) -> float:
        """For a hit of a rule that was written for `at`. `is_usual` if it hits most samples."""
        belief, is_same_cell = 2 * self.likeness(hit.value) - 1, False
        raised = belief + weights.SAME_PLACE * (1 - belief)
        if not sample.is_document and hit.element:
            shapes, models = shapes_of(hit.value), {shapes_of(value)[0] for value in self._values}
            is_other_shape = models.isdisjoint(shapes) and {"date", "amount"} & {*models, shapes[0]}
            is_price = hit.first and is_amount(hit.first.value) > has_currency(at.whole or "$")
            if is_price or is_other_shape or hit.value[-3:] == "..." != self._values[0][-3:]:
                return -weights.DOUBT  # what is cut short may be whole elsewhere
            is_same_cell = hit.element.way(sample.root) == at.element.way(at.sample.root)
            is_cut_alike = hit.around[0] == at.prefix and not hit.around[1][:2].strip().isalnum()
            if is_same_cell and (at.is_whole or is_cut_alike):
                belief = raised  # the example may be the odd one of its column
        elif is_usual and hit.element and not _may_have_moved_up(hit.element, at.element):
            belief = max(belief, weights.ODD_EXAMPLE)
        home, text, model = at.sample, hit.first, at.first
        if text is None or model is None or hit.element is None:
            return belief
        is_renamed = self._naming(sample, text) != self._naming(home, model)
        is_marked = is_renamed or is_struck(text.parent) != is_struck(model.parent)
        if is_marked and self.is_outdated(sample, text) != self.is_outdated(home, model):
            return weights.WRONG
        expected, label = self.label(home, model), self.label(sample, text)
        if at.inline_label:
            expected, label = at.inline_label, text.value[: len(at.inline_label)]
        if expected and label in self._samples.spellings(expected):
            return raised
        # Two labels that never meet on a page may name one field.
        is_other = label in home.values and (expected or label.endswith(":"))
        is_other = is_other or self._samples.occur_together(label, expected)
        is_other = is_other or surroundings.is_another_line(sample, text, home, model)
        is_taken = text in self._samples.taken and model not in self._samples.taken
        if is_other or is_taken or is_term(text) > is_term(model):
            return weights.WRONG
        is_away = not is_same_cell and surroundings.is_another_part(text.parent, model.parent, home)
        if is_away or (expected and label and set(words(expected)).isdisjoint(words(label))):
            return min(belief, 0.0) - weights.DOUBT
        # It may end with words that others have too, set apart like a badge.
        last = sample.page.texts[hit.element.end - 1]
        is_apart = last is not text and last.parent is not hit.element and last.parent.tag != "a"
        is_badge = is_apart and at.element.size == 1 and self._samples.count(last.value) > 1
        return belief - weights.DOUBT * (is_badge and hit.value.endswith(last.value))

    def _is_outdated(self, sample: Sample, text: Text) -> bool:
        """Whether a text is struck, or is a list price: a lower one of a like name comes next."""
        following = (sample.text_at(text.index + n) for n in (1, 2) if is_amount(text.value))
        other = next((other for other in following if other and is_amount(other.value)), None)
        if other is None or is_struck(other.parent) or is_struck(text.parent):
            return is_struck(text.parent)
        own, others = (self._naming(sample, it) for it in (text, other))
        numbers = [first_number(it.value, ".") for it in (text, other)]
        sizes = [float(f"{number.whole}.{number.fraction}") for number in numbers if number]
        is_lower = len(sizes) == 2 and sizes[0] > sizes[1] > weights.DEEPEST_DISCOUNT * sizes[0]
        return is_lower and own != others and not set(words(own)).isdisjoint(words(others))

    def _naming(self, sample: Sample, text: Text) -> str:
        """A text's label, or else its element's class."""
        label = self.label(sample, text) or text.value.rpartition(":")[0]
        return label or text.parent.attrs.get("class", "")


def _may_have_moved_up(element: Element, model: Element) -> bool:
    """Whether an element is built unlike its model, or has fewer like siblings: one is missing."""

    def twins(inner: Element) -> int:
        return sum((e.tag, e.classes) == (inner.tag, inner.classes) for e in inner.siblings())

    near = (takewhile(lambda e: e.tag != "body", it.lineage(3)) for it in (element, model))
    return any(a.tag != b.tag or twins(a) < twins(b) for a, b in zip(*near, strict=False))
