import pytest

from scrapy_htmlq import parse
from tests.dom.content.test_markdown import holds_html, rendered

SHOWN = "<mi>q</mi><mo>=</mo><mn>7</mn>"
ANNOTATED = f"""<math><semantics><mrow>{SHOWN}</mrow>
<annotation encoding="application/x-tex">q=7</annotation></semantics></math>"""
KATEX = f"""<span class=katex><span class=katex-mathml>{ANNOTATED}</span><span class=katex-html
aria-hidden=true><span>q</span><span>=</span><span>7</span></span></span>"""


@pytest.mark.parametrize(
    "markup",
    [
        f"<math>{SHOWN}</math>",
        "<math alttext='q=7'><mi>other</mi></math>",
        KATEX,
        "<script type=math/tex>q=7</script>",
        "<script type=math/tex>% <![CDATA[\nq=7 %]]></script>",
        "<span class=MathJax_Preview>q=7</span><span class=MathJax><nobr>q=7</nobr>"
        f"<math>{SHOWN}</math></span><script type=math/tex>q=7</script>",
        f"<mjx-container><mjx-math>q</mjx-math><mjx-assistive-mml><math>{SHOWN}</math>"
        "</mjx-assistive-mml></mjx-container>",
        "<mjx-container><svg><g data-latex='q=7'><g data-latex=q></g></g></svg></mjx-container>",
        f"<span class=mwe-math-element><span style=display:none>{ANNOTATED}</span>"
        "<img src=f.svg alt='q=7'></span>",
        r"<span class='math notranslate'>\(q=7\)</span>",
        "<span class='math inline'>q=7</span>",
        "<math-renderer>$q=7$</math-renderer>",
        "<math-renderer>$`q=7`$</math-renderer>",
    ],
)
def test_a_formula_comes_once(markup):
    assert parse(f"<p>So {markup} holds.").markdown() == "So $q=7$ holds."


@pytest.mark.parametrize(
    "markup",
    [
        f"<math display=block>{SHOWN}</math>",
        f"<span class=katex-display>{KATEX}</span>",
        "<script type='math/tex; mode=display'>q=7 % a comment\n</script>",
        "<div class=arithmatex>\\[\nq=7\n\\]</div>",
        "<span class='math display'>q=7</span>",
        "<math-renderer>$$q=7$$</math-renderer>",
    ],
)
def test_a_displayed_formula_is_a_block(markup):
    assert parse(f"So {markup} holds.").markdown() == "So\n\n$$q=7$$\n\nholds."


def test_a_formula_that_is_only_drawn():
    def html(code):
        return f"<mjx-mi><mjx-c class='mjx-c{code} TEX-I'></mjx-c></mjx-mi>"

    def svg(code, height=0):
        return f"<g data-mml-node=mi transform=translate(0,{height})><use data-c={code}></use></g>"

    for drawing in (
        f"""<mjx-msqrt><mjx-surd>{html("221A")}</mjx-surd><mjx-box><mjx-msubsup>{html("1D465")}
        <mjx-script>{html("32")}{html("1D456")}</mjx-script></mjx-msubsup></mjx-box></mjx-msqrt>""",
        f"""<svg><g data-mml-node=msqrt><g><g data-mml-node=msubsup>{svg("1D465")}{svg("32", 400)}
        {svg("1D456")}</g></g>{svg("221A")}</g></svg>""",
    ):
        assert (
            parse(f"<mjx-container>{drawing}</mjx-container>").markdown() == r"$\sqrt{x_{i}^{2}}$"
        )


def box(names, *content):
    return f"<span class='{names}'>{''.join(content)}</span>"


def stack(*levels, reaches_below=True):
    """As KaTeX sets one thing above another, the lowest first."""
    rows = (box("", box("pstrut"), level) for level in levels)
    content = box("vlist-r", box("vlist", *rows), box("vlist-s", "\u200b"))
    return box("vlist-t vlist-t2" if reaches_below else "vlist-t", content)


def column(*cells):
    rows = (
        f"<span style=top:{n - 3}em><span class=pstrut style=height:3em></span>{cell}</span>"
        for n, cell in enumerate(cells)
    )
    return box("col-align-c", *rows)


X, N, TWO = box("mord mathnormal", "x"), box("mord mathnormal", "n"), box("mord", "2")
SMALL_N = box("sizing reset-size6", N)


