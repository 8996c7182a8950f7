"""From a selector's text to CSS tokens, and from names back to text."""

from __future__ import annotations

import re
import string
from typing import NamedTuple

_ESCAPE = r"\\(?:[0-9a-fA-F]{1,6}+[ \t\n]?+|[^\n]|\Z)"
_NAME = rf"(?:--|-?(?:[a-zA-Z_]|[^\0-\x7f]|{_ESCAPE}))(?:[\w-]|[^\0-\x7f]|{_ESCAPE})*+"
_TOKEN = re.compile(
    rf"""(?P<comment>/\*.*?(?:\*/|\Z))
    | (?P<space>[ \t\n]+)
    | (?P<quote>["'])(?P<string>(?:(?!(?P=quote))[^\\\n]|\\\n|{_ESCAPE})*+)(?:(?P=quote)|\Z)
    | (?P<number>[+-]?[0-9]*\.?[0-9]+(?:{_NAME})?)
    | (?P<function>{_NAME})\(
    | (?P<name>{_NAME})
    | \#(?P<hash>{_NAME})
    | (?P<operator>[~|^$*]?=)
    | (?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPED = re.compile(r"\\(?:([0-9a-fA-F]{1,6})[ \t\n]?|(.)|\Z)", re.DOTALL)
_NEWLINE = re.compile("\r\n?|\f")
_UNREADABLE = re.compile("[\0\ud800-\udfff]")
_NEEDS_ESCAPE = re.compile(r"^[^a-zA-Z_]|[^a-zA-Z0-9_-]")
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class Token(NamedTuple):
    """`kind` is a group name of the token pattern, "end", or the punctuation mark itself."""

    kind: str
    value: str
    position: int


def tokenize(css: str) -> list[Token]:
    """The tokens of a selector, without comments and with escapes decoded."""
    css = _UNREADABLE.sub("\ufffd", _NEWLINE.sub("\n", css))
    tokens = []
    for match in _TOKEN.finditer(css):
        kind = match.lastgroup or "other"
        value = match[kind]
        if kind == "other":
            tokens.append(Token(value, value, match.start()))
        elif kind != "comment":
            at_end = "" if kind == "string" else "\ufffd"
            tokens.append(Token(kind, _unescape(value, at_end), match.start()))
    return [*tokens, Token("end", "", len(css))]


def _unescape(text: str, at_end: str) -> str:
    def decode(match: re.Match[str]) -> str:
        if match[1] is None:
            return at_end if match[2] is None else match[2].strip("\n")
        code = int(match[1], 16)
        return _UNREADABLE.sub("\ufffd", chr(code)) if code <= 0x10FFFF else "\ufffd"

    return _ESCAPED.sub(decode, text)


def escape(text: str) -> str:
    """Text as it can stand in a selector, as a name or between quotes."""
    return _NEEDS_ESCAPE.sub(lambda match: f"\\{ord(match[0]):x} ", text)


def ascii_lower(text: str) -> str:
    """Lower case as HTML and CSS mean it, which leaves other alphabets alone."""
    return text.lower() if text.isascii() else text.translate(_LOWER)
