"""The package's exceptions."""


class HtmlqError(Exception):
    """The base of every error that this package raises."""


class SelectorError(HtmlqError, RuntimeError):
    """A CSS selector or an XPath expression is invalid."""


class LimitError(HtmlqError):
    """A page is too large or too deeply nested to parse in bounded time and memory."""
