"""The two parsers against each other, and against html5lib as it is published."""

import random

import html5lib
import pytest

from scrapy_htmlq.dom.parsing.parsers import parse
from tests.dom.trees import dump
from tests.support.needs import shared_pages

# Markup whose rules are the same in html5lib 1.1 as in today's standard.
SETTLED = ["div", "p", "span", "h1", "h2", "table", "tr", "td", "tbody", "col", "br", "b", "form"]
TODAY = [
    *SETTLED,
    *("a", "i", "font", "nobr", "ul", "li", "dl", "dd", "dt", "th", "caption", "button", "pre"),
    *("select", "option", "optgroup", "input", "hr", "ruby", "rt", "rb", "dialog", "main"),
    *("textarea", "svg", "object", "x-y"),
]


def soup(rng, names, texts):
    def piece():
        name = rng.choice(names)
        attributes = rng.choice(["", "", " id=a", ' class="b  c"'])
        return rng.choice([f"<{name}{attributes}>"] * 2 + [f"</{name}>", rng.choice(texts)])

    return rng.choice(["", "<!doctype html>"]) + "".join(piece() for _ in range(rng.randint(1, 30)))


def lines(root):
    return [root._tree.source_line(element) for element in root._raw.iter_elements()]


def outline(element):
    """The elements and text of one of html5lib's own trees."""
    content = "".join(outline(child) + (child.tail or "") for child in element)
    return f"{element.tag}{sorted(element.attrib.items())}({element.text or ''}{content})"


def our_outline(raw):
    if not hasattr(raw, "tag"):
        return raw.data
    attributes = sorted((name, raw.attr(name)) for name in raw.attrs)
    return f"{raw.tag}{attributes}({''.join(map(our_outline, raw.children))})"


@pytest.mark.parametrize("seed", range(4))
def test_the_tree_is_that_of_the_published_html5lib(seed):
    rng = random.Random(seed)
    for _ in range(250):
        markup = soup(rng, SETTLED, ["x", "&amp;", "é"])
        expected = outline(html5lib.parse(markup, namespaceHTMLElements=False))
        assert our_outline(parse(markup)._raw.root) == expected, markup


@pytest.mark.parametrize("seed", range(4))
def test_both_parsers_build_the_same_tree_from_tag_soup(seed):
    rng = random.Random(seed)
    for _ in range(250):
        markup = soup(rng, TODAY, ["x", "\n", " y\r\n", "<!--c-->", "&lt;"])
        first, second = parse(markup), parse(markup, parser="html5lib")
        assert dump(second) == dump(first), markup
        assert lines(second) == lines(first), markup


def test_both_parsers_agree_on_real_pages():
    for name, body in list(shared_pages().items())[::6]:
        first, second = parse(body), parse(body, parser="html5lib")
        assert dump(second) == dump(first), name
        assert lines(second) == lines(first), name


@pytest.mark.parametrize(
    "markup",
    [
        '<p ="a" @click=b :c=d e"f=g><a:b@ =x>y</a:b@>',
        "<svg viewbox='0 0 1 1' =a xlink:href=b><lineargradient/><foreignobject><p>x",
        "<math definitionurl=a><mi>x",
        "<!-- a --><!DOCTYPE html PUBLIC 'a' 'b'><html lang=en></html><!-- b -->",
        "<p>\ud800\0",
        "<table><svg><html>",
        "&#" + "1" * 5000,
        "<ruby>" + "<optgroup><rt>" * 100,
    ],
    ids=lambda markup: ascii(markup[:20]),
)
def test_odd_markup(markup):
    assert dump(parse(markup, parser="html5lib")) == dump(parse(markup))
