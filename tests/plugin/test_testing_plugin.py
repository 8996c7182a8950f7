import subprocess
import sys

import pytest

TESTS = """
import pickle
from unittest.mock import MagicMock
from scrapy import Request
from scrapy.http import HtmlResponse, XmlResponse
from scrapy.loader import ItemLoader
from conftest import BODY, EARLY

class Recorded(HtmlResponse):
    pass

def test_html5():
    for response in (EARLY, HtmlResponse("http://a.example/", body=BODY), Recorded("", body=BODY)):
        assert response.css("tbody td::text").get() == response.select_first("td").text() == "7"
        assert ItemLoader(response=response).get_css("tbody td::text") == ["7"]
        assert pickle.loads(pickle.dumps(response.copy())).css("tbody")

def test_stock():
    request = Request("http://a.example/", meta={"htmlq_parser": "lxml"})
    assert type(HtmlResponse(request.url, body=BODY, request=request)) is HtmlResponse
    assert HtmlResponse(request.url, body=BODY, request=MagicMock()).css("td")
    assert type(XmlResponse(request.url, body=BODY)) is XmlResponse
"""
CONFTEST = """
from scrapy.http import HtmlResponse
BODY = b"<table><tr><td>7</table>"
EARLY = HtmlResponse("http://a.example/", body=BODY)
"""


@pytest.mark.parametrize(
    ("options", "parser", "outcome"),
    [
        (["-p", "scrapy_htmlq.testing"], "html5", "2 passed"),
        (["-p", "scrapy_htmlq.testing"], "lxml", "1 failed, 1 passed"),
        ([], "html5", "1 failed, 1 passed"),
    ],
)
def test_responses_built_by_hand(tmp_path, options, parser, outcome):
    (tmp_path / "test_spider.py").write_text(TESTS)
    (tmp_path / "conftest.py").write_text(CONFTEST)
    (tmp_path / "scrapy.cfg").write_text("[settings]\ndefault = shop_settings\n")
    (tmp_path / "shop_settings.py").write_text(f"HTMLQ_PARSER = {parser!r}\n")
    command = [sys.executable, "-m", "pytest", "-q", *options]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.stdout.splitlines()[-1].startswith(outcome), run.stdout + run.stderr
