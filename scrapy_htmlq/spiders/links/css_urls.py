"""The URLs that a browser may load for a piece of CSS."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from scrapy_htmlq.spiders.links.uses import Use

# Tokenising is slow, and most CSS names no URL. An escape can be part of a function's name.
_MAY_HOLD_URL = re.compile(r"url\(|@import|image-set\(|\\[\w ]{1,20}\(", re.IGNORECASE)
# Nor do most rules. Without quotes, slashes and stray brackets, one ends no string or comment.
_PLAIN = r"""(?:[^{}()"'\\/]++|(?<!url)\([^{}()"'\\/]*+\))*+"""
_PLAIN_RULES = re.compile(rf"(?<=}})(?:{_PLAIN}{{(?=[\s\w-]*+:){_PLAIN}}})++", re.IGNORECASE)
_LINE_END = re.compile(r"\r\n?|\n")
_REMEMBERED_LENGTH = 256 * 1024
_BEFORE_IMPORTS = ("charset", "import", "layer")
# Only Internet Explorer loaded these fonts and behaviours.
_OBSOLETE = re.compile(r"[^?#]*\.(eot|htc)([?#]|$)", re.IGNORECASE)


class CssUrl(NamedTuple):
    """A URL as CSS writes it, on a line that counts from 1."""

    reference: str
    use: Use
    line: int


def css_urls(css: str) -> list[CssUrl]:
    """Of a stylesheet or of a `style` attribute."""
    if not _MAY_HOLD_URL.search(css):
        return []
    return _remembered(css) if len(css) <= _REMEMBERED_LENGTH else _read(css)


def decode_stylesheet(body: bytes, charset: str | None = None) -> str:
    from tinycss2.bytes import decode_stylesheet_bytes

    text: str = decode_stylesheet_bytes(body, charset)[0]
    return text


def _read(css: str) -> list[CssUrl]:
    import tinycss2

    css = _PLAIN_RULES.sub(lambda rules: "\n" * len(_LINE_END.findall(rules[0])), css)
    return [
        url
        for url in _in_rules(tinycss2.parse_component_value_list(css, skip_comments=True))
        # "#id" is an element of the page, as for a filter.
        if url.reference.partition("#")[0].strip() and not _OBSOLETE.match(url.reference)
    ]


_remembered = lru_cache(maxsize=64)(_read)  # the pages of a site repeat their styles


def _in_rules(sheet: list[Any]) -> Iterator[CssUrl]:
    blocks = [(sheet, Use.IMAGE)]
    for tokens, use in blocks:  # it grows, so that no depth of nesting needs a call stack
        may_import = tokens is sheet
        for words, block in _statements(tokens):
            first = words[0] if words else None
            rule = first.lower_value if first and first.type == "at-keyword" else None
            may_import = may_import and rule in _BEFORE_IMPORTS and block is None
            if block is not None:  # a URL before it is a condition, as in @supports
                blocks.append((block, Use.RESOURCE if rule == "font-face" else use))
            elif rule == "import":
                if may_import and len(words) > 1 and (reference := _reference(words[1], True)):
                    yield CssUrl(reference, Use.STYLESHEET, words[1].source_line)
            elif first and first.type == "ident":
                for url in _in_value(words[1:], use):
                    # In a custom property, a relative URL starts from the sheet that uses it.
                    if not first.value.startswith("--") or re.match("/|https?:", url.reference):
                        yield url


def _statements(tokens: list[Any]) -> Iterator[tuple[list[Any], list[Any] | None]]:
    """Each declaration or rule: its tokens up to ";" or "{", and the content of its block."""
    words: list[Any] = []
    for token in tokens:
        if token.type == "{} block" or token == ";":
            yield words, getattr(token, "content", None)
            words = []
        elif token.type != "whitespace":
            words.append(token)
    yield words, None


def _in_value(value: list[Any], use: Use) -> Iterator[CssUrl]:
    groups = [(value, False)]
    for tokens, are_strings_urls in groups:
        for token in tokens:
            if reference := _reference(token, are_strings_urls):
                yield CssUrl(reference, use, token.source_line)
            elif token.type == "function":
                groups.append((token.arguments, token.lower_name.endswith("image-set")))


def _reference(token: Any, is_string_url: bool) -> str | None:
    if token.type == "function" and token.lower_name == "url":
        return next((part.value for part in token.arguments if part.type == "string"), None)
    is_url = token.type == "url" or (is_string_url and token.type == "string")
    return token.value if is_url else None
