"""Web components read as they are shown."""

import pytest

from scrapy_htmlq import parse
from scrapy_htmlq.induction import learn
from scrapy_htmlq.scrapers import text


def host(shadow, light=""):
    return f"<x-a><template shadowrootmode=open>{shadow}</template>{light}</x-a>"


@pytest.mark.parametrize("parser", ["html5", "html5lib"])
@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        (host("<style>a{}</style><span>12</span> min"), "12 min"),
        (host("shadow", "no slot takes this"), "shadow"),
        (host("<slot name=n></slot>: <slot></slot>", "3<span slot=n>Tea</span>"), "Tea: 3"),
        (host("<slot>fallback</slot>", "<!--c-->"), "fallback"),
        (host("<slot></slot> <slot>second</slot>", "once"), "once second"),
        (host(host("a <slot></slot> d", "b <slot></slot>"), "c"), "a b c d"),
        (host("first", "<template shadowrootmode=open>second</template>"), "first"),
        (host("a <span hidden><slot></slot></span>", "b"), "a"),
        ("<x-a><template>inert</template><slot>light</slot></x-a>", "light"),
    ],
)
def test_a_host_shows_its_shadow_root(markup, shown, parser):
    page = parse(markup, parser=parser)
    before = page.outer_html()
    assert page.visible_text() == page.markdown() == text("x-a")(page) == shown
    assert page.main_content().visible_text() == shown
    assert page.outer_html() == before


def test_a_cell_with_a_component():
    page = parse(f"<table><tr><th>Grill<td>{host('<b>12</b> min')}</table>")
    assert page.rows() == [["Grill", "12 min"]]


def test_a_wrapper_reads_what_a_component_is_given():
    tea, pie = (parse(host("Dish: <slot></slot>", name)) for name in ("Tea", "Pie"))
    assert learn([(tea, {"name": "Tea"})], [pie]).extract(pie) == {"name": "Pie"}
