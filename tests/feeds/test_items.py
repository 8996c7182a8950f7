"""Items come out of the journal as they went in."""

import json
import threading
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass, field, make_dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, IntFlag
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import attrs
import pydantic
import pytest
import scrapy
from itemadapter import ItemAdapter
from lxml import etree
from scrapy.exporters import BaseItemExporter

from scrapy_htmlq import parse
from scrapy_htmlq.feeds.errors import FeedError
from scrapy_htmlq.feeds.items import ItemCodec
from tests.feeds.reading import items_in
from tests.feeds.runs import by_scrapy, page, run

PAGE = parse('<ul id="list"><li><a href="x">é</a></ul>', url="http://site.test/dir/")
LINK = PAGE.select_first("a")
NOON = datetime(2020, 6, 1, 12, tzinfo=ZoneInfo("Europe/Vienna"))


class Colour(Enum):
    RED = (1, "r")


class Access(IntFlag):
    READ = 1
    WRITE = 2


class Pair(NamedTuple):
    left: Any
    right: Any


class Name(str):
    pass


class Moment(datetime):
    pass


class Money:
    __slots__ = ("__dict__", "amount")

    def __init__(self, amount, currency):
        self.amount, self.currency, self.owner = amount, currency, self

    def __repr__(self):
        return f"{self.amount} {self.currency}"


class Product(scrapy.Item):
    price = scrapy.Field(serializer=lambda money: f"{money.currency}{money.amount}")
    link = scrapy.Field(serializer=lambda node: [node.parent().tag(), node.attr("href")])
    lock = scrapy.Field(serializer=lambda lock: lock.locked())
    when = scrapy.Field(serializer=lambda moment: f"{moment:%H %Z}")
    node = scrapy.Field()
    unset = scrapy.Field()


class Open(scrapy.Item):
    def __setitem__(self, name, value):
        self.fields.setdefault(name, scrapy.Field())
        super().__setitem__(name, value)


@dataclass(frozen=True, slots=True)
class Frozen:
    count: int = field(metadata={"serializer": hex})
    inner: Any = None


@dataclass
class Doubling:
    count: int
    twice: int = field(init=False)

    def __post_init__(self):
        self.count += 1
        self.twice = 2 * self.count


@attrs.define
class Converting:
    _count: int = attrs.field(converter=lambda count: count + 1)


class Model(pydantic.BaseModel, extra="allow"):
    count: int = pydantic.Field(alias="Count", json_schema_extra={"serializer": hex})

    @pydantic.field_validator("count")
    @classmethod
    def more(cls, count):
        return count + 1


class Describing(BaseItemExporter):
    """Looks at the item itself, as an exporter of a project's own may."""

    def __init__(self, file, **options):
        super().__init__(**options)
        self.file = file

    def export_item(self, item):
        types = [type(value).__name__ for value in ItemAdapter(item).values()]
        self.file.write(f"{type(item)} {types} {item!r}\n".encode())


def local_item():
    class Local(scrapy.Item):
        unset = scrapy.Field()
        count = scrapy.Field(serializer=hex)
        keys_ = scrapy.Field()

    return Local(keys_="k", count=17)


FOR_JSON = {
    "plain": {"a": [1, 2.5, None, True, "é\0"], "b": {"c": ("d",)}, "list": ["list", []]},
    "odd keys": {"a": {1: 2, None: 3}, "inf": float("inf"), "big": 10**30, "set": {4}},
    "times": {"a": NOON, "b": date(2020, 1, 2), "c": time(1, 2, tzinfo=UTC), "d": Decimal("1.10")},
    "subclasses": {"a": Name("x"), "b": Pair(1, [2]), "c": Counter("aab")},
    "ordered": OrderedDict(z=1, a=2),
    "nodes": {"node": LINK, "many": [LINK, {"in": LINK}]},
    "dataclass": Frozen(17, inner=[Frozen(18), Doubling(1)]),
    "post-init": Doubling(1),
    "attrs": Converting(1),
    "pydantic": Model(Count=16, extra="x"),
    "open": Open(anything=1),
}
FOR_TEXT = {
    "values": {"a": UUID(int=5), "b": Path("/x"), "c": timedelta(1, 2), "d": Fraction(1, 3)},
    "more": {"a": Colour.RED, "b": b"bytes", "c": deque([1]), "d": 1j, "e": frozenset([1])},
    "own": {"money": Money(5, "€"), "list": [Money(6, "$")]},
}
STAND_INS = {
    "serializers": Product(
        when=NOON, price=Money(5, "€"), link=LINK, lock=threading.Lock(), node=LINK
    ),
    "local": local_item(),
    "made": make_dataclass("Made", ["a", ("b", int, field(metadata={"serializer": hex}))])(1, 17),
    "datetime subclass": {"a": Moment(2020, 1, 2)},
    "flag": {"a": Access(3)},
    "lxml": {"text": etree.XML("<a>x</a>").xpath("text()")[0], "d": defaultdict(list, a=["b"])},
}
BEYOND_XML = ["odd keys", "flag"]
CASES = [
    *((name, "jsonl json csv xml own") for name in FOR_JSON),
    *((name, "csv xml own") for name in FOR_TEXT),
    *((name, "jsonl xml") for name in STAND_INS),
    ("serializers", "csv"),
    ("local", "csv"),
]


