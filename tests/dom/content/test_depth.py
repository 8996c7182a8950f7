import pytest

from scrapy_htmlq import parse

LEVELS = 4096


@pytest.mark.parametrize(
    ("opening", "levels"),
    [
        ("<div itemscope itemprop=a class=sidebar>", 1),
        ("<ul><li><blockquote><b itemprop=a>", 4),
        ("<table><tr><td>", 4),
    ],
)
def test_every_method_works_on_deep_pages(opening, levels):
    page = parse("<body itemscope>" + opening * (LEVELS // levels) + "deep")
    assert page.visible_text() == page.main_content().visible_text() == "deep"
    assert page.markdown().strip("->* ") == "deep"
    assert page.rows() == ([["deep"]] if "table" in opening else [])
    assert page.records() == []
    assert len(page.structured_data()) == 1
