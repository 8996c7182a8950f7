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
        (["-t", "-a", "id", "#b"], {"line": 3, "attributes": {"id": "b"}, "text": "TeaCake"}),
        (["--markdown", "b"], {"line": 2, "markdown": "**4.50**"}),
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


STORY = "The harbour reopened on Monday, after three weeks of repairs to the northern pier."
ARTICLE = f"""<nav><a href=/>Home</a></nav><main><h1>Pier</h1><p>{STORY}<br>See <a href=map>it</a>.
<script>x()</script></main><footer><p>Imprint</footer>"""


@pytest.mark.parametrize(
    ("words", "lines"),
    [
        (["--visible-text", "main p"], [STORY, "See it."]),
        (["--markdown", "h1, nav"], ["[Home](/)", "", "# Pier"]),
        (
            ["--main", "--markdown", "-b", "https://x.test/", "-f"],
            ["# Pier", "", f"{STORY}  ", "See [it](https://x.test/map)."],
        ),
        (["--main", "-a", "href", "a"], ["map"]),
        (["--main", "-r", "p", "-t", "main"], ["Pier"]),
        (["--main", "--xpath", "//a/@href"], ["map"]),
    ],
)
def test_reading_as_a_person_does(command, words, lines):
    assert command("select", *words, page=ARTICLE) == (0, lines)


def test_several_tables_stay_apart_in_csv(command):
    page = "<div><table><tr><td>a<tr><td>b</table><table><tr><td>c</table></div>"
    for selector in ("table", "div", "tr"):
        assert command("select", "--csv", selector, page=page) == (0, ["a\r", "b\r", "\r", "c\r"])


def test_negative_amounts_are_no_formulas_in_csv(command):
    amounts = ["-5%", "-1'200.50", "-$5", "-1 200 €", "-5 EUR", "-1e-3", "-"]
    formulas = ["-2+3", "-A1", "-$A$1", "-5 SUM(A1)", "-1-1", "=1"]
    amounts += ["-5 kr", "-3.2 kg", "-5 °C", "-€1.5bn", "-1.2M"]
    formulas += ["-US$5", "-5 A1", "-5 a!b", "-5 a|b", "-5 PI()", "-5*kg"]
    page = "<table>" + "".join(f"<tr><td>{cell}" for cell in amounts + formulas)
    wanted = amounts + [f"'{formula}" for formula in formulas]
    assert command("select", "--csv", "table", page=page) == (0, [f"{one}\r" for one in wanted])


def test_tables_as_csv(command):
    page = "<table><tr><th colspan=2>a,b<tr><td>=1+1<td>-2<table><tr><td>x</table></table>"
    assert command("select", "--csv", "-f", page=page) == (0, ['"a,b","a,b"\r', "'=1+1,-2 x\r"])
    assert command("select", "--csv", "-H", "td table", page=page) == (0, ["page.html,x\r"])
    assert command("select", "--csv", "p", page="<p>a") == (1, [])


FEED = """
<?xml version="1.0" encoding="iso-8859-1"?><?xml-stylesheet href="a.xsl"?><!-- <html> -->
<rss xmlns="http://x.test/rss" xmlns:dc="http://x.test/dc"><channel>
<item><title><![CDATA[Thé <b>&amp;]]> &eacute; R&D</title><link>http://x.test/1?a&b</link>
<pubDate dc:zone="Z" isReal="1">4</pubDate><dc:creator>Ann</dc:creator><enclosure href="a"/></item>
</channel></rss>""".encode("latin-1")


@pytest.mark.parametrize(
    ("words", "lines"),
    [
        (["-t", "item link"], ["http://x.test/1?a&b"]),
        (["-t", "title"], ["Thé <b>&amp; é R&D"]),
        (["-a", "isReal", "-a", "dc:zone", "pubDate"], ["1", "Z"]),
        (["-t", "dc|creator"], ["Ann"]),
        (["-t", r"dc\:creator"], ["Ann"]),
        (["--xpath", "/rss/channel/item/dc:creator/text()"], ["Ann"]),
        (["--xpath", "sum(//pubDate) + 1"], ["5"]),
        (["-r", "title, link", "--visible-text", "item"], ["4Ann"]),
        (["-b", "http://x.test/", "-a", "href", "enclosure"], ["http://x.test/a"]),
        (
            ["--json", "-a", "isReal", "-t", "pubDate"],
            ['{"input": "page.html", "line": 5, "attributes": {"isReal": "1"}, "text": "4"}'],
        ),
    ],
)
def test_xml_is_read_as_xml(command, words, lines):
    assert command("select", *words, page=FEED) == (0, lines)


def test_xml_from_an_earlier_select_is_xml_too(command):
    items = "\n".join(command("select", "-p", "item", page=FEED)[1] * 2)
    assert command("select", "-t", "link", page=items) == (0, ["http://x.test/1?a&b"] * 2)


@pytest.mark.parametrize(
    "page", ["<?xml version='1.0'?><html><P>a</P></html>", "<?xml ?><div><p>a", "<odd><P>a<br>"]
)
def test_html_that_starts_like_xml_stays_html(command, page):
    assert command("select", "-t", "p", page=page) == (0, ["a"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["page.html"], "'page.html' is the name of a file"),
        (["--markdown", "./page.html", "page.html"], "is the name of a file"),
        (["https://site.example/"], "is a URL"),
        (["a", "broken.xml"], "broken.xml: not well-formed XML: Opening and ending tag mismatch"),
        (["--markdown", "item", "feed.xml"], "feed.xml: it is XML"),
        (["--xpath", "//no:such", "feed.xml"], "Undefined namespace prefix"),
    ],
)
def test_mistakes_are_named(tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "page.html").write_text(PAGE)
    (tmp_path / "feed.xml").write_bytes(FEED)
    (tmp_path / "broken.xml").write_text("<rss><item></rss>")
    assert main(["select", *words]) == 2
    assert message in capsys.readouterr().err


def test_a_file_that_is_named_like_a_tag_is_no_mistake(command, tmp_path):
    (tmp_path / "b").touch()
    assert command("select", "-t", "b") == (0, ["4.50"])


def test_xml_cannot_include_a_file(command, tmp_path):
    (tmp_path / "other.txt").write_text("private")
    page = '<!DOCTYPE rss [<!ENTITY e SYSTEM "other.txt">]><rss><a>&e;</a></rss>'
    assert command("select", "-t", "a", page=page) == (0, ["&e;"])
