"""Our results equal stock parsel's on the same tree."""

import itertools
import random

import parsel
import pytest

from scrapy_htmlq import Selector
from scrapy_htmlq.dom.parsel import document
from scrapy_htmlq.dom.parsel.lxml_copy import LxmlCopy
from scrapy_htmlq.dom.xpath.plan import plan_for
from tests.support import random_queries
from tests.support.needs import shared_pages

VARIABLES = {"number": 2, "text": "a"}


def pair(source):
    """Ours, untouched by lxml, and parsel on a copy of the same tree."""
    return Selector(text=source), parsel.Selector(root=Selector(text=source).root)


def identify(selectors, value_of):
    """Elements by their names and attributes: the two spell markup differently."""
    found = []
    for selector in selectors:
        value = value_of(selector)
        if isinstance(value, str | float | bool) or selector.get().startswith("<!--"):
            found.append(selector.get())
        else:
            found.append((selector.xpath("name()").get(), selector.attrib))
    return found


def assert_same(ours, theirs, run, label):
    try:
        wanted = identify(run(theirs), lambda selector: selector.root)
    except ValueError:
        with pytest.raises(ValueError, match="XPath error"):
            run(ours)
    else:
        assert identify(run(ours), lambda selector: selector._value) == wanted, label


def contexts(rng, source):
    ours, theirs = pair(source)
    yield ours, theirs
    elements = list(zip(ours.xpath("//*"), theirs.xpath("//*"), strict=True))
    yield from rng.sample(elements, 2)


@pytest.mark.parametrize("seed", range(40))
def test_random_xpath(seed):
    rng = random.Random(seed)
    source = random_queries.page(rng)
    for ours, theirs in contexts(rng, source):
        for _ in range(40):
            query = random_queries.xpath(rng)
            assert_same(ours, theirs, lambda s, q=query: s.xpath(q, **VARIABLES), (query, source))


@pytest.mark.parametrize("seed", range(40))
def test_random_css(seed):
    rng = random.Random(seed)
    source = random_queries.page(rng)
    for ours, theirs in contexts(rng, source):
        for _ in range(25):
            query = random_queries.css(rng)
            assert_same(ours, theirs, lambda s, q=query: s.css(q), (query, source))


def test_the_engine_answers_most_random_queries():
    """Otherwise the tests above would compare lxml with itself."""
    rng = random.Random(0)
    plans = [plan_for(random_queries.xpath(rng), VARIABLES, as_parsel=True) for _ in range(300)]
    assert sum(plan.engine is not None for plan in plans) > 150
    styles = [parsel.css2xpath(random_queries.css(rng)) for _ in range(300)]
    assert all(plan_for(query, {}, as_parsel=True).engine is not None for query in styles)


def test_real_pages():
    queries = [
        "//a/@href",
        "//p//text()",
        "//li[a][2]/a/text()",
        "//div[contains(@class, 'content')]//img/@src",
        "//h2/following-sibling::p[1]/text()",
        "//*[has-class('author')]//text()",
        "//a[re:test(@href, '\\.pdf$|twitter', 'i')]/@href",
        "//script[@type='application/ld+json']/text() | //meta/@content",
        "normalize-space(//h1)",
    ]
    for name, body in shared_pages().items():
        ours, theirs = pair(body.decode())
        for query in queries:
            assert ours.xpath(query).getall() == theirs.xpath(query).getall(), (name, query)


@pytest.mark.parametrize("seed", range(6))
def test_the_nearest_nodes_from_every_element(seed):
    rng = random.Random(seed)
    source = random_queries.page(rng, size=60)
    ours, theirs = pair(source)
    for axis in ("child", "following-sibling", "preceding-sibling", "following", "preceding"):
        for test in ("*", "text()", *rng.sample(random_queries.TAGS[:-1], 3)):
            step = f"{axis}::{test}[{rng.choice('1123')}]{rng.choice(['', '', '[@class]', '[1]'])}"
            step = rng.choice(["", "", "../", "*/", "ancestor::*/", "text()/", "@id/../"]) + step
            query = rng.choice(["{}", "./{}/..", "string({})", ". | {}", "{}//text()"]).format(step)
            assert_same(ours, theirs, lambda s, q=query: s.css("*").xpath(q), (query, source))


@pytest.mark.parametrize(
    "query", ["/html/body/dl/dt[2]/text()", "self::*[following::dd[2] = '7']/text()"]
)
def test_lxml_takes_over_a_query_on_which_the_engine_falls_behind(monkeypatch, query):
    clock = itertools.count()  # a second for each call
    monkeypatch.setattr(document, "perf_counter", lambda: next(clock))
    ours, theirs = pair("<dl>" + "".join(f"<dt>{n}<dd>{n}" for n in range(50)))
    assert ours.css("dt").xpath(query).getall() == theirs.css("dt").xpath(query).getall() != []
    assert list(ours._node()._tree.copies) == [LxmlCopy]
    assert ours.css("dt")[3].xpath("following-sibling::*[1]")[0]._node().text() == "3"
