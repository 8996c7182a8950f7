"""`scrapy-htmlq learn`: a wrapper from example values, with a preview of what it extracts."""

from __future__ import annotations

import argparse
import json
import shutil
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from scrapy_htmlq.cli.inputs import Inputs, Page, add_input_arguments
from scrapy_htmlq.cli.output import (
    FOUND,
    TROUBLE,
    CommandError,
    Output,
    one_line,
    open_output,
    report,
)
from scrapy_htmlq.induction.errors import ExampleError
from scrapy_htmlq.induction.learning.learn import MOST_PAGES, learn
from scrapy_htmlq.induction.wrappers.wrapper import Wrapper

_SHOWN_PAGES = 3
_NARROWEST = 16
_WIDEST_NAME = 30
_MISSING = "-"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser, "PAGE")
    parser.add_argument(
        "-e",
        "--example",
        action="append",
        default=[],
        type=_example,
        metavar="FIELD=VALUE",
        help="a value on the first page; repeat a FIELD, or write FIELD[]=VALUE, for a list; "
        "LIST[].FIELD=VALUE is a part of one record of a list",
    )
    parser.add_argument(
        "--examples",
        metavar="FILE",
        help="JSON: an object of values for the first page, or a list of them for the first pages",
    )
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="save the wrapper here; - for standard output"
    )
    parser.epilog = "With no example, it proposes the pages' main list, or else fields."


def run(arguments: argparse.Namespace) -> int:
    values = _values(arguments)
    # "one.html *.html" puts the example's page first, and names it twice.
    inputs = Inputs(list(dict.fromkeys(arguments.inputs)), arguments.encoding, arguments.parser)
    if len(values) > len(inputs.sources):
        raise CommandError(
            f"{len(values)} pages have examples, but only {len(inputs.sources)} are named"
        )
    reading = iter(inputs)
    pages = list(islice(reading, len(values)))
    if inputs.failed:  # or the examples would be taken to describe the next page
        return TROUBLE
    pages += islice(reading, MOST_PAGES)
    if not pages:
        return TROUBLE
    documents = [page.document for page in pages]
    try:
        wrapper = learn(zip(documents, values, strict=False), documents[len(values) :])
    except ExampleError as error:
        message = str(error)
        for number, page in reversed(list(enumerate(pages[: len(values)], 1))):
            message = message.replace(f"the page of example {number}", page.name)
        raise CommandError(message) from None

    if arguments.output:
        with open_output(arguments.output) as output:
            output.write(wrapper.to_json())
    shown = Output(sys.stderr if arguments.output == "-" else sys.stdout)
    _preview(wrapper, chain(pages, reading), shown)
    if arguments.output != "-":
        saved = f"Saved to {one_line(arguments.output)}." if arguments.output else ""
        shown.line(f"\n{saved or 'Not saved: add -o FILE.'}")
    if len(pages) == 1 and not all(field.fields for field in wrapper.fields.values()):
        report("rules from one page are guesses; name more pages of the template")
    return TROUBLE if inputs.failed else FOUND


def _example(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.removesuffix("[]").strip():
        raise argparse.ArgumentTypeError(f"{text!r} is not FIELD=VALUE")
    return name.strip(), value


def _values(arguments: argparse.Namespace) -> list[dict[str, Any]]:
    """The example values of each page, from the first on."""
    pages = _read_examples(arguments.examples) if arguments.examples else []
    typed: dict[str, list[str]] = {}
    records: dict[str, dict[str, Any]] = {}
    for name, value in arguments.example:
        rows, is_column, key = name.partition("[].")
        if not is_column:
            typed.setdefault(name.removesuffix("[]"), []).append(value)
        elif key.removesuffix("[]") in (record := records.setdefault(rows, {})):
            raise CommandError(f"{name} is given twice; for more than one record, use --examples")
        else:
            record[key.removesuffix("[]")] = [value] if key.endswith("[]") else value
    lists = {name.removesuffix("[]") for name, _ in arguments.example if name.endswith("[]")}
    if arguments.example:
        pages = pages or [{}]
        pages[0] |= {name: [record] for name, record in records.items()}
        pages[0] |= {n: v if len(v) > 1 or n in lists else v[0] for n, v in typed.items()}
    return pages


def _read_examples(path: str) -> list[dict[str, Any]]:
    try:
        data = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise CommandError(f"{path}: not valid JSON: {error}") from None
    pages = data if isinstance(data, list) else [data]
    if not all(isinstance(page, dict) for page in pages):
        raise CommandError(f"{path}: it must hold an object of values, or a list of such objects")
    return pages


def _preview(wrapper: Wrapper, pages: Iterable[Page], output: Output) -> None:
    """A line for each field: in how many pages or rows it is found, and its first values."""
    names = [(n, key) for n, f in wrapper.fields.items() for key in (None, *(f.fields or ()))]
    hits, totals = Counter[object](), Counter[object]()
    columns: list[list[str]] = []
    foreign: list[str] = []
    for page in pages:
        if not wrapper.matches(page.document):
            foreign.append(page.name)
            continue
        item = wrapper.extract(page.document)
        cells = [Path(page.name).name or page.name]
        for name, key in names:
            values = [item[name]] if key is None else [row[key] for row in item[name] or ()]
            hits[name, key] += sum(value is not None for value in values)
            totals[name, key] += len(values)
            cells.append("; ".join(map(_cell, values)) or _MISSING)
        columns += [cells] * (len(columns) < _SHOWN_PAGES)
    coverage = [f"{hits[n]}/{totals[n]} {hits[n] / max(1, totals[n]):4.0%}".rjust(8) for n in names]
    longest = max(map(len, coverage))
    fixed = [
        ["field", *(name if key is None else f"  {key}" for name, key in names)],
        ["coverage", *(text.rjust(longest) for text in coverage)],
    ]
    _table(fixed, columns, output)
    if foreign:
        listed = ", ".join(foreign[:3]) + (
            f" and {len(foreign) - 3} more" if len(foreign) > 3 else ""
        )
        output.line(f"\nNot counted, as of another template: {one_line(listed)}")


def _cell(value: Any) -> str:
    if isinstance(value, list) and isinstance(value[0], dict):
        return f"{len(value)} record{'s' * (len(value) > 1)}"
    if isinstance(value, list):
        return f"[{len(value)}] " + "; ".join(map(str, value))
    return _MISSING if value is None else str(value)


def _table(fixed: list[list[str]], columns: list[list[str]], output: Output) -> None:
    widths = [min(_WIDEST_NAME, max(map(_width, column))) for column in fixed]
    room = shutil.get_terminal_size((120, 24)).columns - sum(widths) - 2
    columns = columns[: max(1, room // (_NARROWEST + 2))]
    share = max(_NARROWEST, room // len(columns) - 2)
    widths += [min(share, max(_width(one_line(c[:200])) for c in column)) for column in columns]
    for number, row in enumerate(zip(*fixed, *columns, strict=True)):
        is_bold = not number and output.wants_color()
        output.write(_row(row, widths), "1" if is_bold else None)
        output.line()


def _row(cells: Sequence[str], widths: Sequence[int]) -> str:
    fitted = []
    for cell, width in zip(cells, widths, strict=True):
        text = one_line(cell[: 2 * width + 1])
        if _width(text) > width:
            while _width(text) >= width:
                text = text[:-1]
            text += "…"
        fitted.append(text + " " * (width - _width(text)))
    return "  ".join(fitted).rstrip()


def _width(text: str) -> int:
    """In a terminal's cells."""
    visible = (c for c in text if not unicodedata.combining(c))
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in visible)
