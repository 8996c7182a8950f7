"""Whether a page brings anything that earlier ones did not."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from scrapy_htmlq.dom import Node

_WITH_TEXT = "//*[text()[normalize-space()]][not(self::style or ancestor-or-self::a[@href])]"
_MEDIA = "img, source, video, audio, embed, object, image"
# Lazy loaders have no standard, so a picture's address may stand in any attribute.
_OTHER_PICTURES = "//@style | //@*[starts-with(name(), 'data-')]"
_PICTURE_ENDING = re.compile(r"\.(?:avif|gif|jpe?g|png|svg|webp)\b", re.IGNORECASE)
_DRAWINGS = "//@d | //@points"
_STATEMENT_END = re.compile(r"[,;\n{}]")
_TIME, _SHORT_DATE = r"\d\d?:\d\d(?::\d\d)?", r"\d\d?[./]\d\d?[./]\d\d(?!\d)"
_WORD = re.compile(rf"{_TIME}|{_SHORT_DATE}|\d+\.\d+(?![.\d])|[^\W_]+")
_NAME = re.compile(r"[^\W\d]*")
_DIGITS = re.compile(r"\d+\.\d+|\d+")
_FIGURE = re.compile(rf"{_SHORT_DATE}|({_TIME}|{_DIGITS.pattern})")
_YEAR = r"(?:1[5-9]|2[0-4])\d\d"
# What a date or a time is made of: a number below 61, or a year with or without month and day.
_CALENDAR_NUMBER = re.compile(rf"[0-5]?\d|60|{_YEAR}(?:[01]\d(?:[0-3]\d)?)?")
_DAY = re.compile(rf"(?<!\d)({_YEAR})(?:\D{{1,8}}(\d\d?)\D{{1,8}}(\d\d?)|(\d\d)(\d\d))(?!\d)")
_DAYS_NEAR = 7  # a calendar names the days before and after, and the ends of the week
_YEARS_NEAR = 100  # and offers years to choose from
_DAYS_OF_A_GRID = 20  # in a row, at least, in a table of a month
_LONGEST_ID = 7  # digits; a longer number is a timestamp or a session
_REMEMBERED_PIECES = 50_000
_CONTRADICTIONS = 2  # after which a place is no longer taken to change by itself


class Spot(NamedTuple):
    """Where a piece stands on any page of a template: the nth of its kind."""

    kind: str
    number: int


# Which links a page has is known by their kind alone, since their order means little.
_LINKS = Spot("link", 0)

Reading = dict[Spot, list[list[str]]]
"""The words of each piece of a page: a text, a statement of a script, an image or a link."""
Figures = dict[tuple[Spot, int], str]
"""The numbers and times of a page, each the nth of its piece."""


def read(root: Node, links: Iterable[str], files: Iterable[str]) -> Reading:
    """`links` are those that leave the page's family. The text of links does not count."""
    reading: Reading = {_LINKS: [_words(unquote(url)) for url in links]}
    counts: Counter[str] = Counter()
    for kind, text in (*_pieces(root), *(("media", url) for url in files)):
        counts[kind] += 1
        reading[Spot(kind, counts[kind])] = [_words(text)]
    return reading


def _pieces(root: Node) -> Iterator[tuple[str, str]]:
    for element in root.xpath(_WITH_TEXT):
        text = " ".join(element.xpath("text()"))
        if (tag := element.tag()) != "script":
            yield f"{tag}.{element.attr('class') or ''}", text
            continue
        for statement in _STATEMENT_END.split(text):
            if first := _WORD.search(statement):
                yield f"script {_NAME.findall(first[0])[0]}", statement
    for element in root.select(_MEDIA):
        for name, value in element.attrs().items():
            is_address = "src" in name or name == "data" or "/" in value
            yield f"{'media' if is_address else 'label'} {name}", value
    for value in root.xpath(_OTHER_PICTURES):
        if _PICTURE_ENDING.search(value):
            yield "media", value
    for outline in root.xpath(_DRAWINGS):
        yield "media drawing", outline


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


@dataclass(slots=True)
class _Lesson:
    """How many words at each end of a piece stay when its page is loaded again."""

    head: int
    tail: int
    credit: int = _CONTRADICTIONS


