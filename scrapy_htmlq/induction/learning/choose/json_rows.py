"""Records that are objects in a script's JSON."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from scrapy_htmlq.induction.learning.locate.examples import Typed, is_blank, leaves
from scrapy_htmlq.induction.learning.locate.locations import Location
from scrapy_htmlq.induction.learning.pages.index import Sample
from scrapy_htmlq.induction.learning.pages.samples import Samples
from scrapy_htmlq.induction.learning.propose.routes import Routes
from scrapy_htmlq.induction.wrappers.reading import JsonStep, typed_text
from scrapy_htmlq.induction.wrappers.rules import Field, Rule

Records = Mapping[Sample, Sequence[Mapping[str, Any]]]

_TRIED_LOCATIONS = 10


def json_records(samples: Samples, typed: Mapping[str, Typed], known: Records) -> Field | None:
    """A field that gives every example's records, if the pages' JSON has them."""
    locations: dict[str, list[Location]] = {}
    lists = set()
    for sample, records in known.items():
        for key, value in (pair for record in records for pair in record.items()):
            if isinstance(value, list | tuple):
                lists.add(key)
            if key not in locations and not is_blank(value):
                found = typed[key].locations(sample, leaves(value)[0])
                locations[key] = [location for location in found if location.json][
                    :_TRIED_LOCATIONS
                ]
    if len(locations) < len(typed) or not all(locations.values()):
        return None
    for rows in _row_rules(samples, next(iter(locations.values()))):
        fields = {}
        for key in typed:
            options = (Field((rule,), key in lists) for rule in _cell_rules(rows, locations[key]))
            for option in options:
                if _gives(Field((rows,), True, {key: option}), known):
                    fields[key] = option
                    break
        field = Field((rows,), True, fields)
        if len(fields) == len(typed) and _gives(field, known):
            return field
    return None


def _keys(location: Location) -> tuple[JsonStep, ...]:
    """The path to the location's like in every member of the arrays on the way."""
    return tuple(s for n, s in enumerate(location.json) if isinstance(s, str) or not n)


def _row_rules(samples: Samples, locations: list[Location]) -> Iterator[Rule]:
    for location in locations:
        path = _keys(location)
        for xpath, _ in Routes(samples, location).all()[:1]:
            yield from (Rule(xpath, path[:size]) for size in range(len(path) - 1, 0, -1))


def _cell_rules(rows: Rule, locations: list[Location]) -> Iterator[Rule]:
    size = len(rows.json)
    for location in locations:
        if _keys(location)[:size] == rows.json and (rest := _keys(location)[size:]):
            yield from (Rule(".", rest, trim=trim) for trim, _ in location.trims)


def _gives(field: Field, known: Records) -> bool:
    """Whether the examples' records are among the field's, in order."""

    def agrees(record: Mapping[str, Any], row: Mapping[str, Any]) -> bool:
        pairs = ((key, leaves(record.get(key)), leaves(row[key])) for key in row)
        return all(
            [*map(typed_text, given)] == [*map(typed_text, found[: len(given)])]
            for key, given, found in pairs
        )

    for sample, records in known.items():
        rows = iter(sample.read(field) or ())
        wanted = (r for r in records if any(leaves(r.get(key)) for key in field.fields or ()))
        if not all(any(agrees(record, row) for row in rows) for record in wanted):
            return False
    return True
