"""Scrapy's Selector, over the HTML5 tree."""

from __future__ import annotations

import logging
import weakref
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self, cast

import parsel
import scrapy.selector
from parsel.selector import CannotDropElementWithoutParent
from scrapy.http import HtmlResponse, TextResponse
from scrapy.utils.python import to_unicode

from scrapy_htmlq.dom import LimitError
from scrapy_htmlq.dom.parsel.document import SelectorDocument
from scrapy_htmlq.dom.parsing.parsers import parse_response
from scrapy_htmlq.dom.xpath.plan import PAST_LIMITS, Plan, plan_for
from scrapy_htmlq.plugin.parsed import ParsedResponse, read_as_browser
from scrapy_htmlq.plugin.selector_list import SelectorList, StringList

if TYPE_CHECKING:
    from scrapy.selector.unified import SelectorType

    from scrapy_htmlq.dom import Node

logger = logging.getLogger(__name__)

_NONE: Mapping[str, Any] = {}
_SCALARS = (str, float, bool, tuple)
_new = object.__new__


@lru_cache(maxsize=4096)
def _xpath_plan(query: str) -> Plan:
    return plan_for(query, _NONE, as_parsel=True)


@lru_cache(maxsize=4096)
def _css_plan(query: str) -> Plan:
    return _xpath_plan(parsel.css2xpath(query))


class Selector(scrapy.selector.Selector):
    """A drop-in for `scrapy.Selector` that reads HTML as a browser does.

    XML, JSON and an lxml `root=` are handled by Scrapy's own code.
    """

    # `_page` is None unless `_value` is a node of an HTML5 tree; a string result has none.
    __slots__ = ("_page", "_response", "_value")
    _page: SelectorDocument | None
    _value: Any
    _response: Any
    selectorlist_cls = SelectorList

    def __new__(cls, response: Any = None, *args: Any, **kwargs: Any) -> Self:
        # Under HTMLQ_COMPARE, `Selector(response)` has to be compared too.
        if cls is Selector and not (args or kwargs) and getattr(response, "_comparison", None):
            return cast("Self", response.selector)
        return super().__new__(cls)

    def __init__(
        self,
        response: TextResponse | None = None,
        text: str | None = None,
        type: SelectorType | None = None,
        *root: Any,
        **kwargs: Any,
    ) -> None:
        try:
            page = None if root or "root" in kwargs else _html5_page(response, text, type, kwargs)
        except LimitError as error:
            _warn_of_stock_tree(error)
            page = None
        if page is None:
            super().__init__(response, text, type, *root, **kwargs)
            return
        kwargs.pop("body", None)
        super().__init__(root="", type="html", **kwargs)
        self._page, self._value = page, page.root
        self.response = response

    @classmethod
    def of_response(cls, response: ParsedResponse) -> Self:
        """A response's own selector. It holds the response weakly, so the two form no cycle."""
        selector = _new(cls)
        selector._page = page = SelectorDocument(response.document, response.text)
        selector._value = page.root
        selector._expr = None
        selector._response = weakref.ref(response)
        selector.type = "html"
        selector.namespaces = dict(cls._default_namespaces)
        return selector

    @classmethod
    def of_refused_response(cls, response: ParsedResponse, error: LimitError) -> Self:
        """The same over stock Scrapy's tree, for a page that is past our parser's limits."""
        _warn_of_stock_tree(error)
        root = parsel.Selector(response.text, type="html", base_url=response.url).root
        selector = cls(root=root, type="html")
        selector._response = weakref.ref(response)
        return selector

    @property
    def response(self) -> Any:
        response = getattr(self, "_response", None)
        return response() if isinstance(response, weakref.ref) else response

    @response.setter
    def response(self, response: Any) -> None:
        self._response = response

    @property
    def root(self) -> Any:
        """The `lxml.html` element. The first use copies the tree, and the copy then answers."""
        return self._value if self._page is None else self._page.as_lxml(self._value)

    @root.setter
    def root(self, root: Any) -> None:
        self._page, self._value = None, root

    def _node(self) -> Node | None:
        return None if self._page is None else self._page.as_node(self._value)

    def css(self, query: str) -> parsel.SelectorList[Self]:
        if self._page is None:
            return super().css(query)
        return self._select(_css_plan(query))

    def xpath(
        self, query: str, namespaces: Mapping[str, str] | None = None, **kwargs: Any
    ) -> parsel.SelectorList[Self]:
        if self._page is None:
            if self.type == "text":  # a string out of JSON
                inner = self.__class__(text=self._text or "", namespaces=self.namespaces)
                return inner.xpath(query, namespaces, **kwargs)
            return super().xpath(query, namespaces, **kwargs)
        if kwargs or namespaces:
            plan = plan_for(query, kwargs, as_parsel=True)
            return self._selectors(self._evaluate(plan, namespaces or {}, kwargs), query)
        return self._select(_xpath_plan(query))

    def _select(self, plan: Plan) -> parsel.SelectorList[Any]:
        """Every query in every row comes through here, so each call that it saves counts."""
        if type(self) is not Selector or self._lxml_smart_strings:
            return self._selectors(self._evaluate(plan), plan.source)
        page: Any = self._page
        node, query = self._value, plan.shortcut
        if query is None or not page.is_untouched:
            found = self._evaluate(plan)
        else:
            try:
                found = (
                    query.run_on_root(node, page.document) if node is page.root else query.run(node)
                )
            except PAST_LIMITS:
                found = self._evaluate(plan)
            if type(found) is not list:
                found = [found]
        if not plan.gives_strings:
            return self._selectors(found, plan.source)
        strings = StringList(found)
        strings._origin = self
        strings._query = plan.source
        return strings

    def _evaluate(
        self,
        plan: Plan,
        namespaces: Mapping[str, str] = _NONE,
        variables: Mapping[str, Any] = _NONE,
    ) -> list[Any]:
        page: Any = self._page
        if self._lxml_smart_strings:  # they lead to their parents, which are lxml's
            page.as_lxml(self._value)
            variables = {"smart_strings": True, **variables}
        known = {**self.namespaces, **namespaces} if namespaces else self.namespaces
        found = page.xpath(self._value, plan, known, variables)
        return found if type(found) is list else [found]

    def _selectors(self, values: Iterable[Any], query: str) -> parsel.SelectorList[Self]:
        cls, page, shared = self.__class__, self._page, self.namespaces
        selectors: list[Any] = []
        for value in values:
            if cls is Selector:  # __init__ would take longer than the query
                selector = _new(cls)
                selector._expr = query
                selector.type = "html"
                selector.namespaces = shared
            else:
                selector = cls(root="", type="html", _expr=query, namespaces=shared)
            selector._value = value
            selector._page = None if isinstance(value, _SCALARS) else page
            selectors.append(selector)
        return self.selectorlist_cls(selectors)  # type: ignore[return-value]

    def get(self) -> Any:
        if self._page is not None:
            return self._page.markup(self._value)
        return self._value if type(self._value) is str else super().get()

    extract = get

    @property
    def attrib(self) -> dict[str, str]:
        return super().attrib if self._page is None else self._page.attributes(self._value)

    def jmespath(self, query: str, **kwargs: Any) -> parsel.SelectorList[Self]:
        if self._page is None:
            return super().jmespath(query, **kwargs)
        text = self._page.leading_text(self._value) or ""
        return self.__class__(root=text, type="html").jmespath(query, **kwargs)

    def drop(self) -> None:
        if self._page is None:
            super().drop()
        elif not self._page.drop(self._value):
            raise CannotDropElementWithoutParent(
                "Cannot drop this node: it is the root element, or is dropped already"
            )

    def register_namespace(self, prefix: str, uri: str) -> None:
        self.namespaces = {**self.namespaces, prefix: uri}  # other selectors share the old one

    def remove_namespaces(self) -> None:
        if self._page is None:  # the HTML5 tree is queried without them
            super().remove_namespaces()

    def __bool__(self) -> bool:
        return self._page is not None or bool(self.get())


