"""What values and names look like."""

from __future__ import annotations

import math
import re
from functools import lru_cache

from scrapy_htmlq.induction.learning import weights
from scrapy_htmlq.induction.wrappers.number_forms import has_currency

_WORD = re.compile(r"[^\W\d_]+|\d+")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LETTERS = re.compile(r"[^\W\d_]+(?:[ '’.&-]+[^\W\d_]+)*")
_DIGITS = re.compile(r"\d+(?:[.,]\d+)*")


def words(text: str, digits: bool = False) -> list[str]:
    """The words of a label or of a name in any style, such as listPrice or list-price."""
    parts = (part.lower() for part in _WORD.findall(_CAMEL.sub(" ", text)))
    return [part for part in parts if digits or (len(part) > 1 and not part.isdigit())]


def has_digit(text: str) -> bool:
    return _DIGITS.search(text) is not None


def has_letter(text: str) -> bool:
    return _LETTERS.search(text) is not None


def is_amount(text: str) -> bool:
    return has_currency(text) and sum(map(str.isdigit, text)) > sum(map(str.isalpha, text))


@lru_cache(maxsize=8192)
def likeness(one: str, other: str) -> float:
    """From 0 to 1: whether two values are the same kind of thing, by their looks."""
    (pattern, digits), (other_pattern, other_digits) = _pattern(one), _pattern(other)
    stretch = abs(math.log((len(one) + 3) / (len(other) + 3)))
    distance = weights.LENGTH * stretch * max(1.0, stretch)
    if pattern == other_pattern:
        return max(0.0, 1 - distance)
    figures = max(digits, other_digits)
    if min(len(one), len(other)) > 25 and figures < weights.PROSE_DIGITS:
        return max(0.0, weights.OTHER_PATTERN - distance)
    signs, other_signs = set(pattern) - set("a9 "), set(other_pattern) - set("a9 ")
    overlap = (len(signs & other_signs) + 1) / (len(signs | other_signs) + 1)
    # Names and titles hold any punctuation, while in figures it is part of the kind.
    distance += (weights.SIGNS + weights.SIGNS_OF_FIGURES * figures) * (1 - overlap)
    return max(0.0, weights.OTHER_PATTERN - distance - weights.DIGITS * abs(digits - other_digits))


@lru_cache(maxsize=8192)
def _pattern(value: str) -> tuple[str, float]:
    """A value with "a" for its words and "9" for its numbers, and its share of digits."""
    value = value[:300].removeprefix("-")
    digits = sum(map(str.isdigit, value)) / max(1, sum(map(str.isalnum, value)))
    return _DIGITS.sub("9", _LETTERS.sub("a", value)), digits
