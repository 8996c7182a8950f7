"""Data and programs that a checkout does not bring. A test skips without them, or fails in CI."""

import gzip
import os
import shutil
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED_DATA = Path(os.environ.get("HTMLQ_TEST_DATA") or ROOT.parent / "shared" / "data")


def missing(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def shared(name):
    """The path of a file or folder of the shared test data."""
    path = SHARED_DATA / name
    if not path.exists():
        missing(f"{path} is missing: set HTMLQ_TEST_DATA to the test data's folder")
    return path


def program(*names):
    """The path of the first of these programs that is on PATH."""
    for name in names:
        if path := shutil.which(name):
            return path
    return missing(f"{names[0]} is not on PATH")


@cache
def shared_pages():
    """The real pages, as {name: bytes}."""
    paths = sorted(shared("pages").glob("*.html.gz"))
    return {path.name.removesuffix(".gz"): gzip.decompress(path.read_bytes()) for path in paths}
