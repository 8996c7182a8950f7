"""The MathML that MathJax 3 drew. Set on a server, a formula often comes in no other form."""

from __future__ import annotations

import re
import unicodedata

from turbohtml import Element, Text

from scrapy_htmlq.dom.content.mathml import STRETCHED

_NODE = re.compile(
    "mjx-(m(?:ath|i|n|o|s|text|row|frac|sqrt|root|sub|sup|subsup|under|over|underover"
    "|table|tr|td|phantom))"
)
_GROUPS = ("mjx-texatom", "mjx-mstyle", "mjx-mpadded", "mjx-menclose")
_GLYPH = re.compile(r"\bmjx-c([0-9A-F]{2,5})\b")
_CODE = re.compile("[0-9A-F]{2,5}")
_HEIGHT = re.compile(r"translate\([^,)]*,\s*(-?\d+)")


def drawn_mathml(container: Element) -> Element:
    """From the names and the glyphs' codes in its HTML or SVG."""
    below: dict[Element, list[Element | str]] = {}
    for element in reversed(list(container.iter_elements(include_self=True))):
        content = [*_glyph(element)]
        for child in element:
            if isinstance(child, Element):
                content += below.pop(child)
            elif element.tag in ("mjx-utext", "text"):
                content.append(child.text)
        if tag := _mathml_tag(element):
            content = [_node(tag, content, element)]
        below[element] = [] if element.tag == "mjx-surd" else content
    return _node("math", below[container], container)


def _mathml_tag(element: Element) -> str | None:
    if name := element.attr("data-mml-node"):
        return name if _NODE.fullmatch(f"mjx-{name}") else "mrow"
    found = _NODE.fullmatch(element.tag)
    return found[1] if found else "mrow" if element.tag in _GROUPS else None


def _glyph(element: Element) -> list[Element | str]:
    named = _GLYPH.search(element.attr("class") or "")
    code = named[1] if named else element.attr("data-c") or ""
    if not _CODE.fullmatch(code) or not (glyph := chr(int(code, 16))).isprintable():
        return [" "] if code == "A0" else []
    is_italic = unicodedata.name(glyph, "").startswith(("MATHEMATICAL ITALIC", "PLANCK"))
    return [unicodedata.normalize("NFKC", glyph) if is_italic else glyph]


def _node(tag: str, content: list[Element | str], drawn: Element) -> Element:
    children = [part for part in content if isinstance(part, Element)]
    node = Element(tag, {"transform": drawn.attr("transform")})
    if children:
        node.extend((_from_svg if drawn.tag == "g" else _from_html)(tag, children, drawn))
    else:
        text = "".join([part for part in content if isinstance(part, str)])
        node.append(Text(STRETCHED.get(text[:1], text)))
    if tag == "mfrac" and not drawn.select_one(":scope > rect, :scope > mjx-frac:not([atop])"):
        node.attrs["linethickness"] = "0"
    return node


def _from_svg(tag: str, children: list[Element], drawn: Element) -> list[Element]:
    """The children in MathML's order."""
    if tag in ("msqrt", "mroot"):
        return children[:-1]  # without the radical sign
    if tag in ("msubsup", "munderover"):
        return [children[0], *sorted(children[1:], key=_height)]
    return children


def _height(node: Element) -> int:
    found = _HEIGHT.search(node.attr("transform") or "")
    return int(found[1][:9]) if found else 0


def _from_html(tag: str, children: list[Element], drawn: Element) -> list[Element]:
    """The same for HTML, which has what stands higher first."""
    if drawn.select_one(":scope > mjx-script"):
        return [children[0], *reversed(children[1:])]
    if tag == "munderover":  # the upper limit, and the rest as an munder
        return [*children[-1].select(":scope > *"), *children[:-1]]
    return children[::-1] if tag in ("mover", "mroot") else children
