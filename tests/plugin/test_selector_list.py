"""A list of strings makes its Selectors only on demand, and nobody can tell."""

import copy
import operator
import pickle

import parsel
import pytest
import scrapy

from scrapy_htmlq import Selector
from scrapy_htmlq.plugin.selector_list import SelectorList, StringList

PAGE = '<p>b</p><p>a1</p><p>{"k": "v"}</p>'
USES = {
    "iterate": list,
    "unpack": lambda found: [*found, *tuple(found)],
    "index": lambda found: [found[-1], found[0]],
    "slice": lambda found: found[1:],
    "reversed": lambda found: list(reversed(found)),
    "sorted": lambda found: sorted(found, key=lambda selector: selector.get()),
    "add": lambda found: found + found.copy(),
    "added to a list": lambda found: [] + found,  # noqa: RUF005
    "added in place": lambda found: operator.iadd([], found),
    "multiply": lambda found: 2 * found,
    "pop": lambda found: [found.pop(), *found],
    "contains": lambda found: ["b" in found, found[0] in found, found.count("b")],
    "equal": lambda found: [found == found.getall(), found.getall() == found, found != []],
    "same items": lambda found: found[0] is next(iter(found)),
    "repr": repr,
    "len": lambda found: (len(found), bool(found)),
    "get": lambda found: (found.get(), found.extract_first("x"), found.getall(), found.extract()),
    "re": lambda found: (found.re(r"\d"), found.re_first("a")),
    "jmespath": lambda found: found.jmespath("k"),
    "css": lambda found: found.css("p"),
}
if parsel.__version__.startswith(("1.10.", "1.11.")):  # they raise errors on this page
    del USES["jmespath"], USES["css"]


def plain(value):
    if isinstance(value, list):
        return [plain(item) for item in value]
    return ("selector", value.get()) if isinstance(value, scrapy.Selector) else value


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_each_use_gives_what_it_gives_on_stock_scrapy(use):
    ours, stock = (cls(text=PAGE).xpath("//p/text()") for cls in (Selector, scrapy.Selector))
    assert type(ours) is StringList
    assert plain(use(ours)) == plain(use(stock))


def test_two_untouched_lists_add_up():
    page = Selector(text=PAGE)
    assert plain(page.css("p::text") + page.css("p::text"))[3] == ("selector", "b")
    found = page.css("b::text")
    assert found.get("none") == "none"
    found += page.css("p::text")
    assert (type(found), found.get(), found[1].get()) == (SelectorList, "b", "a1")


def test_no_method_of_list_is_left_out():
    harmless = {"__class_getitem__", "__doc__", "__getattribute__", "__init__", "__len__"}
    assert vars(list).keys() - vars(StringList).keys() <= {
        *harmless,
        "__hash__",
        "__new__",
        "__sizeof__",
    }


@pytest.mark.parametrize("use", [pickle.dumps, copy.copy])
def test_it_is_not_pickled(use):
    with pytest.raises(TypeError, match="can't pickle SelectorList"):
        use(Selector(text=PAGE).css("p::text"))
