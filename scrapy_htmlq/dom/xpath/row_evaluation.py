"""Run a see-through query. The engine's elements and lxml's have the same `xpath` method."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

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
        for section in self.parent_of:
            if section.xpath("boolean(preceding-sibling::*[1] | following-sibling::*[1])"):
                self.siblings.update(section.xpath("*"))
        self.ancestors: set[Any] = set()
        for element in self.parents:
            while element is not None and element not in self.ancestors:
                self.ancestors.add(element)
                element = next(iter(element.xpath("parent::*")), None)

    def matter_to(self, query: RowQuery, context: Any) -> bool:
        return context in self.ancestors if query.stays_inside else bool(self.parents)


class RowEvaluation:
    """One run of a query, with the functions that its text calls."""

    def __init__(
        self, query: RowQuery, implied: ImpliedElements, xpath: Callable[..., Any]
    ) -> None:
        self._query = query
        self._implied = implied
        self._xpath = xpath

    def run(self, context: Any) -> Any:
        return self._evaluate(self._query.text, context)

    def _evaluate(self, text: str, context: Any, **variables: Any) -> Any:
        functions = {(None, IS_IMPLIED): self._is_implied, (None, ROW_STEPS): self._row_steps}
        return self._xpath(context, text, extensions=REGEX_FUNCTIONS | functions, **variables)

    def _is_implied(self, call: Any) -> bool:
        return call.context_node in self._implied.parent_of

    def _row_steps(self, _call: Any, contexts: list[Any], number: float) -> list[Any]:
        steps = self._query.steps[int(number)]
        seeing, plain = self._split(steps, contexts)
        parts = [self._evaluate(steps.see_through, context) for context in seeing]
        if plain and steps.as_written:
            parts.append(self._evaluate(steps.as_written, plain[0], **{PLAIN_CONTEXTS.name: plain}))
        found = list(dict.fromkeys(element for part in parts for element in part))
        if len(parts) > 1 and found:
            return list(found[0].xpath("$found/self::*", found=found))  # in document order
        return found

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
