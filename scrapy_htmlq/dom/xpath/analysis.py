"""What an expression's shape tells before it runs: its type, and who can answer it exactly."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum

from scrapy_htmlq.dom.xpath.syntax import (
    Binary,
    Call,
    Expr,
    Filter,
    Literal,
    Negate,
    Number,
    Path,
    Root,
    Variable,
    operands,
)

# The functions that rewrites introduce.
REGEX_TEST = "htmlq-test"
IS_IMPLIED = "htmlq-implied"
ROW_STEPS = "htmlq-rows"


class Kind(Enum):
    """XPath's four types of value."""

    NODES = "nodes"
    STRING = "string"
    NUMBER = "number"
    BOOLEAN = "boolean"


_NODES, _STRING, _NUMBER, _BOOLEAN = Kind
# Name: (result, parameters, how many of them are required). Left out because the engine's
# answers differ from lxml's: id, lang, namespace-uri, sum, and the engine's own additions.
_FUNCTIONS: dict[str, tuple[Kind, tuple[Kind, ...], int]] = {
    "boolean": (_BOOLEAN, (_BOOLEAN,), 1),
    "ceiling": (_NUMBER, (_NUMBER,), 1),
    "concat": (_STRING, (_STRING,) * 64, 2),
    "contains": (_BOOLEAN, (_STRING, _STRING), 2),
    "count": (_NUMBER, (_NODES,), 1),
    "false": (_BOOLEAN, (), 0),
    "floor": (_NUMBER, (_NUMBER,), 1),
    "last": (_NUMBER, (), 0),
    "local-name": (_STRING, (_NODES,), 0),
    "name": (_STRING, (_NODES,), 0),
    "normalize-space": (_STRING, (_STRING,), 0),
    "not": (_BOOLEAN, (_BOOLEAN,), 1),
    "number": (_NUMBER, (_NUMBER,), 1),
    "position": (_NUMBER, (), 0),
    "round": (_NUMBER, (_NUMBER,), 1),
    "starts-with": (_BOOLEAN, (_STRING, _STRING), 2),
    "string": (_STRING, (_STRING,), 0),
    "string-length": (_NUMBER, (_STRING,), 0),
    "substring": (_STRING, (_STRING, _NUMBER, _NUMBER), 2),
    "substring-after": (_STRING, (_STRING, _STRING), 2),
    "substring-before": (_STRING, (_STRING, _STRING), 2),
    "translate": (_STRING, (_STRING, _STRING, _STRING), 3),
    "true": (_BOOLEAN, (), 0),
    REGEX_TEST: (_BOOLEAN, (_STRING, _STRING, _STRING), 3),
}
_ARITHMETIC = frozenset({"+", "-", "*", "div", "mod"})
_AXES_FROM_ATTRIBUTE = frozenset({"self", "parent", "ancestor"})
_LONGEST_EXACT_INTEGER = 15


class _Inexact(Exception):
    """The engine's answer could differ from lxml's."""


def engine_is_exact(expr: Expr, variables: Mapping[str, Kind | None]) -> bool:
    """Whether the engine gives lxml's answer on every tree."""
    try:
        _Checker(variables).kind(expr, on_attribute=False)
    except _Inexact:
        return False
    return True


def picks_by_index(expr: Expr) -> bool:
    """Whether it is a path with a step that ends in, say, `[2]`, where lxml stops looking."""
    steps = expr.steps if isinstance(expr, Path) else ()
    return any(is_index(predicate) for step in steps for predicate in step.predicates[-1:])


def gives_strings(expr: Expr) -> bool:
    """Whether the result is a string, or holds only texts and attributes."""
    match expr:
        case Path(_, (*_, last)):
            return last.axis == "attribute" or last.test == "text()"
        case Filter(nodes):
            return gives_strings(nodes)
        case Binary("|", left, right):
            return gives_strings(left) and gives_strings(right)
        case Call(name):
            return name in _FUNCTIONS and _FUNCTIONS[name][0] is _STRING
    return False


