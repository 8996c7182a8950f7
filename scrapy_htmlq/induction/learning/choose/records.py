"""The rules of a list of records: first for its rows, then for each field, judged by all rows."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any, NoReturn

from scrapy_htmlq.induction.errors import ExampleError
from scrapy_htmlq.induction.learning.choose.groups import heading_field, kept_apart
from scrapy_htmlq.induction.learning.choose.json_rows import json_records
from scrapy_htmlq.induction.learning.locate.examples import Typed, check_names, leaves
from scrapy_htmlq.induction.learning.locate.locations import Location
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
                fields[key] = heading_field(self._samples, typed, rows, values)
            else:
                fields[key] = learn_field(judged, typed.name, values, titles)
        field = list_field(rules, fields, every, list(dict.fromkeys([*taught, *like])))
        for sample, records in self._known.items():
            repeats = (
                len(layouts[0].like_rows(sample)) if "normalize-space" not in rules[0].xpath else 0
            )
            if records and len(sample.read(field) or ()) == 1 and repeats > 2:
                raise ExampleError(
                    f"field {self._name!r}: {self._titles[sample]} has {repeats} rows like the "
                    "example's, but no rule reads the others; give a second record"
                )
        return field

    def _locate(self, record: Record, without: str | None = None) -> Locate:
        without = self._in_heading if without is None else without
        pairs = [(k, leaf) for k in record if k != without for leaf in leaves(record[k])[:2]]
        return lambda sample: [self._locations(key, sample, leaf) for key, leaf in pairs]

    def _row_rule(self, sample: Sample, rivals: Sequence[Record]) -> tuple[Rule, Layout]:
        records = self._known[sample]
        fullest = max(records, key=lambda record: len(leaves([record])))
        layout, most = best_layout(self._samples, sample, self._locate(fullest))
        keys = [key for key in fullest if leaves(fullest[key])]
        for key in keys if len(keys) > 1 and not self._in_heading else ():
            places = self._locations(key, sample, leaves(fullest[key])[0])
            if not any(map(_may_be_heading, places)):
                continue
            other, total = best_layout(self._samples, sample, self._locate(fullest, key))
            if other is None or (len(keys) == 2 and other.head.tag not in ("li", "tr")):
                continue
            like = {match for match, gains in other.gains(sample).items() if max(gains) > 0}
            above = [at for at in places if at.element.end <= other.head.start or other.kind]
            is_heading = any(like.isdisjoint(e.node for e in at.element.lineage()) for at in above)
            is_spanning = not other.kind and any(map(_spans_rows, above))
            if is_spanning or (is_heading and total > weights.VALUE_IN_HEADING * most):
                layout, most, self._in_heading = other, total, key
        if layout is None:
            self._fail(sample)
        xpath = best_path(self._samples, sample, layout, self._samples.all)
        rule = Rule(xpath, rows=layout.kind)
        rows = rows_of(sample, [rule])
        own = [rows[n] for n in align(rows, [*map(self._locate, records)]) or ()]
        same = (r for r in rivals if all(k in self._typed or not leaves(r[k]) for k in r))
        taken = [rows[n] for r in same for n in align(rows, [self._locate(r)]) or ()]
        if own and not self._in_heading:
            rule = kept_apart(
                self._samples, sample, rule, self._name, own, self._counts[sample], taken
            )
        return rule, layout

    def _fail(self, sample: Sample) -> NoReturn:
        raise ExampleError(
            f"field {self._name!r}: the records are on {self._titles[sample]}, "
            "but not as repeated elements in this order"
        )


def _spans_rows(location: Location) -> bool:
    return any("rowspan" in e.attrs for e in islice(location.element.lineage(), 3))


def _may_be_heading(location: Location) -> bool:
    """Whether a text is all that its line or block holds."""
    element = location.element
    return (
        location.index is not None
        and element.end - element.start <= 2
        and element.tag != "a"
        and not any(
            e.tag == "td" and len(e.siblings()) > 1 and "rowspan" not in e.attrs
            for e in islice(element.lineage(), 3)
        )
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
