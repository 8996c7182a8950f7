"""Steps to table rows match what they match on stock Scrapy; devtools paths match as well."""

import itertools
import random

import pytest
import scrapy

from scrapy_htmlq import Selector, parse

PRICES = """<table id=prices><caption>Prices</caption>
<tr class=row><td>a</td><td>1</td></tr><tr class=row><td>b</td><td>2</td></tr></table>
<table id=written><tbody><tr><td>c</td></tr></tbody></table>"""


@pytest.fixture(params=["engine", "lxml"])
def select(request):
    def make(source):
        selector = Selector(text=source)
        if request.param == "lxml":
            assert selector.root.tag == "html"
        return selector

    return make


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("table > tr > td::text", ["a", "1", "b", "2"]),
        ("#prices > tr:nth-child(2) > td::text", ["a", "1"]),
        ("#prices > tr:last-child > td::text", ["b", "2"]),
        ("#prices > .row > td:first-child::text", ["a", "b"]),
        ("caption + tr > td::text", ["a", "1"]),
        ("table:has(> tr)::attr(id)", ["prices"]),
        ("table > tbody > tr > td::text", ["a", "1", "b", "2", "c"]),
        ("#prices > tbody > tr:nth-child(2) > td::text", ["b", "2"]),
        ("table > * > tr > td:first-child::text", ["a", "b", "c"]),
        ("#written > tr", []),
    ],
)
def test_css(select, query, wanted):
    assert select(PRICES).css(query).getall() == wanted


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("//table/tr[2]/td/text()", ["b", "2"]),
        ("//table[tr/td]/@id", ["prices"]),
        ("count(//table/tr)", ["2.0"]),
        ("//table/tr[td > 1]/td[1]/text()", ["b"]),
        ("//table/tr[td = $name]/td[2]/text()", ["1"]),
        ("//table/tr[1]/../@id", ["prices"]),
        ("//table/*[self::tr or self::thead]/td[1]/text()", ["a", "b"]),
        ("//table/*[name() = 'tr'][2]/td[1]/text()", ["b"]),
        ("//table/*[td]/td[1]/text()", ["a", "b"]),
        ("//table/*/td[1]/text()", ["a", "b"]),
        ("//table/*[contains(@class, 'row')]/td[1]/text()", ["a", "b"]),
        ("//caption/following-sibling::*/td[1]/text()", ["a", "b"]),
        ("//tr/../@id", ["prices"]),
        ("//td/../../caption/text()", ["Prices"]),
        ("//tr/parent::table/@id", ["prices"]),
        ("name(//tr/..)", ["tbody"]),
        ("//tr/preceding-sibling::caption/text()", ["Prices"]),
        ("//table/tbody/tr[1]/../../@id", ["prices", "written"]),
        ("concat('table/tr', \"/tr[1]\")", ["table/tr/tr[1]"]),
    ],
)
def test_xpath(select, query, wanted):
    assert select(PRICES).xpath(query, name="a").getall() == wanted


@pytest.mark.parametrize("query", ["tr", "./tr", "child::tr"])
def test_from_the_table(select, query):
    tables = select(PRICES).css("table")
    assert [len(table.xpath(query)) for table in tables] == [2, 0]
    assert len(tables[0].css(":scope > tr")) == 2


def test_between_and_beside_rows(select):
    page = select(
        "<table><tr><th>h</tr><input type=hidden name=a></tbody><tr><td>1<tfoot><tr><td>f</table>"
    )
    assert page.xpath("//table/input") == []  # it could not be told from a table's own child
    assert page.xpath("//tr[th]/following-sibling::tr/td/text()").getall() == ["1"]
    assert page.css("tr + tfoot td::text").getall() == ["f"]
    assert page.css("tbody > tr ~ tr") == []


def test_a_dropped_table(select):
    page = select(PRICES)
    table = page.css("#prices")[0]
    table.drop()
    assert table.xpath("tr[2]/td/text()").getall() == ["b", "2"]
    assert table.xpath("//table/@id").getall() == ["written"]


def test_columns(select):
    selector = select("<table><col id=a><col id=b></table><table><colgroup><col id=c></table>")
    assert selector.css("table > col:nth-child(2)::attr(id)").getall() == ["b"]
    assert selector.xpath("//table/col/@id").getall() == ["a", "b"]
    assert selector.xpath("//table/colgroup/col/@id").getall() == ["a", "b", "c"]


def test_bare_rows(select):
    selector = select("<tr><td>7</td></tr><tr><td>8</td></tr>")
    assert selector.css("tr > td::text").getall() == ["7", "8"]
    assert selector.xpath("/html/body/tr[2]/td/text()").getall() == ["8"]


@pytest.mark.parametrize(
    "source",
    [
        "<input type=hidden name=page><tr><td>7</td></tr><tr><td>8</td></tr>",
        "<meta charset=utf-8><link rel=x><form><tr><td>7<td>8</form>",
        "<tr><td>7</td></tr></tbody></table><tr><td>8</td></tr></TABLE><p>more",
    ],
)
def test_bare_rows_among_other_tags(select, source):
    assert select(source).css("td::text").getall() == ["7", "8"]


