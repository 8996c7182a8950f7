"""Score `learn` on labelled listing pages: python -m tests.benchmarks.induction_lists [-v]

The measure is that of `score.py`, which comes with the test data.
"""

import logging
import runpy
import sys
import time
from statistics import mean, median

from scrapy_htmlq import parse
from scrapy_htmlq.induction import learn
from tests.support.needs import shared


def labelled_pages():
    """The scorer's functions, and the pages. Every third was held out while the search was made."""
    scorer = runpy.run_path(str(shared("score.py")))
    pages = sorted(scorer["rows"]("lists/pages.jsonl.xz"), key=lambda page: page["name"])
    return scorer, [page | {"held_out": number % 3 == 2} for number, page in enumerate(pages)]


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
    for title, kinds in (("all", (False, True)), ("design", (False,)), ("held out", (True,))):
        own = [page for page in pages if page["held_out"] in kinds]
        first, middle, last = map(mean, zip(*(page["scores"] for page in own), strict=True))
        proposed = f"proposed {sum(page['proposed'] for page in own)} of {len(own)}"
        print(f"{title:10}first {first:.3f}, middle {middle:.3f}, last {last:.3f}; {proposed}")
    print(f"learning, CPU s: median {median(seconds):.2f}, at most {max(seconds):.2f}")


if __name__ == "__main__":
    main()
