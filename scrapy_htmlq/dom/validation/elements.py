"""What the standard says of each element's tags, as bit masks.

Every open element carries a state: the facts about its ancestors that a start tag may ask for. So
no tag searches the stack, and most need one test to show that they simply nest.
"""

from __future__ import annotations

from typing import NamedTuple

# Inherited by descendants, up to an element that bounds them.
IN_P, IN_LI, IN_DEFINITION, IN_A, IN_NOBR, IN_BUTTON = (1 << bit for bit in range(6))
IN_FORM, IN_SELECT, IN_RUBY, IN_TEMPLATE, IN_STRAY_TABLE_PART = (1 << bit for bit in range(6, 11))
INHERITED = (1 << 11) - 1
# True of one element alone.
TABLE, SECTION, ROW, COLUMNS, HEADING, OUTSIDE_BODY, FOREIGN, HOLDS_HTML, OPTIONAL_END = (
    1 << bit for bit in range(11, 20)
)
# An error already names the element, so what follows from it is not reported.
BLAMED = 1 << 20
_NEVER = 1 << 21
TABLE_FRAME = TABLE | SECTION | ROW | COLUMNS
NO_TEXT = TABLE_FRAME | OUTSIDE_BODY


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


HEADINGS = _names("h1 h2 h3 h4 h5 h6")
VOID = _names(
    "area base basefont bgsound br col embed frame hr image img input keygen link meta param"
    " source track wbr"
)
ESCAPABLE_TEXT = _names("textarea title")
RAW_TEXT = ESCAPABLE_TEXT | _names("iframe noembed noframes plaintext script style xmp")
ENDS_P = HEADINGS | _names(
    "address article aside blockquote center dd details dialog dir div dl dt fieldset figcaption"
    " figure footer form header hgroup hr li listing main menu nav ol p plaintext pre search"
    " section summary table ul xmp"
)
IN_HEAD = _names("base basefont bgsound link meta noframes noscript script style template title")
DOCUMENT_PARTS = _names("html head body")
SECTIONS = _names("tbody tfoot thead")
RUBY_PARTS = _names("rb rp rt rtc")
# These end with any parent.
INLINE_PARTS = RUBY_PARTS | {"optgroup", "option"}
# The parents that each part of a table may have.
TABLE_PARTS = {
    **dict.fromkeys(SECTIONS | {"caption", "colgroup"}, _names("table")),
    **dict.fromkeys(("td", "th"), SECTIONS | {"table", "tr"}),
    "tr": SECTIONS | {"table"},
    "col": _names("colgroup table"),
}
_MARKERS = _names("applet caption marquee object td template th")
SCOPES = _MARKERS | {"table"}
# End tags that also end a <p>, <li> and the like inside them.
ENDS_CHILDREN = ENDS_P.union(SCOPES, TABLE_PARTS, DOCUMENT_PARTS, ("button", "select"))
_SPECIAL = (ENDS_CHILDREN | {"noscript", "frameset"}) - {"address", "dialog", "div", "p"}
_OPTIONAL_END = RUBY_PARTS.union(TABLE_PARTS, _names("dd dt li optgroup option p"))
NEVER_NESTED = {"a": IN_A, "nobr": IN_NOBR, "button": IN_BUTTON, "form": IN_FORM}
NEVER_NESTED["select"] = IN_SELECT
LEAVES_FOREIGN = HEADINGS | _names(
    "b big blockquote body br center code dd div dl dt em embed head hr i img li listing menu meta"
    " nobr ol p pre ruby s small span strike strong sub sup table tt u ul var"
)
HTML_HOLDERS = _names("annotation-xml desc foreignobject mi mn mo ms mtext title")
OBSOLETE = {
    name: advice
    for names, advice in {
        "basefont big blink center font marquee multicol nobr spacer": "Use CSS.",
        "acronym": "Use <abbr>.",
        "applet noembed": "Use <object>.",
        "bgsound": "Use <audio>.",
        "dir": "Use <ul>.",
        "frame frameset noframes": "Use <iframe> and CSS.",
        "image": "Use <img>.",
        "isindex keygen menuitem nextid": "Remove it.",
        "listing plaintext xmp": "Use <pre>.",
        "param": "Use the data attribute of <object>.",
        "strike": "Use <del> or <s>.",
        "tt": "Use <code>, <kbd>, <samp> or CSS.",
    }.items()
    for name in names.split()
}

_GAINS = {
    **NEVER_NESTED,
    **dict.fromkeys(HEADINGS, HEADING),
    **dict.fromkeys(SECTIONS, SECTION),
    **dict.fromkeys(("dd", "dt"), IN_DEFINITION),
    "p": IN_P,
    "li": IN_LI,
    "ruby": IN_RUBY,
    "template": IN_TEMPLATE,
    "table": TABLE,
    "tr": ROW,
    "colgroup": COLUMNS,
}
_CONFLICTS = {
    **NEVER_NESTED,
    **dict.fromkeys(HEADINGS, HEADING),
    **dict.fromkeys(("dd", "dt"), IN_DEFINITION),
    **dict.fromkeys(("hr", "input"), IN_SELECT),
    **dict.fromkeys(RUBY_PARTS, IN_RUBY),
    **dict.fromkeys(("option", "optgroup"), OPTIONAL_END | IN_SELECT),
    "li": IN_LI,
}
_PARENTS = {"td": ROW, "th": ROW, "tr": SECTION, **dict.fromkeys(SECTIONS, TABLE)}
_INTRICATE = (VOID | RAW_TEXT | DOCUMENT_PARTS).union(
    OBSOLETE, _names("caption colgroup figcaption math svg")
)


class Rule(NamedTuple):
    """A start tag simply nests if `state & asks == wants`; its state is `state & keeps | gains`."""

    name: str
    end_tag: str
    asks: int
    wants: int
    keeps: int
    gains: int

    def with_care(self) -> Rule:
        """The rule for a tag that never simply nests."""
        return self._replace(wants=_NEVER)


def html_rule(name: str) -> Rule:
    return _RULES.get(name) or Rule(name, f"</{name}>", NO_TEXT | FOREIGN, 0, INHERITED, 0)


def xml_rule(name: str) -> Rule:
    rule = Rule(name, f"</{name}>", 0, 0, INHERITED, IN_TEMPLATE if name == "template" else 0)
    return rule.with_care() if name in OBSOLETE or name == "figcaption" else rule


def _rule(name: str) -> Rule:
    asks = NO_TEXT | FOREIGN | _CONFLICTS.get(name, 0) | (IN_P if name in ENDS_P else 0)
    keeps = INHERITED
    if name in _SPECIAL:
        keeps &= ~(IN_LI | IN_DEFINITION)
    if name in SCOPES:
        keeps &= ~(IN_P | IN_NOBR | IN_BUTTON | IN_SELECT | IN_RUBY | IN_STRAY_TABLE_PART)
    if name in _MARKERS:
        keeps &= ~IN_A
    if name in ("button", "select"):
        keeps &= ~IN_P
    if name == "template":
        keeps = 0
    gains = _GAINS.get(name, 0) | (OPTIONAL_END if name in _OPTIONAL_END else 0)
    rule = Rule(name, f"</{name}>", asks, _PARENTS.get(name, 0), keeps, gains)
    return rule.with_care() if name in _INTRICATE else rule


_RULES = {
    name: _rule(name) for name in _INTRICATE.union(ENDS_CHILDREN, _SPECIAL, _OPTIONAL_END, _GAINS)
}
