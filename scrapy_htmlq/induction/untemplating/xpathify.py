"""A page flattened into (XPath, value) pairs."""

from __future__ import annotations

from collections.abc import Iterator

from scrapy_htmlq.dom import Node
from scrapy_htmlq.induction.untemplating.outline import ANY_ATTRIBUTE, ANY_ELEMENT, Outline, Place
from scrapy_htmlq.induction.untemplating.paths import MAX_STEPS, Step, suffix_lengths
from scrapy_htmlq.induction.wrappers.wrapper import node_of
from scrapy_htmlq.scrapers.scraper import Response

WEIGHTS = {
    "title": 15,
    **{f"h{level}": 11 - level for level in range(1, 7)},
    "center": 3,
    **dict.fromkeys(("b", "strong"), 2),
    **dict.fromkeys(("a", "em", "u"), 1),
    **dict.fromkeys(("blockquote", "code", "kbd", "pre", "samp", "sub", "sup"), -1),
}


def xpathify(
    node: Node | Response, strict: bool = False, shrink: bool = True
) -> list[tuple[str, str]]:
    """Each non-blank text and each attribute in `node`, with the path that selects it alone.

    `strict` paths use tags and positions only. Otherwise a step also uses a telling attribute,
    which is then not listed as a value. `shrink` keeps a path's shortest unique `//` suffix.
    """
    return [(path, value) for path, _, value in weighed_pairs(node_of(node), strict, shrink)]


def weighed_pairs(node: Node, strict: bool, shrink: bool) -> Iterator[tuple[str, int, str]]:
    """The same as (path, weight, value): the weight is the sum of the enclosing tags' WEIGHTS."""
    [page] = Outline.read([node])
    step_of = _steps(page, strict)
    ends = [(p, p.value) for p in page.scope if p.value is not None and p in step_of]
    lengths = suffix_lengths((step_of[p] for p, _ in ends), [page], step_of) if shrink else {}
    weights = _weights(page)
    numbers = {element: number for number, element in enumerate(weights)}
    for place, value in ends:
        step = step_of[place]
        if step in lengths or step.depth <= MAX_STEPS:
            path = step.path(lengths.get(step))
        else:
            path = f"/descendant::*[{numbers[place.parent]}]/{step.text}"
        yield path, weights[place.parent], value


def _steps(page: Outline, strict: bool) -> dict[Place, Step]:
    """The step to each element and to each value that is to be listed."""
    step_of: dict[Place, Step] = {}
    in_step: dict[Place, str] = {}  # the attribute that an element's own step shows
    wildcards = {place.test for place in page.places} & {ANY_ELEMENT, ANY_ATTRIBUTE}
    for parent in (page.root, *page.places):
        counts: dict[str, int] = {}
        chosen = []
        for place in parent.children:
            best = test = place.test
            selections = [test]
            if place.attributes and not strict and test != ANY_ELEMENT:
                for name, predicate in place.telling().items():
                    selections.append(test + predicate)
                    if best is test:
                        best, in_step[place] = selections[-1], f"@{name}"
            if wildcards and not place.is_text and test not in wildcards:
                selections.append(ANY_ELEMENT if place.value is None else ANY_ATTRIBUTE)
            forms = selections.copy()
            for selection in selections:
                counts[selection] = position = counts.get(selection, 0) + 1
                forms.append(f"{selection}[{position}]")
            place.forms = forms
            chosen.append((place, best, counts[best]))
        above, shown = step_of.get(parent), in_step.get(parent)
        for place, best, position in chosen:
            if place.name != shown and not (place.is_text and not (place.value or "").strip()):
                text = best if counts[best] == 1 else f"{best}[{position}]"
                step_of[place] = Step(above, place.test, text, text)
    return step_of


def _weights(page: Outline) -> dict[Place | None, int]:
    """That of the root and of each element, in document order."""
    weights: dict[Place | None, int] = {page.root: 0}
    for place in page.places:
        if place.value is None and place.parent:
            # The title of a drawing is only a tooltip.
            is_tooltip = place.name == "title" and place.parent.name not in ("head", "body")
            own = 0 if is_tooltip else WEIGHTS.get(place.name, 0)
            weights[place] = weights[place.parent] + own
    return weights
