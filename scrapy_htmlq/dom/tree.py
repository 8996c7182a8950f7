"""What all the nodes of one document share."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import turbohtml

    from scrapy_htmlq.dom.mirror import Mirror


class Tree:
    """One parsed document.

    It refers to no Node or Selector, so a dropped document is freed without the cycle collector.
    """

    __slots__ = ("__weakref__", "encoding", "lines", "mirror", "root", "url")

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

    def source_line(self, node: turbohtml.Node) -> int | None:
        """The line of an element's start tag; None for one that the parser implied."""
        return node.source_line if self.lines is None else self.lines.get(node)
