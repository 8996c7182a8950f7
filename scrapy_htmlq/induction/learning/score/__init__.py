"""Step 3: how far to believe what a rule finds."""
