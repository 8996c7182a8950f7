"""Wrappers as JSON. People edit these files, so every mistake is named with its place."""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from scrapy_htmlq.dom import parse
from scrapy_htmlq.dom.xpath import parser as xpath_parser
from scrapy_htmlq.dom.xpath.syntax import Call, Path, Variable, walk
from scrapy_htmlq.induction.errors import WrapperError
from scrapy_htmlq.induction.wrappers.number_forms import DECIMAL_MARKS, JSON_NUMBER, is_form
from scrapy_htmlq.induction.wrappers.reading import JsonStep
from scrapy_htmlq.induction.wrappers.rows import ROW_KINDS
from scrapy_htmlq.induction.wrappers.rules import Field, Rule, Unclosed
from scrapy_htmlq.induction.wrappers.shapes import SHAPES
from scrapy_htmlq.induction.wrappers.trim import CASES, LONGEST_MASK, WHOLE, Trim

FORMAT = 4  # each earlier format is a part of it

# The fields, the template's marks, and its unclosed items.
Parts = tuple[dict[str, Field], tuple[str, ...], Unclosed | None]

_TRIM_DEFAULTS = asdict(WHOLE)
_OPTIONS = {"rows": str, "column": str, "outside": bool, "spaced": bool}
_TRIM_KEYS = {key: type(default) for key, default in _TRIM_DEFAULTS.items()}
_RULE_KEYS = {"xpath": str, "json": list, **_OPTIONS, **_TRIM_KEYS}
_FIELD_KEYS = {"rules": list, "fields": dict, "item": dict, "repeated": bool, "required": bool}
_FIELD_KEYS |= {"shapes": list, "moved": list, "skip_struck": bool, "hit_rate": float}
_TOP_KEYS = {"format": int, "fields": dict, "template": list, "unclosed": dict}
_UNCLOSED_KEYS = {"xpath": str, "levels": int}
_KINDS = {str: "a string", list: "a list", dict: "an object", bool: "true or false"}
_KINDS |= {float: "a number", int: "a whole number"}
# XPath 1.0's own. The extensions take regular expressions, which a page could stall.
_FUNCTIONS = {
    name: arguments
    for names, arguments in {
        "false last position true": (0,),
        "local-name name namespace-uri normalize-space number string string-length": (0, 1),
        "boolean ceiling count floor id lang not round sum": (1,),
        "contains starts-with substring-after substring-before": (2,),
        "substring": (2, 3),
        "translate": (3,),
        "concat": tuple(range(2, 256)),
    }.items()
    for name in names.split()
}
_MOST_LEVELS = 100
_NOT_ASCII = re.compile(r"[^\n -~]")


def dumps(fields: Mapping[str, Field], template: tuple[str, ...], unclosed: Unclosed | None) -> str:
    listed = {name: _field_data(field) for name, field in fields.items()}
    data = {"format": FORMAT, "fields": listed, "template": template}
    data |= {"unclosed": unclosed._asdict()} if unclosed else {}
    text = json.dumps(data, indent=2, ensure_ascii=False) + "\n"
    # Letters stay readable; what an editor would not show is spelled out.
    return _NOT_ASCII.sub(lambda c: c[0] if c[0].isprintable() else json.dumps(c[0])[1:-1], text)


def _field_data(field: Field) -> dict[str, Any]:
    data = {
        "repeated": field.repeated and not (field.fields or field.item),
        "rules": [_rule_data(rule) for rule in field.rules],
        "fields": {name: _field_data(inner) for name, inner in (field.fields or {}).items()},
        "item": field.item and _field_data(field.item),
        "shapes": field.shapes,
        "moved": field.moved,
        "required": field.required,
        "skip_struck": field.skip_struck,
    }
    rate = {} if field.hit_rate is None else {"hit_rate": field.hit_rate}
    return {key: value for key, value in data.items() if value or key == "rules"} | rate


