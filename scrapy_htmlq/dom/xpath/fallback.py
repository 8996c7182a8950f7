"""lxml answers, on a copy of the tree, what the engine cannot answer exactly."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache, partial
from traceback import walk_tb
from typing import Any

import turbohtml
from lxml import etree

from scrapy_htmlq.dom.parsel.lxml_copy import LxmlCopy
from scrapy_htmlq.dom.tree import Tree
from scrapy_htmlq.dom.xpath.errors import XPathError
from scrapy_htmlq.dom.xpath.parser import parse
from scrapy_htmlq.dom.xpath.plan import Plan
from scrapy_htmlq.dom.xpath.rewrite import start_from
from scrapy_htmlq.dom.xpath.row_evaluation import ROW_FUNCTIONS, RowEvaluation
from scrapy_htmlq.dom.xpath.syntax import ROOT, Expr

# lxml passes on whatever a function written in Python raises for its arguments.
_BAD_CALLS = (etree.XPathError, TypeError, ValueError, AssertionError, OverflowError, re.error)
_EVALUATORS = frozenset({"scrapy_htmlq", "lxml", "parsel", "re"})


def run_on_copy(tree: Tree, node: turbohtml.Node, plan: Plan, options: Mapping[str, Any]) -> Any:
    """Answer on the tree's private copy, and give the tree's own nodes back."""
    if LxmlCopy not in tree.copies:
        tree.copies[LxmlCopy] = LxmlCopy(tree)
    copy = tree.copies[LxmlCopy]
    options = {name: _in_copy(copy, value) for name, value in options.items()}
    if isinstance(node, turbohtml.Document):
        found = _xpath(plan, copy.root, _text_from(plan, ROOT), **options)
    elif isinstance(node, turbohtml.Text) and node.parent is not None:
        number = int(node.xpath("count(preceding-sibling::text())"))  # type: ignore[arg-type]
        start = parse(f"text()[{number + 1}]")
        found = _xpath(plan, copy.copy_of(node.parent), _text_from(plan, start), **options)
    else:
        found = run_on_lxml(copy, copy.copy_of(node), plan, options)
    if not isinstance(found, list):
        return found
    return [copy.original_of(item) or item for item in found]


def run_on_lxml(copy: LxmlCopy, element: Any, plan: Plan, options: Mapping[str, Any]) -> Any:
    if not isinstance(element.tag, str):  # a comment
        text = _text_from(plan, parse("$htmlq_self"))
        return _xpath(plan, copy.root, text, htmlq_self=element, **options)
    if plan.rows and copy.implied.matter_to(plan.rows, element):
        xpath = partial(_xpath, plan, **options)
        return RowEvaluation(plan.rows, copy.implied, xpath).run(element)
    return _xpath(plan, element, plan.text, **options)


def _xpath(
    plan: Plan,
    element: Any,
    text: str,
    /,
    namespaces: Mapping[str, str],
    smart_strings: bool = False,
    extensions: Mapping[Any, Any] | None = None,
    **variables: Any,
) -> Any:
    if "has-class" in str(text):
        import parsel  # noqa: F401 (it registers that function, but is slow to import)
    try:
        # A compiled expression cannot be entered twice, as a function of the user's might.
        if plan.engine is not None:
            return _compiled(text, smart_strings, *namespaces.items())(element, **variables)
        functions = {**ROW_FUNCTIONS, **(extensions or {})} if plan.rows else extensions
        # Not element.xpath: a form's also finds the fields that it owns elsewhere.
        return etree._Element.xpath(
            element,
            text,
            namespaces=namespaces,
            extensions=functions,
            smart_strings=smart_strings,
            **variables,
        )
    except _BAD_CALLS as error:
        if _is_from_users_function(error):
            raise
        raise XPathError.caused_by(error, plan.source) from None


def _is_from_users_function(error: Exception) -> bool:
    """Whether it was raised inside a function that the user registered, and so is theirs."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__))
    return not _EVALUATORS.issuperset(module.partition(".")[0] for module in modules)


@lru_cache(maxsize=1024)
def _compiled(text: str, smart_strings: bool, *namespaces: tuple[str, str]) -> Any:
    return etree.XPath(
        text, namespaces=dict(namespaces), extensions=ROW_FUNCTIONS, smart_strings=smart_strings
    )


def _text_from(plan: Plan, context: Expr) -> str:
    return plan.text if plan.expr is None else str(start_from(plan.expr, context))


def _in_copy(copy: LxmlCopy, value: Any) -> Any:
    if isinstance(value, list):
        return [_in_copy(copy, item) for item in value]
    return copy.copy_of(value) if isinstance(value, turbohtml.Node) else value
