"""HTMLQ_COMPARE: run each query on stock Scrapy's tree too, and list those that differ."""

from __future__ import annotations

import logging
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import scrapy
from scrapy import signals
from scrapy.http import HtmlResponse

from scrapy_htmlq.dom.markup import lxml_markup, meaning, plain_attributes
from scrapy_htmlq.plugin.selector import Selector

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

    from scrapy_htmlq.plugin.response import Html5Response

logger = logging.getLogger(__name__)

_LIBRARIES = ("scrapy_htmlq", "scrapy", "parsel", "itemloaders")
_EVENT_LOOPS = ("asyncio", "twisted")
_SHOWN_VALUES = 3
_SHOWN_CHARACTERS = 60


@dataclass(frozen=True, order=True)
class _Query:
    file: str
    line: int
    call: str


@dataclass
class _Difference:
    url: str
    ours: str
    stock: str
    pages: int = 0


class Comparison:
    """The differences of one crawl."""

    def __init__(self, crawler: Crawler) -> None:
        self._stats = crawler.stats
        self._queries: set[_Query] = set()
        self._differences: dict[_Query, _Difference] = {}
        crawler.signals.connect(self._start, signals.spider_opened)
        crawler.signals.connect(self._report, signals.spider_closed)

    def of_response(self, response: Html5Response) -> Selector:
        stock = HtmlResponse(
            response.url, headers=response.headers, body=response.body, encoding=response._encoding
        )
        selector = _ComparingSelector.of_response(response)
        selector._twin = _Twin(scrapy.Selector(stock), _ComparedPage(self, response.url), None)
        self._stats.inc_value("htmlq/compare/pages")
        return selector

    def ran(self, query: _Query) -> None:
        self._queries.add(query)
        self._stats.set_value("htmlq/compare/queries", len(self._queries))

    def differs(
        self, page: _ComparedPage, query: _Query, ours: list[str], stock: list[str]
    ) -> None:
        if query in page.differing:
            return
        if not page.differing:
            self._stats.inc_value("htmlq/compare/differing_pages")
        page.differing.add(query)
        if query not in self._differences:
            self._differences[query] = _Difference(page.url, *_excerpts(ours, stock))
            self._stats.inc_value("htmlq/compare/differing_queries")
        self._differences[query].pages += 1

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
            f"\n  HTML5: {found.ours}\n  stock: {found.stock}"
            for query, found in sorted(self._differences.items())
        )
        logger.warning(
            "HTMLQ_COMPARE: %d of %d queries differ from stock Scrapy%s\n",
            *(len(self._differences), total, entries),
        )


@dataclass
class _ComparedPage:
    comparison: Comparison
    url: str
    differing: set[_Query] = field(default_factory=set)


@dataclass
class _Twin:
    """The same place in stock Scrapy's tree, and the query that found it."""

    selector: Any
    page: _ComparedPage
    query: _Query | None


class _ComparingSelector(Selector):
    """Elements are compared by their start tags, and by their content once that is read."""

    _twin: _Twin | None = None

    def css(self, query: str) -> Any:
        return self._compared(super().css(query), f"css({query!r})", lambda twin: twin.css(query))

    def xpath(self, query: str, namespaces: Mapping[str, str] | None = None, **kwargs: Any) -> Any:
        found = super().xpath(query, namespaces, **kwargs)
        known = {**self.namespaces, **(namespaces or {})}
        call = f"xpath({query!r})"
        return self._compared(found, call, lambda twin: twin.xpath(query, known, **kwargs))

    def get(self) -> Any:
        markup = super().get()
        if (twin := self._twin) and twin.query:
            stock = lxml_markup(twin.selector.root)
            if meaning(markup) != meaning(stock):
                twin.page.comparison.differs(twin.page, twin.query, [markup], [stock])
        return markup

    extract = get

    def drop(self) -> None:
        super().drop()
        if self._twin and self._twin.selector.root.getparent() is not None:
            self._twin.selector.drop()

    def _compared(self, found: Any, call: str, run: Callable[[Any], Any]) -> Any:
        if self._twin is None:
            return found
        page, query = self._twin.page, _Query(*_caller(), call)
        page.comparison.ran(query)
        try:
            stock_found = run(self._twin.selector)
        except ValueError as error:
            stock_found = [scrapy.Selector(root=f"ValueError: {error}", type="html")]
        keys, stock_keys = list(map(_key, found)), list(map(_key, stock_found))
        if keys != stock_keys:
            ours = [Selector.get(selector) for selector in found]
            page.comparison.differs(page, query, ours, [twin.get() for twin in stock_found])

        twins: dict[Any, deque[Any]] = defaultdict(deque)
        for key, twin in zip(stock_keys, stock_found, strict=True):
            twins[key].append(twin)
        for key, selector in zip(keys, found, strict=True):
            if selector._page is not None and twins[key]:
                selector._twin = _Twin(twins[key].popleft(), page, query)
        return found


def _key(selector: Any) -> Any:
    """A value as it is; an element by its name and attributes."""
    is_ours = isinstance(selector, Selector)
    if (selector._page is None) if is_ours else not hasattr(selector.root, "tag"):
        return selector.get()
    if is_ours and (node := selector._node()):
        name = node.tag()
    else:
        name = selector.root.tag if isinstance(selector.root.tag, str) else ""
    return name, frozenset(plain_attributes(selector.attrib.items()).items())


def _caller() -> tuple[str, int]:
    """The project's line that asked, or else the last library's."""
    frame = sys._getframe(1)
    while frame.f_back and _package(frame) in _LIBRARIES:
        if _package(frame.f_back) in _EVENT_LOOPS:
            break
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def _package(frame: Any) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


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
