from canteen.items import Line
from scrapy_htmlq import current_response, document


class DayPipeline:
    """Dates each line from the page that it came from, through the Node API."""

    def process_item(self, item):
        response = current_response()
        if isinstance(item, Line) and response is not None:
            day = document(response).select_first("#canteen_day_1 time")
            item.day = day.attr("datetime") if day else None
        return item
