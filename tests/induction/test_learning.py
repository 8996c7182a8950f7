import random
import subprocess
import sys
from statistics import mean

import pytest

from scrapy_htmlq import Selector, parse
from scrapy_htmlq.induction import ExampleError, Wrapper, learn
from tests.benchmarks.induction import Site, f1_scores, learn_site
from tests.induction.shops import Shop
from tests.support.needs import shared, shared_pages


def applied(example, value, *others, unlabelled=True):
    """What a wrapper learned from one value gives on the other pages."""
    first, *rest = (parse(markup, url="http://shop.test/p/1") for markup in (example, *others))
    wrapper = learn([(first, {"field": value})], rest if unlabelled else ())
    wrapper = Wrapper.from_json(wrapper.to_json())
    assert wrapper.extract(first)["field"] == value
    return [wrapper.extract(page)["field"] for page in rest]


@pytest.mark.parametrize("seed", range(24))
def test_generated_shops(seed):
    shop = Shop(seed)
    pages = shop.pages(40)
    wrapper = learn(pages[: 1 + 2 * (seed % 2)], [page for page, _ in pages[3:23]])
    for page, truth in pages:
        assert wrapper.extract(page) == truth, shop
        assert wrapper.matches(page)
    assert not wrapper.matches(parse(shop.listing()))

    def read(match):
        return match if isinstance(match, str) else match.outer_html().replace("&nbsp;", "\xa0")

    for markup, _ in map(shop.page, range(5)):
        for xpath in (rule.xpath for field in wrapper.fields.values() for rule in field.rules):
            assert Selector(text=markup).xpath(xpath).getall() == [
                *map(read, parse(markup).xpath(xpath))
            ]


def ld(json):
    return f"<script type='application/ld+json'>{json}</script>"


