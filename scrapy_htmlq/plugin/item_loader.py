"""Lets `ItemLoader(response=response)` read the response's own tree."""

from __future__ import annotations

from functools import cache
from typing import Any

import scrapy
from scrapy.loader import ItemLoader


class _LoaderSelector(scrapy.Selector):
    """Gives an Html5Response's own selector, and Scrapy's for anything else."""

    def __new__(cls, response: Any = None, *args: Any, **kwargs: Any) -> Any:
        from scrapy_htmlq.plugin.response import Html5Response  # it imports this module

        if isinstance(response, Html5Response):
            return response.selector
        return scrapy.Selector(response, *args, **kwargs)


@cache
def make_loaders_share_the_tree() -> None:
    """A loader ignores `response.selector`; this class attribute is the only hook that it has."""
    if ItemLoader.default_selector_class is scrapy.Selector:
        ItemLoader.default_selector_class = _LoaderSelector
