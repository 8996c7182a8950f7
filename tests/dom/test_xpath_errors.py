"""A mistake in an expression is a SelectorError, whichever function finds it."""

import pytest
from lxml import etree

from scrapy_htmlq import Selector, SelectorError, parse

PAGE = "<p class=a>x"


def with_root_used(markup):
    selector = Selector(text=markup)
    assert selector.root.tag == "html"
    return selector


@pytest.fixture(params=[parse, lambda markup: Selector(text=markup), with_root_used])
def page(request):
    return request.param(PAGE)


@pytest.mark.parametrize(
    "query",
    [
        "//p[re:test(.)]",
        "//p[re:test(., 'a', 'i', 1)]",
        "//p[re:test(., '(')]",
        "re:test(., 'x{99999999999999999999}')",
        "re:match(.)",
        "re:replace(., 'x')",
        r"re:replace(., 'x', 'g', '\9')",
        "//p[has-class()]",
        "//p[has-class(1)]",
        "//p/@class[has-class('a')]",
        "count(1)",
    ],
)
def test_a_bad_call_is_named_with_its_query(page, query):
    with pytest.raises(SelectorError, match=r"^XPath error: (?!XPath)\S") as raised:
        page.xpath(query)
    assert isinstance(raised.value, ValueError)
    assert str(raised.value).endswith(query)


def test_an_error_inside_the_users_function_stays_theirs(page):
    functions = etree.FunctionNamespace(None)
    functions["cents"] = lambda context, text: text + 100
    try:
        with pytest.raises(TypeError, match="concatenate"):
            page.xpath("cents('1')")
        with pytest.raises(SelectorError, match="missing 1 required"):
            page.xpath("cents()")
    finally:
        del functions["cents"]
