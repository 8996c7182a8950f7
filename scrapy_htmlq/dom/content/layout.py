"""What a browser shows of a tree, and in which boxes, when the page has no stylesheet.

The browser's own defaults apply, and the `style` attribute. Scripting counts as on.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import Literal, NamedTuple, Protocol

from turbohtml import CData, Element, Namespace, Node, Text

from scrapy_htmlq.dom.content.shadow import composed_children
from scrapy_htmlq.dom.content.style import declarations, script_tag

# An "atom" stands in a line as one piece, like an image. A "float" stands beside the line.
Box = Literal[
    "none", "inline", "atom", "float", "block", "paragraph", "break", "rows", "row", "cell"
]
Spaces = Literal["collapse", "keep", "keep-breaks"]


def _all(box: Box, names: str) -> dict[str, Box]:
    return dict.fromkeys(names.split(), box)


BOXES: dict[str, Box] = {
    **_all(
        "none",
        """area base basefont datalist head link meta noembed noframes noscript param rp script
        style template title""",
    ),
    **_all(
        "block",
        """address article aside blockquote body caption center dd details dialog dir div dl dt
        fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li
        listing main menu nav ol optgroup option plaintext pre search section summary table ul
        xmp""",
    ),
    **_all(
        "atom",
        """audio button canvas embed iframe img input marquee math meter object progress select
        svg textarea video""",
    ),
    **_all("rows", "tbody tfoot thead"),
    **_all("cell", "td th"),
    "tr": "row",
    "p": "paragraph",
    "br": "break",
}
_FOREIGN_BOXES: dict[str, Box] = {
    **_all("none", "annotation annotation-xml desc metadata script style title"),
    **_all("block", "foreignObject mi mn mo ms mtext text"),
}
_DISPLAYS: dict[str, Box] = {
    **_all("block", "-webkit-box block flex flow-root grid list-item table table-caption"),
    **_all("atom", "inline-block inline-flex inline-grid inline-table"),
    **_all("inline", "contents inline initial unset"),
    **_all("rows", "table-footer-group table-header-group table-row-group"),
    "table-row": "row",
    "table-cell": "cell",
    "none": "none",
}
_WHITE_SPACES: dict[str, Spaces] = {
    "normal": "collapse",
    "nowrap": "collapse",
    "pre": "keep",
    "pre-wrap": "keep",
    "break-spaces": "keep",
    "pre-line": "keep-breaks",
}
PREFORMATTED = ("listing", "plaintext", "pre", "xmp")
_KEEP_SPACES = frozenset((*PREFORMATTED, "script", "style", "textarea"))
_SETS_SPACES = ",".join((*PREFORMATTED, "[style*=white-space]"))
# What is inside these is for browsers that cannot show the element itself.
_REPLACED = frozenset("audio canvas iframe meter object progress textarea video".split())
_SHOWN_BY = {"audio": "controls", "dialog": "open"}
_ALIGNED = frozenset("embed iframe img object".split())
SPECIAL = frozenset(
    (
        *_KEEP_SPACES,
        *_REPLACED,
        *_SHOWN_BY,
        *_ALIGNED,
        "details",
        "input",
        "math",
        "nobr",
        "select",
        "svg",
    )
)
MARKED = "[hidden], [style], [popover], template"
SPACES = " \t\n\r"

# Matches every element that might do more than lend its text to the line.
NOT_PLAIN = (
    ":not(a,span,b,strong,i,em,small,font,time,code,sup,sub,u,s,abbr,label,img),"
    "[hidden],[style],[popover],[align]"
)


class Reader(Protocol):
    """Is told, in the page's order, of all that is shown."""

    wants_all: bool  # or else not inline elements, nor a block's edge that touches another's

    def open(self, box: Box, tag: str, element: Element) -> None: ...

    def close(self, box: Box, tag: str) -> None: ...

    def text(self, text: str) -> None:
        """Text in which any run of SPACES is one space, and may merge with its neighbour's."""

    def verbatim(self, text: str) -> None:
        """Text whose spaces and line breaks all count."""


