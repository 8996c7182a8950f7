"""`scrapy-htmlq xml`: print a page as XML."""

from __future__ import annotations

import argparse

from scrapy_htmlq.cli.inputs import Inputs, add_input_arguments
from scrapy_htmlq.cli.output import FOUND, TROUBLE, add_output_argument, open_output
from scrapy_htmlq.dom import editing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser, several=False)
    parser.add_argument(
        "--no-namespaces",
        dest="namespaces",
        action="store_false",
        help="write plain names, so that //p matches",
    )
    add_output_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    sources = [] if arguments.input is None else [arguments.input]
    for _, document in Inputs(sources, arguments.encoding, arguments.parser):
        editing.declare_utf_8(document)
        with open_output(arguments.output) as output:
            output.line(document.to_xml(namespaces=arguments.namespaces))
        return FOUND
    return TROUBLE
