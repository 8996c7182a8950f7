"""`scrapy-htmlq extract`: apply a wrapper to pages, and write JSON Lines or CSV."""

from __future__ import annotations

import argparse
import json
from typing import Any

from scrapy_htmlq.cli.csv_lines import csv_line
from scrapy_htmlq.cli.inputs import Inputs, add_input_arguments
from scrapy_htmlq.cli.output import (
    FOUND,
    NOT_FOUND,
    TROUBLE,
    CommandError,
    add_output_argument,
    open_output,
    report,
)
from scrapy_htmlq.cli.record_table import RecordTable, lists_of
from scrapy_htmlq.induction.wrappers.rules import refusal
from scrapy_htmlq.induction.wrappers.wrapper import Wrapper


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("wrapper", metavar="WRAPPER", help="a file that `learn` saved")
    add_input_arguments(parser, "PAGE")
    add_output_argument(parser)
    parser.add_argument(
        "--format",
        choices=("jsonl", "csv"),
        help="default: csv if the output's name ends in .csv, or else jsonl",
    )
    parser.add_argument(
        "--source", metavar="FIELD", help="add each page's file name or URL as this field"
    )
    parser.add_argument(
        "--all", action="store_true", help="also read pages that seem to be of another template"
    )


def run(arguments: argparse.Namespace) -> int:
    wrapper = Wrapper.load(arguments.wrapper)
    if arguments.source in wrapper.fields:
        raise CommandError(f"--source: the wrapper has a field {arguments.source!r} already")
    inputs = Inputs.from_arguments(arguments)
    is_csv_name = (arguments.output or "").lower().endswith(".csv")
    is_csv = arguments.format == "csv" or (is_csv_name and not arguments.format)
    table = RecordTable([*filter(None, [arguments.source]), *wrapper.fields], lists_of(wrapper))
    found = was_read = False
    with open_output(arguments.output) as output:
        if is_csv:
            output.write(csv_line(table.header))
        for page in inputs:
            was_read = True
            if not arguments.all and not wrapper.matches(page.document):
                report(f"{page.name}: skipped, as it is of another template (--all reads it)")
                continue
            item, refused = wrapper.read(page.document)
            for name, text in refused.items():
                report(f"{page.name}: {refusal(name, text)}")
            found = found or any(value is not None for value in item.values())
            if arguments.source:
                item = {arguments.source: page.name, **item}
            output.write("".join(map(csv_line, table.rows(item))) if is_csv else _json_line(item))
        if arguments.output and not was_read:  # an earlier result stays as it is
            raise CommandError("no page could be read")
    return TROUBLE if inputs.failed else FOUND if found else NOT_FOUND


def _json_line(item: dict[str, Any]) -> str:
    return json.dumps(item, ensure_ascii=False) + "\n"
