"""Stored requests, and the limits on their URLs."""

import json
from datetime import date, datetime
from decimal import Decimal

import pytest
import scrapy
from scrapy.http import JsonRequest

from scrapy_htmlq import parse
from scrapy_htmlq.ledger.job import Job
from scrapy_htmlq.ledger.limits import Limits, variants_of
from scrapy_htmlq.ledger.requests import Unstorable, dump_request, load_request

BASE = "http://site.test/dir/"


class Product(scrapy.Item):
    name = scrapy.Field()


class Owner(scrapy.Spider):
    name = "owner"

    def method(self, response):
        pass


@pytest.mark.parametrize(
    "path", ["2020/01/01/1/1/1/1/1/1/post", "tiles/0/0/0/0/0.png", "?a=1&a=2&a=3&a=4&a=5&a=6&a=7"]
)
def test_urls_of_real_sites_pass_the_limits(path):
    assert Limits().cut_of_link(Job("", BASE + path, depth=6000)) is None


def test_families():
    assert variants_of(f"{BASE}2020/a1?x") == variants_of(f"{BASE}2021/b22?y")
    assert variants_of(f"{BASE}1/this-story") != variants_of(f"{BASE}2/that-story")
    assert variants_of(f"{BASE}about") == ""


def test_a_request_comes_back_the_same():
    spider = Owner()
    values = [(1, b"\xff"), {2: {"a"}}, date(2020, 1, 2), datetime.now(), Decimal("1.10")]
    request = JsonRequest(
        BASE,
        data={"a": 1},
        callback=spider.method,
        errback=spider.method,
        cookies={"c": "d"},
        priority=3,
        meta={"values": [*values, ["list", []]]},
        cb_kwargs={"item": Product(name="x")},
    )
    stored = json.loads(json.dumps(dump_request(request, BASE, spider)))
    assert load_request(stored, BASE, spider).to_dict(spider=spider) == request.to_dict(
        spider=spider
    )


@pytest.mark.parametrize("value", [object(), parse("<p>"), Owner().method])
def test_what_would_not_come_back_is_not_stored(value):
    with pytest.raises(Unstorable):
        dump_request(scrapy.Request(BASE, meta={"value": value}), BASE, Owner())


def test_stored_state_cannot_name_any_class():
    stored = dump_request(scrapy.Request(BASE), BASE, Owner())
    with pytest.raises(ValueError, match="not a Request class"):
        load_request(stored | {"class": "decimal:Decimal"}, BASE, Owner())
    with pytest.raises(ValueError, match="not an item class"):
        load_request(
            stored | {"values": ["item", ["decimal:Decimal", ["dict", []]]]}, BASE, Owner()
        )
