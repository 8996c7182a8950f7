"""What HTMLQ_REPLAY and HTMLQ_ARCHIVE do to a crawler's downloads, with the ledger or without."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from scrapy import Request

from scrapy_htmlq.download.log_in import log_in_of
from scrapy_htmlq.history import pruning
from scrapy_htmlq.history.keeper import Keeper
from scrapy_htmlq.history.reader import Archive, files_in
from scrapy_htmlq.history.replay import Replay
from scrapy_htmlq.history.writer import ArchiveError
from scrapy_htmlq.ledger.findings import ERROR
from scrapy_htmlq.ledger.outcome import Outcome, Refusal

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.http import Response

    from scrapy_htmlq.plugin.rendered import RenderedResponse

logger = logging.getLogger(__name__)


class Responses:
    """Replays them, or keeps them, or does neither."""

    def __init__(self, crawler: Crawler) -> None:
        """Raises ArchiveError."""
        self.on_error: Callable[[ArchiveError], None] = lambda _: None
        self.is_log_in: Callable[[Request], bool] = lambda _: False
        self.has_outcome: Callable[[Request], bool] = lambda _: False
        self.unnoticed_refusals = 0
        """Requests that a replay could not answer and that get no outcome, such as a pipeline's."""
        self.replay: Replay | None = None
        self._crawler, settings = crawler, crawler.settings
        self._keeper: Keeper | None = None
        self._pruned: tuple[Path, int] | None = None
        self._named = Path(folder) if (folder := settings.get("HTMLQ_ARCHIVE")) else None
        if source := settings.get("HTMLQ_REPLAY"):
            self.replay = Replay(crawler, Path(source))
            if self._named:
                logger.info("A replay downloads nothing, so it adds nothing to HTMLQ_ARCHIVE")
        elif self._named:
            self._keeper = Keeper(crawler, self._named, None, is_pruned=False)

    def begin_round(self, number: int) -> None:
        """Raises ArchiveError."""
        settings, folder = self._crawler.settings, self._named
        if self.replay or not (folder or settings.get("JOBDIR")):
            return
        whole = folder
        if folder is None:
            self._pruned = Path(settings["JOBDIR"]), number
            pruning.prune(*self._pruned, is_whole=False, keeps_last=True)
            folder = pruning.folder_of(*self._pruned)
            whole = folder.parent
        # Scrapy's cache would keep the 304s, and has its own way to ask.
        asks = number > 1 and not settings.getbool("HTTPCACHE_ENABLED")
        earlier = Archive(files_in(whole)) if whole and asks else None
        self._keeper = Keeper(self._crawler, folder, earlier, is_pruned=not self._named)

    def end_round(self, *, is_complete: bool) -> None:
        if self._pruned:
            pruning.prune(*self._pruned, is_whole=is_complete)

    def before(self, request: Request, *, rendered: bool) -> Response | None:
        if self._keeper and not self.is_log_in(request):
            self._keeper.ask(request)
        try:
            return self.replay.answer(request, rendered=rendered) if self.replay else None
        except Refusal:
            self.unnoticed_refusals += not self.has_outcome(request)
            raise

    def after(self, request: Request, response: Response) -> Response | Request:
        if self._keeper is None or self.is_log_in(request):
            return response
        with self._writing():
            return self._keeper.keep(request, response)

    def after_failure(self, request: Request) -> None:
        if self._keeper:
            self._keeper.take_back(request)

    def keep_dom(self, request: Request, page: RenderedResponse, notes: dict[str, object]) -> None:
        if self._keeper:
            with self._writing():
                self._keeper.keep_dom(request, page, notes)

    def note_start(self, request: Request) -> None:
        """A log-in has begun the crawl with it. A replay has no log-in that could."""
        if self._keeper:
            with self._reporting():
                self._keeper.note_start(request)

    def requests_of_the_log_in(self) -> list[Request]:
        """Those that a replay begins with in its place."""
        spider = self._crawler.spider
        urls = self.replay.start_urls() if self.replay and spider and log_in_of(spider) else []
        if urls:
            logger.info("Beginning at %s, as the archive's last log-in did", ", ".join(urls))
        return list(map(Request, urls))

    def retract(self, request: Request | None) -> None:
        """The crawl does not believe the answer that it has got, so no replay must."""
        if self._keeper and request:
            with self._reporting():
                self._keeper.retract(request)

    def close(self) -> None:
        if self.replay:
            self.replay.close()
        if self._keeper:
            with self._reporting():
                self._keeper.close()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except ArchiveError as error:
            self.on_error(error)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """A response that is not kept is not used."""
        try:
            yield
        except ArchiveError as error:
            self.on_error(error)
            raise Refusal(ERROR, str(error), None, Outcome.FAILED) from None
