"""HTTP as browsers read it, for crawls and commands alike. Nothing here imports Scrapy."""
