# Each target sets up .venv first. It takes Python 3.11 or later: make test PYTHON=python3.13
PYTHON ?= python3
# Many tests wait for a crawl, so there are more workers than cores.
JOBS ?= $(shell $(PYTHON) -c 'import os; print(min(2 * (os.cpu_count() or 1), 8))')
# The tests start hundreds of processes, which would each compile the package.
unexport PYTHONDONTWRITEBYTECODE
BIN := .venv/bin
INSTALLED := .venv/.installed

# The oldest Scrapy that the add-on supports, with the libraries of its day.
OLDEST := .venv/oldest
$(OLDEST)/.installed: VERSIONS := 'scrapy==2.13.*' 'parsel==1.10.*' 'w3lib==2.3.*'
# The oldest that the ledger and SiteSpider support. Of their tests, these lean most on Scrapy.
OLDEST_FOR_SPIDERS := .venv/oldest-for-spiders
$(OLDEST_FOR_SPIDERS)/.installed: VERSIONS := 'scrapy==2.18.*'
SPIDER_TESTS ?= tests/plugin/test_internals.py tests/plugin/test_requirements.py tests/feeds \
	$(addprefix tests/crawl/test_,engine_contract.py any_spider.py differential.py) \
	$(addprefix tests/download/test_,download_contract.py sessions.py) \
	$(addprefix tests/spiders/test_,as_scrapy.py robots.py)

.PHONY: demo test test-oldest test-oldest-spiders lint bench

demo: $(INSTALLED)
	$(BIN)/python example_project/demo.py

test: $(INSTALLED)
	$(BIN)/python -m pytest -n $(JOBS) --dist worksteal $(ARGS)

test-oldest: $(OLDEST)/.installed
	$(OLDEST)/bin/python -m pytest -n auto tests/plugin $(ARGS)

test-oldest-spiders: $(OLDEST_FOR_SPIDERS)/.installed
	$(OLDEST_FOR_SPIDERS)/bin/python -m pytest -n $(JOBS) --dist worksteal $(SPIDER_TESTS) $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(INSTALLED)
	$(BIN)/python -m tests.benchmarks $(ARGS)

$(INSTALLED): pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@

$(OLDEST)/.installed $(OLDEST_FOR_SPIDERS)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]' $(VERSIONS)
	@touch $@

# pip is the last thing that venv writes, so a set-up that failed halfway is done again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv
