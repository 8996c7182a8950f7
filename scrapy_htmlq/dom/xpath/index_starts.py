"""Start searches of the whole document from the engine's CSS index.

Its XPath walks every node for `//a`, while its CSS has the `a` elements at hand. So
`//a[test]/@href` runs as `$start[test]/@href`. The CSS only narrows: the predicates still decide.
"""

from __future__ import annotations

import re

from scrapy_htmlq.dom.svg_names import SVG_ELEMENTS
from scrapy_htmlq.dom.xpath.analysis import is_positional
from scrapy_htmlq.dom.xpath.parser import parse
from scrapy_htmlq.dom.xpath.syntax import (
    ANYWHERE,
    ROOT,
    Binary,
    Call,
    Expr,
    Filter,
    Literal,
    Path,
    Step,
    Variable,
    conjuncts,
    map_operands,
    single_step,
)

_PLAIN_NAME = re.compile(r"[a-z][a-z0-9-]*")
_PLAIN_VALUE = re.compile(r"[\w\-:./# ]+", re.ASCII)
_PADDED_CLASS = re.compile(r" ([A-Za-z_][\w-]*) ", re.ASCII)
_CLASS_LIST = parse("concat(' ', normalize-space(@class), ' ')")


def start_from_index(expr: Expr) -> tuple[Expr, dict[str, str]]:
    """For a query on the document's root: the expression, and the CSS for its new variables."""
    starts: dict[str, str] = {}

    def replace(part: Expr) -> Expr:
        steps = _search_steps(part)
        if not steps:
            return map_operands(part, replace)
        first, variable = steps[0], Variable(f"htmlq_start{len(starts)}")
        if not any(map(is_positional, first.predicates)):
            if css := _css(first):
                starts[variable.name] = css
                found = Filter(variable, first.predicates) if first.predicates else variable
                return Path(found, steps[1:]) if steps[1:] else found
        elif first.axis == "child" and _is_indexed(first.test):
            # `//li[2]` counts within each parent, so it starts from one child of each.
            starts[variable.name] = f"{first.test}:first-of-type"
            return Path(variable, (Step("parent", "node()"), *steps))
        return part

    return replace(expr), starts


def _search_steps(expr: Expr) -> tuple[Step, ...]:
    """The steps of a path from the one that tries every element on."""
    if isinstance(expr, Path):
        first, *rest = expr.steps
        if expr.start == ROOT and first == ANYWHERE and rest and rest[0].axis == "child":
            return tuple(rest)
        if expr.start is None and first.axis == "descendant-or-self":
            return expr.steps
    return ()


def _css(step: Step) -> str | None:
    tests = [test for predicate in step.predicates for test in conjuncts(predicate)]
    # The last is the most telling of those that cssselect writes for a class.
    narrowing = next(filter(None, map(_attribute_css, reversed(tests))), "")
    if step.test == "*":
        return narrowing or None
    return step.test + narrowing if _is_indexed(step.test) else None


def _is_indexed(name: str) -> bool:
    return _PLAIN_NAME.fullmatch(name) is not None and name not in SVG_ELEMENTS


def _attribute_css(test: Expr) -> str | None:
    match test:
        case Call("contains", (subject, Literal(value))) if subject == _CLASS_LIST:
            padded = _PADDED_CLASS.fullmatch(value)
            return f".{padded[1]}" if padded else None
        case Call("contains" | "starts-with", (subject, Literal(value))):
            operator = "*="
        case Binary("=", subject, Literal(value)):
            operator = "="
        case _:
            return None
    step = single_step(subject)
    if step and step.axis == "attribute" and _PLAIN_NAME.fullmatch(step.test):
        return f'[{step.test}{operator}"{value}"]' if _PLAIN_VALUE.fullmatch(value) else None
    return None
