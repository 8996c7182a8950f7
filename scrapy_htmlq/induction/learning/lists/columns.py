"""A wrapper's fields, described so that they notice rows of another kind and columns that move."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from scrapy_htmlq.induction.learning import weights
from scrapy_htmlq.induction.learning.index import Element, Sample
from scrapy_htmlq.induction.learning.likeness import has_digit
from scrapy_htmlq.induction.learning.lists.layouts import spread
from scrapy_htmlq.induction.wrappers.rules import Field, Rule
from scrapy_htmlq.induction.wrappers.shapes import shapes_of, usual_shapes
from scrapy_htmlq.induction.xpath_text import attribute_test, element_test, literal

_FIRST_CELL = re.compile(r"(t[dh](?:\[[^\]/]+\])?)(?:/(?!/|\w+-sibling|\.\.)|$)")
_COUNTED = re.compile(r"(\w+)\[(?:\d+|last\(\)(?: - 1)?)\]")
_LINK_END = re.compile(r"(?<=[^/][/?])[^/].*")
_MOST_CHOICES = 12


def described(field: Field, samples: Sequence[Sample], is_column: bool = False) -> Field:
    """A field with its hit rate in these samples, and the shapes of its values."""
    if field.fields or field.item:
        hits = sum(sample.read(field) is not None for sample in samples)
        return replace(field, hit_rate=round(hits / len(samples), 2))
    found = [field.find(sample.source, sample.page.reading) for sample in samples]
    is_link = any(rule.trim.url or rule.xpath.endswith(("@href", "@src")) for rule in field.rules)
    shapes = usual_shapes([it.text for some in found for it in some if not is_link], is_column)
    return replace(field, hit_rate=round(sum(map(bool, found)) / len(samples), 2), shapes=shapes)


def list_field(
    rules: Sequence[Rule], fields: Mapping[str, Field], every: list[Sample], like: list[Sample]
) -> Field:
    """`every` are the rules' rows, and `like` those that are no heading or spacer."""
    rows = spread(like)
    fields = {key: _guarded(_by_head(field, rows), rows) for key, field in fields.items()}
    fields = {key: described(field, like, True) for key, field in fields.items()}
    # One field is required if that drops rows that are no records, and no others.
    others = [(row.source, row.page.reading) for row in set(every) - set(like)]
    wrong = [row for row in others if any(field.find(*row) for field in fields.values())]
    drops = {key: sum(not field.fits(*row) for row in wrong) for key, field in fields.items()}
    for key in sorted(filter(drops.get, drops), key=lambda key: -drops[key]):
        if not fields[key].fields and all(fields[key].fits(r.source, r.page.reading) for r in like):
            return Field(tuple(rules), True, fields | {key: replace(fields[key], required=True)})
    return Field(tuple(rules), True, fields)


def _by_head(field: Field, rows: Sequence[Sample]) -> Field:
    """Find a cell by its head and not by its position, if all rows have heads."""
    rules = []
    for rule in field.rules:
        if all(row.cells for row in rows) and (step := _FIRST_CELL.match(rule.xpath)):
            heads = (h for row in rows for h in row.cells if [row.cells[h]] == row.select(step[1]))
            head = next(heads, "")
            if head and not has_digit(head) and 2 * sum(head in r.cells for r in rows) > len(rows):
                rule = replace(rule, xpath=rule.xpath[step.end() :] or ".", column=head)
        rules.append(rule)
    return replace(field, rules=tuple(rules))


def _guarded(field: Field, rows: Sequence[Sample]) -> Field:
    """A cell that is found by its position needs tests for when another has taken its place."""
    step = field.rules and not field.rules[0].column and _COUNTED.match(field.rules[0].xpath)
    if not step or len(rows) < 3:
        return field
    tag, table = step[1], [[e for e in row.root.children if e.tag == step[1]] for row in rows]
    [(width, usual)] = Counter(map(len, table)).most_common(1)
    columns = list(zip(*(cells for cells in table if len(cells) == width), strict=True))
    found = {cell for row in rows for cell in row.select(step[0])}
    marks = [Counter(_marks(cells)) for cells in columns]
    shapes = [{shapes_of(cell.node.text().strip())[0] for cell in cells} for cells in columns]
    tests = [f"count(td) != {width}"] * (tag == "td" and usual == len(rows))
    own = [number for number, cells in enumerate(columns) if cells[0].node in found]
    rivals = [(n, other) for n in own for other in range(width) if shapes[n] & shapes[other]]
    for home, away in (*rivals, *(pair[::-1] for pair in rivals)):
        rare = (mark for mark in marks[home] if marks[away][mark] < (1 - weights.MOST) * usual)
        if mark := next((mark for mark in rare if 2 * marks[home][mark] > usual), None):
            tests.append(f"{tag}[{away + 1}][{mark}] and not({tag}[{home + 1}][{mark}])")
    return replace(field, moved=tuple(test for test in tests if test.isprintable()))


def _marks(column: Sequence[Element]) -> Iterator[str]:
    """XPath tests for what each cell has: markup, the start of a link, words, or a usual text."""
    texts = [" ".join(cell.node.text().split()) for cell in column]
    for cell, text in zip(column, texts, strict=True):
        marks = []
        for element in cell.subtree():
            path = "self::*" if element is cell else f".//{element_test(element.tag)}"
            starts = ((attribute_test(k), _LINK_END.sub("", v)) for k, v in element.attrs.items())
            marks += [path, *(f"{path}[starts-with({k}, {literal(v)})]" for k, v in starts if v)]
        marks += [f"contains(., {literal(word)})" for word in re.findall(r" \S+ |[,@]", text)]
        yield from dict.fromkeys(marks)
    if len(choices := sorted(set(texts))) <= min(_MOST_CHOICES, len(column) / 2):
        yield from [" or ".join(f"normalize-space()={literal(c)}" for c in choices)] * len(column)
