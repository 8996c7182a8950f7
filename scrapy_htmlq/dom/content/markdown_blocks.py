"""Markdown's blocks, and the lists and quotations that hold them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from turbohtml import Element

from scrapy_htmlq.dom.content.listings import MAYBE_LISTING, code_of
from scrapy_htmlq.dom.content.markdown_draft import backticks_around
from scrapy_htmlq.dom.content.tables import Grid, grid_of, integer
from scrapy_htmlq.dom.content.ticks import TICKED, UNTICKED
from scrapy_htmlq.dom.errors import LimitError

# A table with more empty places than this for each of its cells is written as paragraphs.
_MAX_GAPS_PER_CELL = 20
_PAGE_PARTS = "table, h1, h2, h3, h4, h5, h6, pre, blockquote"
_BLOCK_START = re.compile(r"\n(?:\d{1,9}(?=[.)](?:\s|$))|(?=[-+=>|#]|:-))")
_LONE_TICKS = (f"{TICKED}\n\n", f"{UNTICKED}\n\n")
_CLOSING_HASHES = re.compile(r"(?<!\S)(?=#+$)")


@dataclass(eq=False, slots=True)
class List:
    """A list that is open."""

    number: int | None  # of the next item; None for bullets
    step: int = 1
    last_item: Container | None = None


@dataclass(eq=False, slots=True)
class Container:
    """The document, a quotation or a list item."""

    parent: Container | None = None
    marker: str = ""  # before its first line, after what its parent puts there
    indent: str = ""  # all that stands before its other lines
    depth: int = 0
    owner: List | None = None
    has_begun: bool = False
    last_child: Container | None = None  # if that is the last thing written in it

    def quotation(self) -> Container:
        return Container(self, "> ", f"{self.indent}> ", self.depth + 1)

    def item(self, marker: str, owner: List) -> Container:
        return Container(self, marker, self.indent + " " * len(marker), self.depth + 1, owner)


def list_of(element: Element) -> List:
    if element.tag != "ol":
        return List(None)
    start = integer(element, "start")
    if element.attr("reversed") is None:
        return List(1 if start is None else start)
    return List(len(element.select(":scope > li")) if start is None else start, step=-1)


def document(blocks: Iterable[tuple[Container, str]]) -> str:
    written = []
    for container, block in blocks:
        if (indent := container.indent) and "\n" in block:
            empty = indent.rstrip()
            first, *others = block.split("\n")
            block = "\n".join([first, *[indent + line if line else empty for line in others]])
        container.last_child = None
        is_tight = False
        while not container.has_begun and (parent := container.parent):
            block = container.marker + block
            is_tight = _continues_list(container, parent)
            container.has_begun, parent.last_child = True, container
            container = parent
        indent = container.indent
        written.append(f"\n{indent}" if is_tight else f"\n{indent.rstrip()}\n{indent}")
        written.append(block)
    return "".join(written[1:])


def _continues_list(item: Container, parent: Container) -> bool:
    """Whether a container that begins is an item that needs no blank line before it."""
    if item.owner is None:
        return False
    if parent.last_child:
        return parent.last_child.owner is item.owner
    # Only these can interrupt a paragraph.
    return parent.owner is not None and item.marker in ("- ", "1. ")


def paragraphs(text: str) -> str:
    """Keep each line from starting a heading, a list, a quotation or a table."""
    # An item's words may stand in a block beside its checkbox.
    if text and text[0] == "[" and text.startswith(_LONE_TICKS):
        text = text.replace("\n\n", " ", 1)
    return text and _BLOCK_START.sub(_with_backslash, f"\n{text}")[1:]


def _with_backslash(found: re.Match[str]) -> str:
    return f"{found[0]}\\"


def heading(level: int, text: str) -> str:
    if text.endswith("#"):
        text = _CLOSING_HASHES.sub(r"\\", text)
    return text and f"{'#' * level} {text}"


def fenced(code: str, language: str) -> str:
    fence = backticks_around(code, 3)
    return f"{fence}{language}\n{code}\n{fence}"


def data_grid(table: Element, listings: Collection[Element]) -> Grid | None:
    """The grid of a table, unless it only lays out the page, or holds lines of code.

    `listings` are those of the page that are no `pre`.
    """
    if table.attr("role") in ("none", "presentation"):
        return None
    first_row = table.select_one("tr")
    has_header = first_row and any(getattr(cell, "tag", "") == "th" for cell in first_row)
    if not has_header and table.select_one(_PAGE_PARTS):
        return None
    others = [one for one in table.select(MAYBE_LISTING) if one in listings] if listings else []
    if any("\n" in code_of(one).strip() for one in table.select("pre") + others):
        return None
    try:
        grid = grid_of(table, max_added=_MAX_GAPS_PER_CELL * len(table.select("td, th")))
    except LimitError:
        return None
    return grid if grid.rows and (has_header or len(grid.rows[0]) > 1) else None


def table(grid: Grid, texts: dict[Element | None, str]) -> str:
    """A cell that spans has its text in the first place that it covers."""
    rows = [[texts.pop(cell, "").replace("|", r"\|") for cell in row] for row in grid.rows]
    if not any(map(any, rows)):
        return ""
    if not grid.head_rows and (grid.is_sideways() or grid.has_pairs()):
        rows.insert(0, [""] * len(rows[0]))
    rows.insert(1, ["---"] * len(rows[0]))
    return "\n".join([f"| {' | '.join(row)} |" for row in rows])
