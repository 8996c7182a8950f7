"""A lost session on a site that also has public pages, where a witness may see nothing wrong."""

from __future__ import annotations

from scrapy_htmlq.spiders.queue.visit import Visit

_REMEMBERED_PLACES = 1000


class Bounces:
    """Tells the log-in page from other places that several pages redirect to.

    The second page that is sent to a place makes it suspect: the crawl logs in again and requests
    both again. If they then answer, the place is the log-in page.
    """

    def __init__(self) -> None:
        self.log_in_pages: set[str] = set()
        self._ordinary: set[str] = set()
        self._first: dict[str, Visit] = {}

    def suspects(self, visit: Visit, place: str) -> list[Visit]:
        """The visits to make again after a new log-in; none if the redirect is the page's own."""
        if visit.bounced_to == place:
            self._ordinary.add(place)
        if place in self._ordinary:
            return []
        if len(self._first) >= _REMEMBERED_PLACES:
            self._first.clear()
        first = self._first.setdefault(place, visit)
        if first is visit:
            return []
        del self._first[place]
        return [visit, first]

    def earlier(self, place: str) -> Visit | None:
        """The visit that was sent to a place before that was known to be the log-in page."""
        return self._first.pop(place, None)