def _rule_data(rule: Rule) -> dict[str, Any]:
    data: dict[str, Any] = {"xpath": rule.xpath}
    if rule.json:
        data["json"] = [dict(step) if isinstance(step, tuple) else step for step in rule.json]
    data |= {key: value for key in _OPTIONS if (value := getattr(rule, key))}
    return data | {k: value for k, value in asdict(rule.trim).items() if value != _TRIM_DEFAULTS[k]}


def loads(source: str | bytes) -> Parts:
    try:
        source = source.removeprefix("\ufeff") if isinstance(source, str) else source
        return _wrapper(json.loads(source, object_pairs_hook=_without_repeats))
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise WrapperError(f"not valid JSON at {place}: {error.msg}") from None
    except UnicodeDecodeError:
        raise WrapperError("not valid JSON: save it as UTF-8") from None
    except RecursionError:
        raise WrapperError("nested too deeply") from None
    except WrapperError:
        raise
    except ValueError:
        raise WrapperError("not valid JSON: a number is too long") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = {}
    for key, value in pairs:
        if key in result:
            raise WrapperError(f"the key {key!r} stands twice in one object")
        result[key] = value
    return result


def _wrapper(data: Any) -> Parts:
    version = data.get("format") if isinstance(data, dict) else None
    if type(version) is not int or version < 1:
        raise WrapperError(f'not a wrapper: it needs "format": {FORMAT}')
    if version > FORMAT:
        problem = f"format {version} is newer than this release reads ({FORMAT})"
        raise WrapperError(f"{problem}: upgrade scrapy-htmlq")
    _check_object(data, _TOP_KEYS, "fields", "the wrapper")
    fields, marks = _fields(data["fields"], "fields"), _xpaths(data.get("template", []), "template")
    return fields, marks, _unclosed(data["unclosed"]) if "unclosed" in data else None


def _unclosed(data: Any) -> Unclosed:
    _check_object(data, _UNCLOSED_KEYS, "xpath", "unclosed")
    if not 1 <= (levels := data.get("levels", 1)) <= _MOST_LEVELS:
        raise WrapperError(f"unclosed.levels must be between 1 and {_MOST_LEVELS}")
    return Unclosed(_xpath(data["xpath"], "unclosed.xpath"), levels)


def _fields(data: dict[str, Any], place: str) -> dict[str, Field]:
    return {name: _field(field, f"{place}.{name}") for name, field in data.items()}


def _field(data: Any, place: str) -> Field:
    _check_object(data, _FIELD_KEYS, "rules", place)
    rate = data.get("hit_rate")
    if rate is not None and not 0 <= rate <= 1:
        raise WrapperError(f"{place}.hit_rate must be between 0 and 1")
    rules = tuple(_rule(rule, f"{place}.rules[{n}]") for n, rule in enumerate(data["rules"]))
    shapes, moved = tuple(data.get("shapes", ())), _xpaths(data.get("moved", []), f"{place}.moved")
    if any(shape not in SHAPES for shape in shapes):
        raise WrapperError(f"{place}.shapes must be among {SHAPES}")
    field = Field(rules, True, hit_rate=rate, required=data.get("required", False))
    if "fields" not in data and "item" not in data:
        if any(rule.rows for rule in rules):
            raise WrapperError(f"{place} has a rule with 'rows', so it needs 'fields' or 'item'")
        switches = {key: data.get(key, False) for key in ("repeated", "skip_struck")}
        return replace(field, shapes=shapes, moved=moved, **switches)
    if any(r not in (Rule(r.xpath, r.json), Rule(r.xpath, rows=r.rows)) for r in rules):
        keys = "'xpath', and 'json' or 'rows'"
        raise WrapperError(f"{place}.rules select rows, so they take only {keys}")
    if "item" in data and "fields" in data:
        raise WrapperError(f"{place} cannot have both 'fields' and 'item'")
    if "item" in data:
        return replace(field, item=_field(data["item"], f"{place}.item"))
    if not data["fields"]:
        raise WrapperError(f"{place}.fields is empty")
    return replace(field, fields=_fields(data["fields"], f"{place}.fields"))


