"""Serves site/ on loopback, and shows the tree and the ledger on it."""

import csv
import json
import math
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

PROJECT = Path(__file__).resolve().parent
ENVIRONMENT = os.environ | {
    "no_proxy": "127.0.0.1",
    "SCRAPY_SETTINGS_MODULE": "canteen.settings",
    "PYTHONPATH": os.pathsep.join(filter(None, [str(PROJECT), os.environ.get("PYTHONPATH")])),
}
LEDGER = ["-s", "HTMLQ_LEDGER=1", "-s", "JOBDIR=state", "-o", "items.csv"]
PAGES_BEFORE_THE_KILL = 5


class Server(ThreadingHTTPServer):
    """Can stop answering after some pages, so that a kill comes in the middle of a crawl."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), partial(Handler, directory=PROJECT / "site"))
        self._lock = threading.Lock()
        self.count_anew()

    def count_anew(self, most=math.inf):
        self.pages, self._most = 0, most

    def may_answer(self):
        with self._lock:
            self.pages += 1
            return self.pages <= self._most


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/robots.txt" or self.server.may_answer():
            super().do_GET()
        else:
            with suppress(ConnectionError):
                self.rfile.read()  # until the crawl is killed

    def log_message(self, *_):
        pass


def command(spider, server, *options):
    url = f"url=http://127.0.0.1:{server.server_port}/"
    return [sys.executable, "-m", "scrapy", "crawl", spider, "-a", url, "-L", "WARNING", *options]


def menu(spider, server, *options):
    crawl = command(spider, server, *options, "-o", "-:jsonlines")
    feed = subprocess.check_output(crawl, env=ENVIRONMENT)
    return [json.loads(line) for line in feed.splitlines()]


def summary(items):
    return f"{len(items)} lines, {sum(len(item['meals']) for item in items)} meals"


def show_the_tree(server):
    print("The tree: a menu with messy markup\n")
    items = menu("canteen", server)
    if not items:  # without the ledger, scrapy exits with 0 after a spider's error
        sys.exit("The crawl gave no items.")
    for item in items:
        print(json.dumps(item, ensure_ascii=False))
    stock_items = menu("canteen_css", server, "-s", "HTMLQ_PARSER=lxml")
    print(f"\nWith scrapy_htmlq, as in a browser:  {summary(items)}")
    print(f"With Scrapy's own parser and css():  {summary(stock_items)}")


def counts(folder):
    """What `scrapy-htmlq status` says; nothing before the crawl has made its state."""
    status = [sys.executable, "-m", "scrapy_htmlq.cli", "status", "state", "--json"]
    process = subprocess.run(status, cwd=folder, capture_output=True, check=False)
    return json.loads(process.stdout or "{}")


def show_the_ledger(server, folder):
    print("\nThe ledger: an ordinary spider, killed and run again\n")
    crawl, shown = command("prices", server, *LEDGER), f"$ scrapy crawl prices {' '.join(LEDGER)}"

    print(shown, flush=True)
    server.count_anew(most=PAGES_BEFORE_THE_KILL)
    with subprocess.Popen(crawl, cwd=folder, env=ENVIRONMENT) as process:
        try:
            while counts(folder).get("page") != PAGES_BEFORE_THE_KILL:
                if process.poll() is not None:
                    sys.exit("The crawl ended before it could be killed.")
                time.sleep(0.5)
        finally:
            process.kill()
    print("Killed, with {page} pages done and {due} due.".format(**counts(folder)))

    print(shown, flush=True)
    server.count_anew()
    subprocess.run(crawl, cwd=folder, env=ENVIRONMENT, check=True)
    print(f"Finished, after {server.pages} more pages.")

    text = Path(folder, "items.csv").read_text("utf-8")
    names = [row["name"] for row in csv.DictReader(text.splitlines())]
    print(f"\n{text}\nitems.csv has {len(names)} rows, for {len(set(names))} dishes.")


def main():
    with Server() as server, TemporaryDirectory() as folder:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        show_the_tree(server)
        show_the_ledger(server, folder)
        server.shutdown()


if __name__ == "__main__":
    main()
