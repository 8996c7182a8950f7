"""Endless sites and finite ones that look like them, each as a function of the path."""

import itertools
import random
import re
import string
import uuid
from calendar import Calendar
from datetime import date, timedelta
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.spiders.faults import links

MONTHS = "January February March April May June July August September October November December"
SECTIONS = "news about shop help blog jobs press legal".split()
CHANCE = random.Random(1)
TICKS = itertools.count(1_800_000_000 * 100)  # of a clock, at a hundred pages a second


def numbers(path):
    return [int(number) for number in re.findall(r"\d+", path)]


def token(*_):
    return "".join(CHANCE.choices(string.ascii_letters, k=12))


def hex_token(*_):
    return str(uuid.UUID(int=CHANCE.getrandbits(128)))


def clock(*_):
    return f"<script>var now = {next(TICKS) // 100};</script>"


def prose(seed, count=8):
    chance = random.Random(str(seed))
    return " ".join("".join(chance.choices("abcdefghijklmnop", k=6)) for _ in range(count))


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
    return links(*(f"/day/{year}/{month:02}/{day:02}/" for day in range(1, 29)))


def daily(text, first=date.min, last=date.max, steps=(-1, 1)):
    def serve(path):
        day = date(*numbers(path))
        near = [day + timedelta(step) for step in steps]
        onward = links(*(f"/day/{each}/" for each in near if first <= each <= last))
        return f"<h1>{day:%A %d %B %Y}</h1>{text(day)}{onward}"

    return lambda path: serve(path) if path.startswith("/day/") else prose(path)


def facets(filters, order=list, glue="&", prefix="/shop?"):
    """Each combination lists some of the same 40 products."""

    def serve(path):
        if path.startswith("/product/"):
            return prose(path)
        chosen = [part for part in path.removeprefix(prefix).split(glue) if part in filters]
        more = [prefix + glue.join(order([*chosen, f])) for f in filters if f not in chosen]
        shown = random.Random(str(sorted(chosen))).sample(range(100, 140), 3)
        products = "".join(f"<li>{prose(n)}{links(f'/product/{n}')}" for n in shown)
        return f"<h1>Shop: {' '.join(chosen)}</h1><ul>{products}</ul>{links(*more)}"

    return serve


def sessions(form, make=token):
    def serve(path):
        name = next((name for name in SECTIONS if name in path), "home")
        session = make()
        return prose(name) + links(*(form.format(name, session) for name in SECTIONS))

    return serve


def month_grid(day):
    weeks = Calendar().monthdatescalendar(day.year, day.month)
    rows = (f"<tr><th>{week[0]:%V}" + "".join(f"<td>{each.day}" for each in week) for week in weeks)
    return f"<table>{''.join(rows)}</table>"


def datelines(day):
    monday = day - timedelta(day.weekday())
    years = "".join(f"<option>{day.year + step}" for step in range(-5, 6))
    return (
        f"<p>{day:%d/%m/%y}<p>Week {day:%V}: {monday:%d %b} to {monday + timedelta(6):%d %b}"
        f"<select>{years}</select><img src=/leaf.png alt='{day}' data-day={day}>"
        f"<p>0 events<footer>12 Main Street, at 9:{next(TICKS) // 100 % 60:02}"
    )


def chance_of(day):
    return random.Random(str(day))


RELATIVE = [f"{name}/" for name in SECTIONS]
FLAGS = [f"{name}=1" for name in "abcdefghijkl"]
VALUES = [f"{name}={value}" for name in SECTIONS[:4] for value in range(4)]
DAY = "/day/2024-01-01/"
TRAPS = {
    "own path": (catch_all(str, RELATIVE[:3]), "/"),
    "hex token": (catch_all(hex_token, RELATIVE), "/"),
    "letter token": (catch_all(token, RELATIVE[:3]), "/deep/down/"),
    "numbered": (catch_all(str, ["p1/", "p2/", "100/"]), "/"),
    "months": (calendar("/cal?y={}&m={}"), "/cal?y=2024&m=1"),
    "months with days": (calendar("/events/{}/{:02}/", days), "/events/2024/01/"),
    "months with a token": (calendar("/e/{}-{:02}", lambda *_: CHANCE.random()), "/e/2024-01"),
    "days": (daily(lambda _: "No events", steps=(-7, -1, 1, 7)), DAY),
    "days with a clock": (daily(clock), DAY),
    "days with a token": (daily(lambda _: f"No events <script>csrf='{hex_token()}'</script>"), DAY),
    "days with a teaser": (daily(lambda _: f"<p>None<aside>{prose(token())}</aside>"), DAY),
    "days with a pixel": (daily(lambda _: f"<img src=/t.gif?{token()}>"), DAY),
    "days with their month": (daily(lambda day: month_grid(day) + datelines(day)), DAY),
    "days with a counter": (daily(lambda _: f"<p>{CHANCE.randrange(40)} visitors online"), DAY),
    "months in a grid": (
        calendar("/cal/{}/{}", lambda year, month: month_grid(date(year, month, 1))),
        "/cal/2024/1",
    ),
    "pager": (lambda p: f"Page {numbers(p)[0]}" + links(f"?p={numbers(p)[0] + 1}"), "/l?p=1"),
    "click order": (facets(FLAGS), "/shop?"),
    "sorted": (facets(VALUES, sorted), "/shop?"),
    "segments": (facets(MONTHS.split(), glue="/", prefix="/shop/"), "/shop/"),
    "session in the query": (sessions("/{}?sid={}"), "/"),
    "session in the path": (sessions("/{1}/{0}", hex_token), "/"),
}


