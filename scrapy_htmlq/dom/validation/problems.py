"""Problems as they are found, at offsets, and the errors with lines that they become."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

_MAX_QUOTED = 60
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class MarkupError:
    """A mistake in a page's markup. Lines and columns count characters from 1."""

    code: str
    message: str
    line: int
    column: int


class Problem(NamedTuple):
    """Each `{}` of the template takes a detail: text from the page, or an offset to point at."""

    offset: int
    code: str
    template: str
    details: tuple[str | int, ...] = ()


class Stop(Exception):
    """The rest of the page goes unchecked."""


class Problems:
    """Collects a page's problems, and stops the scan when there are too many."""

    def __init__(self, limit: int) -> None:
        self.found: list[Problem] = []
        # Reading on past the limit shows which of the first elements are closed after all.
        self.room = limit + 1000

    def add(self, offset: int, code: str, template: str, *details: str | int) -> None:
        self.append(Problem(offset, code, template, details))

    def append(self, problem: Problem) -> None:
        self.found.append(problem)
        self.count()

    def withdraw(self, code: str, offsets: set[int]) -> None:
        """Take back recent problems that the page has since put right."""
        first, kept = min(offsets), []
        while self.found:
            problem = self.found.pop()
            if problem.code == code and problem.offset in offsets:
                self.room += 1
                if problem.offset == first:
                    break
            else:
                kept.append(problem)
        self.found += reversed(kept)

    def count(self) -> None:
        """Count a problem, which may be worded later."""
        self.room -= 1
        if self.room < 0:
            raise Stop


def to_errors(text: str, problems: list[Problem], limit: int) -> list[MarkupError]:
    """The first `limit` problems of a text whose lines end in LF."""
    problems = sorted(problems, key=lambda problem: problem.offset)[: limit + 1]
    if len(problems) > limit:
        template = f"The page has more than {limit:,} markup errors; the rest are not listed."
        problems[limit] = Problem(problems[limit].offset, "too-many-errors", template)
    offsets = {detail for each in problems for detail in each.details if isinstance(detail, int)}
    places = _places(text, offsets.union(problem.offset for problem in problems))
    errors = []
    for offset, code, template, details in problems:
        line, column = places[offset]
        words = (
            _quote(detail) if isinstance(detail, str) else _point(places[detail], line)
            for detail in details
        )
        errors.append(MarkupError(code, template.format(*words), line, column))
    return errors


def _places(text: str, offsets: Iterable[int]) -> dict[int, tuple[int, int]]:
    places = {}
    line, line_start, previous = 1, 0, 0
    for offset in sorted(offsets):
        if breaks := text.count("\n", previous, offset):
            line += breaks
            line_start = text.rindex("\n", previous, offset) + 1
        places[offset] = line, offset - line_start + 1
        previous = offset
    return places


def _point(place: tuple[int, int], from_line: int) -> str:
    line, column = place
    if line == from_line:
        return f"column {column}"
    # In a minified page the line alone says little.
    return f"line {line}" if column <= 120 else f"line {line}, column {column}"


def _quote(text: str) -> str:
    if len(text) > _MAX_QUOTED:
        text = text[:_MAX_QUOTED] + "…"
    return _UNPRINTABLE.sub("\ufffd", text)