@pytest.mark.parametrize("unlabelled", [True, False], ids=["with pages", "alone"])
@pytest.mark.parametrize(
    ("example", "value", "other", "expected"),
    [
        ("<h1>Oak\n desk</h1>", "Oak desk", "<h1>The <i>big</i> lamp</h1>", "The big lamp"),
        ("<p id=a>By Ann Lee, 2020", "Ann Lee", "<p id=a>By Bo, 1999", "Bo"),
        ("<p id=a>1 Elm<br>Oslo", "1 Elm Oslo", "<p id=a>2 Oak<br>Rome<br>IT", "2 Oak Rome IT"),
        ("<p id=a><b>Al</b><i>Ng</i>", "Al Ng", "<p id=a><b>Bo</b><i>Li</i>", "Bo Li"),
        ("<img id=a src=a.png>", "a.png", "<img src=x><img id=a src=b.png>", "b.png"),
        (
            "<a id=a href=../x>X</a>",
            "http://shop.test/x",
            "<a id=a href=y>",
            "http://shop.test/p/y",
        ),
        ("<p id=a>8,71\xa0€", "8.71", "<p id=a>1.299,00 €", "1299.00"),
        ("<p id=a>8,71\xa0€", "8.71", "<p id=a>Sold out", None),
        ("<p id=a>8,71\xa0€", 8.71, "<p id=a>9,50 €", 9.5),
        ("<p id=a>£220.00", "220", "<p id=a>£39.50", "39.50"),
        ("<p id=a>$19<sup>99</sup>", "19.99", "<p id=a>$1,005<sup>00</sup>", "1005.00"),
        ("<p id=a>$19<sup>00</sup>", "19.00", "<p id=a>$5<sup>25</sup>", "5.25"),
        ("<p id=a>$1,019<sup>00</sup>", "1019.00", "<p id=a>$5<sup>25</sup>", "5.25"),
        ("<p id=a>Was $9.00, now $7.50", "7.50", "<p id=a>Was $3.00, now $2.00", "2.00"),
        ("<p id=a>$8.71", "8.71", "<p id=a>Save 20%, 2 for $5.00", "5.00"),
        ("<p id=a>$8.71", "8.71", "<p id=a>Was $9.00, now $7.50", "7.50"),
        ("<p id=a>$8.71", "8.71", "<p id=a>On request: 555-0199", None),
        ("<p id=a>8,71 €", "8.71", "<p id=a>99,00 kr", "99.00"),
        ("<p id=a>£30 – £45 a day", 45, "<p id=a>£1,000 – £2,000 a day", 2000),
        ("<p id=a>871 €", 871, "<p id=a>1.299 €", 1299),
        ("<html lang=de><p id=a>871 km", 871, "<p id=a>1.299 km", 1299),
        ("<p>4,5 Sterne<p id=a>871 km", 871, "<p id=a>1.299 km", 1299),
        ("<html lang=en><p id=a>2 kg", 2, "<p id=a>1.250 kg", 1.25),
        ("<p id=a>8€71", "8.71", "<p id=a>1 200€50", "1200.50"),
        ("<p id=a>８，７１０円", 8710, "<p id=a>９００円", 900),
        ("<p id=a>٨٫٧١", "8.71", "<p id=a>١٢٫٥٠", "12.50"),
        ("<p id=a>Donau&shy;dampf", "Donaudampf", "<p id=a>Bade&shy;hose", "Badehose"),
        ("<select><option>S<option selected>M", "M", "<select><option selected>S<option>M", "S"),
        ("<p id=a style='top:url(/a.png)'>", "/a.png", "<p id=a style='top:url(/b)'>", "/b"),
        ("<script>p={id:12,lat:5.5}</script>", 5.5, "<script>p={id:9,lat:-3.2}</script>", -3.2),
        (ld('//<![CDATA[\n{"a": "Oak"}\n//]]>'), "Oak", ld('{"a": "Caf\\u00e9"};'), "Café"),
        ("<p id=a>Al Ng · Oslo · Cook", "Cook", "<p id=a>Bo · Rome · Nurse", "Nurse"),
        ("<p>Tags: <a>#x</a>", ["x"], "<p>Tags: <a>#y</a> <a>#z</a>", ["y", "z"]),
        ("<p id=a>12345", "12345", "<p id=a>AB-007", "AB-007"),
        (ld('{"sku": "12345"}'), "12345", ld('{"sku": "AB-007"}'), "AB-007"),
        (ld('{"price": 450}'), "450", ld('{"price": 3.5}'), "3.50"),
        ("<p id=a>00501", "00501", "<p id=a>01234", "01234"),
        ("<p id=a>$$", "$$", "<p id=a>$$$", "$$$"),
        ("<p id=a>Acme", "ACME", "<p id=a>Zenit", "ZENIT"),
        ("<p id=a>価格：1,200円", "1200", "<p id=a>価格：980円", "980"),
        ('<p><b>It\'s "x":</b> A', "A", '<p>Z<p><b>It\'s "x":</b> B', "B"),
        ("<p><b>Size&nbsp;:</b> Big", "Big", "<p><b>Hue&nbsp;:</b> Red", None),
        ("<p><b>A:</b> one <b>B:</b> two", "one", "<p><b>A:</b> <b>B:</b> two", None),
        ("<dl><dt>A<dd>one<dt>B<dd>two", "one", "<dl><dt>A<dt>B<dd>two", None),
        ("<svg><text id=a>A1</text></svg>", "A1", "<svg><text id=a>B2</text></svg>", "B2"),
        ("<x:y a:b=one></x:y>", "one", "<x:y a:b=two></x:y>", "two"),
        ('<script>var sku = "A7";</script>', "A7", '<script>n = 1; var sku = "B8";</script>', "B8"),
        (
            ld('{"@type": "Product", "offers": {"price": 8.7}}'),
            "8.70",
            ld('{"@type": "Page"}')
            + ld('{"@graph": [{"@type": "Product", "offers": [{"price": 3}]}]}'),
            "3.00",
        ),
        (ld('{"tags": ["a", "b"]}'), ["a", "b"], ld('{"tags": ["c", "d", "e"]}'), ["c", "d", "e"]),
        ("<p id=a>one<br>two", ["one", "two"], "<p id=a>a<br>b<br>c", ["a", "b", "c"]),
        ("<p>By Al, Bo and Cy", ["Al", "Bo", "Cy"], "<p>By Di and Ed", ["Di", "Ed"]),
        ("<p>By Al and Bo", ["Al", "Bo"], "<p>By Cy, Di, and Ed", ["Cy", "Di", "Ed"]),
        ("<p>Von Al, Bo und Cy", ["Al", "Bo", "Cy"], "<p>Von Di", ["Di"]),
        ("<p id=a>Jazz, Pop", ["Jazz", "Pop"], "<p id=a>Rock and Roll", ["Rock and Roll"]),
        ("<p id=a>R$ 1,50", 1.5, "<p id=a>-R$ 2,50", -2.5),
        ("<p id=a>($1.50)", -1.5, "<p id=a>$2.50", 2.5),
        ("<p id=a>($1.50)", 1.5, "<p id=a>($2.50)", 2.5),
        ("<p id=a>815 stars", 815, "<p id=a>1.2k stars", 1200),
        ("<p id=a>1.2k", 1200, "<p id=a>815", 815),
        ("<p id=a>$1.2M", 1.2, "<p id=a>$900K", None),
        ("<p id=a>a1 | b2 | c3 | d4 | e5", "c3", "<p id=a>f | g | h | i | j", "h"),
        ("<p id=a>Oak<i hidden>x</i>", "Oak", "<p id=a>Tin <i hidden>x</i>", "Tin"),
        ("<p id=a>x1, y2", ["x1", "y2"], "<p id=a>z3", ["z3"]),
        ("<ul id=a><li>one</ul>", ["one"], "<ul id=a><li>two<li>six</ul>", ["two", "six"]),
        ("<ul id=a><li>one<li>two</ul>", ["one", "two"], "<ul><li>menu</ul>", None),
        (
            "<dl><dt>By<dd>Al<dd>Bo<dt>In<dd>Oslo</dl>",
            ["Al", "Bo"],
            "<dl><dt>By<dd>Cy<dt>In<dd>Rome</dl>",
            ["Cy"],
        ),
        (
            "<dl><dt>Tea<dd>2 €<dt>Pie<dd>3 €</dl>",
            [{"name": "Tea", "cost": "2"}, {"name": "Pie", "cost": "3"}],
            "<dl><dt>Jam<dt>Bun<dd>1,50 €</dl>",
            [{"name": "Jam", "cost": None}, {"name": "Bun", "cost": "1.50"}],
        ),
        (
            "<div class=r><h3>A</h3><i>x</i><i>y</i></div><div class=r><h3>B</h3><i>z</i></div>",
            [{"name": "A", "tags": ["x", "y"]}, {"name": "B", "tags": ["z"]}],
            "<div class=r><h3>C</h3></div><div class=r><h3>D</h3><i>u</i><i>v</i></div>",
            [{"name": "C", "tags": None}, {"name": "D", "tags": ["u", "v"]}],
        ),
        (
            ld('{"offers": [{"sku": "A1", "price": 2.5}, {"sku": "B2", "price": 3}]}'),
            [{"sku": "A1", "price": "2.50"}, {"sku": "B2", "price": "3.00"}],
            ld('{"offers": [{"sku": "C3"}, {"sku": "D4", "price": 1}]}'),
            [{"sku": "C3", "price": None}, {"sku": "D4", "price": "1.00"}],
        ),
    ],
)
def test_kinds_of_value(example, value, other, expected, unlabelled):
    assert applied(example, value, other, unlabelled=unlabelled) == [expected]


