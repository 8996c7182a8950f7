"""What `start()` does on every run: it brings passwords and proxies, and may log in."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from scrapy.http import Response
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import Deferred

from scrapy_htmlq.spiders.queue.frontier import Frontier
from scrapy_htmlq.spiders.queue.visit import Step, Visit

if TYPE_CHECKING:
    from scrapy import Request

# In seconds, since start() may never end.
_WAIT_FOR_FIRST_REQUEST = 60
_WAIT_FOR_THE_REST = 5
# More requests with callbacks are a crawl, not a log-in. With dont_filter the spider asks for it.
_MOST_STEPS = 10
_MOST_UNFILTERED_STEPS = 100


class Opening:
    """Follows `start()` and its steps, so that queued pages wait for them and they can be redone.

    A step is a request of `start()` that has a callback, cookies or a form, or one with a callback
    that a step yields. Nothing tells a log-in for certain, so every step is taken for one unless
    it was a plain download that gave items and no cookie.
    """

    def __init__(self, frontier: Frontier, now: Callable[[], float]) -> None:
        self.has_failed = False
        self.requests = 0
        self._frontier = frontier
        self._now = now
        self._deadline = now() + _WAIT_FOR_FIRST_REQUEST
        self._is_awaited, self._has_ended, self._has_queue = True, False, False
        self._steps = self._open_steps = 0
        self._first_steps: list[Visit] = []
        self._waiting: list[Deferred[None]] = []

    def begin(self, *, has_queue: bool) -> None:
        self._has_queue = has_queue
        self._deadline = self._now() + _WAIT_FOR_FIRST_REQUEST

    def note_request(self) -> None:
        self.requests += 1
        self._deadline = min(self._deadline, self._now() + _WAIT_FOR_THE_REST)

    def note_end(self, *, has_failed: bool) -> None:
        self._has_ended, self.has_failed = True, has_failed
        self._frontier.on_change()

    def is_awaited(self) -> bool:
        """Whether the queue still waits. A new crawl waits only to learn its first start's meta."""
        if self._is_awaited:
            is_going = not self._has_ended and self._now() < self._deadline
            if self._has_queue:
                self._is_awaited = is_going or self._open_steps > 0
            else:
                self._is_awaited = is_going and not self.requests
        return self._is_awaited

    def is_over(self) -> bool:
        """Whether all that `start()` leads to has been passed to the frontier."""
        return self._has_ended and not self._frontier.in_memory

    def step_for(self, request: Request, parent: Visit | None, *, is_start: bool) -> Step | None:
        """What to mark a request with, if it is a step."""
        most = _MOST_UNFILTERED_STEPS if request.dont_filter else _MOST_STEPS
        if self._steps >= most:
            return None
        if parent is None:
            return Step() if is_start and (request.callback or _brings_data(request)) else None
        return Step(parent.step.is_log_in_again) if parent.step and request.callback else None

    def add(self, visit: Visit) -> None:
        self._steps += 1
        self._open_steps += 1
        if visit.step and visit.parent is None and not visit.step.is_log_in_again:
            self._first_steps.append(visit)

    async def is_repeated(self, visit: Visit) -> bool:
        """Whether a step that was made before is made again."""
        assert visit.step is not None
        assert visit.request is not None
        if visit.request.dont_filter:
            return True
        if await self._frontier.store.note(f"scraped {visit.job.key}"):
            self._rule_out(visit)
            return False
        return visit.step.is_log_in_again or not self._frontier.was_finished

    def note_handled(self, visit: Visit) -> None:
        """A step's callback has ended, or the step is not made."""
        assert visit.step is not None
        assert visit.request is not None
        response = visit.result.download
        has_cookie = isinstance(response, Response) and "Set-Cookie" in response.headers
        if has_cookie or visit.job.has_cookie or _brings_data(visit.request):
            ancestor: Visit | None = visit
            while ancestor and ancestor.step:
                ancestor.step.has_effect = True
                self._frontier.write().notes[f"scraped {ancestor.job.key}"] = False
                ancestor = ancestor.parent
        elif visit.result.has_items and not (visit.step.has_effect or visit.step.is_replay):
            self._frontier.write().notes[f"scraped {visit.job.key}"] = True
        self._open_steps -= 1
        if not self._open_steps:
            waiting, self._waiting = self._waiting, []
            for deferred in waiting:
                deferred.callback(None)

    def can_log_in(self) -> bool:
        return any(map(_may_log_in, self._first_steps))

    async def log_in(self, make: Callable[[Visit], None]) -> None:
        """Make the steps again, unless they are under way, and wait for them."""
        if not self._open_steps:
            self._steps = 0
            for first in filter(_may_log_in, self._first_steps):
                again = Visit(first.job, first.request, step=Step(is_log_in_again=True))
                self.add(again)
                make(again)
        if self._open_steps:
            self._waiting.append(Deferred())
            await maybe_deferred_to_future(self._waiting[-1])

    def _rule_out(self, visit: Visit) -> None:
        if visit in self._first_steps:
            self._first_steps.remove(visit)


def _brings_data(request: Request) -> bool:
    return request.method != "GET" or bool(request.cookies)


def _may_log_in(visit: Visit) -> bool:
    assert visit.step is not None
    assert visit.request is not None
    is_doubtless = visit.step.has_effect or visit.step.is_replay or visit.request.dont_filter
    return is_doubtless or not visit.result.has_items
