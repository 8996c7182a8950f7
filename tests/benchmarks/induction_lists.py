"""Score `learn` on labelled listing pages: python -m tests.benchmarks.induction_lists [-v]

The measure is that of `score.py`, which comes with the test data.
"""

import logging
import runpy
import sys
import time
from collections import Counter
from statistics import mean, median

from scrapy_htmlq import parse
from scrapy_htmlq.induction import ExampleError, learn
from tests.benchmarks.induction import normal
from tests.support.needs import shared


def labelled_pages():
    """The scorer's functions, and the pages."""
    scorer = runpy.run_path(str(shared("score.py")))
    return scorer, sorted(scorer["rows"]("lists/pages.jsonl.xz"), key=lambda page: page["name"])


def is_proposed(page):
    """Whether, with no example, nine in ten records each have a value in a row of their own."""
    tree = parse(page["html"])
    rows = learn([], [tree])(tree).get("rows") or []
    texts = [" ".join(filter(None, row.values())) for row in rows]

    def row_of(record):
        values = [str(value) for value in record.values() if value]
        counts = [sum(value in text for value in values) for text in texts]
        return counts.index(max(counts)) if any(counts) else None

    found = {row_of(record) for record in page["records"]} - {None}
    return len(found) >= 0.9 * len(page["records"])


def column_score(page):
    """The mean F1 of plain lists, each from one of the middle record's first two values."""
    tree, records = parse(page["html"]), page["records"]
    full = [record for record in records if None not in record.values()] or records
    scores = []
    for key, value in [pair for pair in full[len(full) // 2].items() if pair[1]][:2]:
        try:
            found = Counter(
                normal(str(v)) for v in learn([(tree, {"list": [value]})])(tree)["list"]
            )
        except ExampleError:
            found = Counter()
        wanted = Counter(normal(str(record[key])) for record in records if record[key])
        scores.append(2 * (found & wanted).total() / (found.total() + wanted.total()))
    return mean(scores)


def main():
    logging.disable(logging.WARNING)
    scorer, pages = labelled_pages()
    seconds = []
    for page in pages:
        began = time.process_time()
        page["scores"] = list(scorer["list_scores"](page))
        seconds.append((time.process_time() - began) / 3)
        page["proposed"] = is_proposed(page)
        if "-v" in sys.argv:
            print(f"{page['name']:32}", *(f"{s:.2f}" for s in page["scores"]), page["proposed"])
    worst = sorted(pages, key=lambda page: mean(page["scores"]))[: len(pages) // 3]
    for title, own in {"all": pages, f"worst {len(worst)}": worst}.items():
        first, middle, last = map(mean, zip(*(page["scores"] for page in own), strict=True))
        proposed = f"proposed {sum(page['proposed'] for page in own)} of {len(own)}"
        print(f"{title:10}first {first:.3f}, middle {middle:.3f}, last {last:.3f}; {proposed}")
    columns = [column_score(page) for page in pages]
    print(f"a column from one value: {mean(columns):.3f}, at least {min(columns):.2f}")
    print(f"learning, CPU s: median {median(seconds):.2f}, at most {max(seconds):.2f}")


if __name__ == "__main__":
    main()
