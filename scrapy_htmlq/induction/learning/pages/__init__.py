"""The pages that learning looks at, and what they have in common."""
