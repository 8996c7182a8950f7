"""From a field's examples to its rules, whether it is one value, a list or records."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from scrapy_htmlq.induction.errors import ExampleError
from scrapy_htmlq.induction.learning.choose.lists import list_rules
from scrapy_htmlq.induction.learning.choose.records import Record, RecordChooser
from scrapy_htmlq.induction.learning.choose.single import Chooser
from scrapy_htmlq.induction.learning.locate.examples import (
    Typed,
    is_blank,
)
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
    return Field(list_rules(samples, Typed(name, members, titles), items), repeated=True)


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
