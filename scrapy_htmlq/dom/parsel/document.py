"""A document as Scrapy's selectors see it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from time import perf_counter
from typing import Any

import turbohtml

from scrapy_htmlq.dom.building import take_out
from scrapy_htmlq.dom.node import Node
from scrapy_htmlq.dom.pace import SLOW_CALL_SECONDS
from scrapy_htmlq.dom.parsel.forms import tie_fields_to_forms
from scrapy_htmlq.dom.parsel.lxml_copy import LxmlCopy
from scrapy_htmlq.dom.parsel.serializing import engine_markup, lxml_markup
from scrapy_htmlq.dom.xpath import REGEX_NAMESPACE
from scrapy_htmlq.dom.xpath.fallback import run_on_copy, run_on_lxml
from scrapy_htmlq.dom.xpath.plan import PAST_LIMITS, EngineQuery, Plan
from scrapy_htmlq.dom.xpath.row_evaluation import ImpliedElements, RowEvaluation, run_on_engine


class SelectorDocument:
    """Answers parsel's questions about the nodes of one tree, which callers hold as they are.

    Once a node has been handed out as an lxml element, its owner can change it unseen. From then
    on that copy answers every query, and the nodes that come back are lxml's.
    """

    __slots__ = (
        "_handed_out",
        "_has_dropped",
        "_implied",
        "_source",
        "_tree",
        "document",
        "is_untouched",
        "root",
    )

    def __init__(self, document: Node, source: str) -> None:
        self._tree = document._tree
        self._source = source
        self._handed_out: LxmlCopy | None = None
        self._has_dropped = False
        # Nothing is handed out or dropped, so a plan's shortcut may be taken.
        self.is_untouched = True
        self._implied: ImpliedElements | None = None
        self.document = self._tree.root
        self.root: Any = self.document.select_one("html")

    def xpath(
        self, node: Any, plan: Plan, namespaces: Mapping[str, str], variables: Mapping[str, Any]
    ) -> Any:
        if self._handed_out is not None:
            options = {"namespaces": namespaces, **variables}
            return run_on_lxml(self._handed_out, self.as_lxml(node), plan, options)
        query, tree = plan.engine, self._tree
        if (
            query is not None
            and (not (query.uses_regex or self._has_dropped) or self._fits(query, node, namespaces))
            and not (tree.paces and tree.is_too_slow(query))
        ):
            start = perf_counter()
            try:
                if query.rows is not None and self._implied_elements().matter_to(query.rows, node):
                    run = partial(run_on_engine, **variables) if variables else run_on_engine
                    found = RowEvaluation(query.rows, self._implied_elements(), run).run(node)
                elif node is self.root:
                    found = query.run_on_root(node, self.document, **variables)
                else:
                    found = query.run(node, **variables) if variables else query.run(node)
            except PAST_LIMITS:
                pass
            else:
                if query.may_fall_behind and (spent := perf_counter() - start) > SLOW_CALL_SECONDS:
                    tree.note_slow_call(query, spent)
                return found
        return run_on_copy(tree, node, plan, {"namespaces": namespaces, **variables})

    def _fits(self, query: EngineQuery, node: Any, namespaces: Mapping[str, str]) -> bool:
        if query.uses_regex and namespaces.get("re") != REGEX_NAMESPACE:
            return False
        # From a dropped element, "/" is still the document to lxml but not to the engine.
        return not (query.is_absolute and self._has_dropped) or self.document in node.ancestors

    def _implied_elements(self) -> ImpliedElements:
        if self._implied is None:
            self._implied = ImpliedElements(self._tree.implied_elements())
        return self._implied

    def as_lxml(self, node: Any) -> Any:
        if self._handed_out is None:
            # The tree's own copy has to stay unchanged, so it will make another if it needs one.
            self._handed_out = self._tree.copies.pop(LxmlCopy, None) or LxmlCopy(self._tree)
            self.is_untouched = False
            tie_fields_to_forms(self._handed_out.root, self._source)
        return self._handed_out.copy_of(node) if isinstance(node, turbohtml.Node) else node

    def as_node(self, node: Any) -> Node | None:
        """The Node for a node of the tree or of its copy; None for one added through lxml."""
        if self._handed_out is not None and not isinstance(node, turbohtml.Node):
            node = self._handed_out.original_of(node)
        return None if node is None else Node(node, self._tree)

    def is_handed_out(self) -> bool:
        """Whether anyone has been given a node as an lxml element."""
        return self._handed_out is not None

    def is_edited(self) -> bool:
        return self._has_dropped or self.is_changed_through_lxml()

    def is_changed_through_lxml(self) -> bool:
        copy = self._handed_out
        return copy is not None and lxml_markup(copy.root) != engine_markup(self.root)

    def markup(self, node: Any) -> str:
        return engine_markup(node) if self._handed_out is None else lxml_markup(self.as_lxml(node))

    def attributes(self, node: Any) -> dict[str, str]:
        if self._handed_out is None:
            return Node(node, self._tree).attrs()
        return dict(self.as_lxml(node).items())

    def leading_text(self, node: Any) -> str | None:
        """What lxml calls a node's `text`."""
        if self._handed_out is not None:
            return self.as_lxml(node).text  # type: ignore[no-any-return]
        if not isinstance(node, turbohtml.Element):
            return Node(node, self._tree).text()
        first = next(iter(node), None)
        return first.data if isinstance(first, turbohtml.Text) else None

    def drop(self, node: Any) -> bool:
        """Take a node out of the tree and its copies. False if it has no parent element."""
        original = node
        if self._handed_out is not None:
            copy = self.as_lxml(node)
            if copy.getparent() is None:
                return False
            copy.drop_tree()
            original = self._handed_out.original_of(copy)
        if original is None or not isinstance(original.parent, turbohtml.Element):
            return self._handed_out is not None
        if private := self._tree.copies.get(LxmlCopy):
            try:
                private.copy_of(original).drop_tree()
            except ValueError:  # lxml cannot move text that holds a control character
                del self._tree.copies[LxmlCopy]
        # Both are worked out on first use, and have to be those of the page as it came.
        self._tree.base_url()
        self._tree.implied_elements()
        take_out(original)
        self._has_dropped, self.is_untouched = True, False
        return True