def _rule(data: Any, place: str) -> Rule:
    _check_object(data, _RULE_KEYS, "xpath", place)
    trim = Trim(**{key: value for key, value in data.items() if key in _TRIM_DEFAULTS})
    if trim.number and not is_form(trim.number):
        raise WrapperError(f"{place}.number must be a form such as '0.00' or '0[.00]', or 'json'")
    if trim.decimal not in DECIMAL_MARKS:
        raise WrapperError(f"{place}.decimal must be one of {DECIMAL_MARKS}")
    if trim.case and trim.case not in CASES:
        raise WrapperError(f"{place}.case must be one of {tuple(CASES)}")
    if data.get("rows", ROW_KINDS[0]) not in ROW_KINDS:
        raise WrapperError(f"{place}.rows must be one of {ROW_KINDS}")
    if trim.part < 0:
        raise WrapperError(f"{place}.part counts from 1")
    if len(trim.like) > LONGEST_MASK:
        raise WrapperError(f"{place}.like is longer than {LONGEST_MASK} characters")
    if trim.number and trim.url:
        raise WrapperError(f"{place} cannot be both a 'number' and a 'url'")
    if trim.keep_text and trim.number == JSON_NUMBER:
        raise WrapperError(f"{place} cannot both be a JSON number and 'keep_text'")
    path = tuple(_json_step(step, f"{place}.json") for step in data.get("json", []))
    options = {key: data[key] for key in _OPTIONS if key in data}
    return Rule(_xpath(data["xpath"], f"{place}.xpath"), path, trim=trim, **options)


def _json_step(step: Any, place: str) -> JsonStep:
    if isinstance(step, str) or type(step) is int:
        return step
    if isinstance(step, dict) and all(isinstance(value, str) for value in step.values()):
        return tuple(step.items())
    raise WrapperError(f"{place} holds {step!r}, which is no key, index or object of strings")


def _xpaths(texts: list[Any], place: str) -> tuple[str, ...]:
    return tuple(_xpath(text, f"{place}[{index}]") for index, text in enumerate(texts))


def _xpath(text: Any, place: str) -> str:
    if not isinstance(text, str):
        raise WrapperError(f"{place} must be a string")
    try:
        for part in walk(xpath_parser.parse(text)):
            if problem := _beyond_xpath_1(part):
                raise WrapperError(f"{place} uses {problem}; a wrapper takes plain XPath 1.0")
        parse("").xpath(text)
    except WrapperError:
        raise
    except (xpath_parser.Unparsed, ValueError):
        raise WrapperError(f"{place} is not valid XPath: {text}") from None
    return text


def _beyond_xpath_1(part: object) -> str | None:
    match part:
        case Call(name) if name not in _FUNCTIONS:
            return f"{name}()"
        case Call(name, arguments) if len(arguments) not in _FUNCTIONS[name]:
            return f"{name}() with {len(arguments)} argument(s)"
        case Variable():
            return str(part)
        case Path(_, steps):
            return next((step.test for step in steps if ":" in step.test), None)
    return None


def _check_object(data: Any, keys: Mapping[str, type], required: str, place: str) -> None:
    if not isinstance(data, dict):
        raise WrapperError(f"{place} must be an object with {required!r}")
    for key, value in data.items():
        if key not in keys:
            near = difflib.get_close_matches(key, keys, 1)
            hint = f"did you mean {near[0]!r}?" if near else f"it takes {', '.join(keys)}"
            raise WrapperError(f"{place} has the unknown key {key!r}; {hint}")
        if type(value) is not keys[key] and (keys[key], type(value)) != (float, int):
            raise WrapperError(f"{key!r} of {place} must be {_KINDS[keys[key]]}")
    if required not in data:
        raise WrapperError(f"{place} lacks {required!r}")