def test_the_first_record_is_enough():
    rows = "<tr><th>Name<th>Age<tr><td>Al<td>31<tr><td>Bo<td><tr><td>Cy<td>7"
    page = parse(f"<table>{rows}</table>")
    assert learn([(page, {"people": [{"name": "Al", "age": 31}]})])(page)["people"] == [
        {"name": "Al", "age": 31},
        {"name": "Bo", "age": None},
        {"name": "Cy", "age": 7},
    ]


def test_a_record_far_down_a_long_table():
    page = parse("<table>" + "".join(f"<tr><td>Row {n}<td>Yes" for n in range(400)))
    rows = learn([(page, {"rows": [{"name": "Row 350", "ok": "Yes"}]})])(page)["rows"]
    assert rows == [{"name": f"Row {n}", "ok": "Yes"} for n in range(400)]


def test_records_in_cards_that_alternate_and_in_rows_that_lack_cells():
    card = "<div class='card {}'><a href=/{}><h3>{}</h3></a>{}</div>".format
    page = parse(card("odd", 1, "Desk", "") + card("even", 2, "Lamp", "<b>$2</b>"))
    values = {"cards": [{"name": "Lamp", "price": "$2"}], "links": ["/1"]}
    assert learn([(page, values)])(page) == {
        "cards": [{"name": "Desk", "price": None}, {"name": "Lamp", "price": "$2"}],
        "links": ["/1", "/2"],
    }
    rows = "<table><tr><td class=n>A<td class=p>$1<td class=q>x<tr><td class=n>B<td class=q>y"
    first, second = {"n": "A", "p": "$1", "q": "x"}, {"n": "B", "p": None, "q": "y"}
    assert applied(rows, [first, second], "<table><tr><td class=n>C<td class=p>$3") == [
        [{"n": "C", "p": "$3", "q": None}]
    ]


