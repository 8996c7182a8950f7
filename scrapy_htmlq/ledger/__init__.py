"""The account of every request: what is due, how the rest ended, and where that is kept."""
