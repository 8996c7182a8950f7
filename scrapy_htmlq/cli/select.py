"""`scrapy-htmlq select`: print what a selector matches."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from scrapy_htmlq.cli.inputs import Inputs, Source, add_input_arguments
from scrapy_htmlq.cli.output import (
    FOUND,
    NOT_FOUND,
    TROUBLE,
    CommandError,
    add_output_argument,
    open_output,
    report,
)
from scrapy_htmlq.cli.select_output import parts_of, written
from scrapy_htmlq.dom import Node, SelectorError, check_css, editing, parse, parse_fragment, resolve
from scrapy_htmlq.dom.parsing.encoding import decode

if TYPE_CHECKING:
    from scrapy_htmlq.cli.select_output import Match
    from scrapy_htmlq.cli.select_xml import XmlDocument

_SNIFFED_BYTES = 8192
_FIRST_TAG = re.compile(
    r"""\s*+(?P<xml><\?xml\s)?+(?(xml)[^>]*+>)
    (?: \s++ | <\?[^>]*+> | <!--(?>.*?-->)
      | <!DOCTYPE\s++(?!(?i:html))(?:[^>\[]++|\[[^]]*+\])*+> )*+
    <(?P<name>[^\W\d][\w:.-]*)""",
    re.DOTALL | re.VERBOSE,
)
_XPATH_PREFIX = re.compile(r"\w:[A-Za-z*]")
_CSS_PREFIX = re.compile(r"\w\|[A-Za-z*]")
_FEED_TAGS = ("feed", "rdf:RDF", "rss", "sitemapindex", "urlset")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("selector", nargs="?", metavar="SELECTOR", help="CSS (default: the whole page)")
    add_input_arguments(parser)
    add("--xpath", action="store_true", help="SELECTOR is an XPath 1.0 expression")
    add("--main", action="store_true", help="select only in the page's main content")
    form = parser.add_mutually_exclusive_group().add_argument
    form("-t", "--text", action="store_true", help="print the text of each match, as written")
    form("--visible-text", action="store_true", help="print the text that a browser shows")
    form("--markdown", action="store_true", help="print each match as Markdown")
    form("--csv", action="store_true", help="print the rows of each table as CSV")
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
    last_table = None
    with open_output(arguments.output) as output:
        for name, document in inputs.each(lambda source: (source.name, _read(source, arguments))):
            for match in _matches(document, arguments):
                if parts := parts_of(match, arguments):
                    if found and "markdown" in parts and not arguments.json:
                        output.line()
                    if "rows" in parts and isinstance(match, Node) and not arguments.json:
                        table = match.closest("table")
                        if found and table != last_table:
                            output.write("\r\n")
                        last_table = table
                    found = found or _is_true(match)
                    output.write(written(parts, name, arguments))
        if inputs.failed and not found:
            output.discard()
    if not found and _names_a_file(arguments.selector):
        report(_misplaced_input(arguments.selector))
    return TROUBLE if inputs.failed else FOUND if found else NOT_FOUND


def _check_selectors(arguments: argparse.Namespace) -> None:
    """Refuse a bad selector before any input is read."""
    for css in arguments.remove_nodes:
        _check_css(css, "-r takes no XPath")
    selector = arguments.selector
    if selector is None:
        return
    # A file that is only named like a tag may be there by chance.
    is_file = not selector.isalnum() and _names_a_file(selector)
    if is_file or selector.startswith(("http://", "https://")):
        raise CommandError(_misplaced_input(selector))
    if (_XPATH_PREFIX if arguments.xpath else _CSS_PREFIX).search(selector):
        return  # only an XML input can tell whether it is declared
    if arguments.xpath:
        _evaluate(parse(""), selector)
    else:
        _check_css(selector, "add --xpath, or put a selector before the inputs")


def _names_a_file(selector: str | None) -> bool:
    return selector is not None and os.path.isfile(selector)  # noqa: PTH113, for Path can raise


def _misplaced_input(word: str) -> str:
    kind = "a URL" if "://" in word else "the name of a file"
    return f"the selector {word!r} is {kind}; put a selector before it, or -f for the whole page"


def _check_css(selector: str, advice_for_xpath: str) -> None:
    try:
        check_css(selector)
    except SelectorError as error:
        if selector.lstrip().startswith(("/", "./", "../", "(")):
            hint = f"it looks like XPath or a path; {advice_for_xpath}"
        elif "::text" in selector or "::attr(" in selector:
            hint = "::text and ::attr() are not CSS; use -t or -a NAME"
        else:
            raise
        raise CommandError(f"invalid CSS selector {selector!r}: {hint}") from error


def _read(source: Source, arguments: argparse.Namespace) -> Node | XmlDocument:
    start = _FIRST_TAG.match(decode(source.body[:_SNIFFED_BYTES], source.encoding)[0])
    is_html_tag = start is None or _is_html_tag(start["name"])
    if start is None or start["name"].lower() == "html" or (is_html_tag and not start["xml"]):
        return source.parse(arguments.parser)

    from scrapy_htmlq.cli.select_xml import XmlDocument

    try:
        document = XmlDocument(decode(source.body, source.encoding, source.url)[0], source.url)
    except CommandError:
        if not is_html_tag and (start["xml"] or start["name"] in _FEED_TAGS):
            raise
        return source.parse(arguments.parser)
    if arguments.main or arguments.markdown or arguments.csv:
        raise CommandError("it is XML, and --main, --markdown and --csv are for HTML")
    return document


def _is_html_tag(name: str) -> bool:
    try:
        parse_fragment("", name.lower())
    except ValueError:
        return "-" in name
    return True


def _matches(document: Node | XmlDocument, arguments: argparse.Namespace) -> Sequence[Match]:
    selector, base = arguments.selector, arguments.base
    if isinstance(document, Node):
        if arguments.detect_base:
            base = editing.detect_base(document, base)
        if arguments.remove_nodes:
            editing.remove(document, arguments.remove_nodes)
            if not document.children():
                return []
        document = document.main_content() if arguments.main else document
        make_absolute = partial(editing.make_links_absolute, document)
    else:
        base = base or (arguments.detect_base and document.url)
        document.remove(arguments.remove_nodes)
        make_absolute = partial(document.make_links_absolute)
    # CSS sees links as written, as in a[href^="/"]. XPath can give their values, so it waits.
    matches = None if arguments.xpath and selector else _select(document, arguments)
    if base:
        make_absolute(base)
    found: Any = _evaluate(document, selector) if matches is None else matches
    if isinstance(found, list):
        if arguments.csv and not arguments.attribute:
            found = [table for match in found for table in _tables_in(match)]
        return [_Member(match) if isinstance(match, str) else match for match in found]
    return [found]


def _select(document: Node | XmlDocument, arguments: argparse.Namespace) -> Sequence[Match]:
    css = arguments.selector
    if not isinstance(document, Node):
        return document.select(css or ":root")
    if not arguments.main:
        return document.select(css or "html")
    if css in (None, "html", "body"):
        return [document]
    return [document] * document.matches(css) + document.select(css)


def _tables_in(match: Match) -> Sequence[Match]:
    """A table or a part of one stands for itself, and another node for its outermost tables."""
    if not isinstance(match, Node) or match.matches("table, thead, tbody, tfoot, tr"):
        return [match]
    around = match.closest("table")
    return [
        table
        for table in match.select("table")
        if (parent := table.parent()) and parent.closest("table") == around
    ]


def _evaluate(document: Node | XmlDocument, expression: str) -> Any:
    try:
        return document.xpath(expression)
    except SelectorError:
        raise
    except ValueError as error:  # a character that lxml refuses
        raise CommandError(f"XPath error: {error} in {expression}") from error


class _Member(str):
    """A string from a node-set, which is a match even when it is empty."""


def _is_true(match: Match) -> bool:
    """As XPath's boolean()."""
    return isinstance(match, _Member) or (bool(match) and match == match)


def _absolute_url(text: str) -> str:
    url = resolve(text, None)
    if url is None or resolve("page", url) is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a URL such as https://site.example/")
    return url
