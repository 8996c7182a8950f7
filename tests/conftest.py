from contextlib import closing

import pytest

from tests.support.browser import Browser
from tests.support.needs import program


@pytest.fixture(scope="session")
def browser():
    with closing(Browser(program("chromium", "chromium-browser"))) as browser:
        yield browser
