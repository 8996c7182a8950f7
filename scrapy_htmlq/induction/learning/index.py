"""A page that learning looks at, indexed."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any

from scrapy_htmlq.dom import Node
from scrapy_htmlq.induction.wrappers.number_forms import ascii_digits
from scrapy_htmlq.induction.wrappers.reading import Reading, clean, fold
from scrapy_htmlq.induction.wrappers.rules import Field, Source, select
from scrapy_htmlq.induction.xpath_text import is_state_class

_HEADINGS = frozenset("h1 h2 h3 h4 h5 h6 caption".split())
_UNSEEN_TAGS = frozenset("script style template iframe noembed noframes".split())
_DECIMAL_MARK = re.compile(r"(?<![0-9.,])[0-9]+([.,])[0-9]{1,2}(?![.,]?[0-9])")
_COMMA_LANGUAGE = re.compile(
    r"(?i)(bg|ca|cs|d[ae]|e[lst]|f[ir]|h[ru]|i[dt]|l[tv]|n[blo]|p[lt]|r[ou]|s[klrv]|tr|uk|vi)"
    r"(-(?!ch|mx).*)?"
)
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


class Element:
    """An element of a page. Its visible text is `texts[start:end]` of the page: `size` texts."""

    __slots__ = "attrs children classes depth end node parent position size start tag texts".split()

    def __init__(self, node: Node, tag: str, parent: Element | None, start: int) -> None:
        self.node, self.tag, self.parent, self.attrs = node, tag, parent, node.attrs()
        self.children: list[Element] = []
        self.texts: list[Text] = []  # its own
        self.classes = _steady_names(self.attrs.get("class", ""))
        self.start, self.end, self.size = start, start, 0
        self.depth: int = parent.depth + 1 if parent else 0
        self.position = len(parent.children) if parent else 0

    def lineage(self, most: int = -1) -> Iterator[Element]:
        """This element, then its ancestors."""
        element: Element | None = self
        while element is not None and most:
            yield element
            element, most = element.parent, most - 1

    def way(self, top: Element) -> list[tuple[str, object]]:
        """The tag, and the column or first class, of each element from here up to below `top`."""
        up = self.lineage(max(0, self.depth - top.depth))
        return [(e.tag, e.position if e.tag == "td" else min(e.classes, default="")) for e in up]

    def subtree(self) -> Iterator[Element]:
        """This element, then its descendants."""
        ahead = [self]
        while ahead:
            yield (element := ahead.pop())
            ahead.extend(reversed(element.children))

    def holds(self, text: Text) -> bool:
        return self.start <= text.index < self.end

    def siblings(self) -> list[Element]:
        """The parent's children, this one among them."""
        return self.parent.children if self.parent else [self]


@dataclass(eq=False, slots=True)
class Text:
    """A visible text node that is not blank."""

    raw: str
    value: str
    parent: Element
    index: int

    def sole_holders(self) -> list[Element]:
        """The elements that hold this text and no other, from the inside out."""
        return [element for element in self.parent.lineage(8) if element.size == 1]

    @property
    def is_heading(self) -> bool:
        """Whether it starts a heading or a table's caption."""
        return any(e.tag in _HEADINGS and e.start == self.index for e in self.parent.lineage(3))

    def box(self) -> Element:
        """The smallest element that holds more than this text."""
        return next((e for e in self.parent.lineage() if e.size > 1), self.parent)


