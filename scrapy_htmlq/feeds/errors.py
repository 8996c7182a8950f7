"""What stops a crawl that cannot keep its promise about feeds."""

from scrapy_htmlq.ledger.store import StateError


class FeedError(StateError):
    """A feed cannot be written."""
