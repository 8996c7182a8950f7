"""The pages that learning looks at, indexed, and what they have in common."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, islice
from typing import Any

from scrapy_htmlq.dom import Node
from scrapy_htmlq.induction.reading import UNSEEN_TAGS, clean, fold
from scrapy_htmlq.induction.rules import select

HEADINGS = frozenset("h1 h2 h3 h4 h5 h6".split())
_LABEL_TAGS = frozenset("th dt label legend".split())
_LONGEST_LABEL = 50
_LARGEST_HEADED_TABLE = 80
_LETTER = re.compile(r"[^\W\d_]")
_GENERATED = re.compile(r"\d{3}|\d[a-zA-Z]+\d|\d$")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_COLONS = (":", "：")


class Element:
    """Its visible text is `texts[start:end]` of its page."""

    __slots__ = ("attrs", "children", "end", "node", "parent", "position", "start", "tag", "texts")

    def __init__(self, node: Node, tag: str, parent: Element | None, start: int) -> None:
        self.node = node
        self.tag = tag
        self.parent = parent
        self.attrs = node.attrs()
        self.children: list[Element] = []
        self.texts: list[Text] = []  # its own
        self.start = self.end = start
        self.position = len(parent.children) if parent else 0

    def lineage(self) -> Iterator[Element]:
        """This element, then its ancestors."""
        element: Element | None = self
        while element is not None:
            yield element
            element = element.parent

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


class Page:
    """Everything below a node, in document order."""

    def __init__(self, node: Node) -> None:
        self.root = Element(node, node.tag(), None, 0)
        self.elements = {node: self.root}
        self.texts: list[Text] = []
        self.scripts: dict[Node | str, list[Any]] = {}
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


class Sample:
    """What one value is read from: a page, or a row of sibling elements in one."""

    def __init__(self, page: Page, tops: Sequence[Element] = ()) -> None:
        self.page = page
        self.tops = list(tops) or [page.root]
        self.root = self.tops[0]
        self.start, self.end = self.root.start, self.tops[-1].end
        self.texts = page.texts[self.start : self.end]
        self.values = {text.value for text in self.texts}
        self.is_document = self.root.tag == "#document"
        self._matches: dict[str, list[Node | str]] = {}

    def select(self, xpath: str) -> list[Node | str]:
        if xpath not in self._matches:
            self._matches[xpath] = select(self.root.node, xpath)
        return self._matches[xpath]

    @cached_property
    def elements(self) -> list[Element]:
        if self.root is self.page.root:
            return list(self.page.elements.values())
        found, ahead = [], self.tops[::-1]
        while ahead:
            found.append(ahead.pop())
            ahead.extend(reversed(found[-1].children))
        return found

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
        if element.tag in ("html", "body") or element in self.tops:
            return False
        return any(ancestor in self.tops for ancestor in element.lineage())

    def text_at(self, index: int) -> Text | None:
        return self.page.texts[index] if self.start <= index < self.end else None


class Samples:
    """Samples of one template. What several of them share is the template's own."""

    def __init__(self, samples: Iterable[Sample]) -> None:
        self.all = list(samples)
        self._holders: dict[str, int] = defaultdict(int)  # a bit for each sample
        for bit, sample in enumerate(self.all):
            for value in sample.values:
                self._holders[value] |= 1 << bit
        self._shares: dict[tuple[str, str], float] = {}
        self._spellings: dict[str, list[str]] = {}

    def text_share(self, value: str) -> float:
        return self._holders.get(value, 0).bit_count() / len(self.all)

    def occur_together(self, one: str, other: str) -> bool:
        return bool(self._holders.get(one, 0) & self._holders.get(other, 0))

    def spellings(self, label: str) -> list[str]:
        """Forms of a label that stand in its place on other pages, as "Authors:" for "Author:"."""
        if label not in self._spellings:
            stem = label.rstrip(": ")
            start = stem[: max(4, len(stem) - 1)]
            near = (
                t
                for t in self._holders
                if t.startswith(start) and len(t.split()) == len(label.split())
            )
            self._spellings[label] = sorted(
                text
                for text in near
                if 0 < abs(len(text) - len(label)) <= 3
                and text.isprintable()
                and text.endswith(":") == label.endswith(":")
                and not any(map(str.isdigit, text))
                and not self.occur_together(text, label)
            )[:2]
        return self._spellings[label]

    def name_share(self, key: str, value: str) -> float:
        name = (key, value)
        if name not in self._shares:
            self._shares[name] = sum(name in sample.names for sample in self.all) / len(self.all)
        return self._shares[name]

    def is_stable(self, key: str, value: str) -> bool:
        """Whether an id, class or other attribute comes from the template and not from the data."""
        if not value or len(value) > 100 or not value.isprintable():
            return False
        if not _GENERATED.search(value):
            return True
        return len(self.all) > 1 and self.name_share(key, value) > max(0.4, 1 / len(self.all))

    @cached_property
    def classes(self) -> str:
        """Every class name, one a line."""
        return "\n".join({name for s in self.all for key, name in s.names if key == "."})

    def is_fixed_text(self, text: Text) -> bool:
        """Whether a text is short and seems to be the template's, so that a rule may lean on it."""
        value = text.value
        if len(value) > _LONGEST_LABEL or not _LETTER.search(value):
            return False
        if value.endswith(_COLONS) or any(e.tag in ("dt", "label") for e in wrappers(text)):
            return True
        if len(self.all) == 1 and not self.all[0].is_document:
            return False
        if len(self.all) == 1:
            tags = {element.tag for element in wrappers(text)}
            return bool(tags & {"th", "b", "strong"}) or _starts_row(text)
        if self._is_usual(value) or self._stands_among_labels(text):
            return True
        is_repeated = self.text_share(value) * len(self.all) > 1.5
        return _starts_row(text) and (
            is_repeated or (len(self.all) < 4 and self.all[0].is_document)
        )

    def _is_usual(self, value: str) -> bool:
        return self.text_share(value) > max(0.4, 1 / len(self.all))

    def _stands_among_labels(self, text: Text) -> bool:
        """A rare label starts its line as the usual ones start theirs."""
        own = [*wrappers(text)][-1:]
        line = own[0].parent if own else None
        if (
            line is None
            or line.start != text.index
            or line.end - line.start > 4
            or own[0].tag == "a"
        ):
            return False
        near = line.siblings()[max(0, line.position - 3) : line.position + 4]
        firsts = (other.children[0] for other in near if other is not line and other.children)
        kind = (own[0].tag, own[0].attrs.get("class"))
        alike = (e for e in firsts if (e.tag, e.attrs.get("class")) == kind)
        return any(self._is_usual(e.texts[0].value) for e in alike if e.texts)

    def label(self, sample: Sample, index: int) -> Text | None:
        """The text that names the value which starts at a text, such as "Price:" before it."""
        if header := column_header(sample, index):
            return header
        value, label = sample.text_at(index), sample.text_at(index - 1)
        if label is not None and len(label.value) <= 3 and not _LETTER.search(label.value):
            label = sample.text_at(index - 2)  # past a colon or a currency sign
        if value is None or label is None or not self.is_fixed_text(label):
            return None
        if value.value.endswith(_COLONS) or any(e.tag in ("dt", "th") for e in wrappers(value)):
            return None  # the next label, where this one has no value
        around = list(wrappers(label))
        tags = {element.tag for element in around}
        shared = next(element for element in label.parent.lineage() if element.holds(value))
        if label.value.endswith(_COLONS):
            return label
        if shared.tag in ("html", "body", "ul", "ol", "select") or tags & {"a", "button"}:
            return None
        if shared.tag in ("table", "tbody"):  # it ends another row
            return None
        if tags & _LABEL_TAGS or _starts_row(label):
            return label
        is_pair = shared.start == label.index and shared.end - shared.start <= 4
        is_marked = tags & {"b", "strong"} or any(
            "label" in element.attrs.get("class", "") for element in around
        )
        return label if is_pair or (is_marked and shared is around[-1].parent) else None