@pytest.mark.parametrize(
    ("drawing", "tex"),
    [
        (TWO + box("mord", TWO, box("msupsub", stack(TWO + TWO, reaches_below=False))), "22^{22}"),
        (box("mord", X, box("msupsub", stack(N))), "x_{n}"),
        (box("mord", X, box("msupsub", stack(N, TWO))), "x_{n}^{2}"),
        (box("mfrac", stack(TWO, box("frac-line"), X)), r"\frac{x}{2}"),
        (box("mfrac", stack(TWO, N)), r"{n \atop 2}"),
        (box("mord sqrt", stack(X, box("hide-tail"))), r"\sqrt{x}"),
        (box("mord sqrt", box("root", stack(N)), stack(X, box("hide-tail"))), r"\sqrt[n]{x}"),
        (box("op-limits", stack(SMALL_N, box("mop", "∑"), TWO)), "∑_{n}^{2}"),
        (box("op-limits", stack(SMALL_N, box("mop", "lim"))), r"\lim_{n}"),
        (box("op-limits", stack(box("mop", "∑"), SMALL_N)), "∑^{n}"),
        (box("katex-accent", stack(X, box("accent-body", "^"))), r"\hat{x}"),
        (box("mtable", column(X, N), column(TWO)), r"\begin{matrix}x & 2 \\ n\end{matrix}"),
        (box("mop", "lo", box("", "g")) + X, r"\log x"),
        (box("delimsizing mult", stack("⎩", "⎨", "⎧")) + X, r"\{x"),
        (X + box("mspace newline") + N, r"x \\ n"),
        (box("mathbb", "R") + box("mrel", "\ue020") + box("mrel", "="), r"\mathbb{R}≠"),
    ],
)
def test_katex_without_mathml(drawing, tex):
    page = parse(f"<b>{box('katex', box('katex-html', drawing))}</b>")
    assert rendered(page).visible_text() == f"${tex}$"


@pytest.mark.parametrize(
    ("markup", "wanted"),
    [
        (r"If \(a_1 \le b\), <b>\(c\)</b> *", r"If $a_1 \le b$, **$c$** \*"),
        (r"So $$\sum x$$ and \[y\] hold", "So\n\n$$\\sum x$$\n\nand\n\n$$y$$\n\nhold"),
        (r"\(\pi\) <code>\(x\)</code>", r"$\pi$ `\(x\)`"),
        (r"Match \(\w\) <code>\(\pi\)</code>", r"Match \\(\\w\\) `\(\pi\)`"),
        (r"<p>\(\pi<p>\)", "\\\\(\\\\pi\n\n\\\\)"),
    ],
)
def test_tex_in_prose_is_told_by_a_command(markup, wanted):
    assert parse(markup).markdown() == wanted


def test_formulas_that_touch_stay_two():
    assert parse("<math><mi>a</mi></math><math><mi>b</mi></math>").markdown() == "$a$ $b$"


def test_a_hidden_formula_stays_hidden():
    assert parse(f"a<p hidden>{KATEX}</p><math style=display:none>{SHOWN}</math>").markdown() == "a"


@pytest.mark.parametrize(
    ("mathml", "tex"),
    [
        ("<mfrac><mn>1</mn><mn>2</mn></mfrac>", r"\frac{1}{2}"),
        ("<msup><mrow><mi>a</mi><mi>b</mi></mrow><mn>2</mn></msup>", "{ab}^{2}"),
        ("<msubsup><mi>x</mi><mi>i</mi><mn>2</mn></msubsup>", "x_{i}^{2}"),
        ("<msqrt><mi>a</mi></msqrt><mroot><mi>b</mi><mn>3</mn></mroot>", r"\sqrt{a}\sqrt[3]{b}"),
        ("<munderover><mo>∑</mo><mi>i</mi><mi>n</mi></munderover>", "∑_{i}^{n}"),
        ("<mover><mi>x</mi><mo>^</mo></mover>", r"\hat{x}"),
        ("<munder><mi>x</mi><mi>a</mi></munder>", r"\underset{a}{x}"),
        ("<mi>sin</mi><mo>&ApplyFunction;</mo><mi>x</mi><mo>%</mo>", r"\sin x\%"),
        ("<mi mathvariant=double-struck>R</mi><mtext> if </mtext>", r"\mathbb{R}\text{ if }"),
        ("<mfenced open={><mi>a</mi><mi>b</mi></mfenced>", r"\{a,b)"),
        (
            "<mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr>"
            "<mtr><mtd><mn>3</mn></mtd></mtr></mtable>",
            r"\begin{matrix}1 & 2 \\ 3\end{matrix}",
        ),
        (
            "<mmultiscripts><mi>C</mi><mprescripts/><mn>6</mn><mn>14</mn></mmultiscripts>",
            "{}_{6}^{14}C",
        ),
        ("<mfrac><mn>1</mn></mfrac><mroot></mroot>", "1"),
    ],
)
def test_mathml_becomes_tex(mathml, tex):
    assert rendered(parse(f"<math>{mathml}</math>")).visible_text() == f"${tex}$"


@pytest.mark.parametrize("tex", ["a<b>c", "[a](b)", "a*b*c", r"\{a\}", "{}_a {b}_ c", "`a`$"])
@pytest.mark.parametrize("kind", ["math/tex", "math/tex; mode=display"])
def test_tex_stays_text_for_a_reader_that_knows_no_formulas(tex, kind):
    page = parse(f"<p><script type='{kind}'>{tex}</script>")
    assert tex in rendered(page).visible_text()
    assert not holds_html(page)


@pytest.mark.parametrize("tex", ["a](b)", "a]:b"])
def test_tex_cannot_end_the_link_around_it(tex):
    again = rendered(parse(f"<a href=x><script type=math/tex>{tex}</script></a>"))
    assert [link.attr("href") for link in again.select("a")] == ["x"]
