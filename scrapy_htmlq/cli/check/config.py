"""Options in a TOML file. They go through the parser of the command line, and so mean the same."""

from __future__ import annotations

import argparse
import json
import os
from pathlib import Path
from typing import Any, NoReturn

from scrapy_htmlq.cli.check.options import add_arguments
from scrapy_htmlq.cli.output import CommandError

_PROJECT_FILE = "pyproject.toml"
_TABLE = "tool", "scrapy-htmlq", "check"
_PATHS = ("baseline", "output", "report", "state")


class _Parser(argparse.ArgumentParser):
    """Raises its errors, so that they can name the file and the key."""

    def error(self, message: str) -> NoReturn:
        raise ValueError(message.split(": ", 1)[-1])

    def is_switch(self, name: str) -> bool:
        return f"--no-{name.replace('_', '-')}]" in self.format_usage()


def add_configured(arguments: argparse.Namespace) -> None:
    """The command line outranks the file, and adds to its lists."""
    path = Path(arguments.config) if arguments.config else _nearest_project_file()
    if path is None or not (table := _read(path, is_ours=bool(arguments.config))):
        return
    parser = _Parser(allow_abbrev=False)
    add_arguments(parser)
    defaults = vars(parser.parse_args([]))
    del defaults["config"]
    # What to check is replaced as a whole, and so is an output with its format.
    replaced = ["start"] if arguments.start else []
    if "output" in table and (arguments.output or arguments.format):
        replaced += "output", "format"
    for key, value in table.items():
        name = key.replace("-", "_")
        if parser.is_switch(name.removeprefix("no_")):
            name = name.removeprefix("no_")
        if name not in defaults or "_" in key:
            raise CommandError(f"{path}: unknown key {key!r}{_hint(key, defaults)}")
        if name in replaced:
            continue
        is_list = isinstance(defaults[name], list)
        try:
            if isinstance(value, bool) != parser.is_switch(name):
                must = "must" if parser.is_switch(name) else "cannot"
                raise ValueError(f"it {must} be true or false")
            parsed = getattr(parser.parse_args(_words(key, value, path.parent, is_list)), name)
        except ValueError as error:
            raise CommandError(f"{path}: {key}: {error}") from None
        if is_list:
            setattr(arguments, name, parsed + getattr(arguments, name))
        elif getattr(arguments, name) is None:
            setattr(arguments, name, parsed)


def _nearest_project_file() -> Path | None:
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / _PROJECT_FILE).is_file():
            return Path(os.path.relpath(folder / _PROJECT_FILE))
        if (folder / ".git").exists():
            break
    return None


def _read(path: Path, *, is_ours: bool) -> dict[str, Any]:
    data = path.read_bytes()
    if not is_ours and _TABLE[1].encode() not in data:
        return {}
    import tomllib

    try:
        table: Any = tomllib.loads(data.decode("utf-8-sig"))
    except ValueError as error:
        raise CommandError(f"{path}: not TOML: {error}") from None
    if "tool" in table or path.name == _PROJECT_FILE:
        for name in _TABLE:
            table = table.get(name, {})
            if not isinstance(table, dict):
                raise CommandError(f"{path}: {name} is not a table")
    return dict(table)


def _words(key: str, value: Any, folder: Path, is_list: bool) -> list[str]:
    """What one would type for a key."""
    if isinstance(value, bool):
        return [f"--{'' if value != key.startswith('no-') else 'no-'}{key.removeprefix('no-')}"]
    if key == "set" and isinstance(value, dict):
        value = [f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in value.items()]
    values = value if isinstance(value, list) and is_list else [value]
    if not all(type(each) in (str, int) for each in values):
        raise ValueError(f"it takes {'a list of strings' if is_list else 'one string'}")
    texts = list(map(str, values))
    if key == "start":
        return ["--", *(str(folder / t) if (folder / t).is_dir() else t for t in texts)]
    if key in _PATHS:
        texts = [text if text == "-" else str(folder / text) for text in texts]
    return [f"--{key}={text}" for text in texts]


def _hint(key: str, names: dict[str, Any]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(key, [name.replace("_", "-") for name in names], 1)
    return f"; is it {close[0]!r}?" if close else ""
