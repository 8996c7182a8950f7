"""The evidence for the reading methods: python -m tests.benchmarks.content [PART ...]"""

import argparse
import gzip
import logging
import runpy
import warnings
from collections import Counter
from functools import partial
from operator import methodcaller
from statistics import mean

from scrapy_htmlq import parse
from scrapy_htmlq.dom.content import signs
from tests.benchmarks.harness import race
from tests.dom.content.random_pages import MARKS, WORDS, random_page
from tests.support.needs import program, shared, shared_pages

RANDOM_PAGES = 3000


def main_text(markup):
    return parse(markup).main_content().visible_text()


def main_content():
    import trafilatura

    score = runpy.run_path(shared("score.py"))
    articles = [
        (row["page"], gzip.decompress(shared(f"pages/{row['page']}").read_bytes()).decode(), row)
        for row in score["rows"]("content/articles.jsonl.xz")
    ]
    mixed = [(row["name"], row["html"], row) for row in score["rows"]("content/mixed.jsonl.xz")]
    measures = {
        "articles": (articles, score["shingle_f1"]),
        "mixed": (mixed, lambda pairs: mean(score["word_f1"](*pair) for pair in pairs)),
    }
    print(f"\n{'Main content':<24}{'F1':>8}{'ms a page':>11}")
    for title, (pages, measure) in measures.items():
        markups = [markup for _, markup, _ in pages]
        texts = {}
        contenders = {
            name: partial(_extract_all, texts, name, extract)
            for name, extract in [("trafilatura", trafilatura.extract), ("scrapy_htmlq", main_text)]
        }
        times = race(contenders, [markups], rounds=3)
        for name, got in texts.items():
            pairs = [(text, row["text"]) for text, (_, _, row) in zip(got, pages, strict=True)]
            print(
                f"{title:<10}{name:<14}{measure(pairs):8.3f}{times[name] / len(pages):11.2f}"
                f"{times['trafilatura'] / times[name]:7.1f}×"
            )


def manuals():
    """It downloads five of Debian's documentation packages with apt-get."""
    data = runpy.run_path(shared("manuals.py"))
    print("\nmain_content() against the element that each manual's generator fills")
    data["report"](data["MANUALS"])


def _extract_all(texts, name, extract, markups):
    # No round may profit from the one before.
    signs.sign_of_classes.cache_clear()
    signs._sign_of_name.cache_clear()
    texts[name] = [extract(markup) or "" for markup in markups]


def chromium():
    from tests.dom.content.chromium import inner_texts
    from tests.support.browser import Browser

    browser = Browser(program("chromium", "chromium-browser"))
    print("\nvisible_text() against Chromium's innerText")
    try:
        for title, pages in _pages(WORDS).items():
            ours = [parse(page).visible_text() for page in pages]
            pairs = list(zip(ours, inner_texts(browser, pages), strict=True))
            same = sum(a == b for a, b in pairs)
            words = sum(a.split() == b.split() for a, b in pairs)
            print(f"  {len(pages)} {title}: {words} with the same words, {same} identical")
    finally:
        browser.close()


def markdown():
    from tests.dom.content.test_markdown import URL, assert_round_trip

    print("\nmarkdown() through markdown-it-py")
    for title, pages in _pages(WORDS + MARKS).items():
        failed = []
        for number, page in enumerate(pages):
            try:
                assert_round_trip(parse(page, url=URL))
            except AssertionError:
                failed.append(number)
        print(f"  {len(pages)} {title}: other words or links in {failed or 'none'}")


def _pages(words):
    return {
        "real pages": [body.decode() for body in shared_pages().values()],
        "random pages": [random_page(seed, words) for seed in range(RANDOM_PAGES)],
    }


def others():
    from tests.dom.content.others import difference_from_pandas, differences_from_extruct

    listings = runpy.run_path(shared("score.py"))["rows"]("lists/pages.jsonl.xz")
    pages = [*shared_pages().values(), *(row["html"] for row in listings)]
    tables = (table for page in pages for table in parse(page).select("table"))
    print("\nTables, by their difference from pandas.read_html")
    print(f"  {dict(Counter(map(difference_from_pandas, tables)).most_common())}")
    print("\nValues of extruct, by their difference from structured_data()")
    reasons = sum(map(differences_from_extruct, shared_pages().values()), Counter())
    print(f"  {dict(reasons.most_common())}")


SHAPES = {
    "paragraphs": lambda n: "<p>Some <b>words</b>, and <a href=a>a link</a> to more of them" * n,
    "one line": lambda n: "<b>a_</b> <code>`</code><a href=a>[</a>&amp;" * n,
    "rows": lambda n: "<table><tr><th>a<th>b" + "<tr><td rowspan=2>c<td>d" * n,
    "columns": lambda n: f"<table><tr>{'<th>a' * n}<tr>{'<td>b' * n}",
    "items": lambda n: (
        "<p itemscope class=ad>" + "<b itemprop=a itemscope><i itemprop=b>c</i></b>" * n
    ),
    "names": lambda n: "".join(
        f"<div class=ad-{'x' * (k % 50)}{k}><h2>a</h2></div>" for k in range(n)
    ),
    "JSON": lambda n: "<script type=application/ld+json>[" + '{"a": "b"c",},' * n + "]</script>",
    "levels": lambda n: "<div class=widget><h2>Some words of a heading</h2>" * n,
    "nested lists": lambda n: "<ul><li>a" * (n // 2),
    "nested tables": lambda n: "<table><tr><td>a" * (n // 4),
    "nested items": lambda n: "<div itemscope itemprop=a><i itemprop=b>c</i>" * n,
}


def growth():
    methods = "visible_text markdown main_content rows records structured_data".split()
    print("\nTime at 4,096 repeats or levels, over the time at a tenth of that (linear: 10)")
    print(f"{'':<14}" + "".join(f"{method:>20}" for method in methods))
    for title, make in SHAPES.items():
        small, large = parse(make(410)), parse(make(4096))
        cells = []
        for method in methods:
            call = {method: methodcaller(method)}
            low, high = (race(call, [page], rounds=3)[method] for page in (small, large))
            cells.append(f"{high:9.1f} ms{high / low:7.1f}×")
        print(f"{title:<14}" + "".join(cells))


PARTS = {
    part.__name__: part for part in (main_content, manuals, chromium, markdown, others, growth)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"default: {' '.join(PARTS)}")
    logging.disable()
    warnings.simplefilter("ignore")
    for part in parser.parse_args().parts or PARTS:
        PARTS[part]()
