"""`scrapy-htmlq select` and `xml`: what they print."""

import json
from xml.etree import ElementTree

import pytest

from scrapy_htmlq import parse
from scrapy_htmlq.cli import main

PAGE = """<!doctype html><base href="/shop/">
<ul><li id=a>Soup <b>4.50</b> <i>€</i></li>
<li id=b><a href="tea" title="">Tea</a><a href=/cake>Cake</a></li></ul><!--end-->"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs in this process, on page.html, and gives the status and the lines."""
    monkeypatch.chdir(tmp_path)

    def run(*words, page=PAGE):
        (tmp_path / "page.html").write_bytes(page.encode() if isinstance(page, str) else page)
        status = main([*words, "page.html"])
        out, err = capsys.readouterr()
        assert not err
        return status, out.split("\n")[:-1]

    return run


@pytest.mark.parametrize(
    ("words", "lines"),
    [
        (["b, i"], ["<b>4.50</b>", "<i>€</i>"]),
        (["li", "-t"], ["Soup 4.50 €", "TeaCake"]),
        (["-tw", "#a"], ["Soup ", "4.50", "€"]),
        (["-a", "href", "a"], ["tea", "/cake"]),
        (["-a", "title", "--attribute", "href", "-t", "a"], ["", "tea", "/cake"]),
        (["-r", "b", "-r", "#b", "--text", "li"], ["Soup  €"]),
        (
            ["-p", "-r", "a, i", "ul"],
            ["<ul>", '  <li id="a">Soup <b>4.50</b></li>', '  <li id="b"></li>', "</ul>"],
        ),
        (
            ["-a", "href", "-b", "https://x.test/a/", "a"],
            ["https://x.test/a/tea", "https://x.test/cake"],
        ),
        (["-a", "href", "-Bb", "https://x.test/a/", "[title]"], ["https://x.test/shop/tea"]),
        (["-a", "href", "-B", "[title]"], ["tea"]),
        (["-a", "href", "-b", "https://x.test", "a[href^='/']"], ["https://x.test/cake"]),
        (["-t", "b", "-f"], ["4.50"]),
        (["-Htw", "#b"], ["page.html:Tea", "page.html:Cake"]),
        (["--xpath", "//b | //comment()"], ["<b>4.50</b>", "<!--end-->"]),
        (["--xpath", "//@title"], [""]),
        (["--xpath", "-b", "https://x.test", "//a[1]/@href"], ["https://x.test/tea"]),
        (["--xpath", "-w", "//li[1]/text()"], ["Soup "]),
        (["--xpath", "-r", "b", "//li[1]/text()"], ["Soup  "]),
        (["--xpath", r"re:match(//li, '(\d)\.')"], ["4.", "4"]),
        (["--xpath", "//b/namespace::*"], ["http://www.w3.org/XML/1998/namespace"]),
        (["--xpath", "count(//li)"], ["2"]),
        (["--xpath", "sum(//b)"], ["4.5"]),
        (["--xpath", "boolean(//b)"], ["true"]),
    ],
)
def test_what_is_printed(command, words, lines):
    assert command("select", *words) == (0, lines)


@pytest.mark.parametrize(
    ("words", "lines"),
    [
        (["table"], []),
        (["-a", "src", "a"], []),
        (["-r", "html", "--xpath", "sum(//b)"], []),
        (["--xpath", "count(//table)"], ["0"]),
        (["--xpath", "boolean(//table)"], ["false"]),
        (["--xpath", "number(//i)"], ["NaN"]),
        (["--xpath", "--json", "number(//i)"], ['{"input": "page.html", "value": null}']),
    ],
)
def test_nothing_found_is_status_1(command, words, lines):
    assert command("select", *words) == (1, lines)


@pytest.mark.parametrize(
    ("words", "fields"),
    [
        (["b"], {"line": 2, "tag": "b", "attributes": {}, "text": "4.50", "html": "<b>4.50</b>"}),
        (["-t", "#b"], {"line": 3, "text": "TeaCake"}),
        (["-a", "id", "-a", "x", "#b"], {"line": 3, "attributes": {"id": "b", "x": None}}),
        (["--xpath", "//li[2]/@id"], {"value": "b"}),
    ],
)
def test_json(command, words, fields):
    _, (line,) = command("select", "--json", *words)
    assert json.loads(line) == {"input": "page.html", **fields}


def test_a_line_of_json_holds_any_text(command):
    text = 'a\n\t"\x1b\x9b\u2028\u202eb'
    _, (line,) = command("select", "--json", "-t", "p", page=f"<meta charset=utf-8><p>{text}")
    assert line.isprintable()
    assert json.loads(line)["text"] == text


def test_resources_are_made_absolute_and_other_values_stay(command):
    page = (
        "<img src=a srcset='b,1 2x,c, data:,x 3x' alt=d><form action=''></form>"
        "<a href='http://['></a><svg><use href=#e /></svg>"
    )
    assert command("select", "-b", "http://x.test", "body > *", page=page)[1] == [
        '<img src="http://x.test/a" srcset="http://x.test/b,1 2x,http://x.test/c, data:,x 3x"'
        ' alt="d">',
        '<form action=""></form>',
        '<a href="http://["></a>',
        '<svg><use href="#e"></use></svg>',
    ]


@pytest.mark.parametrize("words", [["select", "html"], ["select", "-p", "head"], ["xml"]])
@pytest.mark.parametrize(
    "meta", ["<meta charset=koi8-r>", "<meta http-equiv=Content-Type content='a; charset=koi8-r'>"]
)
def test_a_printed_page_declares_the_encoding_that_it_now_has(command, words, meta):
    page = f"{meta}<title>Чай</title>".encode("koi8-r")
    printed = "\n".join(command(*words, page=page)[1]).replace("<head/>", "")
    assert parse(printed.encode()).select_first("title").text() == "Чай"
    assert "koi8-r" in command("select", "meta", page=page)[1][0]


def test_rows_from_an_earlier_select_keep_their_cells(command):
    assert command("select", "-t", "td", page="<tr><td>a</td><td>b</td></tr>") == (0, ["a", "b"])


def test_xml(command):
    status, lines = command("xml")
    assert status == 0
    assert "\n".join(lines) == parse(PAGE).to_xml()
    plain = ElementTree.fromstring("\n".join(command("xml", "--no-namespaces")[1]))
    assert plain.findtext(".//b") == "4.50"
