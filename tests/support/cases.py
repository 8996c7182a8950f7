"""Small pages of the kinds that Scrapy users report, with Chromium's answers.

The exception is bare-rows-fragment, where a response keeps the rows that a browser tab drops.
"""

from dataclasses import dataclass


@dataclass
class CssCase:
    """`want` is the text of each match of `css`."""

    id: str
    source: str | bytes
    css: str
    want: list[str]
    content_type: str = "text/html; charset=utf-8"

    @property
    def body(self):
        return self.source.encode() if isinstance(self.source, str) else self.source

    @property
    def header_charset(self):
        return self.content_type.partition("charset=")[2] or None


@dataclass
class LinkCase:
    """`want` is the URL of each `a[href]` on a page at `url`, unparsable ones left out."""

    id: str
    html: str
    want: list[str]
    url: str = "http://shop.example/cat/page.html?x=1"


CSS_CASES = [
    CssCase(
        "implied-tbody",
        "<!DOCTYPE html><table><tr><th>Tea</th></tr></table>",
        "tbody > tr > th",
        ["Tea"],
    ),
    CssCase(
        "unclosed-div-in-li",
        "<!DOCTYPE html><ul><li>red<div></li><li>blue</li></ul>",
        "ul > li",
        ["red", "blue"],
    ),
    CssCase("p-in-heading", "<!DOCTYPE html><h2>Title<p>Subtitle</p></h2>", "h2 > p", ["Subtitle"]),
    CssCase(
        "script-after-html",
        "<!DOCTYPE html><html><body><p>x</p></body></html>"
        "<script type=application/json>[1]</script>",
        "script",
        ["[1]"],
    ),
    CssCase(
        "early-html-close",
        "<!DOCTYPE html><html><body><div id=w><div>promo</body></html></div>"
        "<h1>Kettle</h1></div></body></html>",
        "#w > h1",
        ["Kettle"],
    ),
    CssCase(
        "content-after-body",
        "<!DOCTYPE html><html><body><p>one</p></body><p>two</p></html>",
        "body > p",
        ["one", "two"],
    ),
    CssCase(
        "links-outside-first-html",
        "<!DOCTYPE html><html><head></head></html><body><a href=/a>A</a></body>",
        "html a",
        ["A"],
    ),
    CssCase(
        "less-than-in-text",
        "<!DOCTYPE html><p>gap (<3mm), length 9</p>",
        "p",
        ["gap (<3mm), length 9"],
    ),
    CssCase("c1-numeric-reference", "<!DOCTYPE html><p>wait&#133; 5&#128;</p>", "p", ["wait… 5€"]),
    CssCase(
        "html5-named-entities",
        "<!DOCTYPE html><p>&check; &lpar;a&rpar; &copy 2020 &notit;</p>",
        "p",
        ["✓ (a) © 2020 ¬it;"],
    ),
    CssCase(
        "deep-nesting-300",
        "<!DOCTYPE html><div id=d>"
        + "<span>" * 300
        + "<b>end</b>"
        + "</span>" * 300
        + "</div><b>after</b>",
        "b",
        ["end", "after"],
    ),
    CssCase("unclosed-font-2100", "<!DOCTYPE html>" + "<font>" * 2100 + "<b>end</b>", "b", ["end"]),
    CssCase(
        "long-script-line",
        "<!DOCTYPE html><script>var a='" + "z" * 70000 + "'</script><h1>Cafe</h1>",
        "h1",
        ["Cafe"],
    ),
    CssCase("comment-only-body", "<!-- nothing -->", "body", [""]),
    CssCase("bare-rows-fragment", "<tr><td>7</td><td>8</td></tr>", "td", ["7", "8"]),
    CssCase(
        "script-text-in-text",
        "<!DOCTYPE html><div>Hi<script>var n</script></div>",
        "div",
        ["Hivar n"],
    ),
    CssCase("div-in-p", "<!DOCTYPE html><p class=a><span>x<div>y</div></span></p>", "p.a", ["x"]),
    CssCase(
        "css-has-descendant",
        "<!DOCTYPE html><h4><b><a href=/r>1</a></b></h4><h4>2</h4>",
        "h4:has(b a[href^='/r'])",
        ["1"],
    ),
    CssCase(
        "css-attr-i-flag",
        "<!DOCTYPE html><a href=A.PDF>1</a><a href=b.pdf>2</a>",
        "a[href$='.pdf' i]",
        ["1", "2"],
    ),
    CssCase(
        "bom-beats-header",
        "\ufeff<!DOCTYPE html><p>Добрый вечер</p>".encode(),
        "p",
        ["Добрый вечер"],
        "text/html; charset=koi8-r",
    ),
    CssCase(
        "malformed-meta-gbk",
        (
            '<!DOCTYPE html><meta httpequiv="ContentType" content="text/html; charset=gbk">'
            "<p>今天的天气很好，我们去公园散步。</p>"
        ).encode("gbk"),
        "p",
        ["今天的天气很好，我们去公园散步。"],
        "text/html",
    ),
    CssCase(
        "charset-in-comment",
        (
            "<!DOCTYPE html><!-- <meta charset=koi8-r> --><meta charset=utf-8><p>Добрый вечер</p>"
        ).encode(),
        "p",
        ["Добрый вечер"],
        "text/html",
    ),
    CssCase(
        "meta-says-utf16",
        "<!DOCTYPE html><meta charset=utf-16><p>crème</p>".encode(),
        "p",
        ["crème"],
        "text/html",
    ),
    CssCase(
        "undeclared-cp1252",
        "<!DOCTYPE html><p>Crème brûlée à 5€</p>".encode("cp1252"),
        "p",
        ["Crème brûlée à 5€"],
        "text/html",
    ),
]

