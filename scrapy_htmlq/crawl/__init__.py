"""Builds the parts of a crawl under the ledger, and holds the components that Scrapy loads."""
