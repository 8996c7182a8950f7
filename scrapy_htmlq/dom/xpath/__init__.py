"""XPath with lxml's answers, from the engine wherever it gives the same ones."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from time import perf_counter
from typing import Any

import turbohtml

from scrapy_htmlq.dom.pace import SLOW_CALL_SECONDS
from scrapy_htmlq.dom.tree import Tree
from scrapy_htmlq.dom.xpath.plan import PAST_LIMITS, plan_for

REGEX_NAMESPACE = "http://exslt.org/regular-expressions"
_NAMESPACES = {"re": REGEX_NAMESPACE, "set": "http://exslt.org/sets"}


def select(tree: Tree, node: turbohtml.Node, expression: str, variables: Mapping[str, Any]) -> Any:
    """Nodes and strings, or a scalar, by the standard's rules alone, as the Node API wants."""
    plan = plan_for(expression, variables, as_parsel=False)
    query = plan.engine
    if query is not None and not tree.is_too_slow(query):
        with suppress(*PAST_LIMITS):
            start = perf_counter()
            if isinstance(node, turbohtml.Document):
                found = query.run_on_root(node, node, **variables)
            else:
                found = query.run(node, **variables)
            if query.may_fall_behind and (seconds := perf_counter() - start) > SLOW_CALL_SECONDS:
                tree.note_slow_call(query, seconds)
            return found

    from scrapy_htmlq.dom.xpath.fallback import run_on_copy

    return run_on_copy(tree, node, plan, {"namespaces": _NAMESPACES, **variables})
