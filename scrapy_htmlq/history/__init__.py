"""What a crawl keeps for later ones: its responses, and the last known state of its items."""
