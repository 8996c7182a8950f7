"""The values that a user types, and what to say when one is not on its page."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from difflib import SequenceMatcher
from typing import Any

from scrapy_htmlq.induction.errors import ExampleError
from scrapy_htmlq.induction.learning.locate.locations import (
    Location,
    Wanted,
    find_locations,
    json_locations,
)
from scrapy_htmlq.induction.learning.pages.index import Sample
from scrapy_htmlq.induction.wrappers.number_forms import JSON_NUMBER, form_of
from scrapy_htmlq.induction.wrappers.reading import clean, typed_text

_COMPARED = 120
_SHOWN = 80


class Typed:
    """All the values given for one field. Together they show how it writes numbers."""

    def __init__(self, name: str, values: Iterable[object], titles: Mapping[Sample, str]) -> None:
        self.name = name
        self._titles = titles
        given = list(values)
        for value in given:
            if isinstance(value, bool) or not isinstance(value, str | int | float | Decimal):
                raise ExampleError(
                    f"field {name!r}: a value must be a string or a number, "
                    f"not {type(value).__name__}"
                )
        is_numeric = not any(isinstance(value, str) for value in given)
        self._form = form_of([typed_text(value) for value in given])
        self._all_whole = all(typed_text(value).isdigit() for value in given)
        if self._form and is_numeric:
            self._form = JSON_NUMBER

    def locations(self, sample: Sample, value: object, every: bool = False) -> list[Location]:
        wanted = Wanted(typed_text(value), self._form, self._all_whole, sample.page)
        return find_locations(sample, wanted, every)

    def require(self, sample: Sample, value: object, every: bool = False) -> list[Location]:
        """As `locations`, but there must be some."""
        if locations := self.locations(sample, value, every):
            return locations
        nearest = nearest_text(sample, typed_text(value))
        hint = f"the nearest text is {_short(nearest)!r}" if nearest else "the page has no text"
        raise self.error(f"{_short(str(value))!r} is not on {self.where(sample)}; {hint}")

    def where(self, sample: Sample) -> str:
        return self._titles.get(sample, "its page")

    def error(self, message: str) -> ExampleError:
        return ExampleError(f"field {self.name!r}: {message}")


def is_blank(value: object) -> bool:
    """Whether an example says that its page lacks the field."""
    if isinstance(value, Mapping):
        return all(map(is_blank, value.values()))
    if isinstance(value, list | tuple):
        return all(map(is_blank, value))
    return value is None or (isinstance(value, str) and not clean(value))


def leaves(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        members = (
            m for item in value for m in (item.values() if isinstance(item, Mapping) else [item])
        )
        return [leaf for member in members for leaf in leaves(member)]
    return [] if is_blank(value) else [value]


def difference(given: Any, found: Any) -> str | None:
    """How a wrapper's value departs from its example. A list may have further items."""
    if is_blank(given) or found is None:
        is_same = is_blank(given) and found is None
    elif isinstance(given, Mapping):
        is_same = not any(difference(given.get(key), found[key]) for key in found)
    elif isinstance(given, list | tuple):
        rest = iter(found)
        for item in (item for item in given if not is_blank(item)):
            if all(difference(item, other) for other in rest):
                nearest = max(
                    found, key=lambda o: SequenceMatcher(None, str(o), str(item)).quick_ratio()
                )
                return f"{nearest!r}, not {item!r}"
        return None
    else:
        is_same = typed_text(given) == typed_text(found)
    return None if is_same else f"{found!r}, not {given!r}"


def check_repeats(name: str, where: str, found: int, repeats: int) -> None:
    if found == 1 and repeats > 2:
        raise ExampleError(
            f"field {name!r}: {where} has {repeats} rows like the example's, "
            "but no rule reads the others; give a second one"
        )


def check_names(names: Sequence[object]) -> None:
    for name in names:
        if not isinstance(name, str):
            raise ExampleError(f"a field's name must be a string, not {name!r}")


def nearest_text(sample: Sample, value: str) -> str | None:
    """The text of the page that is most like a value; what is visible wins a tie."""
    texts = [text.value for text in sample.texts]
    for element in sample.elements:
        if 1 < element.end - element.start <= 5:
            texts.append(" ".join(t.value for t in sample.page.texts[element.start : element.end]))
    texts += [element.attrs.get("content", "") for element in sample.elements]
    texts += [text for _, text in json_locations(sample)]
    matcher = SequenceMatcher(None, "", value[:_COMPARED].lower(), autojunk=False)
    best, nearest = -1.0, None
    for text in dict.fromkeys(filter(None, texts)):
        matcher.set_seq1(text[:_COMPARED].lower())
        is_worth_it = matcher.real_quick_ratio() > best and matcher.quick_ratio() > best
        if is_worth_it and (ratio := matcher.ratio()) > best:
            best, nearest = ratio, text
    return nearest


def _short(text: str) -> str:
    return text if len(text) <= _SHOWN else text[: _SHOWN - 1] + "…"
