"""What values and names look like."""

from __future__ import annotations

import math
import re
from functools import lru_cache

from scrapy_htmlq.induction.learning.score import weights

_WORD = re.compile(r"[^\W\d_]+|\d+")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LETTERS = re.compile(r"[^\W\d_]+(?:[ '’.&-]+[^\W\d_]+)*")
_DIGITS = re.compile(r"\d+(?:[.,]\d+)*")


def words(text: str, digits: bool = False) -> list[str]:
    """The words of a label or of a name in any style, such as listPrice or list-price."""
    parts = (part.lower() for part in _WORD.findall(_CAMEL.sub(" ", text)))
    return [part for part in parts if digits or (len(part) > 1 and not part.isdigit())]


@lru_cache(maxsize=8192)
def likeness(one: str, other: str) -> float:
    """From 0 to 1: whether two values are the same kind of thing, by their looks."""
    (shape, digits, signs), (other_shape, other_digits, other_signs) = (
        _shape_of(one),
        _shape_of(other),
    )
    stretch = abs(math.log((len(one) + 3) / (len(other) + 3)))
    if shape == other_shape:
        return max(
            weights.LEAST_OF_ONE_PATTERN,
            1
            - weights.LENGTH * stretch
            - weights.MUCH_LENGTH_OF_ONE_PATTERN * max(0.0, stretch - 1),
        )
    if min(len(one), len(other)) > 25 and max(digits, other_digits) < weights.PROSE_DIGITS:
        return (
            weights.OTHER_PATTERN
            - weights.LENGTH * stretch
            - weights.MUCH_LENGTH * max(0.0, stretch - 1)
        )  # prose
    overlap = (len(signs & other_signs) + 1) / (len(signs | other_signs) + 1)
    # Names and titles hold any punctuation, while in figures it is part of the kind.
    strictness = weights.SIGNS + weights.SIGNS_OF_FIGURES * max(digits, other_digits)
    distance = weights.DIGITS * abs(digits - other_digits) + strictness * (1 - overlap)
    return max(
        0.0,
        weights.OTHER_PATTERN
        - distance
        - weights.LENGTH * stretch
        - weights.MUCH_LENGTH * max(0.0, stretch - 1),
    )


@lru_cache(maxsize=8192)
def _shape_of(value: str) -> tuple[str, float, frozenset[str]]:
    value = value[:300].removeprefix("-")
    shape = _DIGITS.sub("9", _LETTERS.sub("a", value))
    digits = sum(map(str.isdigit, value)) / max(1, sum(map(str.isalnum, value)))
    return shape, digits, frozenset(shape) - {"a", "9", " "}