def is_index(predicate: Expr) -> bool:
    """Whether a predicate is a number, which stands for `position() = number`."""
    match predicate:
        case Binary(operator):
            return operator in _ARITHMETIC
        case Call(name):
            return name in _FUNCTIONS and _FUNCTIONS[name][0] is _NUMBER
    return isinstance(predicate, Number | Negate | Variable)


def is_positional(predicate: Expr) -> bool:
    """Whether a predicate depends on the node's place among those being filtered."""
    return is_index(predicate) or reads_position(predicate)


def reads_position(expr: Expr) -> bool:
    if isinstance(expr, Call) and expr.name in ("position", "last"):
        return True
    return any(map(reads_position, operands(expr)))


class _Checker:
    """Works out the type of each part, and raises where the engine is not exact."""

    def __init__(self, variables: Mapping[str, Kind | None]) -> None:
        self._variables = variables

    def kind(self, expr: Expr, on_attribute: bool) -> Kind:
        match expr:
            case Literal():
                return _STRING
            case Number(digits) if digits.isdigit() and len(digits) <= _LONGEST_EXACT_INTEGER:
                return _NUMBER
            case Variable(name) if kind := self._variables.get(name):
                return kind
            case Negate(operand):
                self._convert(operand, _NUMBER, on_attribute)
                return _NUMBER
            case Binary():
                return self._binary(expr, on_attribute)
            case Call(name, arguments) if name in _FUNCTIONS:
                result, parameters, required = _FUNCTIONS[name]
                _require(required <= len(arguments) <= len(parameters))
                for argument, parameter in zip(arguments, parameters, strict=False):
                    self._convert(argument, parameter, on_attribute)
                return result
            case Root() | Filter() | Path():
                self._holds_attributes(expr, on_attribute)
                return _NODES
        raise _Inexact

    def _convert(self, expr: Expr, wanted: Kind, on_attribute: bool) -> None:
        # The two read and print numbers differently ("1e3", 1 div 3).
        kind = self.kind(expr, on_attribute)
        if wanted is _STRING:
            _require(kind is not _NUMBER)
        elif wanted is _NUMBER:
            _require(kind in (_NUMBER, _BOOLEAN))
        elif wanted is _NODES:
            _require(kind is _NODES)

    def _binary(self, expr: Binary, on_attribute: bool) -> Kind:
        if expr.operator == "|":
            self._holds_attributes(expr, on_attribute)
            return _NODES
        kinds = {self.kind(expr.left, on_attribute), self.kind(expr.right, on_attribute)}
        if expr.operator in ("and", "or"):
            return _BOOLEAN
        if expr.operator in ("=", "!=") and _NUMBER not in kinds:
            return _BOOLEAN
        _require(kinds <= {_NUMBER, _BOOLEAN})
        return _NUMBER if expr.operator in _ARITHMETIC else _BOOLEAN

    def _holds_attributes(self, nodes: Expr | None, on_attribute: bool) -> bool:
        """Check a node-set expression, and tell whether attributes may be among its nodes."""
        match nodes:
            case None:
                return on_attribute
            case Root():
                return False
            case Binary("|", left, right):
                on_left = self._holds_attributes(left, on_attribute)
                return self._holds_attributes(right, on_attribute) or on_left
            case Filter(inner, predicates):
                on_attribute = self._holds_attributes(inner, on_attribute)
                for predicate in predicates:
                    self.kind(predicate, on_attribute)
                return on_attribute
            case Path(start, steps):
                on_attribute = self._holds_attributes(start, on_attribute)
                for step in steps:
                    _require(step.axis != "namespace" and ":" not in step.test)
                    _require(step.test.isascii())  # the engine misses `@é`
                    _require(not on_attribute or step.axis in _AXES_FROM_ATTRIBUTE)
                    on_attribute = step.axis == "attribute" or (
                        on_attribute and step.axis == "self"
                    )
                    for predicate in step.predicates:
                        self.kind(predicate, on_attribute)
                return on_attribute
        raise _Inexact


def _require(condition: bool) -> None:
    if not condition:
        raise _Inexact
