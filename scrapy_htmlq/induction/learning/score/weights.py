"""Every tuned number that the search weighs with. `tests.benchmarks.induction*` score a change."""

# The cost of a step of a path, or of a trim: how easily it breaks on another page.
LABEL = -0.25
FIRM = 0.02  # an id, or the name of a child
SOUND = 0.05  # a tag that is the only one of its kind
FAIR = 0.08  # a class that the page has once
WEAK = 0.12  # one class of several, or the first of its tag
LOOSE = 0.2  # a tag at any depth
COUNTED = 0.25  # a position
BRITTLE = 0.3  # a path that costs more shifts with the layout, and is no fallback
SHARED_CLASS = 0.14
LABEL_OF_DATA = 0.6  # words that few pages have, or that hold figures
PER_CLASS = 0.015
PER_LEVEL = 0.04
PER_SIBLING = 0.15
MARK = 0.11
MARK_OF_SPACE = 0.35
MARK_OF_DATA = 0.45
RIVAL_MATCHES = 0.25  # the path also finds other values

# The cost of a location: how likely it is to hold the example by chance.
IN_RUNNING_TEXT = 0.05
MOST_IN_RUNNING_TEXT = 0.7
WITH_CURRENCY = 0.1  # taken off
NOT_AS_WRITTEN = 0.3
IN_OTHER_CASE = 0.8
IN_DATA_ATTRIBUTE = 0.15
IN_OTHER_ATTRIBUTE = 0.4
IN_OTHER_JSON = 0.4  # than JSON-LD
IN_SCRIPT = 0.5
PER_JSON_STEP = 0.03
PER_JSON_INDEX = 0.3
IN_CARD = 1.8  # of a related item
IN_TITLE = 0.5
FAR_DOWN = 0.2

# The merit of a location.
NAMED_LIKE_FIELD = 0.45
INSIDE_NAMED_LIKE_FIELD = 0.3
PER_OTHER_WORD = 0.1  # of that name, down to a share of
LEAST_OF_NAME = 0.5
WHOLE_TEXT = 0.4
WHOLE_UNSEEN = 0.05
IN_H1 = 0.3
LABEL_AGAINST_LOCATIONS = 0.2  # the share of a label's bonus that counts between locations

# The likeness of two values, from 0 to 1, and what each difference takes off.
OTHER_PATTERN = 0.95
LEAST_OF_ONE_PATTERN = 0.3
LENGTH = 0.08
MUCH_LENGTH = 0.2
MUCH_LENGTH_OF_ONE_PATTERN = 0.1
DIGITS = 0.8
SIGNS = 0.12
SIGNS_OF_FIGURES = 0.5
PROSE_DIGITS = 0.4  # prose has a smaller share of digits
SAME_KIND = 0.5
VARIANT_LIKENESS = 0.85

# The belief in what a rule finds.
RIGHT = 1.2
NOTHING = 0.25  # the page may lack the field
WRONG = -1.5
SAME_LABEL = 0.75  # the share of the doubt that this removes
SAME_CELL = 0.6
PER_ECHO = 0.15  # another place of the page has the value too
DOUBT = 0.5  # in another part of the page, of another shape, or with a badge
RIVALS = 0.15
OTHER_LABEL = 0.2
CONSTANT = 0.7
CONSTANT_WITH_LABEL = 0.25
MISCUT = 0.3
MISCUT_AMONG_EQUALS = 5  # its factor where most values stand between the same words
DEEPEST_DISCOUNT = 0.2  # the least share of its list price that a price can be

# The choice among rules.
EXAMPLES = 1.5  # against the pages without one
PRIOR = 0.5  # merits and costs, against beliefs
FALLBACK_BELIEF = 0.4
FALLBACK_PRIOR = 0.9  # how far below the first rule's
AGREEMENT = 0.8  # the share of samples from which two things count as the same
LIST_FROM_START = 0.8  # the example shows a part of what the rule finds
LIST_FROM_MIDDLE = 0.4
LIST_WRONG = -2.0
LIST_DOUBT = 1.25
NO_TWINS = 0.15
SEPARATOR_LENGTH = 0.01
SEPARATOR_AND = 0.03

# The share of samples that have a text, a name or a mark.
USUAL_SHARE = 0.4
MARK_SHARE = 0.85
TEMPLATE_SHARE = 0.9

# A row's likeness to the example's, from 0 to 1, and its factors.
ROW_LIKE_ENOUGH = 0.25
ROW_ELSEWHERE = 0.2
ROW_OTHER_SHAPE = 0.5
# What a way to see the rows must reach, as a share of a simpler one.
OUTER_ROW = 0.93
GATHERED_ROWS = 1.1
VALUE_IN_HEADING = 1.3
# The cost of a path to rows, against the likeness of one row.
ROWS_BY_TAG = 0.02
ROWS_PER_LEVEL = 0.02
ROWS_AT_ANY_DEPTH = 0.04
ROWS_BY_CONTENT = 0.06
ROWS_BY_POSITION = 0.12
ROWS_UNANCHORED = 0.2
ROWS_BY_HEADS = 0.25

# With no example.
MAIN_LIST_SHARE = 0.5  # of the texts that differ between the pages
MAIN_LIST_SHARE_OF_SUBJECTS = 0.8  # where each page has a title of its own
MAIN_LIST_SHARE_ALONE = 0.1  # of one page, whose template is not known
MAIN_LIST_LENGTH = 0.7  # the power of the number of rows
COLUMN_SHARE = 0.25
SUGGESTED_SHARE = 0.3
SUGGEST_LABELLED = 0.9
SUGGEST_VARIED = 0.6
SUGGEST_AMOUNT = 0.6
SUGGEST_CONSTANT = 0.5
SUGGEST_OFF_TOPIC = 0.8
SUGGEST_PER_REPEAT = 0.2
