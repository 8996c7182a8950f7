"""From a page's bytes to its text, by the browser's rules."""

from __future__ import annotations

import codecs
import re
from contextlib import suppress
from functools import lru_cache
from itertools import islice

import turbohtml
from turbohtml.detect import Detection, detect  # the import also registers the whatwg-* decoders
from upa_url import URL

from scrapy_htmlq.dom.surrogates import replace_surrogates

_PRESCAN_BYTES = 1024
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE)
_META_CHARSET = re.compile(rb"<meta[\s/][^<>]{0,200}?charset[^<>]{0,200}>", re.IGNORECASE)
_XML_ENCODING = re.compile(rb"""<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)["']""")
# The detector takes Windows-1252's signs, such as £, µ and », for letters of other encodings, and
# no option of it stops that but keeps Polish. So it does not get to see those outside a word.
_SIGN = rb"[\x80\x85\x91-\x97\x99\xa0-\xbe]"
# Those that follow a word in Western text, as in m², Acme® or GB£. The rest are letters there.
_SUFFIX = rb"[\x80\x85\x91-\x97\x99\xa0\xa2\xa3\xa5\xa9-\xab\xae\xb0\xb2-\xb4\xb7\xb9-\xbb]"
_LONE_SIGNS = re.compile(
    rb"""%(sign)b (?<![\x80-\xff].)
    (?: (?<![A-Za-z][^\xa0]) %(sign)b{0,3}+ | (?<=%(suffix)b) %(sign)b{0,3}+ (?![A-Za-z]) )
    (?![\x80-\xff])"""
    % {b"sign": _SIGN, b"suffix": _SUFFIX},
    re.DOTALL | re.VERBOSE,
)
_MAX_LONE_SIGNS = 100_000
_ASCII_AND_PUNCTUATION = bytes([*range(0x80), 0x85, *range(0x91, 0x98), 0xA0])
# One accented letter, as in "naïve", fits some other language better than it fits English.
_ONE_LETTER = re.compile(rb"(?:([^\xa1-\xbf])\1*+)?")
_WESTERN = Detection(tld="uk")
# In Big5 or Polish, such a byte and what follows it are a character or the start of a word.
_SIGN_OR_LETTER = re.compile(rb"[\xa1-\xbe][@-~\xa1-\xfe]")
_NO_EVIDENCE = b"\xa0"  # the detector answers with the domain's usual encoding
_ASCII = bytes(range(0x80))
# With more bytes than this outside ASCII, the domain only misleads, as for Greek on a .ru site.
_FEW_BYTES = 32
_TOP_LEVEL_DOMAIN = re.compile(r"\.([a-z][a-z0-9-]*)\.?$")
# Confirming a late <meta> parses all that precedes it, which must stay cheap.
_LATE_META_BYTES = 1 << 20
_LATE_META_TAGS = 2_000

# Python's nearest codec, where it has another name or its namesake is a smaller character set.
_CODECS = {
    "big5": "big5hkscs",
    "euc-kr": "cp949",
    "gbk": "gb18030",
    "iso-8859-8-i": "iso8859-8",
    "replacement": "utf-8",
    "shift_jis": "cp932",
    "windows-874": "cp874",
    "x-mac-cyrillic": "mac-cyrillic",
    "x-user-defined": "cp1252",
}
_LABELS = {
    "big5hkscs": "big5",
    "cp874": "windows-874",
    "cp932": "shift_jis",
    "cp949": "euc-kr",
    "euc_jp": "euc-jp",
    "euc_kr": "euc-kr",
    "iso2022_jp": "iso-2022-jp",
    "iso8859-16": "iso-8859-16",
    "mac-cyrillic": "x-mac-cyrillic",
    "mac-roman": "macintosh",
    "utf-16-be": "utf-16be",
    "utf-16-le": "utf-16le",
    "utf-8-sig": "utf-8",
}


