"""Score `learn` on labelled sites: python -m tests.benchmarks.induction [--help]

The method is that of ../shared/data/README.md.
"""

import argparse
import gzip
import json
import logging
import re
import time
import unicodedata
from pathlib import Path
from statistics import mean, median

from scrapy_htmlq import parse
from scrapy_htmlq.induction import ExampleError
from scrapy_htmlq.induction.learning.learn import learn
from tests.support.needs import SHARED_DATA, shared_pages

# Keep these for scoring alone: do not look at their pages or their errors to improve the search.
HELD_OUT = ("auto-yahoo", "job-dice", "restaurant-urbanspoon", "zyte-johnlewis.com")
UNLABELLED = 20
SCORED = slice(3, 53)


def normal(value):
    return " ".join(unicodedata.normalize("NFKC", value).split())


class Site:
    def __init__(self, folder):
        self.name = folder.name
        self.group = "Zyte" if self.name.startswith("zyte") else "SWDE"
        truth = json.loads((folder / "truth.json").read_text(encoding="utf-8"))
        names = sorted(truth)
        self.bodies = [gzip.decompress((folder / f"{n}.html.gz").read_bytes()) for n in names]
        self.pages = [(parse(body), truth[n]) for n, body in zip(names, self.bodies, strict=True)]

    def rotated(self, start):
        start %= len(self.pages)
        return self.pages[start:] + self.pages[:start]


def learn_site(pages, count):
    """The wrapper, or None. A label that `learn` refuses is left out, as a user would."""
    examples = [
        (node, {field: values[0] for field, values in labels.items() if values})
        for node, labels in pages[:count]
    ]
    unlabelled = [node for node, _ in pages[count : count + UNLABELLED]]
    try:
        return learn(examples, unlabelled)
    except ExampleError:
        for node, values in examples:
            for field in list(values):
                try:
                    learn([(node, {field: values[field]})])
                except ExampleError as error:
                    print(f"    left out: {error}")
                    del values[field]
        return learn(examples, unlabelled)


def f1_scores(wrapper, pages):
    """{field: (F1, the mistakes)} for each field that is labelled on the scored pages."""
    rows = [(wrapper.extract(node), labels) for node, labels in pages[SCORED]]
    fields = {field for _, labels in rows for field in labels if labels[field]}
    return {field: f1(rows, field, field) for field in sorted(fields)}


def bare(value):
    """Nobody typed a proposed field's form, so signs around it and zero cents do not count."""
    return re.sub(r"^\W+|\.00\W*$|\W+$", "", normal(value).replace(",", "."))


def f1(rows, predicted, labelled, normal=normal):
    pairs = [(found.get(predicted), labels.get(labelled) or []) for found, labels in rows]
    right = [got is not None and normal(got) in map(normal, want) for got, want in pairs]
    total = sum((got is not None) + bool(want) for got, want in pairs)
    mistakes = [pair for pair, ok in zip(pairs, right, strict=True) if not ok and any(pair)]
    return 2 * sum(right) / total, mistakes


def summary(title, scores):
    parts = []
    for group in ("SWDE", "Zyte"):
        own = [(site, score) for site, score in scores if site.group == group]
        held = [score for site, score in own if site.name in HELD_OUT]
        if own:
            apart = f" (held out {mean(held):.3f})" if held else ""
            parts.append(f"{group} {mean(score for _, score in own):.3f}{apart}")
    print(f"{title:<44}" + "   ".join(parts), flush=True)


def score(sites, count, starts, verbose):
    """Print the mean F1, and return the CPU seconds of each learning."""
    scores, seconds = [], []
    for site in sites:
        for start in starts:
            pages = site.rotated(start)
            began = time.process_time()
            wrapper = learn_site(pages, count)
            seconds.append(time.process_time() - began)
            for field, (value, mistakes) in f1_scores(wrapper, pages).items():
                scores.append((site, value))
                if verbose and value < 1 and site.name not in HELD_OUT:
                    print(f"  {site.name} from page {start + 1}, {field}: {value:.2f}")
                    print(f"      {mistakes[:3]}"[:300])
                    for rule in wrapper.fields[field].rules if field in wrapper.fields else ():
                        trim = {k: v for k in rule.trim.__slots__ if (v := getattr(rule.trim, k))}
                        print("     ", rule.xpath, *rule.json, trim)
    pages = ", ".join(str(start + 1) for start in starts)
    summary(f"{count} example(s), from page {pages}", scores)
    return seconds


def proposals(sites, verbose):
    """A labelled field counts as proposed if one of the 20 has an F1 of 0.8 for it."""
    counts = {}
    for site in sites:
        wrapper = learn(pages=[node for node, _ in site.pages[:UNLABELLED]])
        rows = [(wrapper.extract(node), labels) for node, labels in site.pages]
        singles = [name for name, field in list(wrapper.fields.items())[:20] if not field.repeated]
        for field in sorted({field for _, labels in rows for field in labels if labels[field]}):
            found = any(f1(rows, name, field, bare)[0] >= 0.8 for name in singles)
            for key in (site.group, *["held out"] * (site.name in HELD_OUT)):
                counts.setdefault(key, []).append(found)
            if verbose and not found and site.name not in HELD_OUT:
                print(f"  {site.name}: {field} is not among {', '.join(wrapper.fields)}")
    totals = (f"{key} {sum(found)} of {len(found)}" for key, found in counts.items())
    print(f"{'labelled fields among the 20 proposed':<44}" + "   ".join(totals))


def recognition(sites):
    own, others = [], []
    news = [parse(body) for body in shared_pages().values()] if SHARED_DATA.exists() else []
    for site in sites:
        wrapper = learn_site(site.pages[:6], 1)
        own += [wrapper.matches(node) for node, _ in site.pages[6:]]
        others += map(wrapper.matches, news)
    figures = f"own {sum(own)} of {len(own)}   news pages {sum(others)} of {len(others)}"
    print(f"{'unseen pages taken for the template':<44}{figures}")


def extraction_speed(sites):
    ratios = {}
    for site in sites:
        wrapper = learn_site(site.pages, 3)
        parsing = extracting = float("inf")
        for _ in range(5):
            began = time.process_time()
            nodes = [parse(body) for body in site.bodies]
            parsed = time.process_time()
            for node in nodes:
                wrapper.extract(node)
            extracting = min(extracting, time.process_time() - parsed)
            parsing = min(parsing, parsed - began)
            del nodes
        ratios[site.name] = extracting / parsing
    worst = max(ratios, key=ratios.get)
    figures = f"median {median(ratios.values()):.2f}, at most {ratios[worst]:.2f} ({worst})"
    print(f"{'extracting / parsing':<44}{figures}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="*", help="parts of site names; default: all")
    parser.add_argument("--data", type=Path, default=SHARED_DATA / "templates")
    parser.add_argument("--quick", action="store_true", help="only the headline scores")
    parser.add_argument("-v", "--verbose", action="store_true", help="show mistakes and rules")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    folders = sorted(path.parent for path in arguments.data.glob("*/truth.json"))
    sites = [Site(f) for f in folders if any(part in f.name for part in arguments.sites or [""])]
    seconds = score(sites, 3, [0], arguments.verbose)
    score(sites, 1, [0], arguments.verbose)
    print(f"{'learning from 3, CPU s':<44}median {median(seconds):.2f}, at most {max(seconds):.2f}")
    if not arguments.quick:
        for count in (3, 1):
            score(sites, count, [1, 2, 4, 7], arguments.verbose)
        proposals(sites, arguments.verbose)
        recognition(sites)
        extraction_speed(sites)


if __name__ == "__main__":
    main()
