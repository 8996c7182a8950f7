"""The proof that xpathify's paths hold on real pages, and how its time grows.

python -m tests.benchmarks.xpathify proof [--lxml] [--pages FOLDER]
python -m tests.benchmarks.xpathify growth
"""

import argparse
import sys
import time
from itertools import product
from pathlib import Path

from scrapy_htmlq import parse
from scrapy_htmlq.induction import xpathify
from tests.benchmarks.harness import our_response, read_pages
from tests.support.needs import SHARED_DATA

MODES = list(product((False, True), repeat=2))
# Name: (the page for a size, the largest size).
SHAPES = {
    "rows": (lambda n: "<table>" + "<tr><td>a<td><a href=/>b</a>" * n, 100_000),
    "levels, text in each": (lambda n: "<div>x" * n, 4096),
    "levels, text in the last": (lambda n: "<div>\n" * n + "x", 4096),
    "levels with ids": (lambda n: "".join(f"<div id=a{i}>x" for i in range(n)), 4096),
}


def prove(pages, on_lxml):
    listed = wrong = 0
    seconds = dict.fromkeys(MODES, 0.0)
    for page in pages:
        response = our_response(page)
        document, pairs = response.document, []
        for mode in MODES:
            start = time.process_time()
            pairs += xpathify(document, *mode)
            seconds[mode] += time.process_time() - start
        listed += len(pairs)
        if on_lxml:
            assert response.selector.root is not None
        for path, value in dict.fromkeys(pairs):
            if response.xpath(path).getall() != [value]:
                wrong += 1
                print(f"wrong: {path}", flush=True)
    for (strict, shrink), total in seconds.items():
        print(f"strict={strict!s:<6}shrink={shrink!s:<6}{total * 1000 / len(pages):6.1f} ms a page")
    print(f"{len(pages)} pages, {listed:,} pairs, {wrong:,} wrong")
    return wrong


def growth():
    """Linear time shows as a steady cost for each kilobyte."""
    for name, (make_page, largest) in SHAPES.items():
        for size in (largest // 4, largest):
            document = parse(make_page(size))
            start = time.process_time()
            pairs = xpathify(document)
            seconds = time.process_time() - start
            kilobytes = sum(len(path) + len(value) + 2 for path, value in pairs) / 1000
            print(
                f"{size:>7,} {name:<25}{seconds:6.2f} s{kilobytes:10,.0f} kB"
                f"{seconds * 1000 / kilobytes:7.2f} ms a kB",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.xpathify")
    parser.add_argument("job", choices=("proof", "growth"))
    parser.add_argument("--lxml", action="store_true", help="query after using Selector.root")
    parser.add_argument("--pages", type=Path, default=SHARED_DATA / "pages", help="UTF-8 pages")
    arguments = parser.parse_args()
    if arguments.job == "growth":
        return growth()
    pages = read_pages(arguments.pages)
    if not pages:
        parser.error(f"no .html files in {arguments.pages}; name your own with --pages FOLDER")
    return 1 if prove(pages, arguments.lxml) else 0


if __name__ == "__main__":
    sys.exit(main())
