"""A draft of Markdown: a page's text as it is, with control characters where markup belongs.

Spaces are collapsed and text is escaped in a few passes over the whole draft, which is several
times faster than doing so for each text node.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache, partial
from urllib.parse import quote

from scrapy_htmlq.dom.content.cells import joined_items

CUT = "\x01"  # between two parts, each of which becomes blocks in its own way
RAW = "\x02"  # at both ends of what is Markdown already
CODE = "\x03"  # at both ends of a code span
# These three are whitespace to Python, so str.strip() takes them from the ends of a text.
PARAGRAPH, ITEM, BREAK = "\x1d", "\x1e", "\x1f"
SPACE = "\f"  # one that stays at the edge of a button or the like
# What opens and closes each emphasis. An inner one stands in one of the other kind.
ITALIC, BOLD, INNER_ITALIC, INNER_BOLD = "\x04\x05", "\x06\x07", "\x0e\x0f", "\x10\x11"
STRUCK = "\x12\x13"
_STAR, _TILDE = "\x14", "\x15"  # the markup that emphases become, safe from being escaped

_GAPS = f" \n{CUT}"
_LINK_START = f"{RAW}[{RAW}"
_EMPHASES = ITALIC + BOLD + INNER_ITALIC + INNER_BOLD
_MARKUP = RAW + CODE + STRUCK + _STAR + _TILDE  # each is written as punctuation
_MARKS = CUT + PARAGRAPH + ITEM + BREAK + _EMPHASES + _MARKUP
_WITHOUT_MARKS = {ord(mark): " " if mark.isspace() else None for mark in _MARKS}
_STARS = {ITALIC[0]: _STAR, INNER_ITALIC[0]: _STAR, BOLD[0]: _STAR * 2, INNER_BOLD[0]: _STAR * 2}

# Each pattern starts with a literal, for which the search is fast.
_SPACE_RUN = re.compile("  +")
_BLANK_LINE = re.compile(rf"{BREAK}\s*{BREAK}")
_ENTITY_START = r"&(?=#?\w++;)"
_ALWAYS_MARKUP = "\\`*[]~"
_SOMETIMES_MARKUP = {
    "_": re.compile(r"_(?:(?<![^\W_]_)|(?![^\W_]))"),
    "<": re.compile("<(?! )"),
    "&": re.compile(_ENTITY_START),
    "$": re.compile(rf"\$(?=\$|[^\s$][^$\n{CUT}]*+(?<=\S)\$(?!\d))"),  # as a formula starts
}
_BANG_BEFORE_LINK = re.compile(rf"!{RAW}\[")
_URL_MARKUP = re.compile(rf"[\\()]|{_ENTITY_START}")
_NOT_IN_URL = re.compile(r"[\0- <>\x7f]")
_NOT_PLAIN_URL = re.compile(r"[\0- <>\x7f\\();]")
_BACKTICKS = re.compile("`+")
_BLOCK_EDGE = re.compile(rf"({CUT}|{PARAGRAPH}|{_BLANK_LINE.pattern})")
_NOT_CODE = re.compile(f"({RAW}[^{RAW}]*{RAW}|[{_MARKS}])")
_STRUCK = re.compile(f"{STRUCK[0]}([^{STRUCK[1]}]*){STRUCK[1]}")

# Their groups are the opening mark, the content, and the character that follows.
_EMPHASIS_PATTERNS = {
    marks: re.compile(f"({marks[0]})([^{marks[1]}]*).(?=[{_EMPHASES}]*(.))", re.DOTALL)
    for marks in (ITALIC, BOLD, INNER_ITALIC, INNER_BOLD)
}
# Most stand between spaces or punctuation, where any reader sees them.
_APART = f"[{_GAPS}{RAW}{CODE}().,:;]"
_SIMPLE_EMPHASES = {
    marks: re.compile(f"{marks[0]}(?<={_APART}.)([^{_EMPHASES}]++){marks[1]}(?={_APART})")
    for marks in (ITALIC, BOLD)
}
# A search for these is faster than str.replace().
_TOUCHING = {marks: re.compile(marks[::-1]) for marks in (*_EMPHASIS_PATTERNS, STRUCK)}


def has_marks(text: str) -> bool:
    return any(map(text.__contains__, _MARKS))


def without_marks(text: str) -> str:
    """A page's own control characters must not pass for ours."""
    return text if text.isprintable() else text.translate(_WITHOUT_MARKS)


