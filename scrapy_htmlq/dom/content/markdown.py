"""What a page shows, as CommonMark with GitHub's tables, struck text, task lists and formulas.

A walk over the tree writes one draft, cut into parts. Each part has its container, and a function
that makes blocks of its finished text.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Final

from turbohtml import CData, Element, Node, Text

from scrapy_htmlq.dom.content import markdown_blocks as blocks
from scrapy_htmlq.dom.content import markdown_draft as draft
from scrapy_htmlq.dom.content.formulas import MAY_BE_FORMULA, Formula, formulas, formulas_in_prose
from scrapy_htmlq.dom.content.layout import (
    BOXES,
    PLAIN,
    PREFORMATTED,
    SPECIAL,
    Box,
    Context,
    Layout,
    takes_room,
)
from scrapy_htmlq.dom.content.listings import (
    MAYBE_LISTING,
    code_of,
    is_listing,
    language_of,
    numbered_code,
)
from scrapy_htmlq.dom.content.markdown_blocks import Container, List
from scrapy_htmlq.dom.content.markdown_draft import BREAK, CUT, ITEM, PARAGRAPH, RAW, SPACE
from scrapy_htmlq.dom.content.markdown_line import MAX_NESTING, PLAYERS, Ending, LineWriter
from scrapy_htmlq.dom.content.permalinks import EDIT_LINK
from scrapy_htmlq.dom.content.raised import SCRIPTS
from scrapy_htmlq.dom.content.style import STRUCK_TAGS, is_struck
from scrapy_htmlq.dom.content.tables import Grid, integer
from scrapy_htmlq.dom.content.text import visible_text
from scrapy_htmlq.dom.content.ticks import DRAWN_TICK
from scrapy_htmlq.dom.tree import Tree

_MAX_ITEM_NUMBER = 999_999_999

_LISTS = ("dir", "menu", "ol", "ul")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
# These act as another element than their tag says.
_DISGUISED = f"img[align], {MAYBE_LISTING}, {DRAWN_TICK}, {EDIT_LINK}, {MAY_BE_FORMULA}"
# What a reader that knows no formulas would take for markup.
_MARKUP_IN_TEX = re.compile(r"[`*<\[\]~$|]|\\(?![a-zA-Z])|(?<![^\W_])_|&#?\w+;")

# Is called at an element's start, and gives None if it has written the content too.
Opener = Callable[["_Writer", Element], Ending | None]


def markdown(root: Node, tree: Tree, links: bool, images: bool) -> str:
    return _Writer(root, tree, links, images).write()


class _Writer(LineWriter):
    """Walks over what is shown, and writes the draft with its blocks."""

    def __init__(self, root: Node, tree: Tree, links: bool, images: bool) -> None:
        self._root = root
        self._layout = Layout(root, _DISGUISED)
        unusual = self._layout.unusual
        self._disguised = {one for one in self._layout.marked if one.matches(_DISGUISED)}
        if isinstance(root, Element) and root.matches(_DISGUISED):
            self._disguised.add(root)
        self._listings = set(filter(is_listing, self._disguised))
        has_formulas = any(one.matches(MAY_BE_FORMULA) for one in self._disguised)
        self._formulas = formulas(root) if has_formulas else {}
        text = root.text
        self._prose = formulas_in_prose(root, text)
        # Most pages have no text that is a formula, or that could pass for a mark of the draft.
        has_tex = self._prose or any(type(node) is Text for node in self._formulas)
        super().__init__(tree, links, images, unusual, not (has_tex or draft.has_marks(text)))
        self._parts: list[tuple[Container, Callable[[str], str | None]]] = []
        self._container = Container()
        self._lists = [List(None)]
        self._cells: dict[Element | None, str] = {}

    def write(self) -> str:
        root, layout = self._root, self._layout
        ending: Ending | None = ""
        if root in self._formulas:
            self._write_formula(self._formulas[root])
            ending = None
        elif isinstance(root, Element):
            parent = root.parent
            is_in_pre = root.tag == "code" and isinstance(parent, Element) and parent.tag == "pre"
            tag = "pre" if is_in_pre or root in self._listings else root.tag
            if tag in _OPENERS and BOXES.get(tag) != "none":
                ending = self._open(tag, root, layout.context)
        if ending is not None:
            self._walk(layout.children, layout.context, ending)
        self._cut()
        texts = draft.finished_parts("".join(self._pieces[:-1]))
        return blocks.document(
            [
                (container, block)
                for (container, make), text in zip(self._parts, texts, strict=True)
                if (text or make is not blocks.paragraphs) and (block := make(text))
            ]
        )

    def _walk(self, children: Iterator[Node], context: Context, last: Ending) -> None:
        add = self._pieces.append
        direct = PLAIN if self._takes_text_as_it_is else None
        unusual = self._unusual
        unusual.update(self._formulas, self._root.iter_elements(_NEED_LAYOUT))
        open_block = _Writer._block
        stack: list[tuple[Iterator[Node], Context, Ending]] = [(iter(()), context, last)]
        while stack:
            for node in children:
                if type(node) is Text and context is direct:
                    add(node.data)
                elif type(node) is not Element:
                    self._write_text(node, context)
                elif context is not PLAIN or node in unusual:
                    if opened := self._open_unusual(node, context):
                        stack.append((children, context, partial(self._end, opened[2])))
                        children, context, _ = opened
                        break
                else:
                    opener = _OPENERS.get(node.tag)
                    if opener is open_block:  # too common to be worth a call
                        add(self._edge)
                        ending: Ending | None = self._edge
                    else:
                        ending = opener(self, node) if opener else ""
                    if ending is None:
                        continue
                    inside = node.children
                    if len(inside) == 1 and type(inside[0]) is Text and direct:
                        add(inside[0].text)
                    elif inside:
                        stack.append((children, context, ending))
                        children = iter(inside)
                        break
                    if isinstance(ending, str):
                        add(ending)
                    else:
                        ending()
            else:
                children, context, last = stack.pop()
                if isinstance(last, str):
                    add(last)
                else:
                    last()

    def _open_unusual(
        self, element: Element, outer: Context
    ) -> tuple[Iterator[Node], Context, list[Ending]] | None:
        """The content of an element whose tag does not tell all, its context, and its endings."""
        if element in self._formulas:
            if outer.is_visible and (element.tag == "script" or takes_room(element)):
                self._write_formula(self._formulas[element])
            return None
        box, tag, context, children = self._layout.place(element, outer)
        is_disguised = element in self._disguised
        if box == "none" or (is_disguised and element.matches(EDIT_LINK)):
            return None
        if tag and element in self._listings:
            self._write_listing(element)
            return None
        endings: list[Ending] = []
        if box == "atom":
            endings.append(partial(self._trim, len(self._pieces)))
        elif box not in ("inline", "break"):
            endings.append(self._block(element))
        if is_struck(element):
            endings.append(self._struck(element))
        if is_disguised and tag not in ("", "input", "li"):
            self._tick(element)
        # What a style sets in the line is no heading, list or table.
        is_demoted = box in _IN_LINE and BOXES.get(tag, "inline") not in _IN_LINE
        if tag in _OPENERS and not is_demoted:
            ending = self._open(tag, element, context)
            if ending is None:
                self._end(endings)
                return None
            endings.append(ending)
        if is_disguised and tag == "li":  # its tick comes after its marker
            self._tick(element)
        return children, context, endings

    def _open(self, tag: str, element: Element, inner: Context) -> Ending | None:
        was_direct = self._takes_text_as_it_is
        self._takes_text_as_it_is = was_direct and inner is PLAIN
        ending = _OPENERS[tag](self, element)
        self._takes_text_as_it_is = was_direct
        return ending

    def _end(self, endings: list[Ending]) -> None:
        for ending in reversed(endings):
            if isinstance(ending, str):
                self._pieces.append(ending)
            else:
                ending()

    def _write_text(self, node: Node, context: Context) -> None:
        if not (isinstance(node, Text | CData) and context.is_visible and context.shows_text):
            return
        if node in self._formulas:
            self._write_formula(self._formulas[node])
            return
        for piece in self._prose.get(node, (node.data,)):
            if isinstance(piece, str):
                self._write_words(draft.without_marks(piece), context)
            else:
                self._write_formula(piece)

    def _write_words(self, text: str, context: Context) -> None:
        if context.spaces != "collapse":
            text = text.replace("\n", BREAK if self._edge == PARAGRAPH else self._edge)
        self._pieces.append(text.replace(" ", SPACE) if context.spaces == "keep" else text)

    def _cut(self, make: Callable[[str], str | None] = blocks.paragraphs) -> None:
        """End a part of the draft."""
        self._pieces.append(CUT)
        self._parts.append((self._container, make))

    def _write_block(self, block: str) -> None:
        self._cut()
        self._cut(lambda _: block)

    def _unseen(self, element: Element) -> None:
        return None

    def _write_formula(self, formula: Formula) -> None:
        if not (tex := draft.without_marks(formula.tex).strip()):
            return
        tex = tex.replace("]:", "] :")  # the same to TeX, but cannot make a link a definition
        is_plain = not _MARKUP_IN_TEX.search(tex)
        if formula.is_displayed and self._edge == PARAGRAPH:
            self._write_block(f"$${tex}$$" if is_plain else blocks.fenced(tex, "math"))
        else:
            self._pieces.append(f"{RAW}${tex if is_plain else draft.code_span(tex)}${RAW}")

    def _block(self, element: Element) -> Ending:
        self._pieces.append(self._edge)
        return self._edge

    def _one_line(self, edge: str, make: Callable[[str], str | None]) -> Ending:
        """Nothing in it cuts the draft, so its part can be listed already."""
        self._pieces.append(CUT)
        self._parts += (self._container, blocks.paragraphs), (self._container, make)
        self._edge = edge
        return self._end_one_line

    def _end_one_line(self) -> None:
        self._pieces.append(CUT)
        self._edge = PARAGRAPH

    def _heading(self, element: Element) -> Ending:
        if self._edge != PARAGRAPH:
            return self._block(element)
        return self._one_line(SPACE, partial(blocks.heading, int(element.tag[1])))

    def _drawing(self, element: Element) -> Ending:
        """The texts in it are blocks, but too small for a paragraph each."""
        edge, self._edge = self._edge, SPACE
        return partial(setattr, self, "_edge", edge)

    def _rule(self, element: Element) -> None:
        if self._edge == PARAGRAPH and not self._container.depth:
            self._write_block("---")
        self._block(element)

    def _listing(self, element: Element) -> Ending | None:
        if self._edge != PARAGRAPH:
            return partial(
                self._end, [self._block(element), "" if self._is_code else self._open_code()]
            )
        self._write_listing(element)
        return None

    def _write_listing(self, element: Element) -> None:
        code = code_of(element)
        if self._edge == PARAGRAPH:
            self._write_code(code, language_of(element))
        else:
            words = draft.without_marks(code)
            self._pieces += self._edge, words if self._is_code else draft.as_code(words), self._edge

    def _write_code(self, code: str, language: str) -> None:
        self._write_block(blocks.fenced(code, language) if code.strip() else "")

    def _enter(self, container: Container) -> Ending:
        if self._edge != PARAGRAPH or container.depth > MAX_NESTING:
            self._pieces.append(self._edge)
            return self._edge
        self._cut()
        outer, self._container = self._container, container
        return partial(self._leave, outer)

    def _leave(self, outer: Container) -> None:
        self._cut()
        self._container = outer

    def _quotation(self, element: Element) -> Ending:
        return self._enter(self._container.quotation())

    def _list(self, element: Element) -> Ending:
        # A list that stands directly in another is meant as part of the item before it.
        item, parent = self._lists[-1].last_item, element.parent
        is_stray = isinstance(parent, Element) and parent.tag in _LISTS
        leave = self._enter(item) if item and is_stray else self._block(element)
        self._lists.append(blocks.list_of(element))

        def end() -> None:
            self._lists.pop()
            self._end([leave])

        return end

    def _item(self, element: Element) -> Ending:
        owner, marker = self._lists[-1], "- "
        if owner.number is not None:
            number = min(integer(element, "value") or owner.number, _MAX_ITEM_NUMBER)
            owner.number, marker = max(number + owner.step, 0), f"{number}. "
        owner.last_item = self._container.item(marker, owner)
        return self._enter(owner.last_item)

    def _table(self, element: Element) -> Ending | None:
        if self._edge == PARAGRAPH:
            if cells := numbered_code(element):
                self._write_numbered_code(element, cells)
                return None
            if grid := blocks.data_grid(element, self._listings):
                self._cells.update(dict.fromkeys(chain.from_iterable(grid.rows), ""))
                self._block(element)
                return partial(self._end_table, grid)
        return self._block(element)

    def _write_numbered_code(self, table: Element, cells: list[Element]) -> None:
        for title in table.select("caption, tr > :only-child"):
            self._pieces.append(f"{PARAGRAPH}{draft.without_marks(visible_text(title))}")
        language = language_of(cells[0].select_one("pre") or cells[0]) or language_of(table)
        self._write_code("\n".join(map(code_of, cells)), language)

    def _end_table(self, grid: Grid) -> None:
        self._cut()
        cells = self._cells  # a reference to the writer would keep the page until a collection
        self._cut(lambda _: blocks.table(grid, cells))

    def _cell(self, element: Element) -> Ending:
        if self._edge != PARAGRAPH or element not in self._cells:
            return self._block(element)
        # A break in a header only wraps its words.
        edge = ITEM if element.tag == "td" else SPACE
        return self._one_line(edge, partial(self._cells.__setitem__, element))


def _for_each(tags: Iterable[str], opener: Opener) -> dict[str, Opener]:
    return dict.fromkeys(tags, opener)


# The openers of the others need no more than their tags.
_NEED_LAYOUT = tuple(SPECIAL - {"img", "script", "style"})
_IN_LINE: Final[tuple[Box, ...]] = ("inline", "atom", "break")
_OPENERS: dict[str, Opener] = {
    **_for_each((tag for tag, box in BOXES.items() if box not in _IN_LINE), _Writer._block),
    **_for_each((tag for tag, box in BOXES.items() if box == "none"), _Writer._unseen),
    **_for_each(("b", "strong"), _Writer._bold),
    **_for_each(("em", "i"), _Writer._italic),
    **_for_each(STRUCK_TAGS, _Writer._struck),
    **_for_each(("code", "samp", "tt"), _Writer._code),
    **{tag: partial(_Writer._script, script=script) for tag, script in SCRIPTS.items()},
    **_for_each(PLAYERS, _Writer._player),
    **_for_each(("select", "svg"), _Writer._drawing),
    **_for_each(_HEADINGS, _Writer._heading),
    **_for_each(PREFORMATTED, _Writer._listing),
    **_for_each(_LISTS, _Writer._list),
    **_for_each(("td", "th"), _Writer._cell),
    **_for_each(("button", "label", "marquee"), _Writer._control),
    "a": _Writer._link,
    "blockquote": _Writer._quotation,
    "br": _Writer._break,
    "hr": _Writer._rule,
    "img": _Writer._image,
    "input": _Writer._tick,
    "kbd": _Writer._key,
    "li": _Writer._item,
    "table": _Writer._table,
}
