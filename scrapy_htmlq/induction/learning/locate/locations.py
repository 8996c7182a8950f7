"""Where on its page an example value stands, and how to trim it out there."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from scrapy_htmlq.dom import resolve
from scrapy_htmlq.induction.learning.locate.trims import trims_around
from scrapy_htmlq.induction.learning.pages.index import Element, PageIndex, Sample, Text, search_key
from scrapy_htmlq.induction.learning.score import weights
from scrapy_htmlq.induction.wrappers.number_forms import (
    JSON_NUMBER,
    first_number,
    has_currency,
    typed_number,
    written_numbers,
)
from scrapy_htmlq.induction.wrappers.reading import (
    JsonStep,
    clean,
    fold,
    json_text,
    plain,
    text_of,
)
from scrapy_htmlq.induction.wrappers.trim import CASES, WHOLE, Trim

_MOST_LOCATIONS = 150
_MOST_JSON_VALUES = 20_000
_DEEPEST_JSON = 20
_LONGEST_CONTEXT = 300
_PLAIN = re.compile(r"[^.,]+")
_NO_DATA = frozenset({"style", "d", "width", "height", "colspan", "rowspan", "tabindex", "viewBox"})
_DATA = frozenset({"content", "value", "datetime", "href", "src"})


@dataclass(eq=False)
class Location:
    """A text node, an attribute, a value in a script's JSON, or else an element's whole text."""

    sample: Sample
    element: Element
    text: Text | None = None
    attribute: str = ""
    json: tuple[JsonStep, ...] = ()
    spaced: bool = False
    trims: list[tuple[Trim, float]] = field(default_factory=lambda: [(WHOLE, 0.0)])
    prefix: str = ""  # what stands before the value in the same text
    cost: float = 0.0
    is_whole: bool = True  # but for its label or its currency
    is_amount: bool = False

    @property
    def inline_label(self) -> str:
        """A label that starts the value's own text, as in "Date: June 2010"."""
        label, colon, rest = self.prefix.partition(":")
        return label + colon if colon and len(label) <= 30 and len(rest) <= 3 else ""

    @property
    def index(self) -> int | None:
        """Of its first visible text."""
        if self.text:
            return self.text.index
        is_hidden = self.attribute or self.element.start == self.element.end
        return None if is_hidden else self.element.start


class Wanted:
    """An example value. `form` is how its field writes numbers, if all its examples are."""

    def __init__(self, value: str, form: str | None, all_whole: bool, page: PageIndex) -> None:
        self.value = fold(value)
        self._page = page
        self.form = form or ""
        self.number = typed_number(self.value) if form else None
        self.only_numbers = form == JSON_NUMBER
        self.may_be_code = bool(form) and all_whole and not self.only_numbers
        self.key = search_key(self.value)
        if self.number:
            self.key = self.number.whole.lstrip("0") + self.number.fraction.rstrip("0") or "0"
            self.key = self.key.rstrip("0") if len(self.key) > 3 else self.key  # as in 1.2k

    def trims(self, text: str, is_visible: bool = True) -> tuple[list[tuple[Trim, float]], str]:
        """The ways to get the value out of a text with their costs, and the text before it."""
        found: list[tuple[Trim, float]] = []
        prefix = ""
        for start, end, trim, cost in self._occurrences(text, is_visible):
            prefix = prefix if found else text[max(0, start - _LONGEST_CONTEXT) : start]
            found += [(way, cost + extra) for way, extra in trims_around(text, start, end, trim)]
            if len(found) > 8:
                break
        return sorted(found, key=lambda pair: pair[1]), prefix

    def _occurrences(self, text: str, is_visible: bool) -> Iterator[tuple[int, int, Trim, float]]:
        # Bare digits may be a code, whose later values are no numbers.
        may_be_code = self.may_be_code and text.endswith(self.value) and not has_currency(text)
        if may_be_code and text == self.value and not is_visible:
            yield 0, len(text), Trim(number=self.form, keep_text=True), 0.0
            return
        if self.number and not may_be_code and len(text) <= 10 * _LONGEST_CONTEXT:
            seen = set()
            for decimal in (" ", ".", ","):
                for start, end, number, is_money, digits in written_numbers(text, decimal):
                    bare = first_number(digits, decimal)
                    if bare and bare != number and bare.equals(self.number):
                        # The example sees no sign in "($2.50)", or no factor in "1.2M".
                        at = end - len(digits)
                        marks = text[at - 1 : at] * number.negative, text[end : end + 2].rstrip()
                        yield (
                            0,
                            len(text),
                            Trim(marks[0], "", marks[1], number=self.form, decimal=decimal),
                            weights.NOT_AS_WRITTEN,
                        )
                    is_read = number.fraction or decimal != " "
                    if is_read and number.equals(self.number) and start not in seen:
                        seen.add(start)
                        mark = "," if text[: end - len(number.fraction)].endswith(",") else decimal
                        if (
                            is_visible
                            and not number.fraction
                            and _PLAIN.fullmatch(text, start, end)
                        ):
                            # 871 does not show how to read 1.299, but prices have no such cents.
                            mark = "" if is_money else self._page.decimal
                        trim = Trim(number=self.form, money=is_money, decimal=mark)
                        yield start, end, trim, -weights.WITH_CURRENCY * has_currency(text)
        if self.only_numbers:
            return
        is_number = self.number and (not self.may_be_code or has_currency(text))
        for start, end in _places(text, self.value):
            yield start, end, WHOLE, weights.NOT_AS_WRITTEN if is_number else 0.0
        if self.value not in text and len(lowered := text.lower()) == len(text):
            for start, end in _places(lowered, self.value.lower()):
                for name, change in CASES.items():
                    if fold(change(text[start:end])) == self.value:
                        yield start, end, Trim(case=name), weights.IN_OTHER_CASE
                        break


