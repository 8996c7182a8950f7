"""Which of a page's items count, when it is visited more than once."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

Trait = tuple[str, object]
"""The path to a value in an item, and the value."""


class Merger(NamedTuple):
    """Indexes of the new items that the journal lacks, and of the earlier ones that give way."""

    added: list[int]
    withdrawn: list[int]


def merge(
    earlier: Sequence[str], passed: Sequence[str], stopped: Sequence[str], *, is_complete: bool
) -> Merger:
    """Join a visit's items, as JSON, to those of the page's earlier visits.

    An item that comes again unchanged stays where it is, and one that has changed is replaced. One
    that does not come again is withdrawn only after a visit that went well. `stopped` are the items
    that a pipeline did not pass, perhaps because it had seen them before.
    """
    places = defaultdict(list)
    for index, text in enumerate(earlier):
        places[text].append(index)
    added = []
    for index, text in enumerate(passed):
        if places[text]:
            places[text].pop()
        else:
            added.append(index)
    left = sorted(index for indexes in places.values() for index in indexes)
    new = [passed[index] for index in added]
    pairs = _pair([earlier[index] for index in left], new, stopped) if left else {}
    are_stopped_known = sum(other >= len(new) for other in pairs.values()) == len(stopped)
    withdrawn = [
        index
        for number, index in enumerate(left)
        if (pairs[number] < len(new) if number in pairs else is_complete and are_stopped_known)
    ]
    return Merger(added, withdrawn)


def _pair(earlier: list[str], passed: list[str], stopped: Sequence[str]) -> dict[int, int]:
    """For earlier items, the index of the later one that shares most of the values that tell it
    from the others. The stopped ones are numbered after those that passed."""
    before, after = _traits_of(earlier), _traits_of([*passed, *stopped])
    counts = Counter(trait for traits in before for trait in traits)
    owners = {t: index for index, traits in enumerate(before) for t in traits if counts[t] == 1}
    votes = Counter(
        (owners[t], index) for index, traits in enumerate(after) for t in traits if t in owners
    )
    pairs: dict[int, int] = {}
    taken = set()
    for (old, new), _ in sorted(votes.items(), key=lambda vote: (-vote[1], -vote[0][1])):
        # A stopped item may lack the fields that later pipelines add.
        is_alike = new >= len(passed) or _paths(before[old]) == _paths(after[new])
        if is_alike and old not in pairs and new not in taken:
            pairs[old] = new
            taken.add(new)
    return pairs


def _traits_of(texts: Iterable[str]) -> list[set[Trait]]:
    return [set(_leaves(json.loads(text), "")) for text in texts]


def _paths(traits: set[Trait]) -> set[str]:
    return {path for path, _ in traits}


def _leaves(value: Any, path: str) -> Iterator[Trait]:
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _leaves(part, f"{path}/{key}")
    elif isinstance(value, list):
        for part in value:
            yield from _leaves(part, path)
    else:
        yield path, value
