"""A wrapper: its rules, its file, and its use in a crawl."""