def enclosed(draft: str, opening: str, closing: str) -> str:
    """Put markup around the words of each block of a draft. Spaces at their ends stay outside."""
    words = draft.strip()
    if CUT in words or PARAGRAPH in words or (BREAK in words and _BLANK_LINE.search(words)):
        pieces = _BLOCK_EDGE.split(draft)
        pieces[::2] = [enclosed(piece, opening, closing) for piece in pieces[::2]]
        return "".join(pieces)
    if not words:
        return draft
    marked = f"{opening}{words}{closing}"
    return marked if words == draft else draft.replace(words, marked, 1)


def as_link(draft: str, destination: str) -> str:
    if "]" in draft:
        # Even in code, "]:" would turn a link into the definition of one.
        if "]:" in text_of(draft):
            draft = draft.replace(CODE, "")
        if _LINK_START in draft:  # links cannot nest, and a click follows the inner one
            pieces = _BLOCK_EDGE.split(draft)
            pieces[::2] = [
                piece if _LINK_START in piece else as_link(piece, destination)
                for piece in pieces[::2]
            ]
            return "".join(pieces)
    return enclosed(draft, _LINK_START, f"{RAW}]({destination}){RAW}")


def plain_link(words: str, destination: str) -> str:
    """The same, faster, for text that has no marks, and no spaces at its ends."""
    return f"{_LINK_START}{words}{RAW}]({destination}){RAW}"


def as_code(draft: str) -> str:
    """Set the text as code, around any links and pictures in it."""
    if draft.isprintable():
        return enclosed(draft, CODE, CODE)
    pieces = _NOT_CODE.split(draft)
    if RAW not in draft or "]:" not in "".join(pieces[::2]):
        pieces[::2] = [piece and enclosed(piece, CODE, CODE) for piece in pieces[::2]]
    return "".join(pieces)


def as_image(description: str, destination: str) -> str:
    return f"{RAW}![{_as_description(description)}]({destination}){RAW}"


@lru_cache(maxsize=64)  # icons repeat
def _as_description(text: str) -> str:
    return _escaped(without_marks(text).strip())


def as_destination(url: str) -> str:
    if _NOT_PLAIN_URL.search(url):
        return _URL_MARKUP.sub(r"\\\g<0>", _NOT_IN_URL.sub(lambda found: quote(found[0]), url))
    return url


def changed_text(draft: str, change: Callable[[str], str]) -> str:
    """Change the page's own text in a draft, and leave the markup."""
    pieces = _NOT_CODE.split(draft)
    pieces[::2] = map(change, pieces[::2])
    return "".join(pieces)


def text_of(draft: str) -> str:
    return _NOT_CODE.sub("", draft).strip()


def code_span(code: str) -> str:
    ticks, pad = backticks_around(code, 1), " " if "`" in (code[0], code[-1]) else ""
    return f"{ticks}{pad}{code}{pad}{ticks}"


def backticks_around(code: str, at_least: int) -> str:
    longest = max(map(len, _BACKTICKS.findall(code))) if "`" in code else 0
    return "`" * max(longest + 1, at_least)


def finished_parts(draft: str) -> list[str]:
    """The Markdown of each part between two cuts, with a blank line between its paragraphs."""
    draft = f"{CUT}{_collapsed(draft)}{CUT}"
    for marks, pattern in _TOUCHING.items():
        if marks[0] in draft:
            draft = pattern.sub("", draft)  # two that touch are one
    for marks, simple in _SIMPLE_EMPHASES.items():
        if marks[0] in draft:
            draft = _STARS[marks[0]].join(simple.split(draft))
        if marks[0] in draft:
            draft = _EMPHASIS_PATTERNS[marks].sub(_emphasised, draft)
    if STRUCK[0] in draft:
        draft = _STRUCK.sub(_struck, draft.replace(STRUCK[::-1], " ".join(STRUCK[::-1])))
    if CODE in draft:
        draft = _with_code_spans(draft)
    if "$" in draft:  # two formulas that touch would read as the start of a displayed one
        draft = draft.replace(f"${RAW}{RAW}$", f"${RAW} {RAW}$")
    if "!" in draft:
        draft = f"{RAW}\\![".join(_BANG_BEFORE_LINK.split(draft))  # or that would be an image
    pieces = draft.split(RAW)
    text = _escaped(RAW.join(pieces[::2]))
    pieces[::2] = _replaced(_replaced(text, _STAR, "*"), _TILDE, "~").split(RAW)
    return "".join(pieces).split(CUT)[1:-1]


