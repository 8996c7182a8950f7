"""A Selector that repeats each query on stock Scrapy's tree."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import scrapy
from parsel.utils import extract_regex
from scrapy.http import HtmlResponse

from scrapy_htmlq.dom.parsel.serializing import lxml_markup, meaning, plain_attributes
from scrapy_htmlq.plugin.compare.differences import ComparedPage, Query
from scrapy_htmlq.plugin.internals import given_encoding
from scrapy_htmlq.plugin.selector import Selector

if TYPE_CHECKING:
    from re import Pattern

    from scrapy_htmlq.dom import Node
    from scrapy_htmlq.plugin.parsed import ParsedResponse


@dataclass
class StockMatch:
    """The same place in stock Scrapy's tree, and the query that found it."""

    selector: Any
    page: ComparedPage
    query: Query | None


class ComparingSelector(Selector):
    """Elements are compared by their start tags, and by their content once that is read."""

    _stock: StockMatch | None = None

    @classmethod
    def beside_stock(cls, response: ParsedResponse, page: ComparedPage) -> Self:
        """A response's own selector, paired with the one that stock Scrapy would give it."""
        encoding = given_encoding(response)
        stock = HtmlResponse(
            response.url, headers=response.headers, body=response.body, encoding=encoding
        )
        selector = cls.of_response(response)
        selector._stock = StockMatch(scrapy.Selector(stock), page, None)
        return selector

    def css(self, query: str) -> Any:
        return self._compared(super().css(query), f"css({query!r})", lambda stock: stock.css(query))

    def xpath(self, query: str, namespaces: Mapping[str, str] | None = None, **kwargs: Any) -> Any:
        found = super().xpath(query, namespaces, **kwargs)
        known = {**self.namespaces, **(namespaces or {})}
        call = f"xpath({query!r})"
        return self._compared(found, call, lambda stock: stock.xpath(query, known, **kwargs))

    def get(self) -> Any:
        self._compare_content()
        return super().get()

    extract = get

    @property
    def root(self) -> Any:
        self._compare_content()
        return super().root

    @root.setter
    def root(self, root: Any) -> None:
        self._page, self._value = None, root

    def _node(self) -> Node | None:
        self._compare_content()
        return super()._node()

    @property
    def attrib(self) -> dict[str, str]:
        ours = super().attrib
        if self._stock and ours != (stock := self._stock.selector.attrib):
            self._differs(self._stock.query, [repr(ours)], [repr(stock)], ".attrib")
        return ours

    def re(self, regex: str | Pattern[str], replace_entities: bool = True) -> list[str]:
        ours = extract_regex(regex, Selector.get(self), replace_entities)
        if self._stock and ours != (stock := self._stock.selector.re(regex, replace_entities)):
            self._differs(self._stock.query, ours, stock, ".re()")
        return ours

    def _compare_content(self) -> None:
        if self._stock and self._stock.query:
            ours, stock = Selector.get(self), lxml_markup(self._stock.selector.root)
            if meaning(ours) != meaning(stock):
                self._differs(self._stock.query, [ours], [stock])

    def _differs(
        self, query: Query | None, ours: list[str], stock: list[str], method: str = ""
    ) -> None:
        assert self._stock
        assert self._page
        page, query = self._stock.page, query or Query.of_caller("selector")
        query = replace(query, call=query.call + method)
        # An edit through `.root` does not reach stock's tree, so nothing can be told after one.
        if query not in page.differing and not self._page.is_changed_through_lxml():
            page.differences.differs(page, query, ours, stock)

    def drop(self) -> None:
        super().drop()
        if self._stock and self._stock.selector.root.getparent() is not None:
            self._stock.selector.drop()

    def _compared(self, found: Any, call: str, run: Callable[[Any], Any]) -> Any:
        if self._stock is None:
            return found
        page, query = self._stock.page, Query.of_caller(call)
        page.differences.ran(query)
        try:
            stock_found = run(self._stock.selector)
        except ValueError as error:
            stock_found = [scrapy.Selector(root=f"ValueError: {error}", type="html")]
        keys, stock_keys = list(map(_key, found)), list(map(_key, stock_found))
        if keys != stock_keys:
            ours = [Selector.get(selector) for selector in found]
            self._differs(query, ours, [match.get() for match in stock_found])
            # Position no longer tells which elements belong together.
            keys, stock_keys = (
                list(map(_key_with_text, found)),
                list(map(_key_with_text, stock_found)),
            )

        matches: dict[Any, deque[Any]] = defaultdict(deque)
        for key, match in zip(stock_keys, stock_found, strict=True):
            matches[key].append(match)
        for key, selector in zip(keys, found, strict=True):
            if selector._page is not None and matches[key]:
                selector._stock = StockMatch(matches[key].popleft(), page, query)
        return found


def _key(selector: Any) -> Any:
    """A value as it is; an element by its name and attributes."""
    if isinstance(selector, Selector):
        if selector._page is None:
            return selector.get()
        attributes = selector._page.attributes(selector._value)
    elif hasattr(selector.root, "tag"):
        attributes = selector.attrib
    else:
        return selector.get()
    return _string(selector, "name()").lower(), frozenset(
        plain_attributes(attributes.items()).items()
    )


def _key_with_text(selector: Any) -> Any:
    return _key(selector), _string(selector, "normalize-space()")


def _string(selector: Any, expression: str) -> str:
    if isinstance(selector, Selector):
        return Selector.xpath(selector, expression).get("")
    is_element = isinstance(getattr(selector.root, "tag", None), str)
    return str(selector.xpath(expression).get() if is_element else "")
