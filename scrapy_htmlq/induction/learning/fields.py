"""From a field's examples to its rules, whether it is one value, a list or records."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from scrapy_htmlq.induction.errors import ExampleError
from scrapy_htmlq.induction.learning.choose.json_rows import json_records
from scrapy_htmlq.induction.learning.choose.lists import list_rules
from scrapy_htmlq.induction.learning.choose.rows import Record, align, row_rules
from scrapy_htmlq.induction.learning.choose.single import Chooser
from scrapy_htmlq.induction.learning.locate.examples import (
    Typed,
    check_names,
    is_blank,
    leaves,
)
from scrapy_htmlq.induction.learning.pages.index import Sample
from scrapy_htmlq.induction.learning.pages.samples import Samples
from scrapy_htmlq.induction.wrappers.rules import Field, Rule

_MOST_ROWS = 60
_MOST_EXAMPLE_ROWS = 12


def learn_field(
    samples: Samples, name: str, known: Mapping[Sample, Any], titles: Mapping[Sample, str]
) -> Field:
    """`titles` says what to call each example's page in an error."""
    given = [value for value in known.values() if not is_blank(value)]
    if not given:
        raise ExampleError(f"field {name!r}: no example gives it a value")
    lists = [value for value in given if isinstance(value, list | tuple)]
    if not lists:
        return _single(samples, Typed(name, given, titles), known)
    if len(lists) < len(given):
        raise ExampleError(f"field {name!r}: it is a list in one example and not in another")
    items = {s: [item for item in value or () if not is_blank(item)] for s, value in known.items()}
    members = [item for value in items.values() for item in value]
    if all(isinstance(member, Mapping) for member in members):
        return _records(samples, name, items, titles)
    return Field(list_rules(samples, Typed(name, members, titles), items), repeated=True)


def _single(samples: Samples, typed: Typed, known: Mapping[Sample, Any]) -> Field:
    locations = {s: typed.require(s, value) for s, value in known.items() if not is_blank(value)}
    values = {s: typed.text(value) if s in locations else None for s, value in known.items()}
    rules = Chooser(samples, typed.name, values).choose(locations)
    if not rules:
        sample = next(iter(locations))
        raise typed.error(
            f"{values[sample]!r} is on {typed.where(sample)}, but no rule can tell it from the "
            "text around it; give more of that text"
        )
    return Field(rules)


def _records(
    samples: Samples,
    name: str,
    known: Mapping[Sample, Sequence[Mapping[str, Any]]],
    titles: Mapping[Sample, str],
) -> Field:
    known = {sample: records[:_MOST_EXAMPLE_ROWS] for sample, records in known.items()}
    records = [record for listed in known.values() for record in listed]
    keys = list(dict.fromkeys(key for record in records for key in record))
    check_names(keys)
    typed = {
        key: Typed(f"{name}.{key}", [v for r in records for v in leaves(r.get(key))], titles)
        for key in keys
    }

    def locate(sample: Sample, record: Mapping[str, Any]) -> Record:
        pairs = ((key, leaf) for key in record for leaf in leaves(record[key])[:2])
        return [
            [location.element for location in typed[key].require(sample, leaf, every=True)]
            for key, leaf in pairs
        ]

    places = {s: [locate(s, record) for record in listed] for s, listed in known.items()}
    is_visible = all(
        any(e.tag != "script" for e in holders)
        for listed in places.values()
        for record in listed
        for holders in record
    )
    rules = row_rules(samples, places) if is_visible else []
    if not rules and (field := json_records(samples, typed, known)):
        return field
    taught: dict[Sample, Mapping[str, Any]] = {}
    row_titles: dict[Sample, str] = {}
    others: list[list[Sample]] = []
    for sample in samples.all:
        tops = next(filter(None, (rule.rows(sample) for rule in rules)), [])
        numbers = align(tops, places.get(sample, []))
        if numbers is None:
            raise ExampleError(
                f"field {name!r}: the records are on {titles[sample]}, "
                "but not as repeated elements in this order"
            )
        for count, number in enumerate(numbers):
            row = Sample(sample.page, tops[number])
            taught[row] = known[sample][count]
            row_titles[row] = f"row {number + 1} of {titles[sample]}"
        rest = (row for number, row in enumerate(tops[:_MOST_ROWS]) if number not in numbers)
        others.append([Sample(sample.page, row) for row in rest])

    # Rows from many pages show more of what varies than many rows from one.
    by_turns = [rows[turn] for turn in range(_MOST_ROWS) for rows in others if turn < len(rows)]
    rows = Samples([*taught, *by_turns[:_MOST_ROWS]])
    fields = {}
    for key in keys:
        values = {row: record.get(key) for row, record in taught.items()}
        fields[key] = learn_field(rows, f"{name}.{key}", values, row_titles)
    return Field(tuple(Rule(rule.xpath) for rule in rules), repeated=True, fields=fields)
