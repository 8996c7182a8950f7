import json

import pytest

from scrapy_htmlq import parse
from tests.support.needs import shared_pages

URL = "https://shop.example/lamps/"


def script(source):
    return f'<script type="application/ld+json">{source}</script>'


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ('{"@graph": [{"name": "Tin\nlamp"}, [{"@graph": {"name": "b"}}]]}', ["Tin\nlamp", "b"]),
        ('{"name": "a", "@graph": [{"name": "b"}]}', ["a", "b"]),
        ('[{"name": "a, ]",}, 3, null,];', ["a, ]"]),
        ('{"name": "a"}\n{"name": "b"},', ["a", "b"]),
        ('//<![CDATA[\n{/* x */ "name": "http://a" // y\n}\n//]]>', ["http://a"]),
        ('<!-- {"name": "a"} -->', ["a"]),
        (r'{"name": "it\'s C:\dir \\ \u00e9"}', ["it's C:\\dir \\ é"]),
        ('{"name": "a 24" screen"}', ['a 24" screen']),
        ("{'name': 'Tom's \"lamp\"'}", ['Tom\'s "lamp"']),
        ('<!-- by Tom\'s [shop] plugin -->\n{"name": "a"}<!-- end -->', ["a"]),
        ('<!-- a -->\n<!--\n[{"name": "<!-- b -->"}]\n//-->', ["<!-- b -->"]),
        ("{&quot;name&quot;: &quot;a&quot;}", ["a"]),
        (r'{"name": "\ud83d\ude00 \\ud83d \ud83d"}', ["😀 \\ud83d \ufffd"]),
        ('{"name": NaN}', [None]),
        (" ", []),
    ],
)
def test_slips_in_json_ld_are_forgiven(source, names, caplog):
    assert [thing["name"] for thing in parse(script(source)).structured_data()] == names
    assert not caplog.records


@pytest.mark.parametrize("source", ["{broken", '{"name": "cut', "[" * 100_000, "9" * 5000])
def test_a_block_that_cannot_be_read_is_logged(source, caplog):
    page = parse("\n" + script(source) + script('{"name": "a"}'), url=URL)
    assert page.structured_data() == [{"name": "a"}]
    assert f"JSON-LD in line 2 at {URL}" in caplog.text


def test_the_three_sources_have_one_shape():
    offer = {"@type": ["schema:Offer"], "price": "4"}
    lamp = {"@context": "https://schema.org", "@type": "Product", "name": "Lamp", "offers": offer}
    page = parse(
        f"""<meta property=og:title content=Lamp><meta name=og:title content=Lamp>
        <meta property=og:image content=a.png><meta property=og:image content=b.png>
        <meta property=product:price:amount content=4><meta name=viewport content=x>
        {script(json.dumps(lamp))}
        <div itemscope itemtype=http://schema.org/Product><h1 itemprop=name> Lamp</h1>
        <p itemprop=offers itemscope itemtype=https://schema.org/Offer>
        <b itemprop=price content=4>4 €</b></div>""",
        url=URL,
    )
    product = {"@type": "Product", "name": "Lamp", "offers": {"@type": "Offer", "price": "4"}}
    images = [f"{URL}a.png", f"{URL}b.png"]
    graph = {"@type": "OpenGraph", "title": "Lamp", "image": images, "product:price:amount": "4"}
    assert page.structured_data() == [product, product, graph]
    assert page.structured_data("https://schema.org/Product") == [product, product]
    assert page.structured_data(type="Offer") == [product["offers"]] * 2
    assert page.structured_data("OpenGraph") == [graph]
    assert page.select_first("div").structured_data() == [product]


