import json
import pickle
import random
import zipfile
from pathlib import Path

import pytest
from scrapy.http import HtmlResponse

from scrapy_htmlq import parse
from scrapy_htmlq.induction import Wrapper, WrapperError
from scrapy_htmlq.induction.wrappers.number_forms import (
    first_number,
    form_of,
    write_number,
    written_numbers,
)
from scrapy_htmlq.scrapers import each, record

FORMAT_1 = Path(__file__).parent / "wrappers" / "format-1.json"
FORMAT_2 = FORMAT_1.with_name("format-2.json")
FORMAT_3 = FORMAT_1.with_name("format-3.json")
FORMAT_4 = FORMAT_1.with_name("format-4.json")
PAGE = """<title>Shop: Oak - Desk - Buy now</title><nav>Home > Office > Desks (12)</nav>
<p class=price>1.299,5 €</p><p id=post>$4<sup>90</sup></p><data value=7.00 id=007.10></data>
<address>1 Elm St, 99501 (907) 279-7311</address><a href=../care>Care</a><p class=tags>oak, big
<script>{"@graph": [{"@type": "Page", "brand": {"name": "No"}},
{"@type": ["Product"], "brand": [{"name": "A"}, {"name": "B &amp; C"}]}]}</script>
<ul><li><b>S</b><i>3</i><li><li><b>L</b></ul>"""
ITEM = {
    "title": "OAK - DESK",
    "section": "Desks",
    "price": "1299.50",
    "shipping": 4.9,
    "whole": "7",
    "code": "007.10",
    "brands": [{"name": "A"}, {"name": "B & C"}],
    "phone": "(907) 279-7311",
    "link": "http://shop.test/care",
    "brand": "B & C",
    "tags": ["oak", "big"],
    "sizes": [{"size": "S", "stock": "3"}, {"size": "L", "stock": None}],
}
URL = "http://shop.test/a/b"


def of_rule(**rule):
    return Wrapper.from_json(json.dumps({"format": 1, "fields": {"a": {"rules": [rule]}}}))


def test_a_file_of_format_1_always_loads():
    wrapper = Wrapper.load(FORMAT_1)
    assert wrapper.extract(parse(PAGE, url=URL)) == ITEM
    assert wrapper.extract(parse("<p>Nothing")) == dict.fromkeys(ITEM)
    assert wrapper.matches(parse(PAGE))
    assert not wrapper.matches(parse("<nav>Home</nav>"))


def test_a_file_of_format_2_always_loads():
    page = parse(
        "<p>By Al, Bo and Cy<h2>Teas</h2><dl><dt>Mint<dd>a|2|b<dt>Sage</dl>"
        "<pre>Id  Size\nx   7</pre>"
        "<table><tr><th>No.<th>Day<tr><td>A-1<td>2024-01-02</table>"
    )
    assert Wrapper.load(FORMAT_2).extract(page) == {
        "authors": ["Al", "Bo", "Cy"],
        "last": "Al",
        "menu": [
            {"kind": "Teas", "name": "Mint", "cost": "2"},
            {"kind": "Teas", "name": "Sage", "cost": None},
        ],
        "sizes": ["7"],
        "cases": [{"day": "2024-01-02", "wrong": None}],
    }


def test_a_file_of_format_3_always_loads():
    wrapper = Wrapper.load(FORMAT_3)
    assert wrapper(parse("<table><tr><td><a>Al</a><td>*Bo")) == {"cases": [{"judge": "Bo"}]}
    swapped = parse("<table><tr><td>Bo<td><a>Al</a>")
    assert wrapper.read(swapped) == ({"cases": None}, {"cases.judge": "Al"})


def test_a_file_of_format_4_always_loads():
    page = parse("<div class=item><s>3</s> 2<div class=item>4")
    assert Wrapper.load(FORMAT_4)(page) == {"prices": ["2", "4"]}


def test_a_pickle_of_release_0_3_loads():
    wrapper = pickle.loads(FORMAT_3.with_suffix(".pickle").read_bytes())
    assert wrapper == Wrapper.load(FORMAT_3)


