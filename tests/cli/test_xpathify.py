import json
import re

import pytest

from tests.cli.runner import run, run_on_terminal
from tests.support.site import Site

PAGE = "<title>T</title><h1>Big <b>bold</b></h1><p class=a>text</p>"
AWKWARD = "a\tb\nc\\n\\ \x1b[2J\u2028\x85\u202e é"


def test_pairs_from_standard_input():
    assert run("xpathify", stdin=PAGE) == (
        0,
        "//title/text()\tT\n//h1/text()\tBig \n//b/text()\tbold\n//p[@class='a']/text()\ttext\n",
        "",
    )


@pytest.mark.parametrize("flag", ["--noshrink", "--no-shrink"])
def test_strict_whole_paths_with_weights(flag):
    assert run("xpathify", "--strict", flag, "--weight", stdin=PAGE).out.splitlines() == [
        "/html/head/title/text()\t15\tT",
        "/html/body/h1/text()\t10\tBig ",
        "/html/body/h1/b/text()\t12\tbold",
        "/html/body/p/@class\t0\ta",
        "/html/body/p/text()\t0\ttext",
    ]


def test_the_last_of_two_opposite_flags_counts():
    flags = "--strict --nostrict --html --nohtml --color --nocolor --weight --noweight".split()
    assert run("xpathify", *flags, stdin=PAGE) == run("xpathify", stdin=PAGE)


def test_a_value_takes_one_line_and_can_be_restored():
    [line] = run("xpathify", stdin=f"<meta charset=utf-8><p>{AWKWARD}").out.splitlines()[1:]
    _, value = line.split("\t")
    assert value.isprintable()
    assert json.loads(f'"{value}"') == AWKWARD


def test_json():
    [line] = run("xpathify", "--json", "--weight", stdin=f"<h2>{AWKWARD}").out.splitlines()
    assert json.loads(line) == {"xpath": "//text()", "weight": 9, "value": AWKWARD}


def test_colour_only_adds_colour(tmp_path):
    file = tmp_path / "page.html"
    file.write_text(PAGE + "<a:b id='x\"' @c=1>")
    plain = run("xpathify", file).out
    for result in run("xpathify", "--color", file), run_on_terminal("xpathify", file):
        assert result.out != plain
        assert re.sub("\x1b\\[[0-9;]*m", "", result.out) == plain
    assert run_on_terminal("xpathify", "--nocolor", file).out == plain


def test_output_is_the_same_on_every_run():
    page = "".join(f"<div class=c{n % 3}><p id=i{n % 5} title=t>{n}</div>" for n in range(40))
    first, second = (run("xpathify", stdin=page, env={"PYTHONHASHSEED": s}) for s in "12")
    assert first.out == second.out != ""


def test_a_url_and_an_encoding():
    with Site({"/": "<p>привет".encode("koi8-r")}) as site:
        assert run("xpathify", "--encoding", "koi8-r", site.url()).out == "//text()\tпривет\n"


def test_errors_are_one_line(tmp_path):
    result = run("xpathify", "missing.html", cwd=tmp_path)
    assert result == (2, "", "scrapy-htmlq: missing.html: No such file or directory\n")
    result = run("xpathify", "--html", "--json", stdin=PAGE)
    assert result == (2, "", "scrapy-htmlq: choose one of --html and --json\n")


def test_the_html_page_shows_markup_as_text(browser):
    page = "<p class='<img src=x>'>&lt;script>alert(1)&lt;/script>"
    script = """html => {
        const page = parse(html)
        return [...page.querySelectorAll('td, script, img')].map(cell => cell.textContent.trim())
    }"""
    cells = browser.evaluate(script, run("xpathify", "--html", stdin=f"{page}<p>b").out)
    assert cells[:2] == ["//p[@class='<img src=x>']/text()", "<script>alert(1)</script>"]
    assert len(cells) == 4
