"""Keeps the links of a public site from reaching the network that the checker runs in."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit

from scrapy import signals
from scrapy.exceptions import CannotResolveHostError, NotConfigured
from scrapy.utils.defer import maybe_deferred_to_future
from scrapy.utils.misc import load_object
from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IHostnameResolver, IResolutionReceiver
from zope.interface import implementer  # type: ignore[import-untyped]

from scrapy_htmlq.ledger.findings import UNVERIFIED
from scrapy_htmlq.ledger.job import ASKED_FOR, ROLE, Role
from scrapy_htmlq.ledger.outcome import Refusal
from scrapy_htmlq.plugin import internals
from scrapy_htmlq.spiders.client import site_of
from scrapy_htmlq.web.urls import host_of, http_url

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler
    from scrapy.settings import BaseSettings

_ENDING_IN_IPV4 = ip_network("64:ff9b::/96"), ip_network("::/96")


def is_public(text: str) -> bool:
    address: IPv4Address | IPv6Address = ip_address(text)
    if isinstance(address, IPv6Address):
        if any(address in network for network in _ENDING_IN_IPV4):
            address = IPv4Address(address.packed[-4:])
        elif address.is_site_local:
            return False
        else:
            address = address.ipv4_mapped or address.sixtofour or address
    return address.is_global and not address.is_multicast


class AddressGuard:
    """A downloader middleware that refuses private addresses of hosts that the user did not name.

    The answer to its own look-up need not be the one that the connection gets. So it also stands
    in the reactor as the resolver, and takes private addresses out of later answers.
    """

    is_strict = True
    """Whether the run is refused if a second answer cannot be guarded."""

    def __init__(self, crawler: Crawler) -> None:
        if crawler.settings.get("HTMLQ_REPLAY"):  # its look-ups would be the only use of a network
            raise NotConfigured
        self._has_reactor = crawler.settings.getbool("TWISTED_REACTOR_ENABLED")
        if self.is_strict:
            _require_twisted_look_ups(crawler.settings)
        self._scope = site_of(crawler).scope
        self._resolver: _FilteringResolver | None = None
        self._is_site_private: bool | None = None
        crawler.signals.connect(self._release, signals.engine_stopped)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        url = http_url(request.url)
        if url is None or request.meta.get(ROLE) == Role.VALIDATION:
            return
        if self._scope.is_named(host_of(url)) or await self._starts_in_private():
            return
        name = _name_in(request.url)
        addresses = await self._look_up(name)
        _refuse_private(addresses)
        if request.meta.get("proxy"):  # it makes its own look-up
            return
        if not addresses:
            raise CannotResolveHostError(name)
        if self._has_reactor:
            self._installed().guarded.setdefault(name, [])

    def process_exception(self, request: Request, exception: Exception) -> None:
        if self._resolver and isinstance(exception, CannotResolveHostError):
            _refuse_private(self._resolver.guarded.get(_name_in(request.url), ()))

    async def _starts_in_private(self) -> bool:
        if self._is_site_private is None:
            found = []
            for host in list(self._scope.start_hosts):
                found += await self._look_up(_name_in(f"//{host}"))
            self._is_site_private = bool(found) and not any(map(is_public, found))
        return self._is_site_private

    async def _look_up(self, name: str) -> list[str]:
        with suppress(ValueError):
            return [str(ip_address(name))]
        if self._has_reactor:
            receiver = _Collector()
            self._installed().inner.resolveHostName(receiver, name)
            return await maybe_deferred_to_future(receiver.addresses)
        try:
            found = await asyncio.get_running_loop().getaddrinfo(name, None)
        except (OSError, UnicodeError):
            return []
        return [str(address[0]) for *_, address in found]

    def _installed(self) -> _FilteringResolver:
        if self._resolver is None:  # not sooner: Scrapy installs its own when the reactor starts
            from twisted.internet import reactor

            self._resolver = _FilteringResolver(reactor.nameResolver)
            reactor.installNameResolver(self._resolver)
        return self._resolver

    def _release(self) -> None:
        if self._resolver:  # another crawler's may be wrapped around it by now, so it stays
            self._resolver.guarded.clear()


class ResourceGuard(AddressGuard):
    """The same for a SiteSpider, where only a rendered page's scripts can name another host."""

    async def process_request(self, request: Request) -> None:
        is_resource = request.meta.get(ROLE) == Role.RESOURCE
        if is_resource and not self._scope.is_local(host_of(request.url)):
            await super().process_request(request)


class SitemapGuard(AddressGuard):
    """The same for the sitemaps that a robots.txt or a redirect names on other hosts."""

    is_strict = False

    async def process_request(self, request: Request) -> None:
        if Role.SITEMAP in (request.meta.get(ROLE), request.meta.get(ASKED_FOR)):
            host = host_of(request.url)
            if not self._scope.is_local(host) and host not in self._scope.sitemap_hosts:
                await super().process_request(request)


def _require_twisted_look_ups(settings: BaseSettings) -> None:
    """aiohttp and httpx look names up by themselves."""
    if not settings.getbool("TWISTED_REACTOR_ENABLED"):
        raise ValueError("Checking and rendering need TWISTED_REACTOR_ENABLED, to guard look-ups")
    handlers = settings.getwithbase("DOWNLOAD_HANDLERS")
    for handler in map(load_object, filter(None, (handlers["http"], handlers["https"]))):
        if (library := internals.client_library(handler)) in ("aiohttp", "httpx"):
            raise ValueError(
                f"Checking and rendering cannot keep {library} from private addresses."
                f" Take {handler.__name__} out of DOWNLOAD_HANDLERS."
            )


def _name_in(url: str) -> str:
    return urlsplit(url).hostname or ""


def _refuse_private(addresses: Iterable[str]) -> None:
    for address in addresses:
        if not is_public(address):
            raise Refusal(UNVERIFIED, f"Not requested: {address} is a private address")


@implementer(IHostnameResolver)
class _FilteringResolver:
    """Stands before the reactor's resolver, and filters the answers for guarded names."""

    def __init__(self, inner: Any) -> None:
        self.inner = inner
        self.guarded: dict[str, list[str]] = {}
        """Names, and the private address that each was last denied."""

    def resolveHostName(self, receiver: Any, hostName: str, *args: Any, **kwargs: Any) -> Any:
        denied = self.guarded.get(hostName.lower())
        if denied is not None:
            receiver = _PublicOnly(receiver, denied)
        return self.inner.resolveHostName(receiver, hostName, *args, **kwargs)


@implementer(IResolutionReceiver)
class _PublicOnly:
    """Passes one look-up's public addresses on, and notes a private one."""

    def __init__(self, receiver: Any, denied: list[str]) -> None:
        self._receiver = receiver
        self._denied = denied

    def resolutionBegan(self, resolution: Any) -> None:
        self._receiver.resolutionBegan(resolution)

    def addressResolved(self, address: Any) -> None:
        if is_public(address.host):
            self._receiver.addressResolved(address)
        else:
            self._denied[:] = [address.host]

    def resolutionComplete(self) -> None:
        self._receiver.resolutionComplete()


@implementer(IResolutionReceiver)
class _Collector:
    """Gathers one look-up's addresses."""

    def __init__(self) -> None:
        self.addresses: Deferred[list[str]] = Deferred()
        self._found: list[str] = []

    def resolutionBegan(self, resolution: Any) -> None:
        pass

    def addressResolved(self, address: Any) -> None:
        self._found.append(address.host)

    def resolutionComplete(self) -> None:
        self.addresses.callback(self._found)
