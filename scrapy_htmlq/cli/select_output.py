"""What `select` prints of a match."""

from __future__ import annotations

import argparse
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from scrapy_htmlq.cli.output import one_line
from scrapy_htmlq.dom import Node, editing

if TYPE_CHECKING:
    from scrapy_htmlq.cli.select_xml import XmlElement

    Match = Node | XmlElement | str | float | bool


def parts_of(match: Match, arguments: argparse.Namespace) -> dict[str, Any]:
    """What to print of a match, by its name in JSON. Empty if there is nothing."""
    if isinstance(match, str | float | int):
        is_blank = isinstance(match, str) and not match.strip()
        if arguments.attribute or (is_blank and arguments.ignore_whitespace):
            return {}
        if isinstance(match, float) and match.is_integer():
            return {"value": int(match)}
        return {"value": match}
    parts: dict[str, Any] = {}
    if arguments.attribute:
        parts["attributes"] = values = {name: match.attr(name) for name in arguments.attribute}
        if all(value is None for value in values.values()):
            return {}
        if not arguments.json:
            return parts
    if (content := _content(match, arguments)) is None:
        parts = parts or _whole(match, arguments)
    elif not (parts := parts | content):
        return {}
    return {"line": match.source_line(), **parts} if arguments.json else parts


def _content(node: Node | XmlElement, arguments: argparse.Namespace) -> dict[str, Any] | None:
    """The match in the form that the flags ask for; None if they ask for none."""
    if isinstance(node, Node) and (arguments.markdown or arguments.csv):
        name, value = ("rows", node.rows()) if arguments.csv else ("markdown", node.markdown())
        return {name: value} if value else {}
    if (
        arguments.text
        or arguments.visible_text
        or (isinstance(node, Node) and node.kind() == "text")
    ):
        text = _text(node, arguments)
        return {"text": text} if text or not arguments.ignore_whitespace else {}
    return None


def _text(node: Node | XmlElement, arguments: argparse.Namespace) -> str:
    if arguments.visible_text:
        return node.visible_text()
    if arguments.ignore_whitespace:
        pieces = editing.text_pieces(node) if isinstance(node, Node) else node.text_pieces()
        return "\n".join(piece for piece in pieces if piece.strip())
    return node.text()


def _whole(node: Node | XmlElement, arguments: argparse.Namespace) -> dict[str, Any]:
    parts: dict[str, Any] = {}
    if arguments.json:
        parts = {"tag": node.tag(), "attributes": node.attrs(), "text": _text(node, arguments)}
    if not isinstance(node, Node):
        return parts | {"html": node.markup(arguments.pretty)}
    if not arguments.json:
        editing.declare_utf_8(node)  # or the next program would misread what we print
    return parts | {"html": editing.indented(node) if arguments.pretty else node.outer_html()}


def written(parts: dict[str, Any], name: str, arguments: argparse.Namespace) -> str:
    if arguments.json:
        return _json({"input": name, **parts}) + "\n"
    if "rows" in parts:
        from scrapy_htmlq.cli.csv_lines import csv_line

        return "".join(csv_line([name] * arguments.with_filename + row) for row in parts["rows"])
    prefix = f"{one_line(name)}:" if arguments.with_filename else ""
    return "".join(prefix + text.replace("\n", f"\n{prefix}") + "\n" for text in _printed(parts))


def _printed(parts: dict[str, Any]) -> Iterator[str]:
    (part,) = parts.values()
    for value in part.values() if isinstance(part, dict) else [part]:
        if isinstance(value, str):
            yield value
        elif value is not None:
            import json

            yield json.dumps(value)  # which spells true, NaN and Infinity as XPath does


def _json(parts: dict[str, Any]) -> str:
    import json

    if isinstance(value := parts.get("value"), float) and not math.isfinite(value):
        parts["value"] = None
    # Some readers of JSON Lines also end a line at U+0085 and U+2028.
    return one_line(json.dumps(parts, ensure_ascii=False))
