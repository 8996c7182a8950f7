"""Scrapers of text, attributes and markup. Without a selector they read the current element."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, overload

from scrapy_htmlq.dom import Node, check_css
from scrapy_htmlq.dom.reading import one_line
from scrapy_htmlq.scrapers.errors import Miss
from scrapy_htmlq.scrapers.scopes import each, no_match
from scrapy_htmlq.scrapers.scraper import Scraper

# The commonest readers spell their work out: one more call for each value would cost a tenth.


def text(css: str | None = None, *, raw: bool = False) -> Scraper[str]:
    """The visible text of the first match, on one line; with `raw`, all its text as written."""
    if raw:
        return _first(css, lambda node: node.text())
    if css is None:
        return Scraper(lambda node, _: one_line(node))
    miss = no_match(css)

    def run(node: Node, _: int | None) -> Any:
        found = node.select_first(css)
        return miss if found is None else one_line(found)

    return Scraper(run, css)


def texts(css: str | None = None, *, raw: bool = False) -> Scraper[list[str]]:
    """The text of every match. No match is an empty list."""
    if css is None:
        return text(raw=raw).map(_listed)
    check_css(css)
    if raw:
        return Scraper(lambda node, _: [found.text() for found in node.select(css)], css)
    return Scraper(lambda node, _: [one_line(found) for found in node.select(css)], css)


@overload
def attr(name: str, /, *, absolute: bool = False) -> Scraper[str]: ...
@overload
def attr(css: str | None = None, name: str = ..., *, absolute: bool = False) -> Scraper[str]: ...
def attr(
    css: str | None = None, name: str | None = None, *, absolute: bool = False
) -> Scraper[str]:
    """An attribute of the first match: as written, or with `absolute` as an absolute URL."""
    selector, key = _selector_and_name(css, name)
    lacking = _lacking(selector, key)
    unmatched = lacking if selector is None else no_match(selector)

    def run(node: Node, _: int | None) -> Any:
        found = node if selector is None else node.select_first(selector)
        if found is None:
            return unmatched
        value = found.url(key) if absolute else found.attr(key)
        if value is None:
            return _unresolved(found, key, lacking) if absolute else lacking
        return value

    return Scraper(run, selector)


@overload
def attrs(
    name: str, /, *, absolute: bool = False, skip_missing: bool = False
) -> Scraper[list[str]]: ...
@overload
def attrs(
    css: str | None = None, name: str = ..., *, absolute: bool = False, skip_missing: bool = False
) -> Scraper[list[str]]: ...
def attrs(
    css: str | None = None,
    name: str | None = None,
    *,
    absolute: bool = False,
    skip_missing: bool = False,
) -> Scraper[list[str]]:
    """An attribute of every match. One that lacks it is a miss, as a row of `each` would be."""
    selector, key = _selector_and_name(css, name)
    if selector is None:
        listed = attr(key, absolute=absolute).map(_listed)
        return listed.optional([]) if skip_missing else listed
    lacking, read = _lacking(selector, key), Node.url if absolute else Node.attr

    def one(node: Node, _: int | None) -> Any:
        value = read(node, key)
        return _unresolved(node, key, lacking) if value is None else value

    one_by_one = each(selector, Scraper(one), skip_missing=skip_missing)._run

    def run(node: Node, position: int | None) -> Any:
        values = [read(found, key) for found in node.select(selector)]
        return one_by_one(node, position) if None in values else values

    return Scraper(one_by_one if skip_missing else run, selector)


def inner_html(css: str | None = None) -> Scraper[str]:
    """The content of the first match, as markup."""
    return _first(css, lambda node: node.html())


def outer_html(css: str | None = None) -> Scraper[str]:
    """The first match and its content, as markup."""
    return _first(css, lambda node: node.outer_html())


def _first(css: str | None, read: Callable[[Node], str]) -> Scraper[str]:
    if css is None:
        return Scraper(lambda node, _: read(node))
    miss = no_match(css)

    def run(node: Node, _: int | None) -> Any:
        found = node.select_first(css)
        return miss if found is None else read(found)

    return Scraper(run, css)


def _listed(value: str) -> list[str]:
    return [value]


def _selector_and_name(css: str | None, name: str | None) -> tuple[str | None, str]:
    if name is None:
        css, name = None, css
    if not isinstance(name, str) or not name:
        raise TypeError(f"an attribute's name is needed, not {name!r}")
    return css, name


def _lacking(css: str | None, name: str) -> Miss:
    return Miss(f"{'the element' if css is None else repr(css)} has no attribute {name!r}", css)


def _unresolved(node: Node, name: str, lacking: Miss) -> Miss:
    written = node.attr(name)
    if written is None:
        return lacking
    why = "is not a URL" if node.base_url() else "is not an absolute URL, and the page has no URL"
    return Miss(f"{name}={written[:80]!r} {why}", lacking.selector)