class PageIndex:
    """Everything below a node, in document order."""

    def __init__(self, node: Node) -> None:
        root = Element(node, node.tag(), None, 0)
        self.elements: dict[Node | str, Element] = {node: root}
        self.texts: list[Text] = []
        self.reading = Reading()
        self.gathered: dict[object, list[Sample]] = {}
        texts = self.texts
        open_elements = [(root, iter(node.child_nodes()))]
        while open_elements:
            parent, children = open_elements[-1]
            for child in children:
                if tag := child.tag():
                    element = self.elements[child] = Element(child, tag, parent, len(texts))
                    parent.children.append(element)
                    if tag not in _UNSEEN_TAGS:
                        open_elements.append((element, iter(child.child_nodes())))
                        break
                elif (value := clean(raw := child.text())) and child.kind() == "text":
                    texts.append(Text(raw, value, parent, len(texts)))
                    parent.texts.append(texts[-1])
            else:
                parent.end, parent.size = len(texts), len(texts) - parent.start
                open_elements.pop()
        self.whole = Sample(self, root)

    @cached_property
    def headings(self) -> dict[Element, Text | None]:
        """The heading or caption that each element stands under."""
        above: dict[Element, Text | None] = {self.whole.root: None}
        for parent in self.elements.values():
            seen: dict[object, Text] = {}  # a heading does not stand under its own kind
            for child in parent.children:
                kind = (child.tag, child.classes)
                others = (seen[other] for other in reversed(seen) if other != kind)
                above[child] = next(others, above[parent])
                is_line = child.size == 1 or (child.size and child.tag in _HEADINGS)
                if is_line and (text := self.texts[child.start]).is_heading:
                    seen.pop(kind, None)
                    seen[kind] = text
        return above

    @cached_property
    def decimal(self) -> str:
        """The decimal mark of the page's numbers, or else of its language."""
        marks = Counter(_DECIMAL_MARK.findall(" ".join(text.value for text in self.texts)))
        if marks[","] != marks["."]:
            return "," if marks[","] > marks["."] else "."
        language = str(self.whole.root.node.xpath("string(/html/@lang)"))
        return "," if _COMMA_LANGUAGE.fullmatch(language) else "."


class Sample:
    """What one value is read from: a page, or one of its rows."""

    def __init__(self, page: PageIndex, root: Element, origin: Element | None = None) -> None:
        self.page, self.root = page, root
        self.origin = origin or root  # where the page has a row that was gathered from its parts
        self.source = Source(root.node, origin.node if origin else None)
        self.texts = page.texts[root.start : root.end]
        self.values = {text.value for text in self.texts}
        self.is_document = root.tag == "#document"
        self._matches: dict[str, list[Node | str]] = {}

    def select(self, xpath: str) -> list[Node | str]:
        if xpath not in self._matches:
            self._matches[xpath] = select(self.root.node, xpath)
        return self._matches[xpath]

    def read(self, field: Field) -> Any:
        return field.read([self.source], self.page.reading)[0]

    @property
    def cells(self) -> dict[str, Node]:
        """Those of a table's row, by their heads."""
        return self.page.reading.cells(self.root.node)

    @cached_property
    def elements(self) -> list[Element]:
        return list(self.root.subtree() if self.root.parent else self.page.elements.values())

    @cached_property
    def names(self) -> Counter[tuple[str, str]]:
        """How often each attribute value, class ("."), and tag ("") occurs."""
        names = Counter(pair for element in self.elements for pair in element.attrs.items())
        names.update(("", element.tag) for element in self.elements)
        for (key, value), count in list(names.items()):
            for name in value.split() if key == "class" else ():
                names[".", name] += count
        return names

    @cached_property
    def search_keys(self) -> tuple[str, list[int]]:
        """The `search_key` of all texts in one string, and where each starts in it."""
        keys = [search_key(text.value) for text in self.texts]
        return "".join(keys), [0, *accumulate(map(len, keys))]

    def holds(self, element: Element) -> bool:
        """Whether an element is the sample's own, or below it."""
        return element.tag != "#document" and self.root in element.lineage()

    def text_at(self, index: int) -> Text | None:
        return self.page.texts[index] if self.root.start <= index < self.root.end else None


def search_key(text: str) -> str:
    """What is left of a value however it is spaced, cased or punctuated."""
    return _NOT_ALPHANUMERIC.sub("", ascii_digits(fold(text))).casefold()


@lru_cache(maxsize=4096)
def _steady_names(names: str) -> frozenset[str]:
    """Classes without their numbers, and without states such as "odd"."""
    return frozenset(re.sub(r"\d+", "", name) for name in names.split() if not is_state_class(name))
