"""A lost session on a site that also has public pages, where a witness may see nothing wrong."""

from __future__ import annotations

import re

from scrapy_htmlq.spiders.queue.visit import Visit

_REMEMBERED_PLACES = 1000
_LOG_IN_NAME = re.compile(r"(?<![a-z])(?:log|sign)[-_]?[io]n(?![a-z])", re.IGNORECASE)


class Bounces:
    """Finds out whether a way of being turned away means a lost session.

    Such a way is a place that pages redirect to, or a status. The first denial or redirect to a
    log-in page makes it suspect, as does the second redirect to any other place. The crawl logs in
    again and repeats those requests. If they then answer, they need the session, and one of them is
    the witness from then on.
    """

    def __init__(self) -> None:
        self.witnesses: dict[str, Visit] = {}
        self._ordinary: set[str] = set()
        self._first: dict[str, Visit] = {}
        self._log_in_pages: set[str] = set()

    def note_log_in_page(self, url: str) -> None:
        self._log_in_pages.add(url.partition("?")[0])

    def is_suspect(self, visit: Visit, way: str, *, is_redirect: bool) -> bool:
        """For a visit whose witness saw nothing wrong."""
        if visit.bounced_by == way:
            self._ordinary.add(way)
        if way in self._ordinary or way in self.witnesses:
            return False
        name = way.replace(visit.job.host, "", 1)  # the whole site may be on login.example
        if not is_redirect or way in self._log_in_pages or _LOG_IN_NAME.search(name):
            return True
        if len(self._first) >= _REMEMBERED_PLACES:
            self._first.clear()
        return self._first.setdefault(way, visit) is not visit

    def take_first(self, way: str) -> Visit | None:
        """The visit whose redirect to a place was taken for its own."""
        return self._first.pop(way, None)