def decode(
    body: bytes, transport_label: str | None = None, url: str | None = None
) -> tuple[str, str]:
    """A page's text, and the name of a Python codec that also encodes.

    A byte order mark decides, then the label, then a <meta> or an XML declaration, then the bytes
    themselves and the domain of `url`. The label is a web one or Python's name for one; any other
    is ignored.
    """
    label = web_encoding(transport_label) if transport_label else None
    if label and not body.startswith(_BYTE_ORDER_MARKS):
        name = label
    else:
        meta = _META_CHARSET.search(body, 0, _PRESCAN_BYTES)
        declared = meta and _declared_early(body[: meta.end()])
        name = declared or _declared(body[:_PRESCAN_BYTES]) or _undeclared(body, url)
    return body.decode(f"whatwg-{name}").removeprefix("\ufeff"), _codec(name)


@lru_cache(maxsize=256)
def labelled_encoding(label: str) -> str | None:
    """The Encoding Standard's name for one of its own labels."""
    try:
        return turbohtml.parse(b"", encoding=label).encoding
    except (LookupError, ValueError):
        return None


@lru_cache(maxsize=256)
def web_encoding(label: str) -> str | None:
    """The Encoding Standard's name for a web label or a Python codec, if it has one."""
    if name := labelled_encoding(label):
        return name
    try:
        codec = codecs.lookup(label).name
    except (LookupError, ValueError):
        return None
    return labelled_encoding(_LABELS.get(codec, codec))


@lru_cache(maxsize=256)
def codec_name(label: str) -> str:
    """The Python codec for an encoding that a caller named. LookupError if there is none."""
    if name := web_encoding(label):
        return _codec(name)
    try:
        "a".encode(label)  # also refuses base64 and other codecs that are not for text
    except (LookupError, ValueError):
        raise LookupError(f"unknown encoding {label!r}") from None
    return codecs.lookup(label).name


@lru_cache
def _codec(name: str) -> str:
    return codecs.lookup(_CODECS.get(name.lower(), name)).name


def _declared(start: bytes) -> str | None:
    page = turbohtml.parse(start)
    return page.encoding if page.encoding_confidence == "certain" else None


# Up to their <meta>, the pages of a site are alike.
_declared_early = lru_cache(maxsize=64)(_declared)


def _undeclared(body: bytes, url: str | None) -> str:
    """The encoding of a page whose first kilobyte names none."""
    guess = _xml_declared(body) or _guess(body, url)
    for meta in islice(_META_CHARSET.finditer(body, 0, _LATE_META_BYTES), 4):
        if detect(meta[0]).encoding == guess or body.count(b"<", 0, meta.end()) > _LATE_META_TAGS:
            break
        # Only the parser can tell an element from the same letters in a script or a comment.
        if declared := _declared(body[: meta.end()]):
            return declared
    return guess


def _xml_declared(body: bytes) -> str | None:
    declaration = _XML_ENCODING.match(body, 0, _PRESCAN_BYTES)
    name = web_encoding(declaration[1].decode()) if declaration else None
    # What could be read as ASCII is not UTF-16, whatever it says.
    return "UTF-8" if name and name.startswith("UTF-16") else name


def _guess(body: bytes, url: str | None) -> str:
    """On weak evidence, what is usual in the page's country, or else Windows-1252."""
    with suppress(UnicodeDecodeError):
        body.decode()
        return _detected(body)
    words = _LONE_SIGNS.sub(b" ", body, _MAX_LONE_SIGNS)
    has_words = not words.isascii() or _SIGN_OR_LETTER.search(body)
    if has_words and len(body.translate(None, _ASCII)) <= _FEW_BYTES and (home := _country(url)):
        return _detected(body, home)
    is_one_letter = _ONE_LETTER.fullmatch(words.translate(None, _ASCII_AND_PUNCTUATION))
    return _detected(words, _WESTERN if is_one_letter else None)


def _detected(body: bytes, hint: Detection | None = None) -> str:
    return detect(body, hint).encoding or "windows-1252"


def _country(url: str | None) -> Detection | None:
    """The hint of a domain whose country has encodings of its own.

    Western domains say nothing: to the detector, .io and .me are among them.
    """
    parsed = URL.parse(replace_surrogates(url)) if url else None
    match = parsed and _TOP_LEVEL_DOMAIN.search(parsed.hostname)
    hint = Detection(tld=match[1]) if match else None
    return None if _detected(_NO_EVIDENCE, hint) == "windows-1252" else hint