def is_figure(text: str) -> bool:
    """Whether a value is mostly digits, as prices, codes and telephone numbers are."""
    return sum(map(str.isdigit, text)) > sum(map(str.isalpha, text))


def is_amount(text: str) -> bool:
    return has_currency(text) and is_figure(text)


def _places(text: str, value: str) -> Iterator[tuple[int, int]]:
    """Where a folded value stands in a text, but not in the middle of a word or a number."""
    folded, offsets = text, None
    if not text.isascii() and (whole := fold(text)) != text:
        if whole == value:
            yield 0, len(text)
            return
        pieces = [*map(plain, text)]
        folded = "".join(pieces)
        offsets = [n for n, piece in enumerate(pieces) for _ in piece] + [len(text)]
    start = folded.find(value)
    while start >= 0:
        end = start + len(value)
        if not _joined(folded, start) and not _joined(folded, end):
            yield (offsets[start], offsets[end]) if offsets else (start, end)
        start = folded.find(value, end)


def _joined(text: str, at: int) -> bool:
    pair = text[max(0, at - 1) : at + 1]
    # Scripts from U+0E00 on include those that are written without spaces.
    return len(pair) == 2 and (pair.isdigit() or (pair.isalpha() and max(pair) < "\u0e00"))


def find_locations(sample: Sample, wanted: Wanted, every: bool = False) -> list[Location]:
    """The places that hold the value, the cheapest to read first; not `every` of very many."""
    locations: list[Location] = []
    most = None if every else _MOST_LOCATIONS
    for source in (_in_texts, _in_attributes, _in_json):
        locations += islice(_holding(source(sample, wanted), wanted), most)
    if not locations:
        locations += islice(_holding(_in_scripts(sample, wanted), wanted), most)
    return sorted(locations, key=lambda location: location.cost)


def _holding(places: Iterator[tuple[Location, str]], wanted: Wanted) -> Iterator[Location]:
    for location, text in places:
        if location.trims[0][0].url:
            yield location
            continue
        location.trims, location.prefix = wanted.trims(text, location.index is not None)
        if location.trims:
            rest = text.removeprefix(location.prefix) if location.inline_label else text
            slack = 7 if wanted.number and has_currency(rest) else 0
            location.is_whole = len(fold(rest)) <= len(wanted.value) + slack
            location.is_amount = is_amount(wanted.value) and not location.trims[0][0].number
            location.cost += location.trims[0][1]
            location.trims = [(trim, cost - location.trims[0][1]) for trim, cost in location.trims]
            yield location


