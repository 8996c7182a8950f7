"""Which URLs belong to the site, and which hosts may see its credentials."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any
from urllib.parse import quote

from scrapy.utils.misc import arg_to_iter
from w3lib.http import basic_auth_header

from scrapy_htmlq.dom import resolve
from scrapy_htmlq.spiders.links.within import Within
from scrapy_htmlq.web.urls import (
    HTTP,
    credentials_of,
    hides_password,
    host_of,
    key_of,
    origin_of,
    requestable,
)

_PORT = re.compile(r":\d+$")


# Why a URL is out of scope.
REMOTE, DENIED, NOT_ALLOWED = "On another site", "Matches deny", "Does not match allow"
OUTSIDE = "Not under a path of within"

TRACKING_PARAMS = (
    *("utm_*", "gclid", "gclsrc", "dclid", "gbraid", "wbraid", "gad_source", "_ga", "_gl"),
    *("fbclid", "igshid", "msclkid", "yclid", "twclid", "ttclid", "li_fat_id", "srsltid"),
    *("mc_cid", "mc_eid", "_hsenc", "_hsmi", "mkt_tok", "mtm_*", "pk_campaign", "pk_kwd"),
)


class Scope:
    """Says which URLs are followed, which are one page, and who may see the credentials."""

    def __init__(self, allow: Any, deny: Any, domains: Any, ignored: str | Iterable[str]) -> None:
        self.sites: set[str] = set()
        """The start URLs' hosts, and those that they redirect to."""
        self.start_hosts: set[str] = set()
        self.within = Within(())
        self.deny_remote: Sequence[re.Pattern[str]] = ()
        self.relocate: Callable[[str], str] = str
        """Gives the URL to request for one that names where the site will be published."""
        self.as_shown: Callable[[str], str] = str
        """Gives a URL as the user sees it, for the patterns."""
        self.sitemap_hosts: set[str] = set()
        """Those of the sitemaps that the user named."""
        self._start_schemes: set[str] = set()
        self._start_origins: set[str] = set()
        self._allow = compile_patterns(allow, "allow")
        self._deny = compile_patterns(deny, "deny")
        self._domains = tuple(f".{_ascii_host(name)}" for name in arg_to_iter(domains) if name)
        self._logins: dict[str, bytes] = {}
        # `-a ignore_params=a,b` gives a string.
        names = ignored.replace(",", " ").split() if isinstance(ignored, str) else ignored or ()
        either = "|".join(re.escape(quote(name, "*")).replace(r"\*", "[^&=]*") for name in names)
        self._ignored = re.compile(rf"&(?:{either})(?:=[^&]*)?(?=&|$)") if either else None

    def key_of(self, url: str) -> str:
        """What all the URLs of one page share."""
        key = key_of(url)
        if self._ignored and "?" in key and key.startswith(HTTP):
            address, _, query = key.partition("?")
            query = self._ignored.sub("", f"&{query}")[1:]
            return f"{address}?{query}" if query else address
        return key

    def why_out(self, url: str) -> str | None:
        if not self.is_local(host_of(url)):
            return REMOTE
        if self.denies(url):
            return DENIED
        return None if self.allows(url) else NOT_ALLOWED if self.within.holds(url) else OUTSIDE

    def add_start(self, reference: str) -> str | None:
        """Take note of a start URL's host and password. Returns the URL to request, if any."""
        written = resolve(reference, None)
        if written is None or not written.startswith(HTTP) or hides_password(reference):
            return None
        url = requestable(written)
        host = host_of(url)
        self.start_hosts.add(host)
        self._start_schemes.add(url.partition(":")[0])
        self._start_origins.add(origin_of(url))
        if credentials := credentials_of(written):
            header = basic_auth_header(*credentials, encoding="utf-8")
            self._logins[origin_of(url)] = self._logins[f"https://{host}"] = header
        return url

    def is_local(self, host: str) -> bool:
        return host in self.sites or self._in_domains(host)

    def is_named(self, host: str) -> bool:
        """Whether the user named the host. One that a redirect led to is local, but not named."""
        return host in self.start_hosts or self._in_domains(host)

    def is_downgrade(self, url: str, via: Iterable[str]) -> bool:
        """Whether a URL is plain http where the user, or a redirect on its way, chose https."""
        if url.startswith("https:"):
            return False
        is_chosen = self._start_schemes == {"http"} or origin_of(url) in self._start_origins
        return not is_chosen or any(hop.startswith("https:") for hop in via)

    def denies(self, url: str) -> bool:
        if self._matches(self.deny_remote, url) and not self.is_local(host_of(url)):
            return True
        return self._matches(self._deny, url)

    def allows(self, url: str) -> bool:
        return self.within.holds(url) and (not self._allow or self._matches(self._allow, url))

    def login_for(self, url: str) -> bytes | None:
        """The Authorization header that a start URL's user and password give this URL."""
        return self._logins.get(origin_of(url)) if self._logins else None

    def _matches(self, patterns: Sequence[re.Pattern[str]], url: str) -> bool:
        return bool(patterns) and any(each.search(self.as_shown(url)) for each in patterns)

    def _in_domains(self, host: str) -> bool:
        domains = self._domains
        return bool(domains) and (
            f".{host}".endswith(domains) or f".{_PORT.sub('', host)}".endswith(domains)
        )


def compile_patterns(patterns: str | Iterable[str] | None, name: str) -> list[re.Pattern[str]]:
    try:
        return [re.compile(pattern) for pattern in arg_to_iter(patterns)]
    except re.error as error:
        raise ValueError(f"The {name} pattern {error.pattern!r} is wrong: {error}") from None


def _ascii_host(domain: str) -> str:
    url = resolve(domain if "://" in domain else f"http://{domain.lstrip('.')}", None)
    if url is None:
        raise ValueError(f"{domain!r} in allowed_domains is not a domain")
    return host_of(url)
