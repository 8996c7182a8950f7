"""The rules of a list of records: first for its rows, then for each field, judged by all rows."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NoReturn

from scrapy_htmlq.induction.errors import ExampleError
from scrapy_htmlq.induction.learning.choose.groups import Groups, may_be_heading
from scrapy_htmlq.induction.learning.choose.json_rows import json_records
from scrapy_htmlq.induction.learning.locate.examples import (
    Typed,
    check_names,
    check_repeats,
    leaves,
)
from scrapy_htmlq.induction.learning.locate.rows import Locate, align, best_layout
from scrapy_htmlq.induction.learning.pages.index import Sample
from scrapy_htmlq.induction.learning.pages.repeats import Layout, like_rows, rows_of, spread
from scrapy_htmlq.induction.learning.pages.samples import Samples
from scrapy_htmlq.induction.learning.propose.row_paths import best_path
from scrapy_htmlq.induction.learning.score import weights
from scrapy_htmlq.induction.learning.score.hits import described
from scrapy_htmlq.induction.wrappers.rules import Field, Rule

Record = Mapping[str, Any]
LearnField = Callable[[Samples, str, Mapping[Sample, Any], Mapping[Sample, str]], Field]

logger = logging.getLogger(__name__)

_FEW_ROWS = 4
_MOST_EXAMPLE_ROWS = 12
_FIRST_CELL = re.compile(r"(t[dh](?:\[[^\]/]+\])?)(?:/(?!/|\w+-sibling|\.\.)|$)")


class RecordChooser:
    """The search for one field that is a list of records."""

    def __init__(
        self,
        samples: Samples,
        name: str,
        known: Mapping[Sample, Sequence[Record]],
        titles: Mapping[Sample, str],
    ) -> None:
        self._samples, self._name, self._titles = samples, name, titles
        self._known = {sample: records[:_MOST_EXAMPLE_ROWS] for sample, records in known.items()}
        self._counts = {sample: len(records) for sample, records in known.items()}
        records = [record for listed in self._known.values() for record in listed]
        keys = list(dict.fromkeys(key for record in records for key in record))
        check_names(keys)
        self._typed = {
            key: Typed(f"{name}.{key}", [v for r in records for v in leaves(r.get(key))], titles)
            for key in keys
        }
        self._locations = cache(
            lambda key, sample, leaf: self._typed[key].locations(sample, leaf, True)
        )
        self._heading_field = Field(())
        self._repeats: dict[Sample, int] = {}  # how many rows a page is known to have
        self._in_heading = ""  # a key whose value stands above a group of rows

    def choose(self, learn_field: LearnField, rivals: Mapping[Sample, Sequence[Record]]) -> Field:
        """`rivals` are the examples of the other lists."""
        is_visible = True
        for sample, records in self._known.items():
            for key, leaf in ((k, leaf) for r in records for k in r for leaf in leaves(r[k])[:2]):
                found = self._locations(key, sample, leaf) or self._typed[key].require(sample, leaf)
                is_visible &= any(at.element.tag != "script" for at in found)
        if not is_visible and (field := json_records(self._samples, self._typed, self._known)):
            return field
        rules: list[Rule] = []
        layouts: list[Layout] = []
        for sample in sorted(self._known, key=lambda sample: -self._counts[sample]):
            if self._known[sample] and not rows_of(sample, rules):
                rule, layout = self._row_rule(sample, rivals.get(sample, ()))
                rules.append(rule)
                layouts.append(layout)

        rows = {sample: rows_of(sample, rules) for sample in self._samples.all}
        taught: dict[Sample, Record] = {}
        titles: dict[Sample, str] = {}
        for sample, records in self._known.items():
            numbers = align(rows[sample], [*map(self._locate, records)])
            if numbers is None:
                return json_records(self._samples, self._typed, self._known) or self._fail(sample)
            for record, number in zip(records, numbers, strict=True):
                taught[rows[sample][number]] = record
                titles[rows[sample][number]] = f"row {number + 1} of {self._titles[sample]}"
        every, like = like_rows(rows, layouts)
        judged = Samples(dict.fromkeys([*taught, *spread(like)]))
        fields = {}
        for key, typed in self._typed.items():
            values = {row: record.get(key) for row, record in taught.items()}
            if key == self._in_heading:
                fields[key] = self._heading_field
            else:
                fields[key] = learn_field(judged, typed.name, values, titles)
        field = list_field(rules, fields, every, list(dict.fromkeys([*taught, *like])))
        for key in (k for k in fields if sum(bool(row.read(fields[k])) for row in judged.all) == 1):
            if len(judged.all) > _FEW_ROWS:
                logger.warning("field '%s.%s' is found in the example's row alone", self._name, key)
        for sample, repeats in self._repeats.items():
            check_repeats(self._name, self._titles[sample], len(sample.read(field) or ()), repeats)
        return field

    def _locate(self, record: Record, without: str | None = None) -> Locate:
        without = self._in_heading if without is None else without
        pairs = [(k, leaf) for k in record if k != without for leaf in leaves(record[k])[:2]]
        return lambda sample: [self._locations(key, sample, leaf) for key, leaf in pairs]

    def _row_rule(self, sample: Sample, rivals: Sequence[Record]) -> tuple[Rule, Layout]:
        records = self._known[sample]
        fullest = max(records, key=lambda record: len(leaves([record])))
        layout = best_layout(self._samples, sample, self._locate(fullest)) or self._fail(sample)
        for key in fullest if not self._in_heading else ():
            if grouped := self._below_heading(sample, fullest, key, layout):
                layout, self._in_heading = grouped, key
                break
        rule = Rule(best_path(self._samples, sample, layout), rows=layout.kind)
        rows = rows_of(sample, [rule])
        own = [rows[n] for n in align(rows, [*map(self._locate, records)]) or ()]
        same = (r for r in rivals if all(k in self._typed or not leaves(r[k]) for k in r))
        taken = [rows[n] for r in same for n in align(rows, [self._locate(r)]) or ()]
        if own and not self._in_heading:
            groups = Groups(self._samples, sample, rule, own)
            if narrow := groups.kept_apart(self._name, self._counts[sample], taken):
                return narrow, layout
        self._repeats[sample] = len(layout.like_rows(sample))
        return rule, layout

    def _below_heading(
        self, sample: Sample, record: Record, key: str, whole: Layout
    ) -> Layout | None:
        """The layout of a record's other values, if this one stands above several such rows."""
        value, locate = record[key], self._locate(record, key)
        is_single = leaves(value) == [value] and locate(sample)
        if not is_single or not any(map(may_be_heading, self._locations(key, sample, value))):
            return None
        layout = best_layout(self._samples, sample, locate)
        if layout is None or (len(locate(sample)) == 1 and layout.head.tag not in ("li", "tr")):
            return None
        rule = Rule(best_path(self._samples, sample, layout), rows=layout.kind)
        rows = rows_of(sample, [rule])
        own = [rows[n] for n in align(rows, [locate]) or ()]
        field = own and Groups(self._samples, sample, rule, own).heading_field(
            self._typed[key], value
        )
        if not field or len({row.read(field) for row in rows}) == len(rows):
            return None
        is_more = len(layout.like_rows(sample)) > weights.VALUE_IN_HEADING * len(
            whole.like_rows(sample)
        )
        if is_more or field.rules[0].column:
            self._heading_field = field
            return layout
        return None

    def _fail(self, sample: Sample) -> NoReturn:
        raise ExampleError(
            f"field {self._name!r}: the records are on {self._titles[sample]}, "
            "but not as repeated elements in this order"
        )


