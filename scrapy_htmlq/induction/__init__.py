"""Un-applying a site's template. This package never imports Scrapy."""
