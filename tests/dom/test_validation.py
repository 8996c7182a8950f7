"""Markup errors: one for each mistake, where it stands, and none for valid markup."""

import pytest

from scrapy_htmlq.dom.validation import MarkupError, markup_errors

START = "<!DOCTYPE html><title>t</title>\n"


def found(markup, start=START, **options):
    """Each error's code, and the text at its place."""
    lines = (start + markup).split("\n")
    errors = markup_errors(start + markup, **options)
    return [(error.code, lines[error.line - 1][error.column - 1 :]) for error in errors]


@pytest.mark.parametrize(
    "markup",
    [
        "<p>a<p>b<div>c<p>d</div><p>e",
        "<ul><li>a<li><p>b<li><ol><li>c</ol></ul>",
        "<dl><dt>a<dd>b<div><p>c</div><dt>d<dd>e</dl>",
        "<table><caption>c<col><colgroup><col><thead><tr><th>a<tbody><tr><td><p>b<td>c</table>",
        "<table> <tr> <td><table><tr><td>a</table> </tr> </tbody> <script></script></table>",
        "<select><option>a<optgroup><option>b<optgroup><option>c<hr><option>d</select>",
        "<select><button><selectedcontent></selectedcontent></button><option><b>a</b></select>",
        "<datalist><option>a<option>b</datalist><ruby>a<rp>(<rt>b<rp>)</ruby>",
        "<template><tr><td>a<td>b<tr><td id=a></template><template><li id=a></template><p id=a>",
        "<p><button><div>a</div></button><object><p>b</object></p>",
        "<ul><li><noscript><ul><li>a</ul><li>b</li></noscript></ul>",
        "<a><table><tr><td><a>b</a></table></a>",
        '<svg viewBox="0 0 1 1"><title>t</title><path/><image/><a><g></g></a><![CDATA[<b>]]></svg>',
        "<p><svg><foreignObject><p>a</p><br></foreignObject><style>a{}</style></svg><svg/></p>",
        "<math><mi><b></b></mi><annotation-xml encoding=text/html><p></p></annotation-xml></math>",
        "<script>if (a<b && c) write('</div>&x;')</script><style>a>b{}</style>",
        "<script><!-- <script></script> --></script><textarea><b></TEXTAREA ><iframe><p></iframe>",
        "<!----><!-- a -- b <p> --><!--<!--><br/><BR ><DIV></div\n>",
        "<a href='?a=1&copy=2&region=3&b' title=\"a > b < c\" x = y hidden>R&D & &copy;&#xA9;</a>",
        "<img alt><img title=t><area><input><figure><img><figcaption>c</figcaption></figure>",
        "<noscript><link></noscript></head><body><noscript><p>a</p></noscript></body></html><!---->\n",
        "<p title='" + "a" * 2000 + "'>a</body>",
    ],
)
def test_valid_markup(markup):
    assert found(markup) == []


@pytest.mark.parametrize(
    ("markup", "code", "place"),
    [
        ("<div><span>a</div>", "unclosed-element", "<span>"),
        ("<main><div>a</main><div></div></body></html>", "unclosed-element", "<div>a"),
        ("<div>a</body></html>", "unclosed-element", "<div>"),
        ("<ul><li><b>a<li>b</ul>", "unclosed-element", "<b>"),
        ("<table><tr><td><div>a<td>b</table>", "unclosed-element", "<div>"),
        ("<svg><g></svg>", "unclosed-element", "<g>"),
        ("<div><svg><path/><p>a</p></div>", "unclosed-element", "<svg>"),
        ("<div><script>a</div>", "unclosed-element", "<script>"),
        ("<span><p>a</span>", "unclosed-element", "<p>"),
        ("<p>a</p></div>", "stray-end-tag", "</div>"),
        ("<div><main><nav>a</div></nav></main></div>", "stray-end-tag", "</div></nav>"),
        ("<p><div>a</div></p>", "stray-end-tag", "</p>"),
        ("<div><table><tr><td>a</div></td></tr></table></div>", "stray-end-tag", "</div></td>"),
        ("<div><div><table><tr><td>a</td></tr></div><p>b</p></div>", "stray-end-tag", "</div><p>"),
        ("<input></input>", "stray-end-tag", "</input>"),
        ("<b><i>a</b></i>", "misnested-tag", "</b>"),
        ("<p><span><b><div>a</div></b></span></p>", "misnested-tag", "<div>"),
        ("<div><a>1<a>2</a><a>3</a></div>", "misnested-tag", "<a>2"),
        ("<form><form id=b></form></form>", "misnested-tag", "<form id"),
        ("<h1>a<h2>b</h2>", "misnested-tag", "<h2>"),
        ("<svg><font size=1></font></svg>", "misnested-tag", "<font"),
        ("<h1>a</h2><p>b", "mismatched-end-tag", "</h2>"),
        ("<div><span>a</spam></div>", "mismatched-end-tag", "</spam>"),
        ("<div><span/>a</div>", "self-closed-element", "<span/>"),
        ("<div><div/>a</div></div>", "self-closed-element", "<div/>"),
        ("<table><form><tr><td>a</td></tr></form></table>", "misplaced-in-table", "<form>"),
        ("<table> a<tr>b<td></table>", "misplaced-in-table", "a<tr>"),
        ("<table><td>a<td>b</td></tr></table>", "misplaced-in-table", "<td>a"),
        ("<div><tr><td>a<td>b</tr><tr><td>c</tr></table></div>", "misplaced-element", "<tr><td>a"),
        ("<body><html><head></head><body>a</body></html>b</body>", "misplaced-element", "<html>"),
        ("</head><link><body>", "misplaced-element", "<link>"),
        ("</head><div></div><body></body>", "misplaced-element", "<div>"),
        ("<div></div><meta></head><body></body>", "misplaced-in-head", "<div>"),
        ("<noscript><img alt></noscript><meta></head><body>", "misplaced-in-head", "<img"),
        ("</body></html><p>a</p><p>b</p></body></html>", "content-after-body", "<p>a"),
        ("<p id=a><p ID='&#97;'>", "duplicate-id", "<p ID"),
        ("<img src=a>", "missing-alt", "<img"),
        ("<figure><img></figure>", "missing-alt", "<img"),
        ("<area href=a>", "missing-alt", "<area"),
        ("<input type=IMAGE>", "missing-alt", "<input"),
        ("<center>a</center>", "obsolete-element", "<center>"),
        ('<a href="1" href="2"></a>', "duplicate-attribute", 'href="2"'),
        ('<a title="a "b" c"></a>', "missing-whitespace-between-attributes", 'b"'),
        ("<p><b <i>a</b>", "unexpected-character-in-attribute-name", "<i>"),
        ("<a href=?a=b></a>", "unexpected-character-in-unquoted-attribute-value", "=b"),
        ("<a href=></a>", "missing-attribute-value", "href"),
        ("<br / >", "unexpected-solidus-in-tag", "/ >"),
        ("<b></b class=a>", "end-tag-with-attributes", "</b"),
        ('<div><a href="a>b</a></div>', "eof-in-tag", "<a"),
        ("<div><!-- a</div>", "eof-in-comment", "<!--"),
        ("<!-- a <!-- b -->", "nested-comment", "<!-- b"),
        ("<![endif]>", "incorrectly-opened-comment", "<!"),
        ("<?php echo 1 ?>", "unexpected-question-mark-instead-of-tag-name", "<?"),
        ("a << b", "invalid-first-character-of-tag-name", "<< b"),
        ("a&nbsp b", "missing-semicolon-after-character-reference", "&nbsp"),
        ("<p title='&nbps;'>", "unknown-named-character-reference", "&nbps;"),
        ("<textarea>&#146;</textarea>", "control-character-reference", "&#146;"),
        ("&#" + "9" * 5000 + ";", "character-reference-outside-unicode-range", "&#9"),
        ("a\0b\0", "unexpected-null-character", "\0b"),
        ("a\ud800", "surrogate-in-input-stream", "\ud800"),
    ],
    ids=lambda value: ascii(value[:40]),
)
def test_one_mistake_gives_one_error(markup, code, place):
    errors = [error for error in found(markup) if "<font" not in markup or error[0] == code]
    assert [(name, text[: len(place)]) for name, text in errors] == [(code, place)]


