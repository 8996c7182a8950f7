"""The tree that a browser held, rebuilt node by node: its markup would parse to another one.

A snapshot is one flat JSON array, or empty for a DOM past the size limit. HTTP caches store it,
so another layout needs another version. After the version (1), the URL, the base URL, the
encoding and the quirks flag, each node has its depth, its DOM `nodeType`, and then:

    element       name, namespace (0 to 2), the number of attributes, their names and values
    doctype       name, public id, system id
    instruction   target, data
    shadow root   nothing
    any other     data
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from importlib.resources import files
from itertools import islice
from typing import Any

import turbohtml
from turbohtml import Element

from scrapy_htmlq.dom.building import NAMESPACES, Lines, new_doctype, new_document, new_element
from scrapy_htmlq.dom.errors import LimitError
from scrapy_htmlq.dom.node import Node
from scrapy_htmlq.dom.parsing.budget import MAX_LENGTH, Budget, check_depth
from scrapy_htmlq.dom.parsing.encoding import codec_name
from scrapy_htmlq.dom.tree import Tree

_VERSION = 1
_ELEMENT, _TEXT, _CDATA, _INSTRUCTION, _COMMENT, _DOCTYPE, _SHADOW_ROOT = 1, 3, 4, 7, 8, 10, 11
_SPACES = list(NAMESPACES)
_MAY_BE_IMPLIED = ("tbody", "colgroup")
# What no markup can spell: the lxml copy is made through markup where lxml's API refuses a name.
_UNSPELLABLE = re.compile(r"\A:|[\0\s/>]")
_STRING = r'"(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"'
_URLS = re.compile(rf"(\[{_VERSION}),\s*({_STRING}),\s*({_STRING})")


@cache
def snapshot_script() -> str:
    """A JavaScript expression whose value is the snapshot of the page that it runs in."""
    return f"({files(__package__).joinpath('snapshot.js').read_text('utf-8')})({MAX_LENGTH})"


def from_snapshot(snapshot: str) -> Node | None:
    """The root; None if this is no snapshot. Raises LimitError as parsing would."""
    if not snapshot or len(snapshot) > MAX_LENGTH:
        raise LimitError(f"the rendered page has more than {MAX_LENGTH:,} characters")
    builder = _Builder(Budget(snapshot))
    try:
        values = iter(json.loads(snapshot))
        version, url, base_url, encoding, quirks = islice(values, 5)
        if version != _VERSION or not (isinstance(url, str) and isinstance(base_url, str)):
            return None
        root = new_document(builder.read(values), quirks=bool(quirks))
        lines = builder.lines(root)
        tree = Tree(root, url=url, encoding=codec_name(encoding), lines=lines, base_url=base_url)
    except (ValueError, TypeError, LookupError, AttributeError, StopIteration, RecursionError):
        return None  # outside Chromium, a page's scripts can tamper with the one that takes it
    return Node(root, tree)


def with_urls(snapshot: str, change: Callable[[str], str]) -> str:
    """The same snapshot, with its URL and its base URL changed."""
    if not (found := _URLS.match(snapshot)):
        return snapshot
    urls = (json.dumps(change(json.loads(url, strict=False))) for url in found.group(2, 3))
    return ",".join([found[1], *urls]) + snapshot[found.end() :]


class _Builder:
    """Builds a tree from a snapshot's entries, and counts the lines of its markup."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._top: list[turbohtml.Node] = []
        self._open: list[Element] = []
        self._text: list[str] = []
        self._line = 1
        self._lines: list[int | None] = []
        self._shadow_depth: int | None = None

    def read(self, values: Iterator[Any]) -> list[turbohtml.Node]:
        """The document's children."""
        for depth in values:
            self._budget.step()
            kind = next(values)
            is_text = kind in (_TEXT, _CDATA)
            if not is_text or depth != len(self._open):
                self._end_text()
                del self._open[depth:]
            if self._shadow_depth is not None and depth <= self._shadow_depth:
                self._shadow_depth = None
            if is_text:
                self._text.append(self._counted(next(values)))
            elif kind == _ELEMENT:
                name, space, count = islice(values, 3)
                attributes = {next(values): next(values) for _ in range(count)}
                self._start(name, attributes, _SPACES[space])
            elif kind == _SHADOW_ROOT:  # as a page would declare it, and as we parse that
                self._start("template", {"shadowrootmode": "open"}, None)
                if self._shadow_depth is None:
                    self._shadow_depth = depth
            else:
                self._add(self._leaf(kind, values))
        self._end_text()
        return self._with_html_root()

    def lines(self, root: turbohtml.Document) -> Lines:
        """Each element's line in the DOM's markup. A tbody without one counts as implied."""
        pairs = zip(root.iter_elements(), self._lines, strict=True)
        lines: Lines = {element: line for element, line in pairs if line}
        for table in root.iter_elements("table"):
            for tag in _MAY_BE_IMPLIED:
                groups = [child for child in table if type(child) is Element and child.tag == tag]
                # A DOM does not say which tags were written. This is how an implied one looks.
                if len(groups) == 1 and not groups[0].attrs:
                    del lines[groups[0]]
            self._budget.step()
        return lines

    def _start(self, name: str, attributes: dict[str, str], namespace: str | None) -> None:
        check_depth(len(self._open))
        if not name.isalnum():
            name = _UNSPELLABLE.sub("_", name)
        element = new_element(name, attributes, namespace)
        self._add(element)
        self._open.append(element)
        self._lines.append(self._line)
        for value in attributes.values():
            self._counted(value)

    def _leaf(self, kind: int, values: Iterator[Any]) -> turbohtml.Node:
        if kind == _DOCTYPE:
            name, public_id, system_id = islice(values, 3)
            return new_doctype(name, public_id or None, system_id or None)
        if kind == _INSTRUCTION:
            return turbohtml.ProcessingInstruction(next(values), self._counted(next(values)))
        if kind == _COMMENT:
            return turbohtml.Comment(self._counted(next(values)))
        raise ValueError(kind)

    def _counted(self, text: str) -> str:
        if self._shadow_depth is None:  # the markup leaves shadow roots out
            self._line += text.count("\n")
        return text

    def _end_text(self) -> None:
        """XPath and lxml know neither empty texts nor two in a row."""
        if text := "".join(self._text):
            self._open[-1].append(turbohtml.Text(text))
        self._text.clear()

    def _add(self, node: turbohtml.Node) -> None:
        (self._open[-1] if self._open else self._top).append(node)

    def _with_html_root(self) -> list[turbohtml.Node]:
        """Selectors start from <html>, which a script can remove or replace."""
        roots = [node for node in self._top if type(node) is Element]
        if [root.tag for root in roots] == ["html"]:
            return self._top
        html = new_element("html", {}, None)
        html.extend(roots)
        self._lines.insert(0, None)
        return [*(node for node in self._top if type(node) is not Element), html]
