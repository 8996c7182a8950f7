"""The tree that html5lib builds, with its costly searches cut short and its work counted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

import turbohtml
from html5lib.constants import namespaces
from html5lib.treebuilders import base

from scrapy_htmlq.dom.building import Lines, new_doctype, new_element
from scrapy_htmlq.dom.parsing.budget import Budget, check_depth

HTML = namespaces["html"]
Token = dict[str, Any]

_IMPLIED_END = frozenset(("dd", "dt", "li", "option", "optgroup", "p", "rb", "rp", "rt", "rtc"))
_SELECT = (HTML, "select")
_SCOPES = {
    variant: names if variant == "table" else names | {_SELECT}
    for variant, (names, _) in base.listElementsMap.items()
}


class Draft:
    """An element under construction. Its children are drafts, pieces of text and engine leaves."""

    __slots__ = ("attributes", "children", "line", "name", "nameTuple", "namespace", "parent")

    def __init__(
        self,
        name: str,
        namespace: str = HTML,
        attributes: dict[Any, str] | None = None,
        line: int | None = None,
    ) -> None:
        self.name = name
        self.namespace = namespace
        self.nameTuple = (namespace, name)
        self.attributes = {} if attributes is None else attributes
        self.line = line
        self.parent: Draft | None = None
        self.children: list[Draft | str | turbohtml.Node] = []

    def appendChild(self, node: Draft) -> None:
        node.parent = self
        self.children.append(node)

    def insertBefore(self, node: Draft, reference: Draft) -> None:
        node.parent = self
        self.children.insert(self._index(reference), node)

    def insertText(self, data: str, before: Draft | None = None) -> None:
        self.children.insert(self._index(before) if before else len(self.children), data)

    def removeChild(self, node: Draft) -> None:
        del self.children[self._index(node)]
        node.parent = None

    def detach(self) -> None:
        if self.parent:
            self.parent.removeChild(self)

    def reparentChildren(self, parent: Draft) -> None:
        for child in self.children:
            if isinstance(child, Draft):
                child.parent = parent
        parent.children += self.children
        self.children = []

    def cloneNode(self) -> Draft:
        return Draft(self.name, self.namespace, self.attributes, self.line)

    def hasContent(self) -> bool:
        return bool(self.children)

    def _index(self, child: Draft) -> int:
        # The parser works at the end.
        index = len(self.children) - 1
        while self.children[index] is not child:
            index -= 1
        return index

    def to_element(self) -> turbohtml.Element:
        attributes = self.attributes
        if self.namespace != HTML:
            attributes = {_qualified(key): value for key, value in attributes.items()}
        return new_element(self.name, attributes, self.namespace)

    def move_into(self, target: turbohtml.Element, budget: Budget) -> Lines:
        """Build this draft's descendants under an engine element, and return their lines."""
        lines: Lines = {target: self.line} if self.line else {}
        pending = [(self, target)]
        while pending:
            draft, parent = pending.pop()
            for child in draft._take_children():
                budget.step()
                if isinstance(child, Draft):
                    # Each copy of a formatting element gets its own attributes, in UTF-32, twice.
                    if child.attributes and (size := child._attribute_size()) > 4096:
                        budget.check(wanted_bytes=8 * size)
                    element = child.to_element()
                    parent.append(element)
                    if child.line:
                        lines[element] = child.line
                    pending.append((child, element))
                else:
                    parent.append(child)
        return lines

    def _attribute_size(self) -> int:
        return sum(map(len, self.attributes)) + sum(map(len, self.attributes.values()))

    def _take_children(self) -> Iterator[Draft | turbohtml.Node]:
        children, self.children = self.children, []
        text: list[str] = []
        for child in children:
            if isinstance(child, str):
                text.append(child)
                continue
            if data := "".join(text):
                yield turbohtml.Text(data)
                text = []
            yield child
        if data := "".join(text):
            yield turbohtml.Text(data)


