"""Reads a selector by the browser's grammar and writes one that means the same to the engine."""

from __future__ import annotations

import re
from typing import NamedTuple

from scrapy_htmlq.dom.css.marks import (
    NOTHING,
    PSEUDO_CLASSES,
    SCOPE,
    SCOPE_NUMBER,
    attribute_test,
    direction_test,
    language_test,
    marks_in,
    position_test,
)
from scrapy_htmlq.dom.css.positions import Position
from scrapy_htmlq.dom.css.tokens import Token, ascii_lower, escape, tokenize

MAX_NESTING = 32

_AN_PLUS_B = re.compile(r"odd|even|[+-]?[0-9]{1,9}|[+-]?[0-9]{0,9}n(?: *[+-] *[0-9]{1,9})?")
_COMBINATORS = (">", "+", "~")
_CLOSERS = {"function": ")", "(": ")", "[": "]", "{": "}"}
_NTH = ("nth-child", "nth-last-child", "nth-of-type", "nth-last-of-type")
_ONE_COLON_PSEUDO_ELEMENTS = ("after", "before", "first-letter", "first-line")
_PSEUDO_ELEMENTS = (
    *_ONE_COLON_PSEUDO_ELEMENTS,
    *("backdrop", "cue", "file-selector-button", "marker", "placeholder", "selection"),
)
_UNSUPPORTED = ("in-range", "invalid", "out-of-range", "valid")
_PARSEL_HINT = (
    "::text and ::attr() are not CSS. Select the element and call .text() or .attr(name), "
    "or use response.css()"
)


class Refused(Exception):
    """The selector cannot be used; the message says why."""


class _Invalid(Refused):
    """A syntax error, which :is() and :where() forgive."""


class Query(NamedTuple):
    """A selector for the engine, and the marks that it tests, in the order to put them on."""

    css: str
    marks: tuple[str | Position, ...]


def rewrite(css: str) -> Query:
    reader = _Reader(tokenize(css))
    selectors = reader.selector_list()
    reader.expect("end", "a combinator, a comma or the end")
    named = marks_in(" ".join([selectors, *(position.among for position in reader.positions)]))
    return Query(selectors, (*named, *reader.positions))


