"""The markup checker against other parsers, and on pages made to be costly."""

import random
import re
import sys
import tracemalloc
from xml.parsers import expat

import html5lib
import pytest
import turbohtml

from scrapy_htmlq.dom.validation import known_tags, markup_errors, scanner
from tests.support.needs import shared_pages

DOCTYPE = "<!DOCTYPE html>"
NOT_FOR_A_PARSER = ("duplicate-id", "missing-alt", "obsolete-element")
# html5lib predates today's rules for select, template and ruby.
NAMES = (
    "a b body br button caption col colgroup dd div dl dt form h1 h2 head hr html li link noscript"
    " object p span svg table tbody td textarea th title tr ul"
).split()
NEWER_NAMES = (
    "desc figcaption figure font img math mi option rt ruby script select template".split()
)
SYNTAX = [
    *"<>/=\"'&;#! -?\nab1x",
    "<br ",
    "<br a=",
    "<!--",
    "-->",
    "&amp",
    "&#",
    "&not",
    "<![CDATA[",
]


def codes(page, **options):
    return [e.code for e in markup_errors(page, **options) if e.code not in NOT_FOR_A_PARSER]


def random_tags(rng, names, depth=3):
    """Nested elements, with a tag left out now and then."""
    parts = []
    for name in rng.choices(names, k=rng.randrange(3)):
        inside = random_tags(rng, names, depth - 1) if depth else rng.choice(["", "x"])
        parts += [f"<{name}>"] * (rng.random() < 0.95) + [inside]
        parts += [f"</{name}>"] * (rng.random() < 0.7)
    return "".join(parts)


def tag_pages(count, seed=1):
    rng = random.Random(seed)
    return [DOCTYPE + random_tags(rng, rng.sample(NAMES, 4), 2) for _ in range(count)]


def syntax_pages(count, seed=1):
    rng = random.Random(seed)
    return ["".join(rng.choices(SYNTAX, k=rng.randrange(1, 8))) + ">" for _ in range(count)]


def html5lib_objects(page):
    parser = html5lib.HTMLParser()
    parser.parse(page)
    return parser.errors


def test_nesting_is_faulted_when_html5lib_faults_it():
    # It also overlooks text that stands directly in a table.
    pages = [page for page in tag_pages(3000) if "<table>x" not in page]
    verdicts = [(page, bool(codes(page)), bool(html5lib_objects(page))) for page in pages]
    assert [page for page, ours, theirs in verdicts if ours != theirs] == []
    assert 500 < sum(ours for _, ours, _ in verdicts) < 2500


def test_syntax_is_faulted_when_the_tokenizer_faults_it():
    about_tags = re.compile("stray-end-tag|unclosed-element|mismatched|misnested")
    for markup in syntax_pages(10_000):
        page = DOCTYPE + markup
        ours = [code for code in codes(page) if not about_tags.match(code)]
        # The engine takes most of these for processing instructions, which Nu still refuses.
        if "<?" not in page:
            assert bool(ours) == bool(turbohtml.parse(page).errors), markup


def test_xhtml_nesting_is_faulted_when_expat_faults_it():
    rng = random.Random(1)
    for _ in range(2000):
        page = f"<root>{random_tags(rng, NAMES + NEWER_NAMES, 1)}</root>"
        try:
            expat.ParserCreate().Parse(page, True)
        except expat.ExpatError:
            assert codes(page, xhtml=True), page
        else:
            assert not codes(page, xhtml=True), page


def soup(rng):
    names = rng.sample(NAMES + NEWER_NAMES, 6)
    pieces = [form.format(name) for name in names for form in ("<{}>", "</{}>", "<{} id=a/>")]
    pieces += [*rng.sample(SYNTAX, 3), DOCTYPE, "<b>x</b>", f"<{names[0]}/>"]
    return "".join(rng.choices(pieces, k=rng.randrange(30)))


