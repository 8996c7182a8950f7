"""HTMLQ_COMPARE: which queries give another answer on stock Scrapy's tree."""
