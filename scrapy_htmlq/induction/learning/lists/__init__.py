"""Finding the rows of a list, and the XPath that selects them."""
