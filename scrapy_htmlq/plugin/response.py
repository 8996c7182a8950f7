"""Responses that carry the HTML5 tree."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING, Any, Concatenate, Unpack

import parsel
import scrapy
from scrapy.http import HtmlResponse
from scrapy.link import Link
from scrapy.statscollectors import StatsCollector
from scrapy.utils.python import global_object_name
from w3lib.html import HTML5_WHITESPACE

from scrapy_htmlq.dom import LimitError, Node
from scrapy_htmlq.plugin import internals
from scrapy_htmlq.plugin.compare.differences import ComparedPage, Differences
from scrapy_htmlq.plugin.compare.selector import ComparingSelector
from scrapy_htmlq.plugin.decoding import decoded_by_stock
from scrapy_htmlq.plugin.following import RequestOptions, followable, href_of
from scrapy_htmlq.plugin.joining import join
from scrapy_htmlq.plugin.parsed import ParsedResponse
from scrapy_htmlq.plugin.selector import Selector
from scrapy_htmlq.plugin.settings import DEFAULT_PARSER
from scrapy_htmlq.plugin.stock_extractor import links_from_tree

if TYPE_CHECKING:
    Callback = Callable[Concatenate["Html5Response", ...], Any]

# What a response has worked out from its body. A wrapped or unpickled one starts without.
_OWN_CACHES = (
    "_decoded",
    "_parsed",
    "_selector",
    "_unedited",
    "_comparison",
    "_compared",
    "_stats",
)


class Html5Response(ParsedResponse):
    """An HtmlResponse that is decoded and parsed as a browser does it, on first use."""

    # No __slots__ and no need of __init__: this class mixes with other handlers' subclasses.
    _selector: Selector | None = None
    _unedited: Html5Response | None = None
    _comparison: Differences | None = None
    _compared: ComparedPage | None = None
    _stats: StatsCollector | None = None
    _foreign_class: type[HtmlResponse] | None = None

    def __init__(self, *args: Any, parser: str | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._parser = parser or self._parser
        _share_the_tree()

    def select(self, css: str) -> list[Node]:
        """The elements that match, in document order."""
        return self.document.select(css)

    def select_first(self, css: str) -> Node | None:
        """The first element that matches."""
        return self.document.select_first(css)

    selectFirst = select_first

    @property
    def selector(self) -> Selector:
        if self._selector is None:
            try:
                if page := self._compared_page():
                    self._selector = ComparingSelector.beside_stock(self, page)
                else:
                    self._selector = Selector.of_response(self)
            except LimitError as error:
                self._selector = Selector.of_refused_response(self, error)
                if self._stats:
                    self._stats.inc_value("htmlq/refused_pages")
        return self._selector

    def _unedited_selector(self) -> Selector:
        """The selector for a loader or a page object, which in stock Scrapy parses for itself.

        It is the response's own, unless that has been edited: they must not miss what was dropped.
        """
        response = self._unedited or self
        page = getattr(response.selector, "_page", None)
        if page is not None and page.is_edited():
            response = self._unedited = self.copy()
            response._compared = self._compared
        return response.selector

    def _compared_page(self) -> ComparedPage | None:
        if self._comparison and not self._compared:
            self._compared = self._comparison.new_page(self.url)
        return self._compared

    def urljoin(self, url: str) -> str:
        """The URL that a browser would open, in stock Scrapy's spelling wherever that is right."""
        joined, stock = join(self, url)
        if page := self._compared_page():
            page.differences.joined(page, joined, stock)
        return joined

    if TYPE_CHECKING:  # as Scrapy's, but a callback may take an Html5Response

        def follow(
            self,
            url: str | Link | parsel.Selector,
            callback: Callback | None = None,
            *args: Any,
            **options: Unpack[RequestOptions],
        ) -> scrapy.Request: ...

        def follow_all(
            self,
            urls: Iterable[str | Link] | parsel.SelectorList[Any] | None = None,
            callback: Callback | None = None,
            *args: Any,
            css: str | None = None,
            xpath: str | None = None,
            **options: Unpack[RequestOptions],
        ) -> Iterable[scrapy.Request]: ...

    else:  # Scrapy's signatures, or those above, describe these

        def jmespath(self, query, **kwargs):
            """JSON that is served as HTML is no business of the HTML5 tree."""
            return super().selector.jmespath(query, **kwargs)

        def follow(self, url, *args, **kwargs):
            href = href_of(url)
            url = url if href is None else href.strip(HTML5_WHITESPACE)
            return super().follow(url, *args, **kwargs)

        def follow_all(self, urls=None, *args, css=None, xpath=None, **kwargs):
            """A request for each link, but for those that cannot be requested."""
            if [urls, css, xpath].count(None) != 2:
                return super().follow_all(urls, *args, css=css, xpath=xpath, **kwargs)  # raises
            if urls is None:
                urls = self.xpath(xpath) if css is None else self.css(css)
            return super().follow_all(followable(self, urls), *args, **kwargs)

        def replace(self, *args, **kwargs):
            """A new response with a tree of its own, from the same parser."""
            response = super().replace(*args, **kwargs)
            if isinstance(response, Html5Response):
                response._parser = kwargs.get("parser") or self._parser
                response._comparison, response._stats = self._comparison, self._stats
            return response

    def to_dict(self) -> dict[str, Any]:
        data = super().to_dict()
        if self._foreign_class:  # the mixed class has no import path
            return data | {"_class": global_object_name(self._foreign_class)}
        return data if self._parser == DEFAULT_PARSER else data | {"parser": self._parser}

    def __reduce__(self) -> tuple[Any, ...]:
        return _unread, (self._foreign_class or type(self),), _state(self)


