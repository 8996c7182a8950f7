"""What an installed package offers."""

import subprocess
import sys

import pytest

import scrapy_htmlq
from tests.support.needs import ROOT


def python(*arguments):
    process = subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def test_parsing_does_not_import_scrapy():
    code = "import sys, scrapy_htmlq; scrapy_htmlq.parse('<p>').select('p'); print(*sys.modules)"
    assert {"scrapy", "twisted", "parsel", "lxml"}.isdisjoint(python("-c", code).split())


def test_every_public_name_loads():
    for name in scrapy_htmlq.__all__:
        assert getattr(scrapy_htmlq, name).__name__ == name
        assert name in dir(scrapy_htmlq)
    with pytest.raises(AttributeError, match="no attribute 'Adon'"):
        _ = scrapy_htmlq.Adon


def test_a_users_spider_type_checks(tmp_path):
    (tmp_path / "spider.py").write_text(
        "from collections.abc import Iterator\n"
        "from typing import assert_type\n"
        "from scrapy import Request, Spider\n"
        "from scrapy.http import Response\n"
        "from scrapy_htmlq import Html5Response, Node, current_response, document\n"
        "from scrapy_htmlq import Adon  # type: ignore[attr-defined]\n"
        "def parse(plain: Response, ours: Html5Response) -> None:\n"
        "    assert_type(document(plain), Node)\n"
        "    assert_type(ours.replace(body=b'').select('p'), list[Node])\n"
        "    assert_type(current_response(), Response | None)\n"
        "class Shop(Spider):\n"
        "    def listing(self, response: Html5Response) -> Iterator[Request]:\n"
        "        yield response.follow('a', self.detail, cb_kwargs={'sku': '1'})\n"
        "        yield response.follow(response.css('a')[0], callback=self.parse, priority=1)\n"
        "        yield from response.follow_all(response.css('a'), self.detail)\n"
        "        yield from response.follow_all(css='a', callback=self.detail)\n"
        "        yield response.follow('a', self.helper)  # type: ignore[arg-type]\n"
        "        yield response.follow('a', priorty=1)  # type: ignore[call-arg]\n"
        "    def detail(self, response: Html5Response, sku: str = '') -> None: ...\n"
        "    def helper(self, text: str) -> None: ...\n"
    )
    python("-m", "mypy", tmp_path / "spider.py")
