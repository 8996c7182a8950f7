"""From XPath 1.0 text to a syntax tree."""

from __future__ import annotations

import re

from scrapy_htmlq.dom.xpath.syntax import (
    ANYWHERE,
    NEGATION,
    PRECEDENCE,
    ROOT,
    SELF,
    Binary,
    Call,
    Expr,
    Filter,
    Literal,
    Negate,
    Number,
    Path,
    Step,
    Variable,
)

_NAME = r"[^\W\d][\w.\-]*"
_TOKEN = re.compile(
    rf"""[ \t\r\n]*(?:
      (?P<literal>"[^"]*"|'[^']*')
    | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
    | (?P<variable>\${_NAME}(?::{_NAME})?)
    | (?P<name>{_NAME}(?::(?:{_NAME}|\*))?|\*)
    | (?P<symbol>//|::|\.\.|[!<>]=|[-+=<>|/()\[\],@.])
    | (?P<end>\Z))""",
    re.VERBOSE,
)
_AXES = frozenset(
    {
        *("ancestor", "ancestor-or-self", "attribute", "child", "descendant"),
        *("descendant-or-self", "following", "following-sibling", "namespace", "parent"),
        *("preceding", "preceding-sibling", "self"),
    }
)
_NODE_KINDS = frozenset({"comment", "node", "processing-instruction", "text"})


class Unparsed(Exception):
    """The text is not plain XPath 1.0. lxml then runs it, or says what is wrong."""


def parse(text: str) -> Expr:
    parser = _Parser(text)
    expr = parser.expression()
    parser.expect("")
    return expr


class _Parser:
    """Reads one expression by recursive descent."""

    def __init__(self, text: str) -> None:
        tokens: list[tuple[str, str]] = []
        position = 0
        while not tokens or tokens[-1][0] != "end":
            match = _TOKEN.match(text, position)
            if match is None or match.lastgroup is None:
                raise Unparsed(text)
            tokens.append((match.lastgroup, match[match.lastgroup]))
            position = match.end()
        self._tokens = [*tokens, tokens[-1]]  # so that a look ahead never runs out
        self._index = 0

    @property
    def kind(self) -> str:
        return self._tokens[self._index][0]

    def peek(self, ahead: int = 0) -> str:
        return self._tokens[self._index + ahead][1]

    def take(self) -> str:
        self._index += 1
        return self._tokens[self._index - 1][1]

    def accept(self, text: str) -> bool:
        if self.peek() != text:
            return False
        self._index += 1
        return True

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise Unparsed(self.peek())

    def expression(self, least_level: int = 1) -> Expr:
        left: Expr
        if least_level <= NEGATION and self.accept("-"):
            left = Negate(self.expression(NEGATION))
        else:
            left = self.path()
        while (level := PRECEDENCE.get(self.peek(), 0)) >= least_level:
            left = Binary(self.take(), left, self.expression(level + 1))
        return left

    def path(self) -> Expr:
        if self.accept("//"):
            return Path(ROOT, (ANYWHERE, self.step(), *self.further_steps()))
        if self.accept("/"):
            if self.kind != "name" and self.peek() not in ("@", ".", ".."):
                return ROOT
            return Path(ROOT, (self.step(), *self.further_steps()))
        start = self.primary()
        if start is None:
            return Path(None, (self.step(), *self.further_steps()))
        if predicates := self.predicates():
            start = Filter(start, predicates)
        steps = self.further_steps()
        return Path(start, steps) if steps else start

    def primary(self) -> Expr | None:
        if self.kind == "literal":
            return Literal(self.take()[1:-1])
        if self.kind == "number":
            return Number(self.take())
        if self.kind == "variable":
            return Variable(self.take()[1:])
        if self.accept("("):
            inner = self.expression()
            self.expect(")")
            return inner
        if self.kind == "name" and self.peek(1) == "(" and self.peek() not in _NODE_KINDS:
            name = self.take()
            self.expect("(")
            arguments: list[Expr] = []
            while not self.accept(")"):
                if arguments:
                    self.expect(",")
                arguments.append(self.expression())
            return Call(name, tuple(arguments))
        return None

    def further_steps(self) -> tuple[Step, ...]:
        steps = []
        while self.peek() in ("/", "//"):
            if self.take() == "//":
                steps.append(ANYWHERE)
            steps.append(self.step())
        return tuple(steps)

    def step(self) -> Step:
        if self.accept("."):
            return SELF
        if self.accept(".."):
            return Step("parent", "node()")
        axis = "child"
        if self.accept("@"):
            axis = "attribute"
        elif self.peek() in _AXES and self.peek(1) == "::":
            axis = self.take()
            self.take()
        if self.kind != "name":
            raise Unparsed(self.peek())
        test = self.take()
        if test in _NODE_KINDS and self.accept("("):
            has_target = test == "processing-instruction" and self.kind == "literal"
            test = f"{test}({self.take() if has_target else ''})"
            self.expect(")")
        return Step(axis, test, self.predicates())

    def predicates(self) -> tuple[Expr, ...]:
        found = []
        while self.accept("["):
            found.append(self.expression())
            self.expect("]")
        return tuple(found)
