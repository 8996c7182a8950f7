"""Pickles that release 0.1.0 wrote, as they stand in users' queues, feeds and caches."""

import pickle
from pathlib import Path

import pytest

from scrapy_htmlq import Html5Response, document
from scrapy_htmlq.plugin.rendered import RenderedResponse
from tests.support.versions import needs_scrapy

pytestmark = needs_scrapy(2, 19)  # they hold its Requests, which older versions cannot read


@pytest.fixture
def stored():
    return pickle.loads((Path(__file__).parent / "pickles/format-1.pickle").read_bytes())


def test_a_response(stored):
    response = stored["response"]
    assert isinstance(response, Html5Response)
    assert (response.status, response.flags, response.meta) == (203, ["seen"], {"page": 2})
    assert response.css("tbody a::text").get() == "Tea £3"
    assert response.to_dict()["parser"] == "html5lib"


@pytest.mark.parametrize("name", ["rendered", "wrapped"])
def test_a_rendered_response_keeps_its_dom(stored, name):
    assert isinstance(stored[name], RenderedResponse)
    assert document(stored[name]).select_first("p > div")  # which no markup parses to


def test_a_cache_entry_names_a_class_that_exists(stored):
    assert stored["rendered_dict"]["_class"] == f"{RenderedResponse.__module__}.RenderedResponse"


def test_a_node(stored):
    node = stored["node"]
    assert (node.text(), node.url(), node.source_line()) == ("Tea £3", "http://shop.example/a/x", 2)
    assert node.closest("tbody").source_line() is None
