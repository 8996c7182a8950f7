"""The kind of thing that a text is, so that a field can refuse what has moved into its place."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache

from scrapy_htmlq.induction.wrappers.number_forms import has_currency

SHAPES = ("text", "code", "number", "amount", "date")

_DAY, _YEAR, _MONTH = r"(?:[012]?\d|3[01])", r"(?:19|20)\d\d", r"[^\W\d_]{3,10}\.?"
_TH = r"(?:\.|st|nd|rd|th)?"
_DATE = re.compile(
    rf"(?:{_MONTH},? )?(?:{_DAY}([-/.]){_DAY}\1(?:{_YEAR}|\d\d)|{_YEAR}([-/.]){_DAY}\2{_DAY}"
    rf"|{_MONTH} {_DAY}{_TH},? {_YEAR}|{_DAY}{_TH}[ -]{_MONTH},?[ -]{_YEAR})"
    r"(?:,?[ T]\d\d?:\d\d.{0,16})?"
)
_DIGIT, _LETTER = re.compile(r"\d"), re.compile(r"[^\W\d_]")
_NUMBER = re.compile(r"[-+−]?\d+(?:[.,'’]\d+| \d{3})*")
# By their share of digits, "Room 101" and its like pass both for text and for a code.
_MOST_DIGITS_IN_TEXT = 0.35
_FEWEST_DIGITS_IN_CODE = 0.1
_FEWEST_IN_A_COLUMN = 3
_USUAL_IN_A_COLUMN = 0.1


@lru_cache(maxsize=1024)
def shapes_of(text: str) -> tuple[str, ...]:
    """The shapes that a text passes for, the likeliest first."""
    if not (digits := len(_DIGIT.findall(text))):
        return ("text",)
    if digits > 3 and _DATE.fullmatch(text):
        return ("date",)
    if _NUMBER.fullmatch(text):
        return ("number",)
    share = digits / (digits + len(_LETTER.findall(text)))
    if share > _MOST_DIGITS_IN_TEXT:
        return ("amount",) if has_currency(text) else ("code",)
    if share > _FEWEST_DIGITS_IN_CODE:
        return ("text", "code", "amount") if has_currency(text) else ("text", "code")
    return ("text",)


def is_placeholder(text: str) -> bool:
    """Whether a cell only says that it has no value."""
    return not text.strip("-–—.")


def usual_shapes(texts: Sequence[str], is_column: bool) -> tuple[str, ...]:
    """None if the texts are too few to tell. A column's rare shapes are left out."""
    texts = [text for text in texts if not is_placeholder(text)]
    counts = Counter(shapes_of(text)[0] for text in texts)
    least = _USUAL_IN_A_COLUMN * len(texts) * is_column
    return tuple(s for s in SHAPES if counts[s] > least and len(texts) >= _FEWEST_IN_A_COLUMN)


def misfit(texts: Sequence[str], shapes: Collection[str]) -> str | None:
    """One of a field's texts on a page, if most of them are not of its shapes."""
    odd = [text for text in texts if not any(map(shapes.__contains__, shapes_of(text)))]
    if odd and len(texts) < _FEWEST_IN_A_COLUMN:
        odd = [text for text in odd if _is_out_of_place(text, set(shapes))]
    return odd[0] if 2 * len(odd) > len(texts) else None


def _is_out_of_place(text: str, shapes: set[str]) -> bool:
    """A lone text says little, as a title may be "1984", a size "XL" and a price "Free"."""
    [shape, *_] = shapes_of(text)
    if shape == "text":
        return shapes <= {"code", "date"} and not any(map(str.isdigit, text))
    return shape in ("date", "amount") or (shapes == {"date"} and shape == "code")
