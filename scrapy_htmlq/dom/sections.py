"""Runs of siblings that can be queried like an element, while the document stays as it is."""

from __future__ import annotations

from bisect import bisect_left
from copy import deepcopy
from functools import cached_property, lru_cache
from itertools import count, pairwise
from typing import Any

import turbohtml
from turbohtml import Comment, Doctype, Element, ProcessingInstruction

from scrapy_htmlq.dom import css as _css
from scrapy_htmlq.dom.building import new_document
from scrapy_htmlq.dom.css.tokens import ascii_lower, tokenize
from scrapy_htmlq.dom.node import Node
from scrapy_htmlq.dom.tree import Tree


def split(scope: Node, heading_css: str, until: str | None = None) -> list[Section]:
    """Each heading in `scope` with its siblings up to the next heading or match of `until`."""
    headings = [node._raw for node in scope.select(heading_css)]
    if not headings:
        return []
    ends: set[turbohtml.Node | None] = {None, *headings}
    if until is not None:
        ends.update(node._raw for node in scope.select(until))
    if isinstance(scope, Section):
        index = scope._index
        ends.add(scope._members[-1].next_sibling)
    else:
        index = _Index(scope._tree, scope._raw)
    found = []
    for heading in headings:
        members = [heading]
        while (sibling := members[-1].next_sibling) not in ends:
            assert sibling is not None
            members.append(sibling)
        found.append(Section(members, index))
    return found


class _Index:
    """The elements below one node by number, so that a selector runs once for all its sections."""

    def __init__(self, tree: Tree, top: turbohtml.Node) -> None:
        self.tree = tree
        self._top = top
        self._numbers: dict[turbohtml.Node, int] = dict(zip(top.iter_elements(), count()))
        self._last: dict[turbohtml.Node, int] = {}
        self._matches: dict[str, tuple[list[turbohtml.Node], list[int]]] = {}

    def span(self, members: list[turbohtml.Node]) -> tuple[int, int]:
        """The numbers of the elements in a run that starts with one, as a half-open range."""
        last = next(member for member in reversed(members) if type(member) is Element)
        return self._numbers[members[0]], self._last_inside(last) + 1

    def _last_inside(self, element: turbohtml.Node) -> int:
        chain = []
        while element not in self._last:
            chain.append(element)
            children = [child for child in element if type(child) is Element]
            if children:
                element = children[-1]
            else:
                self._last[element] = self._numbers[element]
        last = self._last[element]
        self._last.update(dict.fromkeys(chain, last))
        return last

    def matches(self, css: str) -> tuple[list[turbohtml.Node], list[int]]:
        if css not in self._matches:
            found = _css.select(self.tree, self._top, css)
            self._matches[css] = found, [self._numbers[raw] for raw in found]
        return self._matches[css]


class Section(Node):
    """Acts as if a `section` element were wrapped around its members.

    Every Node that it gives is the document's own. What needs a real element (XPath, `:scope`,
    XML, pickling) is answered from a private copy of the members, made on first use.
    """

    def __init__(self, members: list[turbohtml.Node], index: _Index) -> None:
        self._tree = index.tree
        self._members = members
        self._index = index
        self._span = index.span(members)

    @cached_property
    def _copy(self) -> Node:
        section = Element("section", children=[deepcopy(member) for member in self._members])
        document = new_document([section], quirks=False)
        return Node(document[0], Tree(document))

    @cached_property
    def _raw(self) -> turbohtml.Node:  # type: ignore[override]
        return self._copy._raw

    @cached_property
    def _originals(self) -> dict[turbohtml.Node, turbohtml.Node]:
        nodes = [node for member in self._members for node in (member, *member.descendants)]
        return dict(zip(self._raw.descendants, nodes, strict=True))

    def _original(self, copy: Node) -> Node:
        raw = self._originals.get(copy._raw)
        return self if raw is None else Node(raw, self._tree)

    def select(self, css: str) -> list[Node]:
        if _names_scope(css):
            return [self._original(node) for node in self._copy.select(css)]
        found, numbers = self._index.matches(css)
        start, stop = (bisect_left(numbers, bound) for bound in self._span)
        return [Node(raw, self._tree) for raw in found[start:stop]]

    def select_first(self, css: str) -> Node | None:
        if _names_scope(css):
            node = self._copy.select_first(css)
            return node and self._original(node)
        found, numbers = self._index.matches(css)
        first = bisect_left(numbers, self._span[0])
        is_inside = first < len(found) and numbers[first] < self._span[1]
        return Node(found[first], self._tree) if is_inside else None

    selectFirst = select_first

    def xpath(self, expression: str, /, **variables: str | float | bool) -> Any:
        found = self._copy.xpath(expression, **variables)
        if not isinstance(found, list):
            return found
        return [self._original(item) if isinstance(item, Node) else item for item in found]

    def matches(self, css: str) -> bool:
        _css.check_css(css)
        return False

    def closest(self, css: str) -> Node | None:
        parent = self.parent()
        return parent and parent.closest(css)

    def text(self) -> str:
        skipped = (Comment, ProcessingInstruction)
        return "".join([raw.text for raw in self._members if not isinstance(raw, skipped)])

    def html(self) -> str:
        return "".join([raw.html for raw in self._members])

    outer_html = __str__ = html

    def source_line(self) -> int | None:
        return self._tree.source_line(self._members[0])

    def parent(self) -> Node | None:
        return Node(self._members[0], self._tree).parent()

    def children(self) -> list[Node]:
        return [Node(raw, self._tree) for raw in self._members if type(raw) is Element]

    def child_nodes(self) -> list[Node]:
        return [Node(raw, self._tree) for raw in self._members if type(raw) is not Doctype]

    def next_sibling(self) -> Node | None:
        return self._first_element(self._members[-1].next_siblings)

    def previous_sibling(self) -> Node | None:
        return self._first_element(self._members[0].previous_siblings)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Section) and self._members == other._members

    def __hash__(self) -> int:
        return hash(self._members[0])


@lru_cache(maxsize=4096)
def _names_scope(css: str) -> bool:
    _css.check_css(css)
    return any(
        token.kind == "&" or (token.kind == ":" and ascii_lower(following.value) == "scope")
        for token, following in pairwise(tokenize(css))
    )
