"""The table of changes in the manual is true, and its remedies work."""

import ast
import re

import pytest
import scrapy

from scrapy_htmlq import Selector
from tests.support.needs import ROOT

ROW = re.compile(r"^\| (.+?) \| `(.+?)` \| `(.+?)` \| `(\[.*?\])` \| `(\[.*?\])` \| (.+) \|$", re.M)
ROWS = ROW.findall((ROOT / "docs" / "switching.md").read_text("utf-8"))


def values(selector, query):
    is_xpath = re.match(r"/|\w+\(", query)
    return (selector.xpath(query) if is_xpath else selector.css(query)).getall()


def test_the_table_is_found():
    assert len(ROWS) > 10


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row[2])
def test_row(row):
    _, markup, query, stock, ours, remedy = row
    assert values(scrapy.Selector(text=markup), query) == ast.literal_eval(stock)
    assert values(Selector(text=markup), query) == ast.literal_eval(ours)
    if remedy.startswith("`"):
        assert values(Selector(text=markup), remedy.strip("`")) == ast.literal_eval(stock)
