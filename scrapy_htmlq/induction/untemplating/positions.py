"""Steps by position alone, for groups that stand at the same place on every page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from scrapy_htmlq.induction.untemplating.groups import Group
from scrapy_htmlq.induction.untemplating.outline import ANY_ELEMENT, Place


class Positions:
    """Where the children of corresponding parents stand among their namesakes."""

    def __init__(self, parents: Iterable[Place]) -> None:
        self._number: dict[Place, int] = {}
        self._index: dict[Place, int] = {}
        self._counts: dict[Place | None, Counter[str]] = {}
        self._holders: Counter[tuple[str, int]] = Counter()  # the parents that have an nth child
        for parent in parents:
            counts = self._counts.setdefault(parent, Counter())
            for index, child in enumerate(parent.children[len(parent.attributes) :]):
                counts[child.test] += 1
                self._number[child], self._index[child] = counts[child.test], index
                self._holders[child.test, counts[child.test]] += 1

    def order(self, group: Group) -> float:
        return sum(self._index[run[0]] for run in group.runs) / len(group.runs)

    def step(self, group: Group, from_end: bool) -> str | None:
        """A step without attributes or texts that selects the group, if there is one."""
        test, runs = group.test, group.runs
        if test == ANY_ELEMENT:
            return None
        before = {self._number[run[0]] - 1 for run in runs}
        after = {self._counts[run[0].parent][test] - self._number[run[-1]] for run in runs}
        if any(self._number[run[-1]] - self._number[run[0]] >= len(run) for run in runs):
            return None
        skipped, left = min(before), min(after)
        if len(before) == len(after) == 1 and self._holders[test, skipped + left + 1] == len(runs):
            if not (skipped or left):
                return test
            if not group.is_single:
                start = f"[position()>{skipped}]" if skipped else ""
                return test + start + (f"[position()<=last()-{left}]" if left else "")
        if group.is_single and len(before) == 1 and self._holders[test, skipped + 1] == len(runs):
            return f"{test}[{skipped + 1}]"
        is_from_end = from_end and group.is_single and len(after) == 1
        if is_from_end and self._holders[test, left + 1] == len(runs):
            return f"{test}[last()-{left}]" if left else f"{test}[last()]"
        return None
