"""Nodes as field values."""

import csv
import json
import marshal
import pickle
import threading
from dataclasses import dataclass
from typing import Any, NamedTuple
from xml.etree import ElementTree

import attrs
import pydantic
import pytest
import scrapy
from itemadapter import ItemAdapter
from scrapy import signals
from scrapy.exporters import BaseItemExporter

from scrapy_htmlq import Node, parse
from scrapy_htmlq.plugin.exporters import nodes_to_html
from tests.support.crawl import crawl
from tests.support.site import Site

HTML = "<b>é &amp; x</b>"


class Product(scrapy.Item):
    node = scrapy.Field()
    many = scrapy.Field()
    nested = scrapy.Field()
    tag = scrapy.Field(serializer=lambda node: node.tag())


class Products(scrapy.Spider):
    name = "products"

    async def start(self):
        self.crawler.signals.connect(self.scraped, signals.item_scraped)
        yield scrapy.Request(self.url)

    def parse(self, response):
        node = response.select_first("b")
        yield Product(node=node, many=[node, node], nested={"in": [node]}, tag=node)

    def scraped(self, item):
        values = [item["node"], *item["many"], *item["nested"]["in"]]
        self.crawler.stats.set_value("test/nodes", sum(isinstance(v, Node) for v in values))


class OwnExporter(BaseItemExporter):
    def __init__(self, file, prefix, **kwargs):
        super().__init__(**kwargs)
        self.file, self.prefix = file, prefix

    @classmethod
    def from_crawler(cls, crawler, file, **kwargs):
        return cls(file, crawler.spider.name, **kwargs)

    def export_item(self, item):
        self.file.write(json.dumps([self.prefix, ItemAdapter(item).asdict()]).encode())


def test_every_format_writes_outer_html_and_the_item_keeps_its_nodes(tmp_path):
    formats = ["json", "csv", "xml", "marshal", "pickle", "jl"]
    settings = {
        "FEEDS": {str(tmp_path / name): {"format": name} for name in formats},
        "FEED_EXPORTERS": {"jl": OwnExporter},
    }
    with Site({"/": HTML}) as site:
        result = crawl(Products, settings, url=site.url())
    feeds = {name: (tmp_path / name).read_bytes() for name in formats}
    item = {"node": HTML, "many": [HTML, HTML], "nested": {"in": [HTML]}, "tag": "b"}
    assert result.items == json.loads(feeds["json"]) == [item]
    assert marshal.loads(feeds["marshal"]) == pickle.loads(feeds["pickle"]) == item
    assert json.loads(feeds["jl"]) == ["products", item | {"tag": HTML}]
    assert list(csv.DictReader(feeds["csv"].decode().splitlines())) == [
        item | {"many": f"{HTML},{HTML}", "nested": str(item["nested"])}
    ]
    texts = [text for text in ElementTree.fromstring(feeds["xml"]).itertext() if text.strip()]
    assert sorted(texts) == [HTML] * 4 + ["b"]
    assert result.stats["test/nodes"] == 4


@dataclass(frozen=True, slots=True)
class FrozenDataclass:
    node: Any
    other: Any


@attrs.frozen
class FrozenAttrs:
    node: Any
    other: Any


class FrozenModel(pydantic.BaseModel, frozen=True, arbitrary_types_allowed=True):
    node: Node
    other: Any


class Pair(NamedTuple):
    node: Any
    other: Any


@pytest.mark.parametrize("item_type", [FrozenDataclass, FrozenAttrs, FrozenModel, Pair])
def test_any_item_type_is_copied_and_shares_its_other_values(item_type):
    node, uncopyable = parse(HTML).select_first("b"), threading.Lock()
    item = item_type(node=node, other=uncopyable)
    [plain] = nodes_to_html([item])
    assert (type(plain), plain.node, plain.other) == (item_type, HTML, uncopyable)
    assert item.node is node


def test_an_item_without_nodes_is_not_copied():
    item = {"a": [1, {"b": ("c",)}]}
    assert nodes_to_html(item) is item


def test_an_item_that_holds_itself():
    item = {"node": parse(HTML).select_first("b")}
    item["all"] = [item]
    assert nodes_to_html(item)["all"][0]["node"] == HTML