def _in_texts(sample: Sample, wanted: Wanted) -> Iterator[tuple[Location, str]]:
    if not search_key(wanted.value):  # nothing but signs, as in a price range of $$
        yield from ((Location(sample, t.parent, t), t.value) for t in sample.texts)
        return
    keys, starts = sample.search_keys
    seen: set[Element | Text] = set()
    at = keys.find(wanted.key)
    while at >= 0:
        first = sample.texts[bisect_right(starts, at) - 1]
        last = sample.texts[bisect_right(starts, at + len(wanted.key) - 1) - 1]
        at = keys.find(wanted.key, at + 1)
        if first is last and first not in seen:
            seen.add(first)
            yield Location(sample, first.parent, first), first.value
        # Signs and decimals often stand in elements of their own, so look a little further out.
        enclosing = (e for e in first.parent.lineage() if e.holds(last) and e.end - e.start > 1)
        for level, element in zip(range(2), enclosing, strict=False):
            if element in seen or element.start < sample.start or element.end > sample.end:
                continue
            end = element.end - sample.start
            size = starts[end] - starts[element.start - sample.start] - len(wanted.key)
            is_tight = size <= (4 if wanted.number else 0)
            if is_tight or (first is not last and not level and size < _LONGEST_CONTEXT):
                seen.add(element)
                joined, spaced = text_of(element.node), text_of(element.node, spaced=True)
                yield Location(sample, element), joined
                if spaced != joined and not wanted.trims(joined)[0]:
                    yield Location(sample, element, spaced=True), spaced


def _in_attributes(sample: Sample, wanted: Wanted) -> Iterator[tuple[Location, str]]:
    is_url = wanted.value.startswith(("http://", "https://"))
    base = sample.root.node.base_url()
    hint = wanted.number.whole[-3:] if wanted.number else wanted.value.lower()
    for element in sample.elements:
        for name, raw in element.attrs.items():
            if (name in _NO_DATA and "url(" not in raw) or name.startswith("on"):
                continue
            cost = weights.IN_DATA_ATTRIBUTE if name in _DATA else weights.IN_OTHER_ATTRIBUTE
            if is_url and "://" not in raw and raw and resolve(raw, base) == wanted.value:
                yield Location(sample, element, attribute=name, trims=[(Trim(url=True), 0.0)]), raw
            elif len(raw) < 5000 and hint in (text := clean(raw)).lower():
                yield Location(sample, element, attribute=name, cost=cost), text


def _in_json(sample: Sample, wanted: Wanted) -> Iterator[tuple[Location, str]]:
    hint = wanted.number.whole[-3:] if wanted.number else ""
    for location, text in json_locations(sample):
        if hint in text and (hint or wanted.value.lower() in fold(text).lower()):
            yield location, text


def _in_scripts(sample: Sample, wanted: Wanted) -> Iterator[tuple[Location, str]]:
    for element in sample.elements:
        if element.tag == "script" and wanted.value in (source := element.node.text()):
            yield Location(sample, element, cost=weights.IN_SCRIPT), clean(source)


def json_locations(sample: Sample) -> Iterator[tuple[Location, str]]:
    """Every string and number in the page's JSON scripts."""
    for element in sample.elements:
        kind = element.attrs.get("type", "").lower()
        if element.tag != "script" or "json" not in kind:
            continue
        roots = sample.page.reading.json(element.node)
        leaves = (leaf for root in roots for leaf in _leaves(root, _typed(root)))
        for _, (path, value) in zip(range(_MOST_JSON_VALUES), leaves, strict=False):
            cost = weights.PER_JSON_STEP * len(path) + (
                0.0 if "ld+" in kind else weights.IN_OTHER_JSON
            )
            cost += weights.PER_JSON_INDEX * sum(isinstance(step, int) for step in path)
            if path:
                yield Location(sample, element, json=path, cost=cost), json_text(value)


def _typed(item: Any) -> tuple[JsonStep, ...]:
    kind = item.get("@type") if isinstance(item, dict) else None
    kind = kind[0] if isinstance(kind, list) and kind else kind
    return ((("@type", kind),),) if isinstance(kind, str) else ()


def _leaves(item: Any, path: tuple[JsonStep, ...]) -> Iterator[tuple[tuple[JsonStep, ...], str]]:
    if isinstance(item, str):
        yield path, item
    elif isinstance(item, dict) and len(path) < _DEEPEST_JSON:
        for key, value in item.items():
            if key in ("@graph", "@context", "@type"):
                continue
            members = value if isinstance(value, list) else [value]
            for index, member in enumerate(members):
                yield from _leaves(member, (*path, key, *_pick(member, index, len(members))))


def _pick(member: Any, index: int, count: int) -> tuple[JsonStep, ...]:
    """The steps to one member of an array."""
    if isinstance(member, dict) and "value" in member and isinstance(member.get("name"), str):
        return ((("name", member["name"]),),)
    if index == 0:
        return ()
    return (-1,) if index == count - 1 else (index,)
