"""The rows that a list of records is read from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple

from scrapy_htmlq.dom import Node
from scrapy_htmlq.induction.learning.locate.locations import Location
from scrapy_htmlq.induction.learning.locate.surroundings import is_elsewhere, is_outside_home
from scrapy_htmlq.induction.learning.pages.index import Element, Sample
from scrapy_htmlq.induction.learning.pages.samples import Samples
from scrapy_htmlq.induction.learning.propose.routes import Routes
from scrapy_htmlq.induction.learning.propose.steps import Steps

# For each value of a record, the elements that hold it.
Record = Sequence[Sequence[Element]]

_SEEDS = 4
_ROUTES = 12
_LONGEST_ROW = 12


class RowRule(NamedTuple):
    """An XPath to the first element of each row."""

    xpath: str
    is_flat: bool  # a row is a run of siblings, such as a dt and its dd

    def rows(self, sample: Sample) -> list[list[Element]]:
        elements = sample.page.elements
        heads = [
            elements[n] for n in sample.select(self.xpath) if isinstance(n, Node) and n in elements
        ]
        if not self.is_flat:
            return [[head] for head in heads]
        rows, is_head = [], set(heads)
        for head in heads:
            rows.append([head])
            for sibling in head.siblings()[head.position + 1 : head.position + _LONGEST_ROW]:
                if sibling in is_head:
                    break
                rows[-1].append(sibling)
        return rows


def align(rows: list[list[Element]], records: Sequence[Record]) -> list[int] | None:
    """For each record, the next row that holds all of its values."""
    row_of = {top: number for number, row in enumerate(rows) for top in row}
    numbers = [-1]
    for record in records:
        holders = [
            {row_of[e] for element in elements for e in element.lineage() if e in row_of}
            for elements in record
        ]
        later = [number for number in set.intersection(*holders) if number > numbers[-1]]
        if not later:
            return None
        numbers.append(min(later))
    return numbers[1:]


def row_rules(samples: Samples, known: Mapping[Sample, Sequence[Record]]) -> list[RowRule]:
    """Rules that put each example record in a row of its own; fewer examples fit if none does."""
    costs: dict[RowRule, float] = {}
    for sample, records in known.items():
        for rule, cost in _candidates(samples, sample, records) if records else ():
            costs[rule] = min(cost, costs.get(rule, cost))

    def fit(rule: RowRule, sample: Sample) -> float:
        rows = rule.rows(sample)
        if not rows or not known[sample]:
            return -2.0 if rows else 0.0
        numbers = align(rows, known[sample])
        if numbers is None:
            return -2.0
        kind = _kind(rows[numbers[0]])
        alike = sum(_overlap(kind, _kind(row)) > 0.4 for row in rows) / len(rows)
        # One record cannot show that rows repeat, so the page has to.
        size = 0.7 * (len(rows) > 1) + 0.1 * (len(rows) == len(numbers))
        return 0.3 + 0.4 * (numbers == list(range(len(numbers)))) + 0.6 * alike + size

    def score(rule: RowRule, among: list[Sample]) -> float:
        taught = [fit(rule, sample) for sample in among if sample in known]
        models = [_kind(row) for sample in known for row in rule.rows(sample)[:3]]
        heads = [(sample, row[0]) for sample in known for row in rule.rows(sample)[:1]][:1]
        guessed = 0.0
        for sample in among:
            if sample not in known and (rows := rule.rows(sample)[:50]):
                kinds = [_kind(row) for row in rows]
                alike = sum(any(_overlap(model, kind) > 0.4 for model in models) for kind in kinds)
                for home, head in heads:
                    first = rows[0][0]
                    if is_elsewhere(first, head, home) or is_outside_home(
                        first.parent or first, head.parent or head, samples
                    ):
                        alike = 0
                guessed += 2 * alike / len(rows) - 1.4 + 0.02 * min(alike, 10)
        guessed /= len(among) - len(taught) + 1
        return 1.5 * sum(taught) / len(taught) + guessed - costs[rule]

    chosen: list[RowRule] = []
    among = list(samples.all)
    while useful := [r for r in costs if any(fit(r, s) > 0 for s in among if s in known)]:
        chosen.append(max(useful, key=lambda rule: score(rule, among)))
        among = [sample for sample in among if not chosen[-1].rows(sample)]
    return chosen


def _kind(row: list[Element]) -> set[tuple[str, str]]:
    """What a row is built of."""
    parts = [*row, *(child for top in row for child in top.children[:20])]
    return {(part.tag, "".join(part.attrs.get("class", "").split()[:1])) for part in parts}


def _overlap(one: set[tuple[str, str]], other: set[tuple[str, str]]) -> float:
    return len(one & other) / len(one | other)


def _candidates(
    samples: Samples, sample: Sample, records: Sequence[Record]
) -> Iterator[tuple[RowRule, float]]:
    for rank, (box, first) in enumerate(_boxes(max(records, key=len))):
        around = [e for e in islice(box.lineage(), 4) if sample.holds(e)]
        heads = [(element, False, 0.05 * level) for level, element in enumerate(around)]
        if first is not None:
            heads.append((first, True, 0.1))
        heads += [(element, True, 0.4) for element in around[:1]]
        for head, is_flat, extra in heads:
            outer = [e for e in islice(head.lineage(), 1, 4) if sample.holds(e)]
            # A header or a spacer may have the row's tag, but not what a row holds.
            steps = Steps(samples, sample, head.children)
            filled = [child for child in head.children if child.start < child.end]
            tests = ["", *(f"[{steps.child(child)[0]}]" for child in filled[:1])]
            extra += 0.8 * (is_flat and sum(e.tag == head.tag for e in head.siblings()) < 2)
            extra += 0.8 * (is_flat and head.tag == "td")
            for repeated in ([head], [head, *outer]):
                ways = Routes(samples, Location(sample, head), repeated).all()[:_ROUTES]
                for (xpath, cost), test in product(ways, tests):
                    rule = RowRule(xpath + test, is_flat)
                    if align(rule.rows(sample), records) is not None:
                        yield rule, cost + extra + 0.05 * (rank + len(repeated) + bool(test))


def _boxes(record: Record) -> list[tuple[Element, Element | None]]:
    """The smallest elements that hold a whole record, each with the child where it starts."""
    holders = [
        dict.fromkeys(e for element in elements for e in element.lineage()) for elements in record
    ]
    counts = Counter(element for holder in holders for element in holder)
    whole = [element for element, count in counts.items() if count == len(record)]
    parents = {element.parent for element in whole}
    boxes = sorted((e for e in whole if e not in parents), key=lambda e: e.end - e.start)
    found = []
    for box in boxes[:_SEEDS]:
        # Values may recur in other rows, so start from the one that is in the fewest.
        inside = [[child for child in box.children if child in holder] for holder in holders]
        pivot = min(filter(None, inside), key=len, default=None)
        first = None
        if pivot:
            near = [
                min(children, key=lambda child: abs(child.position - pivot[0].position))
                for children in inside
                if children
            ]
            first = min(near, key=lambda child: child.position)
        found.append((box, first))
    return found
