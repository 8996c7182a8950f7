"""Every tuned number that the search weighs with."""

# A row's likeness to the example's, from 0 to 1
ROW_LIKE_ENOUGH = 0.25
ROW_ELSEWHERE = 0.2  # the factor for a row in another part of the page
ROW_OTHER_SHAPE = 0.5
# A reading of the page must find this many times the rows of a simpler one
OUTER_ROW = 0.93
GATHERED_ROWS = 1.1
VALUE_IN_HEADING = 1.3
# With no example
MAIN_LIST_SHARE = 0.5  # of the pages' own texts
MAIN_LIST_SHARE_OF_SUBJECTS = 0.8  # where each page has a title of its own
MAIN_LIST_SHARE_ALONE = 0.1  # of one page, whose template is not known
MAIN_LIST_LENGTH = 0.7  # the power of the number of rows
# The cost of an XPath to rows, against the likeness of one row
ROWS_UNANCHORED = 0.2
ROWS_PER_LEVEL = 0.02
ROWS_AT_ANY_DEPTH = 0.04
ROWS_BY_TAG = 0.02
ROWS_BY_CONTENT = 0.06
ROWS_BY_HEADS = 0.25
ROWS_BY_POSITION = 0.12
