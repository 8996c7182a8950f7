"""The Node API."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, cast

from turbohtml import CData, Comment, Doctype, Document, Element, ProcessingInstruction, Text

from scrapy_htmlq.dom import css as _css
from scrapy_htmlq.dom.css import DIRECT
from scrapy_htmlq.dom.css.tokens import ascii_lower
from scrapy_htmlq.dom.tree import Tree
from scrapy_htmlq.dom.urls import resolve

if TYPE_CHECKING:
    from collections.abc import Iterable
    from xml.sax.handler import ContentHandler

    import turbohtml

Kind = Literal["document", "element", "text", "comment"]

_KINDS: dict[type, Kind] = {Element: "element", Text: "text", CData: "text", Document: "document"}
_COMMENTS = (Comment, ProcessingInstruction)
_REPR_WIDTH = 40
_new = object.__new__


class Node:
    """A place in an HTML5 tree. It keeps its document alive."""

    __slots__ = ("_raw", "_tree")

    def __init__(self, raw: turbohtml.Node, tree: Tree) -> None:
        self._raw = raw
        self._tree = tree

    def select(self, css: str) -> list[Node]:
        """The descendants that match, in document order."""
        tree = self._tree
        direct = DIRECT.get(css)
        found = self._raw.select(direct) if direct else _css.select(tree, self._raw, css)
        nodes = []
        for raw in found:
            node = _new(Node)  # a quarter faster than a call of __init__
            node._raw = raw
            node._tree = tree
            nodes.append(node)
        return nodes

    def select_first(self, css: str) -> Node | None:
        """The first descendant that matches, found without looking for the rest."""
        direct = DIRECT.get(css)
        raw = (
            self._raw.select_one(direct) if direct else _css.select_one(self._tree, self._raw, css)
        )
        return None if raw is None else Node(raw, self._tree)

    selectFirst = select_first

    def matches(self, css: str) -> bool:
        """Whether this node is an element that matches."""
        return _css.matches(self._tree, self._raw, css)

    def closest(self, css: str) -> Node | None:
        """The nearest element that matches, from this node up."""
        raw = _css.closest(self._tree, self._raw, css)
        return None if raw is None else Node(raw, self._tree)

    def xpath(self, expression: str, /, **variables: str | float | bool) -> Any:
        """The value of an XPath 1.0 expression: a list of Nodes and strings, or a scalar."""
        from scrapy_htmlq.dom.xpath import select

        tree = self._tree
        found = select(tree, self._raw, expression, variables)
        if not isinstance(found, list):
            return found
        return [item if isinstance(item, str) else _xpath_item(item, tree) for item in found]

    def kind(self) -> Kind:
        """Which sort of node this is."""
        return _KINDS.get(type(self._raw), "comment")

    def tag(self) -> str:
        """An element's name in lower case; "#document" for the root, "" for any other node."""
        raw = self._raw
        if type(raw) is Element:
            return ascii_lower(raw.tag)
        return "#document" if type(raw) is Document else ""

    def text(self) -> str:
        """The text of all descendants, whitespace as written. Of a comment, its own text."""
        raw = self._raw
        return raw.text or (raw.data if isinstance(raw, _COMMENTS) else "")

    def visible_text(self) -> str:
        """The text as a browser shows it: lines for blocks, and no scripts or hidden parts."""
        from scrapy_htmlq.dom.content.text import visible_text

        return visible_text(self._raw)

    def markdown(self, *, links: bool = True, images: bool = True) -> str:
        """What the node shows, as CommonMark with GitHub's tables and absolute links.

        Without `links`, a link gives only its text. Without `images`, pictures are left out.
        """
        from scrapy_htmlq.dom.content.markdown import markdown

        return markdown(self._raw, self._tree, links, images)

    def main_content(self) -> Node:
        """A copy of the page's own content, without menus, banners, related links and footers."""
        from scrapy_htmlq.dom.content.main_content import main_content

        tree = main_content(self._raw, self._tree)
        return Node(tree.root, tree)

    def rows(self) -> list[list[str]]:
        """The cell texts of this table, or of the first one inside, with spans expanded."""
        from scrapy_htmlq.dom.content.tables import rows

        return rows(self._raw)

    def records(self) -> list[dict[str, str]]:
        """The same table as one dict for each row, by header."""
        from scrapy_htmlq.dom.content.tables import records

        return records(self._raw)

    def structured_data(self, type: str | None = None) -> list[dict[str, Any]]:
        """The things that JSON-LD, microdata and OpenGraph describe, or all those of a type."""
        from scrapy_htmlq.dom.content.structured_data import structured_data

        return structured_data(self._raw, self._tree, type)

    def attr(self, name: str) -> str | None:
        """An attribute's value as written; None if there is no such attribute."""
        raw = self._raw
        return raw.attr(name) if type(raw) is Element else None

    def attrs(self) -> dict[str, str]:
        """All attributes as written, in the page's order."""
        raw = self._raw
        if type(raw) is not Element:
            return {}
        # The engine splits class and its kin into lists.
        return {
            name: value if isinstance(value, str) else raw.attr(name) or ""
            for name, value in raw.attrs.copy().items()
        }

    def html(self) -> str:
        """The node's content as markup."""
        return self._raw.inner_html

    def outer_html(self) -> str:
        """The node and its content as markup."""
        return self._raw.html

    def to_xml(self, *, namespaces: bool = True) -> str:
        """The node and its content as a well-formed XML document."""
        from scrapy_htmlq.dom.xml.output import to_xml

        return to_xml(self._raw, namespaces)

    def to_etree(self, *, namespaces: bool = True) -> Any:
        """The same document as the root element of a new lxml tree."""
        from scrapy_htmlq.dom.xml.output import to_etree

        return to_etree(self._raw, namespaces)

    def to_sax(self, handler: ContentHandler, *, namespaces: bool = True) -> None:
        """Send the same document to a SAX handler."""
        from scrapy_htmlq.dom.xml.output import to_sax

        to_sax(self._raw, handler, namespaces)

    def source_line(self) -> int | None:
        """The line of an element's start tag, from 1; None if the page has no such tag."""
        return self._tree.source_line(self._raw)

    def url(self, attr: str = "href") -> str | None:
        """An attribute as the absolute URL that a browser makes of it.

        None if the attribute is missing or is not a URL.
        """
        reference = self.attr(attr)
        if reference is None:
            return None
        tree = self._tree
        return resolve(reference, tree.base_url(), tree.encoding)

    def document_url(self) -> str | None:
        """The address of the page, if it is known."""
        return self._tree.url

    def base_url(self) -> str | None:
        """What the page's relative URLs start from: its `<base href>`, or else its address."""
        return self._tree.base_url()

    def parent(self) -> Node | None:
        """The parent; None for the root."""
        raw = self._raw.parent
        return None if raw is None else Node(raw, self._tree)

    def children(self) -> list[Node]:
        """The child elements."""
        tree = self._tree
        return [Node(raw, tree) for raw in self._raw if type(raw) is Element]

    def child_nodes(self) -> list[Node]:
        """The child elements, texts and comments; `kind()` tells them apart."""
        tree = self._tree
        return [Node(raw, tree) for raw in self._raw if type(raw) is not Doctype]

    def next_sibling(self) -> Node | None:
        """The next element with the same parent."""
        return self._first_element(self._raw.next_siblings)

    def previous_sibling(self) -> Node | None:
        """The previous element with the same parent."""
        return self._first_element(self._raw.previous_siblings)

    def _first_element(self, nodes: Iterable[turbohtml.Node]) -> Node | None:
        for raw in nodes:
            if type(raw) is Element:
                return Node(raw, self._tree)
        return None

    def __eq__(self, other: object) -> bool:
        return self._raw == other._raw if isinstance(other, Node) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._raw)

    def __copy__(self) -> Node:
        return self

    def __deepcopy__(self, memo: object) -> Node:
        # A Node is a read-only reference: a copied item points at the same place.
        return self

    def __reduce__(self) -> tuple[object, ...]:
        raw, tree = self._raw, self._tree
        path = []
        while (parent := raw.parent) is not None:
            path.append(sum(1 for _ in raw.previous_siblings))
            raw = parent
        if raw != tree.root:  # a part that was dropped from the tree
            tree = Tree(cast(Element, raw), url=tree.base_url(), encoding=tree.encoding)
        return _node_at, (tree, path[::-1])

    def __str__(self) -> str:
        return self._raw.html

    def __repr__(self) -> str:
        if self.kind() in ("text", "comment"):
            return f"<Node {self.kind()} {_shorten(self.text())!r}>"
        name = self.tag()
        if identifier := self.attr("id"):
            name += f"#{identifier}"
        name = ".".join([name, *(self.attr("class") or "").split()])
        return f"<Node {repr(_shorten(name))[1:-1]}>"


def _xpath_item(item: Any, tree: Tree) -> Node | str:
    if type(item) in _KINDS or isinstance(item, (*_COMMENTS, Doctype)):
        return Node(item, tree)
    # lxml's own: a namespace as (prefix, URI), or an element that re:match() made.
    return str(item[1] if isinstance(item, tuple) else item.text or "")


def _node_at(tree: Tree, path: list[int]) -> Node:
    """Stored pickles call this by name."""
    raw: turbohtml.Node = tree.root
    for index in path:
        raw = raw[index]
    return Node(raw, tree)


def _shorten(text: str) -> str:
    return text if len(text) <= _REPR_WIDTH else text[: _REPR_WIDTH - 3] + "..."
