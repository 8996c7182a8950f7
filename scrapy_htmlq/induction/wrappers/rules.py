"""What a wrapper is made of: fields, and the rules that read them."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

from scrapy_htmlq.dom import Node
from scrapy_htmlq.induction.wrappers.number_forms import is_former_price
from scrapy_htmlq.induction.wrappers.reading import (
    JsonStep,
    Reading,
    json_items,
    json_values,
    text_of,
)
from scrapy_htmlq.induction.wrappers.rows import gathered_rows
from scrapy_htmlq.induction.wrappers.shapes import is_placeholder, misfit
from scrapy_htmlq.induction.wrappers.struck import not_struck, struck_parts
from scrapy_htmlq.induction.wrappers.trim import WHOLE, Found, Trim

_FROM_DOCUMENT = re.compile(r"^//(?=[\w*-]+(?:\[(?![0-9]|last|position)|/|$))")


def refusal(name: str, text: str) -> str:
    return f"field {name!r} is left empty, as {text[:80]!r} is unlike its usual values"


class Source(NamedTuple):
    """What a field is read from: a page, or one of its rows."""

    node: Node
    origin: Node | None = None  # where the page has a row that was gathered from its parts
    data: list[Any] | None = None  # the JSON object that is the row


class Unclosed(NamedTuple):
    """Items without end tags, so that each stands inside the one before."""

    xpath: str
    levels: int = 1  # from an item down to the next


@dataclass(frozen=True, slots=True)
class Rule:
    """One way to read a field."""

    xpath: str
    json: tuple[JsonStep, ...] = ()
    spaced: bool = False
    trim: Trim = WHOLE
    rows: str = ""  # one of ROW_KINDS, where a row is no single element
    column: str = ""  # start from the row's cell under this head
    outside: bool = False  # start from where a gathered row stands in the page

    def values(self, source: Source, reading: Reading) -> Iterator[Found]:
        start, context = self._start(source, reading)
        for match in select(context, self.xpath) if context else ():
            data = source.data if self.json and match == start else None  # the row's own JSON
            how = (self.json, self.spaced)
            for text in json_values(data, self.json) if data else reading.texts(match, *how):
                yield from self.trim.apply(text, start)

    def current_prices(self, source: Source, reading: Reading, is_list: bool) -> Iterator[Found]:
        """As `values`, without what is struck out."""
        start, context = self._start(source, reading)
        for match in not_struck(_with_elements(context, self.xpath), is_list) if context else ():
            if isinstance(match, Node):
                text = text_of(match, self.spaced, struck_parts(match))
            else:
                [text] = reading.texts(match, (), self.spaced)
            yield from () if is_former_price(text) else self.trim.apply(text, start)

    def _start(self, source: Source, reading: Reading) -> tuple[Node, Node | None]:
        """The row or page, and the node in it that the XPath starts from."""
        start = (self.outside and source.origin) or source.node
        return start, reading.cells(start).get(self.column) if self.column else start

    def select_rows(self, source: Source, reading: Reading) -> list[Source]:
        nodes = [match for match in select(source.node, self.xpath) if isinstance(match, Node)]
        if self.rows:
            return [Source(*pair) for pair in gathered_rows(nodes, self.rows)]
        if not self.json:
            return [Source(node) for node in nodes]
        roots = ((n, (n == source.node and source.data) or reading.json(n)) for n in nodes)
        return [Source(n, None, [it]) for n, data in roots for it in json_items(data, self.json)]


@dataclass(frozen=True, slots=True)
class Field:
    """The first of its rules that finds something gives the value.

    With `fields`, the rules select rows, and those fields are read from each row.
    """

    rules: tuple[Rule, ...]
    repeated: bool = False
    fields: dict[str, Field] | None = None
    hit_rate: float | None = None  # the share of pages, or rows, that had it while learning
    shapes: tuple[str, ...] = ()
    item: Field | None = None  # as `fields`, but each row gives just this value
    required: bool = False  # a row without it is no record
    moved: tuple[str, ...] = ()  # XPath tests: in most rows, one shows another column in its place
    skip_struck: bool = False  # a price: what is struck out does not count

    def __setstate__(self, state: list[Any]) -> None:
        Field.__init__(self, *state)  # an earlier release pickled fewer members

    def read(self, sources: Sequence[Source], reading: Reading, name: str = "") -> list[Any]:
        """The value in each source. The rows of a page come together, to be judged as a column."""
        if self.item:
            rows = replace(self, item=None, fields={"item": self.item}).read(sources, reading, name)
            return [records and [record["item"] for record in records] for records in rows]
        if self.fields:
            return [self._records(source, reading, name) for source in sources]
        found = [self.find(source, reading) for source in sources]
        texts = [it.text for some in found for it in some]
        rows = [source.node for source, some in zip(sources, found, strict=True) if some]
        moved = max((sum(bool(row.xpath(test)) for row in rows) for test in self.moved), default=0)
        if odd := texts[0] if 2 * moved > len(rows) else self.shapes and misfit(texts, self.shapes):
            reading.refused[name] = odd
            return [None] * len(sources)
        values = ([value for value, _ in some] for some in found)
        return [(some if self.repeated else some[0]) if some else None for some in values]

    def find(self, source: Source, reading: Reading) -> list[Found]:
        most = None if self.repeated else 1
        for rule in self.rules:
            if self.skip_struck and not rule.json:
                values = rule.current_prices(source, reading, self.repeated)
            else:
                values = rule.values(source, reading)
            if found := list(islice(values, most)):
                return [it for it in found if not (self.shapes and is_placeholder(it.text))]
        return []

    def fits(self, source: Source, reading: Reading) -> bool:
        """Whether a row has this field, with a digit if its shapes all have one."""
        found = self.find(source, reading)
        needs_digit = self.shapes and "text" not in self.shapes
        return bool(found) and (not needs_digit or any(map(str.isdigit, found[0].text)))

    def _records(self, source: Source, reading: Reading, name: str) -> list[dict[str, Any]] | None:
        fields = self.fields or {}
        for rule in self.rules:
            rows = rule.select_rows(source, reading)
            columns = {key: f.read(rows, reading, f"{name}.{key}") for key, f in fields.items()}
            # A column that has moved costs no row its other values.
            kept = (f for key, f in fields.items() if f"{name}.{key}" not in reading.refused)
            required = [field for field in kept if field.required]
            records = [
                dict(zip(columns, values, strict=True))
                for row, *values in zip(rows, *columns.values(), strict=True)
                if any(value is not None for value in values)
                and all(field.fits(row, reading) for field in required)
            ]
            if records:
                return records
        return None


def select(context: Node, xpath: str) -> list[Node | str]:
    """Matches as a list, whatever the expression gives."""
    found = context.xpath(xpath)
    if isinstance(found, list):
        return found
    if isinstance(found, float):
        return [] if found != found else [f"{found:.15g}"]
    return [str(found).lower() if isinstance(found, bool) else found]


def _with_elements(context: Node, xpath: str) -> Iterator[tuple[Node | str, Node]]:
    """Each match with its element. XPath gives texts and attributes as bare strings."""
    found = context.xpath(xpath)
    if not isinstance(found, list):
        yield from ((value, context) for value in select(context, xpath))
        return
    holders: dict[str, deque[Node]] = defaultdict(deque)
    for parent in context.xpath(f"({xpath})/..") if str in map(type, found) else ():
        for text in parent.xpath("text() | @*"):
            holders[text].append(parent)
    for match in found:
        if isinstance(match, Node):
            yield match, match
        else:
            yield match, holders[match].popleft() if holders[match] else context


def confined(xpath: str) -> str:
    """A search of the whole page, turned into one of the context element."""
    xpath = _FROM_DOCUMENT.sub("descendant-or-self::", xpath)
    return f".{xpath}" if xpath.startswith("//") else xpath
