"""Un-applying a site's template. This package never imports Scrapy."""

from scrapy_htmlq.induction.errors import ExampleError, WrapperError
from scrapy_htmlq.induction.learning.learn import learn
from scrapy_htmlq.induction.untemplating.untemplate import untemplate
from scrapy_htmlq.induction.untemplating.xpathify import xpathify
from scrapy_htmlq.induction.wrappers.watch import Watch
from scrapy_htmlq.induction.wrappers.wrapper import Wrapper

__all__ = ["ExampleError", "Watch", "Wrapper", "WrapperError", "learn", "untemplate", "xpathify"]
