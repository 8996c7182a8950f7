"""A crawl of more hosts than it may open files, with each of Scrapy's download handlers."""

import resource
import selectors
import socket
import sys
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import scrapy
from scrapy import signals

from scrapy_htmlq.plugin import internals
from tests.support.crawl import crawl
from tests.support.http2 import http2_site
from tests.support.site import Reply, Site
from tests.support.tls import server_context
from tests.support.versions import needs_scrapy

pytestmark = [
    needs_scrapy(2, 19),
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux has all of 127.0.0.0/8"),
]
HOSTS, SPARE_FILES, MOST_IDLE = 80, 30, 4
HANDLERS = {
    "twisted": "http11.HTTP11DownloadHandler",
    "aiohttp": "_aiohttp.AiohttpDownloadHandler",
    "httpx": "_httpx.HttpxDownloadHandler",
    "http2": "http2.H2DownloadHandler",
}


class ManyHosts(scrapy.Spider):
    """Asks each host twice."""

    name = "many-hosts"
    is_limited = True

    @classmethod
    def from_crawler(cls, crawler, **arguments):
        spider = super().from_crawler(crawler, **arguments)
        crawler.signals.connect(spider.opened, signals.spider_opened)
        return spider

    def opened(self):
        if self.is_limited:
            internals.limit_idle_connections(self.crawler, MOST_IDLE)
        most = len(list(Path("/proc/self/fd").iterdir())) + SPARE_FILES
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most + 100))

    def closed(self, reason):
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    async def start(self):
        for url in self.urls.split():
            yield scrapy.Request(url)

    async def parse(self, response):
        yield {"url": response.url}
        again = await self.crawler.engine.download_async(response.follow("/again"))
        yield {"url": again.url}


@contextmanager
def on_many_addresses(site, tls):
    """The site's URL on each of many loopback addresses, and the connections that it has had."""
    connections = []

    def serve():
        while not site.closing.is_set():
            for key, _ in selector.select(0.02):
                connection, address = key.fileobj.accept()
                if tls:
                    connection = tls.wrap_socket(connection, True, do_handshake_on_connect=False)
                connections.append(address)
                site._server.process_request(connection, address)

    with ExitStack() as stack:
        selector, urls = stack.enter_context(selectors.DefaultSelector()), []
        for number in range(HOSTS):
            host = f"127.0.{1 + number // 10}.{1 + number % 10}"
            listener = stack.enter_context(socket.create_server((host, 0)))
            selector.register(listener, selectors.EVENT_READ)
            urls.append(f"http{'s' * bool(tls)}://{host}:{listener.getsockname()[1]}/")
        (thread := threading.Thread(target=serve)).start()
        stack.callback(thread.join)
        with site:
            yield urls, connections


def crawl_with(handler, folder, scheme, **arguments):
    tls = server_context(folder)[0] if scheme == "https" else None
    routes = dict.fromkeys(["/", "/again"], Reply(b"<p>"))
    site = http2_site(routes, tls) if handler == "http2" else Site(routes)
    settings = {
        "DOWNLOAD_HANDLERS": {scheme: f"scrapy.core.downloader.handlers.{HANDLERS[handler]}"},
        "CONCURRENT_REQUESTS": 2,
        "RETRY_ENABLED": False,
        "CLOSESPIDER_ERRORCOUNT": 1,
    }
    with on_many_addresses(site, tls) as (urls, connections):
        return crawl(ManyHosts, settings, urls=" ".join(urls), **arguments), len(connections)


@pytest.mark.parametrize(
    ("handler", "scheme"),
    [("twisted", "http"), *((name, "https") for name in HANDLERS)],
)
def test_idle_connections_are_closed_and_recent_ones_used_again(handler, scheme, tmp_path):
    result, connections = crawl_with(handler, tmp_path, scheme)
    assert len(result.items) == 2 * HOSTS, f"the pool of {HANDLERS[handler]} has changed"
    if handler != "httpx":  # whose pool is not patched, and which keeps whichever it likes
        assert connections < 2 * HOSTS


def test_scrapy_by_itself_runs_out_of_files(tmp_path):
    result, _ = crawl_with("twisted", tmp_path, "http", check=False, is_limited="")
    assert len(result.items) < 2 * HOSTS, "Scrapy may now limit its idle connections by itself"
