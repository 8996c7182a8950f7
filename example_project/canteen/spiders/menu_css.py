from canteen.items import Line
from canteen.spiders import menu


class PlainCanteenSpider(menu.CanteenSpider):
    """The same menu in plain Scrapy, which also runs without the add-on, on lxml's tree."""

    name = "canteen_css"

    def parse_menu(self, response):
        for row in response.css("#canteen_day_1 tr.mensatype_rows"):
            yield Line(
                name=row.css("td.mensatype").xpath("normalize-space()").get(),
                meals=row.css("td.menu-title").xpath("normalize-space()").getall(),
            )
