"""Checkboxes, real or drawn, as a task list writes them."""

from __future__ import annotations

from turbohtml import Element

TICKED, UNTICKED = "[x]", "[ ]"
# ARIA's, Confluence's and Notion's.
DRAWN_TICK = "[aria-checked], ul.inline-task-list > li, div.checkbox"
_ON = "[role=checkbox][aria-checked=true], .inline-task-list > .checked, .checkbox-on"
_OFF = "[role=checkbox][aria-checked=false], .inline-task-list > li, .checkbox-off"
_REAL = "input[type=checkbox i]"


def tick_of(element: Element) -> str:
    """Nothing for what is no checkbox, or only draws the real one in or after it."""
    if element.matches(_REAL):
        return UNTICKED if element.attr("checked") is None else TICKED
    if not element.matches(DRAWN_TICK) or element.select_one(f":scope > {_REAL}"):
        return ""
    beside = (one for one in element.next_siblings if isinstance(one, Element) or one.text.strip())
    if isinstance(after := next(beside, None), Element) and after.matches(_REAL):
        return ""
    return TICKED if element.matches(_ON) else UNTICKED if element.matches(_OFF) else ""
