"""The formulas of a page as TeX, each once, though KaTeX and MathJax write several forms of it."""

from __future__ import annotations

import re
from typing import NamedTuple

from turbohtml import Element, Node, Text

from scrapy_htmlq.dom.content.katex import drawn_tex
from scrapy_htmlq.dom.content.mathjax import drawn_mathml
from scrapy_htmlq.dom.content.mathml import tex_of

# What holds all the forms of one formula: KaTeX's, MathJax's, MediaWiki's and GitHub's.
_RENDERING = """.katex, mjx-container, .MathJax, .MathJax_CHTML, .MathJax_SVG,
    .mwe-math-element, math-renderer"""
_DISPLAYED = ".katex-display, mjx-container[display=true], math[display=block]"
# The places where Sphinx, Pandoc, MkDocs and GitHub leave TeX for a script, and KaTeX's own.
_HOLDERS = ".math, .arithmatex, math-renderer, span.katex"
_SOURCES = ("math", "mjx-container", "script")
MAY_BE_FORMULA = f"{_HOLDERS}, math, mjx-container, script[type^=math i]"
_BARE_DISPLAYED = ".math:is(.display, .math-display)"
_BARE = f".math:is(.inline, .math-inline), {_BARE_DISPLAYED}"
_DELIMITED = re.compile(
    r"\\\((.*)\\\)|\\\[(.*)\\\]|\$\$(.*)\$\$|\$`(.*)`\$|\$(.*)\$|(\\begin\{.*\})", re.DOTALL
)
_DISPLAY_OPENINGS = ("\\[", "$$", "\\begin")
# Each ends at the next delimiter of its kind, so that no text is searched twice.
_IN_PROSE = re.compile(
    r"""\\(?<!\\\\)(?: \( (?:[^\\\0]|\\[^()\0])++ \\\) | \[ (?:[^\\\0]|\\[^][\0])++ \\\] )
    | \$\$ [^$\0]++ \$\$""",
    re.VERBOSE,
)
_CLOSING = re.compile(r"\\[])]")
_COMMAND = re.compile(r"\\[a-zA-Z]{2}")
_NO_PROSE = f"code, kbd, pre, samp, script, style, textarea, tt, math, {_HOLDERS}"
_COMMENT = re.compile(r"(\\.)|%[^\n]*+\n", re.DOTALL)


class Formula(NamedTuple):
    """What is written for one formula."""

    tex: str
    is_displayed: bool = False  # on a line of its own


def formulas(root: Node) -> dict[Node, Formula]:
    """What stands for each node that shows a formula. A second form of one has no TeX."""
    found: dict[Node, Formula] = {}
    inner: set[Element] = set()
    marked = root.select(MAY_BE_FORMULA)
    if isinstance(root, Element) and root.matches(MAY_BE_FORMULA):
        marked.insert(0, root)
    for holder in (one for one in marked if one.tag not in _SOURCES):
        if not holder.matches(".katex"):
            found |= _unset(holder)
        elif holder not in inner and (drawing := holder.select_one(":scope > .katex-html")):
            inner.update(holder.select(".katex"))
            if not holder.select_one("math"):
                found[holder] = _formula(drawn_tex(drawing), bool(holder.closest(_DISPLAYED)))
    for element in (one for one in marked if one.tag in _SOURCES):
        if element.tag == "script":
            found |= _from_script(element)
        elif element in inner:
            continue
        elif element.tag == "mjx-container":
            source = element.select_one("[data-latex]")
            tex = source and source.attr("data-latex")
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


def formulas_in_prose(root: Node, text: str) -> dict[Node, list[str | Formula]]:
    """The texts that have TeX for MathJax to find, in pieces. `text` is all of the root's.

    Other text can have the same delimiters, so they count only if some hold a command.
    """
    may_have_any = "\\" in text and (_CLOSING.search(text) or ("$" in text and "$$" in text))
    if not (may_have_any and _has_command("\0".join(root.strings))):
        return {}
    texts = [
        node
        for node in root.descendants
        if type(node) is Text
        and _IN_PROSE.search(node.data)
        and not (node.parent and node.parent.closest(_NO_PROSE))
    ]
    if not any(_has_command(node.data) for node in texts):
        return {}
    return {node: _in_pieces(node.data) for node in texts}


def _has_command(text: str) -> bool:
    return any(map(_COMMAND.search, _IN_PROSE.findall(text)))


def _in_pieces(text: str) -> list[str | Formula]:
    first, *others = _IN_PROSE.split(text)
    pieces: list[str | Formula] = [first]
    for source, after in zip(_IN_PROSE.findall(text), others, strict=True):
        pieces += _delimited(source) or source, after
    return pieces


def _unset(holder: Node) -> dict[Node, Formula]:
    found: dict[Node, Formula] = {}
    for node in holder:
        if type(node) is not Text:
            continue
        if formula := _delimited(node.data.strip()):
            found[node] = formula
        elif len(holder) == 1 and holder.matches(_BARE):
            found[node] = _formula(node.data, holder.matches(_BARE_DISPLAYED))
    return found


def _delimited(text: str) -> Formula | None:
    source = _DELIMITED.fullmatch(text)
    return source and _formula(source[source.lastindex or 0], text.startswith(_DISPLAY_OPENINGS))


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
