"""`scrapy-htmlq check`: crawl a site and report what is broken."""

from __future__ import annotations

import argparse
import json
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Any, TextIO, cast

from scrapy_htmlq.cli.argument_types import regular_expression
from scrapy_htmlq.cli.check_summary import Summary
from scrapy_htmlq.cli.output import TROUBLE, Output, open_output, report
from scrapy_htmlq.dom import resolve

_CLEAN, _BROKEN = 0, 1
_BARE_HOST = re.compile(r"[\w.-]+(:\d+)?(/.*)?")
_LOCAL_HOST = re.compile(r"(localhost|[\d.]+)(:\d+)?(/.*)?")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("url", type=_url, metavar="URL", help="where to start")
    add("-o", "--output", metavar="FILE", help="write the findings as JSON Lines; - for stdout")
    add("--report", metavar="FILE", help="write the findings as one HTML page")
    add("--external", action="store_true", help="request links to other sites too")
    add("--render", action="store_true", help="run each page's scripts in Chromium first")
    add("--strict", action="store_true", help="markup errors count as broken")
    add("--nu", type=_url, metavar="URL", help="validate with this Nu Html Checker instead")
    add("--state", metavar="DIR", help="keep the crawl here, and resume it if it is there")
    repeatable: dict[str, Any] = {"action": "append", "default": []}
    add(
        "--allow",
        type=regular_expression,
        metavar="REGEX",
        help="check only matching URLs",
        **repeatable,
    )
    add("--deny", type=regular_expression, metavar="REGEX", help="skip matching URLs", **repeatable)
    add("--sitemap", metavar="URL", help="check this sitemap's pages too", **repeatable)
    add("-s", "--set", type=_setting, metavar="NAME=VALUE", help="a Scrapy setting", **repeatable)
    parser.epilog = "Exit status: 0 if nothing is broken, 1 if something is, 2 if it could not run."


def run(arguments: argparse.Namespace) -> int:
    # Scrapy takes most of a second to import, which --help and a wrong option need not wait for.
    from scrapy_htmlq.cli.check_crawl import crawl
    from scrapy_htmlq.spiders.check.report import write_report

    if arguments.render:
        arguments.set = [("HTMLQ_RENDER", "true"), *arguments.set]
    with ExitStack() as stack:
        lines, page = (
            stack.enter_context(open_output(path)) if path else None
            for path in (arguments.output, arguments.report)
        )
        records = stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8"))
        outcome = crawl(arguments, lambda record: print(json.dumps(record), file=records))
        if lines:
            for record in _read(records):
                lines.line(json.dumps(record, ensure_ascii=False))
        summary = Summary(_read(records))
        trouble = outcome.trouble or summary.trouble(outcome.pages)
        if page:
            file = cast("TextIO", page)
            write_report(
                _read(records), file, site=outcome.site, pages=outcome.pages, trouble=trouble
            )

    is_piped = "-" in (arguments.output, arguments.report)
    if outcome.pages or not trouble:
        out = Output(sys.stderr if is_piped else sys.stdout)
        summary.write(out, outcome.pages, is_complete=not trouble)
    sys.stdout.flush()
    if restart := outcome.how_to_restart:
        report(f"these are the findings of an earlier run; to check again, {restart}")
    if trouble:
        report(trouble)
        return TROUBLE
    return _BROKEN if summary.is_broken(strict=arguments.strict) else _CLEAN


def _read(records: IO[str]) -> Iterator[dict[str, Any]]:
    records.seek(0)
    return map(json.loads, records)


def _url(text: str) -> str:
    if _BARE_HOST.fullmatch(text):
        text = f"{'http' if _LOCAL_HOST.fullmatch(text) else 'https'}://{text}"
    url = resolve(text, None)
    if url is None or not url.startswith(("http://", "https://")):
        raise argparse.ArgumentTypeError("not a valid http or https URL")
    return url


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value
