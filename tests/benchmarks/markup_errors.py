"""The markup checker beside html5lib and the Nu validator: speed, false alarms, misses, cascades.

    python -m tests.benchmarks.markup_errors PATH/TO/vnu.jar [--show]

Nu reads only files in a temporary folder. `--show` prints each disagreement.
"""

import argparse
import gzip
import json
import random
import re
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from urllib.parse import unquote

import html5lib

from scrapy_htmlq.dom.parsing.encoding import decode
from scrapy_htmlq.dom.validation import markup_errors
from tests.benchmarks.harness import read_pages
from tests.support.needs import SHARED_DATA

DEBIAN_DOCS = Path("/usr/share/doc")
FAMILIES = ("syntax", "nesting", "doctype", "id", "alt", "obsolete")

# Each tool's errors by family; the first pattern that matches decides. None is out of our scope.
OUR_CODES = {
    "doctype": "doctype",
    "duplicate-id": "id",
    "missing-alt": "alt",
    "obsolete-element": "obsolete",
    "^(stray|mis(nested|matched|placed)|unclosed|self-closed|content-after|nested-too)": "nesting",
    "": "syntax",
}
HTML5LIB_CODES = {
    "doctype": "doctype",
    "deprecated-tag": "obsolete",
    "attribute|entity|codepoint|comment|tag-name|closing-tag-but|solidus-in|self-closing-flag"
    "|after-solidus": "syntax",
    "": "nesting",
}
NU_MESSAGES = {
    "^(CSS|Bad value|Attribute “|The “[^”]*” attribute)": None,
    "(?i)doctype": "doctype",
    "^Duplicate ID": "id",
    "must have an “alt” attribute|missing required attribute “alt”": "alt",
    "^The “[a-z]+” element is obsolete|^The “(blink|image|spacer)” element is a": "obsolete",
    "^(Stray (start|end)|End tag (for|“)|Unclosed element|No “.*” element in|Start tag “|Saw a"
    " start tag|Saw an end tag|End of file seen (and|when)|Misplaced non-space|Non-space char"
    "|Self-closing syntax|Heading cannot|Bad start tag|HTML start tag|“.*” (start tag|element"
    " between|end tag)|Saw a “form”|Table cell|A table cell was|Start tag for)": "nesting",
    "^(Saw “|Bad character|Duplicate attribute|No space between|Quote “|“.” (in|at the)|A slash"
    "|Attribute value missing|End tag had|Stray “/”|Bogus comment|Garbage after|Forbidden code"
    "|Named character|Character reference|“&” did not|A numeric char|No digits|Premature end"
    "|Saw U\\+0000|End of file (inside|reached)|Nested comment|Saw end of file)": "syntax",
    "": None,
}


def family(patterns, text):
    return next(name for pattern, name in patterns.items() if re.search(pattern, text))


def ours(pages):
    return [
        [(family(OUR_CODES, e.code), e.line, e.message) for e in markup_errors(page, limit=10**6)]
        for page in pages
    ]


def html5libs(pages):
    results = []
    for page in pages:
        parser = html5lib.HTMLParser()
        parser.parse(page)
        errors = parser.errors
        results.append([(family(HTML5LIB_CODES, e[1]), e[0][0], f"{e[1]} {e[2]}") for e in errors])
    return results


def nus(pages, jar):
    """Nu's errors for each page, or None where it gave up."""
    with tempfile.TemporaryDirectory() as folder:
        for number, page in enumerate(pages):
            # The byte order mark outranks whatever charset the page declares.
            Path(folder, f"{number}.html").write_text(page, "utf-8-sig")
        options = "--html --no-stream --no-langdetect --errors-only --stdout --format json"
        command = ["java", "-Xss16m", "-jar", jar, "--exit-zero-always", *options.split(), folder]
        output = subprocess.run(command, capture_output=True, check=True).stdout
    results = [[] for _ in pages]
    for error in json.loads(output)["messages"]:
        number, message = int(Path(unquote(error["url"])).stem), error["message"]
        if error.get("subType") == "fatal" or error["type"] != "error":
            results[number] = None
        elif results[number] is not None:
            results[number].append((family(NU_MESSAGES, message), error.get("lastLine"), message))
    return results


