"""Which children of corresponding elements correspond.

Siblings of one name are divided by ever weaker evidence: attributes that all pages have,
attributes that some have, labels, the siblings around them, and their children. What is left goes
by position if it is equally long everywhere, and is otherwise a list.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto

from scrapy_htmlq.induction.untemplating.groups import FILLED, Group, divide, holders_of, other_than
from scrapy_htmlq.induction.untemplating.outline import ANY_ELEMENT, TEXT, Place
from scrapy_htmlq.induction.untemplating.traits import Describer, Kind, Traits

_LIST_ITEMS = frozenset({"a", "article", "dd", "dt", "img", "li", "option", "tr"})
_CELLS = ("td", "th")
_DIGITS = re.compile(r"\d+")


class _Label(Enum):
    """How well a text names a member, rather than being its data."""

    SURE = auto()  # "Weight:" on several pages, with different texts after it
    LIKELY = auto()  # the same without a colon, which two lists may share by chance
    CONSTANT = auto()  # the whole member is the same on several pages
    LONE = auto()  # only one page has it


class Siblings:
    """The child elements and texts of corresponding parents, given with their page numbers."""

    def __init__(self, parents: Mapping[Place, int], describer: Describer) -> None:
        self._parents, self._describer = parents, describer
        self._traits: dict[Place, Traits] = {}
        self._landmarks: list[Group] = []
        self._sections: dict[Place, int] = {}

    def groups(self) -> list[Group]:
        groups = [part for group in self._namesakes() for part in self._by_common_traits(group)]
        by_marks = (self._by_optional_traits, self._by_labels)
        for splits in (by_marks, (self._by_section, self._by_parts, self._by_position)):
            self._find_sections(groups)
            for split in splits:
                groups = [part for group in groups for part in split(group)]
        return groups

    def _namesakes(self) -> Iterator[Group]:
        by_test = defaultdict(list)
        for parent in self._parents:
            for child in parent.children:
                if child.value is None or child.name == TEXT:
                    by_test[child.test].append(child)
        texts = by_test.pop(TEXT, [])
        if filled := [text for text in texts if self._describer.text(text)]:
            yield Group(TEXT, (FILLED,) * (len(filled) < len(texts)), filled)
        if unnamed := by_test.pop(ANY_ELEMENT, None):
            others = sorted({place.name for places in by_test.values() for place in places})
            yield Group(ANY_ELEMENT, tuple(map(other_than, others)), unnamed)
        for test, members in by_test.items():
            yield Group(test, (), members)

    def _pages(self, places: Iterable[Place]) -> int:
        return len({self._parents[place.parent] for place in places if place.parent})

    def _by_common_traits(self, group: Group) -> list[Group]:
        traits = {member: self._describer.attributes(member) for member in group.members}
        self._traits |= traits
        self._describer.add_stems(traits, group.runs)
        holders = holders_of(group, traits.__getitem__)
        pages = self._pages(group.members)
        ranks = {}
        for predicate, held in holders.items():
            kind = max(traits[member][predicate] for member in held.members)
            if kind is Kind.NAME or (kind < Kind.UNSTEADY and self._pages(held.members) == pages):
                # A class that makes a list keeps its items together, whatever else they have.
                is_list = kind > Kind.ID and not held.is_even and _repeats(held)
                ranks[predicate] = (kind > Kind.ID, -len(held.members) * is_list, kind)
        return divide(group, holders, sorted(ranks, key=ranks.__getitem__))

    def _by_optional_traits(self, group: Group) -> list[Group]:
        if self._is_regular(group, lambda member: bool(self._traits[member])):
            return [group]
        is_list = self._is_list(group)
        if is_list and group.test in _LIST_ITEMS:
            return [group]
        holders = holders_of(group, self._traits.__getitem__)
        ranks = {}
        for predicate, held in holders.items():
            kind = max(self._traits[member][predicate] for member in held.members)
            spread = self._pages(held.members)
            is_telling = kind is Kind.ID and spread > 1 if is_list else kind < Kind.UNSTEADY
            if is_telling and len(held.members) < len(group.members):
                ranks[predicate] = (-spread, -len(held.members), kind)
        return divide(group, holders, sorted(ranks, key=ranks.__getitem__))

    def _by_labels(self, group: Group) -> list[Group]:
        if group.is_single or (group.test in _CELLS and group.is_even and self._is_in_list()):
            return [group]
        labels = self._describer.labels
        holders = holders_of(group, labels)
        found = self._judge_labels(group, holders)
        sure, likely, constant, lone = (found[evidence] for evidence in _Label)
        labelled = {member for p in sure + likely + constant for member in holders[p].members}
        has_labels = bool(sure or likely or (constant and group.test == "dt"))
        is_form = has_labels and 2 * len(labelled) >= len(group.members)
        chosen = sure + likely + constant if is_form or not self._is_list(group) else sure
        known = {*chosen, *lone * is_form}
        kinds = {p: labels(held.members[0])[p] for p, held in holders.items() if p in known}
        # A value that two pages share by chance must not take its place from under a label.
        turns = dict.fromkeys(sure + likely, -1) | dict.fromkeys(lone, 1)
        return divide(group, holders, sorted(kinds, key=lambda p: (turns.get(p, 0), kinds[p])))

    def _judge_labels(self, group: Group, holders: dict[str, Group]) -> dict[_Label, list[str]]:
        labels = self._describer.labels
        pages = self._pages(group.members)
        captions = ([p for p, k in labels(m).items() if k is Kind.CAPTION] for m in group.members)
        nearest = {own[0] for own in captions if own}
        numbered = Counter(_DIGITS.sub("0", predicate) for predicate in holders)
        found: dict[_Label, list[str]] = defaultdict(list)
        for predicate, held in holders.items():
            kind = labels(held.members[0])[predicate]
            if numbered[_DIGITS.sub("0", predicate)] > 2 or kind is Kind.UNSTEADY:
                continue  # "Step 1", "Step 2" and so on count the items of a list
            if kind is Kind.CAPTION:
                if predicate not in nearest or len(held.members) == len(group.members):
                    continue
                if group.test == "dt" and "::dt[" in predicate:  # a term does not name the next
                    continue
            elif not held.is_single:
                continue
            if self._pages(held.members) == 1:
                if kind is not Kind.TEXT:
                    found[_Label.LONE].append(predicate)
            elif kind is Kind.CAPTION:
                found[_Label.SURE].append(predicate)
            elif len({self._describer.text(member) for member in held.members}) == 1:
                # Equally long runs that share a text on some pages only do so by chance.
                is_common = not group.is_even or self._pages(held.members) == pages
                is_item = kind is Kind.TEXT and group.test in _LIST_ITEMS - {"dt", "tr"}
                if is_common and not is_item and group.test not in _CELLS:
                    found[_Label.CONSTANT].append(predicate)
            elif kind is not Kind.TEXT:
                found[_Label.SURE if kind is Kind.PREFIX else _Label.LIKELY].append(predicate)
        return found

    def _by_parts(self, group: Group) -> list[Group]:
        """Take out the blocks that every parent has once, known by a child that the rest lack."""
        if group.is_even or self._is_list(group) or group.test in _CELLS:
            return [group]
        holders = holders_of(group, lambda member: (f"[{t}]" for t in sorted(_shape(member))))
        once = (p for p, held in holders.items() if held.is_single and p != "[*]")
        return divide(group, holders, [p for p in once if len(holders[p].runs) == len(group.runs)])

    def _find_sections(self, groups: Sequence[Group]) -> None:
        """Count the landmarks before each child: the siblings that every parent has once."""
        once = (g for g in groups if g.is_single and len(g.members) == len(self._parents))
        marks = [g for g in once if g.test not in (TEXT, "tr", "col") and len(g.predicates) < 2]
        number_of = {member: n for n, group in enumerate(marks) for member in group.members}
        orders = {tuple(number_of[c] for c in p.children if c in number_of) for p in self._parents}
        order = orders.pop() if len(orders) == 1 else ()
        self._landmarks = [marks[number] for number in order]
        for parent in self._parents:
            section = 0
            for child in parent.children:
                self._sections[child] = section
                section += bool(order) and child in number_of

    def _by_section(self, group: Group) -> list[Group]:
        if group.is_single or self._is_regular(group) or self._is_list(group):
            return [group]
        sections = defaultdict(list)
        for member in group.members:
            sections[self._sections[member]].append(member)
        first, last = min(sections), max(sections)
        parts = []
        for number, members in sections.items():
            bounds = []
            if number > first:
                bounds.append(f"[preceding-sibling::{self._landmarks[number - 1].step}]")
            if number < last:
                bounds.append(f"[following-sibling::{self._landmarks[number].step}]")
            parts.append(group.part(members, *bounds))
        return parts

    def _by_position(self, group: Group) -> list[Group]:
        is_column = group.test in _CELLS and self._is_in_list()
        if group.is_single or not (is_column or group.is_even):
            return [group]
        if len(group.runs) == 1 and not is_column and self._is_list(group):
            return [group]
        columns = defaultdict(list)
        for run in group.runs:
            for position, member in enumerate(run, 1):
                columns[position].append(member)
        return [group.part(members, f"[{position}]") for position, members in columns.items()]

    def _is_regular(self, group: Group, mark: Callable[[Place], object] = bool) -> bool:
        """Whether every parent has the members at the same places, so that positions align them."""
        return len({tuple((self._sections[m], mark(m)) for m in run) for run in group.runs}) == 1

    def _is_list(self, group: Group) -> bool:
        if group.is_single:
            return False
        if group.predicates and group.predicates[0].startswith(("[@", "[has-", "[starts-with(@")):
            return True
        return group.test in _LIST_ITEMS and len({_shape(m) for m in group.members}) <= 2

    def _is_in_list(self) -> bool:
        return len(set(self._parents.values())) < len(self._parents)


def _repeats(group: Group) -> bool:
    """Whether some parent has two members whose classes differ in numbers at most."""
    kinds = {(m.parent, _DIGITS.sub("", m.attributes.get("class", ""))) for m in group.members}
    return len(kinds) < len(group.members)


def _shape(place: Place) -> frozenset[str]:
    return frozenset(child.test for child in place.children if child.value is None)
