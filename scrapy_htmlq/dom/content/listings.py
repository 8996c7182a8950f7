"""Code as its author wrote it: line by line, without the numbers that a highlighter adds."""

from __future__ import annotations

import re
from copy import deepcopy
from itertools import islice, pairwise

from turbohtml import Element

from scrapy_htmlq.dom.content.layout import PREFORMATTED, Box, keeps_spaces, read
from scrapy_htmlq.dom.content.raised import SCRIPTS, struck
from scrapy_htmlq.dom.content.style import is_struck

_LANGUAGE = re.compile(r"(?:^|\s)(?:language-|lang-|highlight-(?:source-)?|brush: ?)([\w+#.-]+)")
_NO_LANGUAGE = ("default", "none", "plaintext")
_GUTTER = """[class*=lineno i], [class*=linenum i], [class*=line-num i], [class*=line_num i],
    [class*=gutter i], .ln, .lnt, .lnr, .line-no, .blob-num, .hljs-ln-numbers"""
# Code can have these too, so they mark a gutter only if they count, from the very start.
_MAYBE_GUTTER = "[style*=user-select], [style*=padding-right], [aria-hidden=true], [data-nosnippet]"
_NUMBERS = re.compile(r"(?:\s*+\d++[.:|]?)*+\s*+")
_NUMBER = re.compile("[0-9]{1,9}")
_LINE = ".line, .code-line, .token-line, [data-line]"
_BLOCK_LINE = "div > div:not(:has(div))"
# Code that is set without a pre: Doxygen's, SyntaxHighlighter's, and Confluence's.
MAYBE_LISTING = "div.fragment, td.code > div.container, code[style*=white-space]"
_TOOLTIP = "div.ttc"  # Doxygen's, which stand after the lines
# Without these, the text of a listing is its code.
_MORE_THAN_COLOUR = f""":not(span,a,code,b,i,em,strong,var), [hidden], [style], [aria-hidden],
    [data-nosnippet], {_LINE}, {_GUTTER}"""
_LINE_END = re.compile(r"\r\n?")


def is_listing(element: Element) -> bool:
    """Whether it is a block of code, though no `pre`."""
    if not element.matches(MAYBE_LISTING):
        return False
    if element.tag != "code":
        return element.select_one("div.line") is not None
    has_lines = "\n" in element.text.strip() or element.select_one("br") is not None
    return has_lines and keeps_spaces(element)


def code_of(listing: Element) -> str:
    """The code in a listing, or in a table that has a row for each line."""
    if listing.select_one(_MORE_THAN_COLOUR) is None:
        code = listing.text
    else:
        reader = _Lines()
        read(_without_numbers(listing), reader)
        code = "".join(reader.pieces)
    if listing.tag not in PREFORMATTED:  # elsewhere, it takes no-break spaces to indent
        code = code.replace("\xa0", " ").rstrip("\n")
    return (_LINE_END.sub("\n", code) if "\r" in code else code).removesuffix("\n")


def language_of(listing: Element) -> str:
    """As highlighters name it: on the code, the listing, or one of the two elements around it."""
    for element in (listing.select_one("code"), listing, *islice(listing.ancestors, 2)):
        if isinstance(element, Element):
            named = element.attr("data-lang") or element.attr("data-language")
            found = _LANGUAGE.search(f"lang-{named}" if named else element.attr("class") or "")
            if found and found[1] not in _NO_LANGUAGE:
                return found[1]
    return ""


def numbered_code(table: Element) -> list[Element]:
    """The cells of code, if the table only sets them beside their line numbers."""
    if table.select_one("table") or not table.select_one("pre, code, [class*=code]"):
        return []
    cells = []
    for row in table.iter_elements("tr"):
        match [cell for cell in row if isinstance(cell, Element)]:
            case [numbers, code] if _is_beside_code(numbers, code):
                cells.append(code)
            case [_] if not cells:  # the name of the file
                pass
            case _:
                return []
    return cells


