"""Lists that could give wrong values with no warning: each is right, or None, or an error."""

import pytest

from scrapy_htmlq import parse
from scrapy_htmlq.induction import ExampleError, Wrapper, learn
from tests.induction.listings import FIRST, listing, only, page, records, rows_markup
from tests.induction.test_lists import SEASONS, learned, table

JUDGES = "Adams Brook Clark Drake Evans Frost Grant Hayes".split()


class TestColumnsOfNamesChangePlaces:
    def page(self, cells, order=(0, 1), judges=JUDGES, row="<tr>{}", around="<table>{}</table>"):
        rows = (
            row.format("".join(cells[n].format(pair[n]) for n in order))
            for pair in zip(FIRST, judges, judges[::-1], strict=False)
        )
        return parse(around.format("".join(rows)))

    def assert_right_or_refused(self, before, after, party="Cedar", judge="Clark"):
        wrapper = learn([(before, {"rows": [{"party": party, "judge": judge}]})])
        wrapper = Wrapper.from_json(wrapper.to_json())
        item, refused = wrapper.read(after)
        right, is_quiet = wrapper.read(before)
        assert len(right["rows"]) == len(JUDGES)
        assert not is_quiet
        for key in ("party", "judge"):
            found = [row[key] for row in item["rows"] or ()]
            assert found == [row[key] for row in right["rows"]] or (refused and not any(found))

    @pytest.mark.parametrize(
        "cells",
        [
            ("<td class=a>{}", "<td class=b>{}"),
            ("<td><a href=/x>{}</a>", "<td>{}"),
            ("<td>{}", "<td><i>{}</i>"),
            ("<td><a href=/case/{0}>{0}</a>", "<td><a href=/judge/{0}>{0}</a>"),
            ("<td align=left>{}", "<td align=right>{}"),
        ],
        ids=["class", "link", "markup", "address", "attribute"],
    )
    def test_by_their_markup(self, cells):
        self.assert_right_or_refused(self.page(cells), self.page(cells, (1, 0)))

    def test_by_their_words(self):
        cells = "<td>{} v. State", "<td>{}"
        self.assert_right_or_refused(self.page(cells), self.page(cells, (1, 0)), "Cedar v. State")

    def test_by_the_few_values_of_one(self):
        pages = (self.page(["<td>{}"] * 2, o, JUDGES[1:3] * 4) for o in ((0, 1), (1, 0)))
        self.assert_right_or_refused(*pages, judge="Brook")

    def test_by_a_new_column(self):
        cells = ["<td>{}"] * 3
        self.assert_right_or_refused(self.page(cells), self.page(cells, (2, 0, 1)))

    def test_in_blocks(self):
        cells = "<p><b>{}</b></p>", "<p>{}</p>"
        pages = (self.page(cells, o, row="<li>{}", around="<ul>{}") for o in ((0, 1), (1, 0)))
        self.assert_right_or_refused(*pages)

    def test_one_odd_cell_costs_nothing(self):
        before = self.page(("<td><a href=/x>{}</a>", "<td>{}"))
        read = learned(before, [{"party": "Cedar", "judge": "Clark"}])
        rows = [("<a>Al</a>", "Bo"), ("Cy", "<a>Di</a>"), ("<a>Ed</a>", "Flo")]
        assert [row["judge"] for row in read(parse(table((), rows)))] == ["Bo", "Di", "Flo"]


class TestAListThatThePageHasTwice:
    rows = [only(row, "name", "code") for row in records(1, 6)]

    @pytest.mark.parametrize("layout", ["cards", "bare blocks", "table", "terms"])
    @pytest.mark.parametrize(
        "blocks",
        [
            "<div class='list d-md-none'>{0}</div><div class='list d-none d-md-block'>{0}</div>",
            "<div>{0}</div><div>{0}</div>",
            "<section id=wide><h2>All</h2>{0}</section><section hidden><h2>All</h2>{0}</section>",
            "<div class='hidden md:grid'>{0}</div><div class='grid md:hidden'>{0}</div>",
            "<div class=wide><h2>All</h2>{0}</div><div class=narrow><div>{0}</div></div>",
        ],
        ids=["classes", "bare", "hidden", "other classes", "other depth"],
    )
    def test_each_record_comes_once(self, blocks, layout):
        later = records(2, 4)
        read = learned(page(blocks.format(rows_markup(layout, records(1, 6)))), [self.rows[3]])
        assert read() == self.rows
        found = read(page(blocks.format(rows_markup(layout, later))))
        assert found == [only(row, "name", "code") for row in later]

    def test_each_card_beside_its_shorter_twin(self):
        card = "<div class='card {0}'><h3>{name}</h3><p>{code}</p>{1}</div>".format
        twins = (card("wide", "<i>More</i>", **r) + card("narrow", "", **r) for r in self.rows)
        document = page("".join(twins))
        assert learned(document, [self.rows[2]])() == self.rows
        assert learned(document, [self.rows[2]["name"]])() == [row["name"] for row in self.rows]
        assert len(learn([], [document])(document)["rows"]) == len(self.rows)

    def test_a_carousel_s_copies(self):
        def cards(rows, kind=""):
            card = "<div class='card {0}'><h3>{name}</h3><p>{code}</p></div>".format
            return "".join(card(kind, **row) for row in rows)

        looped = cards(self.rows[-1:], "cloned") + cards(self.rows) + cards(self.rows[:1], "cloned")
        for markup in (looped, cards(self.rows) * 2):
            assert learned(page(f"<div>{markup}</div>"), [self.rows[0]])() == self.rows

    def test_equal_rows_of_one_list_all_count(self):
        rows = [("Tea", "2"), ("Pie", "3")] * 3
        assert len(learned(parse(table((), rows)), [{"dish": "Pie", "cost": "3"}])()) == 6
        menu = "<ul><li><b>Tea</b> 2<li><b>Pie</b> 3</ul>"
        days = parse(f"<h2>Monday</h2>{menu}<h2>Tuesday</h2>{menu}")
        assert len(learned(days, [{"dish": "Pie", "cost": "3"}])()) == 4


