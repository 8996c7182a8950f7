"""Spiders and sites that are drawn from a seed, to be run with and without the ledger."""

import json
import random
from collections import Counter

from scrapy import FormRequest, Request, Spider

from tests.support.site import Reply, redirect

DEPTH = 3


class Tagging:
    """A project's spider middleware, which changes and drops what passes it."""

    async def process_spider_output(self, response, result):
        async for output in result:
            if isinstance(output, Request):
                output.headers["X-Seen-By"] = "middleware"
                if "dropped" in output.url:
                    continue
            yield output


def serve(handler):
    """Every answer differs from every other, so nothing on this site looks like an outage."""
    visit = handler.visit
    path = visit.path[visit.path.find("/", 8) :] if visit.path.startswith("http") else visit.path
    kind, _, rest = path[1:].partition("/")
    if kind.isdigit() and kind.startswith("3"):
        return redirect(f"/moved/{kind}/{rest}", int(kind))
    body = json.dumps([visit.method, path, visit.body.decode()])
    return Reply(body, int(kind) if kind.isdigit() else 200, "application/json")


def requests_seen(site):
    names = ("X-Own", "X-Seen-By", "Proxy-Authorization", "Content-Type", "Cookie", "Referer")
    return Counter(
        (visit.method, visit.path, visit.body, *(visit.headers[name] for name in names))
        for visit in site.visits
        if not visit.headers["X-Extra"]
    )


class Extras:
    """Names the requests that the ledger makes for no callback."""

    def process_request(self, request):
        if "htmlq_role" in request.meta:
            request.headers["X-Extra"] = request.meta["htmlq_role"]


class Drawn(Spider):
    """What a page yields depends on its name alone, so no order of requests changes the items."""

    name = "drawn"
    allowed_domains = ["127.0.0.1", "proxied.test"]
    custom_settings = {"SPIDER_MIDDLEWARES": {Tagging: 500}, "DOWNLOADER_MIDDLEWARES": {Extras: 1}}

    async def start(self):
        yield {"name": "from start"}
        for _ in range(2):
            yield Request(f"{self.url}start", self.leaf, dont_filter=True, cb_kwargs={"name": "s"})
        for request in self.pair("start"):
            yield request
        for number in range(3):
            yield self.branch(str(number))

    def branch(self, name):
        return Request(f"{self.url}page/{name}", self.page, cb_kwargs={"name": name})

    def page(self, response, name):
        yield from self.leaf(response, name)
        chance = random.Random(f"{self.seed} {name}")
        ways = sorted(way for way in dir(self) if way.startswith("way_"))
        for number in range(chance.randint(2, 4)):
            yield from getattr(self, chance.choice(ways))(f"{name}.{number}", chance)
        for number in range(2 * (name.count("-") < DEPTH - 1)):
            yield self.branch(f"{name}-{number}")

    def leaf(self, response, name, **given):
        meta = {key: repr(value) for key, value in response.meta.items() if "latency" not in key}
        item = {"name": name, "given": repr(given), "meta": meta, "text": response.text}
        yield item | {"status": response.status, "priority": response.request.priority}

    def failed(self, failure):
        name = failure.request.cb_kwargs["name"]
        yield {"name": name, "failed": failure.type.__name__}
        yield self.to_leaf(f"instead/{name}", name)

    def to_leaf(self, path, name, **options):
        return Request(f"{self.url}{path}", self.leaf, cb_kwargs={"name": name}, **options)

    def pair(self, name):
        item = {"name": name, "parts": []}
        for part in "ab":
            yield Request(f"{self.url}part/{name}/{part}", self.part, cb_kwargs={"item": item})

    def part(self, response, item):
        item["parts"].append(response.text)
        if len(item["parts"]) == 2:
            yield item | {"parts": sorted(item["parts"])}

    def way_pair(self, name, chance):
        yield from self.pair(name)

    def way_duplicates(self, name, chance):
        yield from (self.to_leaf(f"twice/{name}?a=1&b=2", name) for _ in "12")
        yield self.to_leaf(f"twice/{name}?b=2&a=1#part", "a duplicate")

    def way_unfiltered(self, name, chance):
        yield from (self.to_leaf(f"again/{name}", name, dont_filter=True) for _ in "12")

    def way_data(self, name, chance):
        meta = {"tags": [name, {"n": (1, b"\xff")}], "cookiejar": name}
        options = {"headers": {"X-Own": ["1", "é"]}, "cookies": {"c": name}, "meta": meta}
        yield self.to_leaf(f"data/{name}", name, priority=chance.randint(-3, 3), **options)

    def way_lambda(self, name, chance):
        yield Request(f"{self.url}lambda/{name}", lambda response: self.leaf(response, name, by=1))

    def way_form(self, name, chance):
        url, arguments = f"{self.url}form/{name}", {"name": name}
        yield FormRequest(url, self.leaf, formdata={"q": name}, cb_kwargs=arguments)

    def way_redirect(self, name, chance):
        method = chance.choice(["GET", "HEAD", "POST", "PUT"])
        status, body = chance.choice([301, 302, 303, 307, 308]), name * (method[0] == "P")
        yield self.to_leaf(f"{status}/{name}", name, method=method, body=body)

    def way_handled_status(self, name, chance):
        yield self.to_leaf(f"418/{name}", name, meta={"handle_httpstatus_list": [418]})

    def way_errback(self, name, chance):
        yield self.to_leaf(f"404/{name}", name, errback=self.failed)

    def way_proxy(self, name, chance):
        meta = {"proxy": self.url.replace("//", "//me:secret@").rstrip("/")}
        yield Request(f"http://proxied.test/{name}", self.leaf, cb_kwargs={"name": name}, meta=meta)

    def way_data_url(self, name, chance):
        options = {"cb_kwargs": {"name": name}, "meta": {"allow_offsite": True}}
        yield Request(f"data:text/plain,{name}", self.leaf, **options)

    def way_held_back(self, name, chance):
        yield self.to_leaf(f"dropped/{name}", name)
        yield Request(f"http://offsite.test/{name}", self.leaf, cb_kwargs={"name": name})
