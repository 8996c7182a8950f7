"""Small rewrites that let the engine answer as parsel does."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from scrapy_htmlq.dom.svg_names import SVG_ATTRIBUTES, SVG_ELEMENTS
from scrapy_htmlq.dom.xpath.analysis import REGEX_TEST, is_index, is_positional, reads_position
from scrapy_htmlq.dom.xpath.parser import parse
from scrapy_htmlq.dom.xpath.syntax import (
    ANYWHERE,
    CONTEXT,
    SELF,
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
    map_parts,
    transform,
)

_IS_FIRST = parse("position() = 1")
_IS_NOT_DOCUMENT = parse(".. or self::*")
_ELEMENTS_BEFORE = parse("count(preceding-sibling::*)")
_NEAR_AXES = ("attribute", "child", "parent", "self")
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


def pick_nth_child(expr: Expr) -> Expr:
    """Turn `li[count(preceding-sibling::*) = 1]`, cssselect's `:nth-child(2)`, into `*[2]`."""

    def shorten(step: Step) -> Step:
        if step.axis != "child" or not step.tests_name or len(step.predicates) != 1:
            return step
        *tests, last = conjuncts(step.predicates[0])
        match last:
            case Binary("=", subject, Number(digits)) if subject == _ELEMENTS_BEFORE:
                if not any(map(reads_position, tests)):
                    named = Path(None, (Step("self", step.test),))
                    place = Number(str(int(digits) + 1))
                    return Step("child", "*", (place, named, *map(_as_boolean, tests)))
        return step

    return _map_steps(expr, shorten)


def join_descents(expr: Expr) -> Expr:
    """Turn `//b` into `/descendant::b` where no position tells them apart. It is one walk less."""

    def join(part: Expr) -> Expr:
        if not isinstance(part, Path):
            return part
        steps: list[Step] = []
        for step in part.steps:
            is_plain = step.axis == "child" and not any(map(is_positional, step.predicates))
            if is_plain and steps[-1:] == [ANYWHERE]:
                steps[-1] = replace(step, axis="descendant")
            else:
                steps.append(step)
        return Path(part.start, tuple(steps))

    return transform(expr, join)


def avoid_document_index(expr: Expr) -> Expr:
    """Keep the engine from numbering the whole document for `[descendant::b]` and its kin.

    That pays in one query over the document, but not in a query for each row. The engine does it
    only where the first step of a path calls for it, so such a path gets another first step.
    """

    def guard(part: Expr) -> Expr:
        match part:
            case Path(None, (first, *_)) if first.axis not in _NEAR_AXES and first != ANYWHERE:
                # It finds the nearest node without numbers.
                counts = (is_positional(test) and test != Number("1") for test in first.predicates)
                if first.axis.startswith("descendant") or any(counts):
                    return Path(None, (SELF, *part.steps))
        return part

    # The outermost path is asked for all its nodes, which needs no numbering.
    return map_parts(expr, lambda part: transform(part, guard))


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
