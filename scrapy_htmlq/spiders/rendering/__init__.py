"""Runs the scripts of a SiteSpider's pages.

The browser has no network. Scrapy downloads a page as it would without rendering, and then each
thing that the page asks for, so every rule about scope, size and credentials holds for both.
"""
