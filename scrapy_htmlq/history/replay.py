"""Answering requests from an archive."""

from __future__ import annotations

import logging
import math
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from scrapy.http import Response

from scrapy_htmlq.history import captures
from scrapy_htmlq.history.captures import Capture
from scrapy_htmlq.history.questions import Questions
from scrapy_htmlq.history.reader import Archive, files_in
from scrapy_htmlq.history.writer import ArchiveError
from scrapy_htmlq.ledger.findings import LIMIT, UNVERIFIED
from scrapy_htmlq.ledger.job import ROLE, Role
from scrapy_htmlq.ledger.outcome import Outcome, Refusal
from scrapy_htmlq.web.content_type import content_type

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler

logger = logging.getLogger(__name__)

FLAG = "replayed"
WITHOUT_NETWORK = ("data:", "file:")
_OTHER_HEADERS = (
    "The archive has %s only for a request with other headers or cookies, and gives that answer"
)
_SEVERAL_ANSWERS = (
    "The crawl got different answers from %s, and the replay gives the last each time"
)


def largest_body(crawler: Crawler, request: Request) -> float:
    """As a download handler finds it."""
    usual = getattr(crawler.spider, "download_maxsize", crawler.settings.getint("DOWNLOAD_MAXSIZE"))
    return request.meta.get("download_maxsize", usual) or math.inf


class Replay:
    """Stands in for the network."""

    def __init__(self, crawler: Crawler, source: Path) -> None:
        """Raises ArchiveError if there is nothing to replay."""
        if not source.exists():
            raise ArchiveError(f"HTMLQ_REPLAY names {source}, which does not exist.")
        self._archive = Archive(files_in(source))
        if not self._archive:
            self.close()
            raise ArchiveError(f"HTMLQ_REPLAY names {source}, which holds no WARC responses.")
        self._crawler, self._questions = crawler, Questions(crawler.settings)
        self._warned_of: set[str] = set()

    def answer(self, request: Request, *, rendered: bool) -> Response | None:
        """None if it needs no network. Raises Refusal if the archive has no whole answer."""
        if request.url.startswith(WITHOUT_NETWORK):
            return None
        question, largest = self._questions.of(request), largest_body(self._crawler, request)
        capture = self._archive.find(question, largest, rendered=rendered)
        if capture is None:
            if request.meta.get("dont_obey_robotstxt") and _is_robots(request):
                return Response(request.url, status=404, flags=[FLAG])  # the crawl went without
            raise self._missing("Not in the archive (HTMLQ_REPLAY)")
        response = capture.response(request.url, FLAG)
        if capture.is_too_large:
            if not _is_body_unwanted(request, capture):
                message = f"The body is larger than {largest:,} bytes (DOWNLOAD_MAXSIZE)"
                raise Refusal(LIMIT, message)
            response.flags.append("download_stopped")
        elif capture.is_cut and not _takes_part(request, capture):
            raise self._missing("The archive has only a part of its body (HTMLQ_REPLAY)")
        if question.variant and question.variant != capture.record.get(captures.VARIANT):
            self._note_doubt("other_headers", _OTHER_HEADERS, question.url)
        elif request.dont_filter and self._archive.has_rival_answers(question):
            self._note_doubt("several_answers", _SEVERAL_ANSWERS, question.url)
        self._crawler.stats.inc_value("htmlq/replay/responses")
        return response

    def rendering_of(self, request: Request) -> Capture | None:
        """The page with the DOM that the crawl made of it."""
        capture = self._archive.find(self._questions.of(request), rendered=True)
        return capture if capture and capture.dom else None

    def start_urls(self) -> list[str]:
        return self._archive.start_urls()

    def close(self) -> None:
        self._archive.close()

    def _missing(self, message: str) -> Refusal:
        self._crawler.stats.inc_value("htmlq/replay/missing")
        return Refusal(UNVERIFIED, message, None, Outcome.FAILED)

    def _note_doubt(self, name: str, message: str, url: str) -> None:
        self._crawler.stats.inc_value(stat := f"htmlq/replay/{name}")
        if name not in self._warned_of:
            self._warned_of.add(name)
            logger.warning(f"{message}. The stat %s counts such requests.", url, stat)


def _is_robots(request: Request) -> bool:
    return urlsplit(request.url).path == "/robots.txt"


def _is_body_unwanted(request: Request, capture: Capture) -> bool:
    """A SiteSpider only notes that a link leads to a file."""
    role, stated = request.meta.get(ROLE), content_type(capture.headers.getlist("Content-Type"))
    return role == Role.PROBE or (role == Role.PAGE and bool(stated.essence) and not stated.is_html)


def _takes_part(request: Request, capture: Capture) -> bool:
    """Whether the crawl itself went on with that part, for a request of the same kind."""
    record = capture.record
    is_same = record.get(captures.OWN) and record.get(captures.ROLE) == request.meta.get(ROLE, "")
    return bool(is_same) or _is_body_unwanted(request, capture)
