"""Step 4: the rules that a field gets."""
