"""Parsing with html5lib: the second parser, and the one for pages past the engine's depth cap."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import turbohtml
from html5lib.constants import tokenTypes
from html5lib.html5parser import HTMLParser, impliedTagToken

from scrapy_htmlq.dom.building import Lines, new_document
from scrapy_htmlq.dom.errors import LimitError
from scrapy_htmlq.dom.parsing.budget import Budget
from scrapy_htmlq.dom.parsing.html5lib.rules import UPDATED_PHASES
from scrapy_htmlq.dom.parsing.html5lib.tokens import Tokenizer
from scrapy_htmlq.dom.parsing.html5lib.tree import HTML, Draft, Token, TreeBuilder

_START_TAG, _END_TAG = tokenTypes["StartTag"], tokenTypes["EndTag"]
_TEXT = tokenTypes["Characters"], tokenTypes["SpaceCharacters"]
_FOREIGN = {
    turbohtml.Namespace.SVG: "http://www.w3.org/2000/svg",
    turbohtml.Namespace.MATHML: "http://www.w3.org/1998/Math/MathML",
}
# A template's first start tag decides what its content is parsed as; those of a head do not.
_HEAD_TAGS = {"base", "basefont", "bgsound", "link", "meta", "noframes", "script", "style", "title"}
_MODES: dict[str | bool, str] = {
    **dict.fromkeys(("td", "th"), "inCell"),
    **dict.fromkeys(("tbody", "tfoot", "thead"), "inTableBody"),
    "body": "inBody",
    "caption": "inCaption",
    "colgroup": "inColumnGroup",
    "frameset": "inFrameset",
    "html": "beforeHead",
    "table": "inTable",
    "tr": "inRow",
}
_OBSOLETE_IN_SVG = {
    "contentScriptType",
    "contentStyleType",
    "externalResourcesRequired",
    "filterRes",
}
_CONTAINERS = {
    **dict.fromkeys(("caption", "colgroup", "tbody", "tfoot", "thead"), "table"),
    "col": "colgroup",
    "tr": "tbody",
    "td": "tr",
    "th": "tr",
}


class Built(NamedTuple):
    """A tree from html5lib, with its elements' lines."""

    root: turbohtml.Document | turbohtml.Element
    lines: Lines


def build(
    text: str, context: turbohtml.Element | None, budget: Budget, min_depth: int = 0
) -> Built | None:
    """Parse a document, or the content of an empty `context` element.

    The result is None if html5lib trips over the markup, as it does over `<table><svg><html>`, or
    if fewer than `min_depth` levels were ever open, a template counting as two.
    """
    parser = _Parser(text, context, budget)
    try:
        parser.mainLoop()
    except (AssertionError, AttributeError, LookupError, ValueError):
        return None
    except LimitError:
        if parser.tree.deepest >= min_depth:
            raise
    if parser.tree.deepest < min_depth:
        return None
    top = parser.tree.document.children
    html = next(child for child in top if isinstance(child, Draft))
    if context is not None:
        context.clear()
        return Built(context, html.move_into(context, budget))
    children = [html.to_element() if child is html else child for child in top]
    document = new_document(children, quirks=parser.compatMode == "quirks")
    top.clear()  # the parser lingers in a cycle, and must not keep the document alive
    assert document.root is not None
    return Built(document, html.move_into(document.root, budget))


