"""Tables as grids, by the HTML standard's table model."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile, groupby
from typing import NamedTuple

from turbohtml import Element, Node

from scrapy_htmlq.dom.content.cells import value_of
from scrapy_htmlq.dom.content.layout import MARKED, shows_content, takes_room
from scrapy_htmlq.dom.errors import LimitError

# The standard's bounds.
_MAX_COLSPAN = 1000
_MAX_ROWSPAN = 65534
# Within those, a few kilobytes can still ask for billions of cells.
MAX_ADDED_CELLS = 5_000_000

_GROUP_ORDER = {"thead": 0, "tbody": 1, "tfoot": 2}
_PAIRS = re.compile("(?:thtd)+(?:tdtd)*")  # empty cells may fill the last row
_IRREGULAR = (
    f"{MARKED}, [colspan], [rowspan], table, tfoot, tbody ~ thead, thead ~ thead, svg, math"
)
_INTEGER = re.compile(r"[ \t\n\f\r]*\+?0*([0-9]{1,9})")

Row = list[Element | None]


class Grid(NamedTuple):
    """The cell that covers each place of a table. All rows are of one length."""

    rows: list[Row]
    head_rows: int  # how many stand in a `thead`

    def is_sideways(self) -> bool:
        """Whether the headers stand in the first column alone, as in a list of properties."""
        if self._names_columns():
            return False
        first = next((row for row in self.rows if row[0] != row[-1]), None)
        return (
            first is not None
            and not any(_is_th(cell) for cell in first if cell != first[0])
            and all(_is_th(row[0]) for row in self.rows if row[0] != row[-1])
        )

    def has_pairs(self) -> bool:
        """Whether it lists properties side by side, in rows of `th td th td`."""
        if self._names_columns():
            return False
        most = 0
        for row in self.rows:
            cells = _cells(row)
            if len(cells) % 2 and _is_filler(cells[-1]):
                cells.pop()
            tags = "".join([cell.tag for cell in cells])
            if len(tags) > len("td") and not _PAIRS.fullmatch(tags):
                return False
            most = max(most, tags.count("th"))
        return most > 1

    def _names_columns(self) -> bool:
        """Whether it has a `thead` with more than a title across the table."""
        return any(row[0] != row[-1] for row in self.rows[: self.head_rows])


def rows(root: Node) -> list[list[str]]:
    grid = grid_of(_table_in(root))
    texts = _texts(grid)
    return [[texts[cell] for cell in row] for row in grid.rows]


def records(root: Node) -> list[dict[str, str]]:
    grid = grid_of(_table_in(root), with_head=True)
    if not grid.rows:
        return []
    texts = _texts(grid)
    if grid.has_pairs():
        pairs = dict.fromkeys(
            pair
            for cells in map(_cells, grid.rows)
            for pair in zip(cells[::2], cells[1::2], strict=False)
            if texts[pair[0]] or texts[pair[1]]
        )
        lines: list[Row] = [[name for name, _ in pairs], [value for _, value in pairs]]
        count = 1
    elif grid.is_sideways():
        # A row of one cell is a caption for those below it, and has no value.
        columns = zip(*(row for row in grid.rows if row[0] != row[-1]), strict=True)
        lines, count = [list(column) for column, _ in groupby(columns)], 1
    elif grid.head_rows:
        lines, count = grid.rows, grid.head_rows
    else:
        lines = list(dropwhile(_is_caption, grid.rows))
        count = _count_header_rows(lines, texts)
    names = _distinct(
        [
            " ".join(texts[cell] for cell, _ in groupby(column) if texts[cell])
            for column in zip(*lines[:count], strict=True)
        ]
    )
    return [dict(zip(names, map(texts.__getitem__, line), strict=True)) for line in lines[count:]]


def grid_of(table: Node, *, with_head: bool = False, max_added: int = MAX_ADDED_CELLS) -> Grid:
    """The grid of a table or a part of one, which `with_head` gets its table's `thead`.

    Raises LimitError if spans and short rows add more than `max_added` cells.
    """
    if grid := _rectangle(table):
        return grid
    groups = [
        (tag, [_children(row, "td", "th") for row in group])
        for tag, group in _row_groups(table, with_head)
    ]
    height = sum(len(group) for _, group in groups)
    room = max_added + sum(len(cells) for _, group in groups for cells in group)
    placed: list[Row] = []
    head_rows = 0
    for tag, group in groups:
        placed += filter(None, _place(group, room // max(height, 1)))
        if tag == "thead":
            head_rows = len(placed)
    width = max(map(len, placed), default=0)
    for row in placed:
        row += [None] * (width - len(row))
    return Grid(placed, head_rows)


def integer(element: Element, name: str) -> int | None:
    """An attribute by the standard's rules for non-negative integers, to nine digits."""
    found = _INTEGER.match(element.attr(name) or "")
    return int(found[1]) if found else None


