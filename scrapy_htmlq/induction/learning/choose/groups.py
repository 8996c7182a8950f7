"""Rows in groups under headings: whether they are one list, and the heading as a value."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from scrapy_htmlq.induction.learning.locate.examples import Typed, difference
from scrapy_htmlq.induction.learning.locate.locations import Location
from scrapy_htmlq.induction.learning.pages.index import HEADINGS, Element, Sample
from scrapy_htmlq.induction.learning.pages.likeness import likeness, words
from scrapy_htmlq.induction.learning.pages.repeats import heads_of, rows_of, spread
from scrapy_htmlq.induction.learning.pages.samples import Samples
from scrapy_htmlq.induction.learning.propose.row_paths import paths_back
from scrapy_htmlq.induction.learning.propose.steps import Steps, has_text
from scrapy_htmlq.induction.learning.score import weights
from scrapy_htmlq.induction.wrappers.reading import typed_text
from scrapy_htmlq.induction.wrappers.rules import Field, Rule

_HEADING = re.compile(
    r"^(?:h[1-6]|caption|th|dt|summary|legend|b|strong) |head|title|group|colspan|rowspan"
)

logger = logging.getLogger(__name__)


class Groups:
    """What stands above the rows of a rule. `own` are the examples' rows, in `sample`."""

    def __init__(self, samples: Samples, sample: Sample, rule: Rule, own: Sequence[Sample]) -> None:
        self._samples, self._sample, self._rule, self._own = samples, sample, rule, own
        self._row = sample.element_of(own[0])
        self._steps = Steps(samples, sample)

    def kept_apart(self, name: str, count: int, taken: Sequence[Sample]) -> Rule | None:
        """The rule for just the group of the `count` examples, if the others are other lists.

        `taken` are the rows of another field's examples.
        """
        samples, sample, row = self._samples, self._sample, self._row
        if (heading := _heading_above(row)) is None:
            return None
        text, paths = sample.page.texts[heading.start], paths_back(self._steps, row, heading)
        path = next((path for path in paths if heading.node in row.node.xpath(path)), None)
        if not path or not (test := has_text(text)):
            return None

        def headings(page: Sample, rows: Sequence[Sample]) -> list[str]:
            return [page.element_of(row).node.xpath(f"normalize-space({path})") for row in rows]

        mine, *further = dict.fromkeys(headings(sample, self._own))
        found = {page: headings(page, rows_of(page, [self._rule])) for page in samples.all}
        others = {heading for listed in found.values() for heading in listed} - {mine}
        if further or not others or found[sample].count(mine) < count:
            return None
        if set(headings(sample, taken)) <= {mine} and words(name) != words(text.value):
            # Headings that hold figures, or change from page to page, divide one list.
            is_alone = len(samples.all) == 1
            if any(map(str.isdigit, mine)) or not (is_alone or samples.is_usual(text.value)):
                return None
            has_heads = any(e.tag == "table" and heads_of(e) for e in islice(row.lineage(), 3))
            signs = [has_heads, len(others) == 1, not is_alone]
            if sum(signs) < 2 and not found[sample].count(mine) == count > 1:
                return None
            logger.warning(
                "field %r: only the rows under %r are read. To add those under %r, give one too.",
                *(name, mine, min(others)),
            )
        return replace(self._rule, xpath=f"{self._rule.xpath}[{path}[{test}]]")

    def heading_field(self, typed: Typed, value: object) -> Field | None:
        """The rule for a value that stands once, above a group of rows."""
        sample, row, first = self._sample, self._row, self._own[0]
        above = [at for at in typed.locations(sample, value, True) if at.element.end <= row.start]
        if not above:
            return None
        at = max(above, key=lambda at: at.element.end)
        # It may be in a cell that spans the rows.
        starts = [Rule(".", column=head) for head in sample.page.reading.columns.cells(row.node)]
        paths = paths_back(self._steps, row, at.element)
        starts += [Rule(path, outside=bool(self._rule.rows)) for path in paths]
        fields = (Field((replace(rule, trim=trim),)) for rule in starts for trim, _ in at.trims)
        rows = spread(rows_of(sample, [self._rule]))

        def fit(field: Field) -> int:
            found = filter(None, (other.read(field) for other in rows))
            return sum(
                likeness(typed_text(it), typed_text(value)) > weights.SAME_KIND for it in found
            )

        return max(
            (f for f in fields if not difference(value, first.read(f))), key=fit, default=None
        )


def may_be_heading(location: Location) -> bool:
    near = islice(location.element.lineage(), 3)
    marks = (" ".join([e.tag, e.attrs.get("class", ""), *e.attrs]) for e in near)
    return (
        location.index is not None
        and location.element.tag != "a"
        and any(map(_HEADING.search, marks))
    )


def _heading_above(row: Element) -> Element | None:
    for element in row.lineage():
        for before in reversed(element.siblings()[: element.position]):
            is_line = before.end - before.start == 1 and (
                element is not row or before.tag != row.tag
            )
            inside = before.subtree() if is_line else ()
            if heading := next(
                (e for e in inside if e.tag in HEADINGS or e.tag == "caption"), None
            ):
                return heading if heading.start < heading.end else None
    return None
