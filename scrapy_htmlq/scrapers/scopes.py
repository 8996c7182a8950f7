"""Scrapers that run another one in a part of the page."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from scrapy_htmlq.dom import Node, check_css
from scrapy_htmlq.dom.sections import split
from scrapy_htmlq.scrapers.errors import Miss, ScrapeError
from scrapy_htmlq.scrapers.scraper import Run, Scraper, as_scraper, require_callable

T = TypeVar("T")
Predicate = Callable[[Node], object]

logger = logging.getLogger(__package__)


def within(css: str, scraper: Callable[[Node], T], *, where: Predicate | None = None) -> Scraper[T]:
    """Run `scraper` in the first match that passes `where`."""
    unmatched = no_match(css)
    inner, test = as_scraper(scraper, "the second argument of within()")._run, _test(where)

    def first_that_passes(node: Node, test: Run) -> Node | Miss:
        candidates = node.select(css)
        for candidate in candidates:
            verdict = test(candidate, None)
            if type(verdict) is Miss:
                return verdict.at(candidate)
            if verdict:
                return candidate
        return Miss(f"no match of {css!r} passes where=", css) if candidates else unmatched

    def run(node: Node, position: int | None) -> Any:
        found = first_that_passes(node, test) if test else node.select_first(css) or unmatched
        if type(found) is Miss:
            return found
        value = inner(found, position)  # type: ignore[arg-type]
        return value.at(found) if type(value) is Miss else value  # type: ignore[arg-type]

    return Scraper(run, css)


def each(
    css: str,
    scraper: Callable[[Node], T],
    *,
    where: Predicate | None = None,
    skip_missing: bool = False,
) -> Scraper[list[T]]:
    """Run `scraper` in every match that passes `where`. No match is an empty list.

    A miss in one row fails the whole, unless `skip_missing`, which logs how many were left out.
    """
    check_css(css)
    inner = as_scraper(scraper, "the second argument of each()")._run
    return _rows(css, None, inner, _test(where), skip_missing)


def sections(
    heading_css: str,
    scraper: Callable[[Node], T],
    *,
    until: str | None = None,
    where: Predicate | None = None,
    skip_missing: bool = False,
) -> Scraper[list[T]]:
    """Like `each`, for every heading together with the siblings that follow it.

    A section ends before the next sibling that is a heading or matches `until`.
    """
    check_css(heading_css)
    if until is not None:
        check_css(until)
    inner = as_scraper(scraper, "the second argument of sections()")._run
    return _rows(
        heading_css, lambda node: split(node, heading_css, until), inner, _test(where), skip_missing
    )


def position(start: int = 0) -> Scraper[int]:
    """The row's place in the nearest `each` or `sections`, among the rows that pass `where`."""

    def run(_: Node, place: int | None) -> int:
        if place is None:
            raise RuntimeError("position() must be a part of an each() or sections() scraper")
        return start + place

    return Scraper(run)


def no_match(css: str) -> Miss:
    """The miss for a selector, which is checked on the way."""
    check_css(css)
    return Miss(f"nothing matches {css!r}", css)


def _test(where: Predicate | None) -> Run | None:
    if where is None:
        return None
    require_callable(where, "where=", "a function of a Node")
    return as_scraper(where, "where=")._run


def _rows(
    css: str,
    find: Callable[[Node], Sequence[Node]] | None,
    inner: Run,
    test: Run | None,
    skip_missing: bool,
) -> Scraper[list[Any]]:
    def run(node: Node, _: int | None) -> Any:
        values = []
        first_miss = None
        place = 0
        for row in find(node) if find else node.select(css):
            if test is None:
                value = inner(row, place)
            elif not (value := test(row, None)):
                continue
            elif type(value) is not Miss:
                value = inner(row, place)
            if type(value) is not Miss:
                values.append(value)
            elif first_miss is None:
                first_miss = value.at(row).under(place)
                if not skip_missing:
                    return first_miss
            place += 1
        if first_miss is not None:
            logger.warning(
                "Skipped %d of %d matches of %r; the first: %s",
                *(place - len(values), place, css, ScrapeError(*first_miss)),
            )
        return values

    return Scraper(run, css)