@pytest.mark.parametrize(("one", "other"), [(2, 3), (3, 2), (0, 7)])
@pytest.mark.parametrize("layout", ["table", "cards", "bare blocks", "one text", "terms", "lines"])
def test_an_example_from_two_rows_is_refused(layout, one, other):
    rows = records(3)
    example = {"name": rows[one]["name"], "code": rows[other]["code"]}
    with pytest.raises(ExampleError, match="is in another row"):
        learned(listing(layout, rows), [example])


def test_an_example_from_two_rows_of_alternating_classes_is_refused():
    rows, line = records(3), "<div class={0}><i>{code}</i> <a>{name}</a></div>".format
    document = page("".join(line(("dark", "light")[n % 2], **r) for n, r in enumerate(rows)))
    with pytest.raises(ExampleError, match="is in another row"):
        learned(document, [{"code": rows[1]["code"], "name": rows[2]["name"]}])


def test_a_footnote_s_mark_is_no_reason_to_look_in_another_row():
    rows = [("Al v. Bo", "*Cy, Di"), ("Ed v. Flo", "Cy, Di"), ("Gus v. Hal", "Di, *Ida")]
    found = learned(parse(table((), rows)), [{"case": "Al v. Bo", "panel": "Cy, Di"}])()
    assert [row["panel"] for row in found] == ["Cy, Di", "Cy, Di", "Di, Ida"]


class TestGroupsUnderHeadings:
    rows = records(4)
    wanted = [only(row, "name", "code") for row in rows]
    kinds = ["Suppliers", "Debtors", "Banned firms"]

    def test_tables_with_heads_of_their_own_stay_apart(self, caplog):
        assert (
            learned(listing("table", self.rows, self.kinds), [self.wanted[5]])() == self.wanted[4:8]
        )
        assert "only the rows under 'Debtors' are read" in caplog.text

    @pytest.mark.parametrize(
        "headings", [SEASONS, ["A", "B", "C"], ["North Court", "East Court", "West Court"]]
    )
    def test_a_series_of_headings_divides_one_list(self, headings, caplog):
        assert learned(listing("table", self.rows, headings), [self.wanted[5]])() == self.wanted
        assert not caplog.text

    def test_other_groups_are_joined_aloud_unless_the_field_names_one(self, caplog):
        document = listing("cards", self.rows, self.kinds)
        assert learned(document, [self.wanted[5]])() == self.wanted
        assert "Those under 'Suppliers' are read too" in caplog.text
        wrapper = learn([(document, {"banned": [self.wanted[9]]})])
        assert wrapper(document)["banned"] == self.wanted[8:]

    @pytest.mark.parametrize("heading", ["You may also like", "Recently viewed", "Sponsored"])
    def test_suggestions_are_no_rows(self, heading):
        document = listing("cards", self.rows, ["Results", heading])
        assert learned(document, [self.wanted[2]])() == self.wanted[:6]


def test_an_example_s_values_are_taken_from_the_row_that_has_them_whole():
    rows = [("Co-op", "Acme Logo Flask, 1 l"), ("Zenit", "Mug"), ("Acme", "Flask, 1 l")]
    found = learned(parse(table((), rows)), [{"brand": "Acme", "name": "Flask, 1 l"}])()
    assert [tuple(row.values()) for row in found] == rows


def test_a_comma_before_three_digits_is_no_decimal_mark():
    rows = [("Al", "116"), ("Bo", "4,198"), ("Cy", "96")]
    found = learned(parse(table((), rows)), [{"by": "Bo", "posts": "4,198"}])()
    assert [row["posts"] for row in found] == ["116", "4,198", "96"]


def card(row):
    rating = f"<div><svg></svg><span>{row['rating']}</span></div>" if row["rating"] else ""
    return (
        f"<div><div><a>{row['name']}</a></div>{rating}<div><span>{row['cost']}</span></div></div>"
    )


