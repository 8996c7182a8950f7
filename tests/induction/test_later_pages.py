"""Pages that differ from all that were learned from: a sale, one more class, another title."""

import pytest

from scrapy_htmlq import parse
from scrapy_htmlq.induction import Wrapper, learn
from tests.induction.listings import FIRST


def page(markup):
    return parse(f"<!DOCTYPE html><title>Shop</title><nav><a href=/>Home</a></nav><main>{markup}")


def learned(pages, example):
    """A function from markup to its values, by a wrapper that has been saved."""
    first, *others = map(page, pages)
    wrapper = Wrapper.from_json(
        learn([(first, example)] if example else [], [first, *others]).to_json()
    )
    return lambda markup: wrapper(page(markup))


class TestOneMoreClass:
    @pytest.mark.parametrize(
        "row",
        [
            "<li class='item{0}'><h2>{1}</h2><span class=price>${2}.00</span></li>",
            "<li class='card item{0}'><h2 class='name{0}'>{1}</h2><b class='price{0}'>${2}.00</b>",
            "<div class='cell{0}'><div class=card><h2>{1}</h2><p>${2}.00</div></div>",
            "<dt class='name{0}'>{1}<dd class='price{0}'>${2}.00</dd>",
        ],
        ids=["row", "fields", "around", "runs"],
    )
    def test_no_row_is_lost(self, row):
        def goods(*classes):
            rows = (row.format(more, FIRST[n], n + 1) for n, more in enumerate(classes))
            return f"<h1>Goods</h1><div class=goods>{''.join(rows)}</div>"

        read = learned([goods(*[""] * 4)], {"goods": [{"name": FIRST[0], "price": 1}]})
        found = read(goods("", " sale", " soldout new", ""))["goods"]
        assert found == [{"name": FIRST[n], "price": n + 1} for n in range(4)]

    def test_nor_one_of_a_plain_or_a_proposed_list(self):
        def goods(*classes):
            row = "<li class='item{}'><h2>{}</h2><p>${}.00".format
            return "<ul>" + "".join(row(more, FIRST[n], n + 1) for n, more in enumerate(classes))

        pages, later = [goods(*[""] * 6)], goods("", " sale", "")
        assert learned(pages, {"names": [FIRST[1]]})(later) == {"names": list(FIRST[:3])}
        assert len(learned(pages, None)(later)["rows"]) == 3

    def test_a_class_that_marked_no_row_stays_out(self):
        def goods(*classes):
            row = "<li class='item{}'><b>{}</b> <i>${}.00</i>".format
            rows = [row(more, FIRST[n], n + 1) for n, more in enumerate(classes)]
            return "<ul>" + "".join([*rows[:2], "<li class='item ad'><b>2020-01-02</b>", *rows[2:]])

        read = learned([goods(*[""] * 5)], {"goods": [{"name": FIRST[0], "price": 1}]})
        assert [row["name"] for row in read(goods("", " sale", ""))["goods"]] == list(FIRST[:3])

    def test_of_two_values_with_more_classes_neither_is_guessed(self):
        pages = [f"<h1>{name}</h1><p>New<p class=size>{name[:2]}L" for name in FIRST[:4]]
        read = learned(pages, {"size": f"{FIRST[0][:2]}L"})
        assert read("<p class='size rare'>XL") == {"size": "XL"}
        assert read("<p class='size us'>8<p class='size eu'>XL") == {"size": None}

    def test_a_class_that_marked_another_value_does_not_stand_in(self):
        post = "<p class='price shipping'>$4.00"
        read = learned([f"<p class=price>${n}0.00{post}" for n in (1, 2, 3)], {"price": 10})
        assert read(f"<p>Sold out{post}") == {"price": None}


PLAIN = "<p class=price><span class=amount>${}.00</span></p>"
SALES = {
    "del": "<del>$20.00</del> <ins><span class=amount>$9.00</span></ins>",
    "both": "<s><span class=amount>$20.00</span></s> <span class=amount>$9.00</span>",
    "after": "<span class=amount>$9.00</span> <strike><span class=amount>$20.00</span></strike>",
    "class": "<span class='amount old'>$20.00</span> <span class=amount>$9.00</span>",
    "style": "<span class=amount style='text-decoration: line-through'>$20.00</span>"
    "<span class=amount>$9.00</span>",
    "read aloud": "<del><span class=amount>$20.00</span></del> <u>Original price was: $20.00.</u>"
    "<ins><span class=amount>$9.00</span></ins>",
}


