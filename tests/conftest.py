import gc
import os
from contextlib import closing

import pytest

from tests.support.browser import Browser
from tests.support.needs import program

# Or the first cookie of a crawl has Scrapy's tldextract download the public suffix list.
os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""


def pytest_collection_finish():
    """Or the collector walks all modules and tests again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def browser():
    with closing(Browser(program("chromium", "chromium-browser"))) as browser:
        yield browser
