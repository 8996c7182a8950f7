"""Every tuned number that the search weighs with. `tests.benchmarks.induction*` score a change."""

# The cost of a step, a trim or a location: how easily it fails on another page.
LABEL = -0.25
FIRM = 0.02  # an id, or the name of a child
SOUND = 0.05  # a tag that is the only one of its kind, or each level further out
FAIR = 0.08  # a class that the page has once
WEAK = 0.12  # one class of several, the first of its tag, or a mark in a text
LOOSE = 0.2  # a path without an anchor
COUNTED = 0.25  # a position, or a path that also finds other values
BRITTLE = 0.3  # a path that costs more shifts with the layout, and is no fallback
CHANCE = 0.4  # a cut at a space or a figure, or a place that nobody sees
OF_DATA = 0.7  # a label that few pages have, running text, or another case
ANOTHERS = 1.8  # in a related item's card, or in the place of another field's example

# The merit of a location.
NAMED_LIKE_FIELD = 0.5
PER_OTHER_WORD = 0.1  # of that name
WHOLE_TEXT = 0.4
WHOLE_IN_JSON = 0.25
FAR_DOWN = 0.2
IN_H1 = 0.45
IN_TITLE = 0.5  # taken off

# The likeness of two values, from 0 to 1, and what each difference takes off.
OTHER_PATTERN = 0.95
LENGTH = 0.08
DIGITS = 0.8
SIGNS = 0.08
SIGNS_OF_FIGURES = 0.5
PROSE_DIGITS = 0.4  # prose has a smaller share of digits, and any signs

# The belief in what a rule finds.
RIGHT = 1.2
NOTHING = 0.25  # the page may lack the field
WRONG = -1.5
SAME_PLACE = 0.7  # the share of the doubt that the example's label or cell removes
ODD_EXAMPLE = 0.5  # the least, for what most pages have in the example's place
DOUBT = 0.5  # in another part of the page, of another shape, with a badge, or on every page
MISCUT = 0.15
DEEPEST_DISCOUNT = 0.2  # the least share of its list price that a price can be

# The choice among rules.
EXAMPLES = 1.5  # against the pages without one
PRIOR = 0.5  # merits and costs, against beliefs
FALLBACK_BELIEF = 0.4
FALLBACK_PRIOR = 0.9  # how far below the first rule's

# Shares.
MOST = 0.8
USUAL = 0.4  # of the samples: a text or a name is the template's
SOME = 0.25  # of the samples: a place is proposed as a field

# A row's likeness to the example's, from 0 to 1, and its factors.
ROW_LIKE_ENOUGH = 0.25
ROW_FOREIGN = 0.6  # what it costs a path to select something that is no row at all
ROW_IN_DOUBT = 0.4  # in a block of another name, or with a value of another shape
# Factors of the worth of a way to see the rows.
OUTER_ROW = 1.07
PER_DOUBT = 0.9
ASIDE = 0.1
VALUE_IN_HEADING = 0.75

# With no example.
MAIN_LIST_SHARE = 0.5  # of the texts that differ between the pages
MAIN_LIST_SHARE_ALONE = 0.1  # of one page, whose template is not known
MAIN_LIST_LENGTH = 0.7  # the power of the number of rows
SUGGEST_LABELLED = 0.9
SUGGEST_TELLING = 0.6  # an amount, or a value that varies
SUGGEST_PER_REPEAT = 0.2
