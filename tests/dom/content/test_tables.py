import io
import random

import pytest

from scrapy_htmlq import LimitError, parse


def table(markup):
    return parse(f"<table>{markup}</table>").select_first("table")


@pytest.mark.parametrize(
    ("markup", "wanted"),
    [
        ("<tr><td>10<br>20<script>x=1</script><td>", [["10 20", ""]]),
        ("<tr><td rowspan=2>a<td colspan=2>b<tr><td>c", [["a", "b", "b"], ["a", "c", ""]]),
        ("<tr><td>a<td><table><tr><td>b<td>c<tr><td>d</table>", [["a", "b c d"]]),
        ("<tr><td rowspan=0>a<tr><tbody><tr><td>b", [["a"], ["a"], ["b"]]),
        ("<tr><td rowspan=99999999999999999999>a<td colspan=0>b", [["a", "b"]]),
        ("<tr><td colspan=' +2px'>a<td colspan=-3>b<td colspan=x>c", [["a", "a", "b", "c"]]),
        ("<tr><td>a<td rowspan=2>b<tr><td colspan=3>c", [["a", "b", ""], ["c", "b", "c"]]),
        ("<tfoot><tr><td>c<tbody><tr><td>b<thead><tr><td>a", [["a"], ["b"], ["c"]]),
        ("<tr hidden><td>x<tr><td hidden>x<td style=visibility:hidden>x<td>a", [["", "a"]]),
        (
            "<tr><td>1,204<sup><a href=#n>2</a></sup><td>7<a href=#n><sup>[3]</sup></a>",
            [["1,204", "7"]],
        ),
        ("<tr><td>9 <a role=doc-noteref>1</a> kg<td><sup><a href=#n>2</a></sup>", [["9 kg", "2"]]),
        ("<tr><td><a href=#u>5 m<sup>2</sup></a><td>8<sup>a</sup>", [["5 m²", "8^(a)"]]),
        (
            "<tr><td><img alt=Yes><td><img alt=Up>3<td><img alt='Flag of Peru'> Peru",
            [["Yes", "Up 3", "Flag of Peru Peru"]],
        ),
        (
            "<tr><td><img alt=Peru> Lima, Peru<td><img alt='Not in stock'> in stock",
            [["Lima, Peru", "Not in stock in stock"]],
        ),
        ("<tr><td><svg role=img><title>Yes</title></svg>", [["Yes"]]),
        (
            "<tr><td><s>40</s>25<td><i style=text-decoration:line-through>4 <del>€</del> </i>3"
            "<td><del><ul><li>a<li>b</ul></del><td><del> </del>",
            [["~~40~~25", "~~4 €~~ 3", "~~a~~; ~~b~~", ""]],
        ),
        (
            "<tr><td><math><msup><mn>2</mn><mn>31</mn></msup></math><math><mi>b</mi></math>"
            "<td><span class=katex><span><math><mn>77</mn></math></span><span>77</span></span> m"
            "<td><math style=display:none><mn>1</mn></math>",
            [["$2^{31}$ $b$", "$77$ m", ""]],
        ),
        (
            "<tr><td>2<span style='vertical-align:super;font-size:60%'>31</span>"
            "<td>2<sup>nd</sup><td>V<sub>th</sub>",
            [["2³¹", "2nd", "V_(th)"]],
        ),
        ("<tr><td><img alt=No hidden><td><svg role=img aria-label=Yes></svg>", [["", "Yes"]]),
        ("<tr><td><input type=checkbox checked><td><input type=checkbox>", [["[x]", "[ ]"]]),
        ("<tr><td><i role=checkbox aria-checked=true></i><td><div class=checkbox>", [["[x]", ""]]),
        ("<tr><td><ul><li>Port Ash<li>Green</ul>", [["Port Ash; Green"]]),
        ("<caption>x</caption><tr></tr>", []),
    ],
)
def test_rows(markup, wanted):
    assert table(markup).rows() == wanted


