"""The value of a table's cell: what it shows, on one line."""

from __future__ import annotations

from collections.abc import Iterable
from copy import deepcopy

from turbohtml import Element, Text

from scrapy_htmlq.dom.content.formulas import MAY_BE_FORMULA, formulas
from scrapy_htmlq.dom.content.layout import Box, read, takes_room
from scrapy_htmlq.dom.content.raised import SCRIPTS, struck
from scrapy_htmlq.dom.content.style import STRUCK_TAGS, is_struck
from scrapy_htmlq.dom.content.text import TextWriter, one_line
from scrapy_htmlq.dom.content.ticks import DRAWN_TICK, tick_of

_NOTE = "[role=doc-noteref], a.footnote-reference, a.footnote-ref"
_MORE_THAN_TEXT = f"""sup, sub, li, img, input, [role=img], [style], {", ".join(STRUCK_TAGS)},
    {_NOTE}, {DRAWN_TICK}, {MAY_BE_FORMULA}"""
_NOTE_LINK = "a[href*='#']"
_ENDS_AN_ITEM = tuple(".,:;!?。、，：；！？")
# The parser leaves no NUL in a page's text.
_ITEM, _PICTURE, _STRUCK = "\0i", "\0p", "\0s"
_MAX_MARK_LENGTH = 20  # of a footnote's mark, such as "[note 12]"
_MAX_COMPARED = 200  # characters of a cell's text, with each of its pictures


def value_of(cell: Element) -> str:
    if cell.select_one(_MORE_THAN_TEXT) is None:
        return one_line(cell)
    reader = _Cell()
    read(_with_tex(cell) if cell.select_one(MAY_BE_FORMULA) else cell, reader)
    pieces = reader.result().split(_PICTURE)
    text = "".join(pieces[::2]).replace(_ITEM, " ").replace(_STRUCK, "")
    words = f" {' '.join(text.casefold().split())[:_MAX_COMPARED]} "
    # An icon that only repeats the text, like a country's flag, adds nothing.
    pieces[1::2] = ["" if f" {alt.casefold()} " in words else f" {alt} " for alt in pieces[1::2]]
    items = _with_struck("".join(pieces)).split(_ITEM)
    return " ".join((joined_items(items) or reader.note).split())


def _with_tex(cell: Element) -> Element:
    """A copy in which each formula is text."""
    copy = deepcopy(cell)
    for node, formula in formulas(copy).items():
        is_hidden = isinstance(node, Element) and node.tag != "script" and not takes_room(node)
        if node.parent and not is_hidden:
            before = node.previous_sibling
            gap = " " if isinstance(before, Text) and before.data.endswith("$") else ""
            node.replace_with(Text(formula.tex and f"{gap}${formula.tex}$"))
    return copy


def _with_struck(text: str) -> str:
    pieces = text.split(_STRUCK)
    pieces[1::2] = [_ITEM.join(map(struck, piece.split(_ITEM))) for piece in pieces[1::2]]
    return "".join(pieces)


def joined_items(items: Iterable[str], ignoring: str = "") -> str:
    """Put a semicolon after each item that, but for `ignoring`, has no punctuation of its own."""
    kept = list(filter(None, map(str.strip, items)))
    ended = [item if item.rstrip(ignoring).endswith(_ENDS_AN_ITEM) else f"{item};" for item in kept]
    return " ".join(ended[:-1] + kept[-1:])


def _description(picture: Element) -> str:
    title = picture.select_one(":scope > title")
    return picture.attr("alt") or picture.attr("aria-label") or (title.text if title else "")


class _Cell(TextWriter):
    """Collects a cell's text, and with marks for its items and around what its pictures say."""

    wants_all = True

    def __init__(self) -> None:
        super().__init__()
        self.note = ""  # the mark of a footnote, which is a value only where it is all there is
        self._depth = 0
        # The outermost of each that is open, by its depth.
        self._struck: int | None = None
        self._script: tuple[int, Element] | None = None
        self._script_text: list[str] = []

    def open(self, box: Box, tag: str, element: Element) -> None:
        super().open(box, tag, element)
        self._depth += 1
        if tag == "li":
            self.text(_ITEM)
        if self._struck is None and is_struck(element):
            self._struck = self._depth
            self.text(_STRUCK)
        if tag and (tick := tick_of(element)):
            self._write_picture(tick)
        elif tag == "img" or (tag and element.attr("role") == "img"):
            self._write_picture(_description(element))
        elif not self._script and (tag in SCRIPTS or (tag and element.matches(_NOTE))):
            self._script, self._script_text = (self._depth, element), []

    def close(self, box: Box, tag: str) -> None:
        if self._script and self._script[0] == self._depth:
            element, self._script = self._script[1], None
            self._write_script(element, tag, "".join(self._script_text))
        if self._struck == self._depth:
            self._struck = None
            self.text(_STRUCK)
        if tag == "li":
            self.text(_ITEM)
        self._depth -= 1
        super().close(box, tag)

    def text(self, text: str) -> None:
        (self._script_text.append if self._script else super().text)(text)

    def verbatim(self, text: str) -> None:
        (self._script_text.append if self._script else super().verbatim)(text)

    def _write_picture(self, alt: str) -> None:
        if not self._script and alt.strip():
            self.text(f"{_PICTURE}{alt.strip()}{_PICTURE}")

    def _write_script(self, element: Element, tag: str, text: str) -> None:
        text = _with_struck(text).replace(_ITEM, " ")
        words = text.strip()
        if len(words) <= _MAX_MARK_LENGTH and tag != "sub" and _is_note(element):
            self.note = words
            self.text(text.replace(words, "", 1))
        else:
            before = (item for item in reversed(self._items) if isinstance(item, str))
            self.text(SCRIPTS.get(tag, SCRIPTS["sup"]).written(text, before))


def _is_note(mark: Element) -> bool:
    link = mark.select_one(_NOTE_LINK) or mark.closest(_NOTE_LINK)
    return mark.matches(_NOTE) or (link is not None and len(link.text.strip()) <= len(mark.text))