class Novelty:
    """Remembers the pieces of one host's pages, without what any two pages differ in."""

    def __init__(self, memory: Memory, host: str) -> None:
        self._memory, self._host = memory, host
        self._lessons: dict[Spot, _Lesson] = {}
        self._last_days_figures: Figures = {}

    def is_new(self, reading: Reading, url: str, *, id_counts: bool) -> bool:
        """A page's own URL is no news, except for its id in a text if `id_counts`."""
        listed, day = _words(unquote(url)), _day_in(url)
        echoes = set(listed)
        ids = [w for w in _words(url.split("/", 3)[3]) if w.isdigit() and not _is_calendar(w)]
        is_id = id_counts and len(ids) == 1 and len(ids[0]) <= _LONGEST_ID
        text_echoes = echoes - set(ids) if is_id else echoes
        pieces, wording = set(), set()
        figures: Figures = {}
        for spot, words in self._lasting(reading):
            if spot.kind.startswith("media"):  # a picture may well be named for its day
                pieces.add(picture := hash((self._host, *words)))
                wording.add(picture)
                continue
            is_text = spot is not _LINKS and not spot.kind.startswith("script ")
            rest = [word for word in words if word not in (text_echoes if is_text else echoes)]
            pieces.add(hash((self._host, *filter(None, map(_undated, rest)))))
            if spot is not _LINKS:
                found = _FIGURE.findall(" ".join(words))
                figures |= {(spot, n): figure for n, figure in enumerate(found) if figure}
                if not (day and found):  # datelines come in too many mixes
                    wording.add(hash(tuple(_DIGITS.sub("", " ".join(rest)).split())))
        has_new_piece = self._memory.add(pieces)
        has_new_wording = self._memory.add({hash((self._host, frozenset(wording)))})
        has_new_figures = self._has_new_figures(figures, listed, day)
        # Filters list the same products in ever new ways, so old pieces in a new mix are news only
        # on the page of a day, or where nothing but the figures has changed.
        if day:
            return has_new_piece or has_new_wording or has_new_figures
        return has_new_piece or (has_new_figures and not has_new_wording)

    def _has_new_figures(self, figures: Figures, url_words: list[str], day: date | None) -> bool:
        own, when = _own_figures(figures, url_words, day), None
        if day:
            last = self._last_days_figures
            own = {place: figure for place, figure in own.items() if figure != last.get(place)}
            self._last_days_figures = figures
            # A small figure has few values, but is news on a day of the year that has not had it.
            when = (day.month, day.day) if own else None
        return self._memory.add({hash((self._host, when, *own.values()))})

    def _lasting(self, reading: Reading) -> Iterator[tuple[Spot, list[str]]]:
        """Each piece without the words that change by themselves."""
        for spot, pieces in reading.items():
            lesson = self._lessons.get(spot)
            for words in pieces:
                if lesson:
                    tail = max(len(words) - lesson.tail, lesson.head)
                    words = words[: lesson.head] + words[tail:]
                yield spot, words

    def compare(self, first: Reading, second: Reading, *, are_far_apart: bool) -> None:
        """Learn from two loads of one URL what changes by itself."""
        for spot, pieces in first.items():
            others = second.get(spot)
            lesson = self._lessons.get(spot)
            if others is None or not pieces:
                continue
            if pieces != others:
                head, tail = (0, 0) if spot is _LINKS else _common_ends(pieces[0], others[0])
                if lesson:
                    head, tail = min(head, lesson.head), min(tail, lesson.tail)
                self._lessons[spot] = _Lesson(head, tail)
            elif lesson and are_far_apart:  # so it was news that came between the loads
                lesson.credit -= 1
                if not lesson.credit:
                    del self._lessons[spot]


class Memory:
    """The most recent digests, in two generations so that it never forgets all at once."""

    def __init__(self) -> None:
        self._young: set[int] = set()
        self._old: set[int] = set()

    def add(self, digests: set[int]) -> bool:
        """Says whether any is new."""
        is_new = bool(digests - self._young - self._old)
        if len(self._young) > _REMEMBERED_PIECES:
            self._old, self._young = self._young, set()
        self._young |= digests
        return is_new


def _day_in(url: str) -> date | None:
    match = _DAY.search(unquote(url.split("/", 3)[3]))
    try:
        return date(*map(int, filter(None, match.groups()))) if match else None
    except ValueError:
        return None


def _own_figures(figures: Figures, url_words: list[str], day: date | None) -> Figures:
    """Those that an empty calendar would not show at that URL."""
    explained = {word.lstrip("0") for word in _DIGITS.findall(" ".join(url_words))}
    if day:
        explained |= {str(number).lstrip("0") for number in _numbers_around(day)}
    times = [figure for figure in figures.values() if ":" in figure]
    if len(times) == 1:
        explained.add(times[0].lstrip("0"))  # the clock
    grid = _month_grid_in(list(figures.values()))
    return {
        place: figure
        for index, (place, figure) in enumerate(figures.items())
        if not (index in grid or figure.lstrip("0") in explained or _is_year(figure, day))
    }


def _numbers_around(day: date) -> Iterator[int]:
    for step in range(-_DAYS_NEAR, _DAYS_NEAR + 1):
        near = day + timedelta(step)
        yield from (near.day, near.month, near.year % 100, near.isocalendar().week)
        yield near.timetuple().tm_yday


def _is_year(figure: str, day: date | None) -> bool:
    """With or without month and day."""
    if len(figure) < len("2000") or not _is_calendar(figure):
        return False
    return day is None or abs(int(figure[:4]) - day.year) <= _YEARS_NEAR


def _month_grid_in(figures: list[str]) -> range:
    days = [int(each) if each.isdecimal() and len(each) <= len("31") else -1 for each in figures]
    steps = [i for i, (one, other) in enumerate(pairwise(days)) if 0 < one == other - 1 < 31]
    if len({days[index] for index in steps}) < _DAYS_OF_A_GRID:
        return range(0)
    # Its first and last rows may hold a lone day, and the number of its week.
    return range(steps[0] - 2, steps[-1] + 4)


def _is_calendar(number: str) -> bool:
    return bool(_CALENDAR_NUMBER.fullmatch(number))


def _undated(word: str) -> str:
    if word.isalpha():
        return word
    return _DIGITS.sub(lambda number: "" if _is_calendar(number[0]) else number[0], word)


def _common_ends(one: list[str], other: list[str]) -> tuple[int, int]:
    head = _common_length(one, other)
    return head, _common_length(one[head:][::-1], other[head:][::-1])


def _common_length(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))
