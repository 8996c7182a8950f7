"""What xpathify and untemplate share: their flags, and paths and values as text."""

from __future__ import annotations

import argparse
import json
import re
from collections.abc import Iterator

from scrapy_htmlq.cli.output import CommandError, Output, add_output_argument, one_line

_PATH_PARTS = re.compile(
    r"""(?P<string>'[^']*'|"[^"]*") | (?P<attribute>@[\w.*-]+) | (?P<function>[\w-]+(?=\())
    | (?P<number>\d+) | (?P<tag>[\w*][\w.-]*) | (?P<mark>[^\w'"@*]+|.)""",
    re.VERBOSE,
)
_COLORS = {"string": "32", "attribute": "33", "function": "35", "number": "36", "tag": "1;34"}


def add_listing_arguments(parser: argparse.ArgumentParser) -> None:
    add_switch(parser, "strict", False, "use tags and positions only in paths")
    add_switch(parser, "shrink", True, "keep the shortest unique end of each path (the default)")
    add_switch(parser, "color", None, "colour the paths (the default on a terminal)")
    add_switch(parser, "html", False, "write a page to look at in a browser")
    parser.add_argument("--json", action="store_true", help="print one line of JSON for each path")
    add_output_argument(parser)


def add_switch(parser: argparse.ArgumentParser, name: str, default: bool | None, what: str) -> None:
    """Add --NAME, and its opposite in both spellings: --no-NAME and Perl's --noNAME."""
    action = argparse.BooleanOptionalAction
    parser.add_argument(f"--{name}", action=action, default=default, help=what)
    parser.add_argument(
        f"--no{name}", action="store_false", dest=name, default=default, help=argparse.SUPPRESS
    )


def check_format(arguments: argparse.Namespace) -> None:
    if arguments.html and arguments.json:
        raise CommandError("choose one of --html and --json")


def escaped(value: str) -> str:
    """A value on one line. Backslashes are doubled, so that the escapes can be undone."""
    return one_line(value.replace("\\", "\\\\"))


def json_line(record: dict[str, object]) -> str:
    return one_line(json.dumps(record, ensure_ascii=False))


def path_parts(path: str) -> Iterator[tuple[str, str]]:
    """The pieces of a path, each with its kind."""
    for match in _PATH_PARTS.finditer(path):
        yield match[0], match.lastgroup or "mark"


def write_path(output: Output, path: str, color: bool) -> None:
    """A path holds only printable characters, so it is written as it can be used."""
    if not color:
        output.write(path)
        return
    for text, kind in path_parts(path):
        output.write(text, _COLORS.get(kind))