def test_a_column_is_found_by_its_header():
    def table(**cells):
        return f"<table><tr><th>{'<th>'.join(cells)}<tr><td>{'<td>'.join(cells.values())}</table>"

    pages = (
        table(Tall="65", Mass="200", Age="31"),
        table(Mass="180", Age="22"),
        table(Tall="7", Age="25"),
    )
    assert applied(pages[0], "200", *pages[1:]) == ["180", None]
    wrapper = learn([(parse(pages[0]), {"mass": "200"})], map(parse, pages))
    assert (
        Selector(text=pages[1]).xpath(wrapper.fields["mass"].rules[0].xpath).get() == "<td>180</td>"
    )


@pytest.mark.parametrize(
    ("plain", "sale"),
    [
        ("<p>Price: <b>{}</b>", "<p>List price: <b>{}</b><p>Sale price: <b>{}</b>"),
        ("<p id=a><b class=cost>{}</b>", "<p id=a><b class=cost-a>{}</b><b class=cost-b>{}</b>"),
    ],
)
def test_a_list_price_is_told_from_the_price_to_pay(plain, sale):
    pages = plain.format("$5.00"), sale.format("$9.00", "$6.00"), plain.format("$7.00")
    assert applied(pages[0], "$5.00", *pages[1:]) == ["$6.00", "$7.00"]
    assert applied(pages[1], "$6.00", pages[0], pages[2]) == ["$5.00", "$7.00"]
    assert applied(pages[1], "$9.00", pages[0], pages[2]) == [None, None]


def test_an_optional_line_without_a_name():
    page = "<div class=m><h1>{1} news</h1>{0}<p>{1}.</div>".format
    others = page("", "3 June 2021"), page("<p>More words", "9 July 2019"), page("", "1 May 2001")
    found = applied(page("<p>A fine tale", "12 May 2020"), "A fine tale", *others)
    assert found == [None, "More words", None]


def test_a_label_in_the_plural_is_the_same_field():
    page = "<p><b>{}:</b> {}<p><b>Year:</b> 1999".format
    others = page("Authors", "Bo and Cy"), page("Editor", "Di") + "<p><b>Author:</b> Ed"
    assert applied(page("Author", "Al"), "Al", *others) == ["Bo and Cy", "Ed"]


def test_each_layout_of_the_examples_gets_a_rule():
    plain, sale = "<b class=usual>{}</b>".format, "<b class=usual>$99</b><i id=deal>{}</i>".format
    wrapper = learn([(parse(plain("$1")), {"a": "$1"}), (parse(sale("$2")), {"a": "$2"})])
    assert [wrapper(parse(markup))["a"] for markup in (plain("$3"), sale("$4"))] == ["$3", "$4"]


def test_none_rules_out_what_a_page_must_not_give():
    page = "<div id=a>{}</div><div id=b>{}</div>".format
    one, two = parse(page("Red", "Red")), parse(page("Blue", ""))
    wrapper = learn([(one, {"x": "Red"}), (two, {"x": None})])
    assert wrapper(parse(page("Pink", "Grey"))) == {"x": "Grey"}


