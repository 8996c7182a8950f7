"""What every process of `processes.py` starts with. None of it installs a reactor."""

import gc
import sys
from contextlib import suppress
from importlib import import_module

import scrapy
from scrapy.settings import default_settings

_MODULES = [
    *("pytest", "scrapy.cmdline", "scrapy.crawler", "scrapy.commands.crawl", "redis"),
    *("twisted.internet.asyncioreactor", "scrapy.core.engine", "scrapy.resolver"),
    *("scrapy_htmlq.check.spider", "scrapy_htmlq.crawl.components"),
    *("scrapy_htmlq.plugin.link_extractor", "scrapy_htmlq.ledger.store.redis"),
    *("scrapy_poet.commands", "scrapy.commands.check", "scrapy.commands.shell"),
    *("tests.spiders.faults", "tests.support.crawl"),
]
for _name in ("DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES", "EXTENSIONS"):
    _MODULES += (path.rpartition(".")[0] for path in getattr(default_settings, f"{_name}_BASE"))
for _name in ("DOWNLOAD_HANDLERS", "FEED_STORAGES", "FEED_EXPORTERS"):
    _paths = getattr(default_settings, f"{_name}_BASE").values()
    _MODULES += (path.rpartition(".")[0] for path in _paths)
if scrapy.version_info < (2, 15):  # some of its components import the reactor
    _MODULES = ["pytest", "scrapy.cmdline", "scrapy.crawler"]

for _module in _MODULES:
    with suppress(ImportError):  # an older Scrapy lacks some
        import_module(_module)
# Hundreds of crawls would each wait five seconds for a second look. tests/download has a clock.
if health := sys.modules.get("scrapy_htmlq.download.health"):
    health.SECOND_LOOK_SECONDS = 0.1

assert "twisted.internet.reactor" not in sys.modules
gc.freeze()
gc.set_threshold(20_000)
