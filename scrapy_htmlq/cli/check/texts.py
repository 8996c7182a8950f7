"""Findings as JSON Lines, JUnit, Markdown and HTML. In each, text from pages stays text."""

from __future__ import annotations

import json
import re
from html import escape
from itertools import groupby, islice
from operator import itemgetter
from typing import TextIO, cast

from scrapy_htmlq.check.baseline import Record
from scrapy_htmlq.check.kinds import KINDS, counted
from scrapy_htmlq.check.results import Results
from scrapy_htmlq.cli.check.summary import notes_on, place_of, verdict_on
from scrapy_htmlq.cli.output import PROGRAM, Output, no_command

MOST_PLACES = 10
# GitHub takes a job summary of up to 1 MiB.
_MOST_IN_MARKDOWN, _MOST_PLACES_IN_MARKDOWN = 200, 3
_NOT_IN_XML = re.compile("[\ufffe\uffff]")


def write_html(results: Results, out: Output) -> None:
    from scrapy_htmlq.check.report import write_report

    write_report(
        results.unknown(),
        cast("TextIO", out),
        site=results.site,
        pages=results.coverage.pages,
        trouble=results.trouble,
        notes=notes_on(results),
    )


def write_json_lines(results: Results, out: Output) -> None:
    for record in results:
        out.line(no_command(json.dumps(record, ensure_ascii=False)))


def write_junit(results: Results, out: Output) -> None:
    def text(value: str) -> str:
        return escape(_NOT_IN_XML.sub("\ufffd", no_command(value)))

    def case(group: str, name: str, element: str | None, message: str, body: list[str]) -> None:
        out.write(f'    <testcase classname="{text(group)}" name="{text(name)}">')
        if element:
            content = "\n".join(map(text, body))
            out.write(f'<{element} message="{text(message)}">{content}</{element}>')
        out.line("</testcase>")

    count = results.new.total() + results.known
    failures = sum(number for kind, number in results.new.items() if results.is_failure(kind))
    totals = f'tests="{count + 1}" failures="{failures}" errors="{int(bool(results.trouble))}"'
    out.line('<?xml version="1.0" encoding="UTF-8"?>')
    out.line(f"<testsuites {totals}>")
    name = text(f"{PROGRAM} check {results.site}")
    out.line(f'  <testsuite name="{name}" {totals} skipped="{count - failures}">')
    case(
        "check", "The whole site is checked", results.trouble and "error", results.trouble or "", []
    )
    for record in results:
        fails = results.is_failure(record["kind"]) and "known" not in record
        name = f"{place_of(record)} {record['code']}" if "code" in record else record["url"]
        body = lines_of(record, MOST_PLACES)
        case(record["kind"], name, "failure" if fails else "skipped", record["message"], body)
    out.line("  </testsuite>")
    out.line("</testsuites>")


def write_markdown(results: Results, out: Output) -> None:
    out.line(f"## Check of {_code(results.site)}\n\n**{verdict_on(results)}**")
    for note in filter(None, [results.trouble, *notes_on(results)]):
        out.line(f"\n{_prose(note)}")
    for kind, records in groupby(results.unknown(), itemgetter("kind")):
        out.line(f"\n### {KINDS[kind].title}\n")
        for record in islice(records, _MOST_IN_MARKDOWN):
            subject = place_of(record) if "code" in record else record["url"]
            out.line(f"- {_code(subject)}: {_prose(record['message'])}")
            for link in record["referrers"][:_MOST_PLACES_IN_MARKDOWN]:
                out.line(f"  - from {_code(place_of(link))} {_code(link['text'])}".rstrip())
            if (rest := len(record["referrers"]) - _MOST_PLACES_IN_MARKDOWN) > 0:
                out.line(f"  - and {counted(rest, 'more link')}")
        if (rest := results.new[kind] - _MOST_IN_MARKDOWN) > 0:
            out.line(f"- and {rest:,} more")
    if results.mended:
        out.line("\n### Mended\n")
        for record in results.mended[:_MOST_IN_MARKDOWN]:
            out.line(f"- {_code(record['url'])}: {_prose(record['message'])}")


def lines_of(record: Record, most_referrers: int) -> list[str]:
    """A finding in plain text."""
    subject = place_of(record) if "code" in record else record["url"]
    lines = [f"{subject}: {record['message']}"]
    lines += (f"from {place_of(link)}" for link in record["referrers"][:most_referrers])
    if (rest := len(record["referrers"]) - most_referrers) > 0:
        lines.append(f"and {counted(rest, 'more link')}")
    return lines


def _code(text: str) -> str:
    """A code span, in which nothing is markup, a link or a mention."""
    text = no_command(text)
    if "`" not in text:
        return text and f"`{text}`"
    fence = "`" * (max(map(len, re.findall("`+", text))) + 1)
    return f"{fence} {text} {fence}"


def _prose(text: str) -> str:
    """A sentence whose words are in code spans unless they are plain."""
    is_plain = re.compile(r"""[("']*(--)?[^\W_]+([-',][^\W_]+)*[)"'.,:;?]*""").fullmatch
    runs = groupby(no_command(text).split(" "), lambda word: bool(is_plain(word)))
    return " ".join(" ".join(words) if plain else _code(" ".join(words)) for plain, words in runs)