def test_examples_that_contradict_each_other_are_refused():
    page = "<p>{}<p>{}".format
    values = [("a", "b", "a"), ("c", "d", "c"), ("e", "f", "f")]
    with pytest.raises(ExampleError, match="example 3 these give 'e', not 'f'"):
        learn([(parse(page(*row)), {"x": row[2]}) for row in values])


def test_learning_from_elements():
    cards = parse("<h2>Shop</h2><li><h2>Desk</h2><b>$5</b><li><h2>Lamp</h2>").select("li")
    wrapper = learn([(cards[0], {"name": "Desk", "price": "$5"})], cards)
    assert wrapper(cards[1]) == {"name": "Lamp", "price": None}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (
            {"title": "Oak dsek"},
            "field 'title': 'Oak dsek' is not on .* nearest text is 'Oak desk'",
        ),
        ({"price": "8.17"}, "field 'price': .* nearest text is '8,71 €'"),
        ({"title": "Oa"}, "is not on"),
        ({"tags": ["red", "bleu"]}, "field 'tags': 'bleu' .* 'blue'"),
        ({"tags": ["blue", "red"]}, "not as one list"),
        ({"rows": [{"hue": "rde"}]}, "field 'rows.hue': 'rde'"),
        ({"title": " "}, "no example gives it a value"),
        ({"title": {"a": "Oak desk"}}, "not dict"),
        ({"title": float("nan")}, "is not on"),
        ({1: "Oak desk"}, "must be a string"),
    ],
)
def test_a_bad_example_is_named(values, message):
    page = parse("<h1>Oak desk</h1><p>8,71 €<ul><li>red<li>blue</ul>")
    with pytest.raises(ExampleError, match=message):
        learn([(page, values)])


def test_nothing_to_learn_from():
    with pytest.raises(ExampleError, match="nothing to learn"):
        learn([])
    with pytest.raises(TypeError, match="pair"):
        learn([parse("<p>")])


@pytest.mark.parametrize("seed", range(6))
def test_proposed_fields(seed):
    pages = Shop(seed).pages(12)
    wrapper = learn([], [page for page, _ in pages])
    items = [wrapper.extract(page) for page, _ in pages]
    names = {"title": "title", "maker": "brand", "no": "sku", "shade": "colour", "mass": "weight"}
    for proposed, field in names.items():
        assert [item[proposed] for item in items] == [truth[field] for _, truth in pages]
    assert "title" in list(wrapper.fields)[:3]


def test_any_text_of_a_real_page_can_be_learned():
    rng = random.Random(0)
    for body in rng.sample(list(shared_pages().values()), 12):
        page = parse(body)
        texts = page.xpath("//p/text() | //a/text() | //li/text() | //span/text()")
        texts = [text for text in (" ".join(t.split()) for t in texts) if text[:1].isalpha()]
        values = {str(n): text for n, text in enumerate(rng.sample(texts, min(3, len(texts))))}
        assert Wrapper.from_json(learn([(page, values)]).to_json())(page) == values


def test_real_sites():
    names = "auto-aol movie-imdb nbaplayer-espn restaurant-fodors university-collegeboard".split()
    sites = [Site(shared("templates") / name) for name in names]
    scores = [f1_scores(learn_site(site.pages, 1), site.pages) for site in sites]
    assert mean(f1 for fields in scores for f1, _ in fields.values()) >= 0.96


def test_the_wrapper_is_the_same_in_every_process():
    program = (
        "from tests.induction.shops import Shop; from scrapy_htmlq.induction import learn\n"
        "import sys; pages = Shop(3).pages(9); nodes = [page for page, _ in pages]\n"
        "print(learn(pages[:2], nodes).to_json(), learn([], nodes).to_json())\n"
        "assert 'scrapy' not in sys.modules"
    )
    outputs = {
        subprocess.check_output([sys.executable, "-c", program], env={"PYTHONHASHSEED": seed})
        for seed in "123"
    }
    assert len(outputs) == 1
