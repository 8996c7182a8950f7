"""CPU time and peak memory on hostile and on very large pages, each in a process of its own.

    python -m tests.benchmarks.limits [--parser NAME] [WORD ...]

Exits with 1 if a page takes more than 5 s or 1 GB. Words choose the pages whose name holds one.
"""

import argparse
import resource
import subprocess
import sys
import time

from scrapy_htmlq.dom import LimitError
from scrapy_htmlq.dom.parsing.parsers import PARSERS, parse_response

MB = 2**20
ROW = "<tr><td>7</td><td>eight</td></tr>"
ARTICLE = (
    '<div class="post"><h2><a href="/p/1">A title</a></h2><p>'
    + "Some words. " * 20
    + "</p></div>\n"
)


def numbered(markup, count):
    return "".join(markup.format(number) for number in range(count))


def filled(markup, size):
    return markup * (size // len(markup))


HAN = [chr(0x4E00 + number) for number in range(3000)]
OPEN_FORMATTING = "<p>" + numbered("<b id={}>", 16)
PAGES = {
    "4,096 unclosed items": lambda: numbered("<div class=item><a href=/{0}>name {0}</a>", 4096),
    "4,096 distinct fonts": lambda: numbered("<font size={}>x", 4096),
    "3,000 unclosed posts": lambda: ARTICLE.replace("</div>", "") * 3000,
    "table of 100,000 rows": lambda: "<table>" + "<tr><td>7</td></tr>" * 100_000,
    "100,000 bare rows": lambda: ROW * 100_000,
    "32 MB of articles": lambda: filled(ARTICLE, 32 * MB),
    "32 MB table": lambda: "<table>" + filled(ROW, 32 * MB),
    "32 MB, shadow root": lambda: "<p><template shadowrootmode=open>" + filled(ARTICLE, 32 * MB),
    "30 MB script": lambda: f"<p>€<script>{filled('[1, 2], ', 30 * MB)}</script>",
    "50 MB of paragraphs": lambda: filled("<p>x</p>", 50 * MB),
    "39 MB of paragraphs": lambda: filled("<p>x</p>", 39 * MB),
    "39 MB of astral text": lambda: "😀" + filled("a&amp;\r", 39 * MB),
    "39 MB of text in a table": lambda: "<table>😀" + "x" * (39 * MB),
    "39 MB of text in a bare row": lambda: "<td>😀" + "x" * (39 * MB) + "</td>",
    "100,000 nested divs": lambda: "<div>" * 100_000,
    "50,000 distinct fonts": lambda: numbered("<font size={}>x", 50_000),
    "30,000 paragraphs in 700 divs": lambda: "<div>" * 700 + "<p>x</p>" * 30_000,
    "300,000 paragraphs in 700 divs": lambda: "<div>" * 700 + "<p>x</p>" * 300_000,
    "reconstruction, small and deep": lambda: "<div>" * 520 + OPEN_FORMATTING + "<p>x" * 4460,
    "reconstruction, late and deep": lambda: (
        "<br>" * 4000 + "<div>" * 520 + OPEN_FORMATTING + "<p>x" * 4900
    ),
    "reconstruction, seeming shallow": lambda: (
        "<div></x>" * 520 + OPEN_FORMATTING + "<p></x>x" * 25_000
    ),
    "reconstruction, deep at the end": lambda: (
        "<p>x</p>" * 4000 + "<div>" * 520 + OPEN_FORMATTING + "<p>x" * 40_000
    ),
    "reconstruction, 16 open": lambda: OPEN_FORMATTING + "<p>x" * 2_000_000,
    "reconstruction, 3,000 open": lambda: "<p>" + numbered("<b id={}>", 3000) + "<p>x" * 1900,
    "reconstruction, attributes": lambda: f"<p><b {numbered('a{} ', 3000)}>" + "<p>x" * 50_000,
    "reconstruction, long value": lambda: f"<p><b a={'x' * MB}>" + "<p>x" * 4900,
    "reconstruction, huge value": lambda: f"<p><b a={'x' * 30 * MB}>" + "<p>x" * 4900,
    "alike formatting": lambda: numbered("<b a=" + "x" * 390 + "{:04}>", 2490) * 2,
    "attributes, small": lambda: f"<p {numbered('a{} ', 250_000)}>",
    "attributes, large": lambda: f"<p {numbered('{:x} ', 5_500_000)}>",
    "attributes, short": lambda: (
        "<p " + "".join(f"{first} ".join(HAN) + f"{first} " for first in HAN[:1500]) + ">"
    ),
    "attributes on body": lambda: numbered("<body a{}>", 1_000_000),
    "adoption agency": lambda: "<b>" + "<div>" * 4000 + "</b>" * 100_000,
    "adoption of many children": lambda: "<b><i>" * 200 + "<div>" + "<br>" * 50_000 + "</b>" * 200,
    "stray end tags": lambda: "<span>" * 9000 + "</x>" * 1_000_000,
    "deep, then closed": lambda: "<div>" * 500_000 + "</div>" * 499_000 + "<p>" * 100_000,
    "nested templates": lambda: "<template>" * 100_000,
    "many templates": lambda: "<template></template>" * 1_900_000,
    "nested tables": lambda: "<table><td>" * 100_000,
    "nested svg": lambda: "<svg>" * 9000 + "</x>" * 100_000,
    "foster parenting": lambda: "<table>" + "x<br>" * 2_000_000,
    "growing text": lambda: "<table>" + "some text<tr>" * 1_000_000,
    "selectedcontent": lambda: (
        "<select>" + "<selectedcontent></selectedcontent>" * 16 + "<option>" + "<br>" * 1_500_000
    ),
    "NULs": lambda: "\0" * (39 * MB),
    "long number": lambda: "&#" + "1" * (30 * MB),
    "XHTML, 100,000 rows": lambda: f"<html><table>{ROW * 100_000}</table></html>",
    "XHTML, 39 MB": lambda: f"<html>{filled('<p/>', 39 * MB)}</html>",
    "XHTML, attributes": lambda: "<p " + numbered("a{}='' ", 3_000_000) + "/>",
}


def measure(name, parser):
    page = PAGES[name]()
    start = time.process_time()
    try:
        parse_response(page, parser=parser, xhtml=name.startswith("XHTML"))
        outcome = "parsed"
    except LimitError as error:
        outcome = f"refused: {error}"
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
    over = seconds > 5 or megabytes > 1000
    print(f"{name:32}{parser:9}{seconds:5.2f} s{megabytes:6.0f} MB  {'OVER ' * over}{outcome}")
    return over


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("words", nargs="*")
    options.add_argument("--parser", choices=PARSERS)
    options.add_argument("--page", choices=PAGES, help=argparse.SUPPRESS)
    args = options.parse_args()
    if args.page:
        return measure(args.page, args.parser)
    names = [name for name in PAGES if any(word in name for word in args.words or [""])]
    failed = False
    for parser in [args.parser] if args.parser else PARSERS:
        for name in names:
            command = [sys.executable, "-m", __spec__.name, "--page", name, "--parser", parser]
            try:
                failed |= subprocess.run(command, timeout=30, check=False).returncode != 0
            except subprocess.TimeoutExpired:
                print(f"{name:32}{parser:9}OVER: stopped after 30 s", flush=True)
                failed = True
    return failed


if __name__ == "__main__":
    sys.exit(main())
