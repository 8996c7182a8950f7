"""Where a field stands on a page whose layout the examples did not show."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

from scrapy_htmlq.induction.learning.locate.locations import Location
from scrapy_htmlq.induction.learning.locate.surroundings import is_struck, is_struck_at
from scrapy_htmlq.induction.learning.pages.index import Element, Sample, Text
from scrapy_htmlq.induction.learning.score.hits import Candidate
from scrapy_htmlq.induction.learning.score.judge import Judge
from scrapy_htmlq.induction.wrappers.reading import typed_text

_BEST_SOURCES = 20


class Variant(NamedTuple):
    """A likely value on a page that has no example, to write more rules for."""

    location: Location
    value: str
    prior: float


class Variants:
    """Finds likely values, starting from the rules that read the examples."""

    def __init__(self, judge: Judge, candidates: Sequence[Candidate]):
        self._judge = judge
        self._sources = sorted(candidates, key=lambda candidate: -candidate.prior)

    def find(self, sample: Sample, failed: Candidate | None) -> Variant | None:
        """`failed` is the rule that finds something wrong in the sample, if one does."""
        for source in [failed] if failed else self._sources[:_BEST_SOURCES]:
            index = source.hits[sample].index if sample in source.hits else None
            if index is not None and self._judge.is_outdated(sample, index):
                is_unlike_example = source.beliefs[sample] < 0
                found = self._beside_struck(sample, index, source) if is_unlike_example else ()
                return next(iter(found), None)
        found = chain(self._under_same_label(sample), self._no_longer_struck(sample))
        return next(found, None)

    def _no_longer_struck(self, sample: Sample) -> Iterator[Variant]:
        """The example replaces a struck value. Elsewhere its element or their box has the price."""
        for source in self._sources[:1]:
            home, index = source.location.sample, source.location.index
            before = (home.text_at(index - n) for n in (1, -1, 2, 3)) if index is not None else ()
            struck = [text.parent for text in before if text and is_struck(text.parent)]
            boxes = (
                e for e in source.location.element.lineage() if struck and _holds(e, struck[0])
            )
            holders = [*struck, *islice(boxes, 1)]
            names = {name for element in holders for name in element.attrs.get("class", "").split()}
            for name in sorted(name for name in names if sample.names[".", name] == 1):
                holder = next(
                    e for e in sample.elements if name in e.attrs.get("class", "").split()
                )
                texts = sample.page.texts[holder.start : holder.end][:3]
                yield from self._in_texts(sample, texts, source)

    def _beside_struck(self, sample: Sample, index: int, source: Candidate) -> Iterator[Variant]:
        """The value that replaces a struck one stands right beside it."""
        texts = (sample.text_at(index + distance) for distance in (1, -1, 2, -2, 3, 4))
        return self._in_texts(sample, filter(None, texts), source)

    def _under_same_label(self, sample: Sample) -> Iterator[Variant]:
        """Another layout often keeps the label's words."""
        judge, tried = self._judge, set()
        for source in self._sources[:_BEST_SOURCES]:
            label = judge.label_at(source.location)
            if label in sample.values and label not in tried:
                tried.add(label)
                after = [sample.text_at(t.index + 1) for t in sample.texts if t.value == label]
                named = (t for t in after if t and judge.label_of(sample, t.index) == label)
                yield from self._in_texts(sample, named, source)

    def _in_texts(
        self, sample: Sample, texts: Iterable[Text], source: Candidate
    ) -> Iterator[Variant]:
        for text in texts:
            if is_struck(text.parent) != is_struck_at(source.location):
                continue
            if source.location.text is None:  # the example is spread over several texts
                yield from self._in_element(sample, text, source)
            for value, _ in source.rule.trim.apply(text.value, sample.root.node):
                if self._judge.is_like_examples(typed_text(value)):
                    yield _moved(source, sample, text.parent, text, typed_text(value))

    def _in_element(self, sample: Sample, first: Text, source: Candidate) -> Iterator[Variant]:
        rule, size = source.rule, source.location.element.end - source.location.element.start
        for element in first.parent.lineage():
            if (element.start, element.end) == (first.index, first.index + size) and not rule.json:
                for value, _ in rule.trim.apply(
                    rule.texts(element.node, sample.page.reading)[0], sample.root.node
                ):
                    if self._judge.is_like_examples(typed_text(value)):
                        yield _moved(source, sample, element, None, typed_text(value))


def _holds(box: Element, element: Element) -> bool:
    return box.start <= element.start < box.end


def _moved(
    source: Candidate, sample: Sample, element: Element, text: Text | None, value: str
) -> Variant:
    trims = [(source.rule.trim, 0.0)]
    location = replace(
        source.location, sample=sample, element=element, text=text, trims=trims, prefix=""
    )
    return Variant(location, value, source.prior)
