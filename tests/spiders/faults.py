"""A site that holds every fault, and helpers that the crawl tests share."""

import gzip
import socket
import struct
import time
from collections import Counter
from contextlib import contextmanager

from twisted.internet import defer
from twisted.internet.error import DNSLookupError

from scrapy_htmlq.spiders import SiteSpider
from tests.support.site import Reply, redirect

MAX_SIZE = 300_000
QUICK = {
    "DOWNLOAD_TIMEOUT": 2,
    "DOWNLOAD_MAXSIZE": MAX_SIZE,
    "RETRY_TIMES": 0,
    "TWISTED_DNS_RESOLVER": "tests.spiders.faults.LoopbackResolver",
}


class Pages(SiteSpider):
    name = "pages"

    def parse_page(self, response):
        yield {"page": response.url}

    def on_finding(self, finding):
        yield finding.to_dict()


class LoopbackResolver:
    """Knows that *.site.test is loopback, and no other name. It asks nobody."""

    @classmethod
    def from_crawler(cls, crawler, reactor):
        resolver = cls()
        resolver.reactor = reactor
        return resolver

    def install_on_reactor(self):
        from twisted.internet.interfaces import IResolverSimple
        from zope.interface import directlyProvides

        directlyProvides(self, IResolverSimple)
        self.reactor.installResolver(self)

    def getHostByName(self, name, timeout=()):
        if name == "127.0.0.1" or name.endswith("site.test"):
            return defer.succeed("127.0.0.1")
        return defer.fail(DNSLookupError(name))


def links(*targets):
    return "".join(f'<a href="{target}">to {target}</a>\n' for target in targets)


def own_page(handler):
    """A route whose pages all differ. Those that do not would cost a witness and a second look."""
    return f"<p>This is {handler.path}"


def path_of(url):
    return "/" + url.split("/", 3)[3]


def pages_of(items):
    return sorted(path_of(item["page"]) for item in items if "page" in item)


def findings_of(items):
    findings = [item for item in items if "kind" in item]
    by_url = {finding["url"]: finding for finding in findings}
    assert len(by_url) == len(findings)
    return by_url


def repeats(site, result):
    """How many requests were for a path asked before, but for witnesses and second loads."""
    extra = [count for name, count in result.stats.items() if "/extra_requests/" in name]
    return len(site.paths) - len(set(site.paths)) - sum(extra)


def asked_again(site):
    """The paths that were requested more than once. A page that worked may be, as a witness."""
    return {path for path, count in Counter(site.paths).items() if count > 1}


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


@contextmanager
def closed_port():
    """A port of ours on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def stream(content_type, chunk, pause=0.0):
    """A route whose body never ends."""

    def route(handler):
        handler.wfile.write(f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\n\r\n".encode())
        while not handler.server.site.closing.wait(pause):
            handler.wfile.write(chunk)

    return route


def reset(handler):
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    handler.connection.close()


def raw(data):
    def route(handler):
        handler.wfile.write(data)

    return route


def gzipped(body):
    return Reply(body, headers={"Content-Encoding": "gzip"})


_ZIPPED = gzip.compress("".join(f"<p>{number}" for number in range(9000)).encode())

# path: (route, kind, status, part of the message)
FAULTS = {
    "/404": (Reply("gone", 404), "broken-link", 404, "404 Not Found"),
    "/500": (Reply("oops", 500), "broken-link", 500, "500 Internal"),
    "/reset": (reset, "broken-link", None, "reset or closed"),
    "/garbage": (raw(b"nonsense\r\n\r\n"), "broken-link", None, "Not a valid HTTP"),
    "/short": (
        raw(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n<p>"),
        *("broken-link", None, "before the body was complete"),
    ),
    "/drip": (stream("text/html", b"x", 0.1), "broken-link", None, "Timed out after 2 s"),
    "/endless": (stream("text/html", b"x" * 65536), "limit", None, "larger than 300,000"),
    "/large": (Reply(b"x" * (MAX_SIZE + 1)), "limit", None, "larger than 300,000"),
    "/bomb": (gzipped(gzip.compress(b"x" * 30_000_000)), "limit", None, "larger than 300,000"),
    "/not-gzip": (gzipped(b"<p>plain"), "broken-link", 200, "Corrupt gzip"),
    "/cut-gzip": (gzipped(_ZIPPED[:-2000]), "broken-link", 200, "ends too early"),
    "/deep": ("<div>" * 20_000, "limit", 200, "levels deep"),
    "/self": (redirect("/self"), "broken-link", 302, "Redirect loop"),
    "/loop": (redirect("/loop-back"), "broken-link", 302, "Redirect loop"),
    "/to-file": (redirect("file:///nowhere"), "broken-link", 302, "not a valid http"),
    "/to-nothing": (redirect("http://[bad"), "broken-link", 302, "not a valid http"),
    "/no-location": (Reply(status=301), "broken-link", 301, "without a Location"),
    "/away": (
        lambda handler: redirect(f"/away?{int(handler.path.partition('?')[2] or 0) + 1}"),
        *("broken-link", 302, "More than 20 redirects"),
    ),
}
FAULTY_ROUTES = {path: fault[0] for path, fault in FAULTS.items()} | {
    "/loop-back": redirect("/loop"),
    "/film": stream("video/mp4", b"x" * 65536),
    "/zipped": gzipped(_ZIPPED),
    "/": links(*FAULTS, "/film", "/zipped", "http://[bad", "file:///nowhere", "mailto:a@b.test"),
}