def behind_filters(count):
    filters = {name: [prose(f"{name}{n}", 1) for n in range(count)] for name in "abc"}

    def serve(path):
        chosen = dict(parse_qsl(urlsplit(path).query))
        if path.startswith("/part/"):
            return prose(path)
        if len(chosen) == 3:
            return links(f"/part/{prose(path, 1)}")
        queries = [chosen | {n: value} for n in filters if n not in chosen for value in filters[n]]
        return links(*(f"/find?{urlencode(sorted(query.items()))}" for query in queries))

    return serve


def archive(text):
    return daily(text, date(2014, 1, 1), date(2024, 1, 1)), DAY


def gallery(content):
    def serve(path):
        (number,) = numbers(path)
        return f"<h1>Photo</h1>{content(number)}" + links(f"/photo/{min(number + 1, 3200)}")

    return serve


def numbered_tree(path):
    (number,) = numbers(path)
    children = range(3 * number + 1, min(3 * number + 4, 4000))
    return f"<h1>Product {number}</h1>" + links(*(f"/{child}" for child in children))


FINITE_SITES = {
    "a daily image": archive(lambda day: f"<img alt=Strip src=/strips/{day}.png>"),
    "a daily download": archive(lambda day: links(f"/issues/{day}.pdf")),
    "a daily figure": archive(lambda day: f"<b>{random.Random(str(day)).uniform(1, 2):.4f}</b>"),
    "a daily table of small figures": archive(
        lambda day: "<table><tr><td>" + "<td>".join(map(str, chance_of(day).sample(range(50), 6)))
    ),
    "a big table of small figures": archive(
        lambda day: " ".join(map(str, chance_of(day).choices(range(10), k=60)))
    ),
    "one small figure a day": archive(lambda day: f"<p>{chance_of(day).randrange(30)} °C"),
    "daily times": archive(
        lambda day: "".join(f"<li>{h}:{chance_of((day, h)).randrange(60):02}" for h in (6, 18))
    ),
    "a daily choice of old dishes": archive(
        lambda day: "".join(f"<li>{prose(n)}" for n in chance_of(day).sample(range(40), 3))
    ),
    "numbered tables of small figures": (
        gallery(lambda n: "<li>".join(map(str, chance_of(n).sample(range(50), 6)))),
        "/photo/1",
    ),
    "lazy images": (gallery(lambda n: f"<img src=/dot.gif data-original=/i/{n}>"), "/photo/1"),
    "lazy backgrounds": (gallery(lambda n: f"<div data-bg=i{n}.jpg></div>"), "/photo/1"),
    "script data beside a token": archive(
        lambda day: f"<script>page = {{csrf: '{token()}', rate: '{prose(day, 1)}'}}</script>"
    ),
    "a figure beside a token": archive(lambda day: f"<p>{day.toordinal() * 7}<p>{token()}"),
    "an event a quarter": archive(
        lambda day: "No events" if day.toordinal() % 90 else links(f"/event/{prose(day, 1)}")
    ),
    "three filters": (behind_filters(11), "/find?"),
    "numbered sections": (
        lambda path: f"<h1>Section {path}</h1>" + links("1/", "2/", "3/") * (path.count("/") < 7),
        "/",
    ),
    "products with nothing but an id": (numbered_tree, "/0"),
    "a hub of equal pages": (
        lambda path: links(*(f"/p/{n}" for n in range(3000) if path == "/")),
        "/",
    ),
    "a hub without text": (
        lambda path: links(*(f"/p/{n}" for n in range(1, 3000) if path == "/p/0")),
        "/p/0",
    ),
    "a forum": (
        lambda path: prose(path) + links(f"/?page={min(numbers(path)[0] + 1, 5300)}"),
        "/?page=1",
    ),
}
