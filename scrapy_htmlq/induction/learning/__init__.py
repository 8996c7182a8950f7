"""Learning a wrapper. `pages` indexes the pages, and then each field goes through four steps.

1. `locate` finds where its examples stand.
2. `propose` writes XPaths to those places.
3. `score` weighs what they give on the other pages.
4. `choose` picks among them.
"""
