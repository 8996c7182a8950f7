"""Step 2: XPaths that lead to a location."""
