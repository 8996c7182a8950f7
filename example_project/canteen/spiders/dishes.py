from functools import cached_property
from importlib.resources import files

from scrapy_htmlq.induction import Watch, Wrapper
from scrapy_htmlq.spiders import SiteSpider


class DishesSpider(SiteSpider):
    """Reads every dish page with a learned wrapper: `scrapy crawl dishes -a start_urls=URL`.

    The pages are in site/dishes/, and docs/induction.md has the command that made the wrapper.
    """

    name = "dishes"

    @cached_property
    def watch(self):
        # Package data, so that it also loads from the zipped egg that Scrapyd runs.
        wrapper = Wrapper.load(files("canteen") / "dishes.json")
        return Watch(wrapper, self.crawler.stats, self.logger)

    def parse_page(self, response):
        if (dish := self.watch.extract(response)) is not None:
            yield {"url": response.url, **dish}

    def closed(self, reason):
        self.watch.close()
