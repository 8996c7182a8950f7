"""Run a see-through query. The engine's elements and lxml's have the same `xpath` method."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

import turbohtml

from scrapy_htmlq.dom.xpath.analysis import IS_IMPLIED, ROW_STEPS
from scrapy_htmlq.dom.xpath.plan import REGEX_FUNCTIONS
from scrapy_htmlq.dom.xpath.rows import PLAIN_CONTEXTS, RowQuery, RowSteps


class ImpliedElements:
    """The implied `tbody` elements and their kin in one tree, and the elements around them."""

    def __init__(self, elements: Iterable[Any]) -> None:
        self.parent_of = {element: parent for element in elements for parent in element.xpath("..")}
        self.parents = set(self.parent_of.values())
        # The elements whose siblings change once the implied ones are gone.
        self.siblings = {child for parent in self.parents for child in parent.xpath("*")}
        self._have_siblings = False
        for section in self.parent_of:
            if section.xpath("boolean(preceding-sibling::*[1] | following-sibling::*[1])"):
                self.siblings.update(section.xpath("*"))
                self._have_siblings = True
        self.ancestors: set[Any] = set()
        for element in self.parents:
            while element is not None and element not in self.ancestors:
                self.ancestors.add(element)
                element = next(iter(element.xpath("parent::*")), None)

    def matter_to(self, query: RowQuery, context: Any) -> bool:
        if query.only_goes_sideways:
            return self._have_siblings
        return context in self.ancestors if query.stays_inside else bool(self.parents)


class RowEvaluation:
    """One run of a query, which answers the functions that its text calls."""

    def __init__(
        self, query: RowQuery, implied: ImpliedElements, xpath: Callable[..., Any]
    ) -> None:
        self._query = query
        self._implied = implied
        self._xpath = xpath

    def run(self, context: Any) -> Any:
        token = _running.set(self)
        try:
            return self._xpath(context, self._query.text)
        finally:
            _running.reset(token)

    def is_implied(self, element: Any) -> bool:
        return element in self._implied.parent_of

    def take_steps(self, contexts: list[Any], number: int) -> list[Any]:
        steps = self._query.steps[number]
        if len(contexts) == 1 and (found := self._nearest(steps, contexts[0])):
            return found
        seeing, plain = self._split(steps, contexts)
        parts = [self._xpath(context, steps.see_through) for context in seeing]
        if plain and steps.as_written:
            parts.append(self._xpath(plain[0], steps.as_written, **{PLAIN_CONTEXTS.name: plain}))
        if len(parts) == 1:
            return list(parts[0])
        found = list(dict.fromkeys(element for part in parts for element in part))
        return found and list(found[0].xpath("$found/self::*", found=found))  # in document order

    def _nearest(self, steps: RowSteps, context: Any) -> list[Any]:
        """The row that a step asks for, if it is found within one section."""
        if steps.nearest is None or not isinstance(context, turbohtml.Element):
            return []
        if not steps.goes_sideways and context in self._implied.parents:
            first = context.find(["tr", "tbody"], axis=turbohtml.Axis.CHILDREN)
            return steps.nearest(first) if first and first in self._implied.parent_of else []
        return steps.nearest(context)

    def _split(self, steps: RowSteps, contexts: list[Any]) -> tuple[list[Any], list[Any]]:
        """The contexts that see through, and those that take the steps as written."""
        if steps.as_written is None:
            return contexts, []
        implied = self._implied
        if steps.goes_sideways:
            near = implied.siblings
        else:
            near = implied.parents
            # A table speaks for its implied sections, or rows would be counted in two ways at once.
            present = set(contexts)
            contexts = [node for node in contexts if implied.parent_of.get(node) not in present]
        seeing = [node for node in contexts if node in near]
        return seeing, [node for node in contexts if node not in near]


# Compiled expressions serve every tree, so their functions look up the run that they belong to.
_running: ContextVar[RowEvaluation] = ContextVar("row evaluation")
ROW_FUNCTIONS: dict[tuple[str | None, str], Any] = {
    (None, IS_IMPLIED): lambda call: _running.get().is_implied(call.context_node),
    (None, ROW_STEPS): lambda _, contexts, number: _running.get().take_steps(contexts, int(number)),
}


def run_on_engine(context: turbohtml.Node, text: str, /, **variables: Any) -> Any:
    return _compiled(text)(context, **variables)


@lru_cache(maxsize=4096)
def _compiled(text: str) -> turbohtml.XPath:
    return turbohtml.XPath(text, extensions=REGEX_FUNCTIONS | ROW_FUNCTIONS)
