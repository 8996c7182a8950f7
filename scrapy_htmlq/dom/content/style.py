"""What a `style` attribute says of how text is shown."""

from __future__ import annotations

import re
from functools import lru_cache

from turbohtml import Element

# The keywords of each property. A browser ignores a declaration that has any other value.
_KEYWORDS = {
    "display": """-webkit-box -webkit-flex -webkit-inline-box -webkit-inline-flex block contents
        flex flow flow-root grid inline inline-block inline-flex inline-grid inline-table list-item
        math none ruby ruby-text table table-caption table-cell table-column table-column-group
        table-footer-group table-header-group table-row table-row-group""".split(),
    "float": "inline-end inline-start left none right".split(),
    "position": "absolute fixed relative static sticky".split(),
    "visibility": "collapse hidden visible".split(),
    "white-space": "break-spaces normal nowrap pre pre-line pre-wrap".split(),
}
_FOR_ANY_PROPERTY = ("inherit", "initial", "revert", "revert-layer", "unset")
_TWO_WORD_DISPLAYS = {
    **{f"block {inner}": inner for inner in ("flex", "flow-root", "grid", "table")},
    **{f"inline {inner}": f"inline-{inner}" for inner in ("flex", "grid", "table")},
    "block flow": "block",
    "inline flow": "inline",
    "inline flow-root": "inline-block",
}
_DECORATIONS = ("text-decoration", "text-decoration-line")
_SCRIPT_TAGS = {"super": "sup", "sub": "sub"}
STRUCK_TAGS = ("del", "s", "strike")
# Parsing is slow, and most styles name none of these. An escape could spell any.
_MAY_MATTER = re.compile("|".join((*_KEYWORDS, "line-through", r"vertical-align\s*:\s*su", r"\\")))


@lru_cache(maxsize=1024)
def declarations(style: str) -> dict[str, str]:
    """Those that bear on the text. The last one wins, and an important one over all others."""
    if not _MAY_MATTER.search(style.lower()):
        return {}
    from tinycss2 import parse_blocks_contents

    parsed = parse_blocks_contents(style, skip_comments=True, skip_whitespace=True)
    values = {}
    for one in sorted((p for p in parsed if p.type == "declaration"), key=lambda p: p.important):
        name = one.lower_name
        tokens = [token for token in one.value if token.type != "whitespace"]
        value = " ".join(token.lower_value if token.type == "ident" else "?" for token in tokens)
        value = _TWO_WORD_DISPLAYS.get(value, value)
        if name in _DECORATIONS:
            values["text-decoration"] = value
        elif name in ("font-size", "vertical-align"):
            values[name] = value
        elif name in _KEYWORDS:
            is_computed = any(t.type == "function" and t.lower_name == "var" for t in tokens)
            if is_computed or value in _KEYWORDS[name] or value in _FOR_ANY_PROPERTY:
                values[name] = value
    return values


def is_struck(element: Element) -> bool:
    if element.tag in STRUCK_TAGS:
        return True
    style = element.attr("style")
    return style is not None and "line-through" in declarations(style).get("text-decoration", "")


def script_tag(style: str) -> str | None:
    """The `sup` or `sub` that a style imitates. Without a size, it may only align an icon."""
    values = declarations(style)
    return _SCRIPT_TAGS.get(values.get("vertical-align", "")) if "font-size" in values else None
