"""Sets of siblings that one XPath step selects, how they divide, and where they stand."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from scrapy_htmlq.induction.untemplating.outline import ANY_ELEMENT, Place
from scrapy_htmlq.induction.xpath_text import literal

FILLED = "[normalize-space()]"
_ON_OWN_TEXT = ("[normalize-space()=", "[starts-with(normalize-space(),")
# A longer chain of `or` would nest too deeply for the engines.
_LONGEST_CHAIN = 32


@dataclass
class Group:
    """The children that `test`, with all `predicates`, selects from corresponding parents."""

    test: str
    predicates: tuple[str, ...]
    members: list[Place]

    @cached_property
    def runs(self) -> list[list[Place]]:
        """The members of each parent that has any."""
        runs = defaultdict(list)
        for member in self.members:
            runs[member.parent].append(member)
        return list(runs.values())

    @property
    def is_single(self) -> bool:
        return len(self.runs) == len(self.members)

    @cached_property
    def is_even(self) -> bool:
        return len({len(run) for run in self.runs}) == 1

    @property
    def step(self) -> str:
        return self.test + "".join(self.predicates)

    def part(self, members: list[Place], *predicates: str) -> Group:
        if self.predicates == (FILLED,) and "".join(predicates).startswith(_ON_OWN_TEXT):
            return Group(self.test, predicates, members)
        return Group(self.test, self.predicates + predicates, members)


def holders_of(group: Group, traits: Callable[[Place], Iterable[str]]) -> dict[str, Group]:
    """The part of a group that each of its members' predicates selects."""
    members = defaultdict(list)
    for member in group.members:
        for predicate in traits(member):
            members[predicate].append(member)
    return {predicate: group.part(held, predicate) for predicate, held in members.items()}


def divide(group: Group, holders: Mapping[str, Group], predicates: Iterable[str]) -> list[Group]:
    """Let each predicate in turn take the members that are left."""
    taker: dict[Place, str] = {}
    parts = []
    for predicate in predicates:
        held = holders[predicate].members
        if left := [member for member in held if member not in taker]:
            earlier = dict.fromkeys(taker[member] for member in held if member in taker)
            parts.append(group.part(left, predicate, *_none_of(earlier)))
            taker.update(dict.fromkeys(left, predicate))
    if rest := [member for member in group.members if member not in taker]:
        parts.append(group.part(rest, *_none_of(dict.fromkeys(taker.values()))))
    return parts


def _none_of(predicates: Iterable[str]) -> list[str]:
    tests = [predicate[1:-1] for predicate in predicates]
    chains = (tests[n : n + _LONGEST_CHAIN] for n in range(0, len(tests), _LONGEST_CHAIN))
    return [f"[not({' or '.join(chain)})]" for chain in chains]


def other_than(name: str) -> str:
    return f"[name()!={literal(name)}]"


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
        has_gaps = any(self._number[run[-1]] - self._number[run[0]] >= len(run) for run in runs)
        if test == ANY_ELEMENT or has_gaps:
            return None
        before = {self._number[run[0]] - 1 for run in runs}
        after = {self._counts[run[0].parent][test] - self._number[run[-1]] for run in runs}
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
