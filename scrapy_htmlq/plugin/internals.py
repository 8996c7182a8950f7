"""Every patch and private read of Scrapy, each with its reason.

Nothing else in the package relies on what Scrapy does not document. This module imports on every
supported version, and tests/plugin/test_internals.py has a contract test for each function.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager
from inspect import CO_COROUTINE, CO_GENERATOR
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

import scrapy
from scrapy.extensions.feedexport import FeedExporter
from scrapy.http import HtmlResponse
from scrapy.loader import ItemLoader
from scrapy.utils.defer import deferred_f_from_coro_f, maybe_deferred_to_future
from twisted.internet.defer import inlineCallbacks

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.http import TextResponse

Block = AbstractContextManager[object]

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
    downloader: Any = crawler.engine.downloader
    fetch = downloader.fetch

    def fetch_in_block(*args: Any, **kwargs: Any) -> Any:
        with block():
            return fetch(*args, **kwargs)

    downloader.fetch = fetch_in_block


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


def feed_uri_params(extension: FeedExporter, function: Any, batch: int) -> dict[str, Any]:
    """What Scrapy fills a feed's name in with, for a batch. It has no public way to ask."""
    before: Any = SimpleNamespace(batch_id=batch - 1)
    return extension._get_uri_params(cast("Any", extension.crawler.spider), function, before)


# The site spider
