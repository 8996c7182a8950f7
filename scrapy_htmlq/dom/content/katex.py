"""The formula that KaTeX drew. Told to write HTML alone, it leaves no other form.

It stacks the parts of a fraction or the like as levels, each with a strut, from the bottom up.
"""

from __future__ import annotations

import re
from collections import defaultdict

from turbohtml import Element, Text

from scrapy_htmlq.dom.content.mathml import STRETCHED, tex_of

_VARIANTS = {
    "mathbb": "double-struck",
    "mathbf": "bold",
    "mathcal": "script",
    "mathfrak": "fraktur",
    "mathscr": "script",
}
_NEW_LINE = "⏎"  # MathML has none that becomes TeX
# A slash is laid over a relation to negate it. One of them is a private glyph of KaTeX's fonts.
_MEANINGS = {"\ue020=": "≠", "\ue020": r"\not ", "∈/": "∉", _NEW_LINE: r" \\ "}
_BETWEEN_DIGITS = re.compile(r"(?<=\d) (?=\d)")  # each digit of a number may be a box of its own
_LENGTH = re.compile(r"(?:top|height):\s*(-?\d+(?:\.\d+)?)em")


def drawn_tex(drawing: Element) -> str:
    below: dict[Element, list[Element]] = {}
    for element in reversed(list(drawing.iter_elements(include_self=True))):
        names = {name.removeprefix("katex-") for name in (element.attr("class") or "").split()}
        content: list[Element] = []
        for child in element:
            if not isinstance(child, Element):
                content += _tokens(child.text.replace("\u200b", ""), names, element)
            elif child.has_class("msupsub") and child.next_sibling is None:
                content = [_with_scripts(_node("mrow", *content), below.pop(child), child)]
            else:
                content += below.pop(child)
        below[element] = _arranged(content, names, element)
    tex = _BETWEEN_DIGITS.sub("", tex_of(_node("math", *below[drawing])))
    for drawn, meant in _MEANINGS.items():
        tex = tex.replace(drawn, meant)
    return tex


def _node(tag: str, *children: Element | Text, **attributes: str) -> Element:
    return Element(tag, attributes, children=list(children))


def _tokens(text: str, names: set[str], holder: Element) -> list[Element]:
    if not text.strip(" \t\n"):
        return []
    if isinstance(holder.parent, Element) and holder.parent.has_class("text"):
        return [_node("mtext", Text(text))]
    variant = next((_VARIANTS[name] for name in _VARIANTS if name in names), "")
    is_italic = not names.isdisjoint(("mathnormal", "mathdefault", "mathit"))
    symbols = list(text) if is_italic else [text]  # italic letters are variables, and no word
    return [_node("mi", Text(symbol), mathvariant=variant) for symbol in symbols]


def _with_scripts(base: Element, levels: list[Element], drawn: Element) -> Element:
    if len(levels) != 1:
        return _node("msubsup", base, *levels)
    reaches_below = drawn.select_one(":scope > .vlist-t2")
    return _node("msub" if reaches_below else "msup", base, *levels)


def _arranged(content: list[Element], names: set[str], drawn: Element) -> list[Element]:
    """What an element makes of the MathML of its children."""
    if "color:transparent" in (drawn.attr("style") or ""):  # a phantom
        return []
    if strut := drawn.select_one(":scope > .pstrut"):
        is_small = drawn.select_one(":scope > [class*=reset-size]")
        place = f"{_length(drawn) + _length(strut):.2f}"
        return [_node("mrow", *content, place=place, size="small" if is_small else "")]
    if "mop" in names and content and type(drawn[0]) is Text:  # "log" is cut where it is kerned
        return [_node("mi", Text(drawn.text))]
    if "delimsizing" in names and (top := drawn.text.strip("\u200b")[-1:]) in STRETCHED:
        return [_node("mo", Text(STRETCHED[top]))]
    if "newline" in names:
        return [_node("mo", Text(_NEW_LINE))]
    if "overlay" in names and not content:
        return [_node("mo", Text("→"))]
    if "overline-line" in names:
        return [_node("mo", Text("¯"))]
    if any(name.startswith("col-align-") for name in names):
        return [_node("mtd", *content)]
    if "mtable" in names:
        return [_table(content)]
    return _stacked(content, names) if len(content) > 1 else content


def _stacked(levels: list[Element], names: set[str]) -> list[Element]:
    first, second, *others = levels
    if "mfrac" in names:  # the bar is a level too
        return [_node("mfrac", levels[-1], first, linethickness="1" if others else "0")]
    if "sqrt" in names:  # and so is the radical sign, after any index and the radicand
        return [_node("mroot", second, first) if others else _node("msqrt", first)]
    if names.isdisjoint(("accent", "mover", "munder", "op-limits", "overline")):
        return levels
    if first.attr("size"):
        return [_node("munderover" if others else "munder", second, first, *others)]
    return [_node("mover", first, second)] if len(first) else levels


def _table(columns: list[Element]) -> Element:
    """A column has its cells from the top down, and none for a row that ends before it."""
    rows: defaultdict[str | None, list[Element]] = defaultdict(list)
    for column in columns:
        for cell in column.select(":scope > mrow"):
            rows[cell.attr("place")].append(cell)
    return _node("mtable", *[_node("mtr", *cells) for cells in rows.values()])


def _length(element: Element) -> float:
    found = _LENGTH.search(element.attr("style") or "")
    return float(found[1]) if found else 0
