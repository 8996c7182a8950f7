"""The items of a page that is visited more than once."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.feeds.reading import items_in, numbers_in
from tests.feeds.runs import numbered, page, run

A, B, C = ({"name": name, "page": "/p"} for name in "abc")
AWAY = {"name": "Back soon", "page": "/p"}
FINDING = {"page": "/p", "kind": "error"}


def at(time, *items):
    return [item | {"time": time} for item in items]


def failed(items, **options):
    return page(items, "/p", is_complete=False, **options)


def done(items, **options):
    return page(items, "/p", may_repeat=True, **options)


WITH_OR_WITHOUT_A_KEY = [
    ([failed([A, B])], [A, B]),
    ([failed([A, B]), failed([]), failed([A])], [A, B]),
    ([failed([A]), failed([B])], [A, B]),
    ([failed([A, B]), done([C, B, A])], [A, B, C]),
    ([failed([A, A]), done([A, A, A])], [A, A, A]),
    ([failed(at(1, A, B)), done(at(2, A, B, C))], at(2, A, B, C)),
    ([failed([A, FINDING]), done([{"mended": 1}])], [{"mended": 1}]),
    ([failed([A]), failed([FINDING]), failed([FINDING])], [A, FINDING]),
    ([failed([A]), done([])], []),
    ([done([AWAY]), done([A]), done([AWAY]), done([A, B])], [A, B]),
    # A pipeline drops what it has seen before, and later ones change what it passes.
    ([done([A, AWAY]), done([], stopped=[A])], [A]),
    ([failed(at(1, A)), done(at(2, B), stopped=[A])], at(1, A) + at(2, B)),
    ([failed(at(1, A)), done(at(2, B), stopped=at(2, A))], at(1, A) + at(2, B)),
    ([failed([{"name": 1}]), done([], stopped=[{"name": "1"}])], [{"name": 1}]),
    ([failed([{"in": {"id": "A"}}]), done([], stopped=[{"as": " a"}])], [{"in": {"id": "A"}}]),
    # It drops another for a reason of its own.
    ([failed(at(1, A)), done(at(2, A), stopped=[B])], at(2, A)),
    ([done([AWAY]), done([A], stopped=[B])], [A]),
]
TWICE = [failed(at(1, A, B)), failed(at(2, A)), failed(at(3, A))]
ELSEWHERE = A | {"page": "/q"}


@pytest.mark.parametrize(
    ("key", "visits", "wanted"),
    [
        *((key, *case) for key in (None, "name") for case in WITH_OR_WITHOUT_A_KEY),
        (None, TWICE, at(1, A, B) + at(2, A) + at(3, A)),
        *((key, TWICE, at(1, B) + at(3, A)) for key in ("name", "page, name", ["name", "page"])),
        ("name,page", [failed([A]), failed([ELSEWHERE])], [A, ELSEWHERE]),
        ("name", [failed([A]), failed([ELSEWHERE])], [ELSEWHERE]),
        ("name", [done([AWAY]), done([], stopped=[B])], []),
        ("sku", [failed([A]), failed([B])], [A, B]),
    ],
)
def test_which_items_count(key, visits, wanted):
    for visit in visits:
        run({"a.jsonl": {}, "a.json": {}}, visit, HTMLQ_ITEM_KEY=key)
    assert items_in("a.jsonl") == items_in("a.json") == wanted
    with closing(sqlite3.connect("journal.db")) as database:
        rows = database.execute("SELECT value FROM provisional_items, json_each(positions)")
        replaceable = rows.fetchall()
        standing = database.execute("SELECT position FROM items WHERE record != ''").fetchall()
    assert sorted(replaceable) == standing


def test_items_that_come_again_unchanged_are_not_written_again():
    run({"a.jsonl": {}}, failed([A]))
    with Path("a.jsonl").open() as reader:
        run({"a.jsonl": {}}, done([A, B]))
        assert len(reader.readlines()) == 2


@pytest.mark.parametrize("name", ["a-{run}.jsonl", "a-%(batch_id)d.csv", "a-%(batch_time)s.xml"])
def test_replaced_items_leave_earlier_files(name):
    options = {"batch_item_count": 2 * ("batch" in name)}
    run({name.format(run=1): options}, failed(at(1, *numbered([0, 1, 2]))), page(numbered([3])))
    run({name.format(run=2): options}, done(at(2, *numbered([0, 1, 2, 4]))))
    assert numbers_in(*Path().glob("a-*")) == [0, 1, 2, 3, 4]


def test_a_replaced_item_stays_among_the_lines_of_another_program(caplog):
    run({"a.jsonl": {}}, failed(at(1, A)))
    with Path("a.jsonl").open("a") as file:
        file.write("{}\n")
    assert not run({"a.jsonl": {}}, done(at(2, A))).errors
    assert items_in("a.jsonl") == [*at(1, A), {}, *at(2, A)]
    assert "a.jsonl still holds" in caplog.text
