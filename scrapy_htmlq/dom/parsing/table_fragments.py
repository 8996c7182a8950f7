"""Table markup that needs help: rows with no table, as AJAX endpoints send, and stray `</col>`."""

from __future__ import annotations

import re

import turbohtml

from scrapy_htmlq.dom.building import take_out
from scrapy_htmlq.dom.parsing.budget import Budget
from scrapy_htmlq.dom.tree import Tree

_PARTS = ("caption", "col", "colgroup", "tbody", "td", "tfoot", "th", "thead", "tr")
_BEFORE = (
    r"\s++|<!--.*?-->|<\?[^>]*+>|<script\b.*?</script\s*>|<style\b.*?</style\s*>"
    r"|<(?:form|input|link|meta)\b[^>]*+>"
)
_BARE_ROWS = re.compile(
    rf"(?:{_BEFORE}){{0,100}}+<(?:{'|'.join(_PARTS)})[\s/>]",
    re.IGNORECASE | re.DOTALL,
)
_TAG = re.compile(
    r"""<!--.*?(?:-->|\Z)
    | <(script|style|template|textarea|title|xmp)[\s/>].*?(?:</\1|\Z)
    | <(?P<slash>/?)(?P<name>[a-z][^\s/>]*+)(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?)?)*+>?""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_COL_END = re.compile("</(?i:col) *>")


def is_bare_rows(text: str) -> bool:
    return _BARE_ROWS.match(text) is not None


def wrap(text: str, budget: Budget) -> str:
    """The text with a table around its table parts, on the same lines."""
    pieces, copied = ["<table>"], 0
    end = None
    inner_tables = 0
    for tag in _TAG.finditer(text):
        budget.step()
        name = (tag["name"] or "").lower()
        if name == "table" and tag["slash"] and not inner_tables:
            # It ends a table of the page that asked, and must not end ours before later rows.
            pieces += text[copied : tag.start("name")], "tbody"
            copied = tag.end("name")
            end = tag.end()
        elif name == "table":
            inner_tables += -1 if tag["slash"] else 1
        elif name in _PARTS and not inner_tables:
            end = tag.end() if tag["slash"] or name == "col" else None
    rest = text[copied:] if end is None else f"{text[copied:end]}</table>{text[end:]}"
    return "".join([*pieces, rest])


def without_col_end_tags(text: str, budget: Budget) -> str:
    def kept(tag: re.Match[str]) -> str:
        budget.step()
        return "" if _COL_END.fullmatch(tag[0]) else tag[0]

    return _TAG.sub(kept, text) if _COL_END.search(text) else text


def imply_table(tree: Tree) -> None:
    """Make the table that `wrap` wrote an implied one, ahead of whatever was moved out of it."""
    body = tree.root.select_one("body")
    assert body is not None
    written = body.select_one(":scope > table")
    assert written is not None
    # An element that the engine did not parse has no line.
    table = turbohtml.Element("table")
    body.insert(0, table)
    table.extend(list(written.children))
    take_out(written)
