"""A page that learning looks at, indexed."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import Any

from scrapy_htmlq.dom import Node
from scrapy_htmlq.induction.wrappers.number_forms import ascii_digits
from scrapy_htmlq.induction.wrappers.reading import UNSEEN_TAGS, clean, fold
from scrapy_htmlq.induction.wrappers.rules import Field, Reading, Source, select

_DECIMAL_MARK = re.compile(r"(?<![0-9.,])[0-9]+([.,])[0-9]{1,2}(?![.,]?[0-9])")
_COMMA_LANGUAGES = frozenset(
    """bg ca cs da de el es et fi fr hr hu id it lt lv
    nb nl no pl pt ro ru sk sl sr sv tr uk vi""".split()
)
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
HEADINGS = frozenset("h1 h2 h3 h4 h5 h6".split())


class Element:
    """An element of a page. Its visible text is `texts[start:end]` of the page."""

    __slots__ = "attrs children depth end node parent position start tag texts".split()

    def __init__(self, node: Node, tag: str, parent: Element | None, start: int) -> None:
        self.node = node
        self.tag = tag
        self.parent = parent
        self.attrs = node.attrs()
        self.children: list[Element] = []
        self.texts: list[Text] = []  # its own
        self.start = self.end = start
        self.depth: int = parent.depth + 1 if parent else 0
        self.position = len(parent.children) if parent else 0

    def lineage(self) -> Iterator[Element]:
        """This element, then its ancestors."""
        element: Element | None = self
        while element is not None:
            yield element
            element = element.parent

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


class Text:
    """A visible text node that is not blank."""

    __slots__ = ("index", "parent", "raw", "value")

    def __init__(self, raw: str, value: str, parent: Element, index: int) -> None:
        self.raw = raw
        self.value = value
        self.parent = parent
        self.index = index


class PageIndex:
    """Everything below a node, in document order."""

    def __init__(self, node: Node) -> None:
        self.root = Element(node, node.tag(), None, 0)
        self.elements: dict[Node | str, Element] = {node: self.root}
        self.texts: list[Text] = []
        self.reading = Reading()
        self.gathered: dict[object, list[Sample]] = {}
        texts = self.texts
        open_elements = [(self.root, iter(node.child_nodes()))]
        while open_elements:
            parent, children = open_elements[-1]
            for child in children:
                if tag := child.tag():
                    element = self.elements[child] = Element(child, tag, parent, len(texts))
                    parent.children.append(element)
                    if tag not in UNSEEN_TAGS:
                        open_elements.append((element, iter(child.child_nodes())))
                        break
                elif (value := clean(raw := child.text())) and child.kind() == "text":
                    texts.append(Text(raw, value, parent, len(texts)))
                    parent.texts.append(texts[-1])
            else:
                parent.end = len(texts)
                open_elements.pop()

    @cached_property
    def whole(self) -> Sample:
        return Sample(self)

    @cached_property
    def decimal(self) -> str:
        """The decimal mark of the page's numbers, or else of its language."""
        marks = Counter(_DECIMAL_MARK.findall(" ".join(text.value for text in self.texts)))
        if marks[","] != marks["."]:
            return "," if marks[","] > marks["."] else "."
        language = str(self.root.node.xpath("string(/html/@lang)")).lower()
        is_comma = language.partition("-")[0] in _COMMA_LANGUAGES
        return "," if is_comma and not language.endswith(("-ch", "-mx")) else "."


class Sample:
    """What one value is read from: a page, or one of its rows."""

    def __init__(
        self, page: PageIndex, root: Element | None = None, origin: Node | None = None
    ) -> None:
        self.page = page
        self.root = root or page.root
        self.source = Source(self.root.node, origin)
        self.start, self.end = self.root.start, self.root.end
        self.texts = page.texts[self.start : self.end]
        self.values = {text.value for text in self.texts}
        self.is_document = self.root.tag == "#document"
        self._matches: dict[str, list[Node | str]] = {}

    def select(self, xpath: str) -> list[Node | str]:
        if xpath not in self._matches:
            self._matches[xpath] = select(self.root.node, xpath)
        return self._matches[xpath]

    def element_of(self, row: Sample) -> Element:
        """Where this page has one of its rows, which may be a gathered copy."""
        return self.page.elements[row.source.origin or row.root.node]

    def read(self, field: Field) -> Any:
        return field.read([self.source], self.page.reading)[0]

    @cached_property
    def elements(self) -> list[Element]:
        return list(self.root.subtree())

    @cached_property
    def texts_by_raw(self) -> dict[str, list[Text]]:
        found = defaultdict(list)
        for text in self.texts:
            found[text.raw].append(text)
        return found

    @cached_property
    def names(self) -> Counter[tuple[str, str]]:
        """How often each attribute value, class ("."), and tag ("") occurs."""
        names = []
        for element in self.elements:
            names.append(("", element.tag))
            if attrs := element.attrs:
                names.extend(attrs.items())
                if "class" in attrs:
                    names.extend([(".", name) for name in attrs["class"].split()])
        return Counter(names)

    @cached_property
    def search_keys(self) -> tuple[str, list[int]]:
        """The `search_key` of all texts in one string, and where each starts in it."""
        keys = [search_key(text.value) for text in self.texts]
        return "".join(keys), [0, *accumulate(map(len, keys))]

    def holds(self, element: Element) -> bool:
        """Whether an element is below the sample's own, and could be one of several there."""
        is_top = element.tag in ("html", "body") or element is self.root
        return not is_top and (self.root is self.page.root or self.root in element.lineage())

    def text_at(self, index: int) -> Text | None:
        return self.page.texts[index] if self.start <= index < self.end else None


def search_key(text: str) -> str:
    """What is left of a value however it is spaced, cased or punctuated."""
    return _NOT_ALPHANUMERIC.sub("", ascii_digits(fold(text))).casefold()


def sole_holders(text: Text) -> Iterator[Element]:
    """The elements that hold this text and no other, from the inside out."""
    for element in text.parent.lineage():
        if element.end - element.start != 1:
            return
        yield element
