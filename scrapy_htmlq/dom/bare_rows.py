"""Responses that are parts of a table with no table around them, as AJAX endpoints send."""

from __future__ import annotations

import re

import turbohtml

from scrapy_htmlq.dom.tree import Tree

_BEFORE = r"\s++|<!--.*?-->|<\?[^>]*+>|<script\b.*?</script\s*>|<style\b.*?</style\s*>"
_BARE_ROWS = re.compile(
    rf"(?:{_BEFORE}){{0,100}}+<(?:t[dhr]|tbody|thead|tfoot|caption|col|colgroup)[\s/>]",
    re.IGNORECASE | re.DOTALL,
)


def is_bare_rows(text: str) -> bool:
    return _BARE_ROWS.match(text) is not None


def wrap(text: str) -> str:
    return "<table>" + text


def imply_table(tree: Tree) -> None:
    """Make the table that `wrap` wrote an implied one, and put what followed it back behind it."""
    body = tree.root.select_one("body")
    assert body is not None
    written = body.select_one(":scope > table")
    assert written is not None
    # An element that the engine did not parse has no line.
    table = turbohtml.Element("table")
    body.insert(0, table)
    table.extend(list(written.children))
    written.extract()
