"""`python -m scrapy_htmlq.cli`."""

from scrapy_htmlq.cli import main

raise SystemExit(main())
