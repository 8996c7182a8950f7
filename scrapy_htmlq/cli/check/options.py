"""The options of `scrapy-htmlq check`."""

from __future__ import annotations

import argparse
import re
from pathlib import Path

from scrapy_htmlq.check.folder.naming import NO_ADDRESS
from scrapy_htmlq.check.publication import as_folder, is_path, path_of
from scrapy_htmlq.cli.argument_types import regular_expression
from scrapy_htmlq.cli.crawl_options import REPEATABLE, SWITCH, add_crawl_arguments, web_address
from scrapy_htmlq.web.urls import http_url, requestable, without_password

FORMATS = ("jsonl", "github", "junit", "sarif", "markdown", "html")
_STATUSES = re.compile(r"\s*([1-9]\d\d)(?:-([1-9]\d\d))?\s*")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("start", type=_start, nargs="*", metavar="FOLDER|URL", help="what to check")
    add("--config", metavar="FILE", help="read options from this TOML file, not pyproject.toml")

    add = parser.add_argument_group("checking").add_argument
    add("--base-url", type=_base_url, metavar="URL|PATH", help="where the site will be published")
    add("--clean-urls", help="in a folder, /about is about.html", **SWITCH)
    add("--markup", help="look for markup errors (the default)", **SWITCH)
    add("--nu", type=web_address, metavar="URL", help="validate with this Nu Html Checker instead")
    add("--external", help="request links to other sites too", **SWITCH)
    add("--external-fragments", help="that, and check their fragments", **SWITCH)
    accept = "statuses of other sites that count as working, such as 403,500-599"
    add("--accept", type=_statuses, action="extend", default=[], metavar="STATUSES", help=accept)

    add_crawl_arguments(parser)

    add = parser.add_argument_group("findings").add_argument
    ignore = "drop findings whose URL, with its fragment, or whose markup code matches"
    add("--ignore", type=regular_expression, metavar="REGEX", help=ignore, **REPEATABLE)
    add("--baseline", metavar="FILE", help="fail only on what this earlier -o file lacks")
    add("--strict", help="markup errors and all mixed content fail the check", **SWITCH)
    add("-o", "--output", metavar="FILE", help="write the findings here; - for standard output")
    add("--format", choices=FORMATS, help="of the findings; by default the file's name tells")
    add("--report", metavar="FILE", help="write the findings as one HTML page")
    parser.epilog = (
        "Exit status: 0 if nothing is broken, 1 if something is,"
        " 2 if the site could not be checked in full."
    )


def _start(text: str) -> Path | str:
    if "://" in text:
        return web_address(text)
    path = Path(text)
    if text and path.is_dir():
        return path
    if path.is_file():
        raise argparse.ArgumentTypeError(f"{text} is a file: name the folder of the site")
    try:
        return web_address(text)
    except argparse.ArgumentTypeError:
        message = f"{without_password(text)!r} is no folder, and not a valid http or https URL"
        raise argparse.ArgumentTypeError(message) from None


def _base_url(text: str) -> str:
    if is_path(text):
        return path_of(as_folder(http_url(text, NO_ADDRESS) or NO_ADDRESS))
    try:
        return as_folder(requestable(web_address(text)))
    except argparse.ArgumentTypeError as error:
        raise argparse.ArgumentTypeError(f"{error}, nor a path such as /manual/") from None


def _statuses(text: str) -> list[int]:
    statuses: list[int] = []
    for part in text.split(","):
        span = _STATUSES.fullmatch(part)
        if not span or (span[2] or span[1]) < span[1]:
            raise argparse.ArgumentTypeError(f"{part!r} is no status, nor a range such as 500-599")
        statuses += range(int(span[1]), int(span[2] or span[1]) + 1)
    return statuses
