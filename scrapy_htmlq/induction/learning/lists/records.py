"""The rules of a list of records: first for its rows, then for each field, judged by all rows."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from scrapy_htmlq.induction.learning import weights
from scrapy_htmlq.induction.learning.examples import Record, Titles, Typed, difference, leaves
from scrapy_htmlq.induction.learning.index import Sample, Text
from scrapy_htmlq.induction.learning.lists.columns import list_field
from scrapy_htmlq.induction.learning.lists.groups import Groups, may_be_heading
from scrapy_htmlq.induction.learning.lists.layouts import Layout, rows_of, spread
from scrapy_htmlq.induction.learning.lists.placing import Example
from scrapy_htmlq.induction.learning.lists.row_paths import rows_rule
from scrapy_htmlq.induction.learning.routes import Routes, Steps
from scrapy_htmlq.induction.learning.samples import Samples
from scrapy_htmlq.induction.wrappers.rules import Field, Rule

Records = Mapping[Sample, Sequence[Record]]
Rivals = Sequence[tuple[Sample, Record]]  # the examples of the other lists
LearnField = Callable[[Samples, str, Mapping[Sample, Any], Titles, Rivals], Field]

ITEM = ""  # the only key of a plain list's records
_FEW_ROWS = 4
_MOST_RECORDS = 12
_DISORDER = "the values are on {}, but not as one list in this order"
_STRAY = "{!r} is in another row of {} than the rest of its record; take all values from one row"
_LONE = "{} has {} rows like the example's, but no rule reads the others; give a second one"

logger = logging.getLogger(__name__)


class RecordChooser:
    """The search for one field that is a list of records."""

    def __init__(self, samples: Samples, name: str, known: Records, titles: Titles) -> None:
        self._samples, self._name, self._titles, self._known = samples, name, titles, known
        records = [record for listed in known.values() for record in listed]
        values = {key: leaves([r.get(key) for r in records]) for rec in records for key in rec}
        self._typed = {k: Typed(f"{name}.{k}".rstrip("."), values[k], titles) for k in values}
        self._error = Typed(name, (), titles).error
        self._above: dict[str, Field] = {}  # a field that stands above a group of rows
        self._layouts: list[Layout] = []

    def choose(self, learn_field: LearnField, rivals: Rivals) -> Field:
        firsts = [(s, r) for s, records in self._known.items() for r in records[:_MOST_RECORDS]]
        given = ((s, *value) for s, record in firsts for value in self._example(record).values)
        found = [self._typed[key].require(sample, leaf, True) for sample, key, leaf in given]
        is_unseen = any(all(at.element.tag == "script" for at in places) for places in found)
        if is_unseen and ITEM not in self._typed and (field := self._in_json()):
            return field
        if all(at.json for places in found for at in places):
            raise self._error(_DISORDER.format(self._titles[firsts[0][0]]))
        rules: list[Rule] = []
        for sample in sorted(self._known, key=lambda sample: -len(self._known[sample])):
            if self._known[sample] and not rows_of(sample, rules):
                rules.append(self._rows_rule(sample, [r for s, r in rivals if s is sample]))
        rows = {sample: rows_of(sample, rules) for sample in self._samples.all}
        taught, titles = {}, {}
        for sample, records in self._known.items():
            for row, record in zip(self._aligned(sample, rows[sample]), records, strict=False):
                taught[row] = record
                titles[row] = f"row {rows[sample].index(row) + 1} of {self._titles[sample]}"
        others = [row for listed in rows.values() for row in listed if row not in taught]
        like = [*taught, *(row for row in others if self._likeness(row) > weights.ROW_LIKE_ENOUGH)]
        judged, fields = Samples(dict.fromkeys([*taught, *spread(like)])), {}
        for key, typed in self._typed.items():
            known = {row: record.get(key) for row, record in taught.items()}
            judged.taken |= (later := {t for row in taught for t in _twins(row, taught[row], key)})
            fields[key] = self._above.get(key) or learn_field(judged, typed.name, known, titles, ())
            judged.taken -= later
        field = list_field(rules, fields, others, like)
        for sample in (sample for sample in self._known if len(sample.read(field) or ()) == 1):
            if (count := sum(row in like for row in rows[sample])) > 2:
                raise self._error(_LONE.format(self._titles[sample], count))
        for key, typed in self._typed.items() if len(judged.all) > _FEW_ROWS else ():
            if sum(row.read(fields[key]) is not None for row in judged.all) == 1:
                logger.warning("field %r is found in the example's row alone", typed.name)
        return field

    def _likeness(self, row: Sample) -> float:
        return max(layout.likeness(row.root) for layout in self._layouts)

    def _example(self, record: Record, without: str | None = None) -> Example:
        keys = (key for key in record if key not in self._above and key != without)
        values = dict.fromkeys((key, leaf) for key in keys for leaf in leaves(record[key])[:2])
        return Example([*values], lambda s, it: self._typed[it[0]].locations(s, it[1], True))

    def _rows_rule(self, sample: Sample, rivals: Sequence[Record]) -> Rule:
        records, steps = self._known[sample], Steps(self._samples, sample)
        record = max(records[:_MOST_RECORDS], key=lambda record: len(leaves(record)))
        if not (placed := self._example(record).place(steps)):
            raise self._error(_DISORDER.format(self._titles[sample]))
        # One value may stand once, above several rows.
        for key, value in record.items() if not self._layouts else ():
            is_single = leaves(value) == [value] != leaves(record)
            found = self._typed[key].locations(sample, value, True) if is_single else []
            places = [at for at in found if at.first and may_be_heading(at.first)]
            inner = self._example(record, key).place(steps) if places else None
            if inner and inner.worth * weights.VALUE_IN_HEADING > placed.worth:
                rows = rows_of(sample, [rule := rows_rule(steps, inner.layout)])
                rows = [r for r in rows if inner.layout.likeness(r.root) > weights.ROW_LIKE_ENOUGH]
                groups = Groups(steps, rule, rows, [min(rows, key=self._example(record, key).cost)])
                if field := groups.heading_field(places, value, len(leaves(record)) > 2):
                    self._above, self._layouts = {key: field}, [inner.layout]
                    return rule
        if (stray := self._example(record).stray_value(placed)) is not None:
            raise self._error(_STRAY.format(stray, self._titles[sample]))
        self._layouts.append(placed.layout)
        rows = rows_of(sample, [rule := rows_rule(steps, placed.layout)])
        same = (r for r in rivals if all(key in self._typed or not leaves(r[key]) for key in r))
        taken = [min(rows, key=it.cost) for it in map(self._example, same) if it.is_in(rows)]
        groups = Groups(steps, rule, rows, self._aligned(sample, rows))
        return groups.rule(self._name, len(records), taken, ITEM in self._typed)

    def _aligned(self, sample: Sample, rows: list[Sample]) -> list[Sample]:
        """For each of a page's records, the row after the last one's that holds it best."""
        aligned, records = [], self._known[sample][:_MOST_RECORDS]
        for example in map(self._example, records):
            if not example.is_in(rows):
                raise self._error(_DISORDER.format(self._titles[sample]))
            least = min(map(example.cost, rows))
            best = [row for row in rows if example.cost(row) == least]
            aligned.append(best[0] if records[1:] else max(best, key=self._likeness))
            rows = rows[rows.index(aligned[-1]) + 1 :]
        return aligned

    def _in_json(self) -> Field | None:
        """Records that are objects in a script's JSON."""
        known = self._known
        given = {k: (s, r[k]) for s in known for r in known[s] for k in r if leaves(r[k])}
        places = {k: self._typed[k].locations(s, leaves(v)[0]) for k, (s, v) in given.items()}

        def gives(rows: Rule, fields: dict[str, Field]) -> bool:
            found = {sample: sample.read(Field((rows,), True, fields)) for sample in known}
            wanted = {s: [{key: r.get(key) for key in fields} for r in known[s]] for s in known}
            return not any(difference(wanted[sample], found[sample]) for sample in known)

        for first in [at for at in next(iter(places.values())) if at.json][:_MOST_RECORDS]:
            xpaths = Routes(Steps(self._samples, first.sample), first).all()
            for size in range(len(first.keys) - 1, 0, -1) if xpaths else ():
                rows, fields = Rule(xpaths[0][0], first.keys[:size]), {}
                for key, (_, value) in given.items():
                    inside = (at for at in places[key] if at.keys[:size] == rows.json != at.keys)
                    rules = (Rule(".", i.keys[size:], trim=t) for i in inside for t, _ in i.trims)
                    options = (Field((rule,), isinstance(value, list | tuple)) for rule in rules)
                    if option := next((it for it in options if gives(rows, {key: it})), None):
                        fields[key] = option
                if len(fields) == len(self._typed) and gives(rows, fields):
                    return Field((rows,), True, fields)
        return None


def _twins(row: Sample, record: Record, key: str) -> list[Text]:
    """Keys with equal values stand in the order that they were given: the others' texts."""
    keys = [other for other in record if record[other] == record.get(key)]
    texts = [text for text in row.texts if text.value == str(record.get(key))]
    return [text for other, text in zip(keys, texts, strict=False) if other != key]
