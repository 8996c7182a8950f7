"""Paths written from their steps: whole, or as their shortest unique suffix."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from scrapy_htmlq.induction.untemplating.outline import Outline, Place

# lxml refuses a path of about 5,000 steps.
MAX_STEPS = 4_500

_ROWS = ("tr", "col")
_ROW_GROUPS = ("tbody", "thead", "tfoot", "colgroup")
# How many places the search may look at, for each place of the page and each step that it writes.
_EFFORT = 32


class Step:
    """The last step of a path. From its parent's places it selects its own and no others.

    `form` is one of the `forms` of every place that the step could select anywhere.
    """

    __slots__ = ("depth", "form", "parent", "test", "text")

    def __init__(self, parent: Step | None, test: str, text: str, form: str) -> None:
        self.parent, self.test, self.text, self.form = parent, test, text, form
        self.depth: int = parent.depth + 1 if parent else 1

    def path(self, length: int | None = None) -> str:
        """The path from the root, or its last `length` steps after `//`."""
        steps = [self]
        while len(steps) != length and (parent := steps[-1].parent):
            steps.append(parent)
        return ("//" if length else "/") + "/".join(step.text for step in reversed(steps))


# Paths that end alike: each as its last step and the step reached, and the places reached.
_Search = tuple[list[tuple[Step, Step]], Iterable[Place]]


def suffix_lengths(
    ends: Iterable[Step], pages: Sequence[Outline], step_of: Mapping[Place, Step]
) -> dict[Step, int]:
    """How many steps each path needs after `//`. Paths that need the root are left out.

    All paths grow backwards together, each beside the places that its suffix still selects, so
    those that end alike share the work. A page that would cost far more than its output, such as
    thousands of levels that differ only at the top, ends the search and leaves the rest whole.
    """
    lengths: dict[Step, int] = {}
    places = [place for page in pages for place in page.places]
    has_implied_groups = any(page.implied for page in pages)
    merges_rows = any(page.merges_rows() for page in pages)
    allowance = _EFFORT * len(places)
    searches: list[_Search] = [([(end, end) for end in ends], places)]
    length = 0
    while searches and allowance > 0 and length < MAX_STEPS:
        length += 1
        unfinished: list[_Search] = []
        for search in searches:
            for paths, selected in _narrow(search):
                allowance += _EFFORT * len(paths) - len(selected)
                step = paths[0][1]
                longer, may_start = [(end, s.parent) for end, s in paths if s.parent], True
                if step.test in _ROWS and has_implied_groups:
                    # response.xpath() sees through implied row groups on a step to rows.
                    may_start = not merges_rows or all(s.text == s.test for _, s in paths)
                    longer = [(end, group) for end, group in longer if group.test in _ROW_GROUPS]
                if may_start and all(step_of.get(place) is step for place in selected):
                    lengths.update((end, length) for end, _ in paths)
                elif longer:
                    unfinished.append((longer, {p.parent for p in selected if p.parent}))
        searches = unfinished
    return lengths


def _narrow(search: _Search) -> list[tuple[list[tuple[Step, Step]], list[Place]]]:
    """Divide the paths by their next step, each with the places that this step selects."""
    paths, places = search
    by_form = defaultdict(list)
    for path in paths:
        by_form[path[1].form].append(path)
    selected: dict[str, list[Place]] = {form: [] for form in by_form}
    for place in places:
        for form in place.forms:
            if form in selected:
                selected[form].append(place)
    return [(by_form[form], selected[form]) for form in by_form]
