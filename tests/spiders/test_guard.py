"""The address guard, with stand-ins for DNS and for the network. Nothing is sent."""

from collections import Counter

import pytest
from scrapy.exceptions import CannotResolveHostError
from scrapy.http import HtmlResponse
from scrapy.utils.defer import maybe_deferred_to_future
from scrapy.utils.httpobj import urlparse_cached
from twisted.internet import defer
from twisted.internet.endpoints import HostnameEndpoint
from twisted.internet.error import DNSLookupError
from twisted.internet.protocol import Factory
from twisted.internet.testing import MemoryReactorClock

from scrapy_htmlq.spiders import CheckSpider
from scrapy_htmlq.spiders.download.address_guard import is_public
from tests.spiders.faults import LoopbackResolver, Pages, links
from tests.support.crawl import crawl

PUBLIC = "192.0.1.1"
ADDRESSES = {"intranet.test": "10.1.2.3", "inner.test": "192.168.1.9", "10.9.9.9": "10.9.9.9"}
LINKS = [
    "http://public.test/",
    "http://inner.test/",
    "http://0x0a.9.9.9/",
    "http://rebinding.test/",
]


class Guarded(CheckSpider):
    name = "guarded"
    external = True


class Resolver(LoopbackResolver):
    asked = Counter()

    def getHostByName(self, name, timeout=()):
        self.asked[name] += 1
        if name == "rebinding.test" and self.asked[name] > 1:
            return defer.succeed("10.6.6.6")
        return defer.succeed(ADDRESSES.get(name, PUBLIC))


class NoNetwork:
    """A download handler whose Twisted endpoint connects in memory, and notes where to."""

    lazy = False
    reached = []

    def __init__(self, crawler):
        crawler.stats.set_value("reached", self.reached)

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler)

    async def download_request(self, request):
        from twisted.internet import reactor

        memory = MemoryReactorClock()
        memory.installNameResolver(reactor.nameResolver)
        url = urlparse_cached(request)
        attempt = HostnameEndpoint(memory, url.hostname, 80).connect(Factory())
        memory.advance(0)
        self.reached += [client[0] for client in memory.tcpClients]
        if not memory.tcpClients:
            try:
                await maybe_deferred_to_future(attempt)
            except DNSLookupError as error:
                raise CannotResolveHostError from error
        if url.path.startswith("/to/"):
            headers = {"Location": f"http://{url.path[4:]}/redirected"}
            return HtmlResponse(request.url, status=302, headers=headers)
        if url.path == "/robots.txt":
            return HtmlResponse(
                request.url, body="".join(f"Sitemap: {link}\n" for link in LINKS).encode()
            )
        body = links(*LINKS, "http://public.test/to/inner.test", "/to/inner.test?local")
        return HtmlResponse(request.url, body=body.encode())

    async def close(self):
        pass


SETTINGS = {
    "TWISTED_DNS_RESOLVER": Resolver,
    "DOWNLOAD_HANDLERS": {"http": NoNetwork, "https": NoNetwork},
}


def refused(result):
    return sorted(item["url"] for item in result.items if "private address" in item["message"])


def test_a_public_site_cannot_lead_to_private_addresses():
    result = crawl(Guarded, SETTINGS, start_urls="http://site.test/")
    assert set(result.stats["reached"]) == {PUBLIC}
    assert refused(result) == [
        "http://10.9.9.9/",
        "http://inner.test/",
        "http://inner.test/redirected",
        "http://rebinding.test/",
    ]


def test_nor_can_the_redirect_of_its_start_url():
    result = crawl(Guarded, SETTINGS, start_urls="http://site.test/to/inner.test")
    assert result.stats["reached"] == [PUBLIC]
    assert refused(result) == ["http://inner.test/redirected"]


def test_nor_can_the_sitemaps_that_its_robots_txt_names():
    settings = SETTINGS | {"ROBOTSTXT_OBEY": True}
    result = crawl(Pages, settings, start_urls="http://site.test/", sitemap_urls="/robots.txt")
    assert set(result.stats["reached"]) == {PUBLIC}
    assert [item["url"] for item in result.items if "kind" in item] == ["http://public.test/"]


def test_a_private_site_may_link_to_its_neighbours():
    result = crawl(Guarded, SETTINGS, start_urls="http://intranet.test/")
    assert {"192.168.1.9", "10.9.9.9"} < set(result.stats["reached"])
    assert not refused(result)


@pytest.mark.parametrize(
    "address",
    "127.0.0.2 0.0.0.0 172.16.0.1 169.254.0.7 100.64.0.1 224.0.0.1 :: ::1 fe80::1 fd00::1 fec0::1"
    " ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::".split(),
)
def test_private_addresses(address):
    assert not is_public(address)


def test_public_addresses():
    assert all(map(is_public, [PUBLIC, f"::ffff:{PUBLIC}", f"64:ff9b::{PUBLIC}", "2a00::1"]))
