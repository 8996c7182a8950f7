"""Making a file outlast a power cut."""

import os
from contextlib import suppress
from pathlib import Path


def force_to_disk(path: Path) -> None:
    """Call it before the crawl's state says that the file is written."""
    _sync(path)
    with suppress(OSError):  # Windows and some network file systems have no way for a folder
        _sync(path.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
