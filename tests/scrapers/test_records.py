"""The classes that `record` fills, and the types that mypy infers."""

import dataclasses
import re
from collections import OrderedDict
from types import SimpleNamespace
from typing import NamedTuple, TypedDict

import attrs
import pydantic
import pytest
import scrapy
from itemadapter import ItemAdapter
from mypy import api

from scrapy_htmlq import parse
from scrapy_htmlq.scrapers import record, text
from tests.support.needs import ROOT

PAGE = parse("<b>Soup</b>")


class Item(scrapy.Item):
    name = scrapy.Field()


@dataclasses.dataclass
class Data:
    name: str


@attrs.define
class Attrs:
    name: str


class Model(pydantic.BaseModel):
    name: str


class Aliased(pydantic.BaseModel):
    name: str = pydantic.Field("unset", alias="Dish name")


class Typed(TypedDict):
    name: str


class Named(NamedTuple):
    name: str


@pytest.mark.parametrize("cls", [dict, OrderedDict, Item, Data, Attrs, Model, Aliased, Typed])
def test_items(cls):
    item = record(cls, name=text("b"))(PAGE)
    assert type(item) is (dict if cls is Typed else cls)
    assert ItemAdapter(item).asdict() == {"name": "Soup"}


@pytest.mark.parametrize("cls", [Named, SimpleNamespace, lambda name: Data(name)])
def test_other_constructors(cls):
    assert record(cls, name=text("b"))(PAGE).name == "Soup"


@pytest.mark.parametrize("kw_only", [False, True])
def test_fields_go_by_name(kw_only):
    pair = dataclasses.make_dataclass("Pair", [("a", str, ""), ("b", str, "")], kw_only=kw_only)
    assert record(pair, b=text())(PAGE) == pair(b="Soup")
    assert record(pair, b=text(), a=text().map(str.upper))(PAGE) == pair(a="SOUP", b="Soup")
    assert record(pair, a=text(), b=text().map(str.upper))(PAGE) == pair(a="Soup", b="SOUP")


def test_any_field_name_will_do():
    assert record(dict, cls=text("b"))(PAGE) == {"cls": "Soup"}
    assert record(Aliased, **{"Dish name": text("b")})(PAGE).name == "Soup"


@pytest.mark.parametrize("cls", [Item, Data, Attrs, Model, Aliased, Typed, Named])
def test_an_unknown_field_fails_when_built(cls):
    with pytest.raises(TypeError, match=f"{cls.__name__} has no field 'nmae'; it has: name$"):
        record(cls, nmae=text("b"))


@pytest.mark.parametrize("cls", [Data, Attrs, Model, Named])
def test_a_field_without_a_scraper_fails_when_built(cls):
    with pytest.raises(TypeError, match="needs a scraper for its field 'name'"):
        record(cls)


def test_a_model_may_allow_more_fields_and_its_validation_is_no_miss():
    class Open(pydantic.BaseModel, extra="allow"):
        price: int = 0

    assert record(Open, name=text("b"))(PAGE).name == "Soup"
    with pytest.raises(pydantic.ValidationError):
        record(Open, price=text("b")).optional()(PAGE)


SAMPLE = """
from dataclasses import dataclass
from typing import Any, TypedDict, assert_type

from scrapy.http import Response

from scrapy_htmlq import Node
from scrapy_htmlq.scrapers import *

@dataclass
class Line:
    name: str
    meals: list[str]

class Row(TypedDict):
    name: str

def depth(node: Node) -> int:
    return 0

menu = within("#canteen_day_1", each("tr.mensatype_rows", record(
    Line, name=text("td.mensatype"), meals=texts("td.menu-title"))))

def parse(response: Response, node: Node) -> None:
    assert_type(menu(response), list[Line])
    assert_type(menu(node), list[Line])
    assert_type(record(dict, name=text())(node), dict[str, Any])
    assert_type(record(Row, name=text())(node), Row)
    assert_type(text().optional()(node), str | None)
    assert_type(text().optional("")(node), str)
    assert_type(texts().optional([])(node), list[str])
    assert_type(text().map(float).optional("n/a")(node), float | str)
    assert_type(text().map(lambda value: value.split()).check(bool)(node), list[str])
    assert_type((attr("id") | position())(node), str | int)
    assert_type((depth | attrs("a", "href"))(node), int | list[str])
    assert_type(sections("h2", each("p", depth))(node), list[list[int]])
    assert_type(each("p", lambda row: row.tag(), where=lambda row: row.text())(node), list[str])
    menu("<p>")  # wrong
    position().map(str.upper)  # wrong
"""


def test_inferred_types(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    sample = tmp_path / "sample.py"
    sample.write_text(SAMPLE)
    report, _, _ = api.run([str(sample)])
    wrong = [str(n) for n, line in enumerate(SAMPLE.split("\n"), 1) if line.endswith("# wrong")]
    assert re.findall(r":(\d+): error", report) == wrong, report
