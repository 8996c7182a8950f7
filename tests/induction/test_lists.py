"""Lists of records, learned from any one of them or from none."""

import pytest

from scrapy_htmlq import Selector, parse
from scrapy_htmlq.induction import ExampleError, Wrapper, learn
from tests.benchmarks.induction_lists import labelled_pages
from tests.induction.listings import LAYOUTS, listing, only, page, records, rows_markup

SEASONS = ["Spring", "Summer", "Autumn"]


def learned(document, example, *others):
    wrapper = learn([(document, {"rows": example})], others)
    saved = Wrapper.from_json(wrapper.to_json())
    return lambda other=document: saved(other)["rows"]


def table(heads, rows):
    head = "<thead><tr><th>" + "<th>".join(heads) + "<tbody>" if heads else ""
    return f"<table>{head}{''.join('<tr><td>' + '<td>'.join(row) for row in rows)}</table>"


@pytest.mark.parametrize(
    ("place", "keys", "groups"),
    [
        (0, ("name", "code"), SEASONS),
        (6, ("name", "code", "date", "fee", "link"), None),
        (11, ("code", "fee"), SEASONS),
    ],
    ids=["first", "middle", "last"],
)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_one_record_is_enough(layout, place, keys, groups):
    rows, later = records(place), records(50, 7)
    read = learned(listing(layout, rows, groups), [only(rows[place], *keys)])
    assert read() == [only(row, *keys) for row in rows]
    assert read(listing(layout, later)) == [only(row, *keys) for row in later]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_with_no_example_the_main_list_is_proposed(layout):
    rows = records(2)
    pages = [listing(layout, rows), listing(layout, records(3))]
    found = learn([], pages)(pages[0])["rows"]
    assert len(found) == len(rows)
    for row, record in zip(rows, found, strict=True):
        text = " ".join(filter(None, record.values()))
        assert all(value in text for value in row.values() if value)


def test_pages_about_one_thing_each_get_fields_though_they_have_a_list():
    def about(name, seed):
        facts = f"<title>{name}</title><h1>{name}</h1>" + f"<p>About {name}" * 12
        return parse(facts + rows_markup("cards", records(seed, 6)))

    assert "title" in learn([], [about("Oak desk", 1), about("Tin lamp", 2)]).fields


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_one_value_of_a_column_is_enough(layout):
    rows = records(9)
    assert learned(listing(layout, rows), [rows[5]["code"]])() == [row["code"] for row in rows]


def test_a_value_that_another_text_repeats_in_lower_case():
    rows = [{"text": f"On {name.lower()} trees.", "by": name} for name in ("Elm", "Fir", "Oak")]
    note = "<div><span>{text}</span><span>by <small>{by}</small></span></div>".format_map
    assert learned(parse("".join(map(note, rows))), [rows[1]])() == rows


