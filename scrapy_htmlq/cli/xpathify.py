"""`scrapy-htmlq xpathify`: a page as lines of XPATH<TAB>value."""

from __future__ import annotations

import argparse

from scrapy_htmlq.cli import listing, listing_page
from scrapy_htmlq.cli.inputs import Inputs, add_input_arguments
from scrapy_htmlq.cli.output import TROUBLE, Output, open_output
from scrapy_htmlq.induction.untemplating.xpathify import weighed_pairs

_Pairs = list[tuple[str, int, str]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser, several=False)
    listing.add_listing_arguments(parser)
    listing.add_switch(parser, "weight", False, "add a column: how prominent the tags around are")


def run(arguments: argparse.Namespace) -> int:
    listing.check_format(arguments)
    sources = [] if arguments.input is None else [arguments.input]
    page = next(iter(Inputs(sources, arguments.encoding, arguments.parser)), None)
    if page is None:
        return TROUBLE
    pairs = weighed_pairs(page.document, arguments.strict, arguments.shrink)
    with open_output(arguments.output) as output:
        if arguments.html:
            _write_page(output, page.name, list(pairs), arguments)
            return 0
        color = output.wants_color(arguments.color)
        for path, weight, value in pairs:
            if arguments.json:
                weighed = {"weight": weight} if arguments.weight else {}
                output.line(listing.json_line({"xpath": path, **weighed, "value": value}))
            else:
                listing.write_path(output, path, color)
                column = f"\t{weight}" if arguments.weight else ""
                output.line(f"{column}\t{listing.escaped(value)}")
    return 0


def _write_page(output: Output, name: str, pairs: _Pairs, arguments: argparse.Namespace) -> None:
    weight_head = "<th class=weight>Weight" if arguments.weight else ""
    rows = (
        f"<tr><td>{listing_page.path_markup(path, arguments.color is not False)}"
        + (f"<td class=weight>{weight}" if arguments.weight else "")
        + f"<td>{listing_page.value_markup(value)}"
        for path, weight, value in pairs
    )
    summary = f"{listing_page.counted(len(pairs), 'value')}, in the order of the page."
    head = f"<th class=path>XPath{weight_head}<th>Value"
    listing_page.write_page(output, name, summary, head, rows)
