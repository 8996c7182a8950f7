"""Superscripts, subscripts and struck words in plain text, where 2³¹ must not become 231."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

_WITH_OWN_FORM = "0123456789+-−–=()"
_ALL_HAVE_OWN_FORM = re.compile(rf"[\s{re.escape(_WITH_OWN_FORM)}]+")
_ORDINAL_ENDINGS = ("st", "nd", "rd", "th", "er", "re", "ème")
_NOTE_MARK = re.compile(r"\[[^][]*\]")
_NO_MARK = re.compile(r"[\w\-–]")
_WORDS_OF_LINE = re.compile(r"\S(?:[^\n]*\S)?")


class Script(NamedTuple):
    """How to write one of the two: by Unicode's characters, or else after a sign, in brackets."""

    is_raised: bool
    forms: dict[int, int]
    opening: str
    closing: str = ")"

    def in_own_form(self, text: str) -> str:
        return text.translate(self.forms)

    def stands_apart(self, text: str, before: Iterable[str]) -> bool:
        """A mark such as [1], † or ® joins no word, and the ending of an ordinal is meant to.

        `before` has the texts that precede it, the nearest first.
        """
        if self.is_raised:
            if text in _ORDINAL_ENDINGS:
                return next(filter(None, map(str.strip, before)), "")[-1:].isdigit()
            text = _NOTE_MARK.sub("", text)
        return not _NO_MARK.search(text) and "Sm" not in map(unicodedata.category, text)

    def written(self, text: str, before: Iterable[str]) -> str:
        """Spaces at its ends stay outside."""
        words = text.strip()
        if self.stands_apart(words, before):
            return text
        if has_own_form(text):
            return self.in_own_form(text)
        return text.replace(words, f"{self.opening}{words}{self.closing}", 1)


SCRIPTS = {
    "sup": Script(True, str.maketrans(_WITH_OWN_FORM, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾"), "^("),
    "sub": Script(False, str.maketrans(_WITH_OWN_FORM, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎"), "_("),
}


def struck(text: str) -> str:
    return _WORDS_OF_LINE.sub(r"~~\g<0>~~", text)


def has_own_form(text: str) -> bool:
    return _ALL_HAVE_OWN_FORM.fullmatch(text) is not None