@pytest.mark.parametrize("sample", [FORMAT_1, FORMAT_2, FORMAT_3, FORMAT_4], ids=list("1234"))
def test_saving_and_pickling_lose_nothing(tmp_path, sample):
    wrapper = Wrapper.load(sample)
    wrapper.save(tmp_path / "saved.json")
    saved = json.loads((tmp_path / "saved.json").read_bytes())
    assert saved == json.loads(sample.read_bytes()) | {"format": 4}
    assert pickle.loads(pickle.dumps(wrapper)) == wrapper


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_an_editor_saves_it(tmp_path, encoding):
    path = tmp_path / "edited.json"
    path.write_text(FORMAT_1.read_text(), encoding=encoding, newline="\r\n")
    assert Wrapper.load(str(path)) == Wrapper.load(FORMAT_1)


def test_it_loads_from_a_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "project.egg", "w") as egg:
        egg.write(FORMAT_1, "project/wrapper.json")
    inside = zipfile.Path(tmp_path / "project.egg", "project/wrapper.json")
    assert Wrapper.load(inside) == Wrapper.load(FORMAT_1)


def test_it_is_a_scraper():
    response = HtmlResponse(URL, body=PAGE, encoding="utf-8")
    wrapper = Wrapper.load(FORMAT_1)
    assert wrapper(response) == ITEM
    assert record(dict, product=wrapper)(response) == {"product": ITEM}
    cards = parse("<div><b>1</b></div><div></div><div><b>3</b></div>")
    assert each("div", of_rule(xpath="//div/b"))(cards) == [{"a": "1"}, {"a": None}, {"a": "3"}]
    with pytest.raises(TypeError, match="parse"):
        wrapper.extract(PAGE)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('{"format": 5, "anything": 1}', "format 5 is newer"),
        ('{"format": 4, "fields": {}, "unclosed": {"xpath": "a", "levels": 0}}', "unclosed.levels"),
        ("[]", "not a wrapper"),
        ('{"format": true, "fields": {}}', "not a wrapper"),
        ('{"format": 1,\n "fields": {},}', "line 2, column"),
        ('{"format": 1}', "lacks 'fields'"),
        ('{"format": 1, "fields": {"a": "//h1"}}', "fields.a must be an object"),
        ('{"format": 1, "fields": {"a": {"rules": []}, "a": {"rules": []}}}', "'a' stands twice"),
        ('{"format": 1, "fields": {"a": {"rules": [], "hit_rate": NaN}}}', "between 0 and 1"),
        ('{"format": 1, "fields": {}, "template": [3]}', r"template\[0\] must be a string"),
        (b'{"format": 1, "fields": {"\xe9": {}}}', "UTF-8"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        pytest.param('{"format": ' + "1" * 5000 + "}", "not valid JSON", id="huge number"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, source, message):
    path = tmp_path / "bad.json"
    path.write_bytes(source.encode() if isinstance(source, str) else source)
    with pytest.raises(WrapperError, match=f"bad.json: .*{message}"):
        Wrapper.load(path)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"xpath": "//p["}, "not valid XPath"),
        ({"xpath": "//p[contains(.)]"}, "with 1 argument"),
        ({"xpath": "//p[re:test(., '(a+)+$')]"}, r"uses re:test\(\)"),
        ({"xpath": "//p[matches(., 'a')]"}, r"uses matches\(\)"),
        ({"xpath": "//p[.=$x]"}, r"uses \$x"),
        ({"xpath": "//p", "befor": "x"}, "did you mean 'before'"),
        ({"xpath": "//p", "after": 3}, "must be a string"),
        ({"xpath": "//p", "number": "%d"}, "such as '0.00'"),
        ({"xpath": "//p", "case": "eval"}, "must be one of"),
        ({"xpath": "//p", "rows": "cells"}, "must be one of"),
        ({"xpath": "//p", "part": -1}, "counts from 1"),
        ({"xpath": "//p", "json": [[1]]}, "no key, index"),
    ],
)
def test_a_bad_rule_is_refused_on_loading(rule, message):
    with pytest.raises(WrapperError, match=rf"fields.a.rules\[0\].*{message}"):
        of_rule(**rule)


