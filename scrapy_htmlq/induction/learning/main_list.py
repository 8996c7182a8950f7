"""A list that nobody asked for: the repeated structure that holds most of a page."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from scrapy_htmlq.induction.learning import weights
from scrapy_htmlq.induction.learning.index import Element, Sample
from scrapy_htmlq.induction.learning.likeness import words
from scrapy_htmlq.induction.learning.lists import layouts
from scrapy_htmlq.induction.learning.lists.columns import list_field
from scrapy_htmlq.induction.learning.lists.layouts import Layout, Part
from scrapy_htmlq.induction.learning.lists.row_paths import rows_rule, run_steps
from scrapy_htmlq.induction.learning.routes import Steps
from scrapy_htmlq.induction.learning.samples import Samples
from scrapy_htmlq.induction.learning.suggestions import suggest_columns
from scrapy_htmlq.induction.learning.surroundings import is_aside
from scrapy_htmlq.induction.wrappers.rows import RUNS
from scrapy_htmlq.induction.wrappers.rules import Field
from scrapy_htmlq.induction.wrappers.shapes import shapes_of

_FEWEST_ROWS = 3
_MOST_TRIED = 25
_MOST_COLUMNS = 6
_LONGEST_ROW = 150


def main_list(samples: Samples) -> dict[str, Field]:
    """The first page's list with its columns, unless the pages are about one thing each."""
    sample, steps, is_alone = samples.all[0], Steps(samples, samples.all[0]), not samples.all[1:]
    guesses = sorted(_layouts(steps), key=lambda it: -_worth(*it))[:_MOST_TRIED]
    worths = {
        layout: (_worth(layout, variety, sum(row.gain for row in rows)), layout.head.tag == "tr")
        for layout, variety, _ in guesses
        if len(rows := layout.like_rows(sample)) >= _FEWEST_ROWS
    }
    if not worths:
        return {}
    rules = [rows_rule(steps, layout := max(worths, key=worths.__getitem__))]
    every = [row for page in samples.all for row in layouts.rows_of(page, rules)]
    like = [row for row in every if layout.likeness(row.root) > weights.ROW_LIKE_ENOUGH]

    def size(page: Sample) -> int:
        return sum(is_alone or samples.count(text.value) < len(samples.all) for text in page.texts)

    # The lines of a table of details start with labels, which the other pages have too.
    firsts = [row.texts[0].value for row in layouts.rows_of(sample, rules) if row.texts]
    labels = {t for t in firsts if t.endswith(":") or (samples.is_usual(t) and t[-1].isalpha())}
    # The pages of one list have one title, but for its numbers.
    titles = {tuple(words(str(page.root.node.xpath("string(//title)")))) for page in samples.all}
    least = weights.MAIN_LIST_SHARE if len(titles) == 1 else weights.MOST
    least = (weights.MAIN_LIST_SHARE_ALONE if is_alone else least) * sum(map(size, samples.all))
    if 2 * len(labels) > len(firsts) or sum(map(size, like)) <= least:
        return {}
    fields = suggest_columns(Samples(layouts.spread(like)))
    return {"rows": list_field(rules, fields, every, like)} if fields else {}


def _worth(layout: Layout, variety: float, rows: float) -> float:
    """Columns count more than rows, so that a table beats its own cells and a long menu."""
    length = min(_LONGEST_ROW, sum(len(part.text) for part in layout.parts))
    worth = len(layout.parts) * math.sqrt(length) * math.pow(rows, weights.MAIN_LIST_LENGTH)
    worth *= weights.PER_DOUBT ** bool(layout.kind)
    return variety * worth * weights.ASIDE ** is_aside(layout.head.lineage())


def _layouts(steps: Steps) -> Iterator[tuple[Layout, float, int]]:
    """Each with its variety, and a first guess at the number of its rows."""
    families: dict[int, list[Element]] = defaultdict(list)
    paths = {steps.sample.root: 0}
    for parent in (element for element in steps.sample.elements if element.size):
        kinds = {e: (e.tag, min(e.classes, default="")) for e in parent.children if e.size}
        for child, kind in kinds.items():
            paths[child] = hash((paths[parent], kind))
            families[paths[child]].append(child)
        ways = [(way, ".") for way in layouts.line_kinds(parent)]
        counts = Counter(kinds.values())
        least = max(_FEWEST_ROWS, max(counts.values(), default=0) / 2)
        usual = [e for e in kinds if counts[kinds[e]] >= least]
        heads = [e.node for e in usual if kinds[e] == kinds[usual[0]]]
        if len(heads) < len(usual) and parent.tag != "tr":
            fitting = (s for s in run_steps(steps, usual[0]) if parent.node.xpath(s) == heads)
            ways += [(RUNS, step) for step in islice(fitting, 1)]
        for way, step in ways if parent.size >= 2 * _FEWEST_ROWS else ():
            rows = layouts.gathered(steps.sample, parent.node.xpath(step), way)
            if len(filled := [row.root for row in rows if row.texts]) >= _FEWEST_ROWS:
                _, parts, variety = _typical(filled)
                yield Layout(steps.sample, parent, parts, way, step), variety, len(filled)
    for members in (members for members in families.values() if len(members) >= _FEWEST_ROWS):
        row, parts, variety = _typical(members)
        yield Layout(steps.sample, row, parts, "", "."), variety, len(members)


def _typical(rows: Sequence[Element]) -> tuple[Element, list[Part], float]:
    """A row of the commonest build, its first text in each kind of place, and the rows' variety.

    That is the share of their texts with a place of their own. It is low for groups of rows.
    """
    builds: dict[object, list[tuple[Element, list[Part]]]] = defaultdict(list)
    kinds = texts = 0
    for row in rows[:: 1 + len(rows) // _MOST_TRIED]:
        every = list(islice(layouts.parts_of(row), _LONGEST_ROW))
        worded = [part for part in every if any(map(str.isalnum, part.text))] or every
        firsts: dict[object, Part] = {}
        for number, part in enumerate(worded):
            line = sum(other.element is part.element for other in worded[:number])
            firsts.setdefault((part.trail, line, shapes_of(part.text)[0]), part)
        builds[frozenset(firsts)].append((row, list(firsts.values())[:_MOST_COLUMNS]))
        kinds, texts = kinds + len(firsts), texts + len(worded)
    return *max(builds.values(), key=len)[0], kinds / texts
