"""Making a file outlast a power cut."""

import os
import sys
from contextlib import suppress
from pathlib import Path


def force_to_disk(path: Path) -> None:
    """Call it before the crawl's state says that the file is written."""
    _sync_path(path)
    with suppress(OSError):  # Windows and some network file systems have no way for a folder
        _sync_path(path.parent)


def sync(descriptor: int) -> None:
    """On macOS, fsync leaves the data in the drive's cache."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # not every file system has it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def _sync_path(path: Path) -> None:
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)