@pytest.mark.parametrize("layout", ["table", "cards", "terms", "labelled lines"])
def test_a_group_s_heading_is_a_value_of_its_records(layout):
    rows = records(4)
    wanted = [
        {"season": SEASONS[n // 4], **only(row, "name", "code")} for n, row in enumerate(rows)
    ]
    assert learned(listing(layout, rows, SEASONS), [wanted[6]])() == wanted


class TestTablesWithTheSameHeads:
    goals, assists = [("Al", "3"), ("Bo", "2"), ("Cy", "1")], [("Di", "9"), ("Ed", "4")]

    def page(self, **tables):
        heads = ("Player", "Count")
        return page(
            "".join(f"<h2>{name}</h2>{table(heads, rows)}" for name, rows in tables.items())
        )

    def dicts(self, rows):
        return [{"player": player, "count": count} for player, count in rows]

    def test_they_stay_apart(self):
        both = self.page(Goals=self.goals, Assists=self.assists, Cards=[("Flo", "1")])
        example = {"a": self.dicts(self.goals[1:2]), "b": self.dicts(self.assists[:1])}
        wrapper = learn([(both, example)])
        assert wrapper(both) == {"a": self.dicts(self.goals), "b": self.dicts(self.assists)}
        assert wrapper(self.page(Assists=self.goals)) == {"a": None, "b": self.dicts(self.goals)}

    def test_a_guess_is_told_and_can_be_overruled(self, caplog):
        both = self.page(Goals=self.goals, Assists=self.assists)
        assert learned(both, self.dicts(self.goals[:1]))() == self.dicts(self.goals)
        assert "only the rows under 'Goals' are read. To add those under 'Assists'" in caplog.text
        example = self.dicts([self.goals[0], self.assists[0]])
        assert learned(both, example)() == self.dicts(self.goals + self.assists)

    def test_under_dates_they_are_one_list(self):
        both = self.page(**{"May 2024": self.goals, "June 2024": self.assists})
        assert learned(both, self.dicts(self.goals))() == self.dicts(self.goals + self.assists)


def test_a_table_with_other_heads_is_another_list():
    markup = table(("Name", "Age"), [("Al", "31"), ("Bo", "7")]) + table(
        ("Town", "Size"), [("Oslo", "9")]
    )
    found = learned(parse(markup), [{"name": "Bo", "age": 7}])()
    assert found == [{"name": "Al", "age": 31}, {"name": "Bo", "age": 7}]


def test_related_cards_are_no_rows():
    rows = records(5)
    related = f"<section class=related>{rows_markup('cards', records(6, 4))}</section>"
    document = page(f"<section class=results>{rows_markup('cards', rows)}</section>{related}")
    assert learned(document, [rows[2]])() == rows


def test_an_ending_that_only_some_names_have():
    names = [
        "Al v. Bo, et al.",
        "Cy, Inc. v. Di",
        "Ed v. Flo",
        "Gus v. Hal, LLC, et al.",
        "Ida v. Jo",
    ]
    document = parse("<ul>" + "".join(f"<li><a>{name}</a>" for name in names))
    assert learned(document, [{"name": "Al v. Bo"}])() == [
        {"name": name.removesuffix(", et al.")} for name in names
    ]


def test_a_comma_that_fits_one_name_is_not_the_rule():
    names = ["Al Works", "Bo, Inc.", "Cy Bank", "Di Mill", "Ed, LLC", "Flo Works"]
    document = parse("".join(f"<p>{name}, filed {n}" for n, name in enumerate(names)))
    assert learned(document, [{"name": "Cy Bank"}])() == [{"name": name} for name in names]


@pytest.mark.parametrize("place", [0, 1])
def test_a_comma_inside_or_outside_the_tag(place):
    lines = ("<b>Al, </b>", "<b>Bo</b>, ", "<b>Cy, </b>", "<b>Di</b>, ")
    document = parse("".join(f"<p>{line}Vol. {n}" for n, line in enumerate(lines)))
    rows = [{"name": line[3:5], "where": f"Vol. {n}"} for n, line in enumerate(lines)]
    assert learned(document, [rows[place]])() == rows


def test_a_value_that_only_a_space_parts_from_another():
    names = ["Al v. Bo", "Estate of Cy", "Di Works v. Ed Mill", "Flo v. State"]
    document = parse("".join(f"<p>{name} 2025 ND {7**n}" for n, name in enumerate(names)))
    assert learned(document, [{"no": "2025 ND 7"}])() == [
        {"no": f"2025 ND {7**n}"} for n in range(4)
    ]


def test_a_shortened_title_is_read_where_it_is_whole():
    titles = ["Dune", "The Long Dark Tea-Time of the Soul", "Emma", "A Brief History of Nearly All"]
    cards = (f"<li><a title='{t}'>{t if len(t) < 9 else t[:9] + '...'}</a>" for t in titles)
    found = learned(parse("<ul>" + "".join(cards)), [{"title": "Emma"}])()
    assert found == [{"title": title} for title in titles]


def test_a_badge_is_no_part_of_a_name_and_a_dash_is_no_value():
    badge = " <span class=new>New</span>"
    rows = [("Al" + badge, "1-2"), ("Bo", "3-4"), ("Cy" + badge, "—"), ("Di", "5-6"), ("Ed", "7-8")]
    found = learned(parse(table((), rows)), [{"name": "Bo", "no": "3-4"}])()
    assert found[::2] == [
        {"name": n, "no": v} for n, v in (("Al", "1-2"), ("Cy", None), ("Ed", "7-8"))
    ]


def test_one_row_of_many_is_a_failure():
    rows = "".join(f"<li>{text}" for text in ("Al paid (7) times", "Bo paid", "Cy paid", "Di paid"))
    with pytest.raises(ExampleError, match="has 4 rows like the example's"):
        learn([(parse(f"<ul>{rows}"), {"rows": [{"count": 7}]})])


def test_a_field_of_one_row_alone_is_logged(caplog):
    rows = "".join(f"<li><b>{n}</b>{'<i>Sale</i>' * (n == 'Cy')}" for n in "Al Bo Cy Di Ed".split())
    assert len(learned(parse(f"<ul>{rows}"), [{"name": "Cy", "note": "Sale"}])()) == 5
    assert caplog.messages == ["field 'rows.note' is found in the example's row alone"]


class TestARedesign:
    rows = records(7)

    def page(self, *keys, heads=False, count=None):
        cells = [[row[key] or "" for key in keys] for row in self.rows[:count]]
        return parse(table(keys if heads else (), cells))

    def test_columns_are_followed_by_their_heads(self):
        read = learned(
            self.page("date", "code", "name", heads=True), [only(self.rows[2], "code", "name")]
        )
        assert read(self.page("name", "fee", "code", heads=True)) == read()

    @pytest.mark.parametrize("count", [1, 12])
    @pytest.mark.parametrize("other", ["date", "name", "fee"])
    def test_without_heads_a_moved_column_is_none(self, other, count):
        read = learned(self.page("link", "code", other), [only(self.rows[2], "link", "code")])
        found = read(self.page("link", other, "code", count=count))
        assert found == [{"link": row["link"], "code": None} for row in self.rows[:count]]

    def test_an_odd_value_in_a_column_is_kept(self):
        read = learned(self.page("name", "code"), [only(self.rows[2], "name", "code")])
        odd = [("1984", "Sealed"), ("Emma", "12-345"), ("Dune", "13-456")]
        assert read(parse(table((), odd))) == [{"name": a, "code": b} for a, b in odd]

    def test_a_page_s_own_field(self):
        detail = "<h1>{name}</h1><p>{0}<p>{1}".format
        pages = [parse(detail(row["code"], row["date"], **row)) for row in self.rows]
        wrapper = learn([(pages[0], only(self.rows[0], "name", "code"))], pages)
        assert wrapper(parse(detail("May 1, 2024", "12-345", name="1984"))) == {
            "name": "1984",
            "code": None,
        }


@pytest.mark.parametrize("place", range(4))
def test_a_cell_that_spans_rows_belongs_to_each(place):
    body = (
        "<tr><td rowspan=3>Oslo<td>Al<td>31<tr><td>Bo<td>7<tr><td>Cy<td>52<tr><td>Bern<td>Di<td>8"
    )
    people = [("Oslo", "Al", 31), ("Oslo", "Bo", 7), ("Oslo", "Cy", 52), ("Bern", "Di", 8)]
    rows = [{"town": town, "name": name, "age": age} for town, name, age in people]
    document = parse(f"<table><tr><th>Town<th>Name<th>Age{body}</table>")
    assert learned(document, [rows[place]])() == rows


def test_heads_serve_hidden_rows_and_sorted_tables():
    read = learned(
        parse(table(("Name", "Age"), [("Al", "31"), ("Bo", "7")])), [{"name": "Al", "age": 31}]
    )
    later = parse("<table><tr><th>Age ▲<th>Name<tr hidden><td>5<td>Cy<tr><td>9<td>Di")
    assert read(later) == [{"name": "Cy", "age": 5}, {"name": "Di", "age": 9}]


def test_a_list_far_down_the_tree():
    document = parse("<div>" * 600 + "<ul><li>Al 1<li>Bo 2<li>Cy 3</ul>")
    assert learned(document, [{"name": "Bo"}])() == [{"name": n} for n in ("Al", "Bo", "Cy")]


def test_real_lists():
    scorer, pages = labelled_pages()
    names = "books-toscrape court-asbca court-ca3_p court-me court-superctguam court-utah".split()
    scores = [min(scorer["list_scores"](page)) for page in pages if page["name"] in names]
    assert len(scores) == len(names)
    assert min(scores) > 0.95


def test_the_rows_path_works_in_scrapy():
    markup = rows_markup("table with spacers", rows := records(8))
    wrapper = learn([(parse(markup), {"rows": [only(rows[4], "name", "code")]})])
    assert len(Selector(text=markup).xpath(wrapper.fields["rows"].rules[0].xpath)) == len(rows)
