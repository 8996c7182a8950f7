"""Traps end soon, and real sites are never cut."""

import random
import re
import string
import uuid
from collections import Counter, deque
from datetime import date, timedelta
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from scrapy_htmlq import parse
from scrapy_htmlq.spiders.links.extraction import page_links
from scrapy_htmlq.spiders.links.traps import LISTED_CUTS, Traps, limit_passed
from scrapy_htmlq.spiders.queue.store import Job
from scrapy_htmlq.spiders.settings import Limits
from tests.spiders.faults import Pages, findings_of, links, pages_of
from tests.support.crawl import crawl
from tests.support.site import Site

ORIGIN = "http://site.test"
MONTHS = "January February March April May June July August September October November December"
SECTIONS = "news about shop help blog jobs press legal".split()
CHANCE = random.Random(1)


class Following(Pages):
    name = "following"

    def parse_page(self, response):
        yield {"page": response.url}
        yield from response.follow_all(css="a")


def walk(serve, start, most, limits=Limits()):  # noqa: B008
    """How many pages a crawl requests, and how many URLs it cuts. A real one takes far longer."""
    traps = Traps(limits, SimpleNamespace())
    queue, seen = deque([Job("", ORIGIN + start, "site.test")]), {ORIGIN + start}
    pages = cuts = 0
    while queue and pages < most:
        job = queue.popleft()
        if limit_passed(job, limits, 2083):
            cuts += 1
            continue
        pages += 1
        root = parse(serve(job.url.removeprefix(ORIGIN)), url=job.url)
        found = page_links(root, "utf-8", limits.links, thorough=False)
        marks = traps.marks(job, root, found)
        for url in [url for url in found.targets if url not in seen]:
            data = {"depth": job.data.get("depth", 0) + 1} | marks.get(url, {})
            if "trap" in data and traps.spend(data["trap"]):
                cuts += 1
            else:
                seen.add(url)
                queue.append(Job("", url, job.host, data))
    return pages, cuts


def numbers(path):
    return [int(number) for number in re.findall(r"\d+", path)]


def token():
    return "".join(CHANCE.choices(string.ascii_letters, k=12))


def prose(seed):
    return " ".join(random.Random(str(seed)).choices(MONTHS.split() + SECTIONS * 2, k=5)) + "".join(
        f" {''.join(random.Random(f'{seed}{n}').choices('abcdefgh', k=5))}" for n in range(8)
    )


def catch_all(text, names):
    return lambda path: f"<p>Welcome to our site. {text(path)} Enjoy.</p>{links(*names)}"


