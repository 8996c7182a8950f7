"""Which writer `check -o` uses."""

from __future__ import annotations

from collections.abc import Callable

from scrapy_htmlq.check.results import Results
from scrapy_htmlq.cli.check import texts
from scrapy_htmlq.cli.check.github import write_annotations
from scrapy_htmlq.cli.check.sarif import write_sarif
from scrapy_htmlq.cli.output import CommandError, Output

_BY_ENDING = {
    ".sarif": "sarif",
    ".sarif.json": "sarif",
    ".xml": "junit",
    ".md": "markdown",
    ".markdown": "markdown",
    ".html": "html",
    ".htm": "html",
}
WRITERS: dict[str, Callable[[Results, Output], None]] = {
    "jsonl": texts.write_json_lines,
    "junit": texts.write_junit,
    "markdown": texts.write_markdown,
    "html": texts.write_html,
    "sarif": write_sarif,
    "github": write_annotations,
}


def format_for(path: str) -> str:
    """The format that a file's name asks for."""
    if path.lower().endswith(".csv"):
        raise CommandError(f"{path}: findings cannot be written as CSV (see --format)")
    by_ending = (name for ending, name in _BY_ENDING.items() if path.lower().endswith(ending))
    return next(by_ending, "jsonl")
