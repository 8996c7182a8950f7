"""A shop that changes from night to night, and an ordinary spider for it."""

import json
import random
import time
from collections import Counter

import scrapy

from tests.support.crawl import crawl, running_crawl
from tests.support.site import Reply, Site

HASTY = {"RETRY_TIMES": 0, "HTMLQ_MAX_OUTAGE": 0.2, "HTMLQ_FRONTIER_LEASE": 1}
FILES = {"ITEM_PIPELINES": {"scrapy.pipelines.files.FilesPipeline": 1}, "FILES_STORE": "files"}
PER_PAGE = 5


class Shop(Site):
    """Listings with a next link, products with an ETag and a token, and an API for the stock."""

    def __init__(self, size):
        super().__init__(fallback=self._route)
        self.prices, self.stock = {n: 10 + n for n in range(size)}, Counter()
        self.unlisted, self.bodies = set(), []
        self.on_request = lambda: None

    @property
    def listed(self):
        return [n for n in self.prices if n not in self.unlisted]

    def items(self):
        """What a fresh crawl gives, by key."""
        found = {}
        for place, n in enumerate(self.listed):
            paths = {f"/list/{page}" for page in range(place // PER_PAGE + 1)}
            if not self.routes.keys() & {*paths, f"/item/{n}", f"/api/{n}"}:
                found[f"S{n}"] = {"sku": f"S{n}", "price": self.prices[n], "stock": self.stock[n]}
        return found

    def _route(self, handler):
        self.on_request()
        _, kind, number = handler.path.split("/")
        n = int(number)
        if kind == "list":
            numbers = self.listed[PER_PAGE * n :]
            links = "".join(f"<a class=p href=/item/{k}>x</a>" for k in numbers[:PER_PAGE])
            more = f"<a rel=next href=/list/{n + 1}>more</a>" * (len(numbers) > PER_PAGE)
            return f"<h2>{n}</h2>{links}{more}"
        if kind == "api":
            return Reply(json.dumps([n, self.stock[n]]), content_type="application/json")
        tag = {"ETag": f'W/"{self.prices[n]}"'}
        if handler.headers["If-None-Match"] == tag["ETag"]:
            return Reply(status=304, headers=tag)
        self.bodies.append(n)
        return Reply(f"<h1>{n}</h1><b>{self.prices[n]}</b><i>{random.random()}</i>", headers=tag)


class Products(scrapy.Spider):
    name = "products"

    async def start(self):
        yield scrapy.Request(self.url)

    def parse(self, response):
        yield from response.follow_all(css="a.p", callback=self.product)
        yield from response.follow_all(css="a[rel=next]")

    def product(self, response):
        number, price = response.css("h1::text, b::text").getall()
        item = {"sku": f"S{number}", "price": int(price), "seen": time.time()}
        yield response.follow(f"/api/{number}", self.stock, cb_kwargs={"item": item})

    def stock(self, response, item):
        yield item | {"stock": response.json()[1]}


class WithFiles(Products):
    name = "with-files"

    def parse(self, response):
        yield {"sku": "S0", "file_urls": [response.urljoin("/item/0")]}


def settings_of(name, folder, **settings):
    feeds = {str(folder / "items.jsonl"): {"format": "jsonlines", "overwrite": True}}
    own = {"HTMLQ_ROUND": name, "HTMLQ_ITEM_KEY": "sku", "HTMLQ_IGNORE_FIELDS": "seen"}
    return HASTY | own | {"FEEDS": feeds, "HTMLQ_CHANGES": "changes.jsonl"} | settings


def running_night(shop, folder, name, spider=Products, **settings):
    settings = settings_of(name, folder, **settings)
    return running_crawl(spider, settings, folder=folder, url=shop.url("/list/0"))


def night(shop, folder, name, spider=Products, **settings):
    """One round. Its `rows` are its changes, and `changes` their keys by kind."""
    shop.bodies.clear()
    settings = settings_of(name, folder, **settings)
    result = crawl(spider, settings, folder=folder, check=False, url=shop.url("/list/0"))
    result.reason = result.stats.get("finish_reason")
    result.rows, result.changes = rows_in(folder / "changes.jsonl"), {}
    for row in sorted(result.rows, key=lambda row: (len(str(row["key"])), str(row["key"]))):
        result.changes.setdefault(row["change"], []).append(row["key"])
    return result


def rows_in(path):
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


def timeless(item):
    return {name: value for name, value in item.items() if name != "seen"}