def _collapsed(draft: str) -> str:
    """One space for each run of them, none at the ends of lines, and the lines' real ends."""
    draft = CUT.join(map(str.strip, draft.split(CUT)))
    if BREAK in draft:
        draft = _BLANK_LINE.sub(PARAGRAPH, draft)
    for mark in (PARAGRAPH, BREAK):
        if mark in draft:
            draft = mark.join(filter(None, map(str.strip, draft.split(mark))))
    if ITEM in draft:
        draft = joined_items(draft.split(ITEM), ignoring=_EMPHASES)
    for space in f"\n\t\r\v{SPACE}":
        draft = _replaced(draft, space, " ")
    draft = _replaced(_SPACE_RUN.sub(" ", draft), PARAGRAPH, "\n\n")
    return _replaced(draft, BREAK, "  \n")


def _emphasised(found: re.Match[str], is_inner: bool = False) -> str:
    """An emphasis that CommonMark would not read as this one is left out."""
    mark, content, after = found.groups()
    before = found.string[found.start() - 1]
    words = content.strip(_EMPHASES)
    has_inner = INNER_ITALIC[0] in content or INNER_BOLD[0] in content
    if (
        before in _EMPHASES
        or before == _STAR
        or not _flanks(words[0], before, is_inner)
        or not _flanks(words[-1], after, is_inner)
    ):
        return content.translate(dict.fromkeys(map(ord, _EMPHASES))) if has_inner else content
    if has_inner:
        inner = partial(_emphasised, is_inner=True)
        pattern = _EMPHASIS_PATTERNS[INNER_BOLD if mark == ITALIC[0] else INNER_ITALIC]
        content = pattern.sub(inner, f"{before}{content}{after}")[1:-1]
    return f"{_STARS[mark]}{content}{_STARS[mark]}"


def _struck(found: re.Match[str]) -> str:
    """It changes the meaning, so it is never left out: a space makes room where that is needed."""
    content, draft = found[1], found.string
    before = "" if _flanks(content[0], draft[found.start() - 1]) else " "
    after = "" if _flanks(content[-1], draft[found.end()]) else " "
    return f"{before}{_TILDE * 2}{content}{_TILDE * 2}{after}"


def _flanks(inside: str, outside: str, one_way: bool = False) -> bool:
    """Whether a delimiter between the two faces inside, and with `one_way` only inside."""
    if outside in _GAPS or unicodedata.category(outside) == "Zs":
        return True
    if one_way:
        return _is_punctuation(outside) and not _is_punctuation(inside)
    return not _is_punctuation(inside) or _is_punctuation(outside)


@lru_cache(maxsize=512)
def _is_punctuation(character: str) -> bool:
    return character in _MARKUP or unicodedata.category(character)[0] in "PS"


def _with_code_spans(draft: str) -> str:
    pieces = draft.split(CODE)
    if "" in pieces:  # spans must not touch, so they merge
        pieces = draft.replace(CODE * 2, "").split(CODE)
    pieces[1::2] = [code_span(code) if "`" in code else f"`{code}`" for code in pieces[1::2]]
    return RAW.join(pieces)


def _escaped(text: str) -> str:
    for character in _ALWAYS_MARKUP:
        text = _replaced(text, character, f"\\{character}")
    for character, pattern in _SOMETIMES_MARKUP.items():
        if character in text:
            text = f"\\{character}".join(pattern.split(text))
    return text


def _replaced(text: str, character: str, new: str) -> str:
    """Looking for a character is many times faster than replacing none."""
    return text.replace(character, new) if character in text else text
