"""Seeded pages of awkward markup, and the check that paths hold on them."""

from scrapy.http import HtmlResponse

from scrapy_htmlq.plugin.response import wrap

TAGS = """div div p p b span a ul li li table tr tr td td th tbody thead col caption template svg
    linearGradient foreignObject math dl dt dd h2 input meta link br fb:like a"b o'"p c\x01d aÉ
    text text() or select option script""".split()
NAMES = """id id class class class name property rel href viewBox @click :a {x} xml:lang xlink:href
    é a"b c\x02d xmlns""".split()
VALUES = ["a", "a", "b", "a b", "b odd", "post-1", "post-22", "", " ", "it's", '"', "'\"]/", "a\tb"]
VALUES += ["a\nb", "\x03", "\ufffe", "\\", "é😀", "x" * 300]
TEXTS = ["x", "y", "z", " ", "\n", "\xa0", "Size:", "Size: 1", 'It\'s "so":', "\x04", "<!--c-->"]


def odd_tokens(random, count):
    tokens = ["<body>"] if count > 4 else []
    tags = random.sample(TAGS, random.choice((3, 8, len(TAGS))))
    tags += random.choice(([], ["table", "tr", "tr", "td", "thead", "template", "caption"]))
    for _ in range(count):
        chance = random.random()
        if chance < 0.45:
            names = random.sample(NAMES, random.choice((0, 0, 0, 1, 1, 3)))
            values = (random.choice(VALUES).replace('"', "&quot;") for _ in names)
            written = "".join(f' {n}="{value}"' for n, value in zip(names, values, strict=True))
            tokens.append(f"<{random.choice(tags)}{written}>")
        elif chance < 0.65:
            tokens.append(f"</{random.choice(tags)}>")
        else:
            tokens.append(random.choice(TEXTS))
    return tokens


def respond(html, *, on_lxml=False, content_type="text/html"):
    """With `on_lxml`, the response answers from the copy that `.root` makes."""
    body = html.encode() if isinstance(html, str) else html
    headers = {"Content-Type": f"{content_type}; charset=utf-8"}
    response = wrap(HtmlResponse("https://site.example/", body=body, headers=headers), "html5")
    if on_lxml:
        assert response.selector.root is not None
    return response


def wrong_pairs(response, pairs):
    return [(path, value) for path, value in pairs if response.xpath(path).getall() != [value]]