def _warn_of_stock_tree(error: LimitError) -> None:
    logger.warning("%s. css() and xpath() read stock Scrapy's tree of it instead.", error)


def _html5_page(
    response: TextResponse | None, text: str | None, kind: str | None, options: Mapping[str, Any]
) -> SelectorDocument | None:
    """The page for a Selector's arguments; None if they are not HTML, or are wrong."""
    if kind not in (None, "html"):
        return None
    if response is not None:
        return _response_page(response, kind) if text is None else None
    body = options.get("body")
    if isinstance(text, str | bytes):
        source = to_unicode(text)
    elif text is None and body and isinstance(body, bytes | bytearray):
        source = body.decode(options.get("encoding", "utf-8"), "replace")
    else:
        return None
    source = source.removeprefix("\ufeff")
    return SelectorDocument(
        parse_response(source, url=options.get("base_url") or "about:blank"), source
    )


def _response_page(response: TextResponse, kind: str | None) -> SelectorDocument | None:
    if isinstance(response, ParsedResponse):
        return cast("Selector", response.selector)._page
    if isinstance(response, HtmlResponse):
        return SelectorDocument(*read_as_browser(response))
    # Only parsel knows whether it would take any other text for JSON, XML or HTML.
    if (kind or scrapy.selector.Selector(response).type) == "html":
        return _response_page(response.replace(cls=HtmlResponse), kind)
    return None
