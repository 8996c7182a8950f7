"""Every patch and private read of Scrapy, each with its reason.

Nothing else in the package relies on what Scrapy does not document. This module imports on every
supported version, and tests/plugin/test_internals.py has a contract test for each function.
"""

from __future__ import annotations

import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Generator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import wraps
from inspect import CO_COROUTINE, CO_GENERATOR
from types import FrameType, SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

import scrapy
import scrapy.core.scraper
import scrapy.exceptions
import scrapy.extensions.feedexport
import twisted.internet.error
from scrapy.downloadermiddlewares.robotstxt import RobotsTxtMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.extensions.feedexport import FeedExporter
from scrapy.http import Headers, HtmlResponse
from scrapy.http.cookies import CookieJar, potential_domain_matches
from scrapy.linkextractors.lxmlhtml import LxmlLinkExtractor
from scrapy.loader import ItemLoader
from scrapy.spiders import SitemapSpider
from scrapy.utils.defer import deferred_f_from_coro_f, maybe_deferred_to_future
from scrapy.utils.misc import load_object
from scrapy.utils.sitemap import Sitemap
from twisted.internet.defer import Deferred, inlineCallbacks
from twisted.python.failure import Failure

if TYPE_CHECKING:
    from http.cookiejar import Cookie

    from scrapy import Request
    from scrapy.crawler import Crawler
    from scrapy.http import Response, TextResponse
    from scrapy.link import Link

Block = AbstractContextManager[object]

DownloadTimeoutError: type[Exception] = getattr(
    scrapy.exceptions, "DownloadTimeoutError", twisted.internet.error.TimeoutError
)
"""What a download handler raises, and the retry middleware expects: Twisted's before 2.15."""

# The add-on: responses

BLANK_CACHES = {
    name: getattr(HtmlResponse(""), name)
    for name in dir(HtmlResponse(""))
    if name.startswith("_cached_")
}
"""Where a response keeps what it has worked out from its body, and the values before it has."""


def response_state(response: HtmlResponse) -> tuple[dict[str, Any], dict[str, Any]]:
    """A response's attributes and its slots, without the caches.

    `replace(cls=...)`, the public way to change a response's class, guesses the encoding, copies
    the headers and loses the attributes that a download handler has added.
    """
    state = object.__getstate__(response)
    attributes, slots = cast("Any", state if isinstance(state, tuple) else (state, {}))
    return (
        {name: value for name, value in (attributes or {}).items() if name not in BLANK_CACHES},
        {name: value for name, value in slots.items() if name not in BLANK_CACHES},
    )


def given_encoding(response: TextResponse) -> str | None:
    """The `encoding=` that a response was built with. The public attribute mixes in a guess."""
    return response._encoding


def decoded_text(response: TextResponse) -> str | None:
    """A stock response's text if it has been decoded, as Scrapy does to look for a refresh."""
    return response._cached_ubody


# The add-on: link extractors


@dataclass(frozen=True, slots=True)
class LinkScanner:
    """A link extractor's arguments, which Scrapy keeps only in an undocumented helper."""

    takes_tag: Callable[[str], bool]
    takes_attribute: Callable[[str], bool]
    tags: list[str]
    """Those taken, "*" included; empty if only `takes_tag` knows. Likewise `attributes`."""
    attributes: list[str]
    strips: bool
    process_value: Callable[[str], Any] | None
    deduplicate: Callable[[list[Link]], list[Link]]


_STOCK_EXTRACTOR = LxmlLinkExtractor()


def scanner_of(extractor: LxmlLinkExtractor) -> LinkScanner:
    """Read an extractor's arguments, as they are now."""
    helper, stock = extractor.link_extractor, _STOCK_EXTRACTOR.link_extractor

    def names(test: Any) -> list[str]:
        is_stock = getattr(test, "func", None) is getattr(stock.scan_tag, "func", False)
        return [name for name in test.args[0] if name == "*" or test(name)] if is_stock else []

    return LinkScanner(
        helper.scan_tag,
        helper.scan_attr,
        names(helper.scan_tag),
        names(helper.scan_attr),
        helper.strip,
        None if helper.process_attr is stock.process_attr else helper.process_attr,
        helper._deduplicate_if_needed,
    )


