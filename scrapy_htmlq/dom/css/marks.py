"""The tests that the engine lacks or gets wrong, written as tests of marks.

A mark is an attribute that holds a fact about an element. Marks are put on a private copy of the
tree (see `marked_copy`), so the engine still does all the matching.
"""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

import turbohtml

from scrapy_htmlq.dom.css import states
from scrapy_htmlq.dom.css.positions import Position
from scrapy_htmlq.dom.css.tokens import escape

if TYPE_CHECKING:
    from collections.abc import Iterable

# Random, so that no page and no selector can hold it.
PREFIX = f"mark{os.urandom(6).hex()}-"
SCOPE_NUMBER = f"{PREFIX[:-1]}_scope"
NUMBER = f"{PREFIX}number"
SCOPE = f"[{NUMBER}={SCOPE_NUMBER}]"
NOTHING = ":not(*)"

_MARK = re.compile(rf"{PREFIX}(?!position-)([a-z-]+)")
_FOREIGN = f"[{PREFIX}foreign]"
_XLINK = ("actuate", "arcrole", "href", "role", "show", "title", "type")
# On SVG and MathML elements the parser puts these in a namespace: {written name: local name}.
_NAMESPACED = {
    **{f"xlink:{name}": name for name in _XLINK},
    "xml:lang": "lang",
    "xml:space": "space",
    "xmlns": "xmlns",
    "xmlns:xlink": "xlink",
}
_AS_THE_ENGINE_HAS_THEM = (
    *("first-child", "last-child", "only-child", "first-of-type", "last-of-type", "only-of-type"),
    "root",
)
# What no element is until someone uses the page or a script runs.
_NEVER = (
    *("active", "focus", "focus-visible", "focus-within", "hover", "target", "visited"),
    *("autofill", "user-invalid", "user-valid", "current", "future", "past", "host"),
    *("fullscreen", "modal", "picture-in-picture", "popover-open"),
)
PSEUDO_CLASSES = {
    **{name: f":{name}" for name in _AS_THE_ENGINE_HAS_THEM},
    **dict.fromkeys(_NEVER, NOTHING),
    **{name: f"[{PREFIX}{name}]" for name in states.STATES},
    "any-link": f"[{PREFIX}link]",
}


def attribute_test(name: str, comparison: str, *, any_namespace: bool) -> str:
    """The test of an attribute, whose name is in lower case."""
    test = f"[{escape(name)}{comparison}]"
    if name.isascii() and name.isalpha() and _has_mixed_case_spelling(name):
        return f"[{PREFIX}value-of-{name}{comparison}]"
    if name in _NAMESPACED:
        test += f":not({_FOREIGN})"
    for written, local in _NAMESPACED.items():
        if any_namespace and local == name:
            test = f":is({test},[{escape(written)}{comparison}]{_FOREIGN})"
    return test


def language_test(language: str) -> str:
    """The test of :lang(), which takes a language or a longer form of it."""
    return f'[{PREFIX}language|="{escape(language)}"i]'


def direction_test(direction: str) -> str:
    """The test of :dir()."""
    return f'[{PREFIX}direction="{escape(direction)}"i]'


def position_test(position: Position) -> str:
    """The test of :nth-child(An+B of S)."""
    return f"[{PREFIX}{position.mark}]"


def _has_mixed_case_spelling(name: str) -> bool:
    """Whether the parser respells the attribute on SVG or MathML elements, as it does viewBox."""
    probes = turbohtml.parse_fragment(f"<svg {name}></svg><math {name}>").iter_elements()
    return any(list(probe.attrs) != [name] for probe in probes)


def marks_in(engine_css: str) -> frozenset[str]:
    """The marks that a rewritten selector tests, apart from positions."""
    return frozenset(_MARK.findall(engine_css))


def put_mark(mark: str | Position, root: turbohtml.Node) -> None:
    """Mark the elements of a tree that nobody else sees."""
    name = PREFIX + (mark.mark if isinstance(mark, Position) else mark)
    for element, value in list(_values(mark, root)):
        element.attrs[name] = value


def _values(mark: str | Position, root: turbohtml.Node) -> Iterable[tuple[turbohtml.Element, str]]:
    elements = root.iter_elements(include_self=True)
    if isinstance(mark, Position):
        return ((element, "") for element in mark.elements(root))
    if mark in states.STATES:
        return ((element, "") for element in states.STATES[mark](root))
    if mark == "foreign":
        return ((element, "") for element in elements if not states.is_html(element))
    if mark == "number":
        return ((element, f"n{number}") for number, element in enumerate(elements))
    if mark == "language":
        return states.languages(root).items()
    if mark == "direction":
        return states.directions(root).items()
    name = mark.removeprefix("value-of-")
    return ((element, value) for element in elements if (value := element.attr(name)) is not None)
