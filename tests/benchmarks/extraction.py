"""The workloads, from a page's bytes to its values, beside stock Scrapy and other parsers."""

import re
from functools import partial

import html5lib
from selectolax.lexbor import LexborHTMLParser

from scrapy_htmlq import parse
from tests.benchmarks.harness import our_response, race, report, stock_response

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


def run(pages, workloads):
    for workload in (css, xpath, rows):
        work = partial(workload, workloads)
        contenders = {
            "stock Scrapy": lambda body, work=work: work(stock_response(body)),
            "scrapy_htmlq": lambda body, work=work: work(our_response(body)),
        }
        report(f"{workload.__name__} workload, CPU a page", race(contenders, pages), "stock Scrapy")

    queries = [PSEUDO_ELEMENT.fullmatch(query).groups() for query in workloads["css"]]
    contenders = {
        "selectolax": partial(with_selectolax, queries),
        "Node API": partial(with_nodes, queries),
    }
    report("css workload through nodes, CPU a page", race(contenders, pages), "selectolax")

    contenders = {
        "stock Scrapy": lambda body: stock_response(body).selector,
        "scrapy_htmlq": lambda body: our_response(body).selector,
        "selectolax": LexborHTMLParser,
    }
    slow = {
        "html5lib": partial(html5lib.parse, transport_encoding="utf-8"),
        'scrapy_htmlq, parser="html5lib"': lambda body: our_response(body, "html5lib").selector,
    }
    figures = race(contenders, pages) | race(slow, pages, rounds=1)
    report("Decoding and parsing alone, CPU a page", figures, "stock Scrapy")
