"""Steps to table rows see through a `tbody` that the parser implied.

lxml's parser adds no `tbody`, so selectors written for it say `table/tr`. Such a step must count
and filter the rows as if the `tbody` were not there, for one table at a time. XPath 1.0 cannot
say that in the middle of a path, so the step becomes a call, `htmlq-rows(tables, number)`, that
runs one of two expressions on each node: the step as written, or its see-through form.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

from scrapy_htmlq.dom.tree import IMPLIED_TAGS
from scrapy_htmlq.dom.xpath.analysis import IS_IMPLIED, ROW_STEPS, is_index, is_positional
from scrapy_htmlq.dom.xpath.nearest import Finder, finder_for
from scrapy_htmlq.dom.xpath.parser import parse
from scrapy_htmlq.dom.xpath.row_steps import (
    ROW_TAGS,
    SIBLING_AXES,
    looks_among_rows,
    looks_for_table,
)
from scrapy_htmlq.dom.xpath.syntax import (
    ANYWHERE,
    ROOT,
    SELF,
    Binary,
    Call,
    Expr,
    Filter,
    Number,
    Path,
    Root,
    Step,
    Variable,
    map_operands,
    map_predicates,
    walk,
)

PLAIN_CONTEXTS = Variable("htmlq_contexts")

_DOWNWARD_AXES = ("attribute", "child", "descendant", "descendant-or-self", "self")
_IS_IMPLIED = parse(f"({' or '.join(f'self::{tag}' for tag in IMPLIED_TAGS)}) and {IS_IMPLIED}()")
_IS_WRITTEN = Call("not", (_IS_IMPLIED,))
_IS_IMPLIED_SECTION = parse(f"not(self::table) and {_IS_IMPLIED}")
_IS_IN_IMPLIED_SECTION = parse(f"parent::*[{_IS_IMPLIED_SECTION}]")
_CHILD_OF_TABLE = Step(
    "ancestor-or-self", "node()", (Call("not", (_IS_IN_IMPLIED_SECTION,)), Number("1"))
)
_TO_IMPLIED_TABLE = Step("child", "table", (_IS_IMPLIED,))
_MAX_NEAREST = 10
_POSITION_FROM_END = parse("last() + 1 - position()")


@dataclass(frozen=True)
class RowSteps:
    """A step to rows, with the sibling and parent steps that follow it."""

    goes_sideways: bool
    see_through: str
    # Runs on PLAIN_CONTEXTS. None after an earlier step has already seen through.
    as_written: str | None
    # Takes a lone step such as `tr[2]` as written, on the engine's nodes.
    nearest: Finder | None = None


@dataclass(frozen=True)
class RowQuery:
    """An expression that sees through, and the steps that its calls stand for."""

    text: str
    steps: tuple[RowSteps, ...]
    # Only implied elements below the context node can change the result.
    stays_inside: bool
    # Only implied elements that have siblings can change it.
    only_goes_sideways: bool


def see_through(expr: Expr) -> RowQuery | None:
    """The form of `expr` for a tree with implied elements; None if they cannot matter to it."""
    rewriter = _Rewriter()
    rewritten = rewriter.rewrite(expr)
    if rewritten == expr:
        return None
    return RowQuery(
        str(rewritten), tuple(rewriter.found), _stays_inside(expr), rewriter.only_goes_sideways
    )


class _Rewriter:
    """Replaces the steps to rows with calls, and collects them."""

    def __init__(self) -> None:
        self.found: list[RowSteps] = []
        self.only_goes_sideways = True
        self._in_predicate = False

    def rewrite(self, expr: Expr, among_rows: bool = False) -> Expr:
        """With `among_rows`, the context node was itself reached by seeing through."""
        if among_rows and (siblings := _counted_siblings(expr)):  # counting needs no union
            return _joined("+", [Call("count", (route,)) for route in _routes(siblings)])
        expr = map_operands(expr, lambda operand: self.rewrite(operand, among_rows))
        match expr:
            case Filter(nodes, predicates):
                return Filter(nodes, tuple(map(self._predicate, predicates)))
            case Path(None, (first, *rest)) if among_rows and _stays_among_rows(first):
                return self._path(self._transparent(first), rest)
            case Path(start, steps):
                return self._path(start, list(steps))
        return expr

    def _predicate(self, expr: Expr, among_rows: bool = False) -> Expr:
        outer, self._in_predicate = self._in_predicate, True
        rewritten = self.rewrite(expr, among_rows)
        self._in_predicate = outer
        return rewritten

    def _path(self, start: Expr | None, ahead: list[Step]) -> Expr:
        behind: list[Step] = []
        while ahead:
            step = ahead.pop(0)
            following = ahead[0] if ahead else None
            if looks_for_table(step, following):
                self.only_goes_sideways = False
                behind += self._to_parent(step, _IS_IMPLIED_SECTION)
                continue
            contexts = _contexts_of_row_step(start, behind, step, following)
            # `tbody > tr:nth-of-type(2)` has to count as in the browser.
            if contexts is None or (self._in_predicate and step.axis != "child"):
                behind.append(map_predicates(step, self._predicate))
                continue
            run = [step]
            while ahead and run[-1].axis != "parent" and _continues_run(ahead[0]):
                run.append(ahead.pop(0))
            start, behind = self._run(contexts, run), []
        return Path(start, tuple(behind)) if behind or start is None else start

    def _run(self, contexts: Expr, run: list[Step]) -> Expr:
        first, *rest = run
        self.only_goes_sideways &= first.axis != "child"
        seen = self._transparent(first)
        for step in rest:
            seen = self._call(seen, RowSteps(True, str(self._transparent(step)), None))
        written = Path(PLAIN_CONTEXTS, tuple(map_predicates(step, self._predicate) for step in run))
        is_simple = not rest and first.test == "tr" and len(first.predicates) == 1
        nearest = finder_for(first) if is_simple else None
        return self._call(
            contexts, RowSteps(first.axis != "child", str(seen), str(written), nearest)
        )

    def _call(self, contexts: Expr, steps: RowSteps) -> Expr:
        self.found.append(steps)
        return Call(ROW_STEPS, (contexts, Number(str(len(self.found) - 1))))

    def _to_parent(self, step: Step, is_skipped: Expr) -> tuple[Step, Step]:
        parent = Step("ancestor", "*", (Call("not", (is_skipped,)), Number("1")))
        return parent, map_predicates(Step("self", step.test, step.predicates), self._predicate)

    def _transparent(self, step: Step) -> Expr:
        """The step from one node, as it would go if nothing implied were there."""
        if step.axis == "parent":
            return Path(None, self._to_parent(step, _IS_IMPLIED))
        predicates = [self._predicate(predicate, among_rows=True) for predicate in step.predicates]
        if step.axis == "preceding-sibling":
            predicates = [_counted_backwards(predicate) for predicate in predicates]
        nodes = _joined("|", _routes(step))
        return Filter(nodes, tuple(predicates)) if predicates else nodes


def _routes(step: Step) -> list[Expr]:
    """Paths that share no node, and together reach all that the step's predicates can choose."""
    may_be_implied = step.test in ("*", "node()", *IMPLIED_TAGS)
    tests = (_IS_WRITTEN,) if may_be_implied else ()
    beside, inside = Step(step.axis, step.test, tests), Step("child", step.test, tests)
    into = _to_implied(step.axis)
    routes: list[tuple[Step, ...]]
    if step.axis == "child":
        routes = [(beside,), (into, inside), (_TO_IMPLIED_TABLE, into, inside)]
    else:
        routes = [
            (Step("self", "node()", (_IS_IN_IMPLIED_SECTION,)), Step(step.axis, step.test)),
            (_CHILD_OF_TABLE, beside),
            (_CHILD_OF_TABLE, into, inside),
        ]
    match step.predicates:
        case (Number(digits), *_) if digits.isdigit() and 0 < int(digits) <= _MAX_NEAREST:
            routes = [near for route in routes for near in _nearest(route, step.axis, int(digits))]
    return [Path(None, route) for route in routes]


