"""How a value is taken out of a longer text."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from scrapy_htmlq.dom import Node, resolve
from scrapy_htmlq.induction.wrappers.number_forms import JSON_NUMBER, first_number, write_number
from scrapy_htmlq.induction.wrappers.reading import clean

CASES = {"lower": str.lower, "upper": str.upper, "title": str.title}
LONGEST_MASK = 64
_LONGEST_JSON_NUMBER = 40
SEPARATOR_AT_EDGE = re.compile(r"^(?:[,;:|·•] ?|[-–—] )|(?: ?[,;|·•]| [-–—])$")
_DECIMAL = re.compile(r"(0|[1-9][0-9]*)[.,][0-9]{1,2}")


class Found(NamedTuple):
    """A value, and the text that it was converted from."""

    value: Any
    text: str


@dataclass(frozen=True, slots=True)
class Trim:
    """The steps from a text to its values. They apply in this order."""

    without: str = ""  # such as the mark of a footnote
    after: str = ""
    after_last: str = ""
    before: str = ""
    before_last: str = ""
    split: str = ""
    split_last: str = ""  # the " and " of "A, B and C"
    part: int = 0  # which of the parts to keep, from 1
    words: int = 0  # how many to keep, from the end if negative
    strip: bool = False  # take separators off both ends
    like: str = ""
    number: str = ""
    money: bool = False  # the number is the first with a currency sign
    decimal: str = "."
    keep_text: bool = False  # for a field that may hold codes: only "12.50" is a number
    case: str = ""
    url: bool = False

    def apply(self, text: str, context: Node) -> list[Found]:
        """No value if a step finds nothing; several only with `split`."""
        text = text.replace(self.without, "")
        if self.after:
            text = text.partition(self.after)[2]
        if self.after_last:
            _, found, text = text.rpartition(self.after_last)
            text = found and text
        if self.before:
            text, found, _ = text.lstrip().partition(self.before)
            text = found and text
        if self.before_last:
            text = text.rpartition(self.before_last)[0]
        parts = text.split(self.split) if self.split else [text]
        if self.split_last:
            parts[-1:] = f" {parts[-1]}".rsplit(self.split_last, 1)
        if self.part:
            parts = parts[self.part - 1 : self.part]
        return [value for part in parts if (value := self._convert(clean(part), context))]

    def _convert(self, text: str, context: Node) -> Found | None:
        if self.words:
            words = text.split()
            text = " ".join(words[: self.words] if self.words > 0 else words[self.words :])
        if self.strip:
            text = SEPARATOR_AT_EDGE.sub("", text)
        if self.like:
            match = _mask_pattern(self.like).search(text)
            text = match[0] if match else ""
        value: str | None = CASES[self.case](text) if self.case else text
        if self.number and (not self.keep_text or _DECIMAL.fullmatch(text)):
            number = first_number(text, self.decimal, self.money)
            value = number and write_number(number, self.number)
            if value and self.number == JSON_NUMBER:
                kind = float if "." in value else int
                return Found(kind(value), text) if len(value) <= _LONGEST_JSON_NUMBER else None
        if value and self.url:
            value = resolve(value, context.base_url())
        return Found(value, text) if value else None


@lru_cache(maxsize=256)
def _mask_pattern(mask: str) -> re.Pattern[str]:
    """A 9 is any digit. Nothing repeats, so a search takes linear time."""
    return re.compile(rf"(?<![0-9]){re.escape(mask).replace('9', '[0-9]')}(?![0-9])")


WHOLE = Trim()
