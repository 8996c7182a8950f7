"""Small rewrites that let the engine answer as parsel does."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from scrapy_htmlq.dom.svg_names import SVG_ATTRIBUTES, SVG_ELEMENTS
from scrapy_htmlq.dom.xpath.analysis import REGEX_TEST, is_index, reads_position
from scrapy_htmlq.dom.xpath.parser import parse
from scrapy_htmlq.dom.xpath.syntax import (
    CONTEXT,
    Binary,
    Call,
    Expr,
    Filter,
    Literal,
    Number,
    Path,
    Root,
    Step,
    conjuncts,
    map_operands,
    transform,
)

_IS_FIRST = parse("position() = 1")
_IS_NOT_DOCUMENT = parse(".. or self::*")
_CLASS_NAME = re.compile(r"[^\s'\"]+")
_DEFAULT_TO_CONTEXT = frozenset(
    {"local-name", "name", "namespace-uri", "normalize-space", "number", "string", "string-length"}
)


def inline_functions(expr: Expr) -> Expr:
    """Spell out the usual calls of `has-class` and `re:test`, which the engine lacks."""

    def inline(part: Expr) -> Expr:
        match part:
            case Call("has-class", (first, *more)) if all(map(_is_class_name, (first, *more))):
                return parse(" and ".join(_has_class(name) for name in (first, *more)))
            case Call("re:test", (subject, pattern)):
                return Call(REGEX_TEST, (_string(subject), _string(pattern), Literal("")))
            case Call("re:test", (subject, pattern, flags)):
                return Call(REGEX_TEST, tuple(map(_string, (subject, pattern, flags))))
        return part

    return transform(expr, inline)


def _string(expr: Expr) -> Expr:
    return expr if isinstance(expr, Literal) else Call("string", (expr,))


def _is_class_name(expr: Expr) -> bool:
    return isinstance(expr, Literal) and _CLASS_NAME.fullmatch(expr.value) is not None


def _has_class(name: Expr) -> str:
    # A form feed separates classes too, but is no whitespace to XPath.
    classes = "concat(' ', normalize-space(translate(@class, '\f', ' ')), ' ')"
    return f"contains(@class, {name}) and contains({classes}, concat(' ', {name}, ' '))"


def stop_at_first(expr: Expr) -> Expr:
    """Turn `axis::*[test and position() = 1]`, cssselect's `+`, into `axis::*[1][test]`.

    The long form visits every later sibling, which the engine refuses on long lists.
    """

    def shorten(step: Step) -> Step:
        match step.predicates:
            case (Binary("and", test, last), *more) if last == _IS_FIRST:
                if not reads_position(test):
                    tests = (_as_boolean(part) for part in conjuncts(test))
                    return replace(step, predicates=(Number("1"), *tests, *more))
        return step

    return _map_steps(expr, shorten)


def _as_boolean(expr: Expr) -> Expr:
    return Call("boolean", (expr,)) if is_index(expr) else expr


def match_svg_names_in_either_case(expr: Expr) -> Expr:
    """Let `viewbox`, as lxml's parser spells it, and `viewBox` both match either spelling."""

    def widen(step: Step) -> Step:
        lower = step.test.lower()
        mixed = (SVG_ATTRIBUTES if step.axis == "attribute" else SVG_ELEMENTS).get(lower)
        if mixed is None or step.test not in (lower, mixed):
            return step
        either = parse(f"name() = '{lower}' or name() = '{mixed}'")
        return Step(step.axis, "*", (either, *step.predicates))

    return _map_steps(expr, widen)


def _map_steps(expr: Expr, change: Callable[[Step], Step]) -> Expr:
    def change_steps(part: Expr) -> Expr:
        return Path(part.start, tuple(map(change, part.steps))) if isinstance(part, Path) else part

    return transform(expr, change_steps)


def hide_document(expr: Expr) -> Expr:
    """Keep the document node out of the result: lxml has no object for it."""
    return Filter(expr, (_IS_NOT_DOCUMENT,)) if _may_give_document(expr) else expr


def _may_give_document(expr: Expr) -> bool:
    match expr:
        case Binary("|", left, right):
            return _may_give_document(left) or _may_give_document(right)
        case Filter(nodes):
            return _may_give_document(nodes)
        case Path(_, (*_, last)):
            return last.test == "node()" and last.axis not in ("child", "descendant")
    return isinstance(expr, Root)


def start_from(expr: Expr, context: Expr) -> Expr:
    """Put `context` in the place of the context node, which lxml wants to be an element."""
    match expr:
        case Path(None, steps):
            return Path(context, steps)
        case Call(name, ()) if name in _DEFAULT_TO_CONTEXT:
            return start_from(Call(name, (CONTEXT,)), context)
    return map_operands(expr, lambda operand: start_from(operand, context))
