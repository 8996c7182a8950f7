"""What is due: jobs, their store, and Scrapy's scheduler over it."""
