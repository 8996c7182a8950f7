"""A calendar, whose pages lead on to other dates though they hold nothing."""

from __future__ import annotations

import re
import time
from typing import TYPE_CHECKING
from urllib.parse import unquote

from scrapy_htmlq.spiders.links.traps.limits import path_depth
from scrapy_htmlq.spiders.links.traps.wording import Wording, shown_text
from scrapy_htmlq.spiders.links.urls import host_of

if TYPE_CHECKING:
    from scrapy_htmlq.dom import Node

_YEAR, _MONTH, _DAY = r"[12]\d{3}", r"(?:0[1-9]|1[0-2])", r"(?:[0-2]?\d|3[01])"
_MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DATE = re.compile(
    rf"""
    (?<![a-z]) (?:date|day|week|month|year|yr|ym) \]? [=/] -?\d[\d.-]* (?:/\d\d?\b)*
    | (?<![\da-z]) {_YEAR} [-/_.] (?:{_MONTH}|w\d\d?|{_MONTH_NAME}) (?:[-/_.]{_DAY})? (?!\d)
    | (?<!\d) {_DAY} [-/.] {_DAY} [-/.] {_YEAR} (?!\d)
    | \b y={_YEAR} (?=&.*\b[mw]=\d) | \b [mw]=\d\d? (?=&.*\by={_YEAR}\b)
    """,
    re.VERBOSE,
)
# These could be ids, so they are dates only in a URL that speaks of a calendar.
_BARE_DATE = re.compile(
    rf"(?<!\d)(?:{_YEAR}(?:[-/]\d\d?){{1,2}}|{_YEAR}{_MONTH}(?:\d\d)?|\d{{9,10}}|=(?:{_YEAR}))(?!\d)"
)
_CALENDAR = re.compile(r"\bcal\b|[ck]alend|agenda|schedule")
_SHORT_VALUE = re.compile(rf"=(?:\d\d?|{_YEAR})\b")
# What may follow a date in its path. Anything else names an entry of that date.
_VIEW = re.compile(r"(?:/[a-z]*(?:\.[a-z]+)?/?|\.[a-z]+)?")
_NUMBER = re.compile(r"\d+")
_AMOUNT = re.compile(r"\d+:\d\d:\d\d|\d+(?:\.\d+(?![.\d]))?")
_ANY_YEAR = re.compile(rf"(?<!\d){_YEAR}")
_FIRST_YEAR, _YEARS_AHEAD = 1850, 5
_REMEMBERED_PAGES = 20_000


class Calendars:
    def __init__(self) -> None:
        self._wording = Wording()
        self._contents: set[int] = set()

    def empty_dates(self, page: str, root: Node, urls: list[str]) -> list[str]:
        """A dated page's links to dates, if the page equals an earlier one but for its dates."""
        if not (date := _date_in(page)):
            return []
        dates = {url: found for url in urls if (found := _date_in(url))}
        if not dates:
            return []
        text, entries = shown_text(root), frozenset(url for url in urls if url not in dates)
        year = _ANY_YEAR.search(date)
        if year and not _FIRST_YEAR <= int(year[0]) <= time.gmtime().tm_year + _YEARS_AHEAD:
            # Figures alone make no entry here: they are a counter or a token.
            is_stale = self._wording.is_stale(text, page)
            return list(dates) if self._was_met(entries) and is_stale else []
        numbers = {n.lstrip("0") for n in _NUMBER.findall(" ".join([date, *dates.values()]))}

        def mask(match: re.Match[str]) -> str:
            is_year = not year and _ANY_YEAR.fullmatch(match[0])  # as for ?month=+1
            return "" if is_year or ":" in match[0] or match[0].lstrip("0") in numbers else match[0]

        words = tuple(_AMOUNT.sub(mask, text).split())
        shapes = frozenset(_AMOUNT.sub(mask, unquote(url)) for url in dates)
        return list(dates) if self._was_met((words, entries, shapes)) else []

    def _was_met(self, content: object) -> bool:
        if (digest := hash(content)) in self._contents:
            return True
        if len(self._contents) >= _REMEMBERED_PAGES:
            self._contents.clear()
        self._contents.add(digest)
        return False


def calendar_of(url: str) -> str:
    """What the URLs of one view share, so that empty days do not use up the months' budget."""
    section = _NUMBER.sub("", url.split("/", 4)[3].partition("?")[0])
    numbers = len(_NUMBER.findall(_date_in(url)))
    return f"{host_of(url)}/{section} {path_depth(url)} {numbers}"


def _date_in(url: str) -> str:
    """The parts of a URL that give its date; "" unless it is the page of a date."""
    rest = unquote(url[url.index("/", 8) :]).lower()
    found = list(_DATE.finditer(rest))
    if _CALENDAR.search(rest):
        found += _BARE_DATE.finditer(rest)
    if not found:
        return ""
    after = rest.partition("?")[0][max(match.end() for match in found) :]
    if not _VIEW.fullmatch(after):
        return ""
    return " ".join([*(match[0] for match in found), *_SHORT_VALUE.findall(rest)])
