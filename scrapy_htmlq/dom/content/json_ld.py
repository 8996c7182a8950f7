"""JSON as pages write it into their scripts."""

from __future__ import annotations

import html
import json
import re
from typing import Any

# NaN and Infinity are not JSON, and no feed could hold them.
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
# A quote ends a string only where JSON could go on after it. The marks of an HTML comment may
# stand around the data itself, so such a comment goes whole only if no object starts in it.
_STRING_OR_COMMENT = re.compile(
    r"""(?P<quote>["'])
        (?P<text>(?: [^"'\\]++ | \\. | (?!(?P=quote)\s*+(?:[],:}]|/[/*]|<!--|\Z))["'] )*+)
        (?P=quote)?
    | //[^\n]* | /\*.*?(?:\*/|\Z)
    | <!--(?:(?!<!--|[{\[]\s*+["'{]).)*?--> | <!-- | --> | <!\[CDATA\[ | \]\]>""",
    re.DOTALL | re.VERBOSE,
)
_ESCAPE_OR_QUOTE = re.compile(r""""|\\(?:["\\/bfnrt']|u[0-9a-fA-F]{4})?""")
_MENDED = {"\\": r"\\", r"\'": "'", '"': r"\""}
_LAST_COMMA = re.compile(r"""("(?:[^"\\]++|\\.)*+"?)|,(?=\s*+[]}])""", re.DOTALL)
# A text that was cut in the middle of an emoji, which no feed could encode.
_HALF_CHARACTER = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)
_GAP = re.compile(r"[\s;,\ufeff]*")


def decode(source: str) -> list[Any]:
    """The values in a script. Raises ValueError if it is not JSON even with its slips mended.

    Forgiven are line breaks, quotes and stray backslashes in strings, single quotes and `&quot;`
    around them, comments, CDATA marks, a comma before a closing bracket, and values in a row.
    """
    source = _HALF_CHARACTER.sub(lambda found: found[1] or "\ufffd", source)
    try:
        return _values(source)
    except ValueError:
        if '"' not in source:
            source = html.unescape(source)
        return _values(_LAST_COMMA.sub(r"\1", _STRING_OR_COMMENT.sub(_mend, source)))


def _values(source: str) -> list[Any]:
    values = []
    end = 0
    while (gap := _GAP.match(source, end)) and gap.end() < len(source):
        try:
            value, end = _DECODER.raw_decode(source, gap.end())
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        values.append(value)
    return values


def _mend(found: re.Match[str]) -> str:
    if found["text"] is None:
        return "\n" * found[0].count("\n")  # an error's line number stays true
    text = _ESCAPE_OR_QUOTE.sub(lambda slip: _MENDED.get(slip[0], slip[0]), found["text"])
    return f'"{text}"'