class _Reader:
    """Reads a selector's tokens and writes the engine's spelling of it."""

    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.index = 0
        self.inside: list[str] = []  # the functions that are open
        self.positions: list[Position] = []

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[min(self.index + ahead, len(self.tokens) - 1)]

    def take(self, *kinds: str) -> Token | None:
        token = self.peek()
        if token.kind not in kinds:
            return None
        self.index += 1
        return token

    def expect(self, kind: str, what: str) -> str:
        if token := self.take(kind):
            return token.value
        raise self.expected(what)

    def expected(self, what: str) -> _Invalid:
        return _Invalid(f"expected {what} at position {self.peek().position}")

    def close(self, bracket: str) -> None:
        self.skip_space()
        if self.peek().kind != "end":  # the end closes whatever is open
            self.expect(bracket, repr(bracket))

    def skip_space(self) -> bool:
        start = self.index
        while self.take("space"):
            pass
        return self.index > start

    def selector_list(self, *, relative: bool = False) -> str:
        selectors = [self.chain(relative=relative)]
        while self.take(","):
            selectors.append(self.chain(relative=relative))
        return ",".join(selectors)

    def forgiving_list(self) -> str:
        selectors = []
        while True:
            start, depth = self.index, len(self.inside)
            try:
                selectors.append(self.chain())
            except _Invalid:
                self.index = start
                del self.inside[depth:]
                self.skip_until(",", ")")
            if not self.take(","):
                return ",".join(selectors) or NOTHING

    def skip_until(self, *kinds: str) -> None:
        closers: list[str] = []
        while (kind := self.peek().kind) != "end" and (closers or kind not in kinds):
            if kind in _CLOSERS:
                closers.append(_CLOSERS[kind])
            elif closers and kind == closers[-1]:
                closers.pop()
            self.index += 1

    def chain(self, *, relative: bool = False) -> str:
        self.skip_space()
        combinator = self.take(*_COMBINATORS)
        if combinator and not relative:
            raise _Invalid(f"it starts with a combinator; write ':scope {combinator.value} ...'")
        parts = []
        while True:
            self.skip_space()
            parts += [combinator.value if combinator else " ", self.compound()]
            spaced = self.skip_space()
            if self.peek().kind in (",", ")", "end"):
                return "".join(parts).lstrip(" ")
            combinator = self.take(*_COMBINATORS)
            if not combinator and not spaced:
                raise self.expected("a combinator, a comma or the end")

    def compound(self) -> str:
        parts = [self.element_name()]
        while token := self.take("hash", ".", "[", ":", "&"):
            if token.kind == "hash":
                parts.append(f"#{escape(token.value)}")
            elif token.kind == ".":
                parts.append(f".{escape(self.expect('name', 'a class name'))}")
            elif token.kind == "[":
                parts.append(self.attribute())
            elif token.kind == ":":
                parts.append(self.pseudo())
            else:
                parts.append(self.scope())
        token = self.peek()
        if token.kind == "#" or (token.kind == "number" and token.value.startswith(".")):
            raise _Invalid(
                "an id or a class must be a name, which cannot start with a digit; "
                'write [id="1"] or [class~="1"]'
            )
        if not any(parts):
            raise self.expected("a selector")
        return "".join(parts)

    def namespace(self) -> str | None:
        if self.take("|"):
            return ""
        token = self.peek()
        if token.kind not in ("*", "name") or self.peek(1).kind != "|":
            return None
        if token.kind == "name":
            raise _Invalid(f"the namespace prefix {token.value!r} is not declared; write '*|'")
        self.index += 2
        return "*"

    def element_name(self) -> str:
        namespace = self.namespace()
        token = self.take("name", "*")
        if token is None:
            if namespace is not None:
                raise self.expected("an element name")
            return ""
        if namespace == "":  # every element of a page has a namespace
            return NOTHING
        return "*" if token.kind == "*" else escape(token.value)

    def attribute(self) -> str:
        self.skip_space()
        any_namespace = self.namespace() == "*"
        name = ascii_lower(self.expect("name", "an attribute name"))
        self.skip_space()
        comparison = ""
        if operator := self.take("operator"):
            self.skip_space()
            value = self.take("name", "string")
            self.skip_space()
            flag = ascii_lower(token.value) if (token := self.take("name")) else ""
            if not value or flag not in ("", "i") or self.peek().kind not in ("]", "space", "end"):
                raise self.expected("a name or a quoted value, an optional 'i' and then ']'")
            flag = flag or ("s" if any_namespace else "")
            comparison = f'{operator.value}"{escape(value.value)}"{flag}'
        self.close("]")
        return attribute_test(name, comparison, any_namespace=any_namespace)

    def scope(self) -> str:
        # Inside :has() the engine takes :scope for the element that is being tested.
        return SCOPE if "has" in self.inside else ":scope"

    def pseudo(self) -> str:
        two_colons = self.take(":")
        token = self.take("name", "function")
        if token is None:
            raise self.expected("the name of a pseudo-class")
        name = ascii_lower(token.value)
        if two_colons or name in _ONE_COLON_PSEUDO_ELEMENTS:
            return self.pseudo_element(name, token)
        if token.kind == "function":
            if len(self.inside) == MAX_NESTING:
                raise Refused(f"it is nested more than {MAX_NESTING} levels deep")
            self.inside.append(name)
            self.skip_space()
            test = self.function(name)
            self.close(")")
            self.inside.pop()
            return test
        if name == "scope":
            return self.scope()
        if name in _UNSUPPORTED:
            raise Refused(f":{name} is not supported, as forms are not validated")
        if name not in PSEUDO_CLASSES:
            raise _Invalid(f"unknown pseudo-class :{name}")
        return PSEUDO_CLASSES[name]

    def pseudo_element(self, name: str, token: Token) -> str:
        if name in ("text", "attr"):
            raise Refused(_PARSEL_HINT)
        if token.kind == "function" or not (
            name in _PSEUDO_ELEMENTS or name.startswith("-webkit-")
        ):
            raise _Invalid(f"unknown pseudo-element ::{name}")
        self.skip_space()
        if set(self.inside) - set(_NTH) or self.peek().kind not in (",", ")", "end"):
            raise _Invalid(f"::{name} can only stand at the end of a selector")
        return NOTHING

    def function(self, name: str) -> str:
        if name in ("is", "where"):
            return f":is({self.forgiving_list()})"
        if name == "not":
            return f":not({self.selector_list()})"
        if name == "has":
            if self.inside.count("has") > 1:
                raise _Invalid(":has() cannot stand inside :has()")
            return f":has({self.selector_list(relative=True)})"
        if name in _NTH:
            return self.nth(name)
        if name == "lang":
            return language_test(self.expect("name", "one language, without quotes"))
        if name == "dir":
            return direction_test(self.expect("name", "ltr or rtl"))
        if name == "contains":
            raise _Invalid(":contains() is not CSS. Test .text(), or use response.css()")
        raise _Invalid(f"unknown pseudo-class :{name}()")

    def nth(self, name: str) -> str:
        error = self.expected("a position such as 2, odd or 3n+1")
        formula = ""
        while self.peek().value != "of" and (token := self.take("name", "number", "space", *"+-")):
            formula += " " if token.kind == "space" else ascii_lower(token.value)
        if not _AN_PLUS_B.fullmatch(formula.rstrip(" ")):
            raise error
        if not (name.endswith("child") and self.take("name")):
            return f":{name}({formula})"
        among = self.selector_list()
        if ":scope" in among or SCOPE_NUMBER in among:  # a mark serves every scope
            return f":{name}({formula} of {among})"
        self.positions.append(Position(formula, among, from_end="last" in name))
        return position_test(self.positions[-1])
