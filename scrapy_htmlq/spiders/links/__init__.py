"""Where a response leads, and which of that belongs to the crawl."""
