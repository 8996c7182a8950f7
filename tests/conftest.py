import gc
import os
from contextlib import closing

import pytest

from tests.support.browser import Browser
from tests.support.needs import program
from tests.support.redis import RedisServer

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


@pytest.fixture(params=["folder", "redis"])
def state(request, tmp_path):
    """The setting that gives a crawl its state, for each kind of store."""
    if request.param == "folder":
        yield {"JOBDIR": str(tmp_path / "state")}
    else:
        with RedisServer(tmp_path) as server:
            yield {"HTMLQ_FRONTIER": server.url}
