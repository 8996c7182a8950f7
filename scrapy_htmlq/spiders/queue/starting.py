"""How long a worker that resumes or joins a crawl waits for its own `start()`."""

from __future__ import annotations

from time import monotonic
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scrapy.core.engine import ExecutionEngine

    from scrapy_htmlq.spiders.queue.frontier import Frontier

# In seconds, since start() may never end.
_WAIT_FOR_FIRST_REQUEST = 60
_WAIT_FOR_THE_REST = 5


class Start:
    """Queued pages need the passwords and cookies that `start()` brings."""

    def __init__(self, engine: ExecutionEngine, frontier: Frontier) -> None:
        self._engine = engine
        self._frontier = frontier
        self._deadline: float | None = None

    def begin_waiting(self) -> None:
        self._deadline = monotonic() + _WAIT_FOR_FIRST_REQUEST

    def note_request(self) -> None:
        if self._deadline is not None:
            self._deadline = min(self._deadline, monotonic() + _WAIT_FOR_THE_REST)

    def is_awaited(self) -> bool:
        if self._deadline is None:
            return False
        if self._engine._start is not None and monotonic() < self._deadline:
            return True
        if not any(visit.is_prelude for visit in self._frontier.in_memory.values()):
            self._deadline = None
        return self._deadline is not None

    def is_over(self) -> bool:
        """Whether all that it leads to has been passed to the frontier."""
        return self._engine._start is None and not self._frontier.in_memory
