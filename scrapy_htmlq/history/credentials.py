"""Keeps credentials out of archives. Cleaning what is clean changes nothing."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from hashlib import blake2b
from itertools import starmap
from urllib.parse import unquote

from scrapy_htmlq.web.urls import without_password

HIDDEN = "redacted"
_NAMES_KEPT = 1024
# A name may have more around it: `user[password]`, `ctl00$txtPassword`, `X-Amz-Signature`.
_PASSWORDS = re.compile(
    r"(?:pass(?:word|wd|wort|phrase)|(?<![a-z])pwd)(?:[-_]?(?:\d|confirm\w*))?(?:\]|%5D)?$", re.I
)
# These may also say which page is meant, so they leave a digest.
_MAYBE_PASSWORDS = re.compile(r"(?<![a-z])(?:pass|passcode|pw|secret)(?:\]|%5D)?$", re.I)
_TOKENS = re.compile(
    r"(?<![a-z])(?:(?:api|access|app|auth|bearer|client|consumer|csrf|id|jwt|license|oauth"
    r"|private|refresh|secret|security|session|subscription|user|ws|xsrf)[-_]?(?:key|token)"
    r"|access[-_]?key[-_]?id"
    r"|authorization|credentials?|jwt|signature|(?:j|php)?sess(?:ion)?[-_]?id)$",
    re.I,
)
# In a URL, these are tokens only with a long value.
_MAYBE_TOKENS = re.compile(r"(?:x-)?(?:auth|key|session|sid|sig|token)", re.I)
_SHORTEST_TOKEN = 16
_WORD_START = re.compile("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_OAUTH_GRANT = re.compile(r"\bgrant_type\b")
_HEADERS = re.compile(rb"cookie|authentication", re.I)

_PARAMETER = re.compile(r"(?<![^?&;#])([^=?&;#/]{1,100})=([^?&;#]+)")
_JSON_FIELD = re.compile(r'"([^"\\]{1,100})"\s*:\s*"((?:[^"\\]|\\.)+)"')
_FORM_PART = re.compile(r'\bname="([^"]{1,100})"\r\n(?:[^\r\n]+\r\n)*\r\n([^\r\n]+)')
_XML_FIELD = re.compile(r"<(?:\w+:)?(\w{1,100})(?: [^<>]*)?>([^<]+)")


@lru_cache(_NAMES_KEPT)
def is_secret_header(name: bytes) -> bool:
    if name.startswith(b"Access-Control-"):  # these only speak of credentials
        return False
    return bool(_HEADERS.search(name)) or _is_secret(name.decode("latin-1"))


def clean_url(url: str) -> str:
    """Passwords go. A token leaves a digest, since it may be all that tells two pages apart."""
    url = without_password(url)
    return _cleaned(_PARAMETER, url, _is_secret_value) if "=" in url else url


def without_passwords(body: bytes) -> bytes:
    """A request's body, without what could be guessed from its digest."""
    text = body.decode("latin-1")
    for pattern in (_PARAMETER, _JSON_FIELD, _FORM_PART, _XML_FIELD):
        text = _cleaned(pattern, text, lambda name, _: _is_password(name))
    return text.encode("latin-1")


def asks_for_tokens(url: str, body: bytes) -> bool:
    """Whether a request has a password in its URL, or is one of OAuth's for a token."""
    if _OAUTH_GRANT.search(body.decode("latin-1")):
        return True
    names = (name for name, _ in _PARAMETER.findall(url)) if "=" in url else ()
    return any(_is_password(name) or _OAUTH_GRANT.match(name) for name in names)


def without_tokens(body: bytes) -> bytes:
    """The answer to such a request, without the tokens in its JSON."""
    return _cleaned(_JSON_FIELD, body.decode("latin-1"), _is_secret_value).encode("latin-1")


def _is_password(name: str) -> bool:
    return bool(_PASSWORDS.search(name) or _MAYBE_PASSWORDS.search(name))


def _is_secret(name: str) -> bool:
    in_words = _WORD_START.sub("_", name)  # as for clientSecret
    return any(
        _is_password(one) or _TOKENS.search(one) or _MAYBE_TOKENS.fullmatch(one)
        for one in (name, in_words)
    )


def _is_secret_value(name: str, value: str) -> bool:
    """It may hold another URL, as after `next=`, or one in that."""
    inner = _PARAMETER.findall(unquote(unquote(value))) if "%" in value else []
    return _is_secret_itself(name, value) or any(starmap(_is_secret_itself, inner))


def _is_secret_itself(name: str, value: str) -> bool:
    return len(value) >= _SHORTEST_TOKEN if _MAYBE_TOKENS.fullmatch(name) else _is_secret(name)


def _cleaned(pattern: re.Pattern[str], text: str, is_secret: Callable[[str, str], bool]) -> str:
    def clean(match: re.Match[str]) -> str:
        name, value = match[1], match[2]
        if value.startswith(HIDDEN) or not is_secret(name, value):
            return match[0]
        digest = blake2b(value.encode(errors="replace"), digest_size=8).hexdigest()
        hidden = HIDDEN if _PASSWORDS.search(name) else f"{HIDDEN}-{digest}"
        return text[match.start() : match.start(2)] + hidden + text[match.end(2) : match.end()]

    return pattern.sub(clean, text)