def test_a_mask_is_no_regular_expression():
    wrapper = of_rule(xpath="//p", like="(a+)+9$")
    assert wrapper.extract(parse("<p>" + "a" * 100_000))["a"] is None
    assert wrapper.extract(parse("<p>x(a+)+4$y"))["a"] == "(a+)+4$"


def test_xpath_that_gives_a_string_or_a_number():
    page = parse("<p>a<p>b")
    assert of_rule(xpath="concat(//p, '!')").extract(page) == {"a": "a!"}
    assert of_rule(xpath="count(//p)").extract(page) == {"a": "2"}


@pytest.mark.parametrize("script", ["{broken", "[" * 50_000, "null", '{"a": {"b": 1}}'], ids=len)
def test_unusable_json_on_a_page_is_a_missing_value(script):
    page = parse(f"<script>{script}</script>")
    assert of_rule(xpath="//script", json=["a"]).extract(page) == {"a": None}


@pytest.mark.parametrize(
    ("text", "decimal", "expected"),
    [
        ("8,71 €", ",", "8.71"),
        ("8,71 €", ".", "8.71"),
        ("1.299 €", ",", "1299.00"),
        ("$1,299", ".", "1299.00"),
        ("1.299 kg", ".", "1.299"),
        ("0,299", ".", "0.299"),
        ("1 234 567,8", ",", "1234567.80"),
        ("CHF 1'299.–", ".", "1299.00"),
        ("₹1,23,456.00", ".", "123456.00"),
        ("Rs.450", ".", "450.00"),
        ("$.99", ".", "0.99"),
        ("-$5.10", ".", "-5.10"),
        ("-R$ 2,50", ",", "-2.50"),
        ("R$ -2,50", ",", "-2.50"),
        ("-US$2.50", ".", "-2.50"),
        ("Net: –$2.50", ".", "-2.50"),
        ("− 2,50 €", ",", "-2.50"),
        ("-EUR 2.50", ".", "-2.50"),
        ("($2.50)", ".", "-2.50"),
        ("$(2.50)", ".", "-2.50"),
        ("Balance: (2,50 €)", ",", "-2.50"),
        ("2,50- €", ",", "-2.50"),
        ("Tea ($2.50)", ".", "2.50"),
        ("Tea - $2.50", ".", "2.50"),
        ("(12)", ".", "12.00"),
        ("2.50-3.00", ".", "2.50"),
        ("1.2k", ".", "1200.00"),
        ("$3.45M", ".", "3450000.00"),
        ("£2bn", ".", "2000000000.00"),
        ("1.5 million", ".", "1500000.00"),
        ("1.2kg", ".", "1.20"),
        ("1.2m", ".", "1.20"),
        ("5700K", ".", "5700.00"),
        ("Size-5", ".", "5.00"),
        ("£ 1,019 99", " ", "1019.99"),
        ("1.2.3", ".", None),
        ("sold out", ".", None),
    ],
)
def test_numbers_as_pages_write_them(text, decimal, expected):
    number = first_number(text, decimal)
    assert (number and write_number(number, "0.00")) == expected


@pytest.mark.parametrize("text", ["£30–£45", "£30 -£45", "30€-45€", "30 € –45 €", "30-45"])
def test_the_dash_of_a_range_is_no_sign(text):
    assert [found.number.negative for found in written_numbers(text, ".")] == [False, False]


def test_any_amount_comes_back_in_the_typed_form():
    rng = random.Random(1)
    for _ in range(500):
        cents = rng.randrange(10 ** rng.randrange(1, 10))
        group, decimal = rng.choice([",.", ".,", " ,", "'."])
        written = f"{cents / 100:,.2f}".translate(str.maketrans(",.", group + decimal))
        number = first_number(f"EUR {written} each", decimal)
        assert write_number(number, form_of(["8.71"])) == f"{cents / 100:.2f}"
        assert write_number(number, form_of(["8,71", "9"])) == (
            f"{cents / 100:.2f}".replace(".", ",").removesuffix(",00")
        )
