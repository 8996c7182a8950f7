"""Learning a wrapper. The pages are indexed, and then each value goes through four steps.

1. `locations` finds where its examples stand, and `trims` how to cut them out there.
2. `routes` proposes XPaths to those places.
3. `judge` scores what they give on the other pages.
4. `chooser` picks among them.

For a list, `lists` first finds the rows. Each row then takes the part of a page in these steps.
"""
