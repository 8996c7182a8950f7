"""Rows in groups under headings: whether they are one list, and the heading as a value."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from scrapy_htmlq.induction.learning.locate.examples import Typed, difference
from scrapy_htmlq.induction.learning.pages.index import HEADINGS, Element, Sample
from scrapy_htmlq.induction.learning.pages.likeness import likeness, words
from scrapy_htmlq.induction.learning.pages.repeats import heads_of, rows_of, spread
from scrapy_htmlq.induction.learning.pages.samples import Samples
from scrapy_htmlq.induction.learning.propose.row_paths import paths_back
from scrapy_htmlq.induction.learning.propose.steps import Steps, has_text
from scrapy_htmlq.induction.wrappers.reading import typed_text
from scrapy_htmlq.induction.wrappers.rules import Field, Rule

logger = logging.getLogger(__name__)


def kept_apart(
    samples: Samples,
    sample: Sample,
    rule: Rule,
    name: str,
    own: Sequence[Sample],
    count: int,
    taken: Sequence[Sample],
) -> Rule:
    """The rule, narrowed to the examples' heading if the other groups are other lists.

    `own` are the rows of the first of `count` examples, and `taken` those of another field's.
    """
    row = sample.element_of(own[0])
    heading = _heading_above(row)
    test = heading and has_text(sample.page.texts[heading.start])
    if heading is None or not test:
        return rule
    text, steps = sample.page.texts[heading.start].value, Steps(samples, sample)
    path = next(
        (p for p in paths_back(steps, row, heading) if heading.node in row.node.xpath(p)), ""
    )
    if not path:
        return rule

    def heading_of(page: Sample, row: Sample) -> str:
        return str(page.element_of(row).node.xpath(f"normalize-space({path})"))

    mine = heading_of(sample, own[0])
    found = {page: [heading_of(page, row) for row in rows_of(page, [rule])] for page in samples.all}
    others = {heading for headings in found.values() for heading in headings} - {mine}
    is_sure = any(heading_of(sample, row) != mine for row in taken) or words(name) == words(text)
    if (
        not others
        or found[sample].count(mine) < count
        or any(heading_of(sample, r) != mine for r in own)
    ):
        return rule
    # Headings that hold figures, or change from page to page, divide one list.
    is_fixed = not any(map(str.isdigit, text)) and (len(samples.all) == 1 or samples.is_usual(text))
    has_heads = any(e.tag == "table" and heads_of(e) for e in islice(row.lineage(), 3))
    is_whole = found[sample].count(mine) == count > 1
    is_one_of_two = len(others) == 1 and (has_heads or len(samples.all) > 1)
    if not is_sure and not (
        is_fixed and (is_whole or is_one_of_two or (has_heads and len(samples.all) > 1))
    ):
        return rule
    if not is_sure:
        logger.warning(
            "field %r: only the rows under %r are read. To add those under %r, give one as well.",
            *(name, text, min(others)),
        )
    return replace(rule, xpath=f"{rule.xpath}[{path}[{test}]]")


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


def heading_field(
    samples: Samples,
    typed: Typed,
    rows: Mapping[Sample, Sequence[Sample]],
    values: Mapping[Sample, Any],
) -> Field:
    """The rule for a value that stands once, above a group of rows."""
    first, value = next((row, value) for row, value in values.items() if value is not None)
    sample = next(page for page, listed in rows.items() if first in listed)
    row = sample.element_of(first)
    above = (at for at in typed.require(sample, value, True) if at.element.end <= row.start)
    rules = []
    for at in sorted(above, key=lambda at: at.element.end)[-1:]:
        # It may be in a cell that spans the rows.
        starts = [Rule(".", column=head) for head in sample.page.reading.columns.cells(row.node)]
        paths = paths_back(Steps(samples, sample), row, at.element)
        starts += [Rule(path, outside=first.source.origin is not None) for path in paths]
        rules = [replace(rule, trim=trim) for rule in starts for trim, _ in at.trims]
    fields = [f for rule in rules if not difference(value, first.read(f := Field((rule,))))]
    if not fields:
        raise typed.error(f"{value!r} is neither in its record's row nor in a heading above it")

    def fit(field: Field) -> float:
        found = (other.read(field) or "" for listed in rows.values() for other in spread(listed))
        return sum(bool(it) and likeness(typed_text(it), typed_text(value)) > 0.5 for it in found)

    return max(fields, key=fit)
