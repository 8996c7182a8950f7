"""An ordinary spider under the ledger, beside other crawlers that can resume.

python -m tests.benchmarks.ledger [cpu] [kills] [redis] [hosts] [memory]

To include Crawlee for Python and Scrapling, install "crawlee[parsel]" and "scrapling[fetchers]" in
an environment of their own, and name its Python in HTMLQ_BENCH_PYTHON. `hosts` needs Linux, where
all of 127.0.0.0/8 is loopback.
"""

import asyncio
import json
import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from tests.benchmarks import ledger_spiders
from tests.benchmarks.harness import report
from tests.benchmarks.ledger_spiders import FEED, address, path
from tests.support.needs import ROOT
from tests.support.redis import RedisServer

PAGES, CHILDREN, ROUNDS = 3000, 10, 3
KILLED_PAGES, KILLED_AT = 1000, (250, 500, 750)
REDIS_PAGES, HOSTS, OPEN_FILES, LONG_CRAWL = 10_000, 5000, 1024, 1_000_000

SPIDERS = [sys.executable, "-P", ledger_spiders.__file__]
LEDGER = ['ADDONS={"scrapy_htmlq.Addon": 500}', "HTMLQ_LEDGER=1"]
STATE = "JOBDIR=state"
CONTENDERS = {
    "stock Scrapy": lambda url: [*SPIDERS, "scrapy", url],
    "stock with JOBDIR": lambda url: [*SPIDERS, "scrapy", url, STATE],
    "the ledger with JOBDIR": lambda url: [*SPIDERS, "scrapy", url, *LEDGER, STATE],
}
if PYTHON := os.environ.get("HTMLQ_BENCH_PYTHON"):
    CONTENDERS["Crawlee"] = lambda url: [PYTHON, *SPIDERS[1:], "crawlee", url]
    CONTENDERS["Scrapling"] = lambda url: [PYTHON, *SPIDERS[1:], "scrapling", url]


class Tree:
    """A site of one-line pages, each linking to its children. It is cheap, and has many hosts."""

    def __init__(self, size, children=CHILDREN, hosts=("127.0.0.1",)):
        self.requests = 0
        self.on_request = lambda: None
        self._size, self._children, self._hosts, self._port = size, children, hosts, 0

    def __enter__(self):
        self._ready = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve()], daemon=True)
        self._thread.start()
        assert self._ready.wait(600), "the server has not started"
        self.url = f"http://127.0.0.1:{self._port}{path(0)}"
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    async def _serve(self):
        self._loop, self._stop, servers = asyncio.get_running_loop(), asyncio.Event(), []
        for host in self._hosts:
            servers.append(await asyncio.start_server(self._answer, host, self._port))
            self._port = servers[0].sockets[0].getsockname()[1]
        self._ready.set()
        await self._stop.wait()
        for server in servers:
            server.close()

    async def _answer(self, reader, writer):
        with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                self.requests += 1
                self.on_request()
                body = self._page(int(head.split()[1][-13:-5]))
                headers = f"Content-Type: text/html; charset=utf-8\r\nContent-Length: {len(body)}"
                writer.write(f"HTTP/1.1 200 OK\r\n{headers}\r\n\r\n{body}".encode())
        writer.close()

    def _page(self, number):
        first = self._children * number + 1
        children = range(first, min(first + self._children, self._size))
        links = "".join(f"<a href={path(child)}>Can {child}</a>" for child in children)
        return f"<title>Watering can {number}</title>{links}"


def start(command, folder):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "no_proxy": "*"}
    return subprocess.Popen(command, cwd=folder, env=environment)


