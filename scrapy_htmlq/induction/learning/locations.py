"""Where on its page an example value stands, and how to trim it out there."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

from scrapy_htmlq.dom import resolve
from scrapy_htmlq.induction.learning import weights
from scrapy_htmlq.induction.learning.index import Element, Sample, Text, search_key
from scrapy_htmlq.induction.learning.trims import trims_around
from scrapy_htmlq.induction.wrappers import number_forms
from scrapy_htmlq.induction.wrappers.number_forms import Number, has_currency
from scrapy_htmlq.induction.wrappers.reading import JsonStep, clean, fold, json_text, plain, text_of
from scrapy_htmlq.induction.wrappers.trim import CASES, WHOLE, Trim

_MOST_JSON_VALUES = 20_000
_DEEPEST_JSON = 20
_LONGEST_CONTEXT = 300
_LONGEST_TEXT = 3000
_FOOTNOTE_MARKS = "*†‡"
_NO_DATA = frozenset({"style", "d", "width", "height", "colspan", "rowspan", "tabindex", "viewBox"})
_DATA = frozenset({"content", "value", "datetime", "href", "src"})

_Occurrence = tuple[int, int, Trim, float]  # start, end, how it is converted, and the cost


@dataclass(eq=False)
class Location:
    """A text node, an attribute, a value in a script's JSON, or else an element's whole text."""

    sample: Sample
    element: Element
    text: Text | None = None
    attribute: str = ""
    json: tuple[JsonStep, ...] = ()
    spaced: bool = False
    trims: Sequence[tuple[Trim, float]] = ((WHOLE, 0.0),)
    whole: str = ""  # the text that the value is trimmed out of
    prefix: str = ""  # what stands before the value in the same text
    cost: float = 0.0
    is_whole: bool = True  # but for its label or its currency

    @property
    def inline_label(self) -> str:
        """A label that starts the value's own text, as in "Date: June 2010"."""
        label, colon, rest = self.prefix.partition(":")
        return label + colon if colon and len(label) <= 30 and len(rest) <= 3 else ""

    @property
    def keys(self) -> tuple[JsonStep, ...]:
        """The path to its like in every member of the JSON arrays on the way."""
        return tuple(step for n, step in enumerate(self.json) if isinstance(step, str) or not n)

    @property
    def first(self) -> Text | None:
        """Its first visible text."""
        is_visible = self.element.size and not self.attribute
        return self.text or (self.sample.page.texts[self.element.start] if is_visible else None)