class _Parser(HTMLParser):  # type: ignore[misc]
    """html5lib's parser, taught <template>: the content of one is parsed as a fragment."""

    phase: Any
    innerHTML: str | bool

    def __init__(self, text: str, context: turbohtml.Element | None, budget: Budget) -> None:
        super().__init__(lambda _: TreeBuilder(budget))
        self.phases.update((name, phase(self, self.tree)) for name, phase in UPDATED_PHASES.items())
        self.skip_newline = False
        self.innerHTMLMode = context is not None
        self.container = context.tag if context else None
        self.scripting = False
        self.tokenizer = _Tokenizer(text, self, budget)
        self._outside: list[tuple[Any, ...]] = []
        self.reset()
        if context and context.namespace in _FOREIGN:
            self._enter_foreign(context)

    def _enter_foreign(self, context: turbohtml.Element) -> None:
        root = self.tree.openElements[0]
        element = Draft(context.tag, _FOREIGN[context.namespace])
        element.children = root.children
        self.tree.openElements.append(element)
        self.tokenizer.state = self.tokenizer.dataState
        self.innerHTML = "div"
        self.phase = self.phases["inBody"]

    def resetInsertionMode(self) -> None:
        stack = self.tree.openElements
        for node in reversed(stack):
            name = self.innerHTML if node is stack[0] else node.name
            if node.namespace == HTML and name in _MODES:
                self.phase = self.phases[_MODES[name]]
                return
        self.phase = self.phases["inBody"]

    def adjustSVGAttributes(self, token: Token) -> None:
        super().adjustSVGAttributes(token)
        token["data"] = {
            name.lower() if name in _OBSOLETE_IN_SVG else name: value
            for name, value in token["data"].items()
        }

    def parseError(self, *_: object) -> None:
        """Errors are not kept, but html5lib reports one in each round of its endless loops."""
        self.tree.budget.step()

    def adapt(self, tokens: Iterator[Token]) -> Iterator[Token]:
        """The tokens that html5lib should see. It handles each before the next is made."""
        tree, in_body = self.tree, self.phases["inBody"]
        for token in tokens:
            kind = token["type"]
            if self.skip_newline:
                self.skip_newline = False
                if kind in _TEXT:
                    token["data"] = token["data"].removeprefix("\n")
                    if not token["data"]:
                        continue
            if kind == _START_TAG:
                name = token["name"]
                if name == "template" and self.takes_html():
                    yield from self._open_template(token)
                    continue
                if name == "html" and not tree.openElements:
                    yield token
                    tree.openElements[0].line = token["line"]
                    continue
                if self._outside and name in ("html", "body", "frameset") and self.takes_html():
                    continue
                if self.innerHTML == "template" and name not in _HEAD_TAGS:
                    self.innerHTML = _CONTAINERS.get(name, "div")
                    self.resetInsertionMode()
            elif kind == _END_TAG and token["name"] == "template" and self._in_template():
                yield from self._close_template()
                continue
            elif kind == _END_TAG and self.innerHTML == "template" and self.phase is in_body:
                continue
            yield token
        while self._outside:
            yield from self._close_template()

    def takes_html(self) -> bool:
        if not self.tree.openElements:
            return True
        current = self.tree.openElements[-1]
        return bool(
            current.namespace == HTML
            or self.isHTMLIntegrationPoint(current)
            or self.isMathMLTextIntegrationPoint(current)
        )

    def _in_template(self) -> bool:
        if not self._outside:
            return False
        current = self.tree.openElements[-1]
        return bool(current.namespace == HTML or current.name != "template")

    def _open_template(self, token: Token) -> Iterator[Token]:
        tree = self.tree
        if self.phase is self.phases["inColumnGroup"]:
            template = tree.insertElement(token)
            tree.openElements.pop()
        else:
            # Anywhere else a template goes where a script would.
            yield {**token, "name": "script"}
            if self.phase is not self.phases["text"]:
                return
            template = tree.openElements[-1]
            yield impliedTagToken("script")
            self.tokenizer.state = self.tokenizer.dataState
            template.name = "template"
        self.framesetOK = False
        stacks = tree.openElements, tree.activeFormattingElements
        self._outside.append((template, *stacks, tree.formPointer, self.phase, self.innerHTML))
        tree.outer_depth += len(tree.openElements) + 1
        tree.start_afresh()
        tree.openElements.append(Draft("html"))
        tree.formPointer = None
        self.phase = self.phases["inBody"]
        self.innerHTML = "template"

    def _close_template(self) -> Iterator[Token]:
        tree = self.tree
        if self.phase is self.phases["inTableText"]:
            self.phase.flushCharacters()
        elif self.phase is self.phases["text"]:
            yield impliedTagToken(tree.openElements[-1].name)
        content = tree.openElements[0]
        template, *stacks, tree.formPointer, self.phase, self.innerHTML = self._outside.pop()
        tree.openElements, tree.activeFormattingElements = stacks
        tree.outer_depth -= len(tree.openElements) + 1
        content.reparentChildren(template)


class _Tokenizer(Tokenizer):
    """Passes each token through the parser before html5lib sees it."""

    def __iter__(self) -> Iterator[Token]:
        parser: _Parser = self.parser
        return parser.adapt(super().__iter__())
