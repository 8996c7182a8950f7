"""Feeds that outlast a run."""
