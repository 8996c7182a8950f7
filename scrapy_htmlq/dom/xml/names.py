"""XML's namespaces, and the one rule for what XML cannot hold: it is spelled `_xHHHH_`."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple
from xml.parsers import expat

XHTML = "http://www.w3.org/1999/xhtml"
SVG = "http://www.w3.org/2000/svg"
MATHML = "http://www.w3.org/1998/Math/MathML"
XLINK = "http://www.w3.org/1999/xlink"
XML = "http://www.w3.org/XML/1998/namespace"
PREFIXES = {XHTML: "html", SVG: "svg", MATHML: "math", XLINK: "xlink"}

# The HTML parser puts these in a namespace, on SVG and MathML elements.
XLINK_ATTRIBUTES = frozenset(
    f"xlink:{name}" for name in "actuate arcrole href role show title type".split()
)
_XML_ATTRIBUTES = ("xml:lang", "xml:space")

_UNFIT = "\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff"
_UNFIT_IN_TEXT = re.compile(f"[{_UNFIT}]")
_UNFIT_IN_COMMENT = re.compile(rf"[{_UNFIT}\r]|-(?=-|\Z)")
# With the "_" of what would read as an escape, so that two names never become one.
_DOUBTFUL_IN_NAME = re.compile(r"\A[^A-Za-z_]|[^A-Za-z0-9_.-]|_(?=x[0-9A-F]{4})")


class Name(NamedTuple):
    """The name of an element or attribute in XML."""

    namespace: str | None
    local: str
    written: str  # with its prefix
    expanded: str  # as lxml spells it


def fit_text(text: str) -> str:
    return _UNFIT_IN_TEXT.sub(_escape, text)


def fit_comment(text: str) -> str:
    return _UNFIT_IN_COMMENT.sub(_escape, text)


@lru_cache(maxsize=4096)
def element_name(tag: str, namespace: str | None, default: str | None) -> Name:
    prefix = None if namespace is None or namespace == default else PREFIXES[namespace]
    return _name(namespace, prefix, _fit_name(tag))


@lru_cache(maxsize=4096)
def attribute_name(name: str, is_foreign: bool, namespaces: bool) -> Name | None:
    """None for a namespace declaration, which means nothing in HTML and would in XML."""
    prefix, _, local = name.partition(":")
    if prefix == "xmlns":
        return None
    if namespaces and name in _XML_ATTRIBUTES:
        return _name(XML, prefix, local)
    if namespaces and is_foreign and name in XLINK_ATTRIBUTES:
        return _name(XLINK, prefix, local)
    return _name(None, None, _fit_name(name))


def _name(namespace: str | None, prefix: str | None, local: str) -> Name:
    written = f"{prefix}:{local}" if prefix else local
    return Name(namespace, local, written, f"{{{namespace}}}{local}" if namespace else local)


def _fit_name(name: str) -> str:
    def fit(match: re.Match[str]) -> str:
        stays = not match[0].isascii() and _is_name_character(match[0], match.start() == 0)
        return match[0] if stays else _escape(match)

    return _DOUBTFUL_IN_NAME.sub(fit, name)


@lru_cache(maxsize=4096)
def _is_name_character(character: str, is_first: bool) -> bool:
    """Editions of XML differ here. expat follows the strictest, whose names all parsers read."""
    try:
        expat.ParserCreate().Parse(f"<{'' if is_first else 'a'}{character}/>", True)
    except (expat.ExpatError, UnicodeError):
        return False
    return True


def _escape(match: re.Match[str]) -> str:
    return f"_x{ord(match[0]):04X}_"
