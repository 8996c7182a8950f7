"""`scrapy-htmlq select`: print what a selector matches."""

from __future__ import annotations

import argparse
import math
from collections.abc import Iterator
from typing import Any

from scrapy_htmlq.cli.inputs import Inputs, add_input_arguments
from scrapy_htmlq.cli.output import (
    FOUND,
    NOT_FOUND,
    TROUBLE,
    CommandError,
    add_output_argument,
    one_line,
    open_output,
)
from scrapy_htmlq.dom import Node, SelectorError, check_css, editing, parse, resolve

Match = Node | str | float | bool


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("selector", nargs="?", default="html", metavar="SELECTOR", help="CSS (default: html)")
    add_input_arguments(parser)
    add("--xpath", action="store_true", help="SELECTOR is an XPath 1.0 expression")
    add("-t", "--text", action="store_true", help="print the text of each match")
    add(
        "-w",
        "--ignore-whitespace",
        action="store_true",
        help="with -t, print each text node on a line of its own, and skip blank ones",
    )
    add(
        "-a",
        "--attribute",
        action="append",
        default=[],
        metavar="NAME",
        help="print this attribute of each match that has it (repeatable)",
    )
    add("-p", "--pretty", action="store_true", help="indent the markup")
    add("--json", action="store_true", help="print one line of JSON for each match")
    add("-b", "--base", type=_absolute_url, metavar="URL", help="make links absolute, from URL")
    add(
        "-B",
        "--detect-base",
        action="store_true",
        help="make links absolute, from the page's <base>, or else -b, or else its address",
    )
    add(
        "-r",
        "--remove-nodes",
        action="append",
        default=[],
        metavar="CSS",
        help="remove what this matches first (repeatable)",
    )
    add("-f", "--filename", action="append", default=[], metavar="FILE", help="same as an INPUT")
    add("-H", "--with-filename", action="store_true", help="start each line with its input's name")
    add_output_argument(parser)
    parser.epilog = "Exit status: 0 if something was found, 1 if nothing was, 2 after an error."


def run(arguments: argparse.Namespace) -> int:
    _check_selectors(arguments)
    inputs = Inputs([*arguments.filename, *arguments.inputs], arguments.encoding, arguments.parser)
    found = False
    with open_output(arguments.output) as output:
        for name, document in inputs:
            prefix = f"{one_line(name)}:" if arguments.with_filename else ""
            for match in _matches(document, arguments):
                parts = _parts(match, arguments)
                if not parts:
                    continue
                found = found or isinstance(match, Node) or _is_true(match)
                if arguments.json:
                    output.line(_json({"input": name, **parts}))
                    continue
                for printed in _printed(parts):
                    output.line(prefix + printed.replace("\n", f"\n{prefix}"))
        if inputs.failed and not found:
            output.discard()
    return TROUBLE if inputs.failed else FOUND if found else NOT_FOUND


def _check_selectors(arguments: argparse.Namespace) -> None:
    """Refuse a bad selector before any input is read."""
    for css in arguments.remove_nodes:
        _check_css(css, "-r takes no XPath")
    if arguments.xpath:
        _evaluate(parse(""), arguments.selector)
    else:
        _check_css(arguments.selector, "add --xpath, or put a selector before the inputs")


def _check_css(selector: str, advice_for_xpath: str) -> None:
    try:
        check_css(selector)
    except SelectorError as error:
        if ".xpath()" in str(error):
            hint = f"it looks like XPath or a path; {advice_for_xpath}"
        elif "::text and ::attr()" in str(error):
            hint = "::text and ::attr() are not CSS; use -t or -a NAME"
        else:
            raise
        raise CommandError(f"invalid CSS selector {selector!r}: {hint}") from error


def _matches(document: Node, arguments: argparse.Namespace) -> list[Match]:
    base = arguments.base
    if arguments.detect_base:
        base = editing.detect_base(document, base)
    if arguments.remove_nodes:
        editing.remove(document, arguments.remove_nodes)
        if not document.children():
            return []
    # CSS sees links as written, as in a[href^="/"]. XPath can give their values, so it waits.
    matches = None if arguments.xpath else document.select(arguments.selector)
    if base:
        editing.make_links_absolute(document, base)
    found = _evaluate(document, arguments.selector) if matches is None else matches
    if isinstance(found, list):
        return [_Member(match) if isinstance(match, str) else match for match in found]
    return [found]


def _evaluate(document: Node, expression: str) -> Any:
    try:
        return document.xpath(expression)
    except SelectorError:
        raise
    except ValueError as error:  # a character that lxml refuses
        raise CommandError(f"XPath error: {error} in {expression}") from error


class _Member(str):
    """A string from a node-set, which is a match even when it is empty."""


def _is_true(value: str | float | bool) -> bool:
    """As XPath's boolean()."""
    return isinstance(value, _Member) or (bool(value) and value == value)


def _parts(match: Match, arguments: argparse.Namespace) -> dict[str, Any]:
    """What to print of a match, by its name in JSON. Empty if there is nothing."""
    if not isinstance(match, Node):
        is_blank = isinstance(match, str) and not match.strip()
        if arguments.attribute or (is_blank and arguments.ignore_whitespace):
            return {}
        if isinstance(match, float) and match.is_integer():
            return {"value": int(match)}
        return {"value": match}
    if arguments.attribute:
        values = {name: match.attr(name) for name in arguments.attribute}
        if all(value is None for value in values.values()):
            return {}
        parts: dict[str, Any] = {"attributes": values}
    elif arguments.text or match.kind() == "text":
        text = _text(match, arguments)
        if not text and arguments.ignore_whitespace:
            return {}
        parts = {"text": text}
    else:
        parts = _whole(match, arguments)
    return {"line": match.source_line(), **parts} if arguments.json else parts


def _text(node: Node, arguments: argparse.Namespace) -> str:
    if arguments.ignore_whitespace:
        return "\n".join(piece for piece in editing.text_pieces(node) if piece.strip())
    return node.text()


def _whole(node: Node, arguments: argparse.Namespace) -> dict[str, Any]:
    parts: dict[str, Any] = {}
    if arguments.json:
        parts = {"tag": node.tag(), "attributes": node.attrs(), "text": _text(node, arguments)}
    else:
        editing.declare_utf_8(node)  # or the next program would misread what we print
    return parts | {"html": editing.indented(node) if arguments.pretty else node.outer_html()}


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


def _absolute_url(text: str) -> str:
    url = resolve(text, None)
    if url is None or resolve("page", url) is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a URL such as https://site.example/")
    return url
