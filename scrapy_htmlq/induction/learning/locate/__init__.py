"""Step 1: where on its page an example value stands."""
