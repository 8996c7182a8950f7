"""What a page shows, as CommonMark with GitHub's tables."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice

from turbohtml import Element, Node

from scrapy_htmlq.dom.content.layout import PREFORMATTED, Box, read
from scrapy_htmlq.dom.content.markdown_line import (
    BOLD,
    ITALIC,
    Line,
    Link,
    Look,
    as_paragraph,
    backticks_around,
)
from scrapy_htmlq.dom.content.tables import Grid, grid_of, integer
from scrapy_htmlq.dom.content.text import TextWriter
from scrapy_htmlq.dom.errors import LimitError
from scrapy_htmlq.dom.tree import Tree
from scrapy_htmlq.dom.urls import resolve

# Readers drop what is nested deeper: markdown-it at 20 levels, of which a list takes two.
_MAX_NESTING = 9
# A table with more empty places than this for each of its cells is written as paragraphs.
_MAX_GAPS_PER_CELL = 20
_MAX_ITEM_NUMBER = 999_999_999

_EMPHASES = {"b": BOLD, "strong": BOLD, "em": ITALIC, "i": ITALIC}
_CODE = frozenset(("code", "kbd", "samp", "tt"))
_HEADINGS = {f"h{level}": "#" * level for level in range(1, 7)}
_LISTS = frozenset(("dir", "menu", "ol", "ul"))
_ONE_LINE = frozenset(("math", "select", "svg"))
_PAGE_PARTS = "table, h1, h2, h3, h4, h5, h6, pre, blockquote"
# Markdown readers refuse these, and would show the link's markup as text.
_REFUSED_SCHEMES = ("data:", "file:", "javascript:", "vbscript:")
_LANGUAGE = re.compile(r"(?:^|\s)(?:language-|lang-|highlight-(?:source-)?|brush: ?)([\w+#.-]+)")
_NO_LANGUAGE = ("default", "none", "plaintext")
_CLOSING_HASHES = re.compile(r"(?<!\S)(?=#+$)")

Ending = Callable[[], object]


def markdown(root: Node, tree: Tree, links: bool, images: bool) -> str:
    writer = _Writer(tree, links, images)
    if isinstance(root, Element):
        parent = root.parent
        is_listing = root.tag == "code" and isinstance(parent, Element) and parent.tag == "pre"
        writer.open("block", "pre" if is_listing else root.tag, root)
        read(root, writer)
        writer.close("block", root.tag)
    else:
        read(root, writer)
    return writer.result()


@dataclass(eq=False)
class _List:
    """A list that is open."""

    number: int | None  # of the next item; None for bullets
    last_item: _Container | None = None


@dataclass(eq=False)
class _Container:
    """A quotation or a list item: what stands before its first line, and before the others."""

    marker: str
    indent: str
    owner: _List | None = None
    has_begun: bool = False


class _Writer:
    """Turns what is shown into Markdown blocks."""

    wants_all = True

    def __init__(self, tree: Tree, links: bool, images: bool) -> None:
        self._tree = tree
        self._has_links, self._has_images = links, images
        self._lines: list[str] = []
        self._line = Line()
        self._look = Look()
        self._open: list[tuple[Look, Ending | None]] = []
        self._containers: list[_Container] = []
        self._last_containers: list[_Container] = []
        self._lists = [_List(None)]
        self._is_flat = False  # in a heading or a cell, which hold one line
        self._code: TextWriter | None = None
        self._cells: dict[Element | None, str] = {}

    def open(self, box: Box, tag: str, element: Element) -> None:
        look, ending = self._look, None
        if self._code:
            self._code.open(box, tag, element)
        else:
            self._separate(box, is_opening=True)
            if element in self._cells and not self._is_flat:
                ending = self._flatten(partial(self._cells.__setitem__, element))
            elif box in ("block", "float") and not self._is_flat:
                ending = self._open_block(tag, element)
            elif tag in _ONE_LINE and not self._is_flat:
                self._is_flat, ending = True, partial(setattr, self, "_is_flat", False)
            self._open_inline(tag, element)
        self._open.append((look, ending))

    def close(self, box: Box, tag: str) -> None:
        self._look, ending = self._open.pop()
        if ending:
            ending()
        if self._code:
            self._code.close(box, tag)
        else:
            self._separate(box, is_opening=False)

    def text(self, text: str) -> None:
        if self._code:
            self._code.text(text)
        else:
            self._line.add_text(text, self._look)

    def verbatim(self, text: str) -> None:
        if self._code:
            self._code.verbatim(text)
            return
        for number, line in enumerate(text.split("\n")):
            if number:
                self._separate("break", is_opening=True)
            self._line.add_text(line, self._look, keeps_ends=True)

    def result(self) -> str:
        self._end_paragraph()
        return "\n".join(self._lines)

    def _separate(self, box: Box, is_opening: bool) -> None:
        if box == "inline" or (box == "break" and not is_opening):
            return
        if box == "atom":
            (self._line.start_atom if is_opening else self._line.end_atom)()
        elif self._is_flat:
            self._line.add_space(self._look)
        elif box == "break" and not self._line.ends_in_break():
            self._line.add_break(self._look)
        else:
            self._end_paragraph()

    def _open_inline(self, tag: str, element: Element) -> None:
        look = self._look
        if tag in _EMPHASES:
            self._look = look._replace(emphasis=look.emphasis | _EMPHASES[tag])
        elif tag in _CODE or tag in PREFORMATTED:
            self._look = look._replace(is_code=True)
        elif (
            tag == "a" and self._has_links and (url := self._url(element.attr("href"))) is not None
        ):
            self._look = look._replace(link=Link(url))
        elif tag == "img" and self._has_images:
            # Where a script loads the picture late, src is only a stand-in.
            sources = (element.attr(name) or None for name in ("data-src", "src"))
            if source := next(filter(None, map(self._url, sources)), None):
                self._line.add_image(source, element.attr("alt") or "", look)

    def _url(self, reference: str | None) -> str | None:
        if reference is None:
            return None
        url = resolve(reference, self._tree.base_url(), self._tree.encoding) or reference.strip()
        return None if url.lower().startswith(_REFUSED_SCHEMES) else url

    def _open_block(self, tag: str, element: Element) -> Ending | None:
        if tag in _HEADINGS:
            return self._flatten(partial(self._write_heading, _HEADINGS[tag]))
        if tag in PREFORMATTED:
            self._code = TextWriter()
            return partial(self._write_code, self._code, _language(element))
        if tag in _LISTS:
            return self._open_list(element)
        if tag == "li":
            return self._enter(self._new_item(element))
        if tag == "blockquote":
            return self._enter(_Container("> ", "> "))
        if tag == "table" and (grid := _data_grid(element)):
            self._cells.update((cell, "") for row in grid.rows for cell in row)
            return partial(self._write_table, grid)
        if tag == "hr" and not self._containers:
            self._write(["---"])
        return None

    def _flatten(self, use: Callable[[str], None]) -> Ending:
        self._end_paragraph()
        self._is_flat = True

        def end() -> None:
            self._is_flat = False
            use(self._line.take())

        return end

    def _open_list(self, element: Element) -> Ending:
        # A list that stands directly in another is meant as part of the item before it.
        item, parent = self._lists[-1].last_item, element.parent
        is_stray = isinstance(parent, Element) and parent.tag in _LISTS
        leave = self._enter(item) if item and is_stray else None
        start = integer(element, "start")
        self._lists.append(_List(None if element.tag != "ol" else 1 if start is None else start))

        def end() -> None:
            self._lists.pop()
            if leave:
                leave()

        return end

    def _new_item(self, element: Element) -> _Container:
        owner, marker = self._lists[-1], "- "
        if owner.number is not None:
            number = min(integer(element, "value") or owner.number, _MAX_ITEM_NUMBER)
            owner.number, marker = number + 1, f"{number}. "
        owner.last_item = _Container(marker, " " * len(marker), owner)
        return owner.last_item

    def _enter(self, container: _Container) -> Ending | None:
        if len(self._containers) == _MAX_NESTING:
            return None
        self._containers.append(container)

        def leave() -> None:
            self._end_paragraph()
            self._containers.pop()

        return leave

    def _end_paragraph(self) -> None:
        if text := self._line.take():
            self._write(as_paragraph(text).split("\n"))

    def _write_heading(self, hashes: str, text: str) -> None:
        if text:
            self._write([f"{hashes} " + _CLOSING_HASHES.sub(r"\\", text)])

    def _write_code(self, writer: TextWriter, language: str) -> None:
        self._code = None
        code = writer.result().replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")
        if code.strip():
            fence = backticks_around(code, 3)
            self._write([fence + language, *code.split("\n"), fence])

    def _write_table(self, grid: Grid) -> None:
        self._end_paragraph()
        # A cell that spans has its text in the first place that it covers.
        rows = [[self._cells.pop(cell, "") for cell in row] for row in grid.rows]
        if not any(map(any, rows)):
            return
        if grid.is_sideways():
            rows.insert(0, [""] * len(rows[0]))
        rows.insert(1, ["---"] * len(rows[0]))
        escaped = ([cell.replace("|", r"\|") for cell in row] for row in rows)
        self._write([f"| {' | '.join(row)} |" for row in escaped])

    def _write(self, lines: list[str]) -> None:
        containers = self._containers
        begun = [container for container in containers if container.has_begun]
        indent = "".join([container.indent for container in containers])
        first = "".join([part.indent if part.has_begun else part.marker for part in containers])
        if self._lines and not self._continues_list(len(begun)):
            self._lines.append("".join([container.indent for container in begun]).rstrip())
        self._lines.append(first + lines[0])
        self._lines += (indent + line if line else indent.rstrip() for line in lines[1:])
        for container in containers:
            container.has_begun = True
        self._last_containers = containers.copy()

    def _continues_list(self, depth: int) -> bool:
        """Whether the container that begins at this depth is an item that needs no blank line."""
        containers, last = self._containers, self._last_containers
        if depth == len(containers) or containers[depth].owner is None:
            return False
        if depth < len(last):
            return last[depth].owner is containers[depth].owner
        # Only these can interrupt a paragraph.
        return bool(last and last[-1].owner) and containers[depth].marker in ("- ", "1. ")


def _data_grid(table: Element) -> Grid | None:
    """The grid of a table, unless it only lays out the page."""
    if table.attr("role") in ("none", "presentation"):
        return None
    first_row = table.select_one("tr")
    has_header = first_row and any(getattr(cell, "tag", "") == "th" for cell in first_row)
    if not has_header and table.select_one(_PAGE_PARTS):
        return None
    try:
        grid = grid_of(table, max_added=_MAX_GAPS_PER_CELL * len(table.select("td, th")))
    except LimitError:
        return None
    return grid if grid.rows and (has_header or len(grid.rows[0]) > 1) else None


def _language(listing: Element) -> str:
    """As highlighters name it: on the code, the pre, or one of the two elements around it."""
    for element in (listing.select_one("code"), listing, *islice(listing.ancestors, 2)):
        if isinstance(element, Element):
            named = element.attr("data-lang") or element.attr("data-language")
            found = _LANGUAGE.search(f"lang-{named}" if named else element.attr("class") or "")
            if found and found[1] not in _NO_LANGUAGE:
                return found[1]
    return ""
