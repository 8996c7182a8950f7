"""The Scraper, and the ways to refine one."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Hashable
from copy import deepcopy
from typing import Any, Generic, Protocol, TypeVar, cast, overload

import scrapy_htmlq
from scrapy_htmlq.dom import Node
from scrapy_htmlq.scrapers.errors import Miss, ScrapeError, place

T = TypeVar("T", covariant=True)
U = TypeVar("U")

# From a node and its row's position (None outside rows) to a value or a Miss.
Run = Callable[[Node, int | None], Any]

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 80


class Response(Protocol):
    """A Scrapy response, described so that Scrapy need not be imported."""

    @property
    def body(self) -> bytes: ...


class Scraper(Generic[T]):
    """Reads a `T` from a Node or a response. The functions of this package build them."""

    __slots__ = ("_run", "_selector")

    def __init__(self, run: Run, selector: str | None = None) -> None:
        self._run = run
        self._selector = selector

    def __call__(self, source: Node | Response, /) -> T:
        """The value, or else a ScrapeError that says what is missing where."""
        node = source if isinstance(source, Node) else _document_of(source)
        value: T = self._run(node, None)
        if isinstance(value, Miss):
            raise ScrapeError(*value.at(node))
        return value

    def __or__(self, other: Callable[[Node], U]) -> Scraper[T | U]:
        """This scraper's value, or the other's if this one misses."""
        first, second = self._run, as_scraper(other, "an alternative")._run

        def run(node: Node, position: int | None) -> Any:
            value = first(node, position)
            if type(value) is not Miss:
                return value
            fallback = second(node, position)
            return value.nor(fallback) if type(fallback) is Miss else fallback

        return Scraper(run)

    def __ror__(self, other: Callable[[Node], U]) -> Scraper[T | U]:
        return as_scraper(other, "an alternative") | self

    @overload
    def optional(self) -> Scraper[T | None]: ...
    @overload
    def optional(self, default: U | T) -> Scraper[T | U]: ...
    def optional(self, default: object = None) -> Scraper[Any]:
        """`default` in place of a miss. A mutable one is copied, so that rows do not share it."""
        inner, is_mutable = self._run, not isinstance(default, Hashable)

        def run(node: Node, position: int | None) -> Any:
            value = inner(node, position)
            if type(value) is Miss:
                return deepcopy(default) if is_mutable else default
            return value

        return Scraper(run, self._selector)

    def map(self, function: Callable[[T], U]) -> Scraper[U]:
        """What `function` makes of the value. Of its exceptions, only ScrapeError is a miss."""
        require_callable(function, "the argument of map()")
        inner, selector = self._run, self._selector

        def run(node: Node, position: int | None) -> Any:
            value = inner(node, position)
            if type(value) is Miss:
                return value
            try:
                return function(value)
            except ScrapeError as error:
                return Miss.of(error)._replace(selector=error.selector or selector)
            except Exception as error:
                where = place(node.document_url(), node.source_line())
                error.add_note(f"while scraping {_describe(value, selector)}{where}")
                raise

        return Scraper(run, selector)

    def check(self, predicate: Callable[[T], object]) -> Scraper[T]:
        """A miss unless `predicate` is true of the value."""
        require_callable(predicate, "the argument of check()")
        selector, name = self._selector, getattr(predicate, "__name__", "")
        test = f"the check {name}()" if name.isidentifier() else "the check"

        def checked(value: Any) -> Any:
            if predicate(value):
                return value
            return Miss(f"{_describe(value, selector)} fails {test}", selector)

        return self.map(checked)


def as_scraper(function: Callable[[Node], U], role: str) -> Scraper[U]:
    """Any function of a Node as a Scraper."""
    if isinstance(function, Scraper):
        return function
    require_callable(function, role, "a scraper, such as text(css), or a function of a Node")
    if str(getattr(function, "__module__", "")).startswith(f"{__package__}."):
        raise TypeError(f"{role} must be a scraper: call {function.__name__}() to build one")

    def run(node: Node, position: int | None) -> Any:
        try:
            return function(node)
        except ScrapeError as error:
            return Miss.of(error)

    return Scraper(run)


def require_callable(value: object, role: str, wanted: str = "a function") -> None:
    if not callable(value):
        raise TypeError(f"{role} must be {wanted}, not {_BRIEF.repr(value)}")


def _describe(value: object, selector: str | None) -> str:
    return _BRIEF.repr(value) + (f" from {selector!r}" if selector else "")


def _document_of(source: object) -> Node:
    if not hasattr(source, "body"):
        hint = "; parse() makes a Node of markup" if isinstance(source, str | bytes) else ""
        if hasattr(source, "getall"):
            hint = "; response.select() gives Nodes where response.css() gives Selectors"
        raise TypeError(f"a scraper needs a Node or a response, not {type(source).__name__}{hint}")
    # Whoever holds a response has imported Scrapy already.
    return scrapy_htmlq.document(cast(Any, source))