def filter_links(extractor: LxmlLinkExtractor, links: list[Link]) -> list[Link]:
    """Apply an extractor's filters, through the methods that its subclasses override."""
    return extractor._process_links(links)


def reads_as_stock(extractor: LxmlLinkExtractor) -> bool:
    """Whether no override expects the lxml tree, and Scrapy has no option that is new to us."""
    helper = extractor.link_extractor
    return (
        _are_stock(extractor, "_extract_links")
        and _are_stock(helper, "_extract_links", "_iter_links", "_process_links")
        and vars(helper).keys() == _SCANNER_OPTIONS
        and vars(_STOCK_EXTRACTOR).keys() == _EXTRACTOR_OPTIONS
    )


def filters_as_stock(extractor: LxmlLinkExtractor) -> bool:
    """Whether no override expects to see the links that the arguments turn away."""
    return _are_stock(extractor, "_process_links", "_link_allowed")


_SCANNER_OPTIONS = {"scan_tag", "scan_attr", "process_attr", "unique", "strip", "link_key"}
_EXTRACTOR_OPTIONS = {
    *("allow_res", "deny_res", "allow_domains", "deny_domains", "deny_extensions"),
    *("restrict_xpaths", "restrict_text", "canonicalize", "link_extractor"),
}


def _are_stock(owner: object, *methods: str) -> bool:
    """Whether Scrapy wrote them: no subclass, instance or other patch has replaced one."""
    modules = (getattr(getattr(owner, name, None), "__globals__", {}) for name in methods)
    return all(module.get("__name__") == LxmlLinkExtractor.__module__ for module in modules)


def shortcut_link_extraction(shortcut: Callable[[Any, Any], list[Link] | None]) -> None:
    """Patch Scrapy's LinkExtractor to ask `shortcut(extractor, response)` first.

    Its own code needs an lxml tree, and nothing lets a response or a setting stand in for it.
    """
    stock = LxmlLinkExtractor.extract_links

    @wraps(stock)
    def extract_links(self: LxmlLinkExtractor, response: TextResponse) -> list[Link]:
        links = shortcut(self, response)
        return stock(self, response) if links is None else links

    LxmlLinkExtractor.extract_links = extract_links  # type: ignore[method-assign]


# The add-on: items


def set_loader_selector(selector_class: type[scrapy.Selector]) -> None:
    """Patch the class that every ItemLoader parses with, since it ignores `response.selector`."""
    if ItemLoader.default_selector_class is scrapy.Selector:
        ItemLoader.default_selector_class = selector_class


def wrap_feed_exporters(crawler: Crawler, wrap: Callable[[Any], Any]) -> None:
    """Patch the exporter classes that the feed extension has loaded.

    FEED_EXPORTERS would serve only for the formats that nobody sets after the add-on.
    """
    for extension in crawler.extensions.middlewares:
        if isinstance(extension, FeedExporter):
            extension.exporters.update(
                {name: wrap(exporter) for name, exporter in extension.exporters.items()}
            )


def replace_output_workers(process_outputs: Callable[..., Awaitable[None]]) -> None:
    """Patch the function that hands a callback's output to CONCURRENT_ITEMS tasks.

    Scrapy's starts all 100 for every response, which takes longer than parsing the page. This only
    saves time, so a version that we have not read keeps its own.
    """
    if (2, 14) <= scrapy.version_info[:2] <= (2, 19):
        vars(scrapy.core.scraper)["_parallel_asyncio"] = process_outputs