class Context(NamedTuple):
    """What an element decides for its content."""

    spaces: Spaces = "collapse"
    is_visible: bool = True
    is_foreign: bool = False
    shows_text: bool = True  # SVG and MathML show text only in the elements meant for it
    stacks_children: bool = False  # each child of a flex or grid container is a block


PLAIN = Context()
_KEEPING = Context(spaces="keep")


class Layout:
    """The layout of what is inside a root, which itself counts as shown.

    In the PLAIN context, an element that is neither SPECIAL nor `unusual` has the box of its tag,
    and shows its children. That is most of them, so a walk asks `place` only about the others.
    """

    def __init__(self, root: Node, also: str = "") -> None:
        """What the selector `also` matches is unusual too. One search is quicker than two."""
        self.marked = marked = root.select(f"{MARKED}, {also}" if also else MARKED)
        has_template = any(one.tag == "template" for one in marked)
        self._composed = composed_children(root) if has_template else {}
        self.unusual: set[Node] = {*marked, *self._composed}
        self.context = _context_of(root)
        if isinstance(root, Element):
            self.children = _shown_children(root, root.tag, self._composed)
        else:
            self.children = iter([root] if isinstance(root, Text | CData) else root)

    def place(self, element: Element, outer: Context) -> tuple[Box, str, Context, Iterator[Node]]:
        """Its box, the tag that it acts as, and the context and nodes of its content.

        An invisible element has the tag "".
        """
        tag = element.tag
        box, inner = _lay_out(element, tag, outer)
        inside = iter(()) if tag in _REPLACED else _shown_children(element, tag, self._composed)
        if box != "none" and not inner.is_visible:  # but what is in it may show again
            box, tag = "inline", ""
        elif tag == "span" and box in ("inline", "atom"):
            tag = script_tag(element.attr("style") or "") or tag
        return box, tag, PLAIN if inner == PLAIN else inner, inside


def read(root: Node, reader: Reader, without: Collection[Node] = ()) -> None:
    """Tell `reader` what is shown inside `root`, which itself counts as shown.

    A space stands for each element in `without`.
    """
    layout = Layout(root)
    children, context, unusual = layout.children, layout.context, layout.unusual
    unusual.update(without)
    wants_all = reader.wants_all
    is_after_block = False
    stack: list[tuple[Iterator[Node], Context, Box, str]] = []
    while True:
        for node in children:
            if type(node) is not Element:
                if type(node) is Text or type(node) is CData:
                    text = node.data
                    if not (is_after_block and context is PLAIN and not text.strip(SPACES)):
                        if context is PLAIN:
                            reader.text(text)
                        else:
                            _read_text(text, context, reader)
                        is_after_block = False
                continue
            tag = node.tag
            if context is PLAIN and tag not in SPECIAL and node not in unusual:
                box, inner, inside = BOXES.get(tag, "inline"), context, iter(node)
            elif node in without:
                reader.text(" ")
                continue
            else:
                box, tag, inner, inside = layout.place(node, context)
            if box == "none":
                continue
            if wants_all or not (box == "inline" or (is_after_block and box == "block")):
                reader.open(box, tag, node)
                is_after_block = box == "block"
            stack.append((children, context, box, tag))
            children, context = inside, inner
            break
        else:
            if not stack:
                return
            children, context, box, tag = stack.pop()
            if wants_all or not (box == "inline" or (is_after_block and box == "block")):
                reader.close(box, tag)
                is_after_block = box == "block" or box == "paragraph"


def takes_room(element: Element) -> bool:
    """Whether an element has a box where its parent does, be it an invisible one."""
    return _lay_out(element, element.tag, PLAIN)[0] != "none"


def shows_content(element: Element) -> bool:
    """Whether what is inside an element shows where its parent does."""
    box, context = _lay_out(element, element.tag, PLAIN)
    return box != "none" and context.is_visible and element.tag not in _REPLACED


def keeps_spaces(element: Element) -> bool:
    """Whether its own tag or style keeps the spaces and line breaks in an element."""
    return _lay_out(element, element.tag, PLAIN)[1].spaces == "keep"