@pytest.mark.parametrize("xhtml", [False, True])
def test_any_text_gives_errors_in_order_at_places_that_exist(xhtml):
    rng = random.Random(1)
    for _ in range(3000):
        page = soup(rng)
        places = [(error.line, error.column) for error in markup_errors(page, xhtml=xhtml)]
        assert places == sorted(places), page
        lines = page.split("\n")
        assert all(1 <= column <= len(lines[line - 1]) + 1 for line, column in places), page


def test_the_short_cuts_change_nothing(monkeypatch):
    rng = random.Random(2)
    pages = [soup(rng) for _ in range(3000)]
    pages += [page.decode() for page in list(shared_pages().values())[:15]]
    quick = [markup_errors(page) for page in pages]
    monkeypatch.setattr(scanner, "_LIKELY_MARKUP", re.compile("<"))
    for page, errors in zip(pages, quick, strict=True):
        assert markup_errors(page) == errors, page[:300]


COSTLY = {
    "stray end tags": lambda n: "<div>" * n + "</b>" * n,
    "end tags kept in by a cell": lambda n: "<div>" * n + "<table><tr><td>" + "</div>" * n,
    "end tags over optional ones": lambda n: "<ul>" + "<rtc><option>" * n + "</li>" * n,
    "misnesting": lambda n: "<b>" * n + "<i>" * n + "</b>" * n + "</i>" * n,
    "list items": lambda n: "<li><ul>" + "<div>" * n + "<li></li>" * n,
    "images in a figure": lambda n: "<figure>" + "<div>" * n + "<img><figcaption>" * n,
    "attributes": lambda n: "<a" + "".join(f" a{i}" for i in range(n)) + ">",
}


@pytest.mark.parametrize("make", COSTLY.values(), ids=COSTLY)
def test_work_grows_in_step_with_the_page(make):
    def lines_run(size):
        count = 0

        def trace(*_):
            nonlocal count
            count += 1
            return trace

        previous = sys.gettrace()
        sys.settrace(trace)
        try:
            markup_errors(make(size), limit=10**6)
        finally:
            sys.settrace(previous)
        return count

    assert lines_run(1000) < 4.5 * lines_run(250)


@pytest.mark.parametrize(
    ("page", "last"),
    [
        ("\0" * 2**20, "unexpected-null-character"),
        ("<div>" * 100_000, "nested-too-deeply"),
        ("<div>" * 9000 + "</b>" * 100_000, "too-many-errors"),
        ("<a" + " b" * 2**20, "too-many-errors"),
        ("<p>" + "x" * 2**25 + "</b>", "stray-end-tag"),
    ],
    ids=["NULs", "unclosed", "stray", "attributes", "32 MB"],
)
def test_memory_is_bounded(page, last):
    page = DOCTYPE + page
    tracemalloc.start()
    try:
        errors = markup_errors(page)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert errors[-1].code == last
    assert peak < 8 * 2**20


def test_a_page_past_the_step_limit_says_so(monkeypatch):
    monkeypatch.setattr(scanner, "_MAX_STEPS", 100)
    assert codes(DOCTYPE + "<div>" + "<br>" * 200) == ["too-large"]


def test_a_page_with_too_many_ids_or_attributes_says_so(monkeypatch):
    monkeypatch.setattr("scrapy_htmlq.dom.validation.content.MAX_IDS", 3)
    assert codes(DOCTYPE + "".join(f"<br id={name}>" for name in "abc")) == []
    assert codes(DOCTYPE + "".join(f"<br id={name}>" for name in "abcdee")) == ["too-large"]
    attributes = " ".join(f"a{number}" for number in range(1100))
    assert codes(f"{DOCTYPE}<br {attributes}>") == ["too-large"]


def test_the_memory_of_tags_is_bounded():
    markup_errors("".join(f'<a href="{number}"></a>' for number in range(25_000)))
    assert len(known_tags.HTML_TAGS) <= 10_000
