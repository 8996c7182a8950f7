"""A round's items against the baseline."""

from contextlib import closing

import pytest

from scrapy_htmlq.feeds.items import codec_for
from scrapy_htmlq.history.comparison import Comparison, Known, Step
from scrapy_htmlq.history.items import Fields, Items
from scrapy_htmlq.ledger.outcome import Outcome
from tests.history.archives import crawler


class Rounds:
    """An item is written `key=value@origin`, a request `parent>request`, and `>target` follows."""

    items = steps = ()

    def __call__(self, items, pages="", failed="", excluded="", redirects="", *, is_complete=True):
        with closing(Comparison()) as comparison:
            comparison.add_old(self.items, self.steps)
            for text in items.split():
                item, _, origin = text.partition("@")
                comparison.add_items([Known(*item.split("="), origin, item)])
            outcomes = {Outcome.PAGE: pages, Outcome.FAILED: failed, Outcome.EXCLUDED: excluded}
            for outcome, steps in (outcomes | {Outcome.REDIRECT: redirects}).items():
                pairs = (reversed(step.split(">")[:2]) for step in steps.split())
                comparison.add_requests((Step(*pair) for pair in pairs), outcome)
            for step in redirects.split():
                comparison.add_redirect(*step.split(">")[1:])
            changes = list(comparison.changes(is_complete=is_complete))
            self.items, self.steps = list(comparison.baseline()), list(comparison.lineage())
            self.shared = comparison.shared_keys()
        return [(change.kind, change.before, change.item) for change in changes]


@pytest.fixture
def night():
    rounds = Rounds()
    rounds("a=1@A b=1@B", ">home home>A home>list list>B home>about")
    return rounds


def test_each_kind_of_change(night):
    assert night("a=2@A c=1@C", ">home home>A home>C") == [
        ("changed", "a=1", "a=2"),
        ("removed", "b=1", None),
        ("new", None, "c=1"),
    ]
    assert sorted(step.request for step in night.steps) == ["A", "C", "home"]


def test_what_an_incomplete_round_misses_stays_known(night):
    for _ in range(2):
        assert night("a=1@A", ">home home>A", is_complete=False) == [("unknown", "b=1", None)]
    assert night("a=1@A", ">home home>A", "home>list") == [("unknown", "b=1", None)]
    assert night("a=1@A b=1@B", ">home home>A home>B") == []


@pytest.mark.parametrize(
    ("others", "kind"),
    [
        ({"failed": "home>list"}, "unknown"),
        ({"excluded": "home>list"}, "unknown"),
        ({"failed": "home>B"}, "unknown"),
        ({"failed": "home>list?token=2"}, "unknown"),
        ({"excluded": "home>denied"}, "removed"),
        ({"failed": "A>picture"}, "removed"),
        ({"redirects": "home>B>captcha", "excluded": "B>captcha"}, "unknown"),
        ({"redirects": "home>B>login", "excluded": "home>login"}, "unknown"),
        ({"redirects": "home>list>on list>on>busy", "failed": "on>busy"}, "unknown"),
        ({"redirects": "home>B>A"}, "removed"),
        ({"redirects": "home>B>A home>out>elsewhere", "excluded": "out>elsewhere"}, "removed"),
    ],
)
def test_an_item_behind_a_request_that_was_not_answered(night, others, kind):
    assert night("a=1@A", ">home home>A", **others) == [(kind, "b=1", None)]


def test_many_redirects_to_one_wall_remove_nothing(night):
    changes = night("", ">home home>list", redirects="home>A>wall list>B>wall", excluded="A>wall")
    assert [kind for kind, *_ in changes] == ["unknown", "unknown"]


def test_a_link_that_always_fails_holds_back_one_removal_only(night):
    kinds = [night("a=1@A", ">home home>A", "home>broken")[0][0] for _ in range(2)]
    assert kinds == ["unknown", "removed"]


def test_an_item_of_unknown_origin_may_be_behind_any_failure():
    night = Rounds()
    night("a=1")
    assert night("", failed=">x") == [("unknown", "a=1", None)]
    assert night("") == [("removed", "a=1", None)]


def test_an_item_from_two_pages_is_one(night):
    assert night("a=1@A a=1@B b=1@B", ">home home>A home>B") == []
    assert night("b=1@A", ">home home>A", "home>B") == [("unknown", "a=1", None)]


def test_different_items_with_one_key_are_all_kept(night):
    assert night("a=1@A a=2@B a=3@C b=1@B") == [("new", None, "a=2"), ("new", None, "a=3")]
    assert night.shared == (1, "a")
    assert night("a=1@A a=0@C b=1@B", is_complete=False) == [
        ("changed", "a=3", "a=0"),
        ("unknown", "a=2", None),
    ]


def test_an_item_may_have_numbers_among_its_names():
    items = Items(codec := codec_for(crawler()), Fields(["sku"], []))
    assert items.known(codec.encode({"sku": "A", 38: "in stock"}, is_kept=False), "").key == '"A"'
