"""Seeded random markup, rich in what makes text and Markdown hard."""

import random
from html import escape

INLINE = "span b strong i em a a code del sup button label".split()
BLOCKS = "div p p h1 h3 blockquote ul ol li li pre section dl dd details summary".split()
VOID = ["<br>", "<br>", "<hr>", "<input>", "<img src=i.png alt='a [b'>", "<!-- c -->"]
UNSEEN = [
    "<script>x()</script>",
    "<noscript>no</noscript>",
    "<template>no</template>",
    "<svg><title>no</title></svg>",
    "<textarea>no</textarea>",
    "<select><option>one<option> two </select>",
]
ATTRIBUTES = [
    " hidden",
    " open",
    " style='display: none'",
    " style='color:red;DISPLAY:inline-block'",
    " style='display:block'",
    " style='display:flex'",
    " style='float:left'",
    " style='white-space:pre-line'",
]
WORDS = ["tea", "Öl", "茶", "x1", " ", " ", " ", "  ", "\n", "\t", "\xa0"]
MARKS = r"""* ** _ __ ` ``` ~ ~~ # - + 1. 2) > < <b> & &amp; &#38; [ ] ( ) [a](b) ![ ! \ | = ===
--- : " . http://x.example/a_b_ $""".split()
LINKS = ["a", "/b c", "(x", "?q=a&copy;b|c", "#top", "", "mailto:a@b.example", "e\\f_*"]


def random_page(seed, words=WORDS):
    return f"<!doctype html><body>{_content(random.Random(seed), words, 4)}"


def random_line(seed):
    """Inline markup alone, with few spaces, where it decides what a delimiter means."""
    rng = random.Random(seed)
    tags = ["b", "b", "i", "i", "del", "code", "sup", "a href=x"]
    pieces = [*"aab1.*(!]:` \xa0", "<br>", *(f"<{t}>" for t in tags), *(f"</{t}>" for t in tags)]
    return "".join(rng.choices(pieces, k=40))


def _content(rng, words, depth):
    return "".join(_node(rng, words, depth) for _ in range(rng.randint(1, 4)))


def _node(rng, words, depth):
    roll = rng.random()
    if depth == 0 or roll < 0.4:
        return escape("".join(rng.choices(words, k=rng.randint(1, 4))), quote=False)
    if roll < 0.5:
        return rng.choice(VOID + UNSEEN)
    if roll < 0.55:
        cells = [
            [f"<td{rng.choice(['', '', ' colspan=2', ' rowspan=2'])}>" for _ in range(width)]
            for width in rng.choices(range(4), k=rng.randint(1, 3))
        ]
        rows = ("".join(cell + _content(rng, words, depth // 2) for cell in row) for row in cells)
        return f"<table>{''.join(f'<tr>{row}' for row in rows)}</table>"
    tag = rng.choice(INLINE if roll < 0.8 else BLOCKS)
    attributes = rng.choice(ATTRIBUTES) if rng.random() < 0.15 else ""
    if tag == "a":
        attributes += f' href="{escape(rng.choice(LINKS))}"'
    return f"<{tag}{attributes}>{_content(rng, words, depth - 1)}</{tag}>"
