"""Resident memory for each response that is held with its tree."""

import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor

from tests.benchmarks.harness import our_response, report, stock_response

DOCUMENTS = 1000


def peak_kilobytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1024 if sys.platform == "darwin" else peak


def hold(make_response, pages):
    def held(number):
        response = make_response(pages[number % len(pages)])
        response.css("a::attr(href)").getall()
        return response

    # The first half only lifts the peak above what the process once used while starting.
    responses = [held(number) for number in range(DOCUMENTS)]
    before = peak_kilobytes()
    responses += [held(number) for number in range(DOCUMENTS)]
    return (peak_kilobytes() - before) / DOCUMENTS


def run(pages, workloads):
    figures = {}
    for name, make_response in {
        "stock Scrapy": stock_response,
        "scrapy_htmlq": our_response,
    }.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            figures[name] = process.submit(hold, make_response, pages).result()
    report("Memory a held document: its text and tree", figures, "stock Scrapy", unit="kB")
