"""XPaths to all the rows of a list, and from a row back to its heading."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice, product

from scrapy_htmlq.induction.learning import weights
from scrapy_htmlq.induction.learning.index import Element, Sample
from scrapy_htmlq.induction.learning.lists.layouts import Layout, Row, parts_of
from scrapy_htmlq.induction.learning.more_classes import rows_with_more_classes
from scrapy_htmlq.induction.learning.routes import Steps, Way, cheapest
from scrapy_htmlq.induction.learning.samples import heads_of
from scrapy_htmlq.induction.wrappers.rows import RUNS
from scrapy_htmlq.induction.wrappers.rules import Rule
from scrapy_htmlq.induction.xpath_text import attribute_test, element_test, has_class

_ANCHORS = 12
_TRIED = 3
_KEPT = 16
_ANY_HEADING = "*[self::h1 or self::h2 or self::h3 or self::h4]"


def rows_rule(steps: Steps, layout: Layout) -> Rule:
    """The rule that selects most of a layout's rows, and least else."""
    sample, head, suffix = steps.sample, layout.head, f"/{layout.step}" * (layout.kind == RUNS)

    @cache
    def gains(page: Sample) -> dict[object, float]:
        found: dict[object, float] = defaultdict(float)
        copies = _copies(page, layout.like_rows(page), head)
        for row in layout.rows(page):
            found[row.match.node] += -row.gain if row in copies else row.gain
        return found

    def score(way: Way, pages: Sequence[Sample]) -> float:
        matches = ((gains(page), match) for page in pages for match in page.select(way[0] + suffix))
        return sum(gain.get(match, -weights.ROW_FOREIGN) for gain, match in matches) - way[1]

    def best(ways: Iterable[Way]) -> list[Way]:
        fitting = (way for way in cheapest(ways) if head.node in sample.select(way[0]))
        return sorted(fitting, key=lambda way: -score(way, [sample]))[:_KEPT]

    pairs = product(best(_paths(steps, head)), _row_tests(steps, head))
    ways = best((path + test, cost + extra) for (path, cost), (test, extra) in pairs)
    path, _ = max(ways, key=lambda way: score(way, steps.samples.all))
    return Rule(rows_with_more_classes(path + suffix, steps.samples.all), rows=layout.kind)


def _copies(page: Sample, rows: Sequence[Row], head: Element) -> set[Row]:
    """The rows that repeat others, if a page has its list twice, as for two sizes of screen."""

    def distance(row: Row) -> list[bool]:
        pairs = zip([*row.match.lineage()][:0:-1], [*head.lineage()][::-1], strict=False)
        return [row.match.classes != head.classes, *(a.position != b.position for a, b in pairs)]

    firsts: dict[str, list[tuple[Element, set[str]]]] = defaultdict(list)
    copies = {}
    for row in sorted(rows, key=distance):
        texts = {part.text for part in parts_of(row.root)}
        earlier = (pair for text in sorted(texts) for pair in firsts[text][:_TRIED])
        twin = next((other for other, own in earlier if own >= texts or own <= texts), None)
        for text in texts if twin is None else ():
            firsts[text].append((row.match, texts))
        if twin and _is_set_apart(page, twin, row.match):
            copies[row] = twin
    # Two or three copies of most rows are no chance, but one value in many rows is.
    copied, originals = len(set(copies.values())), len(rows) - len(copies)
    return set(copies) if 2 * copied >= max(3, originals, len(copies)) else set()


def _is_set_apart(page: Sample, one: Element, other: Element) -> bool:
    """Equal rows are both meant if they are under two like headings, or anyhow in one list."""
    a, b = page.page.headings[one], page.page.headings[other]
    if a and b and a.parent.tag == b.parent.tag and a.value != b.value:
        return False
    is_halfway = abs(one.position - other.position) == len(one.siblings()) / 2 > _TRIED
    return is_halfway or (one.parent, one.classes) != (other.parent, other.classes)


def _paths(steps: Steps, head: Element) -> Iterator[Way]:
    root, anywhere = steps.sample.root, steps.anywhere
    yield ".", 0.0
    for own, cost in _row_steps(steps, head):
        yield anywhere + own, cost + weights.LOOSE
        below = f"/{own}"
        for level, above in enumerate([*head.lineage(head.depth - root.depth + 1)][1:_ANCHORS], 1):
            tag, steep = element_test(above.tag), cost + weights.SOUND * level
            for path, extra in steps.anchored(above)[:_TRIED]:
                yield path + below, steep + extra + weights.WEAK
            heads = (steps.is_label(th.texts[0]) for th in heads_of(above)[:_TRIED] if th.texts)
            anchors = [(f"table[*/tr/th[{test}]]", weights.COUNTED) for test in heads if test]
            for anchor, extra in [*steps.named(above), (tag, weights.LOOSE), *anchors]:
                yield anywhere + anchor + below, steep + extra
                yield f"{anywhere}{anchor}//{own}", (cost + steep) / 2 + extra + weights.SOUND
            below = f"/{tag}{below}"


def _row_steps(steps: Steps, row: Element) -> list[Way]:
    """Steps to an element and to such siblings."""
    tag, classes = element_test(row.tag), row.attrs.get("class", "").split()
    steady = [name for name in classes if name in row.classes and name.isprintable()]
    named = [step for step, _ in steps.named(row) if "[@id=" not in step and steady == classes]
    named += [f"{tag}[{has_class(name)}]" for name in steady[:_TRIED] if classes != [name]]
    marked = [(f"{tag}[{attribute_test(n)}]", weights.FAIR) for n in row.attrs if n.isprintable()]
    return cheapest([*((step, 0.0) for step in named), (tag, weights.FIRM), *marked[:_TRIED]])


def _row_tests(steps: Steps, row: Element) -> list[Way]:
    """Predicates that tell a row from a heading or a spacer of its tag."""
    filled = [child for child in row.children if child.size]
    inside = [e for e in islice(row.subtree(), 1, 40) if e.parent is not row and e.size]
    tests = [steps.child(child)[0][0] for child in filled[:_TRIED] + filled[-1:]]
    tests += [f".//{_row_steps(steps, element)[0][0]}" for element in inside[:_TRIED]]
    tests += ["not(text()[normalize-space()])"] * (not row.texts and len(filled) == 1)
    position = sum(e.tag == row.tag for e in row.siblings()[: row.position + 1])
    counted = [
        "> 1",
        "<= last() div 2",
        *(f"mod {period} = {position % period}" for period in range(2, 6)),
    ]
    counts = [f"position() {test}" for test in counted] + [str(position)] * (row.tag == "td")
    ways = [("", 0.0), *((f"[{test}]", weights.FAIR) for test in tests)]
    return cheapest(ways + [(f"[{test}]", weights.WEAK) for test in counts])


def run_steps(steps: Steps, head: Element) -> list[str]:
    """Steps to the siblings that may each start a run, as `head` does."""
    pairs = product(_row_tests(steps, head), _row_steps(steps, head))
    return [step + test for (test, _), (step, _) in pairs]


def paths_back(steps: Steps, row: Element, heading: Element) -> Iterator[str]:
    """Paths from a row to an element before or around it, such as its group's heading."""
    around = {*row.lineage()}
    top = [heading, *(e for e in heading.lineage() if e not in around)][-1]
    up, down = "../" * (row.depth - top.depth), steps.down(top, heading)[0][0]
    yield from [f"{up}."] if heading in around else ()
    for step in (*run_steps(steps, top), _ANY_HEADING):
        if heading.node in row.node.xpath(path := f"{up}preceding-sibling::{step}[1]{down}"):
            yield path
