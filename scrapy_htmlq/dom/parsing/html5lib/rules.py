"""The rules for a page's body that the standard changed after html5lib 1.1.

Without them a page would change its tree by growing past the engine's depth cap.
"""

from __future__ import annotations

import re
from typing import Any

from html5lib.constants import namespaces, specialElements
from html5lib.html5parser import getPhases

from scrapy_htmlq.dom.parsing.html5lib.tree import HTML, Draft, Token

_PHASES = getPhases(False)
_SPECIAL = (specialElements - {(HTML, "command"), (HTML, "isindex")}) | {
    *((HTML, name) for name in ("figcaption", "hgroup", "main", "search", "summary")),
    *((namespaces["svg"], name) for name in ("desc", "title")),
    *((namespaces["mathml"], name) for name in ("annotation-xml", "mi", "mn", "mo", "ms", "mtext")),
}
_ENDS_ITEM_SEARCH = _SPECIAL - {(HTML, "address"), (HTML, "div"), (HTML, "p")}
_SPACE = "\t\n\f\r "
_WORDS = re.compile(f"[^{_SPACE}]+")
_TABLE_PARTS = {"table", "tbody", "tfoot", "thead", "tr"}


class InBody(_PHASES["inBody"]):  # type: ignore[misc,name-defined,valid-type]
    """The "in body" insertion mode, as the standard has it today."""

    def __init__(self, parser: object, tree: object) -> None:
        super().__init__(parser, tree)
        self._start_tags: dict[str, Any] = {
            **dict.fromkeys(("dialog", "search"), self.startTagCloseP),
            **dict.fromkeys(("command", "isindex"), self.startTagOther),
            **dict.fromkeys(("li", "dd", "dt"), self._start_item),
            **dict.fromkeys(("rb", "rp", "rt", "rtc"), self._start_ruby_part),
            **dict.fromkeys(("option", "optgroup"), self._start_option),
            **dict.fromkeys(("listing", "pre"), self._start_pre),
            "button": self._start_button,
            "hr": self._start_hr,
            "input": self._start_input,
            "select": self._start_select,
            "textarea": self._start_textarea,
        }

    def processStartTag(self, token: Token) -> Any:
        handler = self._start_tags.get(token["name"])
        return handler(token) if handler else super().processStartTag(token)

    def processEndTag(self, token: Token) -> Any:
        name = token["name"]
        if name in ("search", "select"):
            return self.endTagBlock(token)
        # html5lib's table holds its own functions, so those replaced below are found by name.
        return getattr(self, self.endTagHandler.dispatcher[name].__name__)(token)

    def processCharacters(self, token: Token) -> None:
        # Here and below, html5lib's own looks at every character in a loop that cannot be stopped.
        if token["data"] != "\0":
            self.processSpaceCharactersNonPre(token)
            if token["data"].strip(_SPACE):
                self.parser.framesetOK = False

    def _close(self, name: str, scope: str | None = None) -> bool:
        if not self.tree.elementInScope(name, scope):
            return False
        while self.tree.openElements.pop().nameTuple != (HTML, name):
            pass
        return True

    def _start_item(self, token: Token) -> None:
        self.parser.framesetOK = False
        names = ("li",) if token["name"] == "li" else ("dd", "dt")
        stack = self.tree.openElements
        if any(stack.names[HTML, name] for name in names):
            for node in reversed(stack):
                if node.name in names:
                    self._close(node.name)
                    break
                if node.nameTuple in _ENDS_ITEM_SEARCH:
                    break
        self.startTagCloseP(token)

    def _start_ruby_part(self, token: Token) -> None:
        if self.tree.elementInScope("ruby"):
            self.tree.generateImpliedEndTags("rtc" if token["name"] in ("rp", "rt") else None)
        self.tree.insertElement(token)

    def _start_select(self, token: Token) -> None:
        if not self._close("select"):
            self.startTagOther(token)
            self.parser.framesetOK = False

    def _start_option(self, token: Token) -> None:
        if self.tree.elementInScope("select"):
            self.tree.generateImpliedEndTags("optgroup" if token["name"] == "option" else None)
        elif self.tree.openElements[-1].name == "option":
            self.tree.openElements.pop()
        self.startTagOther(token)

    def _start_hr(self, token: Token) -> None:
        self._close("p", "button")
        if self.tree.elementInScope("select"):
            self.tree.generateImpliedEndTags()
        self.startTagHr(token)

    def _start_input(self, token: Token) -> None:
        if self.parser.innerHTML != "select":
            self._close("select")
            self.startTagInput(token)

    def _start_button(self, token: Token) -> None:
        self._close("button")
        self.startTagOther(token)
        self.parser.framesetOK = False

    def _start_pre(self, token: Token) -> None:
        self.parser.framesetOK = False
        self.parser.skip_newline = True
        self.startTagCloseP(token)

    def _start_textarea(self, token: Token) -> None:
        self.parser.framesetOK = False
        self.parser.skip_newline = True
        self.parser.parseRCDataRawtext(token, "RCDATA")

    def addFormattingElement(self, token: Token) -> None:
        self.tree.activeFormattingElements.append(self.tree.insertElement(token))

    def endTagOther(self, token: Token) -> None:
        stack, wanted = self.tree.openElements, (HTML, token["name"])
        if not stack.names[wanted]:
            return
        for node in reversed(stack):
            if node.nameTuple == wanted:
                while stack.pop() is not node:
                    pass
                return
            if node.nameTuple in _SPECIAL:
                return

    def endTagFormatting(self, token: Token) -> None:
        """The standard's adoption agency algorithm."""
        stack, active = self.tree.openElements, self.tree.activeFormattingElements
        current = stack[-1]
        if current.nameTuple == (HTML, token["name"]):
            if active and active[-1] is current:
                active.pop()
                stack.pop()
                return
            if current not in active:
                stack.pop()
                return
        for _ in range(8):
            element = self.tree.elementInActiveFormattingElements(token["name"])
            if not element:
                self.endTagOther(token)
                return
            if element not in stack:
                active.remove(element)
                return
            if not self.tree.elementInScope(element):
                return
            inside = stack[stack.index(element) + 1 :]
            block = next((node for node in inside if node.nameTuple in _SPECIAL), None)
            if block is None:
                while stack.pop() is not element:
                    pass
                active.remove(element)
                return
            self._lift(block, element, inside[: inside.index(block)])

    def _lift(self, block: Draft, element: Draft, between: list[Draft]) -> None:
        """Move a block out of the formatting element that ends inside it."""
        tree = self.tree
        stack, active = tree.openElements, tree.activeFormattingElements
        outer = stack[stack.index(element) - 1]
        lifted, bookmark = block, element
        for count, node in enumerate(reversed(between), 1):
            tree.budget.step()
            if count > 3 and node in active:
                active.remove(node)
            if node not in active:
                stack.remove(node)
                continue
            copy = active[active.index(node)] = stack[stack.index(node)] = node.cloneNode()
            if lifted is block:
                bookmark = copy
            lifted.detach()
            copy.appendChild(lifted)
            lifted = copy
        lifted.detach()
        before = None
        if tree.insertFromTable and outer.name in _TABLE_PARTS:
            outer, before = tree.getTableMisnestedNodePosition()
        if before:
            outer.insertBefore(lifted, before)
        else:
            outer.appendChild(lifted)
        copy = element.cloneNode()
        block.reparentChildren(copy)
        block.appendChild(copy)
        active.insert(active.index(bookmark) + 1, copy)
        active.remove(element)
        stack.remove(element)
        stack.insert(stack.index(block) + 1, copy)


