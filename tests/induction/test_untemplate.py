import gzip
import json
from itertools import product
from random import Random

import pytest
from scrapy.http import HtmlResponse

from scrapy_htmlq import parse
from scrapy_htmlq.induction import untemplate, xpathify
from tests.induction.odd_pages import odd_tokens, respond
from tests.support.needs import shared


def fields(*pages, **options):
    return untemplate([parse(page) for page in pages], **options)


def values(*pages, **options):
    return list(fields(*pages, **options).values())


def as_list(value):
    return [value] if isinstance(value, str) else value or []


def assert_paths_select_their_values(responses, found):
    for path, by_page in found.items():
        for response, value in zip(responses, by_page, strict=True):
            selected = filter(str.strip, response.xpath(path).getall())
            assert list(selected) == list(filter(str.strip, as_list(value))), path


def test_shared_pairs_are_stripped():
    page = "<title>{0} | Shop</title><h1>Shop</h1><a href=/{0}>more</a><p class=price>{1}</p>"
    assert fields(page.format("a", 1), page.format("b", 1), page.format("b", 2)) == {
        "//title/text()": ["a | Shop", "b | Shop", "b | Shop"],
        "//@href": ["/a", "/b", "/b"],
        "//p[@class='price']/text()": ["1", "1", "2"],
    }


def test_whitespace_alone_is_no_difference():
    assert fields("<p>a b", "<p>\n  a\n  b\n") == {}


def test_partial_adds_what_some_pages_lack():
    pages = "<h1>a</h1><p class=sale>-10%", "<h1>b</h1>"
    assert values(*pages) == [["a", "b"]]
    assert values(*pages, partial=True) == [["a", "b"], ["-10%", None]]


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    ("around", "row"),
    [
        ("ul", "<li>{value}"),
        ("div", "<p>{value}"),
        ("div", "<div><h3>{value}</h3><a href=/buy>Buy</a></div>"),
        ("div", '<div class="row {parity}"><b>Price:</b><i>{value}</i></div>'),
        ("div", "<div class=row id=row-{number}><i>{value}</i></div>"),
        ("table", "<tr class={parity}><td>Item<td>{value}"),
        ("table", "<tr><th>Row {number}<td>{value}"),
        ("dl", "<dt>Term {number}<dd>{value}"),
    ],
)
def test_a_list_is_one_field(around, row, strict):
    lists = [[f"{letter}{n}" for n in range(count)] for letter, count in (("a", 3), ("b", 9))]
    pages = []
    for items in lists:
        rows = (
            row.format(value=item, number=n, parity=("odd", "even")[n % 2])
            for n, item in enumerate(items)
        )
        pages.append(f"<{around}>{''.join(rows)}</{around}><footer>End</footer>")
    found = values(*pages, strict=strict, partial=True)
    assert lists in found
    assert all([len(run) for run in by_page] == [3, 9] for by_page in found)


def test_an_item_that_two_lists_share_stays_in_them():
    assert values("<li>Drama<li>War", "<li>Crime<li>Drama<li>Epic") == [
        [["Drama", "War"], ["Crime", "Drama", "Epic"]]
    ]


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    ("page", "block"),
    [
        ("{}<div>{}</div><div>End</div>", "<div class=sale>Sale</div>"),
        (
            "{}<div class=box id=text>{}</div><div class=box id=end>End</div>",
            "<div class=box>Sale</div>",
        ),
        ("{}<div class='col b'>{}</div>", "<div class='col a'>Sale</div>"),
        ("{}<h1>Shop</h1><p>{}</p>", "<p>Sale</p>"),
        ("{}<p>Notes</p><p>{}</p>", "<p>Sale</p>"),
        ("{}<p><b>Price:</b><i>{}</i><p>End", "<p><b>Was:</b><i>9</i>"),
        ("{}<div><p>{}</p><hr></div>", "<div><p>Sale</p></div>"),
        ("<table>{}<tr><th>Pages<td>{}<tr><th>Form<td>Book</table>", "<tr><th>ISBN<td>9"),
        ("<dl>{}<dt>Pages<dd>{}<dt>Form<dd>Book</dl>", "<dt>ISBN<dd>9"),
        ("<p>{}<b>Pages:</b>{}<br>", "<b>ISBN:</b>9<br>"),
        ("<head>{}<meta name=a content={}>", "<meta name=b content=9>"),
    ],
)
def test_an_optional_block_shifts_nothing(page, block, strict):
    pages = page.format(block, "one"), page.format("", "two")
    assert values(*pages, strict=strict) == [["one", "two"]]


def test_a_block_is_not_named_by_a_label_inside_it():
    page = "{}<div><h2>Details</h2><p><b>{}:</b> yes</p><i>{}</i></div>"
    forms = [("<div>Ad</div>", "Cloth", 1), ("", "Cloth", 2), ("", "Paper", 3), ("", "Paper", 4)]
    assert ["1", "2", "3", "4"] in values(*(page.format(*form) for form in forms))


