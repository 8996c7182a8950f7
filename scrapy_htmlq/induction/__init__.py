"""Un-applying a site's template. This package never imports Scrapy."""

from scrapy_htmlq.induction.errors import ExampleError, WrapperError
from scrapy_htmlq.induction.learning import learn
from scrapy_htmlq.induction.untemplating import untemplate
from scrapy_htmlq.induction.watching import Watch
from scrapy_htmlq.induction.wrapper import Wrapper
from scrapy_htmlq.induction.xpathifying import xpathify

__all__ = ["ExampleError", "Watch", "Wrapper", "WrapperError", "learn", "untemplate", "xpathify"]
