"""Asks a site for URLs that cannot exist, to learn how it answers for a missing page."""

from __future__ import annotations

import secrets
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import DeferredLock

from scrapy_htmlq.check.soft_404 import MissingPage, is_shell
from scrapy_htmlq.dom import Node
from scrapy_htmlq.download.answers import keeps_name
from scrapy_htmlq.download.failures import redirect_target
from scrapy_htmlq.ledger.findings import BROKEN_LINK, UNVERIFIED, Finding
from scrapy_htmlq.ledger.tables import Table
from scrapy_htmlq.plugin.documents import document
from scrapy_htmlq.spiders.download.pages import as_page
from scrapy_htmlq.web.redirects import REDIRECT_STATUSES
from scrapy_htmlq.web.urls import HTTP, origin_of

if TYPE_CHECKING:
    from scrapy.http import Response

    from scrapy_htmlq.check.evidence import Hop
    from scrapy_htmlq.ledger.ledger import Ledger
    from scrapy_htmlq.ledger.visit import Visit
    from scrapy_htmlq.spiders.links.scope import Scope

_MOST_HOPS = 5
_MOST_TRIES = 3
_BUSY = (429, 502, 503, 504)
_NAME = "no_such_page_"  # one word, so that "No such page" is not taken for its echo


class _Busy(Exception):
    """The answer says nothing of the URL."""


class Habit(NamedTuple):
    """What a site does with a missing page in place of answering 404."""

    page: MissingPage | None = None
    redirect: tuple[int, str] | None = None
    """The status, and the target without its query."""
    is_shell: bool = False
    """It serves what it may as well serve for a page that exists."""
    original: str | None = None
    """The page of which that is a copy, such as the start page."""
    has_scripts: bool = False

    def to_json(self) -> list[Any]:
        return [self.page and self.page.to_json(), *self[1:]]

    @classmethod
    def from_json(cls, data: list[Any]) -> Habit:
        page, redirect, *rest = data
        return cls(page and MissingPage.from_json(page), redirect and tuple(redirect), *rest)


_HABITS: Table[Habit] = Table("missing", Habit.from_json, Habit.to_json)
_COPIES: Table[bool] = Table("copy", bool)
"""The URLs that show what made-up ones do."""
_VARIED: Table[bool] = Table("varied", bool)
"""The origins that have other pages too."""


