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
from scrapy_htmlq.dom.content.cells import tick_of
from scrapy_htmlq.dom.content.formulas import Formula, formulas
from scrapy_htmlq.dom.content.layout import (
    BOXES,
    PLAIN,
    PREFORMATTED,
    SPACES,
    SPECIAL,
    Box,
    Context,
    Layout,
    takes_room,
)
from scrapy_htmlq.dom.content.listings import code_of, language_of, numbered_code
from scrapy_htmlq.dom.content.markdown_blocks import Container, List
from scrapy_htmlq.dom.content.markdown_draft import BREAK, CODE, CUT, ITEM, PARAGRAPH, RAW, SPACE
from scrapy_htmlq.dom.content.media import picture_sources, player_sources
from scrapy_htmlq.dom.content.raised import SCRIPTS, Script, has_own_form, stands_apart
from scrapy_htmlq.dom.content.style import is_struck
from scrapy_htmlq.dom.content.tables import Grid, integer
from scrapy_htmlq.dom.content.text import visible_text
from scrapy_htmlq.dom.tree import Tree
from scrapy_htmlq.dom.urls import resolve

# Readers drop what is nested deeper: markdown-it at 20 levels, of which a list takes two.
_MAX_NESTING = 9
_MAX_ITEM_NUMBER = 999_999_999

_LISTS = ("dir", "menu", "ol", "ul")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_MORE_THAN_TEXT = ":not(span), [hidden], [style], [popover]"
# The text of the link to each, if it has no title.
_PLAYERS = {"audio": "Audio", "embed": "Embedded", "iframe": "Embedded", "video": "Video"}
# Markdown readers refuse most of these, and would show the link's markup as text.
_REFUSED_SCHEME = re.compile("(?:about|blob|data|file|javascript|vbscript):", re.IGNORECASE)
# Icon fonts draw theirs in Unicode's private area.
_PERMALINK_SIGN = re.compile("[\\s¶#§🔗⚓∞\u200b\ufe0f\ue000-\uf8ff]+")
_PERMALINK_CLASS = re.compile("headerlink|permalink|anchor|hash-link|id_link")
# What a reader that knows no formulas would take for markup.
_MARKUP_IN_TEX = re.compile(r"[`*<\[\]~$|]|\\(?![a-zA-Z])|(?<![^\W_])_|&#?\w+;")

# Is called at an element's end. A string is added to the draft.
Ending = Callable[[], None] | str
# Is called at an element's start, and gives None if it has written the content too.
Opener = Callable[["_Writer", Element], Ending | None]


def markdown(root: Node, tree: Tree, links: bool, images: bool) -> str:
    return _Writer(root, tree, links, images).write()