def test_different_optional_rows_are_not_paired():
    page = "<table><tr><th>Pages<td>{}<tr><th>{}<td>{}</table>"
    assert values(page.format(1, "ISBN", 9), page.format(2, "Weight", 8)) == [["1", "2"]]


def test_strict_paths_count_from_the_end_where_that_holds():
    pages = "<div class=sale>Sale</div><div>a</div>", "<div>b</div>"
    assert fields(*pages, strict=True, shrink=False) == {
        "/html/body/div[last()]/text()": ["a", "b"]
    }


def test_ids_that_vary_by_page_are_recognised():
    page = "<body class='single postid-{0}'>{1}<div id=post-{0}><h1>{2}</h1></div>"
    found = fields(
        page.format(1839, "<div id=ad></div>", "a"), page.format(24, "", "b"), shrink=False
    )
    path = "/html/body[has-class('single')]/div[starts-with(@id,'post-')]"
    assert found[f"{path}/h1/text()"] == ["a", "b"]
    assert found[f"{path}/@id"] == ["post-1839", "post-24"]


@pytest.mark.parametrize("unmangle", ["red|blue", ["red", "blue"]])
def test_unmangle_ignores_a_part_of_ids_and_classes(unmangle):
    page = "{1}<div class=box-{0}>1 {0}</div><div id={0}_text>2 {0}</div>"
    pages = page.format("red", "<div id=ad>Ad</div>"), page.format("blue", "")
    assert values(*pages) == []
    assert values(*pages, unmangle=unmangle) == [["1 red", "1 blue"], ["2 red", "2 blue"]]


def test_parts_of_pages():
    pages = [parse(f"<h1>{n}</h1><main><p>text {n}") for n in (1, 2)]
    found = untemplate(page.select_first("main") for page in pages)
    assert found == {"//p/text()": ["text 1", "text 2"]}


def test_deep_pages():
    assert values("<div>" * 4096 + "a", "<div>" * 4096 + "b") == [["a", "b"]]


@pytest.mark.parametrize(
    "line",
    [
        "<dt>{}<dd><time>{}</time></dd>",
        "<div class=col><b>{1}</b><i>{0}</i></div>",
        "<p>{}：{}</p>",
    ],
)
def test_lines_go_by_their_labels(line):
    facts = [
        {"Pay": "high", "Posted": "today", "Ref": "one"},
        {"Pay": "low", "Posted": "in May", "Visa": "yes", "Ref": "two"},
        {"Posted": "in May", "Ref": "six"},
    ]
    found = values(*("".join(line.format(*pair) for pair in page.items()) for page in facts))
    assert [[value.rpartition("：")[2] for value in field] for field in found] == [
        ["today", "in May", "in May"],
        ["one", "two", "six"],
    ]


def test_responses_are_pages():
    pages = [HtmlResponse("http://shop.test/", body=body) for body in (b"<p>a", b"<p>b")]
    assert untemplate(pages) == {"//text()": ["a", "b"]}
    assert xpathify(pages[0]) == [("//text()", "a")]


def test_one_page_is_too_few():
    with pytest.raises(ValueError, match="two or more pages, and got 1"):
        untemplate([parse("<p>")])
    with pytest.raises(TypeError, match="a list of two or more"):
        untemplate(parse("<p>"))


@pytest.mark.parametrize("seed", range(50))
def test_paths_select_their_values_on_odd_pages(seed):
    random = Random(seed)
    template, pages = odd_tokens(random, 60), []
    for number in range(3):
        tokens = [f"{token}{number}" if token in "xy" else token for token in template]
        for _ in range(random.randrange(6)):
            at = random.randrange(1, len(tokens))
            change = random.choice((odd_tokens(random, 3), tokens[at : at + 6] * 2))
            tokens[at : at + random.randrange(3)] = change
        pages.append("".join(tokens))
    responses = [respond(page, on_lxml=seed % 2) for page in pages]
    documents = [response.document for response in responses]
    for mode in product((False, True), repeat=2):
        assert_paths_select_their_values(responses, untemplate(documents, *mode, partial=True))


@pytest.mark.parametrize("site", ["job-dice", "nbaplayer-espn", "university-collegeboard"])
def test_the_labelled_values_of_real_sites_are_found(site):
    folder = shared(f"templates/{site}")
    files = sorted(folder.glob("*.html.gz"))[:3]
    responses = [respond(gzip.decompress(file.read_bytes())) for file in files]
    found = untemplate(response.document for response in responses)
    assert_paths_select_their_values(responses, found)
    first = " ".join(" ".join(as_list(by_page[0])) for by_page in found.values())
    truth = json.loads((folder / "truth.json").read_bytes())
    labels = [accepted for name, accepted in truth[min(truth)].items() if name != "team"]
    assert labels
    for accepted in labels:
        assert any(" ".join(value.split()) in " ".join(first.split()) for value in accepted)
