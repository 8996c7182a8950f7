"""The values that a user types, and what to say when one is not on its page."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from difflib import get_close_matches
from functools import cache
from typing import Any

from scrapy_htmlq.induction.errors import ExampleError
from scrapy_htmlq.induction.learning.index import Sample
from scrapy_htmlq.induction.learning.locations import Location, Search, json_locations
from scrapy_htmlq.induction.wrappers.number_forms import JSON_NUMBER, form_of
from scrapy_htmlq.induction.wrappers.reading import clean, typed_text

Record = Mapping[str, Any]
Titles = Mapping[Sample, str]  # what to call each example's page in an error

_MOST_LOCATIONS = 150
_SHOWN = 80
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


class Typed:
    """All the values given for one field. Together they show how it writes numbers."""

    def __init__(self, name: str, values: Iterable[object], titles: Titles) -> None:
        self.name, self.titles = name, titles
        given = list(values)
        for kind in map(type, given):
            if kind is bool or not issubclass(kind, str | int | float | Decimal):
                raise self.error(f"a value must be a string or a number, not {kind.__name__}")
        texts = [typed_text(value) for value in given]
        self._form = "" if any(map(_THOUSANDS.fullmatch, texts)) else form_of(texts) or ""
        if self._form and not any(isinstance(value, str) for value in given):
            self._form = JSON_NUMBER
        self.locations = cache(self._locations)

    def _locations(self, sample: Sample, value: object, every: bool = False) -> list[Location]:
        search = Search(sample, typed_text(value), self._form)
        return search.locations(None if every else _MOST_LOCATIONS)

    def require(self, sample: Sample, value: object, every: bool = False) -> list[Location]:
        """As `locations`, but there must be some."""
        if locations := self.locations(sample, value, every):
            return locations
        nearest = _nearest(_short(typed_text(value)), map(_short, _texts(sample)))
        hint = f"the nearest text is {nearest!r}" if nearest else "the page has no text"
        raise self.error(f"{_short(str(value))!r} is not on {self.titles[sample]}; {hint}")

    def error(self, message: str) -> ExampleError:
        return ExampleError(f"field {self.name!r}: {message}")


def leaves(value: Any) -> list[Any]:
    """The values in an example. None are left if it says that its page lacks the field."""
    if isinstance(value, Mapping):
        for name in (name for name in value if not isinstance(name, str)):
            raise ExampleError(f"a field's name must be a string, not {name!r}")
        return leaves([*value.values()])
    if isinstance(value, list | tuple):
        return [leaf for member in value for leaf in leaves(member)]
    return [] if value is None or (isinstance(value, str) and not clean(value)) else [value]


def difference(given: Any, found: Any) -> str | None:
    """How a wrapper's value departs from its example. A list may have further items."""
    if not leaves(given) or found is None:
        is_same = not leaves(given) and found is None
    elif isinstance(given, Mapping):
        is_same = not any(difference(given.get(key), found[key]) for key in found)
    elif isinstance(given, list | tuple):
        rest = iter(found)
        for item in filter(leaves, given):
            if all(difference(item, other) for other in rest):
                return f"{_nearest(repr(item), map(repr, found))}, not {item!r}"
        return None
    else:
        is_same = typed_text(given) == typed_text(found)
    return None if is_same else f"{found!r}, not {given!r}"


def _texts(sample: Sample) -> list[str]:
    texts = [text.value for text in sample.texts] + [text for _, text in json_locations(sample)]
    for element in sample.elements:
        parts = sample.page.texts[element.start : element.end] if element.size <= 5 else ()
        texts += [" ".join(text.value for text in parts), element.attrs.get("content", "")]
    return texts


def _nearest(text: str, others: Iterable[str]) -> str:
    choices = set(others)  # the first search is quick, as it skips what cannot be near
    return "".join(get_close_matches(text, choices, 1) or get_close_matches(text, choices, 1, 0))


def _short(text: str) -> str:
    return text if len(text) <= _SHOWN else text[: _SHOWN - 1] + "…"