class _Writer:
    """Walks over what is shown, and writes the draft."""

    def __init__(self, root: Node, tree: Tree, links: bool, images: bool) -> None:
        self._root = root
        self._base, self._encoding = tree.base_url(), tree.encoding
        self._has_links, self._has_images = links, images
        self._layout = Layout(root)
        self._formulas = formulas(root)
        # Most pages have no text that is a formula, or that could pass for a mark of the draft.
        self._takes_text_as_it_is = not (
            any(type(node) is Text for node in self._formulas) or draft.has_marks(root.text)
        )
        self._pieces: list[str] = []
        self._parts: list[tuple[Container, Callable[[str], str | None]]] = []
        self._container = Container()
        self._lists = [List(None)]
        self._cells: dict[Element | None, str] = {}
        self._destinations: dict[str, str | None] = {}
        # What stands at a block's edge: in a heading or a cell, which hold one line, less.
        self._edge = PARAGRAPH
        # What is open. One of the same kind inside it adds nothing.
        self._emphases = ""
        self._is_code = self._is_struck = False
        # These can nest, and each level reads its content again.
        self._link_depth = self._script_depth = 0

    def write(self) -> str:
        root, layout = self._root, self._layout
        ending: Ending | None = ""
        if root in self._formulas:
            self._write_formula(self._formulas[root])
            ending = None
        elif isinstance(root, Element):
            parent = root.parent
            is_listing = root.tag == "code" and isinstance(parent, Element) and parent.tag == "pre"
            if (tag := "pre" if is_listing else root.tag) in _OPENERS and BOXES.get(tag) != "none":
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
        unusual = self._layout.unusual
        unusual.update(self._formulas, self._root.iter_elements(_NEED_LAYOUT))
        unusual.update(self._root.select("img[align]"))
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
                    only = node[0] if len(node) == 1 else None
                    if type(only) is Text and type(ending) is str and direct:
                        add(only.data + ending)
                    else:
                        stack.append((children, context, ending))
                        children = iter(node)
                        break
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
        if box == "none":
            return None
        endings: list[Ending] = []
        if box == "atom":
            endings.append(partial(self._trim, len(self._pieces)))
        elif box not in ("inline", "break"):
            endings.append(self._block(element))
        if (style := element.attr("style")) and is_struck(style):
            endings.append(self._struck(element))
        # What a style sets in the line is no heading, list or table.
        is_demoted = box in _IN_LINE and BOXES.get(tag, "inline") not in _IN_LINE
        if tag in _OPENERS and not is_demoted:
            ending = self._open(tag, element, context)
            if ending is None:
                self._end(endings)
                return None
            endings.append(ending)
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
        text = draft.without_marks(node.data)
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

    def _take(self, start: int) -> str:
        pieces = self._pieces
        taken = "".join(pieces[start:])
        del pieces[start:]
        return taken

    def _plain_words(self, element: Element) -> str | None:
        """The text of an element that holds nothing more, not even spaces at its ends."""
        if self._takes_text_as_it_is and element.select_one(_MORE_THAN_TEXT) is None:
            text = element.text
            if text == text.strip():
                return text
        return None

    # What stands in a line.

    def _unseen(self, element: Element) -> None:
        return None

    def _break(self, element: Element) -> None:
        self._pieces.append(BREAK if self._edge == PARAGRAPH else self._edge)

    def _control(self, element: Element) -> Ending:
        """Buttons or labels that touch, as those of tabs do, are set apart by a stylesheet."""
        before = element.previous_sibling
        if isinstance(before, Element) and before.tag == element.tag:
            self._pieces.append(SPACE)
        return "" if element.tag == "label" else partial(self._trim, len(self._pieces))

    def _trim(self, start: int) -> None:
        """A button or the like ends, whose content has no spaces at its ends."""
        pieces = self._pieces
        while len(pieces) > start and not pieces[-1].strip(SPACES):
            pieces.pop()
        if len(pieces) > start:
            pieces[-1] = pieces[-1].rstrip(SPACES)
            first = next(at for at in range(start, len(pieces)) if pieces[at].strip(SPACES))
            pieces[start : first + 1] = [pieces[first].lstrip(SPACES)]

    def _emphasis(self, element: Element, marks: str, inner_marks: str) -> Ending | None:
        around = self._emphases
        if self._is_code or marks in around:
            return ""
        opening, closing = tuple(inner_marks if around else marks)
        if words := self._plain_words(element):
            self._pieces.append(f"{opening}{words}{closing}")
            return None
        self._emphases += marks
        start = len(self._pieces)

        def end() -> None:
            self._emphases = around
            self._pieces.append(draft.enclosed(self._take(start), opening, closing))

        return end

    def _bold(self, element: Element) -> Ending | None:
        return self._emphasis(element, draft.BOLD, draft.INNER_BOLD)

    def _italic(self, element: Element) -> Ending | None:
        return self._emphasis(element, draft.ITALIC, draft.INNER_ITALIC)

    def _struck(self, element: Element) -> Ending:
        if self._is_struck:
            return ""
        self._is_struck = True
        return partial(self._end_struck, len(self._pieces))

    def _end_struck(self, start: int) -> None:
        self._is_struck = False
        self._pieces.append(draft.enclosed(self._take(start), *draft.STRUCK))

    def _code(self, element: Element) -> Ending | None:
        if self._is_code:
            return ""
        if words := self._plain_words(element):
            self._pieces.append(f"{CODE}{words}{CODE}")
            return None
        return self._open_code()

    def _open_code(self) -> Ending:
        self._is_code = True
        return partial(self._end_code, len(self._pieces))

    def _end_code(self, start: int) -> None:
        self._is_code = False
        self._pieces.append(draft.as_code(self._take(start)))

    def _script(self, element: Element) -> Ending:
        if self._script_depth == _MAX_NESTING:
            return ""
        self._script_depth += 1
        return partial(self._end_script, len(self._pieces), SCRIPTS[element.tag])

    def _end_script(self, start: int, script: Script) -> None:
        self._script_depth -= 1
        content = self._take(start)
        if not stands_apart(text := draft.text_of(content)):
            if has_own_form(text):
                content = draft.changed_text(content, script.in_own_form)
            else:
                content = draft.enclosed(content, script.opening, script.closing)
        self._pieces.append(content)

    def _link(self, element: Element) -> Ending | None:
        reference = element.attr("href")
        if reference is None or self._link_depth == _MAX_NESTING:
            return ""
        if "#" in reference and _is_permalink(element):
            self._pieces.append(" ")
            return None
        if not self._has_links or (destination := self._destination(reference)) is None:
            return ""
        if words := self._plain_words(element):
            self._pieces.append(draft.plain_link(words, destination))
            return None
        self._link_depth += 1
        return partial(self._end_link, len(self._pieces), destination)

    def _end_link(self, start: int, destination: str) -> None:
        self._link_depth -= 1
        self._pieces.append(draft.as_link(self._take(start), destination))

    def _destination(self, reference: str) -> str | None:
        if reference not in self._destinations:
            url = resolve(reference, self._base, self._encoding) or reference.strip()
            is_refused = _REFUSED_SCHEME.match(url)
            self._destinations[reference] = None if is_refused else draft.as_destination(url)
        return self._destinations[reference]

    def _first_destination(self, references: Iterable[str]) -> str | None:
        return next(filter(None, map(self._destination, references)), None)

    def _image(self, element: Element) -> None:
        if self._has_images and (source := self._first_destination(picture_sources(element))):
            self._pieces.append(draft.as_image(element.attr("alt") or "", source))

    def _player(self, element: Element) -> None:
        if source := self._first_destination(player_sources(element)):
            title = draft.without_marks(element.attr("title") or element.attr("aria-label") or "")
            if self._has_links:
                title = draft.as_link(title.strip() or _PLAYERS[element.tag], source)
            self._pieces.append(f"{SPACE}{title}{SPACE}")

    def _input(self, element: Element) -> None:
        # Elsewhere a checkbox is part of a form, or opens a menu.
        if (tick := tick_of(element)) and (
            element.closest("li, td") or element.matches("[disabled]")
        ):
            self._pieces.append(f"{RAW}{tick}{RAW}{SPACE}")

    def _write_formula(self, formula: Formula) -> None:
        if not (tex := draft.without_marks(formula.tex).strip()):
            return
        tex = tex.replace("]:", "] :")  # the same to TeX, but cannot make a link a definition
        is_plain = not _MARKUP_IN_TEX.search(tex)
        if formula.is_displayed and self._edge == PARAGRAPH:
            self._write_block(f"$${tex}$$" if is_plain else blocks.fenced(tex, "math"))
        else:
            self._pieces.append(f"{RAW}${tex if is_plain else draft.code_span(tex)}${RAW}")

    # Blocks.

    def _block(self, element: Element) -> Ending:
        self._pieces.append(self._edge)
        return self._edge

    def _one_line(self, edge: str, make: Callable[[str], str | None]) -> Ending:
        pieces, parts, container = self._pieces, self._parts, self._container
        pieces.append(CUT)
        parts.append((container, blocks.paragraphs))
        self._edge = edge

        def end() -> None:
            self._edge = PARAGRAPH
            pieces.append(CUT)
            parts.append((container, make))

        return end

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
        self._write_code(code_of(element), language_of(element))
        return None

    def _write_code(self, code: str, language: str) -> None:
        self._write_block(blocks.fenced(code, language) if code.strip() else "")

    def _enter(self, container: Container) -> Ending:
        if self._edge != PARAGRAPH or container.depth > _MAX_NESTING:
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
        number = None
        if element.tag == "ol":
            number = 1 if (start := integer(element, "start")) is None else start
        self._lists.append(List(number))

        def end() -> None:
            self._lists.pop()
            self._end([leave])

        return end

    def _item(self, element: Element) -> Ending:
        owner, marker = self._lists[-1], "- "
        if owner.number is not None:
            number = min(integer(element, "value") or owner.number, _MAX_ITEM_NUMBER)
            owner.number, marker = number + 1, f"{number}. "
        owner.last_item = self._container.item(marker, owner)
        return self._enter(owner.last_item)

    def _table(self, element: Element) -> Ending | None:
        if self._edge == PARAGRAPH:
            if cells := numbered_code(element):
                self._write_numbered_code(element, cells)
                return None
            if grid := blocks.data_grid(element):
                self._cells.update(dict.fromkeys(chain.from_iterable(grid.rows), ""))
                self._block(element)
                return partial(self._end_table, grid)
        return self._block(element)

    def _write_numbered_code(self, table: Element, cells: list[Element]) -> None:
        for title in table.select("caption, tr > :only-child"):
            self._pieces.append(f"{PARAGRAPH}{draft.without_marks(visible_text(title))}")
        language = language_of(cells[0].select_one("pre") or cells[0]) or language_of(table)
        # Outside a pre, only no-break spaces can indent.
        self._write_code("\n".join(map(code_of, cells)).replace("\xa0", " "), language)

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
    **_for_each(("del", "s", "strike"), _Writer._struck),
    **_for_each(("code", "kbd", "samp", "tt"), _Writer._code),
    **_for_each(SCRIPTS, _Writer._script),
    **_for_each(_PLAYERS, _Writer._player),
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
    "input": _Writer._input,
    "li": _Writer._item,
    "table": _Writer._table,
}


def _is_permalink(link: Element) -> bool:
    """Whether a link to a fragment is only the sign beside a heading or a term."""
    text = link.text
    if not _PERMALINK_SIGN.fullmatch(text) or link.select_one("img"):
        return False
    if _PERMALINK_CLASS.search(link.attr("class") or ""):
        return True
    return link.closest("h1, h2, h3, h4, h5, h6, dt") is not None
