"""The text of one Markdown block: words, emphasis, code, links and images."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple
from urllib.parse import quote

from scrapy_htmlq.dom.content.layout import SPACES

ITALIC, BOLD = 1, 2  # bits, whose sum is also the number of asterisks

# Escaped only where they could mean something. At the end of a text, anything may follow.
_ENTITY_START = r"&(?=#?\w*+(?:;|\Z))"
_MARKUP = re.compile(rf"[\\`*\[\]~]|(?<![^\W_])_|_(?![^\W_])|<(?! )|{_ENTITY_START}")
_BLOCK_START = re.compile(r"^(?:\d{1,9}(?=[.)](?:\s|$))|(?=[-+=>|#]|:-))", re.MULTILINE)
_URL_MARKUP = re.compile(rf"[\\()]|{_ENTITY_START}(?!\w*\Z)")
_NOT_IN_URL = re.compile(r"[\0- <>\x7f]")
_BACKTICKS = re.compile("`+")
_WHITESPACE = re.compile(r"[ \t\n\r\f\v]+")


@dataclass(eq=False)
class Link:
    """One link of the page. Two that lead to the same place are still two."""

    url: str


class Look(NamedTuple):
    """How the text at some place is set."""

    emphasis: int = 0
    link: Link | None = None
    is_code: bool = False


class _Run(NamedTuple):
    """A stretch of one look."""

    kind: Literal["text", "code", "markup"]
    text: str
    emphasis: int
    link: Link | None


class Line:
    """Collects what stands between two block boundaries, and writes it as Markdown."""

    def __init__(self) -> None:
        self._runs: list[_Run] = []
        self._gap: _Run | None = None  # a space or a break that nothing has followed yet
        self._is_gap_loose = False  # whether it is only a space in the text
        self._starts_atom = False

    def add_text(self, text: str, look: Look, keeps_ends: bool = False) -> None:
        words = text.strip()
        self._add_end(text.removesuffix(text.lstrip()), look, keeps_ends)
        if words:
            kind: Literal["code", "text"] = "code" if look.is_code else "text"
            self._add(_Run(kind, _WHITESPACE.sub(" ", words), look.emphasis, look.link))
            self._add_end(text.removeprefix(text.rstrip()), look, keeps_ends)

    def add_image(self, url: str, description: str, look: Look) -> None:
        markup = f"![{_escape(' '.join(description.split()))}]({_destination(url)})"
        self._add(_Run("markup", markup, look.emphasis, look.link))

    def start_atom(self) -> None:
        """A button or the like begins, whose content has no spaces at its ends."""
        self._starts_atom, self._is_gap_loose = True, False

    def end_atom(self) -> None:
        self._starts_atom = False
        if self._is_gap_loose:
            self._gap = None

    def add_space(self, look: Look) -> None:
        self._is_gap_loose = False
        if self._runs and self._gap is None:
            self._gap = _Run("code" if look.is_code else "text", " ", look.emphasis, look.link)

    def add_break(self, look: Look) -> None:
        self._is_gap_loose = False
        if self._runs:
            self._gap = _Run("markup", "  \n", look.emphasis, look.link)

    def ends_in_break(self) -> bool:
        return self._gap is not None and self._gap.kind == "markup"

    def take(self) -> str:
        """The Markdown so far, and a fresh start."""
        runs, self._runs, self._gap = self._runs, [], None
        pieces: list[tuple[str, int]] = []
        for link, group in groupby(runs, lambda run: run.link):
            written = _written(list(group), is_link=link is not None)
            if link is None:
                pieces += written
                continue
            shared = BOLD | ITALIC
            for _, emphasis in written:
                shared &= emphasis
            text = _emphasised([(text, emphasis & ~shared) for text, emphasis in written])
            if pieces and pieces[-1][0].endswith("!"):  # which would make an image of the link
                pieces[-1] = pieces[-1][0][:-1] + r"\!", pieces[-1][1]
            pieces.append((f"[{text}]({_destination(link.url)})", shared))
        return _emphasised(pieces)

    def _add_end(self, space: str, look: Look, is_kept: bool) -> None:
        if space and (is_kept or space.strip(SPACES)):  # a no-break space always stays
            self.add_space(look)
        elif space and self._gap is None and not self._starts_atom:
            self.add_space(look)
            self._is_gap_loose = True

    def _add(self, run: _Run) -> None:
        self._starts_atom = False
        if gap := self._gap:
            # It belongs to a link, an emphasis or code only between two parts of that.
            last = self._runs[-1]
            is_code = gap.kind == last.kind == run.kind == "code" and last.link is run.link
            self._runs.append(
                _Run(
                    gap.kind if is_code or gap.kind == "markup" else "text",
                    gap.text,
                    last.emphasis if last.emphasis == run.emphasis else 0,
                    run.link if last.link is run.link else None,
                )
            )
            self._gap = None
        self._runs.append(run)


def as_paragraph(text: str) -> str:
    """Keep each line from starting a heading, a list, a quotation or a table."""
    return _BLOCK_START.sub(r"\g<0>\\", text)


def backticks_around(code: str, at_least: int) -> str:
    longest = max(map(len, _BACKTICKS.findall(code)), default=0)
    return "`" * max(longest + 1, at_least)


def _written(runs: list[_Run], is_link: bool) -> list[tuple[str, int]]:
    """Markdown for each stretch, with its emphasis. Code spans must not touch, so they merge."""
    pieces = []
    for (kind, _), group in groupby(runs, lambda r: (r.kind, r.kind != "code" and r.emphasis)):
        stretch = list(group)
        text = "".join([run.text for run in stretch])
        # Even in code, "]:" would turn a link into the definition of one.
        if kind == "text" or (kind == "code" and is_link and "]:" in text):
            text = _escape(text)
        elif kind == "code":
            ticks, pad = backticks_around(text, 1), " " if "`" in (text[0], text[-1]) else ""
            text = f"{ticks}{pad}{text}{pad}{ticks}"
        pieces.append((text, stretch[0].emphasis))
    return pieces


def _emphasised(pieces: list[tuple[str, int]]) -> str:
    """Join the pieces. An emphasis that CommonMark would not read as one is left out."""
    stretches = [
        ("".join([text for text, _ in group]), emphasis)
        for emphasis, group in groupby(pieces, lambda piece: piece[1])
    ]
    parts = [""]
    follows_asterisks = False
    for number, (text, emphasis) in enumerate(stretches, 1):
        after = stretches[number][0][0] if number < len(stretches) else " "
        follows_asterisks = bool(
            emphasis
            and not follows_asterisks
            and _may_flank(text[0], parts[-1][-1:] or " ")
            and _may_flank(text[-1], after)
        )
        parts.append(f"{'*' * emphasis}{text}{'*' * emphasis}" if follows_asterisks else text)
    return "".join(parts)


def _may_flank(inside: str, outside: str) -> bool:
    if inside.isspace():
        return False
    return not _is_punctuation(inside) or outside in " \n" or _is_punctuation(outside)


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character)[0] in "PS"


def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _destination(url: str) -> str:
    return _URL_MARKUP.sub(r"\\\g<0>", _NOT_IN_URL.sub(lambda found: quote(found[0]), url))
