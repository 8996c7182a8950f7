"""Runs `scrapy-htmlq check` as its users do, and reads its findings."""

import json
import os
import sys

from scrapy_htmlq.spiders import CheckSpider
from tests.support.needs import ROOT
from tests.support.processes import run

HEAD = "<!DOCTYPE html><html lang=en><title>t</title>"
COMMAND = [sys.executable, "-m", "scrapy_htmlq.cli", "check"]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT), "no_proxy": "*"}


class Checker(CheckSpider):
    name = "checker"


def check(*arguments):
    """The process, with the findings that it wrote as `.findings`."""
    process = run(["scrapy_htmlq.cli", "check", "-o", "-", *arguments], env=ENVIRONMENT)
    process.findings = [json.loads(line) for line in process.stdout.split("\n")[:-1]]
    return process


def outline(findings, site):
    return sorted((f["kind"], f["url"].removeprefix(site.url("")), f["status"]) for f in findings)


def places(finding, site):
    return [
        (r["url"].removeprefix(site.url("")), r["line"], r["text"]) for r in finding["referrers"]
    ]
