"""From bytes, markup or a browser's snapshot to a tree."""
