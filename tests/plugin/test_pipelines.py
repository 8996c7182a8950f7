"""current_response() in real crawls."""

import asyncio
import contextvars
import gc
import random
import sys
import weakref
from dataclasses import dataclass

import attrs
import pydantic
import pytest
import scrapy
from itemadapter import ItemAdapter
from scrapy.exceptions import DropItem
from scrapy.pipelines import ItemPipelineManager
from scrapy.utils.defer import maybe_deferred_to_future
from scrapy.utils.reactor import is_asyncio_reactor_installed
from twisted.internet.defer import inlineCallbacks
from twisted.internet.task import deferLater

from scrapy_htmlq import current_response
from tests.support.crawl import crawl
from tests.support.site import Reply, Site

PAGES = 12
RUNTIMES = {
    "asyncio-reactor": {},
    "default-reactor": {"TWISTED_REACTOR": None, "FORCE_CRAWLER_PROCESS": True},
}
if scrapy.version_info >= (2, 18):  # 2.15 to 2.17 need httpx for it
    RUNTIMES["no-reactor"] = {"TWISTED_REACTOR_ENABLED": False}


class ScrapyItem(scrapy.Item):
    page = scrapy.Field()
    seen = scrapy.Field()


@dataclass(slots=True)
class DataclassItem:
    page: str
    seen: list


@attrs.define
class AttrsItem:
    page: str
    seen: list


class PydanticItem(pydantic.BaseModel):
    page: str
    seen: list


ITEM_TYPES = [dict, ScrapyItem, DataclassItem, AttrsItem, PydanticItem]


def runtime():
    if "twisted.internet.reactor" not in sys.modules:
        return "no-reactor"
    return "asyncio-reactor" if is_asyncio_reactor_installed() else "default-reactor"


def heading():
    response = current_response()
    return response and response.select_first("h1").text()


def later(call):
    from twisted.internet import reactor

    return deferLater(reactor, random.random() / 50, call)


async def pause():
    await (later(None) if runtime() == "default-reactor" else asyncio.sleep(random.random() / 50))


class Pages(scrapy.Spider):
    name = "pages"

    async def start(self):
        self.responses = weakref.WeakSet()
        self.contexts = []
        yield {"page": None, "seen": []}
        for number in range(PAGES):
            yield scrapy.Request(f"{self.url}/{number}")
        yield scrapy.Request(f"{self.url}/404", errback=self.failed, meta={"page": "/404"})
        yield scrapy.Request(f"{self.url}/cut", errback=self.failed, meta={"page": None})

    def parse(self, response):
        self.responses.add(response)
        for item_type in ITEM_TYPES:
            yield item_type(page=response.css("h1::text").get(), seen=[])

    def failed(self, failure):
        yield {"page": failure.request.meta["page"], "seen": []}

    def followed(self, response):
        self.crawler.stats.inc_value(f"test/in_callback/{heading()}")

    def closed(self, reason):
        self.crawler.stats.set_value("runtime", runtime())
        gc.collect()
        self.crawler.stats.set_value("test/live_responses", len(self.responses))
        self.crawler.stats.set_value(
            "test/kept_contexts", {context.run(heading) for context in self.contexts}
        )


class Component:
    def __init__(self, crawler):
        self.crawler = crawler

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler)


class Replacing:
    """A spider middleware further out than any other."""

    async def process_spider_output(self, response, result, spider=None):
        async for output in result:
            yield dict(output) if isinstance(output, dict) else output


class Watching(Component):
    def process_request(self, request, spider=None):
        self.crawler.stats.inc_value(f"test/in_downloader/{heading()}")


class OwnProcessor(ItemPipelineManager):
    async def process_item_async(self, item):
        ItemAdapter(item)["seen"].append(heading())
        return await super().process_item_async(item)

    if scrapy.version_info < (2, 14):

        def process_item(self, item, spider):
            ItemAdapter(item)["seen"].append(heading())
            return super().process_item(item, spider)