class TestStruckPrices:
    def pages(self, plain=PLAIN):
        return [f"<h1>{name}</h1>{plain.format(n + 12)}" for n, name in enumerate(FIRST[:4])]

    @pytest.mark.parametrize(("typed", "price"), [("12.00", "9.00"), (12, 9), ("$12.00", "$9.00")])
    @pytest.mark.parametrize("plain", [PLAIN, "<p class=price>${}.00</p>"], ids=["span", "bare"])
    @pytest.mark.parametrize("sale", SALES)
    def test_the_price_is_the_one_that_holds(self, sale, plain, typed, price):
        read = learned(self.pages(plain), {"price": typed})
        assert read(f"<h1>Vase</h1><p class=price>{SALES[sale]}</p>") == {"price": price}

    @pytest.mark.parametrize("sale", SALES)
    def test_in_a_list(self, sale):
        rows = "".join(f"<li>{markup}" for markup in self.pages())
        later = f"<ul>{rows}<li><h1>Vase</h1><p class=price>{SALES[sale]}</p></ul>"
        read = learned([f"<ul>{rows}</ul>"], {"rows": [{"name": FIRST[0], "price": 12}]})
        assert [row["price"] for row in read(later)["rows"]] == [12, 13, 14, 15, 9]
        prices = learned([f"<ul>{rows}</ul>"], {"prices": [12]})(later)["prices"]
        assert prices == [12, 13, 14, 15, 9]

    def test_another_products_price_does_not_stand_in(self):
        read = learned(self.pages(), {"price": 12})
        sold = f"<h1>Vase</h1><del>{PLAIN.format(20)}</del><p>{'Sold out. ' * 20}</p>"
        assert read(f"{sold}<aside>{PLAIN.format(3)}</aside>") == {"price": None}

    def test_an_old_product_has_a_price(self):
        read = learned(self.pages(), {"price": 12})
        assert read(f"<div class='card old'><h1>Vase</h1>{PLAIN.format(7)}</div>") == {"price": 7}

    def test_a_struck_example_asks_for_struck_values(self):
        sale = "<p class=price><del>${0}.00</del> <ins>${0}.50</ins></p>"
        read = learned(self.pages(sale), {"before": 12, "price": 12.5})
        assert read(sale.format(30)) == {"before": 30, "price": 30.5}

    def test_a_struck_name_is_still_the_name(self):
        read = learned(self.pages(), {"name": FIRST[0]})
        assert read("<h1><s>Vase</s></h1>") == {"name": "Vase"}


@pytest.mark.parametrize("title", ["16mm (1999)", "8 Mile", "3 idiots", "10,000 km", "300", "9½"])
@pytest.mark.parametrize(
    "markup",
    [
        "<h1><strong>{}</strong></h1><p><strong>{}</strong> directs.",
        "<div><div>{}</div><div>{}</div></div>",
        "<table><tr><td><b>{}</b><tr><td><b>{}</b></table>",
        "<h1><span>{} - Review</span></h1><p>{}",
        "<h1><strong>{}</strong></h1><ul><li>35 mm<li>90 min<li>2 km</ul>",
    ],
    ids=["heading", "blocks", "cells", "part of a text", "beside measures"],
)
def test_a_title_that_looks_like_a_measure(markup, title):
    titles = [title, *(f"The Long {name} Road" for name in FIRST[:8])]
    pages = [markup.format(*pair) for pair in zip(titles, FIRST[::-1], strict=False)]
    read = learned(pages, {"title": title})
    assert [read(markup)["title"] for markup in pages] == titles


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        *((text, -2.5) for text in ("EUR-2.50", "EUR -2.50", "-EUR2.50", "CHF−2.50", "kr.-2.50")),
        *((text, -2.5) for text in ("2.50- EUR", "(EUR 2.50)", "(2.50 EUR)")),
        *((text, 2.5) for text in ("SKU-2.50", "AMATEUR-2.50", "2.50 EUR-3.00 EUR", "(2.50)")),
    ],
)
def test_a_minus_beside_a_currency_code(text, amount):
    line = "<h1>Order</h1><p>Balance: <span class=amount>{}</span>".format
    read = learned([line("EUR 1.50"), line("EUR 3.50")], {"balance": 1.5})
    assert read(line(text)) == {"balance": amount}
