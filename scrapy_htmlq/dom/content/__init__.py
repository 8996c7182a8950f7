"""A page as its reader sees it: text, Markdown, main content, tables and structured data."""
