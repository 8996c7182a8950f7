"""A folder's `_redirects` file, which Netlify, Cloudflare Pages and GitLab Pages read."""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import unquote

FILE_NAME = "_redirects"
REWRITE = 200
"""The status of a rule that serves another file in place."""

_RULE = re.compile(r"\s*(/\S*)\s+((?:/|https?://)\S*)(?:\s+(\d{3})!?)?\s*(?:#.*)?")
_PLACEHOLDER = re.compile(r":([A-Za-z]\w*)")
_DEFAULT_STATUS = 301


class Rule(NamedTuple):
    """Paths, in steps that may be `:name`, and where they lead."""

    steps: list[str]
    target: str
    status: int

    def target_of(self, steps: list[str]) -> str | None:
        """None unless the rule is for the path that has these steps."""
        own, values = self.steps, {}
        if own[-1].endswith("*"):
            own, start, rest = own[:-1], own[-1][:-1], "/".join(steps[len(own) - 1 :])
            if not rest.startswith(start) or len(steps) < len(own):
                return None
            values["splat"] = rest.removeprefix(start)
        elif len(_unslashed(steps)) != len(own):
            return None
        for wanted, step in zip(own, steps, strict=False):
            if wanted.startswith(":"):
                values[wanted[1:]] = step
            elif unquote(wanted) != unquote(step):
                return None
        return _PLACEHOLDER.sub(lambda name: values.get(name[1], name[0]), self.target)


class Redirects:
    """Rules with conditions, such as a country or a query, hold for some visitors and not here."""

    def __init__(self, text: str) -> None:
        self._rules = [
            Rule(_unslashed(rule[1].split("/")), rule[2], int(rule[3] or _DEFAULT_STATUS))
            for rule in filter(None, map(_RULE.fullmatch, text.splitlines()))
            # One page for every path is how a site says "not found", and would hide each typo.
            if rule[1] != "/*" or ":splat" in rule[2]
        ]

    def first_for(self, path: str) -> tuple[str, int] | None:
        """The target as written, and the status."""
        steps = path.split("/")
        for rule in self._rules:
            if target := rule.target_of(steps):
                return target, rule.status
        return None


def _unslashed(steps: list[str]) -> list[str]:
    return steps if steps[-1] else steps[:-1]
