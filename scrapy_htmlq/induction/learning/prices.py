"""Which fields are the current price, so that a struck-out one must not stand in for it."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace

from scrapy_htmlq.induction.learning.index import Sample
from scrapy_htmlq.induction.learning.likeness import words
from scrapy_htmlq.induction.wrappers.number_forms import has_currency
from scrapy_htmlq.induction.wrappers.rules import Field
from scrapy_htmlq.induction.wrappers.shapes import shapes_of

_CURRENT = frozenset("price prices cost amount".split())
_FORMER = frozenset("list old was former original regular rrp msrp".split())
_CHILD_AT_END = re.compile(r"(.*[^/.])/(\w+(?:\[@class='[\w -]+'\])?)")
_CENTS = re.compile(r"(?<![\d.])\d+(?:\.\d{3})*[.,]\d\d(?![.\d])")


def guard_price(field: Field, name: str, examples: Collection[Sample]) -> Field:
    """The field with `skip_struck`, if it is a price and its examples are not struck out."""
    named = words(name.rpartition(".")[2])
    found = [it for s in examples for it in field.find(s.source, s.page.reading)[:1]]
    is_number = any(rule.trim.number for rule in field.rules)
    figures = [text for _, text in found if is_number or shapes_of(text) != ("text",)]
    is_price = any(rule.trim.money for rule in field.rules) or any(
        has_currency(text) or _CENTS.search(text) or _CURRENT.intersection(named)
        for text in figures
    )
    if not is_price or _FORMER.intersection(named):
        return field
    # Beside a struck price, the new one is often wrapped in <ins>.
    steps = ((rule, _CHILD_AT_END.fullmatch(rule.xpath)) for rule in field.rules[:1])
    inserted = [replace(rule, xpath=f"{m[1]}/ins/{m[2]}") for rule, m in steps if m]
    guarded = replace(field, rules=(*field.rules, *inserted), skip_struck=True)
    return guarded if all(s.read(guarded) == s.read(field) for s in examples) else field
