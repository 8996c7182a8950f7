"""The line that shows a crawl at work."""

from __future__ import annotations

import os
import sys
from time import monotonic
from typing import IO, TYPE_CHECKING

from scrapy.utils.asyncio import create_looping_call

from scrapy_htmlq.check.kinds import counted
from scrapy_htmlq.crawl.crawl import crawl_of
from scrapy_htmlq.ledger.outcome import Outcome

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

_INTERVAL = 0.2
_ERASE = "\r\x1b[K"


def make_room() -> None:
    """Take the line away before something else is printed. It is drawn again below that."""
    if sys.stderr.isatty():
        print(end=_ERASE, file=sys.stderr, flush=True)


class Progress:
    """Redraws one line of a terminal with a crawl's counts."""

    def __init__(self, crawler: Crawler, terminal: IO[str]) -> None:
        self._crawler = crawler
        self._terminal = terminal
        self._began = monotonic()
        self._is_shown = False

    def start(self) -> None:
        self._loop = create_looping_call(self._draw)
        self._is_shown = True
        self._loop.start(_INTERVAL)

    def stop(self) -> None:
        if self._is_shown:
            self._is_shown = False
            self._loop.stop()
            print(end=_ERASE, file=self._terminal, flush=True)

    def _draw(self) -> None:
        crawler = self._crawler
        crawl = crawl_of(crawler)
        minutes, seconds = divmod(int(monotonic() - self._began), 60)
        parts = [
            counted(crawl.ledger.standing.entries[Outcome.PAGE], "page"),
            f"{crawl.ledger.standing.unfinished:,} to go",
        ]
        for kind in ("broken-link", "markup"):
            if count := crawler.stats.get_value(f"htmlq/site/findings/{kind}"):
                parts.append(counted(count, kind))
        if not crawler.crawling:
            parts.insert(0, "stopping (Ctrl-C again to quit now)")
        elif wait := max(crawl.parts.queues.pauses(), default=0):
            parts.append(f"waiting for a host, {wait:.0f} s left")
        line = f"{minutes}:{seconds:02}  {', '.join(parts)}"
        width = os.get_terminal_size(self._terminal.fileno()).columns or 80
        print(end=_ERASE + line[: width - 1], file=self._terminal, flush=True)
