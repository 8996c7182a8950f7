"""CSS selectors as `querySelectorAll` reads them."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

import turbohtml

from scrapy_htmlq.dom.css_marks import marks_in
from scrapy_htmlq.dom.css_rewrite import Refused, rewrite
from scrapy_htmlq.dom.css_twin import Twin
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
    twin, css = _route(tree, raw, css)
    return twin.select(raw, css) if twin else list(raw.select(css))


def select_one(tree: Tree, raw: turbohtml.Node, css: str) -> turbohtml.Node | None:
    twin, css = _route(tree, raw, css)
    return twin.select_one(raw, css) if twin else raw.select_one(css)


def matches(tree: Tree, raw: turbohtml.Node, css: str) -> bool:
    twin, css = _route(tree, raw, css)
    return twin.matches(raw, css) if twin else raw.matches(css)


def closest(tree: Tree, raw: turbohtml.Node, css: str) -> turbohtml.Node | None:
    if not isinstance(raw, turbohtml.Element):
        raw = raw.parent or raw
    twin, css = _route(tree, raw, css)
    return twin.closest(raw, css) if twin else raw.closest(css)


def _route(tree: Tree, raw: turbohtml.Node, css: str) -> tuple[Twin | None, str]:
    """The selector for the engine, and the copy to run it on if it tests marks."""
    if direct := DIRECT.get(css):
        return None, direct
    rewritten = _compile(css)
    if not marks_in(rewritten):
        if len(DIRECT) >= _CACHE_SIZE:
            DIRECT.clear()
        DIRECT[css] = rewritten
        return None, rewritten
    if not isinstance(raw, turbohtml.Element | turbohtml.Document):
        return None, rewritten
    if tree.twin is None or tree.twin.is_stale():
        tree.twin = Twin(tree.root)
    if raw in tree.twin:
        return tree.twin, rewritten
    return Twin([raw, *raw.ancestors][-1]), rewritten  # a part that was dropped from the tree


@lru_cache(maxsize=_CACHE_SIZE)
def _compile(css: str) -> str:
    if not isinstance(css, str):
        raise TypeError(f"a CSS selector must be a str, not {type(css).__name__}")
    try:
        rewritten = rewrite(css)
        turbohtml.Element("p").matches(rewritten)
    except Refused as error:
        reason = str(error)
        if css.lstrip().startswith(("/", "./", "(/")):
            reason = "it looks like XPath; use .xpath()"
    except RecursionError:
        reason = "it is too long"
    else:
        return rewritten
    raise SelectorError(f"invalid CSS selector {css!r}: {reason}")
