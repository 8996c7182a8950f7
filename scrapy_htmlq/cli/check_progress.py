"""The line that shows a check at work."""

from __future__ import annotations

import os
from time import monotonic
from typing import IO, TYPE_CHECKING, cast

from scrapy.utils.asyncio import create_looping_call

from scrapy_htmlq.cli.check_summary import counted

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

    from scrapy_htmlq.spiders import CheckSpider

_INTERVAL = 0.2
_ERASE = "\r\x1b[K"


class Progress:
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
        spider = cast("CheckSpider", crawler.spider)
        minutes, seconds = divmod(int(monotonic() - self._began), 60)
        parts = [
            counted(spider._htmlq_frontier.pages, "page"),
            f"{spider._htmlq_frontier.unfinished:,} to go",
        ]
        for kind in ("broken-link", "markup"):
            if count := crawler.stats.get_value(f"htmlq/site/findings/{kind}"):
                parts.append(counted(count, kind))
        if not crawler.crawling:
            parts.insert(0, "stopping (Ctrl-C again to quit now)")
        elif wait := spider._htmlq_scheduler.longest_hold():
            parts.append(f"a host asked to wait, {wait:.0f} s left")
        line = f"{minutes}:{seconds:02}  {', '.join(parts)}"
        width = os.get_terminal_size(self._terminal.fileno()).columns or 80
        print(end=_ERASE + line[: width - 1], file=self._terminal, flush=True)
