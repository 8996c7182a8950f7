"""Steps such as `following-sibling::dd[1]`, which need not look past the node that they want.

The engine gathers the whole axis before it counts, so a query in each row of a list would cost the
square of the list. These steps are taken here instead, and the engine gets them as variables.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import islice
from typing import Any

from turbohtml import Axis, Node, Text, XPath

from scrapy_htmlq.dom.svg_names import SVG_ELEMENTS
from scrapy_htmlq.dom.xpath.analysis import REGEX_TEST, is_positional
from scrapy_htmlq.dom.xpath.syntax import (
    SELF,
    Call,
    Expr,
    Filter,
    Number,
    Path,
    Step,
    Variable,
    map_operands,
    walk,
)

Finder = Callable[[Node], list[Any]]

_AXES = {
    "child": Axis.CHILDREN,
    "following": Axis.FOLLOWING,
    "following-sibling": Axis.NEXT_SIBLINGS,
    "preceding": Axis.PRECEDING,
    "preceding-sibling": Axis.PREVIOUS_SIBLINGS,
}
_UPWARD = ("ancestor", "parent")
_PLAIN_TEST = re.compile(r"[a-z][a-z0-9-]*|\*|text\(\)")


def start_from_nearest(expr: Expr) -> tuple[Expr, dict[str, Finder]]:
    """The expression, and for each new variable what finds its value from the context node."""
    finders: dict[str, Finder] = {}

    def replace(part: Expr) -> Expr:
        if not isinstance(part, Path) or part.start is not None:
            return map_operands(part, replace)
        for place, step in enumerate(part.steps):
            ahead, rest, tests = part.steps[:place], part.steps[place + 1 :], step.predicates[1:]
            if not any(map(is_positional, tests)) and (finder := _after(ahead, step)):
                variable = Variable(f"htmlq_nearest{len(finders)}")
                finders[variable.name] = finder
                found = Filter(variable, tests) if tests else variable
                return Path(found, rest) if rest else found
        return part

    return replace(expr), finders


def _after(ahead: tuple[Step, ...], step: Step) -> Finder | None:
    """What takes a step from the row itself, or from where the steps ahead of it lead up to."""
    find = finder_for(step)
    if find is None:
        return None
    if ahead in ((), (SELF,)):
        return None if step.axis == "child" else find  # within a row the engine is quicker
    path = Path(None, ahead)
    if ahead[-1].axis not in _UPWARD or any(map(_needs_bindings, walk(path))):
        return None
    contexts: Any = XPath(str(path))
    return lambda node: [found for context in contexts(node) for found in find(context)]


def _needs_bindings(expr: Expr) -> bool:
    return isinstance(expr, Variable) or (isinstance(expr, Call) and expr.name == REGEX_TEST)


def finder_for(step: Step) -> Finder | None:
    """What takes a step as far as its first predicate, if that is a plain number."""
    if step.axis not in _AXES or not _PLAIN_TEST.fullmatch(step.test) or step.test in SVG_ELEMENTS:
        return None
    match step.predicates:
        case (Number(digits), *_) if int(digits) > 0:
            number = int(digits)
        case _:
            return None
    axis, tag = _AXES[step.axis], None if step.test == "*" else step.test

    def element(node: Node) -> list[Any]:
        return node.find_all(tag, axis=axis, limit=number)[number - 1 :]

    def text(node: Node) -> list[Any]:
        siblings = node.next_siblings if axis is Axis.NEXT_SIBLINGS else node.previous_siblings
        return list(islice(filter(Text.__instancecheck__, siblings), number - 1, number))

    if step.test == "text()":
        return text if step.axis.endswith("-sibling") else None
    return element
