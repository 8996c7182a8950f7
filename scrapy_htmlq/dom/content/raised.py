"""Superscripts and subscripts in plain text, where 2³¹ must not become 231."""

from __future__ import annotations

import re
from typing import NamedTuple

_WITH_OWN_FORM = "0123456789+-−–=()"
_ALL_HAVE_OWN_FORM = re.compile(rf"[\s{re.escape(_WITH_OWN_FORM)}]+")
# A mark such as [1], † or ® joins no word, and the ending of an ordinal is meant to.
_STANDS_APART = re.compile(r"st|nd|rd|th|er|re|ème|(?:\[[^][]*\]|[^\w+\-−–])*+")


class Script(NamedTuple):
    """How to write one of the two: by Unicode's characters, or else after a sign, in brackets."""

    forms: dict[int, int]
    opening: str
    closing: str = ")"

    def in_own_form(self, text: str) -> str:
        return text.translate(self.forms)

    def written(self, text: str) -> str:
        if stands_apart(text):
            return text
        if has_own_form(text):
            return self.in_own_form(text)
        return f"{self.opening}{text}{self.closing}"


SCRIPTS = {
    "sup": Script(str.maketrans(_WITH_OWN_FORM, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾"), "^("),
    "sub": Script(str.maketrans(_WITH_OWN_FORM, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎"), "_("),
}


def stands_apart(text: str) -> bool:
    return _STANDS_APART.fullmatch(text) is not None


def has_own_form(text: str) -> bool:
    return _ALL_HAVE_OWN_FORM.fullmatch(text) is not None
