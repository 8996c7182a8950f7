"""A list that nobody asked for: the repeated structure that holds most of a page."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from scrapy_htmlq.induction.learning.choose.records import list_field
from scrapy_htmlq.induction.learning.columns import suggest_columns
from scrapy_htmlq.induction.learning.locate.rows import has_lines
from scrapy_htmlq.induction.learning.locate.surroundings import ASIDE_TAGS, is_aside
from scrapy_htmlq.induction.learning.pages.index import Element, Sample
from scrapy_htmlq.induction.learning.pages.likeness import words
from scrapy_htmlq.induction.learning.pages.repeats import (
    Layout,
    Part,
    classes_of,
    gathered,
    like_rows,
    parts_of,
    rows_of,
    spread,
)
from scrapy_htmlq.induction.learning.pages.samples import Samples
from scrapy_htmlq.induction.learning.propose.row_paths import best_path, run_steps
from scrapy_htmlq.induction.learning.propose.steps import Steps
from scrapy_htmlq.induction.learning.score import weights
from scrapy_htmlq.induction.wrappers.rows import LINES, PARAGRAPHS, RUNS
from scrapy_htmlq.induction.wrappers.rules import Field, Rule
from scrapy_htmlq.induction.wrappers.shapes import shapes_of

_FEWEST_ROWS = 3
_MOST_TRIED = 25
_MOST_COLUMNS = 6
_LONGEST_ROW = 150


def main_list(samples: Samples) -> Field | None:
    """The first page's list with its columns, unless the pages are about one thing each."""
    sample = samples.all[0]
    guesses = sorted(_layouts(samples, sample), key=lambda it: -_worth(*it))[:_MOST_TRIED]
    counted = [(it, variety, it.like_rows(sample)) for it, variety, _ in guesses]
    scored = [
        (_worth(it, v, sum(rows)), it.head.tag == "tr", it)
        for it, v, rows in counted
        if len(rows) >= _FEWEST_ROWS
    ]
    if not scored:
        return None
    layout = max(scored, key=lambda it: it[:2])[2]
    rules = [Rule(best_path(samples, sample, layout), rows=layout.kind)]
    rows = {page: rows_of(page, rules) for page in samples.all}
    every, like = like_rows(rows, [layout])

    def size(page: Sample) -> int:
        own = (t for t in page.texts if len(samples.all) == 1 or samples.text_share(t.value) < 1)
        return sum(not is_aside(t.parent) for t in own)

    # The lines of a table of details start with labels, which the other pages have too.
    firsts = [row.texts[0].value for row in rows[sample] if row.texts]
    labels = [t for t in firsts if t.endswith(":") or (samples.is_usual(t) and t[-1].isalpha())]
    is_labelled = 2 * len(set(labels)) > len(firsts)
    # The pages of one list have one title, but for its numbers.
    titles = {tuple(words(str(page.root.node.xpath("string(//title)")))) for page in samples.all}
    least = weights.MAIN_LIST_SHARE if len(titles) == 1 else weights.MAIN_LIST_SHARE_OF_SUBJECTS
    least = least if len(samples.all) > 1 else weights.MAIN_LIST_SHARE_ALONE
    if is_labelled or sum(map(size, like)) <= least * sum(map(size, samples.all)):
        return None
    fields = suggest_columns(Samples(spread(like)))
    return list_field(rules, fields, every, like) if fields else None


def _worth(layout: Layout, variety: float, rows: float) -> float:
    """Columns count more than rows, so that a table beats its own cells and a long menu."""
    length = min(_LONGEST_ROW, sum(len(part.text) for part in layout.parts))
    worth = len(layout.parts) * math.sqrt(length) * math.pow(rows, weights.MAIN_LIST_LENGTH)
    return variety * worth / (weights.GATHERED_ROWS if layout.kind else 1)


def _layouts(samples: Samples, sample: Sample) -> Iterator[tuple[Layout, float, int]]:
    """Each with its variety, and a first guess at the number of its rows."""
    families: dict[object, list[Element]] = defaultdict(list)
    paths = {sample.root: 0}
    for parent in sample.elements:
        if parent not in paths or parent.tag in ASIDE_TAGS:
            continue
        kinds = {e: (e.tag, classes_of(e)) for e in parent.children if e.start < e.end}
        counts = Counter(kinds.values())
        for child, (tag, classes) in kinds.items():
            paths[child] = hash((paths[parent], tag, min(classes, default="")))
            families[paths[child]].append(child)
        ways = [(kind, ".") for kind in (PARAGRAPHS, LINES) if has_lines(parent)]
        usual = [
            e for e in kinds if counts[kinds[e]] >= max(_FEWEST_ROWS, max(counts.values()) / 2)
        ]
        if len({kinds[e] for e in usual}) > 1 and parent.tag != "tr":
            heads = [e.node for e in usual if kinds[e] == kinds[usual[0]]]
            steps = run_steps(Steps(samples, sample, usual), usual[0])
            ways += islice(((RUNS, step) for step in steps if parent.node.xpath(step) == heads), 1)
        for kind, step in ways if parent.end - parent.start >= 2 * _FEWEST_ROWS else ():
            rows = [
                row.root for row in gathered(sample, parent.node.xpath(step), kind) if row.texts
            ]
            if len(rows) >= _FEWEST_ROWS:
                _, parts, variety = _typical(rows)
                yield Layout(parent, parts, 0.0, kind, step), variety, len(rows)
    for members in families.values():
        if len(members) >= _FEWEST_ROWS and sample.holds(members[0]):
            row, parts, variety = _typical(members)
            yield Layout(row, parts), variety, len(members)


def _typical(rows: Sequence[Element]) -> tuple[Element, list[Part], float]:
    """A row of the commonest build, its first text in each kind of place, and the rows' variety.

    That is the share of their texts with a place of their own. It is low for groups of rows.
    """
    builds: dict[object, list[tuple[Element, list[Part]]]] = defaultdict(list)
    kinds = texts = 0
    for row in rows[:: 1 + len(rows) // _MOST_TRIED]:
        every = list(islice(parts_of(row), _LONGEST_ROW))
        worded = [part for part in every if any(map(str.isalnum, part.text))] or every
        firsts: dict[object, Part] = {}
        for number, part in enumerate(worded):
            line = sum(other.element is part.element for other in worded[:number])
            firsts.setdefault((part.trail, line, shapes_of(part.text)[0]), part)
        builds[frozenset(firsts)].append((row, list(firsts.values())[:_MOST_COLUMNS]))
        kinds, texts = kinds + len(firsts), texts + len(worded)
    return *max(builds.values(), key=len)[0], kinds / texts