def wrap(response: HtmlResponse, parser: str = DEFAULT_PARSER) -> Html5Response:
    """The same response as an Html5Response, still an instance of its own class.

    Unlike `replace(cls=...)`, this neither reads the body nor copies the headers.
    """
    wrapped = _unread(type(response))
    attributes, slots = _state(response)
    vars(wrapped).update(attributes, _parser=parser, _from_cache="cached" in response.flags)
    for name, value in slots.items():
        setattr(wrapped, name, value)
    wrapped._decoded = decoded_by_stock(response)
    return wrapped


def _state(response: HtmlResponse) -> tuple[dict[str, Any], dict[str, Any]]:
    """A response's attributes and slots, without what it has worked out from its body."""
    attributes, slots = internals.response_state(response)
    return {name: value for name, value in attributes.items() if name not in _OWN_CACHES}, slots


def _unread(original: type) -> Html5Response:
    """A blank response, to be filled with the `_state` of an `original`."""
    _share_the_tree()
    cls = html5_class(original)
    response = cls.__new__(cls)
    for name, value in internals.BLANK_CACHES.items():
        setattr(response, name, value)
    return response


class _LoaderSelector(scrapy.Selector):
    """Gives an ItemLoader an Html5Response's own selector, and Scrapy's for anything else."""

    def __new__(cls, response: Any = None, *args: Any, **kwargs: Any) -> Any:
        if isinstance(response, Html5Response):
            return response._unedited_selector()
        return scrapy.Selector(response, *args, **kwargs)


@cache
def _share_the_tree() -> None:
    """Have loaders and link extractors read our tree, from the first response that has one."""
    internals.set_loader_selector(_LoaderSelector)
    internals.shortcut_link_extraction(links_from_tree)


@cache
def html5_class(original: type) -> type[Html5Response]:
    """The subclass of an HtmlResponse class that is an Html5Response too."""
    if issubclass(original, Html5Response):
        return original
    if original is HtmlResponse:
        return Html5Response
    return type(original.__name__, (original, Html5Response), {"_foreign_class": original})
