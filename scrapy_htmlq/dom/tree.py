"""What all the nodes of one document share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

import turbohtml
from turbohtml._html import _reconstruct_tree

from scrapy_htmlq.dom.urls import resolve

if TYPE_CHECKING:
    from scrapy_htmlq.dom.css_twin import Twin
    from scrapy_htmlq.dom.mirror import Mirror


class Tree:
    """One parsed document.

    It refers to no Node or Selector, so a dropped document is freed without the cycle collector.
    """

    __slots__ = ("__weakref__", "_base_url", "encoding", "lines", "mirror", "root", "twin", "url")

    def __init__(
        self,
        root: turbohtml.Document | turbohtml.Element,
        *,
        url: str | None = None,
        encoding: str = "utf-8",
        lines: dict[turbohtml.Node, int] | None = None,
    ) -> None:
        self.root = root
        self.url = url
        self.encoding = encoding
        # The engine knows the lines only of what it parsed itself.
        self.lines = lines
        self.mirror: Mirror | None = None
        self.twin: Twin | None = None
        self._base_url: str | None = ""  # not looked for yet

    def source_line(self, node: turbohtml.Node) -> int | None:
        """The line of an element's start tag; None for one that the parser implied."""
        return node.source_line if self.lines is None else self.lines.get(node)

    def base_url(self) -> str | None:
        """The URL of the first `<base href>` if that is usable, or else the document's own."""
        if self._base_url == "":
            self._base_url = self._declared_base() or self.url or None
        return self._base_url

    def __reduce__(self) -> tuple[object, ...]:
        nodes = [self.root, *self.root.descendants]
        # One record a node, in document order: (kind, description, number of children).
        records, xml = cast(Any, self.root.__reduce__())[1]
        for node, (_, description, _) in zip(nodes, records, strict=True):
            if isinstance(node, turbohtml.Element):
                # The engine splits class and its kin, which loses their spacing.
                description[1].update({name: node.attr(name) for name in description[1]})
        lines = [self.source_line(node) for node in nodes]
        return _restore_v1, (records, xml, lines, self.url, self.encoding)

    def _declared_base(self) -> str | None:
        for base in self.root.iter_elements("base"):
            href = base.attr("href")
            if href is None or base.namespace is not turbohtml.Namespace.HTML:
                continue
            if base.closest("template") is None:
                url = resolve(href, self.url, self.encoding)
                return None if url is None or url.startswith(("data:", "javascript:")) else url
        return None


def _restore_v1(
    records: list[Any], xml: int, lines: list[int | None], url: str | None, encoding: str
) -> Tree:
    """Stored pickles call this by name, so another layout needs another function."""
    root = cast(turbohtml.Document | turbohtml.Element, _reconstruct_tree(records, xml))
    nodes = zip([root, *root.descendants], lines, strict=True)
    known = {node: line for node, line in nodes if line is not None}
    return Tree(root, url=url, encoding=encoding, lines=known)
