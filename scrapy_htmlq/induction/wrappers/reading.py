"""A page's text and tables as a person reads them, and the data in its JSON scripts."""

from __future__ import annotations

import html
import json
import re
import unicodedata
from collections.abc import Collection, Mapping
from decimal import Decimal
from typing import Any

from scrapy_htmlq.dom import Node
from scrapy_htmlq.dom.reading import cell_grid, one_line
from scrapy_htmlq.dom.surrogates import replace_surrogates

# A key, an index, or the members that an object must have.
JsonStep = str | int | tuple[tuple[str, str], ...]

_BLANK = " \u200b\u200e\u200f\ufeff"
_SORT_SIGNS = " ▲▼△▽▴▾↑↓↕⇅"
_TYPESET = str.maketrans("‘’“”„‐–—", '\'\'"""---')
_HIDING = re.compile(r"(?://|/\*)?\s{0,9}(?:<!\[CDATA\[|<!--)(?:\s*\*/)?")
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, strict=False)
_ENTITY = re.compile(r"&#?\w{1,10};")


class Reading:
    """What the fields share while one page is read, and the texts that their shapes refused."""

    def __init__(self) -> None:
        self.refused: dict[str, str] = {}  # a text for each field, named as in "rows.docket"
        self._scripts: dict[Node | str, list[Any]] = {}
        self._rows: dict[Node | None, dict[str, Node]] = {}

    def texts(self, match: Node | str, path: tuple[JsonStep, ...], spaced: bool) -> list[str]:
        """What one match of an XPath holds, or its JSON at a path."""
        if path:
            return json_values(self.json(match), path)
        return [clean(match) if isinstance(match, str) else text_of(match, spaced)]

    def json(self, script: Node | str) -> list[Any]:
        if script not in self._scripts:
            self._scripts[script] = _roots(script if isinstance(script, str) else script.text())
        return self._scripts[script]

    def cells(self, row: Node) -> dict[str, Node]:
        """The cells of a table's row, by the heads that they stand under."""
        if row not in self._rows and row.tag() == "tr" and (table := row.closest("table")):
            self._read(table)
        return self._rows.get(row, {})

    def _read(self, table: Node) -> None:
        heads: list[str] = []
        for line in cell_grid(table):
            cells = [cell for cell in line if cell]
            if len(set(cells)) > 1 and all(cell.tag() == "th" for cell in cells):
                heads = [text_of(cell).strip(_SORT_SIGNS) for cell in cells]
                self._rows[cells[-1].parent()] = {}
            # A cell that spans rows is from an earlier one. One that spans columns counts once.
            for row in {cell.parent() for cell in cells if cell.parent() not in self._rows}:
                pairs = zip(heads, line, [None, *line], strict=False)
                self._rows[row] = {name: it for name, it, left in pairs if it and it != left}
        for row in table.xpath("*/tr"):  # hidden rows have no place in the grid
            self._rows.setdefault(row, dict(zip(heads, row.children(), strict=False)))


def clean(text: str) -> str:
    """Text with its whitespace collapsed and trimmed, and without soft hyphens."""
    return " ".join(text.replace("\xad", "").split()).strip(_BLANK)


def fold(text: str) -> str:
    """The form in which typed values and the page's are compared."""
    return clean(plain(text))


def typed_text(value: object) -> str:
    """As `fold`, for numbers too."""
    return fold(value) if isinstance(value, str) else f"{Decimal(str(value)).normalize():f}"


def plain(text: str) -> str:
    """Text as a keyboard writes it: straight quotes, hyphens, no ligatures or wide letters."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_TYPESET)


def text_of(node: Node, spaced: bool = False, without: Collection[Node] = ()) -> str:
    """Visible text, with a space at each line break, or with `spaced` at each tag."""
    return clean(one_line(node, spaced=spaced, without=without))


def _roots(source: str) -> list[Any]:
    """The top objects of a script, those of a JSON-LD graph too. Numbers stay as written."""
    source = source.strip()
    if opening := _HIDING.match(source):
        source = source[opening.end() :].lstrip()
    try:
        data, _ = _DECODER.raw_decode(source)  # a semicolon or the end of CDATA may follow
    except (ValueError, RecursionError):
        return []
    roots = _members([data])
    return roots + _members([root.get("@graph") for root in roots if isinstance(root, dict)])


def json_values(roots: list[Any], path: tuple[JsonStep, ...]) -> list[str]:
    """The strings and numbers at a path."""
    return [json_text(item) for item in json_items(roots, path) if isinstance(item, str)]


def json_items(roots: list[Any], path: tuple[JsonStep, ...]) -> list[Any]:
    """Whatever is at a path. An array stands for each of its members."""
    found = roots
    for step in path:
        if isinstance(step, str):
            found = _members([item.get(step) for item in found if isinstance(item, dict)])
        elif isinstance(step, int):
            found = [found[step]] if -len(found) <= step < len(found) else []
        else:
            found = [item for item in found if isinstance(item, dict) and _has(item, step)]
    return found


def json_text(value: str) -> str:
    # Sites escape JSON-LD as they do their HTML, though a script needs no such thing.
    unescaped = _ENTITY.sub(lambda entity: html.unescape(entity[0]), value)
    return clean(replace_surrogates(unescaped))


def _has(item: Mapping[str, Any], members: tuple[tuple[str, str], ...]) -> bool:
    return all(value in _members([item.get(key)]) for key, value in members)


def _members(values: list[Any]) -> list[Any]:
    members = (item for value in values for item in (value if isinstance(value, list) else [value]))
    return [item for item in members if item is not None]