def _is_beside_code(numbers: Element, code: Element) -> bool:
    if not _NUMBERS.fullmatch(numbers.text):
        return False
    if numbers.matches(_GUTTER) or numbers.select_one(_GUTTER):
        return "code" in (code.attr("class") or "") or bool(code.select_one("pre, code"))
    if numbers.select_one("pre") and code.select_one("pre"):
        return _counts(numbers.text)
    lines = [line.text for line in numbers.select(f":scope {_BLOCK_LINE}")]
    return (
        "code" in (code.attr("class") or "")
        and len(lines) == len(code.select(f":scope {_BLOCK_LINE}"))
        and _counts(" ".join(lines))
    )


def _counts(text: str) -> bool:
    """Whether its numbers rise in equal steps, or it is the 1 of a single line."""
    numbers = [int(number) for number in _NUMBER.findall(text)]
    steps = {after - before for before, after in pairwise(numbers)}
    return numbers == [1] or (len(steps) == 1 and min(steps) > 0)


def _without_numbers(listing: Element) -> Element:
    copy = Element("pre", children=[deepcopy(listing)])
    copy.remove(_TOOLTIP)
    for table in copy.select("table"):
        for cell in numbered_code(table):
            for numbers in list(cell.previous_siblings):
                numbers.extract()
    length = len(copy.text.strip())
    for element in copy.select(_GUTTER):
        text = element.text
        # Some highlighters give such a class to the code itself, or to each of its lines.
        if _NUMBERS.fullmatch(text) and len(text.strip()) < length and not element.matches(_LINE):
            element.extract()
    marked = [one for one in copy.select(_MAYBE_GUTTER) if _NUMBERS.fullmatch(one.text)]
    if (
        marked
        and copy.text.startswith(marked[0].text)
        and _counts(" ".join(m.text for m in marked))
    ):
        for element in marked:
            element.extract()
    return copy


class _Lines:
    """Reads code in which lines end with a line break, or are elements, or both."""

    wants_all = True

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self._starts: list[int] = []  # of each open element, in the pieces
        # The outermost of each that is open: its depth, and its start in the pieces.
        self._script: tuple[int, int] | None = None
        self._struck: tuple[int, int] | None = None
        self._has_ended_line = False  # by the edge of an element, which a break may yet follow

    def open(self, box: Box, tag: str, element: Element) -> None:
        if box == "break":
            self.verbatim("\n")
        elif box == "cell" and self._is_in_line():
            self.verbatim("\t")
        elif box in ("block", "float", "paragraph", "row") or element.matches(_LINE):
            self._end_line()
        is_line = box == "row" or element.matches(_LINE)
        self._starts.append(len(self.pieces) if is_line else -1)
        if tag in SCRIPTS:
            self._script = self._script or (len(self._starts), len(self.pieces))
        if is_struck(element):
            self._struck = self._struck or (len(self._starts), len(self.pieces))

    def close(self, box: Box, tag: str) -> None:
        if self._script and self._script[0] == len(self._starts):
            if text := self._take(self._script[1]):
                self.pieces.append(SCRIPTS[tag].written(text, reversed(self.pieces)))
            self._script = None
        if self._struck and self._struck[0] == len(self._starts):
            if text := self._take(self._struck[1]):
                self.pieces.append(struck(text))
            self._struck = None
        if self._starts.pop() == len(self.pieces):  # an empty line
            self.pieces.append("\n")
            self._has_ended_line = True
        elif box in ("block", "float", "paragraph", "row"):
            self._end_line()

    def text(self, text: str) -> None:
        self.verbatim(text)

    def verbatim(self, text: str) -> None:
        if self._has_ended_line:
            text, self._has_ended_line = text.removeprefix("\n"), False
        if text:
            self.pieces.append(text)

    def _take(self, start: int) -> str:
        taken = "".join(self.pieces[start:])
        del self.pieces[start:]
        return taken

    def _is_in_line(self) -> bool:
        return bool(self.pieces) and not self.pieces[-1].endswith("\n")

    def _end_line(self) -> None:
        if self._is_in_line():
            self.pieces.append("\n")
            self._has_ended_line = True
