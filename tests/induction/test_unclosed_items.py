"""Lists whose items lack their end tags, so that each item holds all the later ones."""

import pytest

from scrapy_htmlq import parse
from scrapy_htmlq.induction import Wrapper, learn

FIELDS = "<a href=/p{0}>Name {0}</a> <span class=price>${0}.50</span>"
ITEMS = {
    "class": "<div class=item>{1}",
    "no class": "<div>{1}",
    "numbered": "<div class='item item-{0}'>{1}",
    "only numbered": "<div class=item-{0}>{1}",
    "two levels": "<div class=item><div class=body>{1}",
    "two bare levels": "<div><div>{1}",
    "by turns": "<div class={2}>{1}",
    "inline": "<span class=item>{1}<br>",
    "tables": "<table><tr><td>{1}",
}
EXAMPLE = {"rows": [{"name": "Name 3", "price": 3.5}]}


def page(item, count, end=""):
    items = "".join((item + end).format(n, FIELDS.format(n), "ab"[n % 2]) for n in range(count))
    markup = f"<h1>Goods</h1><div id=list>{items}</div><footer>Imprint</footer>"
    return parse(markup, url="https://shop.example/")


def rows(count):
    return [{"name": f"Name {n}", "price": n + 0.5} for n in range(count)]


@pytest.mark.parametrize("item", ITEMS)
def test_each_item_is_a_row(item):
    wrapper = Wrapper.from_json(learn([(page(ITEMS[item], 6), EXAMPLE)]).to_json())
    for count in (1, 2, 30):
        later = page(ITEMS[item], count)
        markup = later.html()
        assert wrapper.matches(later)
        assert wrapper(later) == {"rows": rows(count)}
        assert later.html() == markup


def test_a_list_deeper_than_the_engines_limit():
    document = page(ITEMS["class"], 600)
    assert learn([(document, EXAMPLE)])(document) == {"rows": rows(600)}


def test_the_site_may_close_its_items_later():
    wrapper = learn([(page(ITEMS["class"], 6), EXAMPLE)])
    assert wrapper(page(ITEMS["class"], 5, "</div>")) == {"rows": rows(5)}


def test_a_row_does_not_take_the_next_ones_value():
    wrapper = learn([(page(ITEMS["class"], 6), EXAMPLE)])
    later = parse(f"<div id=list><div class=item><a>Tea</a><div class=item>{FIELDS.format(1)}")
    assert [row["price"] for row in wrapper(later)["rows"]] == [None, 1.5]


def test_links_resolve_in_a_page_and_in_an_element():
    document, links = page(ITEMS["class"], 6), [f"https://shop.example/p{n}" for n in range(6)]
    wrapper = learn([(document, {"links": links[1:2]})])
    assert wrapper(document) == wrapper(document.select_first("#list")) == {"links": links}


def test_with_no_example_the_list_is_proposed():
    document = page(ITEMS["class"], 8)
    assert len(learn([], [document])(document)["rows"]) == 8


def test_nested_blocks_that_are_closed_stay():
    replies = "".join(
        f"<div class=post><b>Al {n}</b><div class=post>Bo</div></div>" for n in "abcd"
    )
    assert "unclosed" not in learn([(parse(replies), {"names": ["Al a"]})]).to_json()