def around_each_item(crawler: Crawler, block_for: Callable[[Any], Block]) -> None:
    """Patch the scraper to process each item within `block_for(its response or failure)`.

    It is the last place that has both. A spider middleware sees nothing that the errback of a
    failed download yields, and its items reach the pipelines in other tasks.
    """
    scraper: Any = crawler.engine.scraper
    is_async = hasattr(scraper, "start_itemproc_async")  # since 2.14
    process = scraper.start_itemproc_async if is_async else scraper.start_itemproc

    async def process_in_block(item: Any, *, response: Any) -> None:
        with block_for(response):
            processing = process(item, response=response)
            await (processing if is_async else maybe_deferred_to_future(processing))

    # A chain of callbacks goes on in the context of whoever fires it; a generator keeps its own.
    @inlineCallbacks
    def process_chain(name: str, item: Any, *args: Any) -> Generator[Any, Any, Any]:
        for method in scraper.itemproc.methods[name]:
            item = yield method(item, *args)
        return item

    if is_async:
        scraper.start_itemproc_async = process_in_block
    else:
        scraper.start_itemproc = deferred_f_from_coro_f(process_in_block)
        scraper.itemproc._process_chain = process_chain


def around_each_download(crawler: Crawler, block: Callable[[], Block]) -> None:
    """Patch the downloader to start each download within `block()`.

    A download and its callback inherit the context variables of whoever woke the engine, which
    may be a pipeline. By the time that a middleware runs, they have been copied.
    """

    def patch(owner: Any, name: str) -> None:
        method = getattr(owner, name)

        def call_in_block(*args: Any, **kwargs: Any) -> Any:
            with block():
                return method(*args, **kwargs)

        setattr(owner, name, call_in_block)

    patch(crawler.engine.downloader, "fetch")
    if scrapy.version_info < (2, 14):  # it goes on from timers, which all share one context
        reactor = sys.modules["twisted.internet.reactor"]
        if "runUntilCurrent" not in vars(reactor):
            patch(reactor, "runUntilCurrent")


def is_in_twisted_coroutine() -> bool:
    """Whether Twisted is running the caller as a coroutine, and not as a plain callback.

    Only then are the context variables its own. Twisted has no `current_task()` to ask, so this
    looks at what it called last.
    """
    frame = sys._getframe()
    while caller := frame.f_back:
        module = caller.f_globals.get("__name__", "")
        if module.startswith("twisted."):
            resumes = module in ("twisted.internet.defer", "twisted.python.failure")
            return resumes and bool(frame.f_code.co_flags & (CO_COROUTINE | CO_GENERATOR))
        frame = caller
    return False


# Feeds from a journal


def feed_uri(extension: FeedExporter, template: str, function: Any, batch: int) -> str:
    """A feed's name for a batch, as Scrapy fills it in. It has no public way to ask."""
    before: Any = SimpleNamespace(batch_id=batch - 1)
    params = extension._get_uri_params(cast("Any", extension.crawler.spider), function, before)
    return scrapy.extensions.feedexport.apply_uri_params(template, params)


# The ledger

_ENGINE_HOOKS = {
    "core.engine.ExecutionEngine": "_handle_downloader_output start_async close_spider_async",
    "core.scraper.Scraper": (
        "close_spider_async handle_spider_output_async _process_spidermw_output_async"
    ),
    "core.downloader.Downloader": "get_slot_key",
    "core.downloader.Slot": "download_delay",
    "core.downloader.handlers.DownloadHandlers": "download_request_async _get_handler",
    "downloadermiddlewares.robotstxt.RobotsTxtMiddleware": "robot_parser",
    "extensions.feedexport.FeedExporter": "_get_uri_params",
}


def missing_engine_hooks() -> list[str]:
    """Those methods that the spider's functions here call or replace, and this Scrapy lacks."""
    missing = []
    for path, names in _ENGINE_HOOKS.items():
        owner = None
        with suppress(ImportError, NameError):
            owner = load_object(f"scrapy.{path}")
        missing += [f"scrapy.{path}.{name}" for name in names.split() if not hasattr(owner, name)]
    return missing


