"""SiteSpider on a Scrapy that lacks what it needs."""

import subprocess
import sys

import pytest
import scrapy
from scrapy.core.engine import ExecutionEngine

from scrapy_htmlq import HtmlqError, spiders
from scrapy_htmlq.crawl.requirements import UnsupportedSpider, unmet_need
from tests.support.crawl import crawl
from tests.support.site import Site
from tests.support.versions import needs_scrapy

IS_TOO_OLD = scrapy.version_info < (2, 18)
TOO_OLD = f"SiteSpider needs Scrapy 2.18 or 2.19, and this is {scrapy.__version__}."


class Whole(spiders.SiteSpider):
    name = "whole"

    def parse_page(self, response):
        yield {"url": response.url}


class Plain(scrapy.Spider):
    name = "plain"

    async def start(self):
        yield {"ran": True}


@needs_scrapy(2, 18)
def test_a_later_version_that_lacks_a_hook_is_refused_by_the_hooks_name(monkeypatch):
    assert unmet_need() is None
    monkeypatch.delattr(ExecutionEngine, "_handle_downloader_output")
    assert spiders.SiteSpider is spiders.CheckSpider is UnsupportedSpider
    with pytest.raises(HtmlqError, match=r"needs Scrapy .* lacks .*\._handle_downloader_output\.$"):
        spiders.SiteSpider.from_crawler(None)


@pytest.mark.skipif(not IS_TOO_OLD, reason="for `make test-oldest`")
def test_an_old_version_says_what_it_needs_and_runs_the_other_spiders():
    with Site() as site:
        result = crawl(Whole, check=False, start_urls=site.url())
    assert result.returncode != 0
    assert f"ERROR: {TOO_OLD}" in result.log
    assert not site.visits
    assert crawl(Plain).items == [{"ran": True}]


@pytest.mark.skipif(not IS_TOO_OLD, reason="for `make test-oldest`")
@pytest.mark.parametrize("name", ["check", "crawl"])
def test_so_do_the_commands(name, tmp_path):
    with Site() as site:
        command = [sys.executable, "-m", "scrapy_htmlq.cli", name, site.url()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (2, f"scrapy-htmlq: {TOO_OLD}\n")
