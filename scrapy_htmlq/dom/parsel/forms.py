"""Forms that own fields outside themselves.

`<table><form><tr><td><input>` leaves an empty form in the tree, yet a browser submits the input:
the parser ties a field to the last form whose end tag it has not met. A `form` attribute ties
one too. form2request and `FormRequest.from_response` look for fields below the lxml element, so
that element finds the others as well.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import turbohtml
from lxml import etree, html

_FIELD_TAGS = ("button", "input", "select", "textarea")
# Enough to pair a tag with its element, and not what a spider would change before it submits.
_TELLING_ATTRIBUTES = ("name", "id", "type")
# How form2request and Scrapy begin their searches for what to send and for what to click.
_SUBMITTING = ("descendant::textarea|", "descendant::input[re:test(")
# A fieldset does not disable what is in its first legend.
_IS_DISABLED = etree.XPath(
    "@disabled or ancestor-or-self::*[parent::fieldset/@disabled]"
    "[not(self::legend) or preceding-sibling::legend]"
)
_DISABLED_OPTIONS = etree.XPath(".//option[@disabled or parent::optgroup/@disabled]")


def tie_fields_to_forms(root: Any, source: str) -> None:
    owners = _Owners(source)
    # lxml keeps what is set on an element only while something refers to that element.
    root.tied_forms = list(root.iter("form"))
    for number, form in enumerate(root.tied_forms):
        form.owners, form.number = owners, number


class FormElement(html.FormElement):  # type: ignore[misc]
    """A form whose searches for fields find those that a browser would submit."""

    owners: _Owners | None = None
    number = -1

    def xpath(self, _path: str, **options: Any) -> Any:
        found = super().xpath(_path, **options)
        looks_below = isinstance(_path, str) and _path.startswith(("descendant::", ".//"))
        if self.owners is None or not looks_below or not isinstance(found, list):
            return found
        outside, disowned = self.owners.exceptions(self)
        stand_in = self.makeelement("form")
        stand_in.extend(map(deepcopy, outside))
        originals = dict(zip(stand_in, outside, strict=True))
        more = [originals[copy] for copy in stand_in.xpath(_path, **options) if copy in originals]
        found = [item for item in found if item not in disowned]
        if more:
            found = super().xpath("$found | $more", found=found, more=more)
        return list(_enabled(found)) if _path.startswith(_SUBMITTING) else found

    @property
    def inputs(self) -> Any:
        return _Inputs(self)


def _enabled(fields: list[Any]) -> Iterator[Any]:
    """The fields that a browser would send, each `select` without its disabled options."""
    for field in fields:
        if _IS_DISABLED(field):
            continue
        if field.tag == "select" and _DISABLED_OPTIONS(field):
            chosen = field.xpath("(.//option[@selected])[last()]")
            if not field.multiple and chosen and chosen[0] in _DISABLED_OPTIONS(field):
                continue
            field = deepcopy(field)
            for option in _DISABLED_OPTIONS(field):
                option.drop_tree()
        yield field


class _Inputs(html.InputGetter):  # type: ignore[misc]
    """A form's `inputs`, with the fields that it owns outside itself."""

    def __iter__(self) -> Iterator[Any]:
        yield from self.form.xpath(".//input | .//select | .//textarea")


class _Owners:
    """Which form owns which field, worked out when a form is first asked.

    Forms refer to this, so it knows them by number: a cycle would keep the document alive.
    """

    def __init__(self, source: str) -> None:
        self._source = source
        self._is_known = False
        self._outside: dict[int, list[Any]] = defaultdict(list)
        self._disowned: dict[int, set[Any]] = defaultdict(set)

    def exceptions(self, form: FormElement) -> tuple[list[Any], set[Any]]:
        """The fields outside the form that it owns, and those inside that it does not."""
        if not self._is_known:
            self._work_out(form.getroottree().getroot())
            self._is_known = True
        return self._outside[form.number], self._disowned[form.number]

    def _work_out(self, root: Any) -> None:
        by_id = {element.get("id"): element for element in reversed(root.xpath("//*[@id]"))}
        open_forms = _open_form_at_each_field(root, self._source)
        for field in root.iter(*_FIELD_TAGS):
            around = list(field.iterancestors("form"))
            if "form" in field.attrib:
                owner = by_id.get(field.get("form"))
            else:
                owner = open_forms.get(field, around[0] if around else None)
            if isinstance(owner, FormElement) and owner not in around:
                self._outside[owner.number].append(field)
            for form in around:
                if form is not owner:
                    self._disowned[form.number].add(field)


def _open_form_at_each_field(root: Any, source: str) -> dict[Any, Any]:
    """Follow the parser's "form element pointer" through the page's tags."""
    elements: dict[tuple[str | None, ...], deque[Any]] = defaultdict(deque)
    for element in root.iter("form", *_FIELD_TAGS):
        if next(element.iterancestors("template"), None) is None:
            elements[element.tag, *map(element.get, _TELLING_ATTRIBUTES)].append(element)

    owners = {}
    form = None
    for token in _tags_outside_templates(source):
        if token.type is turbohtml.TokenType.END_TAG:
            form = None if token.tag == "form" else form
        elif token.tag in _FIELD_TAGS or (token.tag == "form" and form is None):
            alike = elements[token.tag, *map(token.attr, _TELLING_ATTRIBUTES)]
            element = alike.popleft() if alike else None
            if token.tag == "form":
                form = element
            elif form is not None:
                owners[element] = form
    return owners


def _tags_outside_templates(source: str) -> Iterator[turbohtml.Token]:
    depth = 0
    for token in turbohtml.tokenize(source):
        if token.tag == "template":
            depth = depth + 1 if token.type is turbohtml.TokenType.START_TAG else max(depth - 1, 0)
        elif token.tag and not depth:
            yield token
