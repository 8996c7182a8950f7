"""Ratios measured within one run: make bench ARGS="extraction --pages my_pages/"."""

import argparse
import json
from importlib import import_module
from pathlib import Path

from tests.benchmarks.harness import read_pages
from tests.support.needs import SHARED_DATA

# Modules of this package, each with a run(pages, workloads).
BENCHMARKS = ["extraction", "row_steps", "memory", "links", "scrapers", "startup"]


def main():
    workloads = SHARED_DATA / "workloads.json"
    if not workloads.exists():
        workloads = Path(__file__).with_name("workloads.json")
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: {' '.join(BENCHMARKS)}")
    parser.add_argument("--pages", type=Path, default=SHARED_DATA / "pages", help="UTF-8 pages")
    parser.add_argument("--workloads", type=Path, default=workloads, help="the queries")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"no benchmark {min(unknown)!r}; there are: {', '.join(BENCHMARKS)}")
    pages = read_pages(arguments.pages)
    if not pages:
        parser.error(f"no .html files in {arguments.pages}; name your own with --pages FOLDER")

    print(f"{len(pages)} pages, {sum(map(len, pages)) / len(pages) / 1000:.0f} kB on average")
    for name in arguments.names or BENCHMARKS:
        benchmark = import_module(f"{__package__}.{name}")
        benchmark.run(pages, json.loads(arguments.workloads.read_bytes()))


if __name__ == "__main__":
    main()
