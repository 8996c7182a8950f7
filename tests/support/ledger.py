"""Reads a crawl's ledger as a user would, with `scrapy-htmlq status`."""

import json

from tests.support.processes import run


def status(state, *options):
    return run(["scrapy_htmlq.cli", "status", state, *options])


def ledger(state, prefix=""):
    """{URL without the prefix: outcome}. `state` is a folder or the settings that name a state."""
    if isinstance(state, dict):
        (state,) = state.values()
    process = status(state, "--outcome", "all", "--json")
    assert process.returncode == 0, process.stderr
    lines = [json.loads(line) for line in process.stdout.splitlines()]
    outcomes = {line["url"].removeprefix(prefix): line["outcome"] for line in lines}
    assert len(outcomes) == len(lines), "a URL has two outcomes"
    return outcomes