LINK_CASES = [
    LinkCase(
        "base-after-4096",
        "<!DOCTYPE html><head><!--" + "-x" * 2500 + " --><base href=/v2/></head><a href=item>i</a>",
        ["http://shop.example/v2/item"],
    ),
    LinkCase(
        "base-in-comment",
        "<!DOCTYPE html><!-- <base href='http://old.example/'> --><a href=item>i</a>",
        ["http://shop.example/cat/item"],
    ),
    LinkCase(
        "base-in-script",
        "<!DOCTYPE html><script>var s=\"<base href='/no/'>\"</script><a href=item>i</a>",
        ["http://shop.example/cat/item"],
    ),
    LinkCase(
        "base-unquoted",
        "<!DOCTYPE html><base href=/v2/><a href=item>i</a>",
        ["http://shop.example/v2/item"],
    ),
    LinkCase(
        "href-whitespace",
        '<!DOCTYPE html><a href=" \n http://shop.example/a\n/b ">i</a>',
        ["http://shop.example/a/b"],
    ),
    LinkCase(
        "href-backslash",
        '<!DOCTYPE html><a href="\\dir\\one">1</a><a href="..\\two">2</a>',
        ["http://shop.example/dir/one", "http://shop.example/two"],
    ),
    LinkCase(
        "href-bad-ipv6",
        '<!DOCTYPE html><a href="http://[oops">1</a><a href=ok>2</a>',
        ["http://shop.example/cat/ok"],
    ),
    LinkCase(
        "href-idn-port",
        '<!DOCTYPE html><a href="http://bücher.example:8080/">1</a><a href="http://straße.example/">2</a>',
        ["http://xn--bcher-kva.example:8080/", "http://xn--strae-oqa.example/"],
    ),
    LinkCase(
        "href-legacy-entity",
        '<!DOCTYPE html><a href="/s?a=1&copy=2&region=n&amp;b=&#9731;">1</a>',
        ["http://shop.example/s?a=1&copy=2&region=n&b=%E2%98%83"],
    ),
]
