"""Items come out of the journal as they went in."""

import json
import pickle
import random
import re
import sqlite3
import sys
import threading
from collections import Counter, OrderedDict, defaultdict, deque
from contextlib import closing
from dataclasses import dataclass, field, make_dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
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
from scrapy.extensions.feedexport import ItemFilter
from scrapy.utils.serialize import ScrapyJSONEncoder

from scrapy_htmlq import parse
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


class NoDay(datetime):
    """Like pandas.NaT."""

    def __str__(self):
        return "NaT"

    isoformat = __str__


class Rounded(Decimal):
    def __str__(self):
        return f"about {self:.0f}"


class Zone(tzinfo):
    def utcoffset(self, moment):
        return timedelta(hours=1)


class Pattern:
    def __init__(self):
        self.compiled = re.compile("a")

    def __repr__(self):
        return self.compiled.pattern


class Window(deque):
    pass


def foreign(base, *content, **members):
    """An instance of a subclass that cannot be found by its name."""
    texts = {"__str__": lambda _: "foreign", "__repr__": lambda _: f"<{base.__name__}>"}
    return type("Foreign", (base,), texts | members)(*content)


VIENNA = NOON.tzinfo
HASHABLE = [
    *(None, True, -0.0, 10**30, "é\ud800", b"\xff", 1j, Decimal("1E+2"), UUID(int=1), Path("a")),
    *(NOON, datetime(2020, 3, 29, 2, 30, tzinfo=VIENNA), datetime.min.replace(tzinfo=VIENNA)),
    *(datetime(2020, 10, 25, 2, 30, fold=fold, tzinfo=VIENNA) for fold in (0, 1)),
    *(NOON.replace(tzinfo=zone) for zone in (Zone(), timezone(timedelta(hours=2), "EET"))),
    *(time(1, tzinfo=VIENNA), time(1, fold=1), NoDay(1, 1, 1), Moment(2020, 1, 2), Rounded("1.5")),
    *(Colour.RED, Access(3), re.I | re.M, Enum("Made", "A").A, Name("x"), Money(1, "$"), Pattern()),
    *(foreign(base, 2) for base in (int, float, str, bytes, Decimal, Fraction, timedelta, time)),
    *(foreign(date, 2020, 1, 2), foreign(dict, {"a": 1}, __hash__=object.__hash__)),
    *(range(3), KeyError("k"), len, threading.Lock()),
]
CONTAINERS = [
    list,
    tuple,
    deque,
    lambda parts: deque(parts, 5),
    lambda parts: Window(parts, 5),
    lambda parts: foreign(list, parts),
    lambda parts: defaultdict(list, a=parts),
    lambda parts: OrderedDict(enumerate(parts)),
    lambda parts: Pair(parts, None),
    lambda parts: Frozen(1, parts),
    lambda parts: Open(parts=Pair(parts, None)),  # or its repr would lay out lines by type
    lambda parts: make_dataclass("Made", ["parts"])(parts),
]


def any_value(chance, depth):
    leaf, roll = chance.choice(HASHABLE), chance.random()
    if not depth or roll < 0.3:
        return leaf
    if roll < 0.4:
        return chance.choice([{leaf}, frozenset([leaf]), {leaf: any_value(chance, depth - 1)}])
    parts = [any_value(chance, depth - 1) for _ in range(chance.randrange(3))]
    return chance.choice(CONTAINERS)(parts)


def texts_of(value):
    try:
        as_json = ScrapyJSONEncoder().encode(value)
    except TypeError:
        as_json = None
    return str(value), repr(value), as_json


def test_any_value_comes_back_with_the_same_texts():
    chance = random.Random(1)
    for value in [*HASHABLE, *(any_value(chance, 3) for _ in range(1500))]:
        item, _ = ItemCodec(["tests"]).decode(ItemCodec(["tests"]).encode({"value": value}))
        assert texts_of(item["value"]) == texts_of(value)


@pytest.mark.parametrize("value", [NoDay(1, 1, 1), foreign(int, 2), foreign(list, [1]), range(1)])
def test_a_stand_in_is_pickled_as_a_plain_value(value):
    run({"a.pickle": {}}, page([{"value": value}]))
    [item] = items_in("a.pickle")
    assert item["value"] in (value, str(value))
    assert b"htmlq" not in pickle.dumps(item) + Path("a.pickle").read_bytes()


def test_a_date_that_an_earlier_release_could_not_read_back_is_its_text():
    assert ItemCodec([]).decode('[{"day":["datetime","NaT"]},{}]') == ({"day": "NaT"}, {})


class Failing(scrapy.Item):
    path = scrapy.Field(serializer=lambda path: Path(path).read_text())


def test_no_item_blocks_a_feed():
    run({"a.jsonl": {}}, page([Failing(path="missing"), {"n": 1}, {"n": 2}]))
    assert items_in("a.jsonl") == [{"n": 1}, {"n": 2}]
    with closing(sqlite3.connect("journal.db")) as database, database:
        database.execute("UPDATE items SET record = ' [' WHERE position = 2")
    stats = run({"b.csv": {"item_filter": Positive}, "c.json": {}}).stats
    assert (items_in("b.csv"), items_in("c.json")) == ([{"n": "1"}], [{"n": 1}])
    assert stats["htmlq/feeds/unwritten_items"] == 4


class Positive(ItemFilter):
    def accepts(self, item):
        return item["n"] > 0


@pytest.mark.parametrize(
    ("item", "formats"),
    [
        (Frozen(17, [Pair(1, Name("x")), Access(1)]), ["jsonl", "csv"]),
        (Model(Count=16, extra="x"), ["jsonl", "xml"]),
        (Product(price=Money(5, "€"), node=[Colour.RED, Money(6, "$")]), ["csv"]),
    ],
)
def test_classes_that_have_gone_leave_the_same_bytes(item, formats, monkeypatch, caplog):
    by_scrapy({f"stock.{f}": {} for f in formats}, [item])
    run({"first.pickle": {}}, page([item]), is_killed=True)
    for name in "Frozen Pair Name Access Model Product Money Colour".split():
        monkeypatch.delitem(globals(), name)
    assert not run({f"ours.{f}": {} for f in formats}).errors
    for f in formats:
        assert Path(f"ours.{f}").read_text() == Path(f"stock.{f}").read_text()
    assert caplog.text.count(f"each earlier {__name__}:{type(item).__name__},") == 1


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
    value, _ = ItemCodec(["tests"]).decode(json.dumps([dumped, {}]))
    assert type(value).__mro__[1].__name__ == "_StandIn"
    assert "this" not in sys.modules
