"""The ways to take a value out of the text around it."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import replace
from itertools import product

from scrapy_htmlq.induction.learning.score import weights
from scrapy_htmlq.induction.wrappers.number_forms import has_currency, written_numbers
from scrapy_htmlq.induction.wrappers.trim import LONGEST_MASK, Trim

_REACH = 40
_TOKEN = re.compile(r"\w+|[^\w\s]+")
_DIGIT = re.compile("[0-9]")
_LETTER = re.compile(r"[^\W\d_]")
_SEPARATOR = re.compile("[|·•]")
_SIGN_AND_SPACE = re.compile(r"[^\w\s] ")
_BETWEEN_PARTS = (" | ", " · ", " • ", " - ", " – ", " — ", " / ", "; ", ", ", "|", ";", ",", " ")
_MOST_WORDS = 5
_MOST_TRIMS = 8

_Side = tuple[str, str, float]  # the name of Trim's member, its text, and the cost


def trims_around(text: str, start: int, end: int, base: Trim) -> list[tuple[Trim, float]]:
    """Trims that leave `text[start:end]`. Which holds on other pages is for those to show."""
    around = len(text) - (end - start)
    if not around:
        return [(base, 0.0)]
    # A value in running text is more often a coincidence than one beside a label or a unit.
    doubt = min(weights.MOST_IN_RUNNING_TEXT, around / 120) + weights.IN_RUNNING_TEXT
    found = []
    if base.number:
        earlier = written_numbers(text[:start], base.decimal)
        is_first = not any(number.is_money or not base.money for number in earlier)
        sides = [("after", "", 0.0)] if is_first and around < 15 else []
        if _LETTER.search(text, 0, start) or not sides or text[:start].strip()[:1] in tuple("(-–"):
            sides += _leads(text, start)
        sides = sides or [("after", "", weights.LOOSE)] * is_first
        for name, mark, cost in sides:
            trim = replace(base, **{name: mark})  # type: ignore[arg-type]
            is_signless = "Sc" in map(unicodedata.category, mark)
            found.append((replace(trim, money=False) if is_signless else trim, doubt + cost))
    else:
        for lead, trail in product(_leads(text, start), _trails(text, start, end)):
            trim = replace(base, **{lead[0]: lead[1], trail[0]: trail[1]})  # type: ignore[arg-type]
            found.append((trim, doubt + lead[2] + trail[2]))
        mask = _DIGIT.sub("9", text[start:end])
        if (
            mask.count("9") >= 4
            and len(mask) <= LONGEST_MASK
            and not _LETTER.search(mask)
            and not has_currency(mask)
        ):
            found.append(
                (
                    replace(base, like=mask),
                    doubt + (weights.BRITTLE if mask.isdigit() else weights.COUNTED),
                )
            )
    found = sorted(found, key=lambda pair: pair[1])[:_MOST_TRIMS]
    count = len(text[start:end].split())
    is_at_edge = {text[max(0, start - 1) : start], text[end : end + 1]} == {"", " "}
    if is_at_edge and not base.number and count <= _MOST_WORDS and _DIGIT.search(text, start, end):
        found.append(
            (replace(base, words=-count if start else count), doubt + weights.MARK_OF_SPACE)
        )
    between = next((mark for mark in _BETWEEN_PARTS if text.endswith(mark, 0, start)), None)
    if (
        between
        and text[end : end + len(between)] in (between, "")
        and between not in text[start:end]
    ):
        part = text.count(between, 0, start) + 1
        found.append(
            (replace(base, split=between, part=part), doubt + _cost(between) + weights.LOOSE)
        )
    return found


def _leads(text: str, start: int) -> list[_Side]:
    if not start:
        return [("after", "", 0.0)]
    window = max(0, start - _REACH)
    starts = [token.start() for token in _TOKEN.finditer(text, window, start)]
    edges = [*starts[-3:], *([start - 1] if _is_gap(text, start - 1, start - 2) else [])]
    if start > 2 and _SIGN_AND_SPACE.fullmatch(text, start - 2, start) and start - 2 not in edges:
        edges.append(start - 2)
    if not window and 0 not in edges:
        edges.append(0)
    sides = []
    for edge in edges:
        mark = text[edge:start]
        cost = _cost(mark) - (weights.FAIR if edge == 0 and mark.rstrip().endswith(":") else 0)
        if text.find(mark) == edge:
            sides.append(("after", mark.strip() if _LETTER.search(mark) else mark, cost))
        if text.rfind(mark) == edge and (text.find(mark) < edge or not _LETTER.search(mark)):
            sides.append(("after_last", mark, cost + weights.WEAK))
        # A separator is likelier to be the template's than the word before it.
        if not _LETTER.search(mark) and text.find(spaced := f" {mark}") == edge - 1 >= 0:
            sides.append(("after", spaced, cost - weights.FIRM))
    return sides


def _trails(text: str, start: int, end: int) -> list[_Side]:
    if end == len(text):
        return [("before", "", 0.0)]
    ends = [token.end() for token in _TOKEN.finditer(text, end, end + _REACH)]
    edges = [*ends[:2], *([end + 1] if _is_gap(text, end, end + 1) else [])]
    if ends and text[ends[0] : ends[0] + 1] == " ":
        edges[0] += not text[ends[0] - 1].isalnum()
    if text[end] != " " and not text[end].isalnum() and end + 1 not in edges:
        edges.append(end + 1)
    sides = []
    for edge in edges:
        mark = text[end:edge]
        if text.find(mark, start) == end:
            sides.append(("before", mark, _cost(mark)))
        if text.rfind(mark) == end:
            sides.append(("before_last", mark, _cost(mark) + weights.FIRM))
    return sides


def _is_gap(text: str, at: int, beyond: int) -> bool:
    """Whether only a space parts the value from a word; punctuation would be the better mark."""
    return text[at] == " " and text[beyond] not in ":|([-–—"


def _cost(mark: str) -> float:
    if not mark.strip():
        return weights.MARK_OF_SPACE
    if _DIGIT.search(mark) or mark in ("'", "’"):  # the next value may hold an apostrophe
        return weights.MARK_OF_DATA
    if _LETTER.search(mark) and _SEPARATOR.search(mark):
        return weights.BRITTLE  # the word is another value's
    return weights.MARK + weights.FIRM * bool(_LETTER.search(mark))