def _nearest(route: tuple[Step, ...], axis: str, count: int) -> list[tuple[Step, ...]]:
    """The route to each of its first nodes. Without this, a long table is gathered for each row.

    lxml stops early only at a plain number, so no range will do.
    """
    *ahead, last = route
    if last.predicates or (axis == "preceding-sibling" and last.axis == "child"):
        return [route]
    numbers = (Number(str(number)) for number in range(1, count + 1))
    return [(*ahead, Step(last.axis, last.test, (number,))) for number in numbers]


def _joined(operator: str, parts: list[Expr]) -> Expr:
    return reduce(lambda left, right: Binary(operator, left, right), parts)


def _to_implied(axis: str) -> Step:
    return Step(axis, "*", (_IS_IMPLIED,))


def _counted_siblings(expr: Expr) -> Step | None:
    """The step in `count(preceding-sibling::*)` and its kin, as `:nth-child()` has them."""
    match expr:
        case Call("count", (Path(None, (step,)),)) if step.axis in SIBLING_AXES:
            return None if step.predicates else step
    return None


def _counted_backwards(predicate: Expr) -> Expr:
    def reverse(expr: Expr) -> Expr:
        return _POSITION_FROM_END if expr == Call("position") else map_operands(expr, reverse)

    return reverse(Binary("=", Call("position"), predicate) if is_index(predicate) else predicate)


def _contexts_of_row_step(
    start: Expr | None, behind: list[Step], step: Step, following: Step | None
) -> Expr | None:
    """The elements that `step` starts from, if it is a step that has to see through."""
    if not looks_among_rows(step, following) or (start == ROOT and not behind):
        return None
    if behind and behind[-1] == ANYWHERE and step.axis == "child":
        # "//tr" finds every row as it is, but "//tr[2]" counts within each parent.
        if step.test not in ROW_TAGS or not any(map(is_positional, step.predicates)):
            return None
        has_rows = Binary("or", parse(step.test), Path(None, (_to_implied("child"),)))
        return Path(start, (*behind[:-1], Step("descendant-or-self", "*", (has_rows,))))
    on_element = not behind or behind[-1].tests_name or behind[-1] == SELF
    # Text has siblings and the document a child, and neither can be passed to a function.
    if on_element or (step.axis == "child" and step.test != "*"):
        return Path(start, (*behind, Step("self", "*")))
    return None


def _stays_among_rows(step: Step) -> bool:
    return step.axis in ("parent", *SIBLING_AXES)


def _continues_run(step: Step) -> bool:
    return step.axis == "parent" or (step.axis in SIBLING_AXES and step.tests_name)


def _stays_inside(expr: Expr) -> bool:
    for part in walk(expr):
        if isinstance(part, Root):
            return False
        if isinstance(part, Path) and any(step.axis not in _DOWNWARD_AXES for step in part.steps):
            return False
    return True
