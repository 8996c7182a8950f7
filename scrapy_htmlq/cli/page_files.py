"""A folder with one Markdown file for each page."""

from __future__ import annotations

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from scrapy_htmlq.cli.output import one_line

# A name that means the same on every file system, also on those that ignore case.
_PLAIN = re.compile(r"[a-z0-9_][a-z0-9_-]*(?:\.[a-z0-9_-]+)*")
_DEVICE = re.compile(r"(?:aux|con|nul|prn|(?:com|lpt)\d)(?:\.|$)", re.IGNORECASE)
_NOT_A_WORD = re.compile(r"[^\w-]+")
_MAX_NAME = 80  # bytes, well under the 255 that file systems allow
_MAX_FOLDERS = 8
_HASH_DIGITS = 20


def write_page(folder: Path, url: str, markdown: str, **facts: str | bool) -> Path:
    """Write a page's file, with its address and facts as front matter. It is never half there."""
    path = folder.joinpath(*file_name(url))
    path.parent.mkdir(parents=True, exist_ok=True)
    # A JSON string is one in YAML too.
    front = "".join(
        f"{name}: {one_line(json.dumps(value, ensure_ascii=False))}\n"
        for name, value in {"url": url, **facts}.items()
    )
    content = f"---\n{front}---\n\n{markdown}\n".encode(errors="replace")
    if path.is_file() and path.read_bytes() == content:  # its time stays, for those who sync it
        return path
    draft = path.with_name(f".{path.name}.tmp")
    draft.write_bytes(content)
    return draft.replace(path)


def remove_page(folder: Path, url: str) -> None:
    """Delete a page's file, and the folders that held nothing else."""
    steps = file_name(url)
    folder.joinpath(*steps).unlink(missing_ok=True)
    with suppress(OSError):
        while steps := steps[:-1]:
            folder.joinpath(*steps).rmdir()


def file_name(url: str) -> list[str]:
    """The steps to a URL's file, which depend on nothing else and are no other URL's.

    A plain URL is spelled out. Any other gets a likeness, and after a `~` its hash.
    """
    parts = urlsplit(url)
    host, (*folders, last) = parts.hostname or "", parts.path.split("/")[1:] or [""]
    top = _likeness(host.removesuffix(".md")) + ".md" * host.endswith(".md")  # no file is beside it
    site = [top, *["http"] * (parts.scheme == "http"), *filter(None, [parts.port])]
    names = [*map(_likeness, folders[:_MAX_FOLDERS]), _likeness(last or "index")]
    port = f":{parts.port}" if parts.port else ""
    spelled = "/".join([*names[:-1], names[-1] if last else ""])
    is_plain = url == f"{parts.scheme}://{top}{port}/{spelled}" and last != "index"
    if not (is_plain and all(map(_PLAIN.fullmatch, names))):
        digest = hashlib.sha256(url.encode(errors="backslashreplace")).hexdigest()
        names[-1] += f"~{digest[:_HASH_DIGITS]}"
    return ["+".join(map(str, site)), *names[:-1], f"{names[-1]}.md"]


def _likeness(step: str) -> str:
    """A harmless name. It never ends in `.md`, so no folder takes a file's."""
    is_harmless = _PLAIN.fullmatch(step.lower()) and not step.lower().endswith(".md")
    name = step if is_harmless else _NOT_A_WORD.sub("-", unquote(step)).strip("-")
    name = name.encode()[:_MAX_NAME].decode(errors="ignore")
    if len(name) < len(step):  # cut short, it may end otherwise
        name = name.replace(".", "-")
    return f"_{name}" if not name or _DEVICE.match(name) else name
