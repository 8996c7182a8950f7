"""Runs a real `scrapy crawl` in a process of its own.

result = crawl(MySpider, {"HTMLQ_PARSER": "html5lib"}, url=site.url())
result.items, result.stats, result.log

The spider class has a `name` and stands at the top level of its module, as do classes in settings.
"""

import json
import os
import pickle
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from scrapy import signals

from tests.support.processes import Process
from tests.support.versions import with_formats

ROOT = Path(__file__).resolve().parents[2]
NO_CONSOLES = {"TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False}
DEFAULTS = {**NO_CONSOLES, "ADDONS": {"scrapy_htmlq.Addon": 500}, "LOG_LEVEL": "INFO"}


@dataclass
class Result:
    items: list
    stats: dict
    log: str
    returncode: int


def crawl(spider, settings=None, *, folder=None, check=True, timeout=60, **arguments):
    """Crawl to the end. Other keywords are the spider's `-a` arguments.

    The add-on is on unless `settings` has its own ADDONS. With `check`, a failed process or a
    logged error fails the test. Crawls given the same `folder` run in it and add to one feed.
    """
    with running_crawl(spider, settings, folder=folder, **arguments) as running:
        result = running.wait(timeout)
    if check:
        assert "finish_reason" in result.stats, result.log
        is_incomplete = result.stats["finish_reason"] == "htmlq_incomplete"
        assert result.returncode == (3 if is_incomplete else 0), result.log
        assert "log_count/ERROR" not in result.stats, result.log
    return result


@contextmanager
def running_crawl(spider, settings=None, *, folder=None, **arguments):
    """A crawl in progress, killed on leaving the block. See `crawl`."""
    with tempfile.TemporaryDirectory() as scratch:
        running = Running(spider, settings or {}, Path(scratch), Path(folder or scratch), arguments)
        try:
            yield running
        finally:
            running.process.kill()
            running.process.wait()


class Running:
    def __init__(self, spider, settings, scratch, folder, arguments):
        self.feed = folder / "items.jsonl"
        self._log = scratch / "log"
        self._stats = scratch / "stats"
        settings = DEFAULTS | settings
        settings |= {
            "SPIDER_MODULES": [spider.__module__],
            "FEEDS": with_formats(
                {str(self.feed): {"format": "jsonlines"}, **settings.get("FEEDS", {})}
            ),
            "EXTENSIONS": {StatsWriter: 0, **settings.get("EXTENSIONS", {})},
            "TEST_STATS_FILE": str(self._stats),
        }
        (scratch / "crawl_settings.py").write_text(
            f"import pickle\nglobals().update(pickle.loads({pickle.dumps(settings)!r}))\n"
        )
        command = ["scrapy", "crawl", spider.name]
        command += [f"-a{name}={value}" for name, value in arguments.items()]
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join([str(scratch), str(ROOT)]),
            "SCRAPY_SETTINGS_MODULE": "crawl_settings",
            "no_proxy": "*",
        }
        self._log.touch()
        self.process = Process(command, self._log, self._log, cwd=folder, env=environment)

    @property
    def log(self):
        return self._log.read_text("utf-8", "replace")

    @property
    def items(self):
        """The items written so far; a last line that is cut short is not one."""
        lines = self.feed.read_bytes().split(b"\n")[:-1] if self.feed.exists() else []
        return [json.loads(line) for line in lines]

    def wait(self, timeout=60):
        try:
            returncode = self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"still crawling after {timeout} s:\n{self.log}") from None
        stats = pickle.loads(self._stats.read_bytes()) if self._stats.exists() else {}
        return Result(self.items, stats, self.log, returncode)


class StatsWriter:
    """The extension that hands the final stats to the test."""

    def __init__(self, crawler):
        self.crawler = crawler
        crawler.signals.connect(self.write, signals.engine_stopped)

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler)

    def write(self):
        stats = pickle.dumps(self.crawler.stats.get_stats())
        Path(self.crawler.settings["TEST_STATS_FILE"]).write_bytes(stats)
