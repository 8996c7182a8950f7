"""From a field's examples to its rules, whether it is one value, a list or records."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from scrapy_htmlq.induction.errors import ExampleError
from scrapy_htmlq.induction.learning import weights
from scrapy_htmlq.induction.learning.chooser import Chooser
from scrapy_htmlq.induction.learning.examples import Titles, Typed, difference, leaves
from scrapy_htmlq.induction.learning.index import Sample
from scrapy_htmlq.induction.learning.likeness import words
from scrapy_htmlq.induction.learning.lists.records import ITEM, RecordChooser, Rivals
from scrapy_htmlq.induction.learning.locations import Location
from scrapy_htmlq.induction.learning.prices import guard_price
from scrapy_htmlq.induction.learning.samples import Samples
from scrapy_htmlq.induction.learning.trims import SEPARATORS
from scrapy_htmlq.induction.wrappers.reading import typed_text
from scrapy_htmlq.induction.wrappers.rules import Field, Rule
from scrapy_htmlq.induction.wrappers.trim import Trim

Known = Mapping[Sample, Any]

_LIKELY_SEPARATORS = (", ", "; ", " / ", " | ", " · ")
_TRIED_LOCATIONS = 20


def learn_field(samples: Samples, name: str, known: Known, titles: Titles, rivals: Rivals) -> Field:
    """`known` has the field's value in each example."""
    given = list(filter(leaves, known.values()))
    if not given:
        raise ExampleError(f"field {name!r}: no example gives it a value")
    lists = [value for value in given if isinstance(value, list | tuple)]
    if not lists:
        return _single(samples, Typed(name, given, titles), known)
    if len(lists) < len(given):
        raise ExampleError(f"field {name!r}: it is a list in one example and not in another")
    items = {sample: [*filter(leaves, value or ())] for sample, value in known.items()}
    members = [item for value in items.values() for item in value]
    if all(isinstance(member, Mapping) for member in members):
        return RecordChooser(samples, name, items, titles).choose(learn_field, rivals)
    return _plain_list(samples, Typed(name, members, titles), items, rivals)


def _single(samples: Samples, typed: Typed, known: Known) -> Field:
    locations = {s: typed.require(s, value) for s, value in known.items() if leaves(value)}
    values = {s: typed_text(value) if s in locations else None for s, value in known.items()}
    if rules := Chooser(samples, typed.name, values).choose(locations):
        return guard_price(Field(rules), typed.name, known.keys())
    sample = next(iter(locations))
    problem = f"{values[sample]!r} is on {typed.titles[sample]}, but no rule can tell it"
    raise typed.error(f"{problem} from the text around it; give more of that text")


def _plain_list(samples: Samples, typed: Typed, known: Known, rivals: Rivals) -> Field:
    """A column of rows, or else the parts of one text or the members of a JSON array."""
    records = {sample: [{ITEM: value} for value in values] for sample, values in known.items()}
    try:
        rows = RecordChooser(samples, typed.name, records, typed.titles).choose(learn_field, rivals)
    except ExampleError:
        if field := _in_one_text(samples, typed, known):
            return field
        raise
    item, is_long = (rows.fields or {})[ITEM], any((s.read(rows) or ())[2:] for s in known)
    if not is_long and (field := _in_one_text(samples, typed, known)):
        return field
    trim = item.rules[0].trim
    if item.required or item.rules != (Rule(".", trim=trim),) or any(r.rows for r in rows.rules):
        return replace(rows, fields=None, item=item)
    rules = tuple(replace(rule, trim=trim) for rule in rows.rules)
    return Field(rules, repeated=True, skip_struck=item.skip_struck)


def _in_one_text(samples: Samples, typed: Typed, known: Known) -> Field | None:
    """The search is for the list's first item, with trims that go on to the others."""
    firsts: dict[Sample, str | None] = dict.fromkeys(known)
    locations: dict[Sample, list[Location]] = {sample: [] for sample in known if known[sample]}
    for sample, found in locations.items():
        for at in typed.require(sample, known[sample][0])[:_TRIED_LOCATIONS]:
            node, trims = at.element.node, []
            texts = sample.page.reading.texts(node, at.keys, False) if at.json else [at.whole]
            for trim, cost in _splits(samples, at, [*map(typed_text, known[sample])]):
                items = [value for text in texts for value, _ in trim.apply(text, node)]
                if not difference(known[sample], items or None):
                    firsts[sample] = firsts[sample] or typed_text(items[0])
                    trims.append((trim, cost))
            found += [replace(at, json=at.keys, trims=trims)] * bool(trims)
    rules = Chooser(samples, typed.name, firsts).choose(locations)
    return Field(rules, repeated=True) if rules else None


def _splits(samples: Samples, at: Location, values: Sequence[str]) -> Iterator[tuple[Trim, float]]:
    yield from at.trims if at.json else ()
    separators = [separator for separator in SEPARATORS if separator in at.whole]
    # Only "A, B" shows that a list does without the "and".
    ending = r",?( \S{1,4} )".join(map(re.escape, values[-2:]))
    lasts = re.findall(ending, at.whole) if values[1:] else []
    is_bare = at.first and at.element.size > 1 and samples.label(at.sample, at.first.index)
    if not values[1:] and not separators and (words(at.prefix) or is_bare):
        lasts = [" and ", " & "]
    separators += _LIKELY_SEPARATORS if lasts else ()
    leads = {at.prefix[: at.prefix.find(":") + 1]: weights.FIRM}
    leads |= {t.after: cost for t, cost in at.trims[::-1] if set(t.after).isdisjoint(",;|/")}
    base = replace(at.trims[0][0], after_last="", before="", before_last="", part=0, words=0)
    for lead, last, separator in product(leads, [*lasts, ""], separators):
        yield replace(base, after=lead, split=separator, split_last=last), leads[lead]
