"""Seeded shops, each with a template of its own and the traps that real ones have."""

import json
import random
from html import escape

from scrapy_htmlq import parse

WORDS = """amber birch cedar dune ember fjord grove heath iris juniper kelp larch moss nettle oak
pine quartz reed sage thorn umber vale willow yarrow""".split()
THINGS = "Lamp Chair Kettle Rug Shelf Clock Vase Desk".split()
BRANDS = ["Acme", "Nordlys & Co", "O'Hara", "Zenit", "Blue Fox", "Müller"]
COLOURS = "Red Green Blue Black White Grey".split()
MATERIALS = "Steel Wood Glass Wool Clay".split()
DETAILS = {
    "table": ("<table>{}</table>", "<tr><th>{}</th><td>{}</td></tr>"),
    "cells": ("<table class=specs>{}</table>", "<tr><td>{}</td><td>{}</td></tr>"),
    "terms": ("<dl>{}</dl>", "<dt>{}</dt><dd>{}</dd>"),
    "bold": ("<ul>{}</ul>", "<li><b>{}:</b> {}</li>"),
    "inline": ("<ul class=facts>{}</ul>", "<li>{}: {}</li>"),
    "breaks": ("<p>{}</p>", "<strong>{}:</strong> {}<br>"),
    "divs": ("<div>{}</div>", "<div class=row><div class=k>{}</div><div class=v>{}</div></div>"),
}
# The regular price, and the sale with the old price first.
PRICES = {
    "struck": (
        "<p class=price><span>{new}</span></p>",
        "<p class=price><del>{old}</del> <span>{new}</span></p>",
    ),
    "both spans": (
        "<div class=cost><span class=amount>{new}</span></div>",
        "<div class=cost><s><span class=amount>{old}</span></s>"
        "<span class=amount>{new}</span></div>",
    ),
    "classes": (
        "<div><span class=regular>{new}</span></div>",
        "<div><span class='regular old'>{old}</span><span class=special>{new}</span></div>",
    ),
    "labels": (
        "<div><p><b>Price:</b> {new}</p></div>",
        "<div><p><b>List price:</b> {old}</p><p><b>Price:</b> {new}</p></div>",
    ),
}
MONEY = {
    "dollar": lambda cents: f"${cents / 100:,.2f}",
    "euro": lambda cents: f"{cents / 100:,.2f}\xa0€".translate(str.maketrans(",.", ".,")),
    "raised": lambda cents: f"<i>£</i>{cents // 100:,}<sup>{cents % 100:02}</sup>",
}
REVIEWS = {
    "blocks": ("<div class=reviews>{}</div>", "<div class=review>{}</div>",
               "<b class=who>{}</b>", "<span class=stars>{}</span>", "<p>{}</p>"),
    "table": ("<table id=reviews><tr><th>Who<th>Stars<th>Text</tr>{}</table>", "<tr>{}</tr>",
              "<td>{}</td>", "<td>{}</td>", "<td>{}</td>"),
    "flat": ("<section id=opinions>{}</section>", "{}", "<h4>{}</h4>", "<em>{}</em>", "<p>{}</p>"),
}  # fmt: skip


