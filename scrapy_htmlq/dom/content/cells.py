"""The value of a table's cell: what it shows, on one line."""

from __future__ import annotations

from collections.abc import Iterable

from turbohtml import Element

from scrapy_htmlq.dom.content.layout import Box, read
from scrapy_htmlq.dom.content.raised import SCRIPTS
from scrapy_htmlq.dom.content.text import TextWriter, one_line

_NOTE = "[role=doc-noteref], a.footnote-reference, a.footnote-ref"
_MORE_THAN_TEXT = f"sup, sub, li, img, input, [role=img], {_NOTE}"
_NOTE_LINK = "a[href*='#']"
_ENDS_AN_ITEM = tuple(".,:;!?。、，：；！？")
# The parser leaves no NUL in a page's text.
_ITEM, _PICTURE = "\0i", "\0p"
_MAX_MARK_LENGTH = 20  # of a footnote's mark, such as "[note 12]"
_MAX_COMPARED = 200  # characters of a cell's text, with each of its pictures


def value_of(cell: Element) -> str:
    if cell.select_one(_MORE_THAN_TEXT) is None:
        return one_line(cell)
    reader = _Cell()
    read(cell, reader)
    pieces = reader.result().split(_PICTURE)
    words = " ".join("".join(pieces[::2]).replace(_ITEM, " ").casefold().split())
    if words:  # an icon that only repeats the text, like a country's flag, adds nothing
        pieces[1::2] = ["" if _repeats(alt.casefold(), words) else alt for alt in pieces[1::2]]
    pieces[1::2] = [alt and f" {alt} " for alt in pieces[1::2]]
    return " ".join((joined_items("".join(pieces).split(_ITEM)) or reader.note).split())


def _repeats(alt: str, words: str) -> bool:
    return f" {alt} " in f" {words[:_MAX_COMPARED]} " or f" {words} " in f" {alt} "


def joined_items(items: Iterable[str], ignoring: str = "") -> str:
    """Put a semicolon after each item that, but for `ignoring`, has no punctuation of its own."""
    kept = list(filter(None, map(str.strip, items)))
    ended = [item if item.rstrip(ignoring).endswith(_ENDS_AN_ITEM) else f"{item};" for item in kept]
    return " ".join(ended[:-1] + kept[-1:])


def tick_of(element: Element) -> str:
    """A checkbox as a task list writes it; nothing for another `input`."""
    if (element.attr("type") or "").lower() != "checkbox":
        return ""
    return "[ ]" if element.attr("checked") is None else "[x]"


class _Cell(TextWriter):
    """Collects a cell's text, and with marks for its items and around what its pictures say."""

    wants_all = True

    def __init__(self) -> None:
        super().__init__()
        self.note = ""  # the mark of a footnote, which is a value only where it is all there is
        self._depth = 0
        self._script: tuple[int, Element] | None = None  # the outermost that is open
        self._script_text: list[str] = []

    def open(self, box: Box, tag: str, element: Element) -> None:
        super().open(box, tag, element)
        self._depth += 1
        if tag == "li":
            self.text(_ITEM)
        elif tag == "input":
            self._write_picture(tick_of(element))
        elif tag == "img" or (tag and element.attr("role") == "img"):
            self._write_picture(element.attr("alt") or element.attr("aria-label") or "")
        elif not self._script and (tag in SCRIPTS or (tag and element.matches(_NOTE))):
            self._script, self._script_text = (self._depth, element), []

    def close(self, box: Box, tag: str) -> None:
        if self._script and self._script[0] == self._depth:
            element, self._script = self._script[1], None
            self._write_script(element, "".join(self._script_text))
        elif tag == "li":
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

    def _write_script(self, element: Element, text: str) -> None:
        text = text.replace(_ITEM, " ")
        words = text.strip()
        if len(words) <= _MAX_MARK_LENGTH and _is_note(element):
            self.note, written = words, ""
        else:
            written = SCRIPTS.get(element.tag, SCRIPTS["sup"]).written(words)
        self.text(text.replace(words, written, 1))


def _is_note(mark: Element) -> bool:
    if mark.tag == "sub":
        return False
    link = mark.select_one(_NOTE_LINK) or mark.closest(_NOTE_LINK)
    return mark.matches(_NOTE) or (link is not None and len(link.text.strip()) <= len(mark.text))
