"""Pages as (XPath, value) pairs: all of one page, or what differs between several."""
