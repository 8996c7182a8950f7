"""An example Scrapy project that uses scrapy_htmlq."""
