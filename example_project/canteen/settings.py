BOT_NAME = "canteen"
SPIDER_MODULES = ["canteen.spiders"]

# The one line: every HTML response gets the browser's tree.
ADDONS = {"scrapy_htmlq.Addon": 500}

ITEM_PIPELINES = {"canteen.pipelines.DayPipeline": 300}

ROBOTSTXT_OBEY = True
FEED_EXPORT_ENCODING = "utf-8"
LOG_LEVEL = "INFO"
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False
