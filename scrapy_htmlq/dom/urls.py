"""URLs as a browser resolves them."""

from __future__ import annotations

import atexit
import re
from functools import cache, lru_cache
from itertools import product
from typing import Any
from urllib.parse import quote_from_bytes

from upa_url import URL

from scrapy_htmlq.dom.parsing.encoding import web_encoding
from scrapy_htmlq.dom.surrogates import replace_surrogates

# One image of a `srcset`: a URL, which may hold commas but not end in one, and its descriptors.
SRCSET_CANDIDATE = re.compile(r"([^\s,](?:\S*[^\s,])?)(,|[^,]*)", re.ASCII)

_NON_ASCII = re.compile("[^\0-\x7f]+")
_QUERY = re.compile(r"[^?#]*\?([^#]*)")
_DROPPED = str.maketrans("", "", "\t\n\r")
_QUERY_SAFE = "!$%&()*+,/:;=?@[\\]^`{|}"
_SCHEMES_IN_PAGE_ENCODING = ("http:", "https:", "ftp:", "file:")
_UTF_8_QUERIES = ("utf-8", "utf-16be", "utf-16le", "replacement")

# The first bytes of the two-byte codes that browsers write. They read a few more.
_LEADS = {
    "big5": range(0xA1, 0xFF),
    "euc-jp": (0x8E, *range(0xA1, 0xFF)),
    "euc-kr": range(0x81, 0xFF),
    "gb18030": range(0x81, 0xFF),
    "gbk": range(0x81, 0xFF),
    "shift_jis": (*range(0x81, 0xA0), *range(0xE0, 0xED), *range(0xFA, 0xFD)),
}
_JAPANESE_LOOKALIKES = {"¥": b"\\", "‾": b"~"}
_BIG5_LAST_CODE_WINS = "═╞╡╪十卅"

_parse = URL.parse


def resolve(reference: str, base: str | None, encoding: str = "utf-8") -> str | None:
    """The absolute URL of `reference` on a page in `encoding`; None if it is not a URL."""
    if reference.isascii():
        url = _parse(reference, _parse_base(base))
    else:
        url = _parse_unicode(replace_surrogates(reference), _parse_base(base), encoding)
    href: str | None = None if url is None else url.href
    return href


def srcset_urls(srcset: str) -> list[str]:
    """The URLs in a `srcset` attribute, as written."""
    return [url for url, _ in SRCSET_CANDIDATE.findall(srcset)]


@lru_cache(maxsize=64)
def _parse_base(base: str | None) -> Any:
    return None if base is None else _parse(replace_surrogates(base))


# upa-url reports a leak for each URL object that is alive at exit.
atexit.register(_parse_base.cache_clear)


def _parse_unicode(reference: str, base: Any, encoding: str) -> Any:
    url = _parse(reference, base)
    name = (web_encoding(encoding) or "utf-8").lower()
    if name in _UTF_8_QUERIES or url is None or url.protocol not in _SCHEMES_IN_PAGE_ENCODING:
        return url
    query = _QUERY.match(reference)
    if query is None:
        return url
    # The parser writes UTF-8, but leaves alone what is percent-encoded already.
    text = query[1].translate(_DROPPED)
    encoded = _NON_ASCII.sub(lambda run: _percent_encode(run[0], name), text)
    return _parse(reference[: query.start(1)] + encoded + reference[query.end(1) :], base)


def _percent_encode(text: str, name: str) -> str:
    codes = _codes(name)
    encoded = b"".join(codes.get(character) or _unlisted(character, name) for character in text)
    if name == "iso-2022-jp":  # one shift serves a whole run
        encoded = encoded.replace(b"\x1b(B\x1b$B", b"")
    return quote_from_bytes(encoded, _QUERY_SAFE)


def _unlisted(character: str, name: str) -> bytes:
    if name == "gb18030":
        return character.encode(name)
    return b"%%26%%23%d%%3B" % ord(character)  # "&#9731;", percent-encoded


@cache
def _codes(name: str) -> dict[str, bytes]:
    """Each character's bytes. Python's namesake codecs differ, so the web's decoder is reversed."""
    if name == "iso-2022-jp":
        return {
            character: b"\x1b$B%c%c\x1b(B" % (code[0] - 0x80, code[1] - 0x80)
            for character, code in _codes("euc-jp").items()
            if code[0] >= 0xA1
        } | {
            character: b"\x1b(J%b\x1b(B" % code for character, code in _JAPANESE_LOOKALIKES.items()
        }
    singles = product(() if name == "gb18030" else range(0x80, 0x100))
    codes: dict[str, bytes] = {}
    for code in map(bytes, [*singles, *product(_LEADS.get(name, ()), range(0x40, 0xFF))]):
        character = code.decode(f"whatwg-{name}")
        if character not in codes or (name == "big5" and character in _BIG5_LAST_CODE_WINS):
            codes[character] = code
    codes.pop("\ufffd", None)
    if name in ("euc-jp", "shift_jis"):
        codes |= {**_JAPANESE_LOOKALIKES, "−": codes["－"]}
    return codes
