"""The glue between Scrapy and the tree."""
