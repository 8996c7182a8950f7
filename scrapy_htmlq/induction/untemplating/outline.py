"""A page as a flat list of the places that a path can lead to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from string import ascii_lowercase, ascii_uppercase

from scrapy_htmlq.dom import Node
from scrapy_htmlq.dom.svg_names import SVG_ATTRIBUTES, SVG_ELEMENTS
from scrapy_htmlq.dom.tree import IMPLIED_TAGS
from scrapy_htmlq.induction.xpath_text import attribute_test, element_test, literal

TEXT = "text()"
# The tests for names that no query can hold. A position among all of their kind follows them.
ANY_ELEMENT, ANY_ATTRIBUTE = "*", "@*"

_WITH_CAPITALS = (
    f"descendant-or-self::*[name() != translate(name(), '{ascii_uppercase}', '{ascii_lowercase}')]"
)
_NAMED_TAGS = ("input", "link", "meta")
NAMING_ATTRIBUTES = ("name", "property", "rel")
# A longer value would fill the path of everything below its element.
_LONGEST_TELLING_VALUE = 200
_NO_ATTRIBUTES: dict[str, str] = {}


class Place:
    """An element, a text or an attribute. `test` selects it and its namesakes from its parent."""

    __slots__ = ("attributes", "children", "forms", "name", "parent", "test", "value")

    def __init__(self, parent: Place | None, name: str, value: str | None = None) -> None:
        self.parent = parent
        self.name = self.test = name
        self.value = value  # None for an element
        self.attributes = _NO_ATTRIBUTES
        self.children: list[Place] = []  # attributes first
        self.forms: Sequence[str] = ()  # the steps that select it, once a caller has listed them

    @property
    def is_attribute(self) -> bool:
        return self.name[0] == "@"

    @property
    def is_text(self) -> bool:
        return self.name == TEXT and self.value is not None

    def telling(self) -> dict[str, str]:
        """The predicates on attributes that say what this element is, by name, best first."""
        if not self.attributes:
            return _NO_ATTRIBUTES
        names = ("id", *NAMING_ATTRIBUTES, "class") if self.name in _NAMED_TAGS else ("id", "class")
        return {
            name: f"[@{name}={literal(value)}]"
            for name in names
            if (value := self.attributes.get(name)) and is_telling(value)
        }


def is_telling(value: str) -> bool:
    return len(value) <= _LONGEST_TELLING_VALUE and value.isprintable() and not value.isspace()


class Outline:
    """The whole page of a node. `places` is in document order; `scope` is the node's own part."""

    def __init__(self, node: Node) -> None:
        [top] = node.xpath("/")
        self.root = Place(None, "/")
        self.places: list[Place] = []
        self.implied: list[Place] = []  # the row groups that the parser added
        self.scope = self._read(top, node)

    @classmethod
    def read(cls, nodes: Iterable[Node]) -> list[Outline]:
        """Pages whose places have tests that `response.xpath()` and `Node.xpath()` read alike."""
        pages = [cls(node) for node in nodes]
        places = [place for page in pages for place in page.places if not place.is_text]
        names = {place.name for place in places}
        elements = cache(lambda name: _element_test(name, names))
        attributes = cache(lambda name: _attribute_test(name[1:], names))
        for place in places:
            place.test = (elements if place.value is None else attributes)(place.name)
        return pages

    def _read(self, top: Node, wanted: Node) -> list[Place]:
        places = self.places
        # Node.tag() is in lower case, and XPath tells the cases apart.
        spelled = {element: element.xpath("name()") for element in top.xpath(_WITH_CAPITALS)}
        # A fragment has no document: "/" is its top element.
        start = self.root if wanted == top else None
        pending = [self._open(self.root, top)]
        while pending:
            parent, nodes = pending[-1]
            for node in nodes:
                kind = node.kind()
                if kind == "comment":
                    continue
                if kind == "text":
                    place = Place(parent, TEXT, node.text())
                else:
                    place = Place(parent, (spelled and spelled.get(node)) or node.tag())
                parent.children.append(place)
                places.append(place)
                if start is None and node == wanted:
                    start = place
                if kind == "element":
                    if place.name in IMPLIED_TAGS and node.source_line() is None:
                        self.implied.append(place)
                    pending.append(self._open(place, node))
                    break
            else:
                pending.pop()
        if start is self.root:
            return places
        inside = {start}
        for place in places:
            if place.parent in inside:
                inside.add(place)
        return [place for place in places if place in inside]

    def _open(self, place: Place, node: Node) -> tuple[Place, Iterator[Node]]:
        place.attributes = attributes = node.attrs()
        place.children = [Place(place, f"@{name}", value) for name, value in attributes.items()]
        self.places += place.children
        return place, iter(node.child_nodes())

    def merges_rows(self) -> bool:
        """Whether `response.xpath()` counts the rows of several implied row groups as one run."""
        counts = Counter((place.parent, place.name) for place in self.implied)
        return any(count > 1 for count in counts.values())


# response.xpath() matches an SVG name in both its spellings, which matters if a page has both.


def _element_test(name: str, present: set[str]) -> str:
    if not name.isprintable():
        return ANY_ELEMENT
    lower = name.lower()
    return element_test(lower if SVG_ELEMENTS.get(lower) == name and lower in present else name)


def _attribute_test(name: str, present: set[str]) -> str:
    if not name.isprintable():
        return ANY_ATTRIBUTE
    lower = name.lower()
    if lower in SVG_ATTRIBUTES and {f"@{lower}", f"@{SVG_ATTRIBUTES[lower]}"} <= present:
        return f"@*[name()={literal(name)}]"
    return attribute_test(name)