def compare(title, mine, theirs, families, show):
    """Count pages, not errors: after a mistake each tool recovers in its own way."""
    counts = defaultdict(Counter)
    for number, (our_errors, their_errors) in enumerate(zip(mine, theirs, strict=True)):
        for name in families if their_errors is not None else ():
            a = [error for error in our_errors if error[0] == name]
            b = [error for error in their_errors if error[0] == name]
            verdict = "both" if a and b else "only ours" if a else "only theirs" if b else "neither"
            counts[name].update({verdict: 1, "our errors": len(a), "their errors": len(b)})
            if show and verdict.startswith("only"):
                print(f"    page {number}, {verdict}: {(a or b)[0]}")
    print(f"  against {title}, which gave up on {theirs.count(None)} pages")
    for name in families:
        keys = ("both", "only ours", "only theirs", "our errors", "their errors")
        print(f"    {name:<9}", *(f"{key} {counts[name][key]:<6}" for key in keys), flush=True)


def with_one_mistake(page, rng):
    """Drop, double or move one end tag that cannot be omitted."""
    hidden = r"(?s:<!--.*?-->|<(script|style)\b.*?</\1>)"
    tags = re.finditer(hidden + "|(</(?:a|b|code|div|em|h[1-4]|pre|span|strong|table|ul)>)", page)
    tag = rng.choice([tag for tag in tags if tag[2]])
    before, after = page[: tag.start()], page[tag.end() :]
    moved = re.sub(r"</\w+>", lambda following: following[0] + tag[0], after, count=1)
    return before + rng.choice([after, tag[0] * 2 + after, moved])


def cascades(pages, jar, show):
    rng = random.Random(1)
    sound = [page for page in pages if len(page) < 100_000 and "</div>" in page]
    sound = [p for p, found in zip(sound, ours(sound), strict=True) if not nesting(found)]
    spoiled = [with_one_mistake(page, rng) for page in rng.sample(sound, 500)]
    results = {"ours": ours(spoiled), "html5lib": html5libs(spoiled), "Nu": nus(spoiled, jar)}
    print("\n500 sound pages, each with one end tag dropped, doubled or moved")
    for tool, found in results.items():
        sizes = [len(nesting(errors)) for errors in found if errors is not None]
        spread = Counter(min(size, 3) for size in sizes)
        print(
            f"  {tool:<9} 0, 1, 2, more errors: {[spread[n] for n in range(4)]}, most {max(sizes)}"
        )
    compare("Nu", results["ours"], results["Nu"], ["nesting"], show)
    for errors in map(nesting, results["ours"]) if show else ():
        if len(errors) > 1:
            print("   ", len(errors), errors[:3])


def nesting(errors):
    return [error for error in errors if error[0] == "nesting"]


def corpora():
    # The article pages were saved from a browser's tree; the template sites are as served.
    sites = sorted(folder for folder in (SHARED_DATA / "templates").iterdir() if folder.is_dir())
    samples = [path for site in sites for path in sorted(site.glob("*.html.gz"))[:3]]
    bodies = {
        "postgresql-doc-15": read_pages(DEBIAN_DOCS / "postgresql-doc-15/html"),
        "python3.11-doc": read_pages(DEBIAN_DOCS / "python3.11/html"),
        "articles": read_pages(SHARED_DATA / "pages"),
        "template sites": [gzip.decompress(path.read_bytes()) for path in samples],
    }
    return {name: [decode(body, None)[0] for body in each] for name, each in bodies.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jar")
    parser.add_argument("--show", action="store_true")
    arguments = parser.parse_args()
    everything = corpora()
    for name, pages in everything.items():
        start = time.process_time()
        for page in pages:
            markup_errors(page)
        middle = time.process_time()
        reference = html5libs(pages)
        times = [1000 * t / len(pages) for t in (middle - start, time.process_time() - middle)]
        print(f"\n{name}: {len(pages)} pages, {times[0]:.2f} ms each; html5lib {times[1]:.1f} ms")
        mine = ours(pages)
        compare("html5lib", mine, reference, FAMILIES[:3], arguments.show)
        compare("Nu", mine, nus(pages, arguments.jar), FAMILIES, arguments.show)
    cascades([p for pages in everything.values() for p in pages], arguments.jar, arguments.show)


if __name__ == "__main__":
    main()
