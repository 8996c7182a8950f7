"""What learning and loading a wrapper raise."""

from scrapy_htmlq.dom import HtmlqError


class ExampleError(HtmlqError, ValueError):
    """A wrapper cannot be learned from these examples."""


class WrapperError(HtmlqError, ValueError):
    """A wrapper file cannot be used."""