def test_the_node_api_keeps_the_browsers_rules():
    document = parse(PRICES)
    assert document.select("table > tr") == document.xpath("//table/tr") == []


def random_table(rng, numbers, depth):
    def rows():
        return "".join(row() for _ in range(rng.randint(1, 3)))

    def row():
        cells = "".join(cell() for _ in range(rng.randint(1, 2)))
        return f"<tr n={next(numbers)}{rng.choice(['', ' class=x'])}>{cells}</tr>"

    def cell():
        inner = random_table(rng, numbers, depth - 1) if depth and rng.random() < 0.25 else ""
        return f"<td n={next(numbers)}>{rng.randrange(3)}{inner}</td>"

    def section():
        tag = rng.choice(["thead", "tbody", "tfoot"])
        return f"<{tag} n={next(numbers)}>{rows()}</{tag}>"

    parts = [rng.choice(["", f"<caption n={next(numbers)}>c</caption>"])]
    parts += [rng.choice([rows, rows, section])() for _ in range(rng.randint(1, 3))]
    return f"<table n={next(numbers)}>{' '.join(parts)}</table>"


TESTS = [
    *["", "", "[1]", "[2]", "[last()]", "[position() > 1]", "[td = 1]", "[@class][1]"],
    *["[td/table/tr[2]]", "[not(following-sibling::tr)]", "[preceding-sibling::*[1][@class]]"],
]
AFTER = [
    *["", "", "/td", "/td[2]", "/..", "/following-sibling::tr[1]", "/preceding-sibling::tr[2]"],
    *["/following-sibling::*[1]/preceding-sibling::*", "/td/table/tr", "/td/table/tr[2]/td"],
]
PSEUDO = [
    *["", "", ".x", ":first-child", ":last-child", ":nth-child(2)", ":nth-child(even)"],
    *[":nth-of-type(2)", ":nth-last-child(2)", ":only-child", ":not(:first-child)"],
]


def random_xpath(rng):
    step = "tr" + rng.choice(TESTS) + rng.choice(AFTER)
    counted = f"tr[{rng.choice(['1', '2', 'last()'])}]"
    return rng.choice(
        [
            *[f"//table/{step}/@n", f"//table[1]/{step}/@n", f"count(//table/{step})"],
            *[f"//table[{step}]/@n", f"(//table/{step})[2]/@n", f"//table//{counted}/@n"],
            *[f"//*/{counted}/@n", f"//thead/following-sibling::{step}/@n"],
        ]
    )


def random_css(rng):
    after = ["", " > td", " + tr", " ~ tr", " + tr + tr", " > td > table > tr" + rng.choice(PSEUDO)]
    row = rng.choice(["tr" + rng.choice(PSEUDO), ".x"])
    return f"table > {row}{rng.choice(after)}::attr(n)"


@pytest.mark.parametrize("seed", range(30))
def test_random_tables_match_as_on_stock_scrapy(select, seed):
    rng, numbers = random.Random(seed), itertools.count()
    source = "".join(random_table(rng, numbers, 2) for _ in range(2))
    ours, stock, browser = select(source), scrapy.Selector(text=source), parse(source)
    for _ in range(15):
        query = random_xpath(rng)
        assert ours.xpath(query).getall() == stock.xpath(query).getall(), (query, source)
        query = random_css(rng)
        assert ours.css(query).getall() == stock.css(query).getall(), (query, source)
        query = f"tr{rng.choice(TESTS)}{rng.choice(AFTER)}/@n"
        wanted = stock.css("table").xpath(query).getall()
        assert ours.css("table").xpath(query).getall() == wanted, (query, source)
        query = f"table > tbody > tr{rng.choice(PSEUDO)}"
        wanted = [row.attr("n") for row in browser.select(query)]
        assert ours.css(f"{query}::attr(n)").getall() == wanted, (query, source)


@pytest.mark.parametrize("seed", range(6))
def test_steps_from_each_row_match_as_on_stock_scrapy(select, seed):
    rng, numbers = random.Random(seed), itertools.count()
    source = "".join(random_table(rng, numbers, 1) for _ in range(3))
    ours, stock = select(source).css("tr, thead"), scrapy.Selector(text=source).css("tr, thead")
    for step in ("following-sibling::tr", "preceding-sibling::tr", "ancestor::table[1]/tr"):
        for number in (1, 2, 3):
            query = f"{step}[{number}]/@n"
            assert ours.xpath(query).getall() == stock.xpath(query).getall(), (query, source)


def test_a_row_finds_what_stands_beside_its_table(select):
    row = select("<h2>Teas</h2><table><caption>c</caption><tr><td>a</table><p>end").css("tr")
    assert row.xpath("../preceding-sibling::h2[1]/text()").getall() == ["Teas"]
    assert row.xpath("../../following-sibling::p/text()").getall() == ["end"]  # from devtools
    assert row.xpath("../preceding-sibling::caption/text()").getall() == ["c"]
