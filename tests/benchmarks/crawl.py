"""Whole-site crawls on loopback: python -m tests.benchmarks.crawl [spiders] [check] [memory]

It needs Debian's postgresql-doc-15, python3.11-doc and linkchecker. No tool follows remote links.
"""

import mimetypes
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import unquote

from tests.benchmarks.harness import report
from tests.support.needs import ROOT
from tests.support.site import Reply, Site

SITES = {
    "postgresql-doc-15": Path("/usr/share/doc/postgresql-doc-15/html"),
    "python3.11-doc": Path("/usr/share/doc/python3.11/html"),
}
SPIDER = [sys.executable, "-m", "tests.benchmarks.crawl_spiders"]
CHECK = [sys.executable, "-m", "scrapy_htmlq.cli", "check"]
SPIDERS = {
    "stock CrawlSpider": lambda url: [*SPIDER, "stock", url],
    "SiteSpider": lambda url: [*SPIDER, "site", url],
    "SiteSpider with JOBDIR": lambda url: [*SPIDER, "site", url, "JOBDIR=state"],
}
CHECKERS = {
    # It requests remote links only with --check-extern, or if a configuration file says so.
    "LinkChecker": lambda url: [
        *("linkchecker", "--config", "linkcheckerrc", "--no-status", "--no-robots"),
        *(f"--ignore-url=^(?!{url.rpartition('/')[0]}/)", url),
    ],
    "scrapy-htmlq check": lambda url: [*CHECK, url, "-o", "findings.jsonl"],
}
# Without this header and setting, LinkChecker waits between requests.
UNTHROTTLED = {"LinkChecker": "yes"}
LINKCHECKER_SETTINGS = "[checking]\nmaxrequestspersecond=100000\n[filtering]\ncheckextern=0\n"


def run(command):
    """The CPU seconds and the peak megabytes of a command."""
    with tempfile.TemporaryDirectory() as folder, Site() as proxy:
        Path(folder, "linkcheckerrc").write_text(LINKCHECKER_SETTINGS)
        environment = os.environ | {"PYTHONPATH": str(ROOT), "HOME": folder}
        environment |= {f"{scheme}_proxy": proxy.url("") for scheme in ("http", "https")}
        environment["no_proxy"] = "127.0.0.1"
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode in (0, 1), command
    assert not proxy.visits, f"{command} asked for a remote URL"
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def serving(folder):
    def route(handler):
        path = folder / unquote(handler.path.partition("?")[0]).lstrip("/")
        if not path.is_file():
            return Reply("Not found", 404, headers=UNTHROTTLED)
        content_type = mimetypes.guess_type(path)[0] or "application/octet-stream"
        return Reply(path.read_bytes(), content_type=content_type, headers=UNTHROTTLED)

    return route


def race(contenders, rounds):
    """CPU time per page, less that of a crawl of one empty page: the best of each."""
    for title, folder in SITES.items():
        assert folder.is_dir(), f"Debian's {title} is not installed"
        best = {name: [float("inf")] * 2 for name in contenders}
        pages = {}
        with Site({"/empty.html": "<title>t</title>"}, fallback=serving(folder)) as site:
            for _ in range(rounds):
                for name, command in contenders.items():
                    site.visits.clear()
                    times = [run(command(site.url(p)))[0] for p in ("/empty.html", "/index.html")]
                    best[name] = list(map(min, best[name], times))
                    pages[name] = len({path for path in site.paths if path.endswith(".html")}) - 1
        figures = {
            name: (whole - idle) * 1000 / pages[name] for name, (idle, whole) in best.items()
        }
        counts = "/".join(map(str, sorted(set(pages.values()))))
        report(f"{title}, {counts} pages: CPU per page", figures, next(iter(contenders)))


def generated(size):
    """Each page has 30 links: ten to its children, ten to the same ten pages, ten far away."""

    def route(handler):
        handler.server.site.visits.clear()
        if not handler.path.startswith("/page-"):
            return Reply("Not found", 404)
        number = int(handler.path[6:-5])
        served.add(number)
        targets = [*range(10 * number + 1, 10 * number + 11), *range(10)]
        targets += [(number * 7919 + step * 104729) % size for step in range(10)]
        items = "".join(f"<li><a href=/page-{n % size}.html>Page {n % size}</a>\n" for n in targets)
        return f"<!DOCTYPE html><html lang=en><title>Page {number}</title><ul>{items}</ul>"

    served = set()
    return route, served


def memory():
    print("\nPeak memory")
    contenders = {name: SPIDERS[name] for name in SPIDERS if "Site" in name}
    for name, command in (contenders | {"check": CHECKERS["scrapy-htmlq check"]}).items():
        for size in (10_000, 100_000):
            route, served = generated(size)
            with Site(fallback=route) as site:
                seconds, peak = run(command(site.url("/page-0.html")))
            assert len(served) == size
            print(f"  {name:<26}{size:8,} pages{peak:6.0f} MB{seconds:6.0f} s of CPU", flush=True)


if __name__ == "__main__":
    parts = {
        "spiders": lambda: race(SPIDERS, 2),
        "check": lambda: race(CHECKERS, 2),
        "memory": memory,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