def calendar(form, extra=lambda year, month: ""):
    def serve(path):
        year, month = numbers(path)[:2]
        now = year * 12 + month - 1
        near = [form.format(n // 12, n % 12 + 1) for n in (now - 1, now + 1, now - 12, now + 12)]
        return f"<h1>{MONTHS.split()[month - 1]} {year}</h1>{links(*near)}{extra(year, month)}"

    return serve


def days(year, month):
    return "".join(
        f"<td><a href=/events/{year}/{month:02}/{d:02}/>{d}</a></td>" for d in range(1, 29)
    )


def daily(text):
    def serve(path):
        day = date(*numbers(path))
        near = [day + timedelta(step) for step in (-1, 1, -7, 7)]
        return f"<h1>{day:%A %d %B %Y}</h1>{text(day)}" + links(*(f"?date={d}" for d in near))

    return serve


def facets(filters, order=list, glue="&", prefix="/shop?"):
    def serve(path):
        chosen = [part for part in path.removeprefix(prefix).split(glue) if part in filters]
        more = [prefix + glue.join(order([*chosen, f])) for f in filters if f not in chosen]
        return prose(path) + links(*more)

    return serve


RELATIVE = [f"{name}/" for name in SECTIONS]
FLAGS = [f"{name}=1" for name in "abcdefghijkl"]
VALUES = [f"{name}={value}" for name in SECTIONS for value in range(8)]
TRAPS = {
    "own path": (catch_all(str, RELATIVE[:3]), "/"),
    "hex token": (catch_all(lambda _: uuid.UUID(int=CHANCE.getrandbits(128)), RELATIVE), "/"),
    "letter token": (catch_all(lambda _: token(), RELATIVE), "/deep/down/"),
    "files": (catch_all(str, [f"{name}index.html" for name in RELATIVE]), "/"),
    "numbered": (catch_all(str, ["p1/", "p2/", "p3/"]), "/"),
    "all but itself": (lambda p: p + links(*(n for n in RELATIVE if not p.endswith(n))), "/"),
    "months": (calendar("/cal?y={}&m={}"), "/cal?y=2024&m=1"),
    "named months": (calendar("/?year={}&month={}"), "/?year=2024&month=1"),
    "bare months": (calendar("/calendar/{}/{}"), "/calendar/2024/1"),
    "months with days": (calendar("/events/{}/{:02}/", days), "/events/2024/01/"),
    "months with a token": (calendar("/e/{}-{:02}", lambda *_: CHANCE.random()), "/e/2024-01"),
    "days": (daily(lambda _: "No events"), "/?date=2024-01-01"),
    "click order": (facets(FLAGS), "/shop"),
    "many values": (facets(VALUES), "/shop"),
    "sorted": (facets(VALUES, sorted), "/shop"),
    "list": (facets(MONTHS.split(), glue=",", prefix="/shop?f="), "/shop"),
    "segments": (facets(MONTHS.split(), glue="/", prefix="/shop/"), "/shop/"),
}


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_ends_within_a_few_thousand_pages(name):
    pages, cuts = walk(*TRAPS[name], most=4000)
    assert pages < 4000
    assert cuts


def products(form):
    def serve(path):
        number = numbers(path)[-1]
        related = [random.Random(number * 7 + n).randrange(1_000_000) for n in range(5)]
        return f"<h1>Product {number}</h1>" + links(*map(form.format, related))

    return serve


def listing(path):
    """Categories, their parts and their items, all under one script, with sorting and pages."""
    query = dict(parse_qsl(urlsplit(path).query))
    if "item" in query:
        return path
    joined = path + ("&" if query else "?")
    level = next(name for name in ("cat", "sub", "item") if name not in query)
    more = [f"{joined}{name}=2" for name in ("sort", "page") if name not in query]
    return links(*more, *(f"{joined}{level}={n}" for n in range(12) if len(more) == 2))


def in_languages(path):
    """The home page's products and the language come in either order, like filters."""
    query = dict(parse_qsl(urlsplit(path).query))
    number = int(query.get("id", 0))
    steps = [{"id": number * 4 + n} for n in range(1, 5)] + [{"lang": "de"}]
    steps += [{"sort": "new"}, {"view": "grid"}] * (not number)
    kept = {name: value for name, value in query.items() if name not in ("sort", "view")}
    queries = [(kept if "id" in step else query) | step for step in steps]
    return links(*(f"/?{urlencode(sorted(query.items()))}" for query in queries))


def pagination(path):
    (page,) = numbers(path)
    rows = "".join(f"<li>Row {page * 10 + n}" for n in range(10))
    return rows + links(f"?page={max(page - 1, 1)}", f"?page={page + 1}")


def archive(path):
    year, month, *post = numbers(path)
    if post:
        return f"Post {post[0]}"
    posts = [f"/{year}/{month:02}/post-{n}" for n in range(3)]
    return calendar("/{}/{:02}/")(path) + links(*posts)


def tree(names, text):
    return lambda path: text(path) + links(*names(path) if path.count("/") <= 5 else ())


def sampled(path):
    unused = [name for name in MONTHS.split() + SECTIONS if name not in path]
    return [f"{name}/" for name in random.Random(path).sample(unused, 5)]


REAL_SITES = {
    "products": (products("/p/{}"), "/p/1"),
    "products by query": (products("/index.php?route=product&id={}"), "/index.php?id=1"),
    "products of a year": (products("/cars?year=2019&id={}"), "/cars?year=2019&id=1"),
    "listing": (listing, "/list"),
    "languages": (in_languages, "/"),
    "pagination": (pagination, "/list?page=1"),
    "archive": (archive, "/1990/01/"),
    "archive by id": (calendar("/{}/{:02}/", lambda y, m: links(f"/?p={y}.1.{m}")), "/1990/01/"),
    "daily figures": (daily(lambda d: f"<td>1.{d.toordinal() % 9973}"), "/?date=2000-01-01"),
    "daily news": (daily(prose), "/?date=1800-01-01"),
    "tree with repeated names": (tree(lambda _: RELATIVE[:5], prose), "/"),
    "numbered tree": (tree(lambda p: [f"l{p.count('/')}-{n}/" for n in range(5)], str), "/"),
    "named tree": (tree(sampled, str), "/"),
}


@pytest.mark.parametrize("name", REAL_SITES)
def test_a_real_site_leaves_most_of_the_budget_unspent(name):
    pages, cuts = walk(*REAL_SITES[name], most=1800, limits=Limits(suspects=150))
    assert (pages, cuts) == (1800, 0)


def test_entries_and_products_inside_a_trap_are_still_reached():
    seen = set()

    def serve(path):
        seen.add(path)
        if path.startswith("/shop"):
            return facets(FLAGS)(path) + links(f"{path}&item=1") * ("item" not in path)
        event = lambda year, month: links(f"/event/{year}") * (month == 5 and 2000 < year < 2030)  # noqa: E731
        return calendar("/cal?y={}&m={}", event)(path) if "cal" in path else ""

    walk(serve, "/cal?y=2024&m=1", most=4000)
    assert sum(path.startswith("/event/") for path in seen) == 29
    walk(serve, "/shop?a=1", most=4000, limits=Limits(suspects=50))
    assert "/shop?a=1&b=1&c=1&item=1" in seen


@pytest.mark.parametrize("spider", [Pages, Following])
def test_a_crawl_lists_the_first_cuts_of_each_trap_and_counts_all(spider):
    def serve(handler):
        section = handler.path[1:4]
        return TRAPS[{"cal": "months", "sho": "click order"}.get(section, "own path")][0](
            handler.path
        )

    with Site({"/": links("/cal?y=2024&m=1", "/shop", "/any/")}, fallback=serve) as site:
        result = crawl(spider, {"HTMLQ_MAX_SUSPECTS": 40}, start_urls=site.url())
    assert len(pages_of(result.items)) < 400
    findings = findings_of(result.items)
    assert Counter(urlsplit(url).path[:4] for url in findings) == dict.fromkeys(
        ["/cal", "/sho", "/any"], LISTED_CUTS
    )
    for finding in findings.values():
        assert (finding["kind"], len(finding["referrers"]) > 0) == ("limit", True)
        assert "(HTMLQ_MAX_SUSPECTS)" in finding["message"]
    assert sum("are not listed" in finding["message"] for finding in findings.values()) == 3
    assert result.stats["htmlq/site/cuts/HTMLQ_MAX_SUSPECTS"] > 3 * LISTED_CUTS
