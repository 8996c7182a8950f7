"""The formulas of a page as TeX, each once, though KaTeX and MathJax write several forms of it."""

from __future__ import annotations

import re
from typing import NamedTuple

from turbohtml import Element, Node

from scrapy_htmlq.dom.content.mathjax import drawn_mathml
from scrapy_htmlq.dom.content.mathml import tex_of

# What holds all the forms of one formula: KaTeX's, MathJax's and MediaWiki's.
_RENDERING = """.katex, mjx-container, .MathJax, .MathJax_CHTML, .MathJax_SVG,
    .mwe-math-element"""
_DISPLAYED = ".katex-display, mjx-container[display=true], math[display=block]"
# The places where Sphinx, Pandoc and MkDocs leave TeX for a script to set.
_UNSET = ".math, .arithmatex"
_DELIMITED = re.compile(
    r"\\\((?P<inline>.*)\\\)|\\\[(.*)\\\]|\$\$(.*)\$\$|(\\begin\{.*\})", re.DOTALL
)
_COMMENT = re.compile(r"(\\.)|%[^\n]*+\n", re.DOTALL)


class Formula(NamedTuple):
    """What is written for one formula."""

    tex: str
    is_displayed: bool = False  # on a line of its own


def formulas(root: Node) -> dict[Node, Formula]:
    """What stands for each node that shows a formula. A second form of one has no TeX."""
    found: dict[Node, Formula] = {}
    for holder in [root, *root.select(_UNSET)] if root.matches(_UNSET) else root.select(_UNSET):
        for node in holder:
            if not isinstance(node, Element) and (
                source := _DELIMITED.fullmatch(node.text.strip())
            ):
                found[node] = _formula(source[source.lastindex or 0], source["inline"] is None)
    inner: set[Element] = set()
    for element in root.iter_elements(("math", "mjx-container", "script"), include_self=True):
        if element.tag == "script":
            found |= _from_script(element)
        elif element in inner:
            continue
        elif element.tag == "mjx-container":
            marked = element.select_one("[data-latex]")
            tex = marked and marked.attr("data-latex")
            if tex or not element.select_one("math"):
                inner.update(element.iter_elements("mjx-container"))
                tex = tex or tex_of(drawn_mathml(element))
                found[element] = _formula(tex, element.matches(_DISPLAYED))
        else:
            inner.update(element.iter_elements("math"))
            formula = _formula(tex_of(element), element.closest(_DISPLAYED) is not None)
            found[element] = formula
            found.setdefault(element.closest(_RENDERING) or element, formula)
    return found


def _from_script(script: Element) -> dict[Node, Formula]:
    """MathJax 2 keeps the source in a script, and puts a preview and its rendering before that."""
    kind = (script.attr("type") or "").lower()
    if not kind.startswith("math/tex"):
        return {}
    source = script.text.replace("<![CDATA[", "").replace("%]]>", "").replace("]]>", "")
    found: dict[Node, Formula] = {script: _formula(source, "display" in kind)}
    for node in script.previous_siblings:
        if isinstance(node, Element) and node.matches("[class*=MathJax], .MJXc-display"):
            found[node] = Formula("")
        elif isinstance(node, Element) or node.text.strip():
            break
    return found


def _formula(tex: str, is_displayed: bool) -> Formula:
    """On one line, where a comment would swallow the rest."""
    return Formula(" ".join(_COMMENT.sub(r"\1", tex).split()), is_displayed)