def around_each_download_result(
    crawler: Crawler, handle: Callable[[Any, Request, Callable[[], Deferred[Any]]], Any]
) -> None:
    """Patch the engine to pass each scheduled request's result to `handle`, with the way on.

    No signal says when a response's last item has left the pipelines, and a page is not done
    before. The Deferred of the third argument fires then.
    """
    engine: Any = crawler.engine
    scrape = engine._handle_downloader_output
    engine._handle_downloader_output = lambda result, request: handle(
        result, request, lambda: scrape(result, request)
    )


def before_each_output(crawler: Crawler, take: Callable[[Any, Any], bool]) -> None:
    """Patch the scraper to offer each item and request to `take(output, response or failure)`.

    A spider middleware sees nothing that the errback of a failed download yields, and the scheduler
    is not told which callback a request comes from.
    """
    scraper: Any = crawler.engine.scraper
    process = scraper._process_spidermw_output_async

    async def take_or_process(output: Any, response: Any) -> None:
        if not take(output, response):
            await process(output, response)

    scraper._process_spidermw_output_async = take_or_process


def running_command() -> Any:
    """The command of `scrapy` that the caller runs under, if any.

    Only its `exitcode` gives a failing exit status without an exception, and no crawler knows it.
    """
    frame: FrameType | None = sys._getframe()
    while frame:
        if (frame.f_globals.get("__name__"), frame.f_code.co_name) in _COMMAND_RUNNERS:
            return frame.f_locals.get("cmd")
        frame = frame.f_back
    return None


_COMMAND_RUNNERS = (("scrapy.cmdline", "_run_command"), ("__main__", "_run_command"))


def cookies_for(jar: CookieJar, host: str) -> dict[str, list[Cookie]]:
    """A jar's cookies of each domain that a host may set some for. The public way reads all."""
    domains = potential_domain_matches(host) + [f"{host}.local"] * ("." not in host)
    return {
        domain: [cookie for named in jar._cookies[domain].values() for cookie in named.values()]
        for domain in domains
        if domain in jar._cookies
    }


def replace_cookies(jar: CookieJar, domain: str, cookies: list[Cookie]) -> None:
    jar._cookies.pop(domain, None)
    for cookie in cookies:
        jar.set_cookie(cookie)


def before_closing(crawler: Crawler, true_reason: Callable[[str], Awaitable[str]]) -> None:
    """Patch the engine to close with the reason that `true_reason(its own)` gives.

    Once closing has begun, nothing can change what the log and `closed()` are told. A handler of
    `spider_idle` can neither wait, nor know whether another one keeps the crawl going.
    """
    engine: Any = crawler.engine
    close = engine.close_spider_async

    async def close_truly(*, reason: str = "cancelled") -> None:
        reason = await true_reason(reason)
        if engine.spider is not None:  # or else Ctrl-C has closed it meanwhile
            await close(reason=reason)

    engine.close_spider_async = close_truly


def before_pipelines_close(crawler: Crawler, finish: Callable[[], Awaitable[None]]) -> None:
    """Patch the scraper to await `finish()` at the last moment at which it takes items."""
    scraper: Any = crawler.engine.scraper
    close = scraper.close_spider_async

    async def finish_and_close() -> None:
        await finish()
        await close()

    scraper.close_spider_async = finish_and_close


def raise_after_engine(crawler: Crawler, error: Callable[[], Exception | None]) -> None:
    """Patch the engine to end with `error()`, if any, for the program that runs the crawler."""
    engine: Any = crawler.engine
    run = engine.start_async

    async def run_and_raise(**options: Any) -> None:
        await run(**options)
        if found := error():
            raise found.with_traceback(None)

    engine.start_async = run_and_raise


