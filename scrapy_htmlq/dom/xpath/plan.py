"""An expression, prepared once for all the trees that it will run on."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import turbohtml

from scrapy_htmlq.dom.xpath import rewrite
from scrapy_htmlq.dom.xpath.analysis import (
    REGEX_TEST,
    Kind,
    engine_is_exact,
    gives_strings,
    picks_by_index,
)
from scrapy_htmlq.dom.xpath.index_starts import start_from_index
from scrapy_htmlq.dom.xpath.nearest import start_from_nearest
from scrapy_htmlq.dom.xpath.parser import Unparsed, parse
from scrapy_htmlq.dom.xpath.rows import RowQuery, see_through
from scrapy_htmlq.dom.xpath.syntax import Call, Expr, Root, walk

# What a query raises past the engine's limits, as when nested too deeply, or for a bad regular
# expression. lxml then answers it, or names the mistake.
PAST_LIMITS = (ValueError, RecursionError, OverflowError, re.error)

_KINDS = {str: Kind.STRING, int: Kind.NUMBER, float: Kind.NUMBER, bool: Kind.BOOLEAN}


def _regex_test(_call: object, subject: str, pattern: str, flags: str) -> bool:
    # Python's dialect, as in lxml; the engine has one of its own.
    return re.search(pattern, subject, re.IGNORECASE if "i" in flags else 0) is not None


REGEX_FUNCTIONS: dict[tuple[str | None, str], Any] = {(None, REGEX_TEST): _regex_test}


class EngineQuery:
    """The form of an expression that the engine answers exactly as lxml would."""

    def __init__(self, expr: Expr, rows: RowQuery | None) -> None:
        parts = walk(expr)
        self.is_absolute = any(isinstance(part, Root) for part in parts)
        self.uses_regex = any(isinstance(part, Call) and part.name == REGEX_TEST for part in parts)
        self.may_fall_behind = any(map(picks_by_index, parts))  # see `pace`
        self.rows = rows
        self._expr = expr
        self.run: Callable[..., Any] = self._first_run
        self._indexed: Callable[..., Any] | None = None
        self._starts: dict[str, str] = {}

    def _compile(self, expr: Expr) -> Callable[..., Any]:
        return turbohtml.XPath(str(expr), extensions=REGEX_FUNCTIONS if self.uses_regex else None)

    # Spiders that format a query for each row use each once, so a form is made when it is needed.

    def _first_run(self, node: turbohtml.Node, /, **variables: Any) -> Any:
        self.run = self._for_any_node()
        return self.run(node, **variables)

    def _for_any_node(self) -> Callable[..., Any]:
        expr, finders = start_from_nearest(self._expr)
        compiled = self._compile(rewrite.avoid_document_index(rewrite.join_descents(expr)))

        def run(node: turbohtml.Node, /, **variables: Any) -> Any:
            for name, find in finders.items():
                variables[name] = find(node)
            return compiled(node, **variables)

        return run if finders else compiled

    def run_on_root(
        self, root: turbohtml.Node, document: turbohtml.Node, /, **variables: Any
    ) -> Any:
        """Faster than `run`, where `root` is the document or its `html` element."""
        if self._indexed is None:
            expr, self._starts = start_from_index(self._expr)
            self._indexed = self._compile(rewrite.join_descents(rewrite.pick_nth_child(expr)))
        for name, css in self._starts.items():
            variables[name] = document.select(css)
        return self._indexed(root, **variables)


class Plan:
    """`engine` is None where only lxml can answer, and `expr` where only lxml can read it."""

    __slots__ = ("engine", "expr", "gives_strings", "rows", "shortcut", "source", "text")

    def __init__(self, source: str, as_parsel: bool, kinds: Mapping[str, Kind | None]) -> None:
        self.source = self.text = source
        self.expr: Expr | None = None
        self.rows: RowQuery | None = None
        self.engine: EngineQuery | None = None
        # The engine's form, if it needs none of the care of `SelectorDocument`.
        self.shortcut: EngineQuery | None = None
        self.gives_strings = False
        with suppress(Unparsed, *PAST_LIMITS):
            self._prepare(as_parsel, kinds)

    def _prepare(self, as_parsel: bool, kinds: Mapping[str, Kind | None]) -> None:
        if not isinstance(self.source, str):  # lxml also takes bytes
            return
        written = parse(self.source)
        expr = rewrite.stop_at_first(written)
        if as_parsel:
            expr = rewrite.match_svg_names_in_either_case(expr)
            self.rows = see_through(expr)
        if expr != written:
            self.text = str(expr)
        self.expr = expr
        self.gives_strings = gives_strings(expr)
        expr = rewrite.inline_functions(expr)
        if engine_is_exact(expr, kinds):
            expr = rewrite.hide_document(expr) if as_parsel else expr
            query = self.engine = EngineQuery(expr, self.rows and see_through(expr))
            if not (query.rows or query.uses_regex or query.may_fall_behind):
                self.shortcut = query


def plan_for(source: str, variables: Mapping[str, Any], *, as_parsel: bool) -> Plan:
    """With `as_parsel`, queries written for lxml's tree keep matching."""
    kinds = [(name, _KINDS.get(type(value))) for name, value in variables.items()]
    return _plan(source, as_parsel, *kinds)


@lru_cache(maxsize=4096)
def _plan(source: str, as_parsel: bool, *kinds: tuple[str, Kind | None]) -> Plan:
    return Plan(source, as_parsel, dict(kinds))
