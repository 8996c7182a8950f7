"""For tests of what older versions of Scrapy do not have."""

import pytest
import scrapy


def needs_scrapy(*version):
    """A mark that skips a test on versions before this one."""
    reason = f"needs Scrapy {'.'.join(map(str, version))}"
    return pytest.mark.skipif(scrapy.version_info < version, reason=reason)