@pytest.mark.parametrize(
    ("page", "codes"),
    [
        ("\ufeff <!-- a --> <!doctype HTML >", []),
        ('<!DOCTYPE html SYSTEM "about:legacy-compat">', []),
        ("", ["missing-doctype"]),
        ("<html><p>a", ["missing-doctype"]),
        ('<!DOCTYPE HTML PUBLIC "-//W3C//DTD HTML 4.01//EN">', ["obsolete-doctype"]),
        ("<!DOCTYPE html5>", ["malformed-doctype"]),
        ("Warning<!DOCTYPE html><html><head></head><body></body></html>", ["misplaced-doctype"]),
    ],
)
def test_doctype(page, codes):
    assert [error.code for error in markup_errors(page)] == codes


@pytest.mark.parametrize(
    ("markup", "codes"),
    [
        ('<script src="a"/><p><a id="b"/><div/><br></br></p><style><![CDATA[<&]]></style>', []),
        ('<svg xmlns="s"><linearGradient></linearGradient><image/></svg>&nbsp;', []),
        ("<ul><li>a</ul>", ["unclosed-element"]),
        ("<p><br></p>", ["unclosed-element"]),
        ("<P></p>", ["mismatched-end-tag"]),
        ("<p hidden>a & b</p>", ["unquoted-attribute-value", "unescaped-ampersand"]),
        ('<img id="a"/><tt id="a"/>', ["missing-alt", "duplicate-id", "obsolete-element"]),
    ],
)
def test_xhtml(markup, codes):
    page = f'<?xml version="1.0"?><html><body>{markup}</body></html>'
    assert [error.code for error in markup_errors(page, xhtml=True)] == codes


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_lines_and_columns_count_from_one(newline):
    page = "\ufeff<!DOCTYPE html>\n<div>\n😀 <b>\f<img>\n</div>".replace("\n", newline)
    errors = markup_errors(page)
    assert errors[0] == MarkupError(
        "unclosed-element", "<b> is not closed before </div> (line 4).", 3, 3
    )
    assert (errors[1].line, errors[1].column) == (3, 7)


def test_a_message_quotes_little_and_nothing_unprintable():
    error, *_ = markup_errors(START + "</a{0}\x1b" + "b" * 1000 + ">")
    assert error.message.startswith("</a{0}\ufffdbbb")
    assert len(error.message) < 150


@pytest.mark.parametrize(
    ("images", "limit", "more"), [(3, 3, 0), (4, 3, 1), (1, 0, 1), (9000, 5, 1)]
)
def test_limit(images, limit, more):
    codes = [code for code, _ in found("<img>" * images, limit=limit)]
    assert codes == ["missing-alt"] * limit + ["too-many-errors"] * more


def test_bad_arguments():
    with pytest.raises(TypeError, match="must be a str, not bytes"):
        markup_errors(b"<p>")
    with pytest.raises(ValueError, match="negative"):
        markup_errors("", limit=-1)
