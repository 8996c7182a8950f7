"""CheckSpider, and what it does beyond a crawl."""
