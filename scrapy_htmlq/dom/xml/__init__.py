"""A tree as XML."""
