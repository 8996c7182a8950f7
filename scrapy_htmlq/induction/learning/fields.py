"""From a field's examples to its rules, whether it is one value, a list or records."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from scrapy_htmlq.induction.errors import ExampleError
from scrapy_htmlq.induction.learning.choose.lists import list_rules
from scrapy_htmlq.induction.learning.choose.records import Record, RecordChooser
from scrapy_htmlq.induction.learning.choose.single import Chooser
from scrapy_htmlq.induction.learning.locate.examples import (
    Typed,
    check_repeats,
    is_blank,
)
from scrapy_htmlq.induction.learning.locate.rows import best_layout
from scrapy_htmlq.induction.learning.pages.index import Sample
from scrapy_htmlq.induction.learning.pages.samples import Samples
from scrapy_htmlq.induction.wrappers.reading import typed_text
from scrapy_htmlq.induction.wrappers.rules import Field


def learn_field(
    samples: Samples,
    name: str,
    known: Mapping[Sample, Any],
    titles: Mapping[Sample, str],
    rivals: Mapping[Sample, Sequence[Record]] | None = None,
) -> Field:
    """`titles` says what to call each example's page in an error.

    `rivals` are the records that the examples give for other fields.
    """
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
        return RecordChooser(samples, name, items, titles).choose(learn_field, rivals or {})
    typed = Typed(name, members, titles)
    field = Field(list_rules(samples, typed, items), repeated=True)
    sample = next(sample for sample, values in items.items() if values)
    found = len(sample.read(field))
    if rows := _rows_of_column(samples, sample, typed, items[sample][0], found):
        records = {s: [{"item": value} for value in values] for s, values in items.items()}
        try:
            column = RecordChooser(samples, name, records, titles).choose(learn_field, {})
        except ExampleError:  # the values may share a row
            check_repeats(name, titles[sample], found, rows)
        else:
            return replace(column, fields=None, item=(column.fields or {})["item"])
    return field


def _rows_of_column(
    samples: Samples, sample: Sample, typed: Typed, value: object, found: int
) -> int:
    """How many rows there are, if a list's value is a column of them that a plain path misreads."""
    first = typed.require(sample, value)[0]
    label = None if first.index is None else samples.label(sample, first.index)
    is_once = label and sum(text.value == label.value for text in sample.texts) == 1
    if (
        label
        and is_once
        and (label.value.endswith(":") or label.parent.tag in ("th", "dt") or len(samples.all) > 1)
    ):
        return 0  # the label is this list's own
    layout = best_layout(samples, sample, lambda page: [typed.locations(page, value)])
    rows = len(layout.like_rows(sample)) if layout and not first.json else 0
    is_wide = layout and (layout.kind or layout.head.end - layout.head.start > 1)
    return rows if rows > 2 and (rows > 2 * found or (is_wide and rows != found)) else 0


def _single(samples: Samples, typed: Typed, known: Mapping[Sample, Any]) -> Field:
    locations = {s: typed.require(s, value) for s, value in known.items() if not is_blank(value)}
    values = {s: typed_text(value) if s in locations else None for s, value in known.items()}
    rules = Chooser(samples, typed.name, values).choose(locations)
    if not rules:
        sample = next(iter(locations))
        raise typed.error(
            f"{values[sample]!r} is on {typed.where(sample)}, but no rule can tell it from the "
            "text around it; give more of that text"
        )
    return Field(rules)
