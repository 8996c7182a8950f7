"""Scrapers beside the same Node calls written by hand, on pages that are parsed already."""

from dataclasses import dataclass

from scrapy_htmlq import parse
from scrapy_htmlq.dom.reading import one_line
from scrapy_htmlq.scrapers import attr, attrs, each, record, text, texts, within
from tests.benchmarks.harness import race
from tests.support.needs import ROOT


@dataclass
class Line:
    name: str
    meals: list[str]


def menu_by_hand(page):
    return [
        Line(
            name=one_line(row.select_first("td.mensatype")),
            meals=[one_line(cell) for cell in row.select("td.menu-title")],
        )
        for row in page.select_first("#canteen_day_1").select("tr.mensatype_rows")
    ]


def rows_by_hand(page):
    rows = []
    for row in page.select("li"):
        link = row.select_first("a")
        rows.append({"text": one_line(row), "href": link and link.attr("href")})
    return rows


def article_by_hand(page):
    title = page.select_first("h1") or page.select_first("title")
    return {
        "title": title and one_line(title),
        "body": [one_line(paragraph) for paragraph in page.select("p")],
        "images": [image.attr("src") for image in page.select("img[src]")],
    }


line = record(Line, name=text("td.mensatype"), meals=texts("td.menu-title"))
menu = within("#canteen_day_1", each("tr.mensatype_rows", line))
rows = each("li", record(dict, text=text(), href=attr("a", "href").optional()))
article = record(
    dict,
    title=(text("h1") | text("title")).optional(),
    body=texts("p"),
    images=attrs("img[src]", "src"),
)


def run(pages, workloads):
    documents = [parse(body) for body in pages]
    canteen = [parse((ROOT / "example_project/site/menu.html").read_bytes())] * 300
    print("\nScrapers against hand-written Node calls, without parsing (target: at most 1.3×)")
    for name, scraper, by_hand, inputs in [
        ("the canteen's menu", menu, menu_by_hand, canteen),
        ("a record for each list item", rows, rows_by_hand, documents),
        ("an article's title, text and images", article, article_by_hand, documents),
    ]:
        assert list(map(scraper, inputs)) == list(map(by_hand, inputs))
        times = race({"scraper": scraper, "hand": by_hand}, inputs, rounds=15)
        print(f"  {name:<38}{times['scraper']:9.3f} ms{times['scraper'] / times['hand']:8.2f}×")
