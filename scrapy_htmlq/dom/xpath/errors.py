"""The error for an invalid expression."""

from scrapy_htmlq.dom.errors import SelectorError


class XPathError(SelectorError, ValueError):
    """Also a ValueError with parsel's message, which is what callers of `xpath()` catch."""

    @classmethod
    def caused_by(cls, cause: Exception, expression: str) -> "XPathError":
        problem = str(cause).removeprefix("XPath error: ") or "Invalid function call"
        return cls(f"XPath error: {problem} in {expression}")