def before_each_transfer(
    crawler: Crawler, wait: Callable[[Request, str, Callable[[], float]], Awaitable[None]]
) -> None:
    """Patch the downloader to await `wait(request, slot, next delay)` before it sends.

    A middleware would come before the slot's own wait, and so at no known moment.
    """
    downloader: Any = crawler.engine.downloader
    transfer = downloader.handlers.download_request_async

    async def wait_and_transfer(request: Request) -> Any:
        slot = downloader.slots.get(key := downloader.get_slot_key(request))
        await wait(request, key, slot.download_delay if slot else lambda: 0)
        return await transfer(request)

    downloader.handlers.download_request_async = wait_and_transfer


async def scrape_outputs(crawler: Crawler, outputs: AsyncIterator[Any], origin: Any) -> None:
    """Treat items and requests as a callback's. Findings come when the callback has ended."""
    await crawler.engine.scraper.handle_spider_output_async(outputs, origin.request, origin)


def wake_engine(crawler: Crawler) -> None:
    """Have the engine ask its scheduler now, and not at its next heartbeat 5 s later."""
    if slot := crawler.engine._slot:
        slot.nextcall.schedule()


def is_engine_closing(crawler: Crawler) -> bool:
    """No signal tells that the engine has begun to close, after which nothing may be sent."""
    slot = crawler.engine._slot
    return slot is None or slot.closing is not None


def abandon_opening(crawler: Crawler) -> None:
    """Keep the engine from closing what it never opened, which ends in more errors."""
    crawler.engine.spider = None


def download_slot_of(crawler: Crawler, request: Request) -> tuple[str, int]:
    """A request's download slot, and how many requests that runs at once."""
    downloader = crawler.engine.downloader
    if slot := downloader.slots.get(key := downloader.get_slot_key(request)):
        return key, slot.concurrency
    default = downloader.ip_concurrency or downloader.domain_concurrency
    return key, int(downloader.per_slot_settings.get(key, {}).get("concurrency", default))


def delay_download_slot(crawler: Crawler, key: str, until: float) -> None:
    """Hold back the requests that are in a slot already, waiting out its delay."""
    slot = crawler.engine.downloader.slots.get(key)
    if slot and slot.delay:
        slot.lastseen = max(slot.lastseen, until)


def keep_out_of_cache(request: Request) -> None:
    """Unlike `dont_cache`, this holds for one response: the cache takes it off again."""
    request.meta["_dont_cache"] = True


def has_stale_copy(request: Request) -> bool:
    """Whether the cache is revalidating a response, which it keeps in the meta meanwhile."""
    return "cached_response" in request.meta


def copy_proxy(source: Request, target: Request) -> None:
    """Send a request through another's proxy, unless that came from the environment.

    The proxy middleware drops a password that it has not itself taken from the proxy's URL.
    """
    target.meta.pop("proxy", None)
    if "proxy" in source.meta and not source.meta.get("_scheme_proxy"):
        target.meta["proxy"] = source.meta["proxy"]
        if login := source.headers.get("Proxy-Authorization"):
            target.headers["Proxy-Authorization"] = login
            target.meta["_auth_proxy"] = source.meta["proxy"]


def replace_robots_source(crawler: Crawler, rules_for: Callable[[Request], Awaitable[Any]]) -> None:
    """Patch the robots.txt middleware, or the project's subclass, to ask `rules_for(request)`."""
    middleware: Any = crawler.get_downloader_middleware(RobotsTxtMiddleware)
    if middleware:
        middleware.robot_parser = rules_for


def is_too_many_redirects(error: BaseException) -> bool:
    """This has no error class of its own."""
    return isinstance(error, IgnoreRequest) and "max redirections" in str(error)


# The site spider: download handlers


def http_handlers(crawler: Crawler) -> list[Any]:
    """The download handlers for http and https. There is no public way to them."""
    handlers = crawler.engine.downloader.handlers
    return [handler for name in ("http", "https") if (handler := handlers._get_handler(name))]