class Shop:
    def __init__(self, seed):
        self.seed = seed
        pick = random.Random(seed).choice
        self.details, self.prices = pick(list(DETAILS)), pick(list(PRICES))
        self.money, self.reviews = pick(list(MONEY)), pick(list(REVIEWS))
        self.heading = pick(["h1", "h1", "h2 class=name"])
        self.has_json_ld, self.related_first = pick([True, False]), pick([True, False])
        self.tags = pick(["links", "items", "commas"])

    def __repr__(self):
        return f"Shop({vars(self)})"

    def pages(self, count):
        return [(parse(markup), truth) for markup, truth in map(self.page, range(count))]

    def page(self, number):
        """The markup and its data. Page 0 has every line."""
        rng = random.Random(f"{self.seed}/{number}")

        def maybe(value):
            return value if not number or rng.random() < 0.65 else None

        cents = rng.choice([rng.randrange(200, 9999), rng.randrange(100_000, 300_000)])
        truth = {
            "title": _name(rng),
            "price": f"{cents / 100:.2f}",
            "brand": rng.choice(BRANDS),
            "colour": maybe(rng.choice(COLOURS)),
            "material": maybe(rng.choice(MATERIALS)),
            "weight": maybe(f"{rng.randrange(1, 900)} g"),
            "sku": f"{rng.choice('ABC')}X-{rng.randrange(10**5):05}",
            "tags": rng.sample(WORDS, rng.randrange(1 if number else 3, 6)),
            "reviews": maybe(
                [
                    {
                        "who": rng.choice(WORDS).title() + f" {rng.choice('KLMN')}.",
                        "stars": f"{rng.randrange(1, 6)} of 5" if row != 1 else None,
                        "text": maybe(" ".join(rng.sample(WORDS, 6)).capitalize()),
                    }
                    for row in range(rng.randrange(1 if number else 3, 7))
                ]
            ),
        }
        money = MONEY[self.money]
        price = PRICES[self.prices][rng.random() < 0.35].format(
            new=money(cents), old=money(cents + rng.randrange(100, 900))
        )
        # On page 0 a related product shares the price, and the menu lists brand and colour.
        cards = "".join(
            f"<li class=card><a href=/p/{n}>{_name(rng)}</a>"
            f"<span class=price>{money(rng.randrange(200, 9999) if number or n else cents)}</span>"
            for n in range(4)
        )
        related = f"<div id=more><h3>You may also like</h3><ul>{cards}</ul></div>"
        data = {"@type": "Product", "name": truth["title"], "offers": {"price": cents / 100}}
        script = f"<script type=application/ld+json>{json.dumps(data)}</script>"
        markup = self.framed(
            f"{truth['title']} | Shop",
            f"{script * self.has_json_ld}{related * self.related_first}"
            f"<div id=product-{rng.randrange(1000, 9999)} class='product c{rng.randrange(999)}'>"
            f"{'<p>New in!</p>' * (rng.random() < 0.3)}"
            f"<{self.heading}>{truth['title']}</{self.heading[:2]}>{price}"
            f"{self._details(truth)}{self._tags(truth['tags'])}"
            f"{self._reviews(truth['reviews'])}</div>{related * (not self.related_first)}",
        )
        return markup, truth

    def listing(self):
        """A page of another template."""
        cards = "<li class=card><a href=/p/1>Oak Desk</a><span class=price>$5.00</span>" * 9
        return self.framed("All | Shop", f"<h1>All products</h1><ul>{cards}</ul>")

    def framed(self, title, content):
        menu = "".join(f"<li><a href=/c>{escape(name)}</a>" for name in BRANDS + COLOURS)
        return (
            f"<!doctype html><title>{title}</title><div id=top><ul class=menu>{menu}</ul></div>"
            f"<div id=content>{content}</div><div id=bottom><a href=/about>About us</a></div>"
        )

    def _details(self, truth):
        box, line = DETAILS[self.details]
        names = {"brand": "Maker", "colour": "Shade", "material": "Made of", "weight": "Mass"}
        lines = [*((label, truth[name]) for name, label in names.items()), ("No.", truth["sku"])]
        return box.format("".join(line.format(k, escape(value)) for k, value in lines if value))

    def _tags(self, tags):
        if self.tags == "commas":
            return f"<p class=filed>Filed under: {', '.join(tags)}</p>"
        if self.tags == "items":
            return f"<h3>Topics</h3><ul>{''.join(f'<li><a href=/t>{t}</a>' for t in tags)}</ul>"
        return f"<div><b>Topics:</b> {' | '.join(f'<a href=/t>{t}</a>' for t in tags)}</div>"

    def _reviews(self, reviews):
        box, row, *cells = REVIEWS[self.reviews]
        keep_empty = self.reviews == "table"
        rows = (
            "".join(
                c.format(v or "") for c, v in zip(cells, r.values(), strict=True) if v or keep_empty
            )
            for r in reviews or ()
        )
        return box.format("".join(map(row.format, rows))) if reviews else ""


def _name(rng):
    return " ".join([*map(str.title, rng.sample(WORDS, rng.randrange(1, 4))), rng.choice(THINGS)])
