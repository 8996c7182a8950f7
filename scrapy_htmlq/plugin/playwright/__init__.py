"""The live DOM of the pages that scrapy-playwright loads."""
