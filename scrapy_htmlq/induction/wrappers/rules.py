"""What a wrapper is made of: fields, and the rules that read them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from scrapy_htmlq.dom import Node, resolve
from scrapy_htmlq.induction.wrappers.number_forms import JSON_NUMBER, first_number, write_number
from scrapy_htmlq.induction.wrappers.reading import (
    JsonStep,
    clean,
    json_items,
    json_roots,
    json_values,
    text_of,
)

CASES: dict[str, Callable[[str], str]] = {
    "lower": str.lower,
    "upper": str.upper,
    "title": str.title,
}
LONGEST_MASK = 64
_LONGEST_JSON_NUMBER = 40
_DECIMAL = re.compile(r"(0|[1-9][0-9]*)[.,][0-9]{1,2}")
_FROM_DOCUMENT = re.compile(r"^//(?=[\w*-]+(?:\[(?![0-9]|last|position)|/|$))")


@dataclass(frozen=True, slots=True)
class Trim:
    """How a value is taken out of a longer text. The steps apply in this order."""

    after: str = ""
    after_last: str = ""
    before: str = ""
    before_last: str = ""
    split: str = ""
    like: str = ""
    number: str = ""
    money: bool = False  # the number is the first with a currency sign
    decimal: str = "."
    keep_text: bool = False  # for a field that may hold codes: only "12.50" is a number
    case: str = ""
    url: bool = False

    def apply(self, text: str, context: Node) -> list[str]:
        """No value if a step finds nothing; several only with `split`."""
        if self.after:
            text = text.partition(self.after)[2]
        if self.after_last:
            _, found, text = text.rpartition(self.after_last)
            text = found and text
        if self.before:
            text, found, _ = text.lstrip().partition(self.before)
            text = found and text
        if self.before_last:
            text = text.rpartition(self.before_last)[0]
        parts = text.split(self.split) if self.split else [text]
        return [value for part in parts if (value := self._convert(clean(part), context))]

    def _convert(self, text: str, context: Node) -> str | None:
        if self.like:
            match = _mask_pattern(self.like).search(text)
            text = match[0] if match else ""
        if self.number and (not self.keep_text or _DECIMAL.fullmatch(text)):
            number = first_number(text, self.decimal, self.money)
            text = write_number(number, self.number) if number else ""
            if self.number == JSON_NUMBER and len(text) > _LONGEST_JSON_NUMBER:
                return None
        if self.case:
            text = CASES[self.case](text)
        return resolve(text, context.base_url()) if self.url and text else text


@lru_cache(maxsize=256)
def _mask_pattern(mask: str) -> re.Pattern[str]:
    """A 9 is any digit. Nothing repeats, so a search takes linear time."""
    return re.compile(rf"(?<![0-9]){re.escape(mask).replace('9', '[0-9]')}(?![0-9])")


WHOLE = Trim()


@dataclass(frozen=True, slots=True)
class Rule:
    """One way to read a field."""

    xpath: str
    json: tuple[JsonStep, ...] = ()
    spaced: bool = False
    trim: Trim = WHOLE

    def values(self, context: Node, scripts: dict[Node | str, list[Any]]) -> Iterator[Any]:
        """`scripts` keeps the page's JSON from one rule to the next."""
        for match in select(context, self.xpath):
            for text in self.texts(match, scripts):
                for value in self.trim.apply(text, context):
                    if self.trim.number == JSON_NUMBER:
                        yield float(value) if "." in value else int(value)
                    else:
                        yield value

    def texts(self, match: Node | str, scripts: dict[Node | str, list[Any]]) -> list[str]:
        """What one match of the XPath holds, before the trim."""
        if self.json:
            return json_values(_roots(match, scripts), self.json)
        return [clean(match) if isinstance(match, str) else text_of(match, self.spaced)]


@dataclass(frozen=True, slots=True)
class Field:
    """The first of its rules that finds something gives the value.

    With `fields`, the rules select rows, and those fields are read from each row.
    """

    rules: tuple[Rule, ...]
    repeated: bool = False
    fields: dict[str, Field] | None = None
    hit_rate: float | None = None  # the share of pages that had it while learning

    def read(self, context: Node, scripts: dict[Node | str, list[Any]]) -> Any:
        for rule in self.rules:
            if self.fields:
                found: Any = self._records(rule, context, scripts) or None
            elif self.repeated:
                found = list(rule.values(context, scripts)) or None
            else:
                found = next(rule.values(context, scripts), None)
            if found is not None:
                return found
        return None

    def _records(
        self, rule: Rule, context: Node, scripts: dict[Node | str, list[Any]]
    ) -> list[dict[str, Any]]:
        nodes = [match for match in select(context, rule.xpath) if isinstance(match, Node)]
        rows = [(node, scripts) for node in nodes]
        if rule.json:  # each object stands in for its script's data
            items = ((n, item) for n in nodes for item in json_items(_roots(n, scripts), rule.json))
            rows = [(node, {node: [item]}) for node, item in items]
        fields = (self.fields or {}).items()
        records = ({name: field.read(*row) for name, field in fields} for row in rows)
        return [row for row in records if any(value is not None for value in row.values())]


def _roots(match: Node | str, scripts: dict[Node | str, list[Any]]) -> list[Any]:
    if match not in scripts:
        scripts[match] = json_roots(match if isinstance(match, str) else match.text())
    return scripts[match]


def select(context: Node, xpath: str) -> list[Node | str]:
    """Matches as a list, whatever the expression gives."""
    found = context.xpath(xpath)
    if isinstance(found, list):
        return found
    if isinstance(found, float):
        return [] if found != found else [f"{found:.15g}"]
    return [str(found).lower() if isinstance(found, bool) else found]


def confined(xpath: str) -> str:
    """A search of the whole page, turned into one of the context element."""
    if not xpath.startswith("//"):
        return xpath
    return (
        _FROM_DOCUMENT.sub("descendant-or-self::", xpath)
        if _FROM_DOCUMENT.match(xpath)
        else f".{xpath}"
    )