def _qualified(name: str | tuple[str | None, str, str]) -> str:
    if isinstance(name, str):
        return name
    prefix, local, _ = name
    return f"{prefix}:{local}" if prefix else local


class OpenElements(list[Draft]):
    """The stack of open elements. It knows at once what it does not hold."""

    def __init__(self) -> None:
        self.names: Counter[tuple[str, str]] = Counter()

    def append(self, node: Draft) -> None:
        self.names[node.nameTuple] += 1
        list.append(self, node)

    def insert(self, index: Any, node: Draft) -> None:
        self.names[node.nameTuple] += 1
        list.insert(self, index, node)

    def pop(self, index: Any = -1) -> Draft:
        node = list.pop(self, index)
        self.names[node.nameTuple] -= 1
        return node

    def remove(self, node: Draft) -> None:
        self.pop(self.index(node))

    def index(self, node: Draft, *_: Any) -> int:
        near = max(len(self) - 16, 0)
        return list.index(self, node, near if node in self[near:] else 0)

    def __contains__(self, node: object) -> bool:
        return node in reversed(self)  # type: ignore[operator]


class FormattingElements(base.ActiveFormattingElements):  # type: ignore[misc]
    """The list of active formatting elements. It looks for three alike only if there may be."""

    def __init__(self) -> None:
        self._seen: Counter[int] = Counter()

    def append(self, node: Draft | None) -> None:
        if node is not None:
            key = hash((node.name, frozenset(node.attributes.items())))
            self._seen[key] += 1
            if self._seen[key] > 3:
                super().append(node)
                return
        list.append(self, node)


class TreeBuilder(base.TreeBuilder):  # type: ignore[misc]
    """html5lib's side of the draft tree."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.outer_depth = 0
        self.deepest = 0
        super().__init__(namespaceHTMLElements=True)

    def documentClass(self) -> Draft:
        return Draft("#document")

    def reset(self) -> None:
        super().reset()
        self.start_afresh()

    def start_afresh(self) -> None:
        self.openElements = OpenElements()
        self.activeFormattingElements = FormattingElements()

    def createElement(self, token: Token) -> Draft:
        self.budget.step()
        depth = self.outer_depth + len(self.openElements)
        if depth > self.deepest:
            self.deepest = depth
            check_depth(depth)
        return Draft(token["name"], token.get("namespace", HTML), token["data"], token.get("line"))

    def insertElementNormal(self, token: Token) -> Draft:
        element = self.createElement(token)
        self.openElements[-1].appendChild(element)
        self.openElements.append(element)
        return element

    def insertComment(self, token: Token, parent: Draft | None = None) -> None:
        (parent or self.openElements[-1]).children.append(turbohtml.Comment(token["data"]))

    def insertDoctype(self, token: Token) -> None:
        doctype = new_doctype(token["name"], token["publicId"], token["systemId"])
        self.document.children.append(doctype)

    def elementInScope(self, target: Draft | str, variant: str | None = None) -> bool:
        self.budget.step()
        if isinstance(target, str) and not self.openElements.names[HTML, target]:
            return False
        wanted, boundaries = (HTML, target), _SCOPES[variant]
        for node in reversed(self.openElements):
            if node is target or node.nameTuple == wanted:
                return True
            if node.nameTuple in boundaries:
                break
        return False

    def generateImpliedEndTags(self, exclude: str | None = None) -> None:
        # html5lib's own recurses once for each.
        while (name := self.openElements[-1].name) in _IMPLIED_END and name != exclude:
            self.openElements.pop()

    def reconstructActiveFormattingElements(self) -> None:
        # Unlike html5lib's own, this gives each copy the line of its original.
        entries = self.activeFormattingElements
        first = len(entries)
        while first and entries[first - 1] and entries[first - 1] not in self.openElements:
            self.budget.step()
            first -= 1
        for index in range(first, len(entries)):
            entry = entries[index]
            token = {"name": entry.name, "data": entry.attributes, "line": entry.line}
            entries[index] = self.insertElement(token)
