"""URLs as a browser resolves them."""

from __future__ import annotations

import re
from functools import lru_cache

from upa_url import URL

_SURROGATE = re.compile("[\ud800-\udfff]")
_parse = URL.parse


def resolve(reference: str, base: str | None, encoding: str = "utf-8") -> str | None:
    """The absolute URL of `reference` on a page in `encoding`; None if it is not a URL."""
    try:
        url = _parse(reference, _parse_base(base))
    except TypeError:  # the binding takes only what UTF-8 can hold
        url = _parse(_SURROGATE.sub("\ufffd", reference), _parse_base(base))
    return None if url is None else url.href  # type: ignore[no-any-return]


@lru_cache(maxsize=64)
def _parse_base(base: str | None) -> URL | None:
    return None if base is None else _parse(_SURROGATE.sub("\ufffd", base))
