"""What is kept and what is refused. tests/benchmarks/limits.py measures the cost."""

import sys

import pytest

from scrapy_htmlq.dom import LimitError
from scrapy_htmlq.dom.parsing import budget as limits
from scrapy_htmlq.dom.parsing.parsers import PARSERS, parse, parse_fragment, parse_response
from tests.dom.trees import dump

both_parsers = pytest.mark.parametrize("parser", PARSERS)


def texts(root, css):
    return [node.text() for node in root.select(css)]


def unclosed_items(count):
    return "".join(f"<div class=item><a href=/{n}>{n}</a>" for n in range(count))


@both_parsers
@pytest.mark.parametrize("count", [*range(504, 514), 1000, 4096])
def test_unclosed_elements_keep_their_text(parser, count):
    root = parse(unclosed_items(count), parser=parser)
    assert texts(root, "div > a:first-child") == [str(n) for n in range(count)]


@pytest.mark.parametrize("count", [*range(505, 515), 3000])
def test_a_deep_fragment_keeps_its_text(count):
    assert texts(parse_fragment(unclosed_items(count), "td"), "a") == list(map(str, range(count)))


def test_deep_bare_rows_keep_their_text():
    assert texts(parse_response("<td>" + unclosed_items(600)), "td a")[-1] == "599"


def test_thousands_of_distinct_unclosed_fonts():
    root = parse("".join(f"<font size={n}>{n} " for n in range(4096)))
    assert texts(root, "[size='4094']") == ["4094 4095 "]


def test_nested_templates_keep_their_text():
    assert texts(parse("<template><p>a</p>" * 300), "template > p") == ["a"] * 300


def test_a_page_that_passes_the_cap_and_ends_shallow():
    page = f"<b>{'<span>' * 300}<div>{'<span>' * 300}<q>kept</q></b>"
    assert texts(parse(page), "q") == ["kept"]


def test_markup_in_a_deep_page_is_read_as_in_a_shallow_one():
    content = "<main><select><option><b>a</b></select><template><tr><td>b</template><p><dialog>c"
    shallow, deep = (parse("<div>" * n + content).select_first("main") for n in (1, 600))
    assert dump(deep) == dump(shallow)


def test_a_table_of_100_000_rows():
    root = parse("<table>" + "".join(f"<tr><td>{n}</td></tr>\n" for n in range(100_000)))
    cells = root.select("td")
    assert (len(cells), cells[-1].text()) == (100_000, "99999")
    assert root._tree.source_line(cells[-1]._raw) == 100_000


@both_parsers
@pytest.mark.parametrize("tag", ["<div>", "<template>", "<table><td>"])
def test_a_page_past_the_depth_limit_is_refused(parser, tag):
    with pytest.raises(LimitError, match="more than 10,000 levels deep"):
        parse(tag * 20_000, parser=parser)


def test_xhtml_past_the_depth_limit_is_refused():
    with pytest.raises(LimitError, match="levels deep"):
        parse_response("<b>" * 20_000 + "</b>" * 20_000, xhtml=True)


@pytest.mark.parametrize("unit", ["x", b"x"])
def test_a_page_past_the_length_limit_is_refused(unit):
    with pytest.raises(LimitError, match="the limit is 41,943,040"):
        parse(unit * (limits.MAX_LENGTH + 1))


@pytest.mark.parametrize("options", [{}, {"parser": "html5lib"}, {"xhtml": True}])
def test_a_page_past_the_time_budget_is_refused(monkeypatch, options):
    monkeypatch.setattr(limits, "MAX_SECONDS", 0)
    with pytest.raises(LimitError, match="CPU"):
        parse_response(f"<div>{'<p>x</p>' * 50_000}</div>", **options)


def test_a_small_page_never_meets_the_clock(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SECONDS", 0)
    assert len(parse(b"<br >" * 5000).select("br")) == 5000
    with pytest.raises(LimitError, match="CPU"):
        parse(b"<br >" * 5001)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems report only peak memory")
def test_a_page_past_the_memory_budget_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_MEMORY", 20 * 2**20)
    with pytest.raises(LimitError, match="more than 20 MB of memory"):
        parse("<p>" + "".join(f"<b id={n}>" for n in range(16)) + "<p>x" * 500_000)


def test_a_huge_option_is_not_copied():
    targets = "<selectedcontent></selectedcontent>" * 16
    assert len(parse(f"<select>{targets}<option>{'<br>' * 10_000}").select("br")) == 10_000


@pytest.mark.parametrize("paragraphs", [3_000, 30_000], ids=["after a trial", "in chunks"])
@pytest.mark.parametrize(
    "template",
    [
        "<template shadowrootmode=open>",
        "<TEMPLATE a='>' b/shadowRootMode=closed>",
        "<template id=a>",
    ],
)
def test_a_large_page_has_the_tree_of_a_small_one(paragraphs, template):
    content = f"<main>{template}<b>in</b></template>é\r\n<script>{'x' * 9000}</script></main>"
    small, large = (parse("<p>x</p>" * count + content) for count in (1, paragraphs))
    assert dump(large.select_first("main")) == dump(small.select_first("main"))
    assert (len(large.select("p")), texts(large, "template > b")) == (paragraphs, ["in"])


@pytest.mark.parametrize("before", [0, 4_500, 12_000])
def test_stray_end_tags_do_not_hide_the_depth_of_a_large_page(before):
    page = "<br>" * before + "<div></x>" * 600 + "<p>x</p>" * 2_000
    assert len(parse(page.encode()).select("div:not(:has(div)) > p")) == 2_000
