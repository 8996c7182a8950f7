"""The command's CPU time on a small file, beside a bare import of lxml.html."""

import resource
import statistics
import subprocess
import sys
from pathlib import Path

from tests.support.needs import ROOT

ROUNDS = 15


def cpu_milliseconds(command):
    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start = used()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return (used() - start) * 1000


def run(pages, workloads):
    program = Path(sys.executable).with_name("scrapy-htmlq")
    page = ROOT / "example_project/site/menu.html"
    commands = {
        "python -c 'import lxml.html'": [sys.executable, "-c", "import lxml.html"],
        "select -t td": [program, "select", "-t", "td", page],
        "select --json td": [program, "select", "--json", "td", page],
        "select --xpath //td": [program, "select", "--xpath", "//td", page],
        "select --xpath with sum(), by lxml": [program, "select", "--xpath", "sum(//x) + 1", page],
        "xml": [program, "xml", page],
    }
    rounds = [list(map(cpu_milliseconds, commands.values())) for _ in range(ROUNDS)]
    medians = list(map(statistics.median, zip(*rounds, strict=True)))
    print("\nStart-up of scrapy-htmlq (target: under 3×)")
    for name, median in zip(commands, medians, strict=True):
        print(f"  {name:<38}{median:9.1f} ms{median / medians[0]:8.2f}×")
