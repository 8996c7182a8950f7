"""Serves site/ on loopback and crawls the menu with the add-on, then with plain Scrapy."""

import json
import os
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PROJECT = Path(__file__).resolve().parent


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def crawl(spider, url, *options):
    command = ["scrapy", "crawl", spider, "-a", f"url={url}", "-L", "WARNING", *options]
    feed = subprocess.check_output(
        [sys.executable, "-m", *command, "-o", "-:jsonlines"],
        cwd=PROJECT,
        env=os.environ | {"no_proxy": "127.0.0.1"},
    )
    return [json.loads(line) for line in feed.splitlines()]


def summary(items):
    return f"{len(items)} lines, {sum(len(item['meals']) for item in items)} meals"


def main():
    handler = partial(QuietHandler, directory=PROJECT / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        items = crawl("canteen", url)
        stock_items = crawl("canteen_css", url, "-s", "HTMLQ_PARSER=lxml")
        server.shutdown()
    if not items:  # scrapy exits with 0 after a spider's error
        sys.exit("The crawl gave no items.")
    for item in items:
        print(json.dumps(item, ensure_ascii=False))
    print(f"\nWith scrapy_htmlq, as in a browser:  {summary(items)}")
    print(f"With Scrapy's own parser and css():  {summary(stock_items)}")


if __name__ == "__main__":
    main()
