import gc
import weakref

import pytest

from scrapy_htmlq.dom.parsing.parsers import PARSERS, parse, parse_fragment, parse_response

both_parsers = pytest.mark.parametrize("parser", PARSERS)
XHTML_DOCTYPE = '<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0 Strict//EN" "xhtml1-strict.dtd">'


def texts(root, css):
    return [node.text() for node in root.select(css)]


def lines(root):
    return [(raw.tag, root._tree.source_line(raw)) for raw in root._raw.iter_elements()]


def xhtml(body, doctype=""):
    page = f'{doctype}<html xmlns="http://www.w3.org/1999/xhtml">{body}</html>'
    return parse_response(page, xhtml=True)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: parse("", parser="lxml"), ValueError, "'lxml': use 'html5' or 'html5lib'"),
        (lambda: parse(b"", encoding="utf-9"), LookupError, "unknown encoding 'utf-9'"),
        (lambda: parse("", encoding="base64"), LookupError, "unknown encoding 'base64'"),
        (lambda: parse(b"", encoding=8), TypeError, "encoding must be a str, not int"),
        (lambda: parse(None), TypeError, "str or bytes, not NoneType"),
        (lambda: parse_fragment(b"", "div"), TypeError, "str, not bytes"),
        (lambda: parse_fragment("", "a b"), ValueError, "context .* not 'a b'"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_byte_order_mark_left_in_a_str_changes_nothing():
    assert texts(parse("\ufeff<!doctype html><title>a</title>"), "head > title") == ["a"]


@both_parsers
@pytest.mark.parametrize("filler", ["", "<br>" * 6000], ids=["small", "large"])
def test_template_contents_are_children(parser, filler):
    page = "<div><template shadowrootmode=open><p>a</p><template><tr><td>b</template></template>"
    root = parse(page + filler, parser=parser)
    assert texts(root, "div > template > p, template > template > tr > td") == ["a", "b"]


@both_parsers
def test_a_fragment_is_parsed_in_its_context(parser):
    row = parse_fragment("<td>a<td><template><p>b", "tr", parser=parser)
    assert texts(row, ":scope > td, template > p") == ["a", "b", "b"]


@both_parsers
def test_a_page_without_a_doctype_is_in_quirks_mode(parser):
    assert texts(parse("<p class=A>x", parser=parser), ".a") == ["x"]
    assert texts(parse("<!doctype html><p class=A>x", parser=parser), ".a") == []


@both_parsers
@pytest.mark.parametrize("depth", [0, 600])
def test_only_written_elements_have_a_line(parser, depth):
    page = f"<html>{'<div>' * depth}\r\n<table\n><col>\r<tr></table>\n<table><tbody>"
    assert [entry for entry in lines(parse(page, parser=parser)) if entry[0] != "div"] == [
        *[("html", 1), ("head", None), ("body", None), ("table", 2), ("colgroup", None)],
        *[("col", 3), ("tbody", None), ("tr", 4), ("table", 5), ("tbody", 5)],
    ]


@pytest.mark.parametrize("options", [{}, {"parser": "html5lib"}, {"xhtml": True}])
def test_a_dropped_document_is_freed_without_the_collector(options):
    gc.disable()
    try:
        tree = weakref.ref(parse_response("<p>a</p>", **options)._tree)
        assert tree() is None
    finally:
        gc.enable()


@both_parsers
@pytest.mark.parametrize(
    "fragment",
    [
        "<tr><td>7</td><td>8</td></tr>",
        "<TD>7<TD>8",
        "\ufeff \n<!-- rows --><script>'<p>'</script><tbody><tr><td>7<tr><td>8",
        "<thead><tr><th>n</thead><tr><td>7</td></tr><tr><td>8</td></tr>",
        "<caption>c</caption><td>7</td><td>8",
        "<col><tr><td>7</td></tr><div>between</div><tr><td>8</td></tr>",
    ],
)
def test_a_response_keeps_bare_rows_where_parse_drops_them(parser, fragment):
    assert texts(parse_response(fragment, parser=parser), "html > body > table td") == ["7", "8"]
    assert texts(parse(fragment, parser=parser), "td") == []


@both_parsers
def test_what_wraps_bare_rows_is_implied(parser):
    assert lines(parse_response("\n<td>7</td>\n<td>8</td>", parser=parser))[2:] == [
        *[("body", None), ("table", None), ("tbody", None), ("tr", None), ("td", 2), ("td", 3)]
    ]


@both_parsers
def test_markup_after_bare_rows_stays_as_written(parser):
    rows = "<tr><td><table><tbody><tr><td>7</td></tr></tbody></table></td></tr>"
    rest = '<script>a("</tr>")</script><form><input name="a"></form><table></table>'
    body = parse_response(rows + rest, parser=parser)._raw.select_one("body")
    assert body.inner_html == f"<table><tbody>{rows}</tbody></table>{rest}"


@pytest.mark.parametrize("page", ["<track><td>a", "<p><td>a", "a <td>", "<!-- <td> --><p>a"])
def test_other_responses_get_no_table(page):
    assert parse_response(page).select("table") == []


def test_xhtml_keeps_self_closed_tags():
    root = xhtml("<head><title/><script src='a'/></head>\n<body><div/><p>a<br/>b</p></body>")
    assert texts(root, "head > title, head > script, body > div, body > p") == ["", "", "", "ab"]
    assert lines(root)[-2:] == [("p", 2), ("br", 2)]


def test_xhtml_entities_and_cdata():
    root = xhtml("<p title='&eacute;&lt;'>&nbsp;&amp;&LT;<![CDATA[<b>&]]></p><a/>b", XHTML_DOCTYPE)
    assert texts(root, "p[title='é<'], a") == ["\xa0&<<b>&", ""]


def test_xhtml_namespaces():
    root = xhtml(
        '<s:svg xmlns:s="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink">'
        '<s:linearGradient xlink:href="a"/></s:svg><o:p xmlns:o="urn:o" xml:lang="en"/>'
    )
    gradient, other = list(root._raw.iter_elements())[2:]
    assert (gradient.tag, gradient.namespace.value) == ("linearGradient", "svg")
    assert gradient.attr("xlink:href") == "a"
    assert (other.tag, other.attr("xml:lang")) == ("o:p", "en")


def test_xhtml_may_declare_plain_entities():
    assert texts(xhtml("<p/>&me;", '<!DOCTYPE html [<!ENTITY me "Ann">]>'), "html, p") == [
        "Ann",
        "",
    ]


@pytest.mark.parametrize("flaw", ["<br>", "&", "&unknown;", "\0", "\ud800"], ids=ascii)
def test_ill_formed_xhtml_is_read_as_html(flaw):
    assert texts(xhtml(f"<div/><p>a</p>{flaw}", XHTML_DOCTYPE), "div > p") == ["a"]


def test_xhtml_reads_no_file(tmp_path):
    (tmp_path / "secret").write_text("secret")
    doctype = f'<!DOCTYPE html [<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    assert texts(xhtml("<p>&e;</p>", doctype), "p") == ["&e;"]


def test_xhtml_entities_do_not_multiply():
    nested = '<!DOCTYPE html [<!ENTITY a "aaaa"><!ENTITY e "&a;&a;">]>'
    assert texts(xhtml("<p>&e;</p>", nested), "p") == ["&e;"]
    long = f'<!DOCTYPE html [<!ENTITY e "{"a" * 10_000}">]>'
    assert texts(xhtml(f"<p>{'&e;' * 10_000}</p>", long), "p") == ["&e;" * 10_000]


def test_a_stray_col_end_tag_is_ignored():
    page = """<title></col></title><table title='</col>'><colgroup id=a><col></col> <col></COL>
        </colgroup><col></col><col><tr><td><script>"</col>"</script><!--</col>-->"""
    root = parse(page)
    assert [len(group.children()) for group in root.select("colgroup")] == [2, 2]
    assert root.outer_html() == parse(page, parser="html5lib").outer_html()
    assert root.select_first("td").source_line() == 2
