"""The HTML report of a site check: one page that needs nothing else."""

from scrapy_htmlq.check.report.page import write_report

__all__ = ["write_report"]
