"""Visible text, by the HTML standard's rules for `innerText`."""

from __future__ import annotations

import re
from collections.abc import Collection

from turbohtml import Element, Node

from scrapy_htmlq.dom.content.layout import NOT_PLAIN, SPACES, Box, read

_LINE_BREAKS: dict[Box, int] = {"block": 1, "float": 1, "paragraph": 2}
_BETWEEN: dict[Box, str] = {"cell": "\t", "row": "\n"}
_SPACE_RUN = re.compile(r"[\t\n\r][ \t\n\r]*| [ \t\n\r]+")
_CHOOSE_CHILDREN = ("details", "select")


def visible_text(root: Node) -> str:
    writer = TextWriter()
    read(root, writer)
    return writer.result()


def one_line(root: Node, spaced: bool = False, without: Collection[Node] = ()) -> str:
    """Visible text with one space for any run of whitespace, and with `spaced` for any tag."""
    if (
        type(root) is Element
        and root.select_one("*" if spaced or without else NOT_PLAIN) is None
        and root.tag not in _CHOOSE_CHILDREN
    ):
        return " ".join(root.text.split())
    writer = _SpacedWriter() if spaced else TextWriter()
    read(root, writer, without)
    return " ".join(writer.result().split())


class TextWriter:
    """Collects texts, and the line breaks that blocks ask for, and drops spaces at line ends."""

    wants_all = False

    def __init__(self) -> None:
        self._items: list[str | int] = []
        self._has_line = False
        self._space: int | None = None  # the place of a space that nothing has followed yet
        self._outer_lines: list[tuple[bool, int | None]] = []
        self._just_closed: Box | None = None

    def open(self, box: Box, tag: str, element: Element) -> None:
        if box == "inline" or box == "rows":
            return
        if box == "atom" or box == "float":
            self._outer_lines.append(
                (True, None) if box == "atom" else (self._has_line, self._space)
            )
            self._has_line, self._space = False, None
        elif self._has_line:
            self._end_line()
        if box in _LINE_BREAKS:
            self._items.append(_LINE_BREAKS[box])
        elif box == "break":
            self._items.append("\n")
        elif box in _BETWEEN and box == self._just_closed:
            self._items.append(_BETWEEN[box])
        self._just_closed = None

    def close(self, box: Box, tag: str) -> None:
        if box == "inline" or box == "rows":
            return
        if self._has_line:
            self._end_line()
        if box in _LINE_BREAKS:
            self._items.append(_LINE_BREAKS[box])
        if box == "atom" or box == "float":
            self._has_line, self._space = self._outer_lines.pop()
        self._just_closed = box

    def text(self, text: str) -> None:
        items = self._items
        if self._has_line and self._space is None and text and text[0] in SPACES:
            self._space = len(items)
            items.append(" ")
        if words := text.strip(SPACES):
            if "\n" in words or "  " in words or "\t" in words or "\r" in words:
                words = _SPACE_RUN.sub(" ", words)
            items.append(words)
            self._has_line, self._space = True, None
            if text[-1] in SPACES:
                self._space = len(items)
                items.append(" ")

    def verbatim(self, text: str) -> None:
        if text.startswith("\n"):
            self._end_line()
        self._items.append(text)
        self._has_line, self._space = not text.endswith("\n"), None

    def result(self) -> str:
        self._end_line()
        parts: list[str] = []
        breaks = 0
        for item in self._items:
            if isinstance(item, int):
                breaks = item if item > breaks else breaks
            elif item:
                parts.append("\n" * breaks + item if breaks and parts else item)
                breaks = 0
        return "".join(parts)

    def _end_line(self) -> None:
        if self._space is not None:
            self._items[self._space] = ""
        self._has_line, self._space = False, None


class _SpacedWriter(TextWriter):
    """Also puts a space wherever an element starts or ends."""

    wants_all = True

    def open(self, box: Box, tag: str, element: Element) -> None:
        self.text(" ")

    def close(self, box: Box, tag: str) -> None:
        self.text(" ")
