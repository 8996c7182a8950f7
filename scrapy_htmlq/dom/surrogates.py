"""Lone surrogates, which a Python string can hold and UTF-8 cannot."""

import re

_SURROGATE = re.compile("[\ud800-\udfff]")


def replace_surrogates(text: str) -> str:
    """The text with U+FFFD for each of them, as a browser writes it."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
