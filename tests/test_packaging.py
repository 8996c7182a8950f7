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


def test_type_checkers_see_the_names_that_load_on_first_use(tmp_path):
    (tmp_path / "spider.py").write_text(
        "from typing import assert_type\n"
        "from scrapy.http import Response\n"
        "from scrapy_htmlq import Html5Response, Node, current_response, document\n"
        "from scrapy_htmlq import Adon  # type: ignore[attr-defined]\n"
        "def parse(plain: Response, ours: Html5Response) -> None:\n"
        "    assert_type(document(plain), Node)\n"
        "    assert_type(ours.replace(body=b'').select('p'), list[Node])\n"
        "    assert_type(current_response(), Response | None)\n"
    )
    python("-m", "mypy", tmp_path / "spider.py")