class Search:
    """The search for one value. `form` is how its field writes numbers, if all its examples are."""

    def __init__(self, sample: Sample, value: str, form: str) -> None:
        self._sample, self._value, self._form = sample, fold(value), form
        self._number = number_forms.typed_number(self._value) if form else None
        self._key = search_key(self._value)
        if self._number:
            digits = self._number.whole.lstrip("0") + self._number.fraction.rstrip("0") or "0"
            self._key = digits.rstrip("0") if len(digits) > 3 else digits  # as in 1.2k

    def locations(self, most: int | None) -> list[Location]:
        """The cheapest to read first, with at `most` so many of each kind."""
        kinds = (self._in_texts(), self._in_attributes(), self._in_json())
        found = [*chain.from_iterable(islice(kind, most) for kind in kinds)]
        return sorted(found or self._in_scripts(), key=lambda location: location.cost)

    def _in_texts(self) -> Iterator[Location]:
        sample, key = self._sample, self._key
        for text in () if key else sample.texts:  # nothing but signs, as in a price range of $$
            yield from self._holding(Location(sample, text.parent, text), text.value)
        keys, starts = sample.search_keys
        seen: set[Element | Text] = set()
        at = -1
        while key and (at := keys.find(key, at + 1)) >= 0:
            first = sample.texts[bisect_right(starts, at) - 1]
            last = sample.texts[bisect_right(starts, at + len(key) - 1) - 1]
            if first is last and first not in seen:
                seen.add(first)
                yield from self._holding(Location(sample, first.parent, first), first.value)
            # Signs and decimals often stand in elements of their own, so look a little further out.
            around = (e for e in first.parent.lineage() if e.holds(last) and e.size > 1)
            for level, element in enumerate(filter(sample.holds, islice(around, 2))):
                start, end = (starts[n - sample.root.start] for n in (element.start, element.end))
                slack = 4 * bool(self._number) if first is last or level else _LONGEST_CONTEXT
                if element not in seen and end - start - len(key) <= slack:
                    seen.add(element)
                    ways = (Location(sample, element, spaced=spaced) for spaced in (False, True))
                    found = (self._holding(way, text_of(element.node, way.spaced)) for way in ways)
                    yield from next(filter(None, found), ())

    def _in_attributes(self) -> Iterator[Location]:
        is_url = self._value.startswith(("http://", "https://"))
        base = self._sample.root.node.base_url()
        for element in self._sample.elements:
            for name, raw in element.attrs.items():
                if is_url and "://" not in raw and raw and resolve(raw, base) == self._value:
                    yield Location(self._sample, element, None, name, trims=[(Trim(url=True), 0)])
                elif self._may_hold(raw) and (name not in _NO_DATA or "url(" in raw):
                    cost = weights.WEAK if name in _DATA else weights.BRITTLE
                    at = Location(self._sample, element, attribute=name, cost=cost)
                    yield from self._holding(at, clean(raw)) if name[:2] != "on" else ()

    def _in_json(self) -> Iterator[Location]:
        for location, text in json_locations(self._sample):
            yield from self._holding(location, text) if self._may_hold(fold(text)) else ()

    def _in_scripts(self) -> Iterator[Location]:
        for element in self._sample.elements:
            if element.tag == "script" and self._value in (source := clean(element.node.text())):
                yield from self._holding(Location(self._sample, element), source)

    def _may_hold(self, text: str) -> bool:
        hint = self._number.whole[-3:] if self._number else self._value.partition(" ")[0].lower()
        return len(text) < _LONGEST_CONTEXT * len(hint) ** 2 and hint in text.lower()

    def _holding(self, at: Location, text: str) -> list[Location]:
        """The location with its trims, if its text holds the value."""
        found = [*islice(self._occurrences(text, at.first is not None), 4)]
        trims = [(t, it[3] + cost) for it in found for t, cost in trims_around(text, *it[:3])]
        if not trims:
            return []
        least, start = min(cost for _, cost in trims), found[0][0]
        at.trims = sorted(((trim, cost - least) for trim, cost in trims), key=lambda way: way[1])
        at.prefix, at.cost = text[max(0, start - _LONGEST_CONTEXT) : start], at.cost + least
        at.whole, rest = text, text.removeprefix(at.prefix) if at.inline_label else text
        at.is_whole = len(rest) <= len(self._value) + 7 * bool(self._number and has_currency(rest))
        return [at]

    def _occurrences(self, text: str, is_visible: bool) -> Iterator[_Occurrence]:
        value, is_json = self._value, self._form == number_forms.JSON_NUMBER
        # Bare digits may be a code, whose later values are no numbers.
        is_code = value.isdigit() and not is_json and not has_currency(text)
        if is_code and self._number and text == value and not is_visible:
            yield 0, len(text), Trim(number=self._form, keep_text=True), 0.0
            return
        if self._number and not (is_code and text.endswith(value)) and len(text) <= _LONGEST_TEXT:
            yield from self._as_number(self._number, text, is_visible)
        if is_json:
            return
        for start, end in _places(text, value):
            yield start, end, WHOLE, weights.BRITTLE * bool(self._number and not is_code)
        for mark in _FOOTNOTE_MARKS:
            if mark in text and fold(text.replace(mark, "")) == value:
                yield 0, len(text), Trim(without=mark), 0.0
        if value not in text and len(lowered := text.lower()) == len(text):
            for start, end in _places(lowered, value.lower()):
                cases = (name for name in CASES if fold(CASES[name](text[start:end])) == value)
                for name in islice(cases, 1):
                    yield start, end, Trim(case=name), weights.OF_DATA

    def _as_number(self, wanted: Number, text: str, is_visible: bool) -> Iterator[_Occurrence]:
        seen = set()
        for decimal in (" ", ".", ","):
            for start, end, number, is_money, digits in number_forms.written_numbers(text, decimal):
                trim = Trim(number=self._form, decimal=decimal)
                is_read = number.fraction or decimal != " "
                bare = number_forms.first_number(digits, decimal)
                if bare and bare != number and bare.equals(wanted):
                    # The example sees no sign in "($2.50)", or no factor in "1.2M".
                    sign = text[end - len(digits) - 1] * number.negative
                    trim = replace(trim, after=sign, before=text[end : end + 2].rstrip())
                    yield 0, len(text), trim, weights.BRITTLE
                elif number.equals(wanted) and start not in seen and is_read:
                    seen.add(start)
                    mark = "," if text[: end - len(number.fraction)].endswith(",") else decimal
                    if is_visible and not number.fraction and not set(digits) & set(".,"):
                        # 871 does not show how to read 1.299, but prices have no such cents.
                        mark = "" if is_money else self._sample.page.decimal
                    trim = replace(trim, money=is_money, decimal=mark)
                    yield start, end, trim, -weights.FAIR * has_currency(text)