class Replacer:
    def process_item(self, item, spider=None):
        item = ItemAdapter(item).asdict()
        item["seen"].append(heading())
        return item


class Fetcher(Component):
    async def process_item(self, item, spider=None):
        engine, spider = self.crawler.engine, self.crawler.spider
        spider.contexts.append(contextvars.copy_context())
        engine.crawl(scrapy.Request(f"{spider.url}/more", spider.followed, dont_filter=True))
        request = scrapy.Request(f"{spider.url}/file")
        if scrapy.version_info < (2, 14):
            await maybe_deferred_to_future(engine.download(request))
        else:
            await engine.download_async(request)
        await pause()
        item["seen"].append(heading())
        if item["page"] == "/0":
            raise DropItem("dropped items let go of their response too")
        return item


class Branching:
    async def process_item(self, item, spider=None):
        async def in_task():
            await pause()
            return heading()

        item["seen"] += await asyncio.gather(in_task(), asyncio.to_thread(heading))
        return item


class Timers:
    async def process_item(self, item, spider=None):
        item["in_timer"] = await maybe_deferred_to_future(later(heading))
        await maybe_deferred_to_future(self.in_generator(item))
        return item

    @inlineCallbacks
    def in_generator(self, item):
        yield later(None)
        item["seen"].append(heading())


@pytest.fixture
def site():
    routes = {"/404": Reply("<h1>/404", 404), "/cut": lambda handler: None}
    with Site(routes, fallback=lambda handler: f"<h1>{handler.path}") as site:
        yield site


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_each_item_sees_its_own_response_and_nothing_else_does(site, runtime):
    settings = RUNTIMES[runtime] | {
        "CONCURRENT_REQUESTS_PER_DOMAIN": 16,
        "RETRY_ENABLED": False,
        "ITEM_PROCESSOR": OwnProcessor,
        "ITEM_PIPELINES": {Replacer: 1, Fetcher: 2},
        "SPIDER_MIDDLEWARES": {Replacing: -1000},
        "DOWNLOADER_MIDDLEWARES": {Watching: 1},
    }
    result = crawl(Pages, settings, url=site.url(""))
    pages = [None, None, "/404"] + [f"/{n}" for n in range(1, PAGES)] * len(ITEM_TYPES)
    expected = [{"page": page, "seen": [page] * 3} for page in pages]
    assert sorted(result.items, key=str) == sorted(expected, key=str)
    assert {name: value for name, value in result.stats.items() if name.startswith("test/")} == {
        "test/in_callback/None": len(pages) + len(ITEM_TYPES),
        "test/in_downloader/None": result.stats["downloader/request_count"],
        "test/live_responses": 0,
        "test/kept_contexts": {None},
    }
    assert result.stats["runtime"] == runtime


def test_tasks_and_threads_inherit_it_and_a_timer_never_gets_another_items(site):
    settings = {"ITEM_PIPELINES": {Replacer: 1, Branching: 2, Timers: 3}, "RETRY_ENABLED": False}
    items = crawl(Pages, settings, url=site.url("")).items
    assert len(items) == 3 + PAGES * len(ITEM_TYPES)
    for item in items:
        assert item["seen"] == [item["page"]] * 4
        assert item["in_timer"] is None


class Waiting:
    """As pipelines for databases do, it returns a Deferred that a timer or a thread fires."""

    def process_item(self, item, spider=None):
        return later(lambda: item)


@pytest.mark.parametrize("runtime", ["asyncio-reactor", "default-reactor"])
def test_a_pipeline_after_one_that_returns_a_deferred(site, runtime):
    settings = {"ITEM_PIPELINES": {Waiting: 1, Replacer: 2}, "RETRY_ENABLED": False}
    items = crawl(Pages, RUNTIMES[runtime] | settings, url=site.url("")).items
    assert len(items) == 3 + PAGES * len(ITEM_TYPES)
    assert [item["seen"] for item in items] == [[item["page"]] for item in items]


def test_there_is_none_outside_a_crawl():
    assert current_response() is None
