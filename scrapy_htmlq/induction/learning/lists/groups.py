"""Rows in groups under headings: whether they are one list, and the heading as a value."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from scrapy_htmlq.induction.learning.examples import difference
from scrapy_htmlq.induction.learning.index import Sample, Text
from scrapy_htmlq.induction.learning.likeness import has_digit, likeness, words
from scrapy_htmlq.induction.learning.lists.layouts import heading_of, rows_of, spread
from scrapy_htmlq.induction.learning.lists.row_paths import paths_back
from scrapy_htmlq.induction.learning.locations import Location
from scrapy_htmlq.induction.learning.routes import Steps
from scrapy_htmlq.induction.learning.samples import COLONS, heads_of, is_term
from scrapy_htmlq.induction.wrappers.rules import Field, Rule

_HEADING = re.compile(r"^(?:h\d|caption|th|dt|summary|legend|b|strong) |head|title|group|[wl]span")
_IN_A_SERIES = re.compile(
    r"(?i)\d|^\W*\w\W*$|\b(?:\w+days?|spring|summer|autumn|fall|winter|january|february|march"
    r"|april|may|june|july|august|september|october|november|december)\b"
)
_FIRST_TEXT = "/text()[normalize-space()][1]"
_BARE_LABEL = "preceding-sibling::text()[contains(., ':')][1]"
_APART = "field %r: only the rows under %r are read. To add those under %r, give one too."
_JOINED = "field %r: to read only the rows under %r, name it so. Those under %r are read too."

logger = logging.getLogger(__name__)


class Groups:
    """What stands above the `rows` of a rule. `own` are those of the examples."""

    def __init__(self, steps: Steps, rule: Rule, rows: list[Sample], own: Sequence[Sample]) -> None:
        self._steps, self._rule, self._rows, self._own = steps, rule, rows, own
        self._samples, self._sample, self._row = steps.samples, steps.sample, own[0].origin

    def rule(self, name: str, count: int, taken: Sequence[Sample], is_plain: bool) -> Rule:
        """The rule for just the group of the `count` examples, if the others are other lists.

        `taken` are the rows of another field's examples. A plain list has one value in each row.
        """
        samples, sample, wide = self._samples, self._sample, self._rule
        if is_plain and (label := self._label()):
            rules = self._rules_under(label)
            return next((r for r in rules if self._row.node in sample.select(r.xpath)), wide)
        text, mine = sample.page.headings[self._row], heading_of(sample, self._row)
        group = [row.origin for row in self._rows if heading_of(sample, row.origin) == mine]
        if not text or len(group) < count or any(row.origin not in group for row in self._own):
            return wide
        rules = self._rules_under(text)
        narrow = (rule for rule in rules if [r.origin for r in rows_of(sample, [rule])] == group)
        others = {heading_of(s, r.origin) for s in samples.all for r in rows_of(s, [wide])} - {mine}
        named = [heading for heading in (mine, *others) if set() < _stems(name) <= _stems(heading)]
        if (others and named == [mine]) or any(row.origin not in group for row in taken):
            return next(narrow, wide)
        # Headings divide one list if they count, share a word, or change from page to page.
        is_alone, shared = len(samples.all) == 1, _stems(mine).intersection(*map(_stems, others))
        is_series = _IN_A_SERIES.search(mine) or (shared and len(others) > 1)
        if is_series or not (is_alone or samples.is_usual(mine)):
            return wide
        if is_plain and not is_alone:
            return next(narrow, wide)
        is_table, is_pair = any(map(heads_of, self._row.lineage(3))), len(others) == 1
        is_apart = is_table or len(group) == count > 1 or (is_pair and not is_alone)
        rule = next(narrow, wide) if others and is_apart else wide
        if others:
            logger.warning(_JOINED if rule is wide else _APART, name, mine, max(others))
        return rule

    def _label(self) -> Text | None:
        """A label that the page has once, before the example and the rows next to it."""
        labels = [self._samples.label(self._sample, row.origin.start) for row in self._rows]
        label = next(filter(None, labels[self._rows.index(self._own[0]) :: -1]), None)
        count = sum(text.value == label.value for text in self._sample.texts) if label else 0
        if not label or count > 1 or has_digit(label.value):
            return None
        # Where each row has a term of its own, the rows are a column of definitions.
        is_own = label.value.endswith(COLONS) or (is_term(label) and not all(labels))
        is_outside = not any(row.origin.holds(label) for row in self._rows)
        return label if is_outside and (is_own or self._samples.is_usual(label.value)) else None

    def _rules_under(self, text: Text) -> Iterator[Rule]:
        """Rules for the rows that stand after a heading or a label, up to the next."""
        test, row, holder = self._steps.is_label(text), self._row, text.parent
        paths = (p + _FIRST_TEXT * (holder.size > 1) for p in paths_back(self._steps, row, holder))
        bare = "../" * (row.depth - holder.depth - 1) + _BARE_LABEL
        for path in () if not test else [bare] if holder in row.lineage() else paths:
            yield replace(self._rule, xpath=f"{self._rule.xpath}[{path}[{test}]]")

    def heading_field(self, places: list[Location], value: object, is_wide: bool) -> Field | None:
        """The rule for a value that stands above a group of rows, or in a cell that spans them."""
        row, rows = self._row, spread(self._rows)
        above = [at for at in places if at.first and at.first.index < row.start]
        if not above or not (is_wide or row.tag in ("li", "tr")):
            return None
        at = max(above, key=lambda at: at.element.start)
        starts = [Rule(".", column=head) for head in self._own[0].cells]
        if not any(other.origin in at.element.lineage() for other in self._rows):
            paths = product(paths_back(self._steps, row, at.element), ("", _FIRST_TEXT))
            starts += [Rule(path + tail, outside=bool(self._rule.rows)) for path, tail in paths]
        fields = (Field((replace(rule, trim=trim),)) for rule in starts for trim, _ in at.trims)
        fitting = (field for field in fields if not difference(value, self._own[0].read(field)))

        def fit(field: Field) -> float:
            return sum(likeness(str(it), str(value)) for r in rows if (it := r.read(field)))

        return max(fitting, key=fit, default=None)


def may_be_heading(text: Text) -> bool:
    marks = (" ".join([e.tag, e.attrs.get("class", ""), *e.attrs]) for e in text.parent.lineage(3))
    lists = (e for e in text.box().children if e.tag in ("ul", "ol", "table"))
    is_marked = text.parent.tag != "a" and any(map(_HEADING.search, marks))
    return is_marked or any(element.start == text.index + 1 for element in lists)


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s") for word in words(text)}
