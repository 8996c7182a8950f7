"""The cookies and `spider.state`, stored in the transaction of the pages that changed them."""

from __future__ import annotations

import logging
from http.cookiejar import Cookie
from pathlib import Path
from time import thread_time
from typing import TYPE_CHECKING, Any, NamedTuple

from scrapy import signals
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.utils.httpobj import urlparse_cached

from scrapy_htmlq.ledger.requests import Unstorable, dump_exactly, load_exactly
from scrapy_htmlq.ledger.store.protocol import NEWS, Batch, to_json
from scrapy_htmlq.ledger.tables import Table
from scrapy_htmlq.plugin import internals

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler

    from scrapy_htmlq.ledger.ledger import Ledger

logger = logging.getLogger(__name__)


class _Cookies(NamedTuple):
    """Those of one domain in one jar."""

    jar: Any
    domain: str
    cookies: list[dict[str, Any]]


_COOKIES: Table[_Cookies] = Table("cookies", lambda record: _Cookies(*record), shelf=NEWS)
_STATE: Table[Any] = Table("spider state", load_exactly, dump_exactly)


class Session:
    """Gives a resumed crawl, and other workers, what the spider had when it stopped."""

    def __init__(self, crawler: Crawler, ledger: Ledger) -> None:
        self.is_own = False
        """Whether this worker has logged in by itself, and so takes no other's cookies."""
        self.cost = 0.0
        """The seconds that `spider.state` adds to each commit."""
        self._crawler, self._ledger = crawler, ledger
        self._spider: Any = crawler.spider
        self._changed: set[tuple[Any, str]] = set()
        self._written: dict[tuple[str, str], int] = {}
        self._jars: Any = None
        self._set_aside: list[_Cookies] | None = None
        self._state: Any = None
        self._has_warned = False

    async def open(self, *, logs_in: bool) -> None:
        """Before the first claim, which brings the cookies.

        A log-in does without them, since a site may show its form only to those with no session.
        """
        if not self._ledger.store.durable:
            return
        if middleware := self._crawler.get_downloader_middleware(CookiesMiddleware):
            self._jars, self._set_aside = middleware.jars, [] if logs_in else None
            self._ledger.watch(_COOKIES, self._take_cookies)
        self._state = await self._ledger.get(_STATE)
        if folder := self._crawler.settings.get("JOBDIR"):
            # Scrapy's own copy is older than ours, and a kill may have left it unreadable.
            pickled = Path(folder, "spider.state")
            if pickled.exists() and (self._state is not None or not pickled.stat().st_size):
                pickled.unlink()
        self._crawler.signals.connect(self._give_state, signals.spider_opened)

    def note_cookies(self, request: Request) -> None:
        """A request or its response has set some."""
        if self._jars is not None and (host := urlparse_cached(request).hostname):
            self._changed.add((request.meta.get("cookiejar"), host))
            self._ledger.write()

    def note_logged_in(self) -> None:
        """Add the stored cookies that the log-in has not set anew."""
        if self._set_aside is None:
            return
        own = [(jar, cookie) for jar in self._jars.values() for cookie in jar]
        for stored in self._set_aside:
            self._restore(stored)
        for jar, cookie in own:
            jar.set_cookie(cookie)
        self._set_aside = None
        self._ledger.write()

    def _give_state(self) -> None:
        """After Scrapy's own extension, which has read a state that JSON cannot hold."""
        if self._state is not None:
            self._spider.state = self._state
        elif not hasattr(self._spider, "state"):
            self._spider.state = {}
        self._ledger.before_commit.append(self._fill)

    def _take_cookies(self, stored: _Cookies) -> None:
        if self.is_own:
            return
        if self._set_aside is None:
            self._restore(stored)
        else:
            self._set_aside.append(stored)

    def _restore(self, stored: _Cookies) -> None:
        cookies = [Cookie(**fields) for fields in stored.cookies]
        internals.replace_cookies(self._jars[load_exactly(stored.jar)], stored.domain, cookies)

    async def _fill(self, batch: Batch) -> None:
        changed: set[tuple[Any, str]] = set()
        if self._set_aside is None:  # or else the jars lack what is stored
            changed, self._changed = self._changed, changed
        for name, host in changed:
            try:
                jar = dump_exactly(name)
            except Unstorable:  # no later run could name it
                continue
            for domain, cookies in internals.cookies_for(self._jars[name], host).items():
                text = _COOKIES.encode(_Cookies(jar, domain, list(map(_fields_of, cookies))))
                self._put(batch, _COOKIES.place(to_json([jar, domain])), text)
        state = getattr(self._spider, "state", None)
        if isinstance(state, dict) and (state or self._state is not None):
            began, self._state = thread_time(), state
            self._put(batch, _STATE.place(""), self._encode(state))
            self.cost = thread_time() - began

    def _encode(self, state: Any) -> str | None:
        try:
            return _STATE.encode(state)
        except Unstorable as reason:
            if not self._has_warned:
                self._has_warned = True
                logger.warning("spider.state will not outlast a kill, since %s.", reason)
            return None

    def _put(self, batch: Batch, place: tuple[str, str], text: str | None) -> None:
        if self._written.get(place) != hash(text):
            self._written[place] = hash(text)
            batch.records[place] = text


def _fields_of(cookie: Cookie) -> dict[str, Any]:
    return {name.lstrip("_"): value for name, value in vars(cookie).items()}
