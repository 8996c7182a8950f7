"""A build folder as the source of a check."""
