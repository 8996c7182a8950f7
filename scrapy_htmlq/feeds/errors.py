"""What stops a crawl that cannot keep its promise about feeds."""

from scrapy_htmlq.ledger.findings import exception_text
from scrapy_htmlq.ledger.store import StateError
from scrapy_htmlq.web.urls import without_password


class FeedError(StateError):
    """A feed cannot be written."""


def reason_of(error: Exception) -> str:
    """For the middle of a message."""
    reason = str(error) if isinstance(error, FeedError) else exception_text(error)
    return without_password(reason).rstrip(".")
