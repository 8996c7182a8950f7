"""One spelling for each URL. All but `without_password` take what `dom.resolve` gives."""

from __future__ import annotations

import re
import string
from urllib.parse import unquote

from scrapy_htmlq.dom import resolve

HTTP = ("http://", "https://")

_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
# Escapes, and the characters that a browser sends as they are but Scrapy escapes.
_VARIABLE = re.compile(r"%[0-9A-Fa-f]{2}|[|^\[\]\\`{}']")
_FILE_ENDING = re.compile(
    r"\.(?:png|jpe?g|gif|webp|avif|svg|ico|pdf|docx?|xlsx?|pptx?|od[tsp]|csv|epub"
    r"|mp[34]|m4a|ogg|webm|zip|gz|xz|bz2|tar|css|js|woff2?)$",
    re.IGNORECASE,
)
_USERINFO = re.compile(r"(?<=//)[^/?#\s]*@")
_URL_START = re.compile(r"\s*[\w+.-]*:?//")
_WORD, _REST = re.compile(r"(?<=//)\S+"), re.compile(r"(?<=//).+", re.DOTALL)
_LOGIN_WITHOUT_SCHEME = re.compile(r"(?!mailto:)[^\s/:]*:(?!//)\S*", re.IGNORECASE)
_LOGIN_AS_HOST = re.compile(r"(?!localhost:)[\w-]+:\d*[/?#][^@]*(?<!/)@[\w-]+[.:]\w")


def host_of(url: str) -> str:
    """The host, with its port unless that is the scheme's default."""
    return url.split("/", 3)[2]


def origin_of(url: str) -> str:
    return url[: url.index("/", 8)]


def keeps_origin(source: str, target: str) -> bool:
    """Whether what was meant for one URL may go to another: on its origin, or on to https."""
    return origin_of(target) in (origin_of(source), f"https://{host_of(source)}")


def requestable(url: str) -> str:
    """An HTTP URL without its fragment, user and password."""
    url = url.partition("#")[0]
    if "@" in url and "@" in host_of(url):
        return _USERINFO.sub("", url, count=1)
    return url


def http_url(reference: str, base: str | None = None) -> str | None:
    """The URL to request for a reference; None unless it is a valid http or https URL."""
    url = resolve(reference, base)
    return requestable(url) if url and url.startswith(HTTP) else None


def credentials_of(url: str) -> tuple[str, str] | None:
    userinfo, at, _ = host_of(url).rpartition("@")
    user, _, password = userinfo.partition(":")
    return (unquote(user), unquote(password)) if at else None


def without_password(text: str) -> str:
    """Any text, without the user and password of the URLs in it, valid or not."""
    if "@" not in text:
        return text
    if _LOGIN_WITHOUT_SCHEME.fullmatch(text):
        return text.rpartition("@")[2]
    is_one_url = _URL_START.match(text) and resolve(text, None) is None  # spaces and all
    text = (_REST if is_one_url else _WORD).sub(_from_host_on, text)
    return _USERINFO.sub("", text)


def hides_password(reference: str) -> bool:
    """Whether a URL that the user wrote is valid only by chance, as `//me:123/4@example.com` is."""
    return _LOGIN_AS_HOST.match(reference.partition("//")[2]) is not None


def _from_host_on(match: re.Match[str]) -> str:
    """With a `/`, `#` or `?` in it, a password does not end where the authority does."""
    url = f"http://{match[0]}"
    is_sound = resolve(url, None) and not hides_password(url)
    return match[0] if is_sound else match[0].rpartition("@")[2]


def key_of(url: str) -> str:
    """What two spellings of a URL share: `/%7ea` and `/~a` are one page, `/a%2Fb` is not `/a/b`."""
    if url.endswith("?") and url.count("?") == 1 and url.startswith(HTTP):
        url = url[:-1]  # an empty query is not sent
    if not _VARIABLE.search(url) or not url.startswith(HTTP):
        return url
    path = url.find("/", 8)
    return url[:path] + _VARIABLE.sub(_one_spelling, url[path:])


def _one_spelling(match: re.Match[str]) -> str:
    text = match[0]
    character = chr(int(text[1:], 16)) if len(text) == 3 else text
    return character if character in _UNRESERVED else f"%{ord(character):02X}"


def names_file(url: str) -> bool:
    """Whether a URL's ending is that of a picture, a document or another download."""
    return bool(_FILE_ENDING.search(url.partition("?")[0], url.index("/", 8)))
