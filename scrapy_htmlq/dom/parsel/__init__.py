"""What Scrapy's Selector needs of a tree: an lxml copy, forms and markup."""
