"""A query in each row of a list, at two sizes. Ten times the rows should cost ten times as much."""

from tests.benchmarks.harness import our_response, race, stock_response

ROWS = 1_000
TERM = "<dt class=k><b>k</b></dt> text <dd id=v>v</dd>\n"
ROW = "<tr><th>k</th><td><a href=x>v</a></td></tr>\n"
TABLE_STEPS = [
    "td[1]/a/@href",
    "th/following-sibling::td[1]",
    "following-sibling::tr[1]/td",
    "preceding-sibling::tr[2]/td",
    "ancestor::table[1]/@id",
    "../tr[1]/th",
    "td/../following-sibling::tr[1]",
]
# What opens the list, a row's markup, the rows' selector, and the queries in each.
LISTS = [
    (
        "<dl>",
        TERM,
        "dt",
        [
            "following-sibling::dd[1]/text()",
            "normalize-space(following-sibling::text()[1])",
            "preceding-sibling::dd[1]",
            "following::dd[1]",
            "preceding::dd[1]",
            "../dt[1]",
            "self::*[descendant::b]",
            "self::*[following-sibling::dd[1] = 'v']",
        ],
    ),
    ("<table id=t>", ROW, "tr", TABLE_STEPS),
    ("<table id=t><thead></thead>", ROW, "tr", [*TABLE_STEPS[2:4], "ancestor::table/tr[1]/th"]),
]


def run(pages, workloads):
    print(f"\nCPU ms for a query in each of {ROWS:,} and {10 * ROWS:,} rows")
    print(f"{'stock Scrapy':>74}{'scrapy_htmlq':>24}{'speed':>8}")
    for opening, row, each, queries in LISTS:
        print(f"  {opening}")
        for query in queries:

            def work(response, each=each, query=query):
                return [found.xpath(query).get() for found in response.css(each)]

            contenders = {
                "stock": lambda body, work=work: work(stock_response(body)),
                "ours": lambda body, work=work: work(our_response(body)),
            }
            short, long = (
                race(contenders, [(opening + row * count).encode()], rounds=2)
                for count in (ROWS, 10 * ROWS)
            )
            cells = (
                f"{short[name]:10.1f}{long[name]:7.0f}{long[name] / short[name]:6.1f}×"
                for name in contenders
            )
            speed = long["stock"] / long["ours"]
            print(f"    {query:<46}{''.join(cells)}{speed:7.1f}×", flush=True)
