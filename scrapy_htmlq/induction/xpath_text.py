"""A page's names and texts, written into XPath 1.0."""

from __future__ import annotations

import re

from scrapy_htmlq.dom.svg_names import SVG_ELEMENTS

# ASCII only: the engine and lxml disagree on which other letters a name may hold.
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.\-]*")
_STATE = re.compile(
    r"(?:^|[-_ ])(?:odd|even|alt|first|last|active|selected|current)(?:row)?(?:$|[-_ ])", re.I
)
_APOSTROPHES = re.compile("('+)")


def literal(text: str) -> str:
    """Any text as a string expression. XPath has no escapes, so both quotes take `concat`."""
    if "'" not in text:
        return f"'{text}'"
    if '"' not in text:
        return f'"{text}"'
    return f"concat({', '.join(literal(part) for part in _APOSTROPHES.split(text) if part)})"


def has_class(name: str) -> str:
    return f"contains(concat(' ', normalize-space(@class), ' '), {literal(f' {name} ')})"


def is_state_class(names: str) -> bool:
    """Whether a class says where a row is or what state it is in, and not what it is."""
    return _STATE.search(names) is not None


def element_test(name: str) -> str:
    """A step to the child elements of this name; predicates may follow it.

    `Node.tag()` is in lower case, so a lower-case SVG name stands for both its spellings.
    """
    if mixed := SVG_ELEMENTS.get(name):
        return f"*[name()='{mixed}' or name()='{name}']"
    return name if _PLAIN_NAME.fullmatch(name) else f"*[name()={literal(name)}]"


def attribute_test(name: str) -> str:
    """A step to the attribute that `Node.attrs()` gives this name, with its `@`."""
    return f"@{name}" if _PLAIN_NAME.fullmatch(name) else f"@*[name()={literal(name)}]"
