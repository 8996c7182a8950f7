"""Sets of siblings that one XPath step selects, and how they divide into smaller such sets."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from scrapy_htmlq.induction.untemplating.outline import Place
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
        parts.append(group.part(rest, *_rest_predicates(rest, taker)))
    return parts


def _rest_predicates(rest: Sequence[Place], taker: Mapping[Place, str]) -> list[str]:
    lacking = [n for n in ("class", "id", "name") if not any(n in p.attributes for p in rest)]
    exclusions: dict[str, None] = {}
    for member, predicate in taker.items():
        name = next((name for name in lacking if name in member.attributes), None)
        exclusions[f"[@{name}]" if name else predicate] = None
    return _none_of(exclusions)


def _none_of(predicates: Iterable[str]) -> list[str]:
    tests = [predicate[1:-1] for predicate in predicates]
    return [
        f"[not({' or '.join(tests[start : start + _LONGEST_CHAIN])})]"
        for start in range(0, len(tests), _LONGEST_CHAIN)
    ]


def other_than(name: str) -> str:
    return f"[name()!={literal(name)}]"
