"""Why a scrape failed."""

from __future__ import annotations

from typing import NamedTuple

from scrapy_htmlq.dom import HtmlqError, Node

Path = tuple[str | int, ...]


class ScrapeError(HtmlqError):
    """The page lacks what a scraper looks for. Your own functions may raise it with a reason.

    `path` holds the field names and row positions down to the failure, and `line` is that of the
    element that was searched. It refers to no Node, so it does not keep a document alive.
    """

    def __init__(
        self,
        reason: str,
        selector: str | None = None,
        path: Path = (),
        url: str | None = None,
        line: int | None = None,
    ) -> None:
        super().__init__(reason, selector, path, url, line)
        self.reason = reason
        self.selector = selector
        self.path = path
        self.url = url
        self.line = line

    def __str__(self) -> str:
        return with_path(self.path, self.reason) + place(self.url, self.line)


class Miss(NamedTuple):
    """A failure on its way up. It is returned, not raised, so that `optional` and `|` are cheap."""

    reason: str
    selector: str | None = None
    path: Path = ()
    url: str | None = None
    line: int | None = None

    @classmethod
    def of(cls, error: ScrapeError) -> Miss:
        return cls(error.reason, error.selector, error.path, error.url, error.line)

    def under(self, step: str | int) -> Miss:
        return Miss(self.reason, self.selector, (step, *self.path), self.url, self.line)

    def at(self, node: Node) -> Miss:
        """Placed in `node`, unless its place is known already."""
        if self.line is not None:
            return self
        url = self.url or node.document_url()
        return Miss(self.reason, self.selector, self.path, url, node.source_line())

    def nor(self, other: Miss) -> Miss:
        """The failure of two alternatives."""
        reasons = (with_path(miss.path, miss.reason) for miss in (self, other))
        return Miss(", and ".join(reasons), other.selector or self.selector)


def with_path(path: Path, reason: str) -> str:
    steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return f"{steps.removeprefix('.')}: {reason}" if path else reason


def place(url: str | None, line: int | None) -> str:
    if line is None:
        return f" at {url}" if url else ""
    return f" at {url} (line {line})" if url else f" at line {line}"
