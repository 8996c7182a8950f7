"""From bytes to the main content's Markdown: python -m tests.benchmarks.markdown [FOLDER ...]

The other contender is html-to-markdown, which converts the whole page. Without a folder of pages,
five of Debian's manuals are read: manuals.py of the outside test data fetches them with apt-get.
"""

import argparse
import runpy
from pathlib import Path

import html_to_markdown

from scrapy_htmlq import parse
from tests.benchmarks.harness import race, read_pages, report
from tests.support.needs import shared

URL = "https://docs.example/manual/page.html"
SAMPLE = 100  # pages of each manual, at even steps
THEIRS = "html-to-markdown"
CONTENDERS = {
    THEIRS: lambda body: html_to_markdown.convert(body.decode(errors="replace")),
    "main_content().markdown()": lambda body: parse(body, url=URL).main_content().markdown(),
    "markdown() of the whole page": lambda body: parse(body, url=URL).markdown(),
}


def manuals():
    source = runpy.run_path(shared("manuals.py"))
    for package, (pattern, *_) in source["MANUALS"].items():
        yield package, source["pages"](package, pattern)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", metavar="FOLDER", type=Path)
    folders = parser.parse_args().folders
    for name, pages in [(folder, read_pages(folder)) for folder in folders] or manuals():
        sample = pages[:: max(len(pages) // SAMPLE, 1)]
        report(f"{name}, {len(sample)} pages", race(CONTENDERS, sample, rounds=3), THEIRS)
