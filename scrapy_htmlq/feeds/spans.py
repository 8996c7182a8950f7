"""Sets of positions in the journal."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence


class Spans:
    """A set of positions, kept as the few runs that they form."""

    __slots__ = ("_runs",)

    def __init__(self, runs: Iterable[range] = ()) -> None:
        self._runs: list[range] = []
        for run in sorted(filter(None, runs), key=lambda run: run.start):
            if self._runs and run.start <= self._runs[-1].stop:
                last = self._runs.pop()
                run = range(last.start, max(last.stop, run.stop))
            self._runs.append(run)

    def __iter__(self) -> Iterator[range]:
        return iter(self._runs)

    def __len__(self) -> int:
        return sum(map(len, self._runs))

    def __or__(self, other: Spans) -> Spans:
        return Spans([*self, *other])

    def __and__(self, other: Spans) -> Spans:
        return self - (self - other)

    def __sub__(self, other: Spans) -> Spans:
        left = []
        for run in self:
            start = run.start
            for gap in other:
                if gap.start < run.stop and start < gap.stop:
                    left.append(range(start, gap.start))
                    start = gap.stop
            left.append(range(start, run.stop))
        return Spans(left)

    def before(self, position: int) -> Spans:
        return Spans(range(run.start, min(run.stop, position)) for run in self)

    def count(self, ascending: Sequence[int]) -> int:
        """How many of these positions are in the set."""
        return sum(bisect_left(ascending, r.stop) - bisect_left(ascending, r.start) for r in self)
