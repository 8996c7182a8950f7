"""The queries of a crawl that gave other values than on stock Scrapy, and their report."""

from __future__ import annotations

import logging
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from scrapy import signals

if TYPE_CHECKING:
    from types import FrameType

    from scrapy.crawler import Crawler

logger = logging.getLogger(__name__)

_LIBRARIES = ("scrapy_htmlq", "scrapy", "parsel", "itemloaders", "web_poet", "scrapy_poet")
_EVENT_LOOPS = ("asyncio", "twisted")
_SHOWN_URLS = 10
_SHOWN_VALUES = 3
_SHOWN_CHARACTERS = 60


@dataclass(frozen=True, order=True)
class Query:
    """A call, and the line of the project that made it."""

    file: str
    line: int
    call: str

    @classmethod
    def of_caller(cls, call: str) -> Self:
        """At the project's line that asked, or else at the last library's."""
        frame = sys._getframe(1)
        while frame.f_back and _package(frame) in _LIBRARIES:
            if _package(frame.f_back) in _EVENT_LOOPS:
                break
            frame = frame.f_back
        return cls(frame.f_code.co_filename, frame.f_lineno, call)


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


@dataclass
class _Difference:
    """The first page on which a query differed, a count of such pages, and examples."""

    url: str
    pages: int = 0
    answers: list[tuple[str, str]] = field(default_factory=list)
    """Ours and stock's."""


@dataclass
class ComparedPage:
    """One response's share of the comparison: each query counts once on it."""

    differences: Differences
    url: str
    differing: set[Query] = field(default_factory=set)


class Differences:
    """Collects what differs in one crawl, keeps the stats, and logs the list at the end."""

    def __init__(self, crawler: Crawler) -> None:
        self._stats = crawler.stats
        self._queries: set[Query] = set()
        self._differences: dict[Query, _Difference] = {}
        crawler.signals.connect(self._start, signals.spider_opened)
        crawler.signals.connect(self._report, signals.spider_closed)

    def new_page(self, url: str) -> ComparedPage:
        self._stats.inc_value("htmlq/compare/pages")
        return ComparedPage(self, url)

    def ran(self, query: Query) -> None:
        self._queries.add(query)
        self._stats.set_value("htmlq/compare/queries", len(self._queries))

    def differs(self, page: ComparedPage, query: Query, ours: list[str], stock: list[str]) -> None:
        answers = self._count(page, query).answers
        if not answers:
            answers.append(_excerpts(ours, stock))

    def joined(self, page: ComparedPage, ours: str, stock: str) -> None:
        """Note a call of `urljoin()`, which `follow()` makes too."""
        query = Query.of_caller("urljoin()")
        self.ran(query)
        if ours != stock:
            answers, pair = self._count(page, query).answers, (repr(ours), repr(stock))
            if len(answers) < _SHOWN_URLS and pair not in answers:
                answers.append(pair)

    def _count(self, page: ComparedPage, query: Query) -> _Difference:
        if not page.differing:
            self._stats.inc_value("htmlq/compare/differing_pages")
        if query not in self._differences:
            self._differences[query] = _Difference(page.url)
            self._stats.inc_value("htmlq/compare/differing_queries")
        if query not in page.differing:
            page.differing.add(query)
            self._differences[query].pages += 1
        return self._differences[query]

    def _start(self) -> None:
        for name in ("pages", "queries", "differing_pages", "differing_queries"):
            self._stats.set_value(f"htmlq/compare/{name}", 0)

    def _report(self) -> None:
        total = len(self._queries)
        if not self._differences:
            logger.info("HTMLQ_COMPARE: none of %d queries differs from stock Scrapy", total)
            return
        entries = "".join(
            f"\n\n{query.file}:{query.line}: {query.call}"
            f"\n  on {found.pages} page{'s' * (found.pages != 1)}, such as {found.url}"
            + "".join(f"\n  HTML5: {ours}\n  stock: {stock}" for ours, stock in found.answers)
            for query, found in sorted(self._differences.items())
        )
        logger.warning(
            "HTMLQ_COMPARE: %d of %d queries differ from stock Scrapy%s\n",
            *(len(self._differences), total, entries),
        )


def _excerpts(ours: list[str], stock: list[str]) -> tuple[str, str]:
    """Both lists, shortened around their first difference."""
    first = _first_difference(ours, stock)
    both_have_it = first < min(len(ours), len(stock))
    alike = _first_difference(ours[first], stock[first]) if both_have_it else 0
    start = max(0, alike - _SHOWN_CHARACTERS // 2)

    def excerpt(values: list[str]) -> str:
        shown = values[first : first + _SHOWN_VALUES]
        parts = [_shortened(value, 0 if index else start) for index, value in enumerate(shown)]
        parts = ["..."] * (first > 0) + parts + ["..."] * (len(values) > first + _SHOWN_VALUES)
        return f"{len(values)} value{'s' * (len(values) != 1)} [{', '.join(parts)}]"

    return excerpt(ours), excerpt(stock)


def _first_difference(one: Sequence[str], other: Sequence[str]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _shortened(value: str, start: int) -> str:
    end = start + _SHOWN_CHARACTERS
    return repr("..." * (start > 0) + value[start:end] + "..." * (len(value) > end))