class MadeUpUrls:
    """Knows each site's habit, from the first page that any run or worker read there."""

    def __init__(
        self, ledger: Ledger, scope: Scope, load: Callable[[str, Visit], Awaitable[Response]]
    ) -> None:
        self._ledger, self._scope, self._load = ledger, scope, load
        self._habits: dict[str, Habit] = {}
        self._first_pages: dict[str, Node] = {}
        self._tries: Counter[str] = Counter()
        self._locks: dict[str, DeferredLock] = defaultdict(DeferredLock)

    async def is_missing_page(self, visit: Visit, root: Node) -> bool:
        origin = origin_of(visit.job.url)
        if origin not in self._habits:
            lock = await maybe_deferred_to_future(self._locks[origin].acquire())
            try:
                if not await self._habit_of(origin):
                    await self._learn(origin, visit, root)
            finally:
                lock.release()
        habit, url = self._habits.get(origin, Habit()), visit.job.url
        if habit.page is None or visit.job.is_start or _is_one_of(url, origin, habit.original):
            return False
        is_like = habit.page.is_like(root)
        if habit.original:  # whether that means anything depends on the site's other pages
            table, key = (_COPIES, self._scope.key_of(url)) if is_like else (_VARIED, origin)
            self._ledger.put(table, key, True)
        return is_like and not habit.original

    async def copies(self, urls: AsyncIterator[str]) -> AsyncIterator[Finding]:
        """The URLs that show the start page, as made-up ones do, on a site with other pages too."""
        habits = {o: habit for o in self._origins() if (habit := await self._habit_with_copies(o))}
        if not habits:
            return
        async for url in urls:
            habit = habits.get("/".join(url.split("/", 3)[:3]))
            is_copy = bool(habit and await self._ledger.get(_COPIES, url))
            if habit and is_copy:
                why = f"like a made-up URL, it shows {habit.original}"
                if habit.has_scripts:  # they may yet draw another page
                    yield Finding(UNVERIFIED, url, 200, f"Could not verify: {why}")
                else:
                    yield Finding(BROKEN_LINK, url, 200, f"Soft 404: {why}")

    async def blind_spots(self) -> AsyncIterator[str]:
        """The sites on which a missing page cannot be told from any other."""
        for origin in self._origins():
            habit = await self._habit_of(origin)
            if habit and habit.is_shell and not await self._habit_with_copies(origin):
                yield origin

    async def is_missing_redirect(self, url: str, hop: Hop) -> bool:
        habit, origin = await self._habit_of(origin_of(url)), origin_of(url)
        if not habit or habit.redirect != (hop.status, hop.target.partition("?")[0]):
            return False
        return not _is_one_of(url, origin, hop.target)

    def _origins(self) -> list[str]:
        return [scheme + host for host in sorted(self._scope.sites) for scheme in HTTP]

    async def _habit_with_copies(self, origin: str) -> Habit | None:
        is_varied = await self._ledger.get(_VARIED, origin)
        return await self._habit_of(origin) if is_varied else None

    async def _habit_of(self, origin: str) -> Habit | None:
        if origin not in self._habits and (habit := await self._ledger.get(_HABITS, origin)):
            self._habits[origin] = habit
        return self._habits.get(origin)

    async def _learn(self, origin: str, visit: Visit, root: Node) -> None:
        """While the site is busy, its next pages have a try."""
        self._tries[origin] += 1
        try:
            habit = await self._find_out(visit, self._first_pages.setdefault(origin, root))
        except _Busy:
            if self._tries[origin] < _MOST_TRIES:
                return
            habit = Habit()
        del self._first_pages[origin]
        self._habits[origin] = habit
        self._ledger.put(_HABITS, origin, habit)

    async def _find_out(self, visit: Visit, real: Node) -> Habit:
        first, redirect = await self._ask(visit)
        if first is None:
            return Habit()
        if redirect:  # a log-in page may be where pages that do exist lead too
            return Habit(redirect=None if first.select_first("[type=password i]") else redirect)
        if is_shell(first):
            return Habit(is_shell=True)
        second, _ = await self._ask(visit)  # to learn what changes by itself
        page = MissingPage.of([first, second or first])
        if not page.is_like(real):
            return Habit(page)
        return Habit(page, None, True, real.document_url(), bool(first.select_first("script")))

    async def _ask(self, visit: Visit) -> tuple[Node | None, tuple[int, str] | None]:
        """The page for a URL beside a visit's, and the redirect that left its name behind."""
        name = _NAME + secrets.token_hex(6)
        url: str | None = f"{visit.job.url.partition('?')[0].rpartition('/')[0]}/{name}"
        redirect = None
        for _ in range(_MOST_HOPS):
            if url is None or self._scope.why_out(url := self._scope.relocate(url)):
                break
            try:
                response = await self._load(url, visit)
                if response.status == 200 and (page := as_page(response)):
                    return document(page), redirect
            except Exception:  # whatever went wrong, it is no page
                break
            if response.status in _BUSY:
                raise _Busy
            url = redirect_target(url, response) if response.status in REDIRECT_STATUSES else None
            if url and not redirect and name not in (place := url.partition("?")[0]):
                redirect = response.status, self._scope.relocate(place)
        return None, None


def _is_one_of(url: str, origin: str, other: str | None) -> bool:
    """Whether a URL names the home page or another one, which a site may show for missing ones."""
    return any(keeps_name(url.partition("?")[0], page) for page in (f"{origin}/", other) if page)