def _places(text: str, value: str) -> Iterator[tuple[int, int]]:
    """Where a folded value stands in a text, but not in the middle of a word or a number."""
    if fold(text) == value:
        yield 0, len(text)
        return
    pieces = text if text.isascii() else [*map(plain, text)]
    folded, start = "".join(pieces), -1
    while (start := folded.find(value, start + 1)) >= 0:
        if not _joined(folded, start) and not _joined(folded, end := start + len(value)):
            offsets = [n for n, piece in enumerate(pieces) for _ in piece] + [len(text)]
            yield offsets[start], offsets[end]


def _joined(text: str, at: int) -> bool:
    pair = text[max(0, at - 1) : at + 1]
    # Scripts from U+0E00 on include those that are written without spaces.
    return len(pair) == 2 and (pair.isdigit() or (pair.isalpha() and max(pair) < "\u0e00"))


def json_locations(sample: Sample) -> Iterator[tuple[Location, str]]:
    """Every string and number in the page's JSON scripts."""
    for element in sample.elements:
        if element.tag == "script" and "json" in (kind := element.attrs.get("type", "").lower()):
            roots = sample.page.reading.json(element.node)
            leaves = (leaf for root in roots for leaf in _leaves(root, _typed(root)) if leaf[0])
            for path, value in islice(leaves, _MOST_JSON_VALUES):
                steps = (weights.BRITTLE if isinstance(s, int) else weights.SOUND for s in path)
                cost = sum(steps) + weights.CHANCE * ("ld+" not in kind)
                yield Location(sample, element, json=path, cost=cost), json_text(value)


def _typed(item: Any) -> tuple[JsonStep, ...]:
    kind = item.get("@type") if isinstance(item, dict) else None
    kind = kind[0] if isinstance(kind, list) and kind else kind
    return ((("@type", kind),),) if isinstance(kind, str) else ()


def _leaves(item: Any, path: tuple[JsonStep, ...]) -> Iterator[tuple[tuple[JsonStep, ...], str]]:
    if isinstance(item, str):
        yield path, item
    elif isinstance(item, dict) and len(path) < _DEEPEST_JSON:
        for key in (key for key in item if key not in ("@graph", "@context", "@type")):
            members = item[key] if isinstance(item[key], list) else [item[key]]
            for index, member in enumerate(members):
                yield from _leaves(member, (*path, key, *_pick(member, index, len(members))))


def _pick(member: Any, index: int, count: int) -> tuple[JsonStep, ...]:
    """The steps to one member of an array."""
    if isinstance(member, dict) and "value" in member and isinstance(member.get("name"), str):
        return ((("name", member["name"]),),)
    return () if index == 0 else (-1 if index == count - 1 else index,)
