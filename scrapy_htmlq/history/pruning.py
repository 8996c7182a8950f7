"""The archive in JOBDIR. Each round has a folder there, which needs no other."""

from __future__ import annotations

import shutil
from contextlib import suppress
from pathlib import Path

FOLDER = "archive"
_PREFIX = "round-"


def folder_of(jobdir: Path, number: int) -> Path:
    with suppress(OSError):  # the writer says why
        (jobdir / FOLDER).mkdir(0o700, parents=True, exist_ok=True)  # as private as the state
    return jobdir / FOLDER / f"{_PREFIX}{number}"


def prune(jobdir: Path, number: int, *, is_whole: bool, keeps_last: bool = False) -> None:
    """Delete the other rounds' folders. Until this one is whole, a larger one stays."""
    own = folder_of(jobdir, number)
    others = [path for path in own.parent.glob(f"{_PREFIX}*") if path != own]
    last = folder_of(jobdir, number - 1) if keeps_last else None  # it has the freshest copies
    others.sort(key=_size_of)
    if others and not is_whole and _size_of(others[-1]) >= _size_of(own):
        others.pop()
    for folder in set(others) - {last}:
        shutil.rmtree(folder, ignore_errors=True)  # another worker may be at it too


def _size_of(folder: Path) -> int:
    try:
        return sum(path.stat().st_size for path in folder.iterdir())
    except OSError:
        return 0
