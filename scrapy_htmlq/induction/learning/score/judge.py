"""How far to believe what a rule finds on a page that has no example."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import islice

from scrapy_htmlq.induction.learning.locate.locations import Location, is_amount
from scrapy_htmlq.induction.learning.locate.surroundings import (
    is_elsewhere,
    is_in_card,
    is_outside_home,
    is_struck,
    is_struck_at,
    names_of,
)
from scrapy_htmlq.induction.learning.pages.captions import is_another_line
from scrapy_htmlq.induction.learning.pages.index import Element, Sample
from scrapy_htmlq.induction.learning.pages.likeness import likeness, words
from scrapy_htmlq.induction.learning.pages.repeats import classes_of
from scrapy_htmlq.induction.learning.pages.samples import Samples
from scrapy_htmlq.induction.learning.score import weights
from scrapy_htmlq.induction.learning.score.hits import Hit
from scrapy_htmlq.induction.wrappers.number_forms import first_number
from scrapy_htmlq.induction.wrappers.shapes import shapes_of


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

    def label_at(self, location: Location) -> str | None:
        return self.label_of(location.sample, location.index)

    def merit(self, location: Location) -> float:
        """How much a place looks like the field's home, before any other page is seen."""
        near = list(islice(location.element.lineage(), 3))
        label = self.label_at(location) or ""
        own = [label, location.prefix[-25:], location.attribute]
        own += [step for step in location.json[-2:] if isinstance(step, str)]
        merit = weights.NAMED_LIKE_FIELD * max(
            self._affinity(" ".join(own)), self._affinity(names_of(near[0]))
        )
        merit = max(
            merit,
            weights.INSIDE_NAMED_LIKE_FIELD
            * max((self._affinity(names_of(e)) for e in near[1:]), default=0),
        )
        merit -= weights.IN_CARD * is_in_card(location) + location.cost
        if location.index is None:
            return merit + weights.WHOLE_UNSEEN * location.is_whole
        # What a person copies is most often all of one visible text, early in the page.
        way_down = (location.index - location.sample.start) / max(100, len(location.sample.texts))
        merit += weights.WHOLE_TEXT * location.is_whole - weights.FAR_DOWN * way_down
        return (
            merit
            + weights.IN_H1 * any(e.tag == "h1" for e in near)
            - weights.IN_TITLE * (near[0].tag == "title")
        )

    def ranked(self, locations: Sequence[Location]) -> list[Location]:
        """The best first; a third place in the same kind of markup waits for the others."""
        seen: Counter[object] = Counter()
        merits = {}
        for location in sorted(locations, key=self.merit, reverse=True):
            around = tuple(names_of(element) for element in islice(location.element.lineage(), 3))
            kind = (around, location.attribute, location.json, self.label_at(location))
            merits[location] = self.merit(location) - (seen[kind] >= 2)
            seen[kind] += 1
        return sorted(merits, key=merits.__getitem__, reverse=True)

    def _affinity(self, text: str) -> float:
        """The share of the field's name that a label or a class repeats."""
        lowered, parts = text.lower(), words(text)
        found = sum(word in parts or (len(word) > 3 and word in lowered) for word in self._words)
        # "price" is a better name for a price than "other sellers low price" is.
        others = sum(all(word not in part for word in self._words) for part in set(parts))
        return (
            found
            / max(1, len(self._words))
            * max(weights.LEAST_OF_NAME, 1 - weights.PER_OTHER_WORD * others)
        )

    def is_like_examples(self, value: str) -> bool:
        return max(likeness(value, example) for example in self.values) > weights.VARIANT_LIKENESS

    def are_synonyms(self, label: str | None, other: str | None) -> bool:
        """Whether two labels share a word stem, as "Author:" and "Authors:" do."""
        if not label or not other:
            return label == other
        stems, others = ({word[:5] for word in words(text)} for text in (label, other))
        return bool(stems & others)

    def verdict(self, hit: Hit, sample: Sample, location: Location) -> float:
        """For a hit of a rule that was written for `location`."""
        key = (hit, sample, location)
        if key not in self._verdicts:
            self._verdicts[key] = self._verdict(hit, sample, location) - weights.RIVALS * hit.rivals
        return self._verdicts[key]

    def _verdict(self, hit: Hit, sample: Sample, location: Location) -> float:
        belief = 2 * max(likeness(hit.value, value) for value in self.values) - 1
        home, is_same_cell = location.sample, False
        if not sample.is_document and hit.element:
            if hit.value.endswith("...") and not self.values[0].endswith("..."):
                return 0.0  # cut short, and perhaps whole elsewhere
            shapes, models = shapes_of(hit.value), {shapes_of(value)[0] for value in self.values}
            if models.isdisjoint(shapes) and {"date", "amount"} & {*models, shapes[0]}:
                return -weights.DOUBT
            is_same_cell = _is_same_cell(hit.element, sample, location)
            if is_same_cell and not any(hit.around):
                belief = _raised(
                    belief, weights.SAME_CELL
                )  # the example may be the odd one of its column
        if location.index is None or hit.element is None or hit.index is None:
            return belief
        if self.is_outdated(sample, hit.index) != self.is_outdated(home, location.index):
            namings = {self._naming(sample, hit.index), self._naming(home, location.index)}
            is_crossed_out = is_struck(sample.page.texts[hit.index].parent)
            if is_crossed_out != is_struck_at(location) or len(namings) > 1:
                return weights.WRONG
        expected, label = self.label_at(location), self.label_of(sample, hit.index)
        if location.inline_label:
            own, colon, _ = sample.page.texts[hit.index].value.partition(":")
            if own + colon == location.inline_label:
                return _raised(belief, weights.SAME_LABEL)
            if colon and any(text.startswith(own + colon) for text in location.sample.values):
                return weights.WRONG
        elif expected and expected == label:
            return _raised(belief, weights.SAME_LABEL)
        if hit.value.endswith(":") and not self.values[0].endswith(":"):
            return weights.WRONG
        if label and label != expected and self._names_another(label, expected, location):
            return weights.WRONG
        if _is_term(hit.element) and not _is_term(location.element):
            return weights.WRONG
        if is_another_line(sample, hit.index, location.sample, location.index):
            return weights.WRONG
        if expected and label and not self.are_synonyms(label, expected):
            return min(belief, 0.0) - weights.OTHER_LABEL
        text, model = sample.page.texts[hit.index], location.sample.page.texts[location.index]
        if not is_same_cell and _is_another_part(text.parent, model.parent, location.sample):
            return min(belief, 0.0) - weights.DOUBT
        has_remark = hit.text is None and self._has_remark(hit.element, sample)
        belief -= weights.DOUBT * (has_remark and not self._has_remark(location.element, home))
        return belief - weights.DOUBT * is_outside_home(hit.element, location.element, self.samples)

    def _has_remark(self, element: Element, sample: Sample) -> bool:
        """Whether an element ends with words that others have too, set apart like a badge."""
        last = sample.page.texts[element.end - 1]
        if element.end - element.start < 2 or last.parent is element:
            return False
        before = last.parent.siblings()[: last.parent.position][-1:]
        is_apart = "class" in last.parent.attrs or any(e.tag == "br" for e in before)
        return is_apart and self.samples.is_repeated(last.value)

    def is_outdated(self, sample: Sample, index: int) -> bool:
        """Whether a text is struck, or is a list price: a lower one of a like name comes next."""
        text = sample.page.texts[index]
        if is_struck(text.parent):
            return True
        following = (sample.text_at(index + n) for n in (1, 2) if is_amount(text.value))
        other = next((other for other in following if other and is_amount(other.value)), None)
        if other is None or is_struck(other.parent):
            return False
        namings = [self._naming(sample, t.index) for t in (text, other)]
        numbers = [first_number(t.value, ".") for t in (text, other)]
        sizes = [float(f"{n.whole}.{n.fraction}") for n in numbers if n]
        is_lower = len(sizes) == 2 and sizes[0] > sizes[1] > weights.DEEPEST_DISCOUNT * sizes[0]
        is_akin = bool(set(words(namings[0])) & set(words(namings[1])))
        return is_lower and is_akin and namings[0] != namings[1]

    def _naming(self, sample: Sample, index: int) -> str:
        """A text's label, or else its element's class."""
        text = sample.page.texts[index]
        label = self.label_of(sample, index) or (
            text.value.partition(":")[0] if ":" in text.value else ""
        )
        return label or text.parent.attrs.get("class", "")

    def _names_another(self, label: str, expected: str | None, location: Location) -> bool:
        """Two labels that never meet on a page may name one field, as Author and Authors do."""
        if expected:
            return self.samples.occur_together(label, expected)
        return label.endswith(":") and label in location.sample.values


def _is_another_part(element: Element, model: Element, home: Sample) -> bool:
    """Whether the example's page has such an element too, and it is not the example's."""
    if is_elsewhere(element, model, home):
        return True
    classes = (e.attrs.get("class", "").split() for e in islice(element.lineage(), 2))
    own = set(next(filter(None, classes), ()))
    around = (e.attrs.get("class", "").split() for e in islice(model.lineage(), 5))
    is_known = bool(own) and all((".", name) in home.names for name in own)
    return is_known and all(map(own.isdisjoint, around))


def _is_same_cell(element: Element, row: Sample, model: Location) -> bool:
    """Whether the same tags lead to an element from its row, with a class in common."""
    for one, other in zip(element.lineage(), model.element.lineage(), strict=False):
        if one is row.root or other is model.sample.root:
            return one is row.root and other is model.sample.root
        classes = classes_of(one), classes_of(other)
        is_alike = classes[0] & classes[1] or not any(classes)
        if (
            one.tag != other.tag
            or not is_alike
            or (one.tag == "td" and one.position != other.position)
        ):
            break
    return False


def _raised(belief: float, share: float) -> float:
    return belief + share * (1 - belief)


def _is_term(element: Element) -> bool:
    return element.tag in ("dt", "th", "label")