def test_microdata_values():
    page = parse(
        """<div itemscope itemtype="https://schema.org/A https://other.example/B" itemid=one>
        <a itemprop="url sameAs" href=x>y</a><img itemprop=image src=a><img itemprop=image src=b>
        <time itemprop=day datetime=2020-01-02>x</time><data itemprop=n value=3>x</data>
        <p itemprop=text>a<br>b<script>x</script></p><i hidden itemprop=sku>7</i>
        <template><b itemprop=text>{{x}}</b></template></div>""",
        url=URL,
    )
    assert page.structured_data("A") == [
        {
            "@type": ["A", "https://other.example/B"],
            "@id": f"{URL}one",
            "url": f"{URL}x",
            "sameAs": f"{URL}x",
            "image": [f"{URL}a", f"{URL}b"],
            "day": "2020-01-02",
            "n": "3",
            "text": "a b",
            "sku": "7",
        }
    ]


def test_microdata_reads_hidden_text():
    page = parse("<p itemscope><span itemprop=text>Yes, <b style=display:none>we ship.</b></span>")
    assert page.structured_data() == [{"text": "Yes, we ship."}]


def test_microdata_values_are_in_tree_order():
    page = parse(
        """<p id=a><b itemprop=n>1</b></p><div itemscope itemref="c a"><b itemprop=n>2</b></div>
        <b id=c itemprop=n>3</b>"""
    )
    assert page.structured_data() == [{"n": ["1", "2", "3"]}]


@pytest.mark.parametrize(
    ("tags", "wanted"),
    [
        ("a=10 c=EUR a=10 c=CHF a=12 c=CHF", {"a": ["10", "10", "12"], "c": ["EUR", "CHF", "CHF"]}),
        ("a=10 a=10 c=EUR c=CHF", {"a": ["10", "10"], "c": ["EUR", "CHF"]}),
        ("a=10 c=EUR a=10 c=EUR", {"a": "10", "c": "EUR"}),
        ("a= c=EUR a=10 c=CHF", {"a": [None, "10"], "c": ["EUR", "CHF"]}),
        ("i=x i=y w=3 i=z w=3", {"i": ["x", "y", "z"], "w": [None, "3", "3"]}),
        ("i=x i=x w=3", {"i": "x", "w": "3"}),
        ("p=x r=a p=x r=b p=x r=a", {"p": ["x", "x"], "r": ["a", "b"]}),
        ("l=en o=de o=fr", {"l": "en", "o": ["de", "fr"]}),
    ],
)
def test_repeated_opengraph_values_stay_in_step(tags, wanted):
    names = {"a": "product:price:amount", "c": "product:price:currency", "i": "og:image"}
    names |= {"w": "og:image:width", "l": "og:locale", "o": "og:locale:alternate"}
    names |= {"p": "video:actor", "r": "video:actor:role"}
    metas = (f"<meta property={names[tag[0]]} content='{tag[2:]}'>" for tag in tags.split())
    wanted = {names[name].removeprefix("og:"): value for name, value in wanted.items()}
    assert parse("".join(metas)).structured_data() == [{"@type": "OpenGraph", **wanted}]


def test_itemref_is_followed_but_not_in_circles():
    page = parse(
        """<div itemscope itemref="a b"></div><p id=a><i itemprop=name>Ann</i></p>
        <div id=b itemprop=band itemscope itemref="c b"></div>
        <div id=c itemprop=rival itemscope itemref=b><i itemprop=size>3</i></div>"""
    )
    assert page.structured_data() == [{"name": "Ann", "band": {"rival": {"size": "3"}}}]


@pytest.mark.parametrize(
    "markup",
    [
        "<div itemscope>" + '<div itemprop="a b" itemscope>' * 60,
        "<p itemscope itemref=n0>"
        + "".join(
            f"<p id=n{n}>" + f"<i itemprop=a itemscope itemref=n{n + 1}></i>" * 2 for n in range(60)
        ),
    ],
    ids=["two names", "itemref"],
)
def test_items_cannot_multiply_without_end(markup, caplog, monkeypatch):
    monkeypatch.setattr("scrapy_htmlq.dom.content.microdata._MAX_REFERRED_VALUES", 1000)
    assert len(json.dumps(parse(markup).structured_data())) < 20_000
    assert "repeats more than 1000 values" in caplog.text


def test_real_pages_against_extruct():
    from tests.dom.content.others import differences_from_extruct

    for body in list(shared_pages().values())[::12]:
        assert "other" not in differences_from_extruct(body)
