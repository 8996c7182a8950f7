"""The items of a page that is visited more than once."""

from pathlib import Path

import pytest

from tests.feeds.reading import items_in, numbers_in
from tests.feeds.runs import numbered, page, run

A, B, C = ({"name": name, "page": "/p"} for name in "abc")
FINDING = {"page": "/p", "kind": "error"}


def at(time, *items):
    return [item | {"time": time} for item in items]


def failed(items, **options):
    return page(items, "/p", is_complete=False, **options)


def done(items, **options):
    return page(items, "/p", **options)


@pytest.mark.parametrize(
    ("visits", "wanted"),
    [
        ([failed([A, B])], [A, B]),
        ([failed([A, B]), failed([]), failed([A])], [A, B]),
        ([failed([A, B]), done([C, B, A])], [A, B, C]),
        ([failed([A, A]), done([A, A, A])], [A, A, A]),
        ([failed(at(1, A, B)), done(at(2, A, B, C))], at(2, A, B, C)),
        ([failed(at(1, A, B)), failed(at(2, A)), failed(at(3, A))], at(1, B) + at(3, A)),
        ([failed([A, FINDING]), done([{"mended": 1}])], [{"mended": 1}]),
        ([failed([A]), failed([FINDING]), failed([FINDING])], [A, FINDING]),
        ([failed([A]), done([])], []),
        # A pipeline drops what it has seen before.
        ([failed(at(1, A)), done(at(2, B), stopped=[A])], at(1, A) + at(2, B)),
        ([failed([A]), done([], stopped=[{"as": "it was yielded"}])], [A]),
        # It drops another for a reason of its own.
        ([failed(at(1, A)), done(at(2, A), stopped=[B])], at(2, A)),
    ],
)
def test_which_items_count(visits, wanted):
    for visit in visits:
        run({"a.jsonl": {}, "a.json": {}}, visit)
    assert items_in("a.jsonl") == items_in("a.json") == wanted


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
