"""What is left of several pages once their template is taken away."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from scrapy_htmlq.dom import Node
from scrapy_htmlq.induction.untemplating.alignment import Siblings
from scrapy_htmlq.induction.untemplating.groups import Group, Positions, other_than
from scrapy_htmlq.induction.untemplating.outline import ANY_ATTRIBUTE, ANY_ELEMENT, Outline, Place
from scrapy_htmlq.induction.untemplating.paths import Step, suffix_lengths
from scrapy_htmlq.induction.untemplating.traits import Describer
from scrapy_htmlq.induction.wrappers.wrapper import node_of
from scrapy_htmlq.scrapers.scraper import Response

Value = str | list[str] | None
Pattern = str | re.Pattern[str]

_INDIRECT = re.compile(r"\[(?:not\(|following-)")
_BY_POSITION = re.compile(r"\[\d+\]")
_LISTED = re.compile(r"\[(?:@|has-class|starts-with\(normalize|normalize-space\(\S*\)=)")


def untemplate(
    nodes: Iterable[Node | Response],
    strict: bool = False,
    shrink: bool = True,
    *,
    partial: bool = False,
    unmangle: Pattern | Iterable[Pattern] = (),
) -> dict[str, list[Value]]:
    """What differs between pages of one template, as {path: [each page's value]}.

    A value is a str, or a list of them where the path selects several on any page. `partial`
    adds the paths that some pages lack, with None for those pages. `unmangle` is the regular
    expressions for the parts of ids and classes to ignore.
    """
    if isinstance(nodes, Node | str | bytes):
        raise TypeError("untemplate takes a list of two or more Nodes")
    pages = Outline.read(map(node_of, nodes))
    if len(pages) < 2:
        raise ValueError(f"untemplate needs two or more pages, and got {len(pages)}")
    patterns = [unmangle] if isinstance(unmangle, str | re.Pattern) else unmangle
    places = [place for page in pages for place in page.places]
    describer = Describer(places, [re.compile(pattern) for pattern in patterns])
    template = _Template(pages, describer, strict)

    page_of = {place: number for number, page in enumerate(pages) for place in page.scope}
    found: dict[Step, list[list[str]]] = {}
    for step, members in template.fields:
        values: list[list[str]] = [[] for _ in pages]
        for place in members:
            if place in page_of and (place.is_attribute or (place.value or "").strip()):
                values[page_of[place]].append(place.value or "")
        if _differ(values, step.test, describer) if all(values) else partial and any(values):
            found[step] = values
    lengths = {}
    if shrink:
        _list_forms(pages, describer, template.step_of.values())
        lengths = suffix_lengths(found, pages, template.step_of)
    return {step.path(lengths.get(step)): _shaped(values) for step, values in found.items()}


def _differ(values: list[list[str]], test: str, describer: Describer) -> bool:
    plain = describer.unmangled if test in ("@id", "@class") else lambda v: " ".join(v.split())
    runs = {tuple(map(plain, run)) for run in values}
    if test == "@class":  # odd and even rows
        return len(set(map(frozenset, runs))) > 1
    # What every row of a list repeats is template, however many rows there are.
    return len(runs) > 1 and len({value for run in runs for value in run}) > 1


def _shaped(values: list[list[str]]) -> list[Value]:
    is_list = any(len(run) > 1 for run in values)
    return [(run if is_list else run[0]) if run else None for run in values]


class _Template:
    """The pages laid over each other. `fields` has their texts and attributes, in page order."""

    def __init__(self, pages: Sequence[Outline], describer: Describer, strict: bool) -> None:
        self._describer, self._strict = describer, strict
        self.fields: list[tuple[Step, list[Place]]] = []
        self.step_of: dict[Place, Step] = {}
        pending = [self._children(None, {page.root: n for n, page in enumerate(pages)})]
        while pending:
            for step, members in pending[-1]:
                self.step_of.update(dict.fromkeys(members, step))
                if next(iter(members)).value is None:
                    pending.append(self._children(step, members))
                    break
                self.fields.append((step, list(members)))
            else:
                pending.pop()

    def _children(
        self, above: Step | None, parents: Mapping[Place, int]
    ) -> Iterator[tuple[Step, dict[Place, int]]]:
        """Each step down from corresponding parents, with its places and their page numbers."""
        for group in _attribute_groups(parents):
            if not (above and above.form.startswith(f"{above.test}[{group.test}=")):
                yield Step(above, group.test, group.step, group.test), _paged(group, parents)
        positions = Positions(parents)
        for group in sorted(Siblings(parents, self._describer).groups(), key=positions.order):
            text = group.step
            # A step that only says what its places are not says less than a position.
            if self._strict or any(map(_INDIRECT.match, group.predicates)):
                text = positions.step(group, from_end=self._strict) or text
            yield Step(above, group.test, text, _form(group, text)), _paged(group, parents)


def _paged(group: Group, parents: Mapping[Place, int]) -> dict[Place, int]:
    return {place: parents[place.parent] for place in group.members if place.parent}


def _form(group: Group, text: str) -> str:
    """The start of a step, as far as `_list_forms` knows it."""
    if group.test == ANY_ELEMENT:
        return ANY_ELEMENT
    if _BY_POSITION.fullmatch(text, len(group.test)):
        return text
    if text == group.step and group.predicates and _LISTED.match(group.predicates[0]):
        return group.test + group.predicates[0]
    return group.test


def _list_forms(pages: Sequence[Outline], describer: Describer, steps: Iterable[Step]) -> None:
    labelled = {step.test for step in steps if "normalize-space(" in step.form}
    for parent in (place for page in pages for place in (page.root, *page.places)):
        counts: dict[str, int] = {}
        for place in parent.children:
            test = place.test
            counts[test] = position = counts.get(test, 0) + 1
            predicates = ["", f"[{position}]", *describer.attributes(place)]
            if test in labelled:
                predicates += describer.labels(place)
            wildcard = ANY_ELEMENT if place.value is None else ANY_ATTRIBUTE
            place.forms = list({wildcard, *(test + predicate for predicate in predicates)})


def _attribute_groups(parents: Iterable[Place]) -> Iterator[Group]:
    by_test = defaultdict(list)
    for parent in parents:
        for attribute in parent.children[: len(parent.attributes)]:
            by_test[attribute.test].append(attribute)
    unnamed = by_test.pop(ANY_ATTRIBUTE, None)
    for test, members in by_test.items():
        yield Group(test, (), members)
    if unnamed:
        names = [members[0].name[1:] for members in by_test.values()]
        yield Group(ANY_ATTRIBUTE, tuple(map(other_than, names)), unnamed)
