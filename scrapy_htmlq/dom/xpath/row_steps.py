"""Which steps must see through an implied `tbody`.

They are those that ask for something which the `tbody` itself cannot be or have, so that seeing
through takes nothing from a path that was written for the browser's tree.
"""

from __future__ import annotations

from collections.abc import Iterator

from scrapy_htmlq.dom.xpath.syntax import Binary, Call, Expr, Literal, Step, conjuncts, single_step

ROW_TAGS = ("tr", "col")
SIBLING_AXES = ("following-sibling", "preceding-sibling")

_CELLS = ("td", "th")
_SECTIONS = ("caption", "thead", "tfoot")
_IN_TABLES = (*_SECTIONS, *ROW_TAGS, *"colgroup form input script style tbody template".split())


def looks_among_rows(step: Step, following: Step | None) -> bool:
    """Whether a child or sibling step asks for rows, or for what stands beside them."""
    if step.axis != "child" and step.axis not in SIBLING_AXES:
        return False
    names = ROW_TAGS if step.axis == "child" else ROW_TAGS + _SECTIONS
    if step.test != "*":
        return step.test in names
    tests = [test for predicate in step.predicates for test in _conditions(predicate)]
    required = (test for predicate in step.predicates for test in conjuncts(predicate))
    return (
        _is_child(following, _CELLS)
        or any(_name_asked(test) in names or _is_child(single_step(test), _CELLS) for test in tests)
        or (step.axis == "child" and any(map(_needs_attribute, required)))
    )


def looks_for_table(step: Step, following: Step | None) -> bool:
    """Whether a parent step can only mean the table, as in `../@id`."""
    if step.axis != "parent":
        return False
    if step.test in ("*", "node()") and following is not None:
        if following.axis in SIBLING_AXES:
            return following.tests_name and following.test not in ("*", *_IN_TABLES)
        return following.axis == "attribute" or _is_child(following, _SECTIONS)
    return step.test == "table"


def _conditions(predicate: Expr) -> Iterator[Expr]:
    if isinstance(predicate, Binary) and predicate.operator in ("and", "or"):
        yield from _conditions(predicate.left)
        yield from _conditions(predicate.right)
    else:
        yield predicate


def _is_child(step: Step | None, names: tuple[str, ...]) -> bool:
    return step is not None and step.axis == "child" and step.test in names


def _name_asked(test: Expr) -> str | None:
    match test:
        case Binary("=", Call("name" | "local-name"), Literal(name)):
            return name
    step = single_step(test)
    return step.test if step and step.axis == "self" else None


def _needs_attribute(test: Expr) -> bool:
    match test:
        case Binary("=", subject) | Call("contains" | "starts-with", (subject, _)):
            step = single_step(subject)
        case _:
            step = single_step(test)
    return step is not None and step.axis == "attribute"
