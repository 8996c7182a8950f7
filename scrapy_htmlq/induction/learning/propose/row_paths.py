"""XPaths to all the rows of a list."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice, product

from scrapy_htmlq.induction.learning.pages.index import Element, Sample
from scrapy_htmlq.induction.learning.pages.repeats import Layout, heads_of
from scrapy_htmlq.induction.learning.pages.samples import Samples
from scrapy_htmlq.induction.learning.propose.steps import Steps, Way, cheapest, has_text
from scrapy_htmlq.induction.learning.score import weights
from scrapy_htmlq.induction.wrappers.rows import RUNS
from scrapy_htmlq.induction.xpath_text import attribute_test, element_test

_ANCHORS = 12
_TRIED = 3


def row_steps(steps: Steps, row: Element) -> list[Way]:
    """Steps to an element and to such siblings."""
    tag = element_test(row.tag)
    named = [(step, 0.0) for step, _ in steps.named(row)]
    marked = [
        f"{tag}[{attribute_test(name)}]" for name in row.attrs if name.isidentifier() or "-" in name
    ]
    return [
        *named,
        (tag, weights.ROWS_BY_TAG),
        *((m, weights.ROWS_BY_CONTENT) for m in marked[:_TRIED]),
    ]


def row_tests(steps: Steps, row: Element) -> list[Way]:
    """Predicates that tell a row from a heading or a spacer of its tag."""
    filled = [child for child in row.children if child.start < child.end]
    inside = [e for e in islice(row.subtree(), 1, 40) if e.parent is not row and e.start < e.end]
    tests = [steps.child(child)[0] for child in filled[:_TRIED] + filled[-1:]]
    tests += [f".//{row_steps(steps, e)[0][0]}" for e in inside[:_TRIED]]
    ways = [("", 0.0), *((f"[{test}]", weights.ROWS_BY_CONTENT) for test in tests)]
    if row.tag == "td":
        ways.append((f"[{row.position + 1}]", weights.ROWS_BY_POSITION))
    position = sum(e.tag == row.tag for e in row.siblings()[: row.position + 1])
    counted = ["> 1", *(f"mod {period} = {position % period}" for period in range(2, 6))]
    return cheapest(ways + [(f"[position() {test}]", weights.ROWS_BY_POSITION) for test in counted])


def run_steps(steps: Steps, head: Element) -> Iterator[str]:
    """Steps to the siblings that may each start a run, as `head` does."""
    for (test, _), (step, _) in product(row_tests(steps, head), row_steps(steps, head)):
        yield step + test


def best_path(samples: Samples, sample: Sample, layout: Layout) -> str:
    """The XPath that selects most of a layout's rows, and least else."""
    head = layout.head
    steps = Steps(samples, sample, list(head.lineage()))
    suffix = f"/{layout.step}" if layout.kind == RUNS else ""

    def score(way: Way, pages: Sequence[Sample]) -> float:
        total = -way[1]
        for page in pages:
            gains = layout.gains(page)
            for match in page.select(way[0] + suffix):
                total += sum(gains.get(match, [-weights.ROW_LIKE_ENOUGH]))
        return total

    ways = [w for w in _paths(samples, sample, steps, head) if head.node in sample.select(w[0])]
    best = sorted(ways, key=lambda way: -score(way, [sample]))[: 4 * _TRIED]
    tests = [("", 0.0)] if layout.kind else row_tests(steps, head)
    ways = [(path + test, cost + extra) for (path, cost), (test, extra) in product(best, tests)]
    ways = [way for way in ways if head.node in sample.select(way[0])]
    best = sorted(ways, key=lambda way: -score(way, [sample]))[: 8 * _TRIED]
    return (max(best, key=lambda way: score(way, samples.all))[0] + suffix).removeprefix(
        "./" * (best[0][0][:3] != ".//")
    )


def _paths(samples: Samples, sample: Sample, steps: Steps, head: Element) -> list[Way]:
    if head is sample.root:
        return [(".", 0.0)]
    anywhere, exact = "//" if sample.is_document else ".//", Steps(samples, sample)
    ways: list[Way] = []
    for own, cost in row_steps(steps, head):
        ways.append((anywhere + own, cost + weights.ROWS_UNANCHORED))
        below = f"/{own}"
        for above in islice(head.lineage(), 1, _ANCHORS):
            start = "" if sample.is_document else "."
            steep = cost + weights.ROWS_PER_LEVEL * below.count("/")
            path, extra = exact.down(sample.root, above)[0]
            ways.append((start + path + below, steep + extra + weights.ROWS_UNANCHORED))
            if above is sample.root:
                break
            anchors = [*exact.named(above), (element_test(above.tag), weights.ROWS_UNANCHORED)]
            for cell in heads_of(above)[:_TRIED] if above.tag == "table" else ():
                if cell.end - cell.start == 1 and (test := has_text(sample.page.texts[cell.start])):
                    anchors.append((f"table[*/tr/th[{test}]]", weights.ROWS_BY_HEADS))
            for anchor, extra in anchors:
                ways.append((anywhere + anchor + below, steep + extra))
                ways.append(
                    (
                        f"{anywhere}{anchor}//{own}",
                        (cost + steep) / 2 + extra + weights.ROWS_AT_ANY_DEPTH,
                    )
                )
            below = f"/{element_test(above.tag)}{below}"
    return cheapest(ways)


def paths_back(steps: Steps, row: Element, heading: Element) -> Iterator[str]:
    """Paths from a row to an element that stands before it, such as its group's heading."""
    beside = {e.parent: e for e in heading.lineage()}
    level, own = next((n, e) for n, e in enumerate(row.lineage()) if e.parent in beside)
    top = beside[own.parent]
    if top.position < own.position:
        for (test, _), (step, _) in product(row_tests(steps, top), row_steps(steps, top)):
            down = steps.down(top, heading)[0][0]
            yield f"{'../' * level}preceding-sibling::{step}{test}[1]{down}"
