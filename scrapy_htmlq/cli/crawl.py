"""`scrapy-htmlq crawl`: a site's pages as Markdown, or as a wrapper's records."""

from __future__ import annotations

import argparse
from pathlib import Path

from scrapy_htmlq.cli.crawl_options import add_crawl_arguments, web_address
from scrapy_htmlq.cli.output import CommandError, add_output_argument

# Scrapy's own -o takes the format from the name, so its users expect these to work.
_OTHER_FORMATS = (".csv", ".json", ".xml", ".md")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("start", nargs="+", type=web_address, metavar="URL", help="where the crawl starts")
    form = parser.add_mutually_exclusive_group().add_argument
    form("--folder", metavar="DIR", help="write one Markdown file for each page, not JSON Lines")
    form("--wrapper", metavar="FILE", help="extract what this wrapper reads, not Markdown")
    add_output_argument(parser)
    add_crawl_arguments(parser)
    parser.epilog = (
        "Exit status: 0 if the crawl is complete, 1 if it ended but pages failed or did not fit "
        "the wrapper, 2 if it is incomplete or after an error."
    )


def run(arguments: argparse.Namespace) -> int:
    if (output := Path(arguments.output or "")).suffix.lower() in _OTHER_FORMATS:
        folder = ", or use --folder DIR for Markdown files" * (not arguments.wrapper)
        raise CommandError(f"-o writes JSON Lines: name it {output.with_suffix('.jsonl')}{folder}")
    # These import Scrapy, which --help need not.
    from scrapy_htmlq.spiders.requirements import require_scrapy

    require_scrapy()
    from scrapy_htmlq.cli.crawl_spider import crawl_site

    return crawl_site(arguments)
