"""Markup for `Selector.get()`, spelled the same from the tree and from its lxml copy.

That is the standard's spelling, but a no-break space stays a character, as in parsel.
"""

from __future__ import annotations

from collections.abc import Iterable
from html import escape
from typing import Any

import turbohtml

_KEEP_CHARACTERS = turbohtml.Html(formatter=turbohtml.Formatter.MINIMAL)
_VOID = frozenset(
    "area base basefont bgsound br col embed frame hr img input keygen link meta param source "
    "track wbr".split()
)
_RAW_TEXT = frozenset("iframe noembed noframes plaintext script style xmp".split())
_MAY_BE_IMPLIED = ("html", "head", "body", "tbody", "colgroup")
_FOREIGN_ROOTS = ("svg", "math")
_HTML_ISLANDS = ("foreignObject", "desc", "title", "mi", "mo", "mn", "ms", "mtext")


def engine_markup(node: turbohtml.Node) -> str:
    markup = node.html
    return node.serialize(_KEEP_CHARACTERS) if "&nbsp;" in markup else markup


def lxml_markup(top: Any) -> str:
    boundary = next(top.iterancestors(*_FOREIGN_ROOTS, *_HTML_ISLANDS), None)
    parts = []
    # Finished markup, or an element with whether it stands among SVG or MathML.
    pending: list[Any] = [(top, boundary is not None and boundary.tag in _FOREIGN_ROOTS)]
    while pending:
        if isinstance(entry := pending.pop(), str):
            parts.append(entry)
            continue
        element, is_foreign = entry
        tag, text = element.tag, element.text or ""
        if not isinstance(tag, str):
            target = getattr(element, "target", None)
            parts.append(f"<?{target} {text}>" if target else f"<!--{text}-->")
            continue
        is_foreign = is_foreign or tag in _FOREIGN_ROOTS
        attributes = "".join(f' {name}="{_quoted(value)}"' for name, value in element.items())
        parts.append(f"<{tag}{attributes}>")
        if text.startswith("\n") and tag in ("listing", "pre", "textarea") and not is_foreign:
            parts.append("\n")  # a parser drops the first one
        parts.append(text if tag in _RAW_TEXT and not is_foreign else escape(text, quote=False))
        if is_foreign or tag not in _VOID:
            pending.append(f"</{tag}>")
        for child in reversed(element):
            if child.tail:
                pending.append(escape(child.tail, quote=False))
            pending.append((child, is_foreign and tag not in _HTML_ISLANDS))
    return "".join(parts)


def meaning(markup: str) -> list[Any]:
    """The tags and words of markup, without what two parsers merely spell differently."""
    parts: list[Any] = [""]
    for token in turbohtml.tokenize(markup):
        if token.type is turbohtml.TokenType.TEXT:
            parts[-1] += token.data
        elif token.tag and token.tag not in _MAY_BE_IMPLIED:
            parts += [(token.type, token.tag, plain_attributes(token.attrs or ())), ""]
    return [part.split() if isinstance(part, str) else part for part in parts]


def plain_attributes(attributes: Iterable[tuple[str, str | None]]) -> dict[str, str]:
    """With `viewBox` as `viewbox`, and `checked="checked"` as `checked=""`."""
    return {name.lower(): "" if value in (name, None) else str(value) for name, value in attributes}


def _quoted(value: str) -> str:
    return escape(value, quote=False).replace('"', "&quot;")
