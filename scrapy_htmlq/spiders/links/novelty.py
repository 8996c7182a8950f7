"""Whether a page brings anything that earlier ones did not."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote

from scrapy_htmlq.dom import Node

_WITH_TEXT = "//*[text()[normalize-space()]][not(self::style or ancestor-or-self::a[@href])]"
_MEDIA = "img, source, video, audio, embed, object"
_ADDRESSES = ("src", "data-src", "srcset", "data")
_STATEMENT_END = re.compile(r"[,;\n{}]")
_WORD = re.compile(r"\d+\.\d+(?![.\d])|[^\W_]+")
_NAME = re.compile(r"[^\W\d]*")
_DIGITS = re.compile(r"\d+\.\d+|\d+")
# What a date or a time is made of: a number below 61, or a year with or without month and day.
_CALENDAR_NUMBER = re.compile(r"[0-5]?\d|60|(?:1[5-9]|2[0-4])\d\d(?:[01]\d(?:[0-3]\d)?)?")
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
        yield "media", " ".join(element.attr(name) or "" for name in _ADDRESSES)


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

    def is_new(self, reading: Reading, url: str, *, id_counts: bool) -> bool:
        """A page's own URL is no news, except for its id in a text if `id_counts`."""
        listed = _words(unquote(url))
        echoes = set(listed)
        ids = [w for w in _words(url.split("/", 3)[3]) if w.isdigit() and not _is_calendar(w)]
        is_id = id_counts and len(ids) == 1 and len(ids[0]) <= _LONGEST_ID
        text_echoes = echoes - set(ids) if is_id else echoes
        digests = set()
        for spot, pieces in reading.items():
            lesson = self._lessons.get(spot)
            is_text = spot is not _LINKS and not spot.kind.startswith("script ")
            for words in pieces:
                if lesson:
                    words = (
                        words[: lesson.head] + words[max(len(words) - lesson.tail, lesson.head) :]
                    )
                if spot.kind != "media":  # a picture may well be named for its day
                    left_out = text_echoes if is_text else echoes
                    words = [_undated(word) for word in words if word not in left_out]
                digests.add(hash((self._host, *filter(None, words))))
        return self._memory.add(digests)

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
