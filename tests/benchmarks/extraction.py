"""The workloads, from a page's bytes to its values, beside stock Scrapy and other parsers."""

import re
from functools import partial

import html5lib
from selectolax.lexbor import LexborHTMLParser

from scrapy_htmlq import parse
from tests.benchmarks.harness import large_pages, our_response, race, report, stock_response

PSEUDO_ELEMENT = re.compile(r"(.*?)\s*(?:::text|::attr\((.*)\))?")


def css(workloads, response):
    return [response.css(query).getall() for query in workloads["css"]]


def xpath(workloads, response):
    return [response.xpath(query).getall() for query in workloads["xpath"]]


def rows(workloads, response):
    work = workloads["rows"]
    return [
        [row.css(query).get() for query in work["css"]]
        + [row.xpath(query).get() for query in work["xpath"]]
        for row in response.css(work["each"])
    ]


def with_nodes(queries, body):
    document = parse(body, encoding="utf-8")
    return [
        [node.attr(name) if name else node.text() for node in document.select(selector)]
        for selector, name in queries
    ]


def with_selectolax(queries, body):
    document = LexborHTMLParser(body)
    return [
        [node.attrs.get(name) if name else node.text() for node in document.css(selector)]
        for selector, name in queries
    ]


def root(workloads, response):
    return response.selector.root


def parsing(workloads, response):
    return response.selector


def compare(title, contenders, pages, large):
    """The second contender against the first, on each set of pages and on both together."""
    small, big = race(contenders, pages), race(contenders, large)
    share = len(large) / (len(pages) + len(large))
    both = {name: small[name] * (1 - share) + big[name] * share for name in contenders}
    columns = (figures.values() for figures in (small, big, both))
    cells = (f"{theirs:8.2f}{ours:7.2f}{theirs / ours:6.2f}×" for theirs, ours in columns)
    print(f"  {title:<30}{''.join(cells)}", flush=True)


def run(pages, workloads):
    large = list(large_pages(pages))
    print("\nCPU ms a page: theirs, ours, and our speed")
    print(f"{'the pages':>54}{f'{len(large)} large pages':>22}{'all together':>22}")
    for workload in (css, xpath, rows, parsing, root):
        work = partial(workload, workloads)
        contenders = {
            "theirs": lambda body, work=work: work(stock_response(body)),
            "ours": lambda body, work=work: work(our_response(body)),
        }
        compare(f"stock Scrapy: {workload.__name__}", contenders, pages, large)

    queries = [PSEUDO_ELEMENT.fullmatch(query).groups() for query in workloads["css"]]
    contenders = {"theirs": partial(with_selectolax, queries), "ours": partial(with_nodes, queries)}
    compare("selectolax: css through nodes", contenders, pages, large)
    contenders = {"theirs": LexborHTMLParser, "ours": partial(parse, encoding="utf-8")}
    compare("selectolax: parsing", contenders, pages, large)

    slow = {
        "html5lib": partial(html5lib.parse, transport_encoding="utf-8"),
        'scrapy_htmlq, parser="html5lib"': lambda body: our_response(body, "html5lib").selector,
    }
    report("Decoding and parsing alone, CPU a page", race(slow, pages, rounds=1), "html5lib")
