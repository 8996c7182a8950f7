"""A pytest plugin, on with `pytest -p scrapy_htmlq.testing`.

Each `HtmlResponse` that a test builds is then the response that a crawl with the add-on would give,
and web-poet's page objects read the tree that they would read there.
"""

from __future__ import annotations

from functools import cache
from importlib.util import find_spec
from typing import Any

import pytest
from scrapy.http import HtmlResponse, Request
from scrapy.utils.project import get_project_settings

from scrapy_htmlq.plugin.page_objects import Reading, serve_page_objects
from scrapy_htmlq.plugin.response import Html5Response, html5_class
from scrapy_htmlq.plugin.settings import STOCK_PARSER, Options


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Before any conftest, which may build responses as it is imported."""
    create: Any = HtmlResponse.__new__

    def create_html5(cls: Any, *args: Any, **kwargs: Any) -> Any:
        request = kwargs.get("request")
        # Tests often pass a mock.
        parser = (
            _options().parser_for(request) if isinstance(request, Request) else _options().parser
        )
        if parser == STOCK_PARSER or issubclass(cls, Html5Response):
            return create(cls)
        response = create(html5_class(cls))
        response._parser = parser
        return response

    patch = pytest.MonkeyPatch()
    patch.setattr(HtmlResponse, "__new__", staticmethod(create_html5), raising=False)
    early_config.add_cleanup(patch.undo)
    if find_spec("web_poet"):
        early_config.add_cleanup(serve_page_objects(lambda: Reading(_options().parser)))


@cache
def _options() -> Options:
    return Options.from_settings(get_project_settings())
