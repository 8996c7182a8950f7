"""A spider's `log_in()`: it runs first, and again when the session is lost."""

from __future__ import annotations

import inspect
import logging
from collections.abc import AsyncIterator, Callable
from typing import TYPE_CHECKING, Any, cast

from scrapy import Request, Spider
from scrapy.utils.defer import maybe_deferred_to_future
from scrapy.utils.misc import arg_to_iter
from twisted.internet.defer import Deferred

from scrapy_htmlq.download.health import MOST_LOG_INS
from scrapy_htmlq.ledger.findings import exception_text
from scrapy_htmlq.ledger.job import Job, Role
from scrapy_htmlq.ledger.visit import Visit
from scrapy_htmlq.web.urls import without_password

if TYPE_CHECKING:
    from scrapy_htmlq.ledger.engine import Engine
    from scrapy_htmlq.ledger.limits import Limits

logger = logging.getLogger(__name__)

_MOST_STEPS = 100  # nothing filters them, so a log-in that turns into a crawl would never end
_MOST_REFUSALS = 2  # a captcha may pass, but a wrong password only gets the account locked


class Blocked(Exception):
    """Raise it in a callback for a page that is not the real one, such as a captcha.

    The host is paused, `log_in()` runs again, and the page is requested again.
    """


class LogIn:
    """Makes the requests of `log_in()` and those that follow from them, outside the ledger."""

    def __init__(self, method: Callable[[], Any] | None, engine: Engine, limits: Limits) -> None:
        self.is_defined = method is not None
        self.failure: str | None = None
        """Why the last log-in failed."""
        self.begin: Callable[[Visit], None] = lambda _: None
        self.on_done: Callable[[], None] = lambda: None
        self._method, self._engine, self._limits = method, engine, limits
        self._steps = self._under_way = self._refusals = 0
        self._waiting: list[Deferred[None]] = []

    async def run_first(self) -> bool:
        """Whether the crawl can begin."""
        for tries in range(MOST_LOG_INS if self.is_defined else 0):
            if tries:
                limits = self._limits
                await self._engine.sleep(min(2 ** (tries - 1), limits.retry_after, limits.outage))
            await self.run()
            is_hopeless = self._refusals >= _MOST_REFUSALS or self._engine.is_closing()
            if self.failure is None or is_hopeless:
                break
        return self.failure is None

    async def run(self) -> None:
        """Log in, unless that is under way, and wait for it."""
        done: Deferred[None] = Deferred()
        self._waiting.append(done)
        if not self._under_way and self._method:
            self.failure, self._steps, self._under_way = None, 0, 1
            try:
                async for request in outputs_of(self._method()):
                    if not isinstance(request, Request):
                        raise TypeError(f"it yielded a {type(request).__name__}, not a Request")
                    self.add(request)
            except Exception as error:
                logger.exception("log_in() raised")
                self.failure = f"it raised {exception_text(error)}"
            self._end_step()
        await maybe_deferred_to_future(done)

    def add(self, request: Request) -> None:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            self.failure = f"it led to over {_MOST_STEPS} requests. Begin the crawl in start()"
            return
        self._under_way += 1
        request.callback = request.callback or _ignore
        job = Job(f"log-in {self._steps}", without_password(request.url), Role.CALLBACK)
        self.begin(Visit(job, request, is_log_in=True))

    def end(self, visit: Visit) -> None:
        result = visit.result
        if not (result.outcome and result.outcome.is_answer):
            self.failure = self.failure or f"{visit.job.url}: {result.reason}"
            self._refusals += bool(result.blocked)
        self._end_step()

    def _end_step(self) -> None:
        self._under_way -= 1
        if not self._under_way:
            if self.failure:
                logger.warning("log_in() failed: %s", self.failure)
            self.on_done()
            waiting, self._waiting = self._waiting, []
            for done in waiting:
                done.callback(None)


def log_in_of(spider: Spider) -> Callable[[], Any] | None:
    """Many a spider has a callback of that name, which takes a response."""
    method: Any = getattr(spider, "log_in", None)
    try:
        inspect.signature(method).bind()
    except TypeError:
        return None
    return cast("Callable[[], Any]", method)


async def outputs_of(result: Any) -> AsyncIterator[Any]:
    """What a callback gives, in whichever way Scrapy lets it."""
    if inspect.isawaitable(result):
        result = await result
    if inspect.isasyncgen(result):
        async for output in result:
            yield output
    else:
        for output in arg_to_iter(result):
            yield output


def _ignore(response: object, **_: Any) -> None:
    """The answer to a step without a callback is no page for `parse`."""
