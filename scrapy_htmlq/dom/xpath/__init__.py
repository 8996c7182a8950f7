"""XPath with lxml's answers, from the engine wherever it gives the same ones."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import turbohtml

from scrapy_htmlq.dom.tree import Tree
from scrapy_htmlq.dom.xpath.errors import XPathError
from scrapy_htmlq.dom.xpath.plan import Plan, plan_for

REGEX_NAMESPACE = "http://exslt.org/regular-expressions"
_NAMESPACES = {"re": REGEX_NAMESPACE, "set": "http://exslt.org/sets"}


def select(tree: Tree, node: turbohtml.Node, expression: str, variables: Mapping[str, Any]) -> Any:
    """Nodes and strings, or a scalar, by the standard's rules alone, as the Node API wants."""
    try:
        return _run(tree, node, plan_for(expression, variables, as_parsel=False), variables)
    except re.error as error:
        raise XPathError.caused_by(error, expression) from None


def _run(tree: Tree, node: turbohtml.Node, plan: Plan, variables: Mapping[str, Any]) -> Any:
    if plan.engine is not None:
        with suppress(ValueError):  # past one of the engine's limits
            if isinstance(node, turbohtml.Document):
                return plan.engine.run_on_root(node, node, variables)
            return plan.engine.run(node, **variables)

    from scrapy_htmlq.dom.xpath.fallback import run_on_copy

    return run_on_copy(tree, node, plan, {"namespaces": _NAMESPACES, **variables})
