"""`scrapy-htmlq crawl`: a site's pages as Markdown, or as a wrapper's records."""

from __future__ import annotations

import argparse
from pathlib import Path

from scrapy_htmlq.cli.crawl_options import REPEATABLE, add_crawl_arguments, web_address
from scrapy_htmlq.cli.output import CommandError, add_output_argument

# Scrapy's own -o takes the format from the name, so its users expect these to work.
_OTHER_FORMATS = (".xml", ".md")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("start", nargs="+", type=web_address, metavar="URL", help="where the crawl starts")
    form = parser.add_mutually_exclusive_group().add_argument
    form("--folder", metavar="DIR", help="write one Markdown file for each page, not JSON Lines")
    form("--wrapper", metavar="FILE", help="extract what this wrapper reads, not Markdown")
    add_output_argument(parser)
    add("--max-pages", type=_count, metavar="N", help="stop after so many pages")

    add = parser.add_argument_group("Markdown").add_argument
    add("--select", metavar="CSS", help="take this, not the main content", **REPEATABLE)
    add("--remove", metavar="CSS", help="leave this out", **REPEATABLE)
    add("--no-links", action="store_true", help="write only the text of links")
    add("--no-images", action="store_true", help="leave out images")

    group = parser.add_argument_group("crawling again")
    add, either = group.add_argument, group.add_mutually_exclusive_group().add_argument
    add("--refresh", action="store_true", help="with --state: crawl again, once the last has ended")
    add("--changes", metavar="FILE", help="with --state: list what is new, changed or removed")
    either("--archive", metavar="DIR", help="keep every response here, as WARC")
    either("--replay", metavar="PATH", help="read the site from this archive, not the network")

    add_crawl_arguments(parser)
    parser.epilog = (
        "Exit status: 0 if the crawl is complete, 1 if it ended but pages failed or did not fit "
        "the wrapper or the selector, 2 if it is incomplete or after an error."
    )


def run(arguments: argparse.Namespace) -> int:
    if Path(arguments.changes or "").suffix.lower() in _OTHER_FORMATS:
        raise CommandError("--changes writes .jsonl, .json or .csv")
    if (output := Path(arguments.output or "")).suffix.lower() in _OTHER_FORMATS:
        folder = ", or use --folder DIR for Markdown files" * (not arguments.wrapper)
        raise CommandError(
            f"-o writes .jsonl, .json or .csv: name it {output.with_suffix('.jsonl')}{folder}"
        )
    # These import Scrapy, which --help need not.
    from scrapy_htmlq.crawl.requirements import require_scrapy

    require_scrapy()
    from scrapy_htmlq.cli.crawl_spider import crawl_site

    return crawl_site(arguments)


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return int(text)
