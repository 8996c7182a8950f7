"""A real Chromium, the oracle of the differential tests.

    def test_title(browser):
        assert browser.evaluate("html => parse(html).title", "<title>a</title>") == "a"

Playwright's sync API keeps an asyncio loop running in its thread, which would break every later
test that starts one, so the browser lives in a thread of its own.
"""

from concurrent.futures import ThreadPoolExecutor

ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    # Every host, IP literals too, fails to resolve, but for loopback.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
PRELUDE = "() => { window.parse = html => new DOMParser().parseFromString(html, 'text/html') }"


class Browser:
    def __init__(self, executable):
        self._thread = ThreadPoolExecutor(1, "browser")
        self._call(self._start, executable)

    def evaluate(self, script, argument=None):
        """The result of a JavaScript function on a blank page, where `parse(html)` is DOMParser.

        Pass bulky data as one JSON string each way: Playwright's own conversion is slow.
        """
        return self._call(self._blank.evaluate, script, argument)

    def visit(self, url, script, argument=None):
        """Load a page of a loopback site and return the result of a JavaScript function on it."""

        def load(page):
            page.goto(url)
            return page.evaluate(script, argument)

        return self.run(load)

    def run(self, function, **options):
        """Call `function(page)` with a new Playwright page, made with `options`."""

        def on_new_page():
            with self._chromium.new_page(**options) as page:
                return function(page)

        return self._call(on_new_page)

    def close(self):
        self._call(self._chromium.close)
        self._call(self._playwright.stop)
        self._thread.shutdown()

    def _call(self, function, *arguments):
        return self._thread.submit(function, *arguments).result()

    def _start(self, executable):
        from playwright.sync_api import sync_playwright

        self._playwright = sync_playwright().start()
        self._chromium = self._playwright.chromium.launch(
            executable_path=executable, args=ARGUMENTS
        )
        self._blank = self._chromium.new_page(offline=True)
        self._blank.evaluate(PRELUDE)