def client_library(handler_class: Any) -> str | None:
    """The HTTP/1 client of one of Scrapy's handlers, or of a subclass. Two of the three classes
    stand in private modules, and importing those would import their clients."""
    names = {
        cls.__name__
        for cls in getattr(handler_class, "__mro__", ())
        if cls.__module__.startswith("scrapy.")
    }
    libraries = {"HTTP11": "twisted", "Aiohttp": "aiohttp", "Httpx": "httpx"}
    return next((libraries[key] for key in libraries if f"{key}DownloadHandler" in names), None)


def filter_twisted_responses(
    handler: Any, new_filter: Callable[[], Callable[[bytes], list[bytes]]], longest_line: int
) -> None:
    """Patch the default handler to pass each response's bytes through a `new_filter()`.

    Twisted's parser has no options, and Scrapy has no hook before it.
    """
    protocol: Any = type(handler._pool._factory(None, None).buildProtocol(None))

    class Filtering(protocol):  # type: ignore[misc]
        """Twisted's HTTP/1.1 client, behind the filter."""

        def request(self: Any, request: Any) -> Any:
            self.filter = new_filter()
            answer = super().request(request)
            self._parser.MAX_LENGTH = longest_line
            return answer

        def dataReceived(self: Any, data: bytes) -> None:
            try:
                data = b"".join(self.filter(data))
            except Exception:
                self._giveUp(Failure())  # type: ignore[no-untyped-call]
            else:
                super().dataReceived(data)

    class Factory(handler._pool._factory):  # type: ignore[misc]
        """Builds that client for each connection."""

        def buildProtocol(self, addr: Any) -> Filtering:
            return Filtering(self._quiescentCallback)

    handler._pool._factory = Factory


def aiohttp_session(handler: Any) -> Any:
    """The aiohttp handler's ClientSession, whose limits no setting reaches."""
    return handler._session


def wrap_httpx_streams(handler: Any, wrap: Callable[[Any], Any]) -> None:
    """Patch the httpx handler to read each connection through `wrap(stream)`.

    httpcore takes a network backend for this, but neither httpx nor Scrapy passes one on.
    """
    make_client = handler._make_client

    def wrapped(client: Any) -> Any:
        backend = client._transport._pool._network_backend
        connect = backend.connect_tcp

        async def connect_wrapped(*args: Any, **kwargs: Any) -> Any:
            return wrap(await connect(*args, **kwargs))

        backend.connect_tcp = connect_wrapped
        return client

    wrapped(handler._default_client)
    handler._make_client = lambda proxy: wrapped(make_client(proxy))


def read_raw_headers(handler: Any, pairs_of: Callable[[Any], Any]) -> None:
    """Patch the aiohttp or httpx handler, which fail on or change bytes that are not UTF-8."""
    handler._extract_headers = lambda response: Headers(list(pairs_of(response)))


def skip_early_size_check(handler: Any, is_exempt: Callable[[Request], bool]) -> None:
    """Patch the aiohttp or httpx handler, which refuse a long Content-Length before they send
    `headers_received`, where the default one does so after. The bytes are still counted."""
    cancel = handler._cancel_maxsize

    def cancel_unless_exempt(size: int, limit: int, request: Request, *, expected: bool) -> None:
        if not (expected and is_exempt(request)):
            cancel(size, limit, request, expected=expected)

    handler._cancel_maxsize = cancel_unless_exempt


def send_raw_headers(handler: Any) -> None:
    """Patch the httpx handler, with which one cookie that is not ASCII fails each later request."""
    prepare = handler._request_headers

    class RawHeaders(Headers):
        """Headers that reach httpx as bytes."""

        def to_tuple_list(self) -> list[Any]:
            return [(name, value) for name, values in self.items() for value in values]

    handler._request_headers = lambda request: RawHeaders(prepare(request))


# The ledger: open files