def _rectangle(table: Node) -> Grid | None:
    """The grid of a table whose rows are that already, as most are."""
    if _tag(table) != "table" or table.select_one(_IRREGULAR):
        return None
    found: list[Row] = [[*row.select("td, th")] for row in table.select("tr")]
    if len(set(map(len, found))) != 1 or not found[0]:
        return None
    return Grid(found, len(table.select("thead > tr")))


def _table_in(root: Node) -> Node:
    if _tag(root) in ("table", "tr") or any(_tag(child) == "tr" for child in root):
        return root
    return root.select_one("table") or root


def _row_groups(table: Node, with_head: bool) -> list[tuple[str, list[Element]]]:
    if isinstance(table, Element) and table.tag == "tr":
        groups = [("tbody", [table])]
    else:
        groups = []
        for is_row, run in groupby(_children(table, "tr", *_GROUP_ORDER), lambda e: e.tag == "tr"):
            if is_row:
                groups.append(("tbody", list(run)))
            else:
                groups += [(group.tag, _children(group, "tr")) for group in run]
    if with_head and _tag(table) in ("tbody", "tfoot", "tr") and (whole := table.closest("table")):
        groups += [("thead", _children(head, "tr")) for head in _children(whole, "thead")]
    # As in a browser, a second thead is an ordinary group.
    heads = [number for number, (tag, _) in enumerate(groups) if tag == "thead"]
    for number in heads[1:]:
        groups[number] = "tbody", groups[number][1]
    return sorted(groups, key=lambda group: _GROUP_ORDER[group[0]])


def _place(group: list[list[Element]], max_width: int) -> Iterator[Row]:
    """The rows of one group. A cell from above keeps its place, and none outlasts the group."""
    from_above: dict[int, tuple[Element, int]] = {}  # by column: the cell, and its last row
    for number, cells in enumerate(group):
        from_above = {column: span for column, span in from_above.items() if span[1] >= number}
        row: Row = [None] * (max(from_above, default=-1) + 1)
        for column, (cell, _) in from_above.items():
            row[column] = cell
        start = 0
        for cell in cells:
            while start < len(row) and row[start] is not None:
                start += 1
            end = start + min(integer(cell, "colspan") or 1, _MAX_COLSPAN)
            if end > max_width:
                raise LimitError(
                    f"the table's spans and short rows would add over {MAX_ADDED_CELLS:,} cells"
                )
            row += [None] * (end - len(row))
            rowspan = integer(cell, "rowspan")
            height = len(group) if rowspan == 0 else min(rowspan or 1, _MAX_ROWSPAN)
            for column in range(start, end):
                if row[column] is None:
                    row[column] = cell
                    if height > 1:
                        from_above[column] = cell, number + height - 1
            start = end
        yield row


def _texts(grid: Grid) -> dict[Element | None, str]:
    cells = {cell for row in grid.rows for cell in row}
    return {cell: value_of(cell) if cell and shows_content(cell) else "" for cell in cells}


def _cells(row: Row) -> list[Element]:
    return [cell for cell in dict.fromkeys(row) if cell]


def _is_filler(cell: Element) -> bool:
    return cell.tag == "td" and not cell.text.strip() and not cell.select_one(":not(br)")


def _is_caption(row: Row) -> bool:
    return len(row) > 1 and row[0] == row[-1] and not _is_th(row[0])


def _count_header_rows(lines: list[Row], texts: dict[Element | None, str]) -> int:
    """The leading rows of `th` cells, but for empty corners. Or else just the first row."""
    has_columns = False
    for count, row in enumerate(lines):
        start = next((place for place, cell in enumerate(row) if texts[cell] or _is_th(cell)), 0)
        is_one_cell = row[0] == row[-1]
        # Below the columns' names, a row of one cell heads a group of records.
        if not all(_is_th(cell) for cell in row[start:] if cell) or (is_one_cell and has_columns):
            return max(count, 1)
        has_columns = not is_one_cell
    return 1


def _distinct(names: list[str]) -> list[str]:
    """Number a repeated name from 2, and call a column without a name by its place."""
    names = [name or f"Column {place}" for place, name in enumerate(names, 1)]
    written = set(names)
    uses: Counter[str] = Counter()
    distinct = []
    for name in names:
        uses[name] += 1
        while uses[name] > 1 and f"{name} {uses[name]}" in written:
            uses[name] += 1
        distinct.append(f"{name} {uses[name]}" if uses[name] > 1 else name)
    return distinct


def _children(parent: Node, *tags: str) -> list[Element]:
    named = [child for child in parent if type(child) is Element and child.tag in tags]
    return [child for child in named if not child.matches(MARKED) or takes_room(child)]


def _tag(node: Node) -> str:
    return node.tag if isinstance(node, Element) else ""


def _is_th(cell: Element | None) -> bool:
    return cell is not None and cell.tag == "th"
