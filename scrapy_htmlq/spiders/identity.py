"""When two requests that the spider yields are the same."""

from __future__ import annotations

from collections.abc import Callable
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, NamedTuple

from scrapy import Request
from scrapy.utils.request import RequestFingerprinter
from w3lib.url import canonicalize_url

if TYPE_CHECKING:
    from scrapy.utils.request import RequestFingerprinterProtocol


# What Scrapy or SiteSpider.start() put on any request.
_COMMON_META = frozenset(("depth", "is_start_request", "allow_offsite", "verbatim_url"))


class Identity(NamedTuple):
    """A request's key, and how it stands to a bare link to its URL, as in an Offer."""

    key: str
    link: str = ""
    replaces_link: bool = False


class Identities:
    """Gives requests their keys, by REQUEST_FINGERPRINTER_CLASS and by callback."""

    def __init__(
        self, fingerprinter: RequestFingerprinterProtocol, key_of: Callable[[str], str]
    ) -> None:
        self._custom = None if type(fingerprinter) is RequestFingerprinter else fingerprinter
        self._key_of = key_of

    def of(self, request: Request, url: str) -> Identity:
        if request.callback or request.method != "GET" or request.body:
            return Identity(self._own_key(request, url))
        return self._of_page(request, url)

    def _of_page(self, request: Request, url: str) -> Identity:
        link = self._key_of(url)
        is_more_than_a_link = bool(request.cb_kwargs or own_meta(request))
        if self._custom:
            bare = Request(request.url, meta=request.meta)
            is_more_than_a_link |= self._fingerprint(request) != self._fingerprint(bare)
        elif not is_more_than_a_link:
            return Identity(link)
        return Identity(self._own_key(request, url), link, is_more_than_a_link)

    def _own_key(self, request: Request, url: str) -> str:
        callback = getattr(request.callback, "__name__", "")
        if self._custom:
            return f"{callback} {self._fingerprint(request).hex()}"
        # What Scrapy's own fingerprint covers, with the spellings of a URL as one.
        url = self._key_of(canonicalize_url(url))
        return f"{callback} {request.method} {hex_digest(request.body)} {url}"

    def _fingerprint(self, request: Request) -> bytes:
        assert self._custom is not None
        return self._custom.fingerprint(request)


def own_meta(request: Request) -> dict[str, Any]:
    return {name: value for name, value in request.meta.items() if name not in _COMMON_META}


def hex_digest(data: bytes) -> str:
    return blake2b(data, digest_size=16).hexdigest()
