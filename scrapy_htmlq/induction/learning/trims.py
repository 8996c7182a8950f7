"""The ways to take a value out of the text around it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

from scrapy_htmlq.induction.learning import weights
from scrapy_htmlq.induction.learning.likeness import has_digit, has_letter
from scrapy_htmlq.induction.wrappers.number_forms import has_currency, written_numbers
from scrapy_htmlq.induction.wrappers.trim import LONGEST_MASK, SEPARATOR_AT_EDGE, Trim

SEPARATORS = (*(f" {sign} " for sign in "|·•-–—/"), "; ", ", ", *"|;,/·•>›»")
_REACH = 40
_TOKEN = re.compile(r"\w+|[^\w\s]+ ?")
_MOST_WORDS = 5
_MOST_TRIMS = 8

_Cut = tuple[dict[str, Any], float]  # members of Trim, and their cost


def trims_around(text: str, start: int, end: int, base: Trim) -> list[tuple[Trim, float]]:
    """Trims that leave `text[start:end]`. Which holds on other pages is for those to show."""
    around = len(text) - (end - start)
    if not around:
        return [(base, 0.0)]
    if base.number:
        cuts = list(_number_cuts(text, start, base, is_near=around < 15))
    else:
        sides = product(_leads(text, start), _trails(text, start, end))
        cuts = [(lead | trail, one + other) for (lead, one), (trail, other) in sides]
    cuts = sorted(cuts, key=lambda cut: cut[1])[:_MOST_TRIMS]
    # A value in running text is more often a coincidence than one beside a label or a unit.
    doubt = min(weights.OF_DATA, around / 120) + weights.SOUND
    cuts += _counted_cuts(text, start, end, bool(base.number))
    return [(replace(base, **members), doubt + cost) for members, cost in cuts]


def _number_cuts(text: str, start: int, base: Trim, is_near: bool) -> Iterator[_Cut]:
    """A rule reads the first number, so only what leads up to it needs cutting."""
    earlier = written_numbers(text[:start], base.decimal)
    is_first = not any(number.is_money or not base.money for number in earlier)
    if is_first:
        yield {}, 0.0 if is_near else weights.BRITTLE
    if not (is_first and is_near) or has_letter(text[:start]):
        for lead, cost in _leads(text, start):
            yield lead | {"money": base.money and not has_currency("".join(lead.values()))}, cost


def _counted_cuts(text: str, start: int, end: int, is_number: bool) -> Iterator[_Cut]:
    """Cuts that go by the value's own form or by its turn, and not by what stands beside it."""
    value, mask = text[start:end], re.sub("[0-9]", "9", text[start:end])
    mark = next((mark for mark in (*SEPARATORS, " ") if text.endswith(mark, 0, start)), None)
    if mark and text[end : end + len(mark)] in (mark, "") and mark not in value:
        yield {"split": mark, "part": text.count(mark, 0, start) + 1}, _cost(mark) + weights.LOOSE
    if is_number:
        return
    if SEPARATOR_AT_EDGE.sub("", text) == value:
        yield {"strip": True}, weights.SOUND
    is_figure = not has_letter(mask) and not has_currency(mask)
    if is_figure and mask.count("9") >= 4 and len(mask) <= LONGEST_MASK:
        yield {"like": mask}, weights.BRITTLE
    is_at_edge = {text[max(0, start - 1) : start], text[end : end + 1]} == {"", " "}
    if is_at_edge and has_digit(value) and (count := len(value.split())) <= _MOST_WORDS:
        yield {"words": -count if start else count}, weights.CHANCE


def _leads(text: str, start: int) -> Iterator[_Cut]:
    if not start:
        yield {}, 0.0
    tokens = _TOKEN.finditer(text, max(0, start - _REACH), start)
    edges = [token.start() for token in tokens][-3:]
    edges += [start - 1] * text.endswith(" ", 0, start) + [0] * (0 < start <= _REACH)
    # A separator with its space is likelier to be the template's than one without.
    edges += [n - 1 for n in edges if n and text[n - 1] == " " and not has_letter(text[n:start])]
    for edge in dict.fromkeys(edges):
        mark = text[edge:start]
        cost = _cost(mark) - (weights.FAIR if edge == 0 and mark.rstrip().endswith(":") else 0)
        if text.find(mark) == edge:
            yield {"after": mark.strip() if has_letter(mark) else mark}, cost
        if text.rfind(mark) == edge and (text.find(mark) < edge or not has_letter(mark)):
            yield {"after_last": mark}, cost + weights.WEAK


def _trails(text: str, start: int, end: int) -> Iterator[_Cut]:
    if end == len(text):
        yield {}, 0.0
        return
    edges = [token.end() for token in _TOKEN.finditer(text, end, end + _REACH)][:2]
    for mark in dict.fromkeys(text[end:edge] for edge in (*edges, end + 1)):
        if text.find(mark, start) == end:
            yield {"before": mark}, _cost(mark)
        if text.rfind(mark) == end:
            yield {"before_last": mark}, _cost(mark) + weights.FIRM


def _cost(mark: str) -> float:
    if not mark.strip():
        return weights.CHANCE
    if has_digit(mark) or mark in ("'", "’"):  # the next value may hold an apostrophe
        return weights.CHANCE
    if has_letter(mark):  # beside a separator, the word is another value's
        return weights.BRITTLE if set(mark) & set("|·•") else weights.WEAK + weights.FIRM
    return weights.WEAK + weights.FIRM / 2 * (2 * len(mark.strip()) - len(mark) - 1)
