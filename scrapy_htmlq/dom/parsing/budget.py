"""What one parse may cost."""

from __future__ import annotations

import mmap
import sys
import time
from pathlib import Path

from scrapy_htmlq.dom.errors import LimitError

MAX_LENGTH = 40 * 2**20
MAX_DEPTH = 10_000
# Both leave room, under 5 s and 1 GB, for the work between two checks and for freeing the tree.
MAX_SECONDS = 3.8
MAX_MEMORY = 620 * 2**20

_STATM = Path("/proc/self/statm")
_STATM_LENGTH = 64
_SECONDS_BETWEEN_MEMORY_CHECKS = 0.01


def check_length(source: str | bytes) -> None:
    if len(source) > MAX_LENGTH:
        unit = "characters" if isinstance(source, str) else "bytes"
        raise LimitError(f"the page has {len(source):,} {unit}; the limit is {MAX_LENGTH:,}")


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise LimitError(f"the page nests elements more than {MAX_DEPTH:,} levels deep")


class Budget:
    """The CPU time and memory of one parse, for pages whose size does not bound their cost."""

    __slots__ = ("_memory_checked", "_memory_limit", "_memory_start", "_start", "_steps")

    def __init__(self, text: str, start: float | None = None) -> None:
        self._start = time.thread_time() if start is None else start
        self._steps = 0
        self._memory_checked = 0.0
        self._memory_start: int | None = None
        self._memory_limit = MAX_MEMORY - sys.getsizeof(text)

    def seconds(self) -> float:
        """The CPU time used so far."""
        return time.thread_time() - self._start

    def step(self) -> None:
        """Count a small piece of work, and check the budget now and then."""
        self._steps += 1
        if not self._steps & 127:
            self.check()

    def reserve(self, seconds: float) -> None:
        """Refuse now if work that cannot be interrupted would not fit."""
        if self.seconds() + seconds > MAX_SECONDS:
            raise _too_slow()

    def check(self, wanted_bytes: int = 0) -> float:
        """Refuse if the budget is spent, or has no room for `wanted_bytes`. Gives `seconds()`."""
        seconds = self.seconds()
        if seconds > MAX_SECONDS:
            raise _too_slow()
        if seconds - self._memory_checked < _SECONDS_BETWEEN_MEMORY_CHECKS and not wanted_bytes:
            return seconds
        self._memory_checked = seconds
        memory = _resident_bytes()
        if self._memory_start is None:
            self._memory_start = memory
        if memory + wanted_bytes - self._memory_start > self._memory_limit:
            raise LimitError(f"the page takes more than {MAX_MEMORY >> 20} MB of memory to parse")
        return seconds


def _too_slow() -> LimitError:
    return LimitError(f"the page takes more than {MAX_SECONDS} s of CPU to parse")


def _resident_bytes() -> int:
    try:
        with _STATM.open("rb", buffering=0) as statm:
            return int(statm.read(_STATM_LENGTH).split()[1]) * mmap.PAGESIZE
    except OSError:
        if sys.platform == "win32":
            return 0
        import resource

        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return peak if sys.platform == "darwin" else peak * 1024
