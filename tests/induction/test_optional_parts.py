"""One example, on templates whose pages differ in the lines that they have."""

import pytest

from scrapy_htmlq import parse
from scrapy_htmlq.induction import learn
from tests.induction.test_learning import applied

FACTS = [
    {
        name: str(10 + 7 * page + 100 * line)
        for line, name in enumerate(("Beds", "Baths", "Floors", "Rooms"))
        if (page + 1) % (line + 2) or line == 3
    }
    for page in range(12)
]


@pytest.mark.parametrize("name", ["Beds", "Baths", "Floors"])
@pytest.mark.parametrize(
    "line",
    [
        "<p>{value} {lower}</p>",
        "<p><i class='icon icon-{lower}'></i> {value}</p>",
        "<div class=col><div class=v>{value}</div><div class=k>{name}</div></div>",
        "<div class=cell>{name}</div><div class=cell>{value}</div>",
        "<h3>{name}</h3><p>{value}</p>",
    ],
    ids=["unit", "icon", "caption below", "grid", "heading"],
)
def test_a_missing_line_is_not_filled_from_its_neighbour(line, name):
    def page(facts):
        lines = (line.format(name=n, lower=n.lower(), value=v) for n, v in facts.items())
        return f"<div id=facts>{''.join(lines)}</div>"

    found = applied(page(FACTS[0]), FACTS[0][name], *map(page, FACTS[1:]))
    assert found == [facts.get(name) for facts in FACTS[1:]]


def test_a_value_that_two_labels_share_stays_with_its_own():
    counts = [(2, 2), (3, 1), (None, 1), (4, 2), (1, 1), (None, 2), (2, None), (3, 3)]
    data = [{"Bedrooms": beds, "Bathrooms": baths} for beds, baths in counts]
    lines = ("".join(f"<dt>{k}<dd>{v}" for k, v in facts.items() if v) for facts in data)
    pages = [parse(f"<main><dl>{markup}</dl></main>") for markup in lines]
    assert [*map(learn([(pages[0], data[0])], pages), pages)] == data


def test_a_missing_list_is_not_filled_from_the_next():
    page = "<div class=body>{}<h3>Needs</h3><ul><li>Care {}<li>Wit</ul></div>".format
    perks = "<h3>Perks</h3><ul><li>{}<li>{}</ul>".format
    others = page("", "b"), page(perks("Car", "Gym"), "c"), page(perks("Tea", "Pie"), "d")
    found = applied(page(perks("Bike", "Lunch"), "a"), ["Bike", "Lunch"], *others)
    assert found == [None, ["Car", "Gym"], ["Tea", "Pie"]]


def amount(number):
    return f"<span class=amount><bdi><span class=sign>$</span>{number}.00</bdi></span>"


def nested_price(price, former):
    shown = f"<del>{amount(former)}</del> <ins>{amount(price)}</ins>" if former else amount(price)
    related = f"<section class=related><ul><li><a><span>{amount(77)}</span></a></ul></section>"
    own = f"<p class=price>{shown}</p>" if price else "Sold out"
    return f"<div class=summary>{own}</div>{related}"


def boxed_price(price, former):
    sale = f"<p class=old-price>Usual: <b>${former}.00</b><p class=deal>Now: <b>${price}.00</b>"
    shown = sale if former else f"<span class=usual><b>${price}.00</b></span>"
    return f"<div class=price-box>{shown if price else 'Sold out'}</div>"


@pytest.mark.parametrize("first", [0, 1], ids=["from a plain page", "from a sale"])
@pytest.mark.parametrize("page", [nested_price, boxed_price])
def test_the_price_to_pay(page, first):
    prices = [(5, None), (6, 9), (7, None), (None, None), (12, 20), (30, None)]
    pages = [page(*pair) for pair in prices]
    found = applied(pages[first], f"{prices[first][0]}.00", *pages)
    assert found == [price and f"{price}.00" for price, _ in prices]


def test_a_list_price_is_not_filled_from_the_price():
    sale = "<div class=box><div class=uvp>UVP <b>{} €</b></div><div class='cost red'><b>1 €</b>"
    plain = "<div class=box><div class=cost><b>{} €</b> <small>net</small>"
    pages = [markup.format(n) for n, markup in enumerate([sale, plain] * 3, 20)]
    assert applied(pages[0], 20, *pages[1:]) == [None, 22, None, 24, None]


def test_a_rating_is_not_filled_from_a_review():
    page = "<div>{}<div itemprop=review><span itemprop=rating>1</span></div></div>".format
    pages = [page(f"<span itemprop=rating>{n}</span>" if n else "") for n in (4, 0, 3, 5)]
    assert applied(pages[0], 4, *pages[1:]) == [None, 3, 5]


def test_lists_under_a_label_in_both_numbers():
    page = "<p>{}: <a>{}</a>".format
    others = page("Category", "rugs"), page("Categories", "cups</a>, <a>jugs")
    found = applied(page("Categories", "beds</a>, <a>cots"), ["beds", "cots"], *others)
    assert found == [["rugs"], ["cups", "jugs"]]


def test_other_pages_show_the_separator():
    page = "<p>Genres: {}".format
    assert applied(page("Jazz"), ["Jazz"], page("Folk / Pop")) == [["Folk", "Pop"]]


def test_typed_quotes_find_typeset_ones():
    page = parse("<h1>New: Bob’s “big” desk – oak</h1>")
    wrapper = learn([(page, {"title": 'Bob\'s "big" desk - oak'})])
    assert wrapper(page) == {"title": "Bob’s “big” desk – oak"}


def test_rules_do_not_lean_on_the_menu():
    page = "<nav><ul><li>Home<li>Cart</ul></nav><h2>{}</h2>".format
    wrapper = learn([(parse(page("Desk")), {"a": "Desk"})], [parse(page("Lamp"))])
    assert wrapper(parse(page("Rug").replace("Cart", "Cart (1)"))) == {"a": "Rug"}


def test_a_template_is_known_by_its_steady_classes():
    page = "<h1>{0}</h1><div class=box><p class='cost {0}'>${1}<p class='stock {0}'>Yes</div>"
    pages = [parse(page.format(name, n)) for n, name in enumerate(("desk", "lamp", "rug"), 1)]
    wrapper = learn([(pages[0], {"title": "desk", "price": "$1"})], pages)
    assert all(map(wrapper.matches, pages))
    assert not wrapper.matches(parse("<h1>About us</h1>"))


def test_proposals_have_whole_lists_and_whole_prices():
    parts = [["oak", "tin"], ["wool", "silk", "flax"], ["clay", "sand"], ["wax"]]
    prices = [(5, None), (6, 9), (7, None), (8, None)]
    pages = [
        parse(f"{nested_price(*price)}<ul class=parts><li class=odd>{'<li>'.join(listed)}</ul>")
        for price, listed in zip(prices, parts, strict=True)
    ]
    assert [*map(learn([], pages), pages)] == [
        {"amount": f"${price}.00", "parts": listed}
        for (price, _), listed in zip(prices, parts, strict=True)
    ]


def test_a_rare_label_without_a_colon():
    line = "<div><span>{}</span><span>{}</span></div>".format
    names = "Al Bo Cy Di Ed Flo Gus Hal".split()
    rare = {0: line("Editor", "Ida"), 3: line("Reader", "Jo"), 5: line("Editor", "Kim")}
    pages = [line("Author", name) + rare.get(n, "") for n, name in enumerate(names)]
    assert applied(pages[0], "Ida", *pages[1:]) == [None, None, None, None, "Kim", None, None]
