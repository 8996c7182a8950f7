"""Records that are objects in a script's JSON."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from scrapy_htmlq.induction.reading import JsonStep
from scrapy_htmlq.induction.rules import Field, Rule
from scrapy_htmlq.induction.search.examples import Typed, is_blank, leaves
from scrapy_htmlq.induction.search.pages import Sample
from scrapy_htmlq.induction.search.routes import Routes
from scrapy_htmlq.induction.search.samples import Samples
from scrapy_htmlq.induction.search.spots import Spot

Records = Mapping[Sample, Sequence[Mapping[str, Any]]]

_TRIED_SPOTS = 10


def json_records(samples: Samples, typed: Mapping[str, Typed], known: Records) -> Field | None:
    """A field that gives every example's records, if the pages' JSON has them."""
    spots: dict[str, list[Spot]] = {}
    lists = set()
    for sample, records in known.items():
        for key, value in (pair for record in records for pair in record.items()):
            if isinstance(value, list | tuple):
                lists.add(key)
            if key not in spots and not is_blank(value):
                found = typed[key].spots(sample, leaves(value)[0])
                spots[key] = [spot for spot in found if spot.json][:_TRIED_SPOTS]
    if len(spots) < len(typed) or not all(spots.values()):
        return None
    for rows in _row_rules(samples, next(iter(spots.values()))):
        fields = {}
        for key in typed:
            options = (Field((rule,), key in lists) for rule in _cell_rules(rows, spots[key]))
            for option in options:
                if _gives(Field((rows,), True, {key: option}), typed, known):
                    fields[key] = option
                    break
        field = Field((rows,), True, fields)
        if len(fields) == len(typed) and _gives(field, typed, known):
            return field
    return None


def _keys(spot: Spot) -> tuple[JsonStep, ...]:
    """The path to the spot's like in every member of the arrays on the way."""
    return tuple(s for n, s in enumerate(spot.json) if isinstance(s, str) or not n)


def _row_rules(samples: Samples, spots: list[Spot]) -> Iterator[Rule]:
    for spot in spots:
        path = _keys(spot)
        for xpath, _ in Routes(samples, spot).all()[:1]:
            yield from (Rule(xpath, path[:size]) for size in range(len(path) - 1, 0, -1))


def _cell_rules(rows: Rule, spots: list[Spot]) -> Iterator[Rule]:
    size = len(rows.json)
    for spot in spots:
        if _keys(spot)[:size] == rows.json and (rest := _keys(spot)[size:]):
            yield from (Rule(".", rest, cut=cut) for cut, _ in spot.cuts)


def _gives(field: Field, typed: Mapping[str, Typed], known: Records) -> bool:
    """Whether the examples' records are among the field's, in order."""

    def agrees(record: Mapping[str, Any], row: Mapping[str, Any]) -> bool:
        pairs = ((key, leaves(record.get(key)), leaves(row[key])) for key in row)
        return all(
            [*map(typed[key].text, given)] == [*map(typed[key].text, found[: len(given)])]
            for key, given, found in pairs
        )

    for sample, records in known.items():
        rows = iter(field.read(sample.root.node, sample.page.scripts) or ())
        wanted = (r for r in records if any(leaves(r.get(key)) for key in field.fields or ()))
        if not all(any(agrees(record, row) for row in rows) for record in wanted):
            return False
    return True