def limit_idle_connections(crawler: Crawler, most: int) -> None:
    """Patch the download handlers to close their oldest idle connections beyond `most` each.

    Twisted and aiohttp limit them for each host and HTTP/2 has one for each, so a crawl of many
    hosts runs out of files. The httpx handler keeps at most CONCURRENT_REQUESTS by itself.
    """
    for handler in http_handlers(crawler):
        library = client_library(type(handler))
        if library == "twisted":
            _limit_twisted_pool(handler._pool, most)
        elif library == "aiohttp":
            _limit_aiohttp_pool(aiohttp_session(handler).connector, most)
        elif type(getattr(handler, "_pool", None)).__name__ == "H2ConnectionPool":
            _limit_http2_pool(handler._pool, most)


def _limit_twisted_pool(pool: Any, most: int) -> None:
    put = pool._putConnection

    def put_and_trim(key: Any, connection: Any) -> None:
        put(key, connection)
        while len(pool._timeouts) > most:
            timeout = pool._timeouts.pop(next(iter(pool._timeouts)))
            host, oldest = timeout.args
            timeout.cancel()
            pool._connections[host].remove(oldest)
            if not pool._connections[host]:
                del pool._connections[host]
            if oldest.state == "QUIESCENT":
                oldest.transport.abortConnection()  # a polite close of TLS waits for the server

    pool._putConnection = put_and_trim


def _limit_aiohttp_pool(connector: Any, most: int) -> None:
    release = connector._release

    def release_and_trim(*args: Any, **kwargs: Any) -> None:
        release(*args, **kwargs)
        idle = connector._conns
        for _ in range(sum(map(len, idle.values())) - most):
            host = next(host for host in idle if idle[host])
            oldest, _since = idle[host].popleft()
            if not idle[host]:
                del idle[host]
            oldest.abort()

    connector._release = release_and_trim


def _limit_http2_pool(pool: Any, most: int) -> None:
    get, connections = pool.get_connection, pool._connections

    def trim_and_get(key: Any, *args: Any) -> Any:
        idle = [host for host in connections if not connections[host].streams and host != key]
        for host in idle[: max(0, len(idle) - most)]:
            connections.pop(host).transport.abortConnection()
        return get(key, *args)

    def forget_if_lost(_: object, key: Any) -> None:
        """The host may have a new connection by the time that the closed one is reported."""
        if key in connections and connections[key]._conn_lost_errors:
            del connections[key]

    pool.get_connection, pool._remove_connection = trim_and_get, forget_if_lost


# The ledger: feeds that Scrapy writes


def on_each_feed_slot(extension: FeedExporter, watch: Callable[[Any], None]) -> None:
    """Patch the feed extension to show each new slot to `watch`. No signal tells of a failure to
    open or write a file, which is only logged."""
    start = extension._start_new_batch

    def start_and_show(*args: Any, **kwargs: Any) -> Any:
        watch(slot := start(*args, **kwargs))
        return slot

    extension._start_new_batch = start_and_show  # type: ignore[method-assign]


def has_requests_in_flight(crawler: Crawler) -> bool:
    """Whether a download, a callback or a pipeline is at work, so that items may still come."""
    engine: Any = crawler.engine
    scraping = engine.scraper.slot
    is_scraping = scraping and (not scraping.is_idle() or scraping.itemproc_size)
    return bool(
        engine.downloader.active or is_scraping or (engine._slot and engine._slot.inprogress)
    )


# The ledger: sitemaps that Scrapy reads


def is_rejected_sitemap(spider: Any, request: Request, response: Response) -> bool:
    """Whether Scrapy's SitemapSpider has passed over an answer with only a warning."""
    is_its_own = getattr(request.callback, "__func__", None) is SitemapSpider._parse_sitemap
    if not is_its_own or response.status != 200 or response.url.endswith("/robots.txt"):
        return False
    body = spider._get_sitemap_body(response)
    return not body or Sitemap(body).type not in ("sitemapindex", "urlset")
