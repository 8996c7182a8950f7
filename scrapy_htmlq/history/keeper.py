"""Keeps a crawl's responses, and asks only whether those of earlier rounds still hold."""

from __future__ import annotations

from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from scrapy_htmlq.history import captures
from scrapy_htmlq.history.captures import Capture
from scrapy_htmlq.history.questions import Questions
from scrapy_htmlq.history.reader import Archive
from scrapy_htmlq.history.replay import WITHOUT_NETWORK, largest_body
from scrapy_htmlq.history.writer import ArchiveWriter
from scrapy_htmlq.ledger.job import ROLE, host_in

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler
    from scrapy.http import Headers, Response

    from scrapy_htmlq.plugin.rendered import RenderedResponse

FLAG = "unchanged"
# A request with one of these has its own idea of what it has.
_CONDITIONS = ("If-None-Match", "If-Modified-Since", "If-Match", "If-Unmodified-Since", "Range")
_OF_THE_CONNECTION = ("certificate", "ip_address", "protocol")
_AFRESH = "htmlq_afresh"


class _Asked(NamedTuple):
    """The kept answer to a request that is under way, and the headers that were added for it."""

    kept: Capture
    conditions: dict[str, bytes]


class Keeper:
    """Writes an archive. With `earlier`, a 304 becomes the response that is kept there."""

    def __init__(
        self, crawler: Crawler, folder: Path, earlier: Archive | None, *, is_pruned: bool
    ) -> None:
        """With `is_pruned`, earlier files will go, so nothing refers to them."""
        settings = crawler.settings
        self._crawler, self._earlier, self._is_pruned = crawler, earlier, is_pruned
        self._writer = ArchiveWriter(folder, settings.getint("DOWNLOAD_MAXSIZE") or float("inf"))
        self._questions = Questions(settings)
        self._terse_hosts: set[str] = set()
        """Those whose 304 has left out a cookie or a token that the archive lacks."""
        self._asked: WeakKeyDictionary[Request, _Asked] = WeakKeyDictionary()
        self._ids: WeakKeyDictionary[Request, str] = WeakKeyDictionary()

    def ask(self, request: Request) -> None:
        """Make a request conditional. The body is read now, so a 304 never finds it gone."""
        if self._earlier is None or request.method != "GET" or request.meta.get("playwright"):
            return
        if request.meta.pop(_AFRESH, False) or any(name in request.headers for name in _CONDITIONS):
            return
        question = self._questions.of(request)
        kept = self._earlier.find(question, largest_body(self._crawler, request))
        if not kept or kept.status != 200 or kept.is_cut or kept.is_too_large or kept.dom:
            return
        if kept.record.get(captures.VARIANT) != question.variant or question.asks_for_tokens:
            return
        withheld = kept.withheld
        if withheld is None or (withheld and host_in(request.url) in self._terse_hosts):
            return
        if conditions := _conditions_for(kept.headers):
            request.headers.update(conditions)
            self._asked[request] = _Asked(kept, conditions)

    def take_back(self, request: Request) -> Capture | None:
        """Leave the request as it was written, for retries, redirects and callbacks."""
        if (asked := self._asked.pop(request, None)) is None:
            return None
        for name in asked.conditions:
            request.headers.pop(name, None)
        return asked.kept

    def keep(self, request: Request, response: Response) -> Response | Request:
        """Raises ArchiveError."""
        kept, stats = self.take_back(request), self._crawler.stats
        if request.url.startswith(WITHOUT_NETWORK):
            return response
        if response.status != 304:
            kept = None
        elif kept and _is_of_another_body(response.headers, kept.headers):
            return _afresh(request)
        elif kept and not _repeats_the_withheld(response.headers, kept):
            self._terse_hosts.add(host_in(request.url))
            return _afresh(request)
        elif kept:
            kept.refresh(response.headers)
            connection = {name: getattr(response, name) for name in _OF_THE_CONNECTION}
            response = kept.response(response.url, FLAG, **connection)
            stats.inc_value("htmlq/archive/unchanged")
        may_refer = not self._is_pruned and kept and kept.record.get("WARC-Payload-Digest")
        question, role = self._questions.of(request), request.meta.get(ROLE, "")
        self._ids[request] = self._writer.add(question, response, role, kept if may_refer else None)
        stats.inc_value("htmlq/archive/responses")
        return response

    def keep_dom(self, request: Request, page: RenderedResponse, notes: dict[str, object]) -> None:
        self._writer.add_dom(self._questions.of(request), page, notes)

    def note_start(self, request: Request) -> None:
        self._writer.note_start(self._questions.of(request))

    def retract(self, request: Request) -> None:
        if record_id := self._ids.pop(request, None):
            self._writer.retract(self._questions.of(request), record_id)

    def close(self) -> None:
        if self._earlier is not None:
            self._earlier.close()
        self._earlier = None
        self._writer.close()


def _conditions_for(headers: Headers) -> dict[str, bytes]:
    conditions = {}
    if tag := headers.get("ETag"):
        conditions["If-None-Match"] = tag
    if (modified := headers.get("Last-Modified")) and _is_past(modified, headers.get("Date")):
        conditions["If-Modified-Since"] = modified
    return conditions


def _afresh(request: Request) -> Request:
    return request.replace(meta=request.meta | {_AFRESH: True}, dont_filter=True)


def _repeats_the_withheld(headers: Headers, kept: Capture) -> bool:
    return captures.withheld_from(headers).issuperset(kept.withheld or ())


def _is_of_another_body(headers: Headers, kept: Headers) -> bool:
    """A server that compares dates says 304 after a roll-back too, or a maintenance page."""
    for name in ("ETag", "Last-Modified"):
        if (now := headers.get(name)) and (before := kept.get(name)):
            return now.removeprefix(b"W/") != before.removeprefix(b"W/")
    return False


def _is_past(modified: bytes, served: bytes | None) -> bool:
    """A page that changed in the second in which it was served may have changed again in it."""
    try:
        time = parsedate_to_datetime(modified.decode())
        return served is None or time < parsedate_to_datetime(served.decode())
    except (ValueError, TypeError):
        return False
