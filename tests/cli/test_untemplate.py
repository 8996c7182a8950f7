import json

import pytest

from tests.cli.runner import run

PAGES = {
    "a/index.html": "<h1>One</h1><p class=sale>Sale</p><ul><li>x<li>y</ul><p>End",
    "b/index.html": "<h1>Two\t&lt;i></h1><ul><li>z</ul><p>End",
}


@pytest.fixture
def untemplate(tmp_path):
    for name, page in PAGES.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(page)
    return lambda *words, **options: run("untemplate", *words, cwd=tmp_path, **options)


def test_files_of_one_name_stay_apart(untemplate):
    assert untemplate(*PAGES) == (
        0,
        "//h1/text()\na/index.html\tOne\nb/index.html\tTwo\\t<i>\n\n"
        "//li/text()\na/index.html\tx\na/index.html\ty\nb/index.html\tz\n\n",
        "",
    )


def test_partial_as_json(untemplate):
    lines = untemplate(*PAGES, "--partial", "--json", "--strict", "--noshrink").out.splitlines()
    assert [json.loads(line) for line in lines][-1] == {
        "xpath": "/html/body/ul/li/text()",
        "values": {"a/index.html": ["x", "y"], "b/index.html": ["z"]},
    }
    assert {"a/index.html": "Sale", "b/index.html": None} in [
        json.loads(x)["values"] for x in lines
    ]


def test_unmangle_is_repeatable(untemplate, tmp_path):
    (tmp_path / "red.html").write_text("<p id=text-red>1")
    words = "red.html", "-", "--unmangle", "red", "--unmangle", "blue"
    out = untemplate(*words, stdin="<p id=text-blue>2").out
    assert out == "//text()\nred.html\t1\n(standard input)\t2\n\n"


def test_an_input_named_twice_is_numbered(untemplate):
    line = untemplate(*PAGES, "a/index.html", "--json").out.splitlines()[0]
    assert list(json.loads(line)["values"]) == [*PAGES, "a/index.html (2)"]


def test_no_difference_is_said(untemplate):
    status, out, err = untemplate("a/index.html", "a/index.html")
    assert (status, out) == (1, "")
    assert "no value differs" in err


def test_an_unreadable_page_is_reported_and_the_rest_compared(untemplate):
    status, out, err = untemplate(*PAGES, "gone.html")
    assert (status, out) == (2, untemplate(*PAGES).out)
    assert err == "scrapy-htmlq: gone.html: No such file or directory\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["a/index.html"], "name two or more"),
        (["-", "-"], "name - only once"),
        ([*PAGES, "--unmangle", "("], "'(' is no regular expression"),
    ],
)
def test_bad_arguments(untemplate, words, message):
    status, out, err = untemplate(*words)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_the_html_page(untemplate, browser):
    script = "html => [...parse(html).querySelectorAll('td')].map(td => td.textContent.trim())"
    cells = browser.evaluate(script, untemplate(*PAGES, "--html", "--partial").out)
    assert cells == ["One", "Two\t<i>", "Sale", "not on this page", "xy", "z"]
