"""XPath 1.0 expressions as trees, and back to text."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

# How tightly each binary operator binds. Unary minus stands between "*" and "|".
PRECEDENCE = {
    "or": 1,
    "and": 2,
    **dict.fromkeys(("=", "!="), 3),
    **dict.fromkeys(("<", "<=", ">", ">="), 4),
    **dict.fromkeys(("+", "-"), 5),
    **dict.fromkeys(("*", "div", "mod"), 6),
    "|": 8,
}
NEGATION = 7
_PATH = 9
_PRIMARY = 10


@dataclass(frozen=True, slots=True)
class Literal:
    """A string in quotes."""

    value: str

    def __str__(self) -> str:
        return f'"{self.value}"' if "'" in self.value else f"'{self.value}'"


@dataclass(frozen=True, slots=True)
class Number:
    """A number, as written."""

    digits: str

    def __str__(self) -> str:
        return self.digits


@dataclass(frozen=True, slots=True)
class Variable:
    """`$name`."""

    name: str

    def __str__(self) -> str:
        return f"${self.name}"


@dataclass(frozen=True, slots=True)
class Root:
    """`/`, the document."""

    def __str__(self) -> str:
        return "/"


@dataclass(frozen=True, slots=True)
class Call:
    """A function with its arguments."""

    name: str
    arguments: tuple[Expr, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}({', '.join(_text(argument, 1) for argument in self.arguments)})"


@dataclass(frozen=True, slots=True)
class Binary:
    """An operator between two operands."""

    operator: str
    left: Expr
    right: Expr

    def __str__(self) -> str:
        level = PRECEDENCE[self.operator]
        return f"{_text(self.left, level)} {self.operator} {_text(self.right, level + 1)}"


@dataclass(frozen=True, slots=True)
class Negate:
    """A unary minus."""

    operand: Expr

    def __str__(self) -> str:
        return f"-{_text(self.operand, NEGATION)}"


@dataclass(frozen=True, slots=True)
class Filter:
    """`(nodes)[predicate]`, where positions count through the whole set."""

    nodes: Expr
    predicates: tuple[Expr, ...]

    def __str__(self) -> str:
        return _text(self.nodes, _PRIMARY) + _brackets(self.predicates)


@dataclass(frozen=True, slots=True)
class Step:
    """`axis::test[predicate]`."""

    axis: str
    test: str
    predicates: tuple[Expr, ...] = ()

    def __str__(self) -> str:
        axis = {"child": "", "attribute": "@"}.get(self.axis, f"{self.axis}::")
        return axis + self.test + _brackets(self.predicates)

    @property
    def tests_name(self) -> bool:
        """Whether the test is a name or `*`, and not a kind such as `text()`."""
        return not self.test.endswith(")")


@dataclass(frozen=True, slots=True)
class Path:
    """Steps from `start`, or from the context node when that is None."""

    start: Expr | None
    steps: tuple[Step, ...]

    def __str__(self) -> str:
        parts = []
        if self.start is not None:
            parts.append("" if self.start == ROOT else _text(self.start, _PRIMARY))
        for step in self.steps[:-1]:
            # Both evaluators are faster on "//" than on its long form.
            may_shorten = len(parts) == 1 or (parts and parts[-1])
            parts.append("" if step == ANYWHERE and may_shorten else str(step))
        return "/".join([*parts, str(self.steps[-1])])


Expr: TypeAlias = Literal | Number | Variable | Root | Call | Binary | Negate | Filter | Path

ROOT = Root()
SELF = Step("self", "node()")
ANYWHERE = Step("descendant-or-self", "node()")
CONTEXT = Path(None, (SELF,))


def _brackets(predicates: tuple[Expr, ...]) -> str:
    return "".join(f"[{predicate}]" for predicate in predicates)


def _text(expr: Expr, least_level: int) -> str:
    match expr:
        case Binary(operator):
            level = PRECEDENCE[operator]
        case Negate():
            level = NEGATION
        case Root():  # a bare "/" would take a following operator for a name
            level = 0
        case Path() | Filter():
            level = _PATH
        case _:
            level = _PRIMARY
    return str(expr) if level >= least_level else f"({expr})"


def map_operands(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Apply `change` to the parts that share the expression's context node."""
    match expr:
        case Call(name, arguments):
            return Call(name, tuple(map(change, arguments)))
        case Binary(operator, left, right):
            return Binary(operator, change(left), change(right))
        case Negate(operand):
            return Negate(change(operand))
        case Filter(nodes, predicates):
            return Filter(change(nodes), predicates)
        case Path(start, steps) if start is not None:
            return Path(change(start), steps)
    return expr


def map_predicates(step: Step, change: Callable[[Expr], Expr]) -> Step:
    return replace(step, predicates=tuple(map(change, step.predicates)))


def map_parts(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Apply `change` to the operands and to the predicates."""
    match expr := map_operands(expr, change):
        case Filter(nodes, predicates):
            return Filter(nodes, tuple(map(change, predicates)))
        case Path(start, steps):
            return Path(start, tuple(map_predicates(step, change) for step in steps))
    return expr


def transform(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Apply `change` to every subexpression, innermost first."""
    return change(map_parts(expr, lambda part: transform(part, change)))


def operands(expr: Expr) -> list[Expr]:
    return _visited(map_operands, expr)


def walk(expr: Expr) -> list[Expr]:
    """Every subexpression, those in predicates too."""
    return _visited(transform, expr)


def _visited(mapping: Callable[[Expr, Callable[[Expr], Expr]], Expr], expr: Expr) -> list[Expr]:
    found: list[Expr] = []

    def collect(part: Expr) -> Expr:
        found.append(part)
        return part

    mapping(expr, collect)
    return found


def conjuncts(expr: Expr) -> Iterator[Expr]:
    """The conditions that `and` joins."""
    if isinstance(expr, Binary) and expr.operator == "and":
        yield from conjuncts(expr.left)
        yield from conjuncts(expr.right)
    else:
        yield expr


def single_step(expr: Expr) -> Step | None:
    """The step of a relative path that has only one."""
    match expr:
        case Path(None, (step,)):
            return step
    return None