@pytest.mark.parametrize(
    ("markup", "wanted"),
    [
        (
            "<tr><th rowspan=2>Tea<th colspan=2>Price<tr><th>Small<th>Large"
            "<tr><td rowspan=2>Sencha<td>3<br>net<td>4<script>x = 1</script><tr><td colspan=2>5",
            [
                {"Tea": "Sencha", "Price Small": "3 net", "Price Large": "4"},
                {"Tea": "Sencha", "Price Small": "5", "Price Large": "5"},
            ],
        ),
        (
            "<tr><th>a<th>a<th>a 2<th><tr><td>1<td>2<td>3<td>4<td>5",
            [{"a": "1", "a 3": "2", "a 2": "3", "Column 4": "4", "Column 5": "5"}],
        ),
        ("<tr><th colspan=2>a<tr><td>1<td>2", [{"a": "1", "a 2": "2"}]),
        ("<tr><td>a<td>b<tr><td>1", [{"a": "1", "b": ""}]),
        ("<thead><tr><td>a<tr><td>b<tbody><tr><th>1", [{"a b": "1"}]),
        ("<tr><td><th>a<tr><th>x<td>1", [{"Column 1": "x", "a": "1"}]),
        ("<tr><th>a<th>b<tr><th>x<td>", [{"a": "x", "b": ""}]),
        (
            "<tr><th>a<th>b<tr><th colspan=2>Greens<tr><td>1<td>2",
            [{"a": "Greens", "b": "Greens"}, {"a": "1", "b": "2"}],
        ),
        ("<tr><th>Power<td>2 kW<tr><th>Size<td>1 l", [{"Power": "2 kW", "Size": "1 l"}]),
        ("<tr><td colspan=2>Page 1<tr><th>a<th>b<tr><td>1<td>2", [{"a": "1", "b": "2"}]),
        ("<tr><td colspan=2>Page 1", []),
        (
            "<tr><th colspan=4>Kiln<tr><th>a<td>1<th>b<td>2<tr><th>c<td colspan=3>3"
            "<tr><th>a<td>4<td><td>",
            [{"a": "1", "b": "2", "c": "3", "a 2": "4"}],
        ),
        ("<tr><th>a<td>1<th>b<td>2<tr><th>c<td>3<td colspan=2>", [{"a": "1", "b": "2", "c": "3"}]),
        ("<thead><tr><th colspan=4>Kiln<tbody><tr><th>a<td>1<th>b<td>2", [{"a": "1", "b": "2"}]),
        (
            "<thead><tr><th colspan=2>K<tbody><tr><th>a<td>1<tr><th>b<td>2",
            [{"a": "1", "b": "2"}],
        ),
        ("<tr><th>a<td>1<td>2<td>3", [{"a": "1"}, {"a": "2"}, {"a": "3"}]),
        ("<tr><th>a<th>b", []),
        ("", []),
    ],
)
def test_records(markup, wanted):
    assert table(markup).records() == wanted


def test_other_nodes_give_their_first_table_or_their_own_rows():
    page = parse("<p>x</p><table><thead><tr><th>a<tbody><tr><td>1<tbody><tr><td>2</table>")
    assert page.rows() == [["a"], ["1"], ["2"]]
    assert [body.records() for body in page.select("tbody")] == [[{"a": "1"}], [{"a": "2"}]]
    assert page.select("tr")[1].rows() == [["1"]]
    assert page.select_first("p").rows() == page.select_first("p").records() == []


def test_spans_are_bounded():
    assert len(table("<tr><td colspan=99999999>a").rows()[0]) == 1000
    with pytest.raises(LimitError, match="5,000,000 cells"):
        table("<tr>" + "<td colspan=1000 rowspan=0>" * 100 + "<tr>" * 1000).rows()


def random_table(rng):
    """A full rectangle, tiled with spans, under one row of names."""
    width, height = rng.randint(2, 5), rng.randint(1, 5)
    markup = "<thead><tr>" + "".join(f"<th>name{column}" for column in range(width)) + "<tbody>"
    taken = set()
    for row in range(height):
        markup += "<tr>"
        for column in range(width):
            if (row, column) not in taken:
                is_free = column + 1 < width and (row, column + 1) not in taken
                across, down = rng.randint(1, 1 + is_free), rng.randint(1, min(3, height - row))
                taken |= {(row + y, column + x) for y in range(down) for x in range(across)}
                markup += f"<td colspan={across} rowspan={down}>r{row} c{column}"
    return table(markup)


def test_random_tables_against_pandas():
    import pandas

    for seed in range(60):
        made = random_table(random.Random(seed))
        (frame,) = pandas.read_html(io.StringIO(made.outer_html()))
        assert made.records() == frame.to_dict("records"), seed
