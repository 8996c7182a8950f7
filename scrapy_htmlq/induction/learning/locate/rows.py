"""Which of a page's repeated structures an example record is a row of."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from scrapy_htmlq.induction.learning.locate.locations import Location
from scrapy_htmlq.induction.learning.pages.index import Element, Sample
from scrapy_htmlq.induction.learning.pages.repeats import Layout, Part, gathered, parts_of
from scrapy_htmlq.induction.learning.pages.samples import Samples
from scrapy_htmlq.induction.learning.propose.row_paths import run_steps
from scrapy_htmlq.induction.learning.propose.steps import Steps
from scrapy_htmlq.induction.learning.score import weights
from scrapy_htmlq.induction.wrappers.rows import LINES, PARAGRAPHS, RUNS

# The locations of each of a record's values in a sample.
Locate = Callable[[Sample], Sequence[Sequence[Location]]]

_BOXES = 4
_LEVELS = 8
_COMPARED_PAGES = 4
_LONGEST_RUN = 12


def best_layout(samples: Samples, sample: Sample, locate: Locate) -> Layout | None:
    """The layout with the most rows like the record's."""
    pages = list(dict.fromkeys([sample, *samples.all[:_COMPARED_PAGES]]))
    record = locate(sample)
    best, most = None, 0.0
    for box in _boxes(record):
        for layout, needed in _layouts(samples, sample, box, record, locate):
            rows = [layout.like_rows(page) for page in pages]
            total = sum(gain**2 for gains in rows for gain in gains)
            worth = total / (1 + layout.cost) ** 2
            is_repeated = max(map(len, rows)) > 1
            if rows[0] and worth > most * (needed if is_repeated else weights.GATHERED_ROWS):
                best, most = layout, max(most, worth)
    return best


def _boxes(record: Sequence[Sequence[Location]]) -> list[Element]:
    """The smallest elements that hold a whole record."""
    holders = [dict.fromkeys(e for at in value for e in at.element.lineage()) for value in record]
    counts = Counter(element for holder in holders for element in holder)
    whole = [element for element, count in counts.items() if count == len(record)]
    parents = {element.parent for element in whole}
    return [element for element in whole if element not in parents][:_BOXES]


def _layouts(
    samples: Samples,
    sample: Sample,
    box: Element,
    record: Sequence[Sequence[Location]],
    locate: Locate,
) -> Iterator[tuple[Layout, float]]:
    """Each with the share of the best likeness so far that it has to reach."""
    around = [e for e in islice(box.lineage(), _LEVELS) if sample.root in e.lineage()]
    for element in filter(sample.holds, around):
        is_outer = element is not box and element.tag not in ("tbody", "table")
        needed = weights.OUTER_ROW if is_outer else 1.0
        yield (layout := Layout(element, *_model(element, record))), needed
        gains = layout.gains(sample)
        if (
            sum(gains.get(e.node, [0])[0] > weights.ROW_LIKE_ENOUGH for e in element.siblings()) > 2
            and element.tag != "td"
            and len(record) > 1
        ):
            break  # what is further out holds several records
    lined = next((e for e in around if has_lines(e)), None)
    ways = [(lined, kind, ".") for kind in (PARAGRAPHS, LINES) if lined]
    ways += [(box, RUNS, step) for step in _run_steps(samples, sample, box, record)]
    for container, kind, step in ways:
        rows = gathered(sample, container.node.xpath(step), kind)
        copied = locate(rows[0].page.whole) if rows else []
        holders = (set(e.lineage()) for e in _boxes(copied)) if all(copied) else ()
        if row := next((r.root for around in holders for r in rows if r.root in around), None):
            yield Layout(container, *_model(row, copied), kind, step), weights.GATHERED_ROWS


def has_lines(element: Element) -> bool:
    is_preformatted = element.texts and any(e.tag == "pre" for e in islice(element.lineage(), 2))
    return bool(is_preformatted) or any(child.tag in ("br", "hr") for child in element.children)


def _run_steps(
    samples: Samples, sample: Sample, box: Element, record: Sequence[Sequence[Location]]
) -> list[str]:
    """Steps that cut the box's children into runs, so that one run holds the record."""
    inside = [
        {e for at in value for e in at.element.lineage() if e.parent is box} for value in record
    ]
    # Values may recur in other rows, so start from the one that is in the fewest.
    rarest = min(filter(None, inside), key=len, default=None)
    if rarest is None:
        return []
    pivot = min(child.position for child in rarest)
    before = box.children[max(0, pivot - _LONGEST_RUN) : pivot + 1]
    heads = [child for child in reversed(before) if any(child in some for some in inside)]
    steps = Steps(samples, sample, box.children)
    found: dict[tuple[int, ...], str] = {}
    for head in heads[: len(record)]:
        for step in run_steps(steps, head):
            starts = [sample.page.elements[node].position for node in box.node.xpath(step)]
            end = next((start for start in starts if start > head.position), len(box.children))
            run = box.children[head.position : end]
            if head.position in starts and all(not s or s.intersection(run) for s in inside):
                found.setdefault(tuple(starts), step)
    return list(found.values())


def _model(row: Element, record: Sequence[Sequence[Location]]) -> tuple[list[Part], float]:
    """The parts of a row that hold the record's values, and the cost of reading those there."""
    places = [next(at for at in value if row in at.element.lineage()) for value in record]
    parts = list(parts_of(row, {at.attribute for at in places if at.attribute}))
    model = []
    for at in places:
        text = None if at.index is None else at.sample.page.texts[at.index]
        element, value = (text.parent, text.value) if text else (at.element, None)
        own = (p for p in parts if p.element is element and p.attribute == at.attribute)
        model += [part for part in own if value in (None, part.text)][:1]
    return model or parts[:1] or [Part(frozenset(), "", row)], sum(max(0, at.cost) for at in places)


def align(rows: Sequence[Sample], records: Sequence[Locate]) -> list[int] | None:
    """For each record, the next row that holds all of its values."""
    row_of = {row.root: number for number, row in enumerate(rows)}
    page = rows[0].page.whole if rows else None
    numbers = [-1]
    for locate in records:
        holders = [
            {row_of[e] for at in value for e in at.element.lineage() if e in row_of}
            for value in (locate(page) if page else [[]])
        ]
        later = [number for number in set.intersection(*holders) if number > numbers[-1]]
        if not later:
            return None
        numbers.append(min(later))
    return numbers[1:]