@pytest.mark.parametrize(("name", "formats"), CASES)
def test_the_same_bytes_as_without_a_journal(name, formats):
    item = (FOR_JSON | FOR_TEXT | STAND_INS)[name]
    formats = [f for f in formats.split() if f != "xml" or name not in BEYOND_XML]
    settings = {"FEED_EXPORTERS": {"own": Describing}}
    by_scrapy({f"stock.{f}": {"format": f} for f in formats}, [item], **settings)
    feeds = {f"ours.{f}": {"format": f} for f in formats}
    run(feeds, page([item]), is_killed=True, **settings)
    assert not run(feeds, **settings).errors
    for f in formats:
        assert Path(f"ours.{f}").read_text() == Path(f"stock.{f}").read_text() != ""


def test_serializers_follow_renamed_fields():
    feeds = {"a.jsonl": {"fields": {"link": "Link"}}}
    run(feeds, page([STAND_INS["serializers"]]))
    assert items_in("a.jsonl") == [{"Link": ["li", "x"]}]


def test_fields_that_a_class_declares_on_the_way_outlast_the_process():
    run({"a.json": {}}, page([Open(later=1)]), is_killed=True)
    del Open.fields["later"]
    run({"a.json": {}})
    assert items_in("a.json") == [{"later": 1}]


def test_an_object_kept_as_text_is_reported_once_and_an_unwritten_item_each_time(caplog):
    items = [{"n": n, "r": range(n)} for n in (1, 2)]
    result = run({"a.csv": {}, "a.jsonl": {}}, page([*items, {"n": 3, "r": ""}]))
    assert [row["r"] for row in items_in("a.csv")] == ["range(0, 1)", "range(0, 2)", ""]
    assert items_in("a.jsonl") == [{"n": 3, "r": ""}]
    assert caplog.text.count("cannot rebuild a range") == 1
    assert caplog.text.count("Object of type range is not JSON serializable") == 2
    assert result.stats["htmlq/feeds/unwritten_items"] == 2


def test_what_a_serializer_takes_is_not_reported(caplog):
    run({"a.csv": {}}, page([Product(lock=threading.Lock())]))
    assert "cannot rebuild" not in caplog.text


def test_an_item_that_fails_half_way_leaves_xml_whole(caplog):
    run({"a.xml": {}}, page([Frozen("no number"), {"flag": Access(3)}, Frozen(17)]))
    assert [item["count"] for item in items_in("a.xml")] == ["0x11"]
    assert "cannot hold Frozen(count='no number'" in caplog.text


def test_a_class_that_has_gone_is_named_and_nothing_is_lost(monkeypatch):
    run({"a.json": {}}, page([Frozen(17)]), is_killed=True)
    with monkeypatch.context() as patch:
        patch.delitem(globals(), "Frozen")
        [error] = run({"a.json": {}}).errors
    assert isinstance(error, FeedError)
    assert "test_items:Frozen cannot be found" in str(error)
    run({"a.json": {}})
    assert items_in("a.json") == [{"count": "0x11", "inner": None}]


class Tidy:
    def __del__(self):
        raise AssertionError("it was built")


@pytest.mark.parametrize(
    "dumped",
    [
        ["object", ["argparse:Namespace", None, {"a": 1}, None]],
        ["object", [f"{__name__}:Tidy", None, None, None]],
        ["object", ["this:s", None, None, None]],
        ["enum", ["decimal:Decimal", "1"]],
    ],
)
def test_the_state_cannot_have_other_classes_built_or_modules_imported(dumped):
    with pytest.raises(ValueError, match=r"neither an item class|cannot be found"):
        ItemCodec(["tests"]).decode(json.dumps([dumped, {}]))