def search_key(text: str) -> str:
    """What is left of a value however it is spaced, cased or punctuated."""
    return _NOT_ALPHANUMERIC.sub("", fold(text)).casefold()


def wrappers(text: Text) -> Iterator[Element]:
    """The elements that hold this text and no other, from the inside out."""
    for element in text.parent.lineage():
        if element.end - element.start != 1:
            return
        yield element


def column_header(sample: Sample, index: int) -> Text | None:
    """The header above a text's cell, in a table of one row of headers and one of values."""
    text = sample.text_at(index)
    cell = (
        next((e for e in islice(text.parent.lineage(), 3) if e.tag == "td"), None) if text else None
    )
    table = next((e for e in cell.lineage() if e.tag == "table"), None) if cell else None
    if cell is None or table is None or table.end - table.start > _LARGEST_HEADED_TABLE:
        return None
    rows = [row for part in table.children for row in part.children if row.tag == "tr"]
    if len(rows) != 2 or rows[1] is not cell.parent or len(rows[1].children) < 2:
        return None
    headers = rows[0].children
    if len(headers) != len(rows[1].children) or any(header.tag != "th" for header in headers):
        return None
    header = headers[cell.position]
    return sample.text_at(header.start) if header.end - header.start == 1 else None


def _starts_row(text: Text) -> bool:
    return any(e.tag in ("td", "th") and e.position == 0 for e in wrappers(text))
