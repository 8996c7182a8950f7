"""When to ask a host, and whether to believe its answer."""
