"""What all the nodes of one document share."""

from __future__ import annotations

from typing import Any, cast

import turbohtml

from scrapy_htmlq.dom.pace import Pace
from scrapy_htmlq.dom.pickling import Record, from_records, to_records
from scrapy_htmlq.dom.urls import resolve

# A table is implied only around a bare fragment of rows.
IMPLIED_TAGS = ("tbody", "colgroup", "table")


class Tree:
    """One parsed document.

    It refers to no Node or Selector, so a dropped document is freed without the cycle collector.
    """

    __slots__ = (
        "__weakref__",
        "_base_url",
        "_implied",
        "copies",
        "encoding",
        "lines",
        "paces",
        "root",
        "url",
    )

    def __init__(
        self,
        root: turbohtml.Document | turbohtml.Element,
        *,
        url: str | None = None,
        encoding: str = "utf-8",
        lines: dict[turbohtml.Node, int] | None = None,
        base_url: str | None = "",
    ) -> None:
        self.root = root
        self.url = url
        self.encoding = encoding
        # The engine knows the lines only of what it parsed itself.
        self.lines = lines
        # The private copies that some queries run on, by class. Each is made on first need.
        self.copies: dict[type, Any] = {}
        # The queries that the engine has answered slowly, each with its account.
        self.paces: dict[object, Pace] = {}
        self._base_url = base_url  # empty until it has been looked for
        self._implied: list[turbohtml.Element] | None = None

    def source_line(self, node: turbohtml.Node) -> int | None:
        """The line of an element's start tag; None for one that the parser implied."""
        return node.source_line if self.lines is None else self.lines.get(node)

    def implied_elements(self) -> list[turbohtml.Element]:
        """The elements that the parser put around rows and columns, and lxml's would not."""
        if self._implied is None:
            found = (element for tag in IMPLIED_TAGS for element in self.root.select(tag))
            self._implied = [element for element in found if self.source_line(element) is None]
        return self._implied

    def is_too_slow(self, query: object) -> bool:
        return query in self.paces and self.paces[query].is_too_slow

    def note_slow_call(self, query: object, seconds: float) -> None:
        if query not in self.paces:
            self.paces[query] = Pace()
        self.paces[query].add_slow_call(seconds, self.root)

    def base_url(self) -> str | None:
        """The URL of the first `<base href>` if that is usable, or else the document's own."""
        if self._base_url == "":
            self._base_url = self._declared_base() or self.url or None
        return self._base_url

    def __reduce__(self) -> tuple[object, ...]:
        nodes = [self.root, *self.root.descendants]
        lines = [self.source_line(node) for node in nodes]
        return _restore_v1, (to_records(nodes), lines, self.url, self.encoding)

    def _declared_base(self) -> str | None:
        for base in self.root.select("base"):
            href = base.attr("href")
            if href is None or base.namespace is not turbohtml.Namespace.HTML:
                continue
            if base.closest("template") is None:
                url = resolve(href, self.url, self.encoding)
                return None if url is None or url.startswith(("data:", "javascript:")) else url
        return None


def _restore_v1(
    records: list[Record], lines: list[int | None], url: str | None, encoding: str
) -> Tree:
    """Stored pickles call this by name, so another layout needs another function."""
    nodes = from_records(records)
    root = cast(turbohtml.Document | turbohtml.Element, nodes[0])
    known = {node: line for node, line in zip(nodes, lines, strict=True) if line is not None}
    return Tree(root, url=url, encoding=encoding, lines=known)
