"""Findings for GitHub Actions: annotations, and the summary of the job."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from pathlib import Path

from scrapy_htmlq.check.baseline import Record, identity
from scrapy_htmlq.check.results import Results
from scrapy_htmlq.cli.check.texts import MOST_PLACES, lines_of, write_markdown
from scrapy_htmlq.cli.output import Output, describe, no_command, one_line, report

_DATA = str.maketrans({"%": "%25", "\n": "%0A"})
_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})
_SUMMARY_SIZE = 1024 * 1024  # bytes for one step; GitHub drops a larger one whole
_CUT = b"\n\nThe rest is too long for a job summary.\n"


def write_annotations(results: Results, out: Output) -> None:
    """GitHub shows a step's first ten of each level, so repeats come after all that differs."""
    if results.trouble:
        out.line(_annotation("error", [results.trouble], title="The check is incomplete"))
    for wants_repeats in (False, True):
        met: set[tuple[str, ...]] = set()
        for record in results.unknown():
            problem = _problem_of(record)
            for annotation in _annotations(results, record):
                if (problem in met) == wants_repeats:
                    out.line(annotation)
                met.add(problem)


def add_job_summary(results: Results) -> None:
    """Does nothing outside GitHub Actions."""
    if not (path := os.getenv("GITHUB_STEP_SUMMARY")):
        return
    markdown = io.StringIO()
    write_markdown(results, Output(markdown))
    text = f"{markdown.getvalue()}\n".encode(errors="backslashreplace")
    try:
        with Path(path).open("ab") as file:
            room = _SUMMARY_SIZE - file.tell() - len(_CUT)
            if room > 0:
                file.write(text if len(text) <= room else text[:room].rpartition(b"\n")[0] + _CUT)
    except OSError as error:  # as in a container that got the variable and not the file
        report(f"no job summary was written: {path}: {describe(error)}")


def _problem_of(record: Record) -> tuple[str, ...]:
    """A mistake in a template is one problem, on however many pages."""
    kind, url, *markup = identity(record)
    return (kind, *markup) if markup else (kind, url)


def _annotations(results: Results, record: Record) -> Iterator[str]:
    level = "error" if results.is_failure(record["kind"]) else "warning"
    title = record.get("code") or record["kind"]
    in_files = [part for part in record["referrers"] or [record] if "file" in part]
    for part in in_files[:MOST_PLACES]:
        place = {"file": part["file"], "line": part.get("line"), "col": part.get("column")}
        yield _annotation(level, lines_of(record, 0)[:1], **place, title=title)
    if not in_files:
        yield _annotation(level, lines_of(record, MOST_PLACES), title=title)


def _annotation(level: str, lines: list[str], **properties: object) -> str:
    named = ",".join(
        f"{name}={one_line(str(value)).translate(_PROPERTY)}"
        for name, value in properties.items()
        if value
    )
    message = "\n".join(map(one_line, lines)).translate(_DATA)
    return "::" + no_command(f"{level} {named}::{message}")