def meta(row):
    spans = (f"<span>{value}</span>" for value in row.values() if value)
    return f"<article>{' · '.join(spans)}</article>"


def facts(row):
    lines = (f"<li><b>{row[unit]}</b> {unit}" for unit in ("beds", "baths") if row[unit])
    return f"<div class=home><h3>{row['name']}</h3><ul>{''.join(lines)}</ul></div>"


@pytest.mark.parametrize(
    ("markup", "keys", "values"),
    [
        (card, ("rating", "cost"), [("4.5", "2,50 €"), (None, "3,10 €"), ("3.1", "9,00 €")]),
        (meta, ("kind", "day"), [("Full", "1/2/2024"), (None, "3/4/2024"), ("Part", "5/6/2024")]),
        (facts, ("beds", "baths"), [("1", "1"), (None, "2"), ("4", "3")]),
    ],
    ids=["rating", "bare spans", "equal values"],
)
def test_a_missing_value_is_not_filled_from_the_next_field(markup, keys, values):
    pairs = zip(FIRST, values * 3, strict=False)
    rows = [{"name": name, **dict(zip(keys, pair, strict=True))} for name, pair in pairs]
    assert learned(page("".join(map(markup, rows))), [rows[0]])() == rows


@pytest.mark.parametrize(
    ("around", "row"),
    [
        ("<pre>NAME    SIZE\n------------\n{}</pre>", "{name}    {size}\n"),
        ("<pre><a href=?N>Name</a>  <a href=?S>Size</a><hr>{}</pre>", "<a>{name}</a>  {size}\n"),
        ("<select><option value=''>Choose{}</select>", "<option value={size}>{name}"),
        ("<p>Tags: {}</p>", "<a>{name}</a> ({size}), "),
    ],
    ids=["heads", "linked heads", "prompt", "label"],
)
def test_the_start_of_a_list_is_no_record(around, row):
    rows = [{"name": name, "size": str(10 + 7 * n)} for n, name in enumerate(FIRST[:6])]
    document = parse(around.format("".join(map(row.format_map, rows))))
    assert learned(document, [rows[2]])() == rows


def test_cells_with_markup_that_varies_from_row_to_row():
    rows = [only(row, "code", "name") for row in records(7, 9)]
    forms = ["<font><span><b>{}</b></span></font>", "<span>{}</span>", "{}"] * 3
    cells = [
        [f"<p>{form.format(v)}</p>" for v in row.values()]
        for form, row in zip(forms, rows, strict=True)
    ]
    assert learned(parse(table((), cells)), [rows[0]])() == rows


def test_one_list_in_two_columns():
    rows = [only(row, "name", "code") for row in records(5, 8)]
    lines = [f"<li><a>{row['name']}</a> <i>{row['code']}</i>" for row in rows]
    halves = "<div class=left><ul>{}</ul></div><div class=right><ul>{}</ul></div>"
    document = page(halves.format("".join(lines[:4]), "".join(lines[4:])))
    assert learned(document, [rows[1]])() == rows


@pytest.mark.parametrize(
    ("group", "line"),
    [
        ("<section><h2>Version {}<a>¶</a></h2><ul>{}</ul></section>", "<li><a>{}</a> {}"),
        ("<ul><li>{}<ul>{}</ul></ul>", "<li><a>{}</a> {}"),
        ("<p><strong>Version {}</strong></p><p>{}</p>", "<a>{}</a> {}<br>"),
    ],
)
def test_a_part_of_a_heading_is_a_value_of_each_row_below(group, line):
    rows = [{"v": f"1.{n // 3}.0", **only(r, "code", "name")} for n, r in enumerate(records(6))]
    lines = [line.format(row["code"], row["name"]) for row in rows]
    groups = (group.format(rows[n]["v"], "".join(lines[n : n + 3])) for n in range(0, 12, 3))
    assert learned(page("".join(groups)), [rows[4]])() == rows


class TestAColumnFromOneValue:
    rows = list(zip(FIRST, JUDGES, strict=False))

    def test_under_dated_labels(self):
        days = (
            f"<p><b>May {n}:</b></p><ul><li>{a}<li>{b}</ul>" for n, (a, b) in enumerate(self.rows)
        )
        assert len(learned(parse("".join(days)), ["Clark"])()) == 2 * len(self.rows)

    def test_among_the_lines_of_a_cell(self):
        cells = [(f"May {n}", f"{a} Works<br>by {b}", "PDF") for n, (a, b) in enumerate(self.rows)]
        assert learned(parse(table((), cells)), ["Clark"])() == JUDGES

    def test_a_filter_has_the_value_too(self):
        menu = "<select>" + "".join(f"<option>{name}" for name in (*JUDGES, *FIRST)) + "</select>"
        assert learned(parse(menu + table((), self.rows)), ["Clark"])() == JUDGES