def finish(process):
    """Its CPU seconds."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_utime + usage.ru_stime


def urls_in(folder):
    """How often each URL has a row. A row that a kill has torn is none."""
    feed, urls = Path(folder, FEED), Counter()
    rows = feed.read_text().splitlines() if feed.exists() else []
    rows += [file.read_text() for file in Path(folder).glob("storage/datasets/*/[0-9]*.json")]
    for row in rows:
        with suppress(json.JSONDecodeError):
            urls[json.loads(row)["url"]] += 1
    return urls


def whole_crawl(command, pages):
    """The CPU seconds of a crawl that has to give each page once."""
    with tempfile.TemporaryDirectory() as folder:
        seconds = finish(process := start(command, folder))
        urls = urls_in(folder)
    assert (process.returncode, len(urls), urls.total()) == (0, pages, pages), command
    return seconds


def cpu():
    """CPU time per page, less that of a crawl of one page: the best of each."""
    best = {name: [float("inf")] * 2 for name in CONTENDERS}
    with Tree(1) as idle, Tree(PAGES) as site:
        for _ in range(ROUNDS):
            for name, command in CONTENDERS.items():
                times = whole_crawl(command(idle.url), 1), whole_crawl(command(site.url), PAGES)
                best[name] = list(map(min, best[name], times))
    figures = {name: (whole - idle) * 1000 / PAGES for name, (idle, whole) in best.items()}
    report(f"{PAGES} pages of one line: CPU per page", figures, "stock Scrapy")


def kills():
    print(f"\n{KILLED_PAGES} pages; SIGKILL at request {KILLED_AT}, and each time the same command")
    for name, command in list(CONTENDERS.items())[1:]:
        with Tree(KILLED_PAGES) as site, tempfile.TemporaryDirectory() as folder:
            killed = sum(run_until(moment, command, site, folder) for moment in (*KILLED_AT, None))
            urls = urls_in(folder)
        print(
            f"  {name:<24}{killed} kills: {KILLED_PAGES - len(urls):4} items lost,"
            f" {urls.total() - len(urls):4} repeated, {site.requests:5} requests",
            flush=True,
        )


def run_until(moment, command, site, folder):
    """Whether it came as far as that request, and was killed."""
    process = start(command(site.url), folder)
    site.on_request = lambda: site.requests == moment and process.kill()
    process.wait()
    return process.returncode < 0


def redis():
    """All keys count. There is no feed, so no item is kept."""
    print(f"\nBytes in Redis for each of {REDIS_PAGES:,} requests, with a Referer")
    for title, limit in ("queued", ["CLOSESPIDER_PAGECOUNT=1"]), ("done", []):
        with (
            tempfile.TemporaryDirectory() as folder,
            RedisServer(Path(folder)) as server,
            Tree(REDIS_PAGES, children=REDIS_PAGES if limit else CHILDREN) as site,
        ):
            settings = [*LEDGER, f"HTMLQ_FRONTIER={server.url}", "FEEDS={}", *limit]
            finish(process := start([*SPIDERS, "scrapy", site.url, *settings], folder))
            assert process.returncode == 0
            assert site.requests < REDIS_PAGES / 10 if limit else site.requests == REDIS_PAGES
            keys = server.client.scan_iter(count=1000)
            size = sum(server.client.memory_usage(key, samples=0) for key in keys)
        print(f"  {title:<8}{size / REDIS_PAGES:4.0f}", flush=True)


def hosts():
    print(f"\n{HOSTS:,} hosts of two pages; the ledger has {OPEN_FILES:,} open files")
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    limited = ["sh", "-c", f'ulimit -n {OPEN_FILES} && exec "$@"', "-"]
    for name, prefix, settings in ("stock Scrapy", [], []), ("ledger", limited, [*LEDGER, STATE]):
        with Tree(2, hosts=[*map(address, range(HOSTS))]) as site:
            command, began = [*SPIDERS, "broad", site.url, f"SIZE={HOSTS}"], time.monotonic()
            seconds = whole_crawl([*prefix, *command, *settings], 2 * HOSTS)
        print(
            f"  {name:<14}{site.requests:,} requests in {time.monotonic() - began:.0f} s,"
            f" {seconds:.0f} s of CPU",
            flush=True,
        )


def memory():
    print(f"\nPeak memory for {LONG_CRAWL:,} requests, which a middleware answers", flush=True)
    command = [*SPIDERS, "long", "http://127.0.0.1:40000", f"SIZE={LONG_CRAWL}", *LEDGER, STATE]
    print(f"  {whole_crawl(command, LONG_CRAWL):.0f} s of CPU")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cpu, kills, redis, hosts, memory)}
    for name in sys.argv[1:] or parts:
        parts[name]()
