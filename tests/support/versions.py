"""For tests of what older versions of Scrapy do not have."""

from pathlib import Path

import pytest
import scrapy


def needs_scrapy(*version):
    """A mark that skips a test on versions before this one."""
    reason = f"needs Scrapy {'.'.join(map(str, version))}"
    return pytest.mark.skipif(scrapy.version_info < version, reason=reason)


def with_formats(feeds):
    """Only since 2.19 does Scrapy take the format of an entry in FEEDS from its name."""
    return {name: {"format": Path(name).suffix[1:]} | options for name, options in feeds.items()}
