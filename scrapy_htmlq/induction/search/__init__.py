"""The search for a field's rules.

`pages` indexes the pages and `samples` compares them, `spots` finds where an example stands,
`routes` writes XPaths to those places, `judging` weighs what they give on the other pages, and
`choosing` picks among them.
"""
