"""Which of a page's repeated structures an example record is a row of."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations, groupby, pairwise
from typing import NamedTuple

from scrapy_htmlq.induction.learning import weights
from scrapy_htmlq.induction.learning.index import Element, Sample
from scrapy_htmlq.induction.learning.lists import layouts
from scrapy_htmlq.induction.learning.lists.layouts import Layout, Part, Row, overlap, parts_of
from scrapy_htmlq.induction.learning.lists.row_paths import run_steps
from scrapy_htmlq.induction.learning.locations import Location
from scrapy_htmlq.induction.learning.routes import Steps
from scrapy_htmlq.induction.learning.surroundings import is_aside
from scrapy_htmlq.induction.wrappers.rows import RUNS
from scrapy_htmlq.induction.wrappers.shapes import shapes_of

Value = tuple[str, object]  # a key of the record, and one of its values
_Places = dict[Value, Location]

_BOXES = 4
_LEVELS = 8
_COMPARED_TEXTS = 2000


class Placement(NamedTuple):
    """A layout, with the record's own row and those that are like it."""

    layout: Layout
    row: Sample
    likes: list[Row]
    worth: float


class Example:
    """One record of an example. `locate` gives the places of one of its values in a sample."""

    def __init__(self, values: Sequence[Value], locate: Callable[[Sample, Value], list[Location]]):
        self.values, self._locate, self._held = values, locate, cache(self._find_held)

    def _find_held(self, sample: Sample) -> Mapping[Element, _Places]:
        """For each element, the cheapest place of each value that it holds."""
        held: dict[Element, _Places] = defaultdict(dict)
        for value, at in ((v, at) for v in self.values for at in self._locate(sample, v)):
            equals = [v for v in self.values if v[1] == value[1]]  # each needs a text of its own
            for places in map(held.__getitem__, at.element.lineage()):
                if not at.first or all(places[v].first != at.first for v in equals if v in places):
                    places.setdefault(value, at)
        return held

    def cost(self, row: Sample) -> float:
        """Lower for a row that has the values more plainly, and infinite if it lacks one."""
        return self._cost([self._held(row.page.whole)[row.root]])

    def is_in(self, rows: Sequence[Sample]) -> bool:
        return any(self.cost(row) < math.inf for row in rows)

    def _cost(self, parts: Collection[_Places]) -> float:
        costs = ([max(0, part[v].cost) for part in parts if v in part] for v in self.values)
        return sum(min(some, default=math.inf) for some in costs)

    def place(self, steps: Steps) -> Placement | None:
        """The layout with the most rows like the record's."""
        count = max(4, _COMPARED_TEXTS // (100 + len(steps.sample.texts)))
        pages = list(dict.fromkeys([steps.sample, *steps.samples.all[:count]]))
        placed = {}
        for row, head, kind, step in self._rows(steps):
            places = self._held(row.page.whole)[row.root].values()
            layout = Layout(steps.sample, head, _parts(row.root, places), kind, step)
            likes = [layout.like_rows(page) for page in pages]
            is_sparse = kind and 2 * len(likes[0]) < len(layout.rows(steps.sample))
            doubts = [kind, "position()" in step, is_sparse, max(map(len, likes)) < 2]
            doubts.append(kind == RUNS and layouts.line_kinds(head))
            worth = sum(like.gain**2 for rows in likes for like in rows) / (1 + self.cost(row)) ** 2
            worth *= weights.PER_DOUBT ** sum(map(bool, doubts))
            worth *= weights.ASIDE ** any(is_aside(at.element.lineage()) for at in places)
            if likes[0]:
                placed[row.root] = Placement(layout, row, likes[0], worth)
        best = max(placed.values(), key=lambda it: it.worth, default=None)
        if best is None or not any(best.layout.like_rows(page)[1:] for page in pages):
            return best
        # The outer element also holds what the example does not show.
        above = (e for e in best.row.root.lineage() if e.tag not in ("tbody", "table", "ul", "ol"))
        outer = [placed[e] for e in above if e in placed]
        best = [best, *(it for it in outer if it.worth * weights.OUTER_ROW >= best.worth)][-1]
        wider = (it for it in placed.values() if not self.values[1:] and _has_as_fields(it, best))
        return max(wider, key=lambda it: it.worth, default=best)

    def _rows(self, steps: Steps) -> Iterator[tuple[Sample, Element, str, str]]:
        """What may be the record's row, with its layout's head, kind and step."""
        sample, held = steps.sample, self._held(steps.sample.page.whole)
        whole = [e for e in held if len(held[e]) == len(self.values) and sample.holds(e)]
        parents = {e.parent for e in whole if e.parent and held[e] == held[e.parent]}
        boxes = sorted((e for e in whole if e not in parents), key=lambda e: self._cost([held[e]]))
        around = dict.fromkeys(e for box in boxes[:_BOXES] for e in box.lineage(_LEVELS))
        for element in sorted(filter(sample.holds, around), key=lambda e: (-e.depth, e.start)):
            if element is not sample.root and element.tag not in ("html", "body"):
                yield Sample(sample.page, element), element, "", "."
            ways = [(kind, ".") for kind in layouts.line_kinds(element)]
            ways += [(RUNS, s) for s in self._runs(steps, element)] if element in boxes else []
            for kind, step in ways:
                rows = layouts.gathered(sample, element.node.xpath(step), kind)
                if self.is_in(rows):
                    yield min(rows, key=self.cost), element, kind, step

    def _runs(self, steps: Steps, box: Element) -> Iterator[str]:
        """Steps that cut a box's children into runs, of which one has the record best."""
        held, elements = self._held(steps.sample.page.whole), steps.sample.page.elements
        own, ends = [{**held.get(e, {})} for e in box.children], [e.end for e in box.children]
        least = min((self._cost([places]) for places in own), default=0.0)
        for value, at in ((v, at) for v in self.values for at in self._locate(steps.sample, v)):
            if at.text and at.element is box and (count := bisect_right(ends, at.text.index)):
                own[count - 1].setdefault(value, at)  # a bare text goes with the child before it
        nearest = {value: box.children[n] for n in range(len(own))[::-1] for value in own[n]}
        # A term or a heading with which the box starts is the start of each run.
        first = box.children[0].tag if own and box.children[0].tag in ("dt", "h3", "h4") else ""
        heads = sorted(set(nearest.values()), key=lambda head: head.position)
        heads, tried = [head for head in heads if head.tag == first] or heads, set()
        for step in (step for head in heads if self.values[1:] for step in run_steps(steps, head)):
            starts = tuple(elements[node].position for node in box.node.xpath(step))
            runs = pairwise([*starts, len(own)]) if starts not in tried else ()
            tried.add(starts)
            is_better = any(own[a] and self._cost(own[a:b]) < least for a, b in runs)
            if is_better and (starts[1:] or box.tag != "tr"):
                yield step

    def stray_value(self, placed: Placement) -> object | None:
        """A value from another row than the rest, so that the record's row is several real ones.

        Such a row has things like two of the values by turns, and the two are of different turns.
        """
        layout, row, likes, _ = placed
        firsts = {key: (v, at) for (key, v), at in self._held(row.page.whole)[row.root].items()}
        is_doubtful = "position()" in layout.step or not likes[1:]
        for pair in combinations(firsts.values(), 2):
            turns = _turns(row.root, pair, 1 / 2 if is_doubtful else 1)
            own = {number // 2 for number, is_own in enumerate(turns) if is_own}
            least = 4 if is_doubtful or layout.kind == RUNS else 6
            if (len(own) > 1 and len(turns) >= least) or _are_in_twins(placed, pair):
                return pair[1][0]
        return None


def _has_as_fields(outer: Placement, inner: Placement) -> bool:
    """Whether rows are the bare parts of larger ones, which are all built alike and hold more."""
    sizes, parts = ([row.root.size for row in it.likes] for it in (outer, inner))
    is_regular = 2 < len(sizes) < min(len(parts), 2 * sizes.count(outer.row.root.size))
    is_around = outer.row.origin in inner.row.origin.lineage() and not inner.row.root.classes
    return is_around and is_regular and weights.MOST * sum(sizes) > sum(parts) and max(parts) < 3


def _parts(row: Element, places: Collection[Location]) -> list[Part]:
    """The parts of a row that hold these values."""
    every, model = list(parts_of(row, {at.attribute for at in places})), []
    for at in places:
        index = at.first.index if at.first else at.element.start
        own = (part for part in every if (part.start, part.attribute) == (index, at.attribute))
        own = (part for part in own if at.first or part.element is at.element)
        model += [part._replace(lead=at.inline_label * bool(at.text)) for part in own]
    return model or every[:1] or [Part(frozenset([""]), "", row)]


def _are_in_twins(placed: Placement, pair: Sequence[tuple[object, Location]]) -> bool:
    """Whether two values are at different places of two members of a run that are built alike."""
    blocks = {e: at for _, at in pair for e in at.element.lineage() if e.parent is placed.row.root}
    builds = {(*((p.element.tag, shapes_of(p.text)[0]) for p in parts_of(e)),) for e in blocks}
    spots = {(at.first.index - e.start if at.first else at.attribute) for e, at in blocks.items()}
    return placed.layout.kind == RUNS and len(builds) == 1 and len(spots) == 2


def _turns(row: Element, pair: Sequence[tuple[object, Location]], least: float) -> list[bool]:
    """The stretches of a row with things like one value or the other: whether each has it."""
    looks = [(at.trims[0][0], shapes_of(str(value))[0], at) for value, at in pair]
    models = [(part, trim, shape) for trim, shape, at in looks for part in _parts(row, [at])]
    if len({(p.trail, p.attribute, *look) for p, *look in models}) < 2 or len(models) > 2:
        return []
    found = []
    for part in sorted(parts_of(row, {at.attribute for _, at in pair}), key=lambda p: p.start):
        best = max(least, *(overlap(model, part) for model, *_ in models))
        for model, trim, shape in (it for it in models if overlap(it[0], part) >= best):
            if any(shape in shapes_of(str(value)) for value, _ in trim.apply(part.text, row.node)):
                found.append((model, part.start == model.start))
    return [any(is_own for _, is_own in run) for _, run in groupby(found, lambda pair: pair[0])]