def list_field(
    rules: Sequence[Rule], fields: Mapping[str, Field], every: list[Sample], like: list[Sample]
) -> Field:
    """Give the fields their columns and shapes, and require one if that drops wrong rows."""
    fields = {key: described(_by_column(field, like), like, True) for key, field in fields.items()}
    others = set(every) - set(like)
    wrong = [
        row for row in others if any(f.find(row.source, row.page.reading) for f in fields.values())
    ]
    telling = {
        key: sum(not field.fits(row.source, row.page.reading) for row in wrong)
        for key, field in fields.items()
        if not field.fields and all(field.fits(row.source, row.page.reading) for row in like)
    }
    if any(telling.values()):
        key = max(telling, key=telling.__getitem__)
        fields[key] = replace(fields[key], required=True)
    return Field(tuple(rules), repeated=True, fields=fields)


def _by_column(field: Field, rows: Sequence[Sample]) -> Field:
    """Find a cell by its head in the first row, and not by its position, if all rows have heads."""
    tables = [row.page.reading.columns.cells(row.root.node) for row in rows]
    rules = []
    for rule in field.rules:
        step = _FIRST_CELL.match(rule.xpath)
        found = (
            h
            for row, cells in zip(rows, tables, strict=True)
            for h in cells
            if step and [cells[h]] == row.select(step[1])
        )
        head = next(found, "")
        has_it = [head in cells for cells in tables]
        if (
            step
            and head
            and all(tables)
            and 2 * sum(has_it) > len(rows)
            and not any(map(str.isdigit, head))
        ):
            rule = replace(rule, xpath=rule.xpath[step.end() :] or ".", column=head)
        rules.append(rule)
    return replace(field, rules=tuple(rules))
