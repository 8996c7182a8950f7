"""When the engine should leave a query to lxml, although it has the right answer.

lxml stops at the node that `/descendant::dt[1]` asks for, and the engine does not. On most pages
the engine is still the faster by far. In each row of a long list it is not, so once it has lost as
much time as an lxml copy of the page costs, the copy answers that query.
"""

from __future__ import annotations

import turbohtml

# About what a query costs in lxml when it stops early, and what an element costs to copy.
SLOW_CALL_SECONDS = 15e-6
_COPY_SECONDS_AN_ELEMENT = 3e-6
# Fewer could be the machine's doing.
_MIN_SLOW_CALLS = 20
_COUNT_ELEMENTS = turbohtml.XPath("count(descendant::*)")


class Pace:
    """The time that one query has lost on one tree."""

    __slots__ = ("_allowance", "_calls", "_seconds", "is_too_slow")

    def __init__(self) -> None:
        self.is_too_slow = False
        self._calls = 0
        self._seconds = 0.0
        self._allowance: float | None = None

    def add_slow_call(self, seconds: float, root: turbohtml.Node) -> None:
        self._calls += 1
        self._seconds += seconds - SLOW_CALL_SECONDS
        if self._calls >= _MIN_SLOW_CALLS:
            if self._allowance is None:
                elements: float = _COUNT_ELEMENTS(root)  # type: ignore[assignment]
                self._allowance = elements * _COPY_SECONDS_AN_ELEMENT
            self.is_too_slow = self._seconds > self._allowance