class InTable(_PHASES["inTable"]):  # type: ignore[misc,name-defined,valid-type]
    """The "in table" mode, which keeps a second table in a fragment."""

    def processStartTag(self, token: Token) -> Any:
        # html5lib drops the second of two tables in a fragment, and so in a template.
        if token["name"] == "table" and self.tree.elementInScope("table", "table"):
            self.endTagTable(token)
            return token
        return super().processStartTag(token)

    def processSpaceCharacters(self, token: Token) -> Any:
        if self.tree.openElements[-1].name in (*_TABLE_PARTS, "html"):
            return super().processSpaceCharacters(token)
        return self.parser.phases["inBody"].processSpaceCharacters(token)


class InTableText(_PHASES["inTableText"]):  # type: ignore[misc,name-defined,valid-type]
    """The "in table text" mode, which moves stray text out of the table."""

    def flushCharacters(self) -> None:
        data = "".join(token["data"] for token in self.characterTokens)
        self.characterTokens.clear()
        if data.strip(_SPACE):
            self.parser.phases["inTable"].insertText({"data": data})
        elif data:
            self.tree.insertText(data)


class InCell(_PHASES["inCell"]):  # type: ignore[misc,name-defined,valid-type]
    """The "in cell" mode, where whitespace is treated as in the body."""

    def processEndTag(self, token: Token) -> Any:
        if token["name"] in ("td", "th"):
            return self.endTagTableCell(token)
        return super().processEndTag(token)

    def endTagTableCell(self, token: Token) -> None:
        # html5lib's own stops at an SVG element of that name.
        if self.tree.elementInScope(token["name"], "table"):
            while self.tree.openElements.pop().nameTuple != (HTML, token["name"]):
                pass
            self.tree.clearActiveFormattingElements()
            self.parser.phase = self.parser.phases["inRow"]

    def processSpaceCharacters(self, token: Token) -> Any:
        return self.parser.phases["inBody"].processSpaceCharacters(token)


class InCaption(_PHASES["inCaption"]):  # type: ignore[misc,name-defined,valid-type]
    """The "in caption" mode, where whitespace is treated as in the body."""

    def processSpaceCharacters(self, token: Token) -> Any:
        return self.parser.phases["inBody"].processSpaceCharacters(token)


class InForeignContent(_PHASES["inForeignContent"]):  # type: ignore[misc,name-defined,valid-type]
    """The rules inside SVG and MathML, as the standard has them today."""

    def processCharacters(self, token: Token) -> None:
        if token["data"].strip(_SPACE + "\0"):
            self.parser.framesetOK = False
        self.tree.insertText(token["data"].replace("\0", "\ufffd"))

    def processEndTag(self, token: Token) -> Any:
        if token["name"] not in ("br", "p"):
            return super().processEndTag(token)
        while not self.parser.takes_html():
            self.tree.openElements.pop()
        return self.parser.phase.processEndTag(token)


class _KeepsSpaces:
    """Beside frames, words are dropped but the spaces between them are not."""

    processSpaceCharacters: Any

    def processCharacters(self, token: Token) -> None:
        if spaces := _WORDS.sub("", token["data"]):
            self.processSpaceCharacters({**token, "data": spaces})


UPDATED_PHASES = {
    **{
        name: type(name, (_KeepsSpaces, _PHASES[name]), {})
        for name in ("inFrameset", "afterFrameset", "afterAfterFrameset")
    },
    "inBody": InBody,
    "inCaption": InCaption,
    "inCell": InCell,
    "inForeignContent": InForeignContent,
    "inTable": InTable,
    "inTableText": InTableText,
}
