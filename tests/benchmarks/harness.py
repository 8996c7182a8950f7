"""What the benchmarks share: the pages, the clock and the tables."""

import gc
import gzip
import re
import time
from itertools import cycle

from scrapy.http import HtmlResponse

from scrapy_htmlq import parse
from scrapy_htmlq.plugin.response import wrap

BULK = re.compile(r"<(script|style)\b.*?</\1>", re.DOTALL)


def read_pages(folder):
    """The bytes of every .html, .htm and .html.gz file below a folder."""
    pages = []
    for path in sorted(folder.rglob("*")):
        if path.name.endswith((".html", ".htm", ".html.gz")):
            data = path.read_bytes()
            pages.append(gzip.decompress(data) if path.suffix == ".gz" else data)
    return pages


def large_pages(pages):
    """Pages of 5,000 to 50,000 tags, one for every 17 given, made by joining those pages' bodies.

    Scripts and styles are left out, or such a page would weigh five times what real ones do.
    """
    bodies = cycle(
        BULK.sub("", parse(page).select_first("body, frameset").html()) for page in pages
    )
    count = max(len(pages) // 17, 2)
    for number in range(count):
        wanted, parts, tags = 5_000 * 10 ** (number / (count - 1)), [], 0
        while tags < wanted:
            parts.append(f"<div>{next(bodies)}</div>")
            tags += parts[-1].count("<")
        yield f"<!doctype html><title>Large</title>{''.join(parts)}".encode()


def stock_response(body):
    headers = {"Content-Type": "text/html; charset=utf-8"}
    return HtmlResponse("https://site.example/section/page", body=body, headers=headers)


def our_response(body, parser="html5"):
    """As the middleware hands it over."""
    return wrap(stock_response(body), parser)


def race(contenders, pages, rounds=5):
    """CPU milliseconds a page for each of {name: function}: the best of alternating rounds."""
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds):
        for name, function in contenders.items():
            gc.collect()
            start = time.process_time()
            for page in pages:
                function(page)
            best[name] = min(best[name], (time.process_time() - start) * 1000 / len(pages))
    return best


def report(title, figures, baseline, unit="ms"):
    """Print each figure, and how many times it goes into the baseline's."""
    print(f"\n{title}")
    for name, figure in figures.items():
        print(f"  {name:<38}{figure:9.2f} {unit}{figures[baseline] / figure:8.2f}×", flush=True)
