"""`scrapy-htmlq untemplate`: what differs between pages of one template."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterator

from scrapy_htmlq.cli import listing, listing_page
from scrapy_htmlq.cli.argument_types import regular_expression
from scrapy_htmlq.cli.inputs import Inputs, add_input_arguments
from scrapy_htmlq.cli.output import (
    FOUND,
    NOT_FOUND,
    TROUBLE,
    CommandError,
    Output,
    one_line,
    open_output,
    report,
)
from scrapy_htmlq.induction.untemplating.untemplate import Value, untemplate

_Fields = dict[str, list[Value]]
_NAME_COLOR = "32"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    listing.add_listing_arguments(parser)
    listing.add_switch(parser, "partial", False, "also print the paths that some pages lack")
    parser.add_argument(
        "--unmangle",
        action="append",
        default=[],
        type=regular_expression,
        metavar="REGEX",
        help="ignore this part of ids and classes; may be repeated",
    )


def run(arguments: argparse.Namespace) -> int:
    listing.check_format(arguments)
    if len(arguments.inputs) < 2:
        raise CommandError("untemplate compares pages: name two or more")
    if arguments.inputs.count("-") > 1:
        raise CommandError("standard input holds one page: name - only once")
    inputs = Inputs.from_arguments(arguments)
    pages = list(inputs)
    if len(pages) < 2:
        return TROUBLE
    names = _distinct([page.name for page in pages])
    fields = untemplate(
        [page.document for page in pages],
        arguments.strict,
        arguments.shrink,
        partial=arguments.partial,
        unmangle=arguments.unmangle,
    )
    with open_output(arguments.output) as output:
        if arguments.html:
            _write_page(output, names, fields, arguments.color is not False)
        elif arguments.json:
            for path, values in fields.items():
                by_name = dict(zip(names, values, strict=True))
                output.line(listing.json_line({"xpath": path, "values": by_name}))
        else:
            _write_lines(output, names, fields, output.wants_color(arguments.color))
    if not fields:
        hint = "" if arguments.partial else "; --partial adds the paths that some of them lack"
        report(f"no value differs between the pages{hint}")
    return TROUBLE if inputs.failed else FOUND if fields else NOT_FOUND


def _distinct(names: list[str]) -> list[str]:
    """Number an input that is named again, as a URL is to see what changes between two loads."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return distinct


def _write_lines(output: Output, names: list[str], fields: _Fields, color: bool) -> None:
    for path, values in fields.items():
        listing.write_path(output, path, color)
        output.line()
        for name, value in zip(names, values, strict=True):
            for item in [value] if isinstance(value, str) else value or ():
                output.write(one_line(name), _NAME_COLOR if color else None)
                output.line(f"\t{listing.escaped(item)}")
        output.line()


def _write_page(output: Output, names: list[str], fields: _Fields, color: bool) -> None:
    def rows() -> Iterator[str]:
        for path, values in fields.items():
            yield f"<tbody><tr><th colspan=2 scope=rowgroup>{listing_page.path_markup(path, color)}"
            for name, value in zip(names, values, strict=True):
                yield f"<tr><th scope=row>{listing_page.text_markup(name)}<td>{_cell(value)}"

    title = f"What differs between {len(names)} pages"
    summary = f"{listing_page.counted(len(fields), 'field')}, in the order of the pages."
    listing_page.write_page(output, title, summary, "<th class=page>Page<th>Value", rows())


def _cell(value: Value) -> str:
    if value is None:
        return "<i>not on this page</i>"
    if isinstance(value, str):
        return listing_page.value_markup(value)
    return f"<ol>{''.join(f'<li>{listing_page.value_markup(item)}' for item in value)}</ol>"
