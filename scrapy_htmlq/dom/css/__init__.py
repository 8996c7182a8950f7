"""CSS selectors as `querySelectorAll` reads them."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

import turbohtml

from scrapy_htmlq.dom.css.marked_copy import MarkedCopy
from scrapy_htmlq.dom.css.rewriting import Query, Refused, rewrite
from scrapy_htmlq.dom.errors import SelectorError

if TYPE_CHECKING:
    from scrapy_htmlq.dom.tree import Tree

_CACHE_SIZE = 4096

# The selectors seen so far that need no marks, each with its spelling for the engine.
# Callers on a hot path look here first, and use the functions below for the rest.
DIRECT: dict[str, str] = {}


def check_css(css: str) -> None:
    """Raise SelectorError if `Node.select` would refuse the selector."""
    _compile(css)


def select(tree: Tree, raw: turbohtml.Node, css: str) -> list[turbohtml.Node]:
    copy, query = _route(tree, raw, css)
    return copy.select(raw, query) if copy else list(raw.select(query.css))


def select_one(tree: Tree, raw: turbohtml.Node, css: str) -> turbohtml.Node | None:
    copy, query = _route(tree, raw, css)
    return copy.select_one(raw, query) if copy else raw.select_one(query.css)


def matches(tree: Tree, raw: turbohtml.Node, css: str) -> bool:
    copy, query = _route(tree, raw, css)
    return copy.matches(raw, query) if copy else raw.matches(query.css)


def closest(tree: Tree, raw: turbohtml.Node, css: str) -> turbohtml.Node | None:
    if not isinstance(raw, turbohtml.Element):
        raw = raw.parent or raw
    copy, query = _route(tree, raw, css)
    return copy.closest(raw, query) if copy else raw.closest(query.css)


def _route(tree: Tree, raw: turbohtml.Node, css: str) -> tuple[MarkedCopy | None, Query]:
    """The selector for the engine, and the copy to run it on if it tests marks."""
    query = _compile(css)
    if not query.marks:
        if len(DIRECT) >= _CACHE_SIZE:
            DIRECT.clear()
        DIRECT[css] = query.css
        return None, query
    if not isinstance(raw, turbohtml.Element | turbohtml.Document):
        return None, query
    copy = tree.copies.get(MarkedCopy)
    if copy is None or copy.is_stale():
        copy = tree.copies[MarkedCopy] = MarkedCopy(tree.root)
    if raw in copy:
        return copy, query
    return MarkedCopy([raw, *raw.ancestors][-1]), query  # a part that was dropped from the tree


@lru_cache(maxsize=_CACHE_SIZE)
def _compile(css: str) -> Query:
    if not isinstance(css, str):
        raise TypeError(f"a CSS selector must be a str, not {type(css).__name__}")
    try:
        query = rewrite(css)
        turbohtml.Element("p").matches(query.css)
    except Refused as error:
        reason = str(error)
        if css.lstrip().startswith(("/", "./", "(/")):
            reason = "it looks like XPath; use .xpath()"
    except RecursionError:
        reason = "it is too long"
    else:
        return query
    raise SelectorError(f"invalid CSS selector {css!r}: {reason}")