def _read_text(text: str, context: Context, reader: Reader) -> None:
    if not (context.is_visible and context.shows_text):
        return
    if context.spaces == "keep":
        reader.verbatim(text)
    else:
        lines = text.split("\n") if context.spaces == "keep-breaks" else [text]
        for number, line in enumerate(lines):
            if number:
                reader.verbatim("\n")
            reader.text(line)


def _shown_children(
    element: Element, tag: str, composed: dict[Element, list[Node]]
) -> Iterator[Node]:
    shown: Iterable[Node] = composed.get(element, element)
    if tag == "select":
        shown = element.iter_elements("option")
    elif tag == "details" and element.attr("open") is None:
        shown = [child for child in element if getattr(child, "tag", "") == "summary"][:1]
    return iter(shown)


def _context_of(root: Node) -> Context:
    element = root if isinstance(root, Element) else root.parent
    if not isinstance(element, Element):
        return PLAIN
    above = element.closest(_SETS_SPACES)
    is_html = element.namespace is Namespace.HTML
    if above is None and is_html and element.tag not in SPECIAL and not element.attr("style"):
        return PLAIN
    spaces = "collapse" if above is None else _lay_out(above, above.tag, PLAIN)[1].spaces
    outer = Context(spaces, is_foreign=not is_html)
    context = _lay_out(element, element.tag, outer)[1]._replace(is_visible=True, shows_text=True)
    return PLAIN if context == PLAIN else context


def _lay_out(element: Element, tag: str, outer: Context) -> tuple[Box, Context]:
    """An element's box, and the context of its content."""
    context = outer._replace(stacks_children=False) if outer.stacks_children else outer
    if outer.is_foreign:
        box = _FOREIGN_BOXES.get(tag, "inline")
        if box == "block":
            context = context._replace(shows_text=True, is_foreign=tag != "foreignObject")
    else:
        box = BOXES.get(tag, "inline")
        if tag in SPECIAL:
            box, context = _by_kind(element, tag, box, context)
    default = box
    attribute = element.attr
    if attribute("hidden") is not None or attribute("popover") is not None:
        box = "none"
    if style := attribute("style"):
        box, context = _by_style(declarations(style), box, default, context)
    if tag == "body" or tag == "html":  # a page hides these only until its scripts have run
        return "block", context._replace(is_visible=True)
    if outer.stacks_children and box in ("inline", "atom"):
        box = "block"
    return box, context


def _by_kind(element: Element, tag: str, box: Box, context: Context) -> tuple[Box, Context]:
    if tag in _KEEP_SPACES:
        context = _KEEPING if context is PLAIN else context._replace(spaces="keep")
    elif tag in ("nobr", "select"):
        context = context._replace(spaces="collapse")
    elif tag in ("svg", "math"):
        context = Context(is_visible=context.is_visible, is_foreign=True, shows_text=False)
    elif tag in _ALIGNED and (element.attr("align") or "").lower() in ("left", "right"):
        box = "float"
    elif (tag in _SHOWN_BY and element.attr(_SHOWN_BY[tag]) is None) or (
        tag == "input" and (element.attr("type") or "").lower() == "hidden"
    ):
        box = "none"
    return box, context


def _by_style(
    style: dict[str, str], box: Box, default: Box, context: Context
) -> tuple[Box, Context]:
    if not style or default == "none":
        return box, context
    display = style.get("display", "")
    if display in _DISPLAYS:
        box = _DISPLAYS[display]
        keeps_its_kind = default in ("paragraph", "break") or (default, box) == ("atom", "inline")
        if box != "none" and keeps_its_kind:
            box = default
    is_beside = style.get("float") in ("left", "right")
    is_beside = is_beside or style.get("position") in ("absolute", "fixed")
    if is_beside and box not in ("none", "paragraph", "break"):
        box = "float"
    visibility = style.get("visibility")
    return box, context._replace(
        spaces=_WHITE_SPACES.get(style.get("white-space", ""), context.spaces),
        is_visible=visibility == "visible"
        or (context.is_visible and visibility not in ("hidden", "collapse")),
        stacks_children=display.endswith(("flex", "grid")),
    )
