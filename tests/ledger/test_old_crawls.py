"""A crawl that an earlier release began goes on to the whole site, with each item once."""

import pytest

from tests.ledger.old_site import ORIGIN, ROUTES, ROUTES_2, Old, Old2, OldCheck
from tests.ledger.old_state import restore_folder, restore_redis
from tests.spiders.faults import own_page, pages_of
from tests.support.crawl import crawl
from tests.support.ledger import ledger
from tests.support.redis import RedisServer
from tests.support.site import Reply, Site

SITEMAP = f"<urlset><url><loc>{ORIGIN}/new</loc></url></urlset>"
MENDED = {
    **dict.fromkeys(["/broken", "/new", "/raises", "/stop", "/denied", "/private"], own_page),
    "/sitemap.xml": Reply(SITEMAP, content_type="text/xml"),
    "/stock": Reply('{"stock": 1}', content_type="application/json"),
    "/robots.txt": Reply("", content_type="text/plain"),
}
MISSING = ["/api", "/broken", "/new", "/raises", "/stop"]
DONE = ["/1", "/2", "/home", "/leaf"]


@pytest.fixture(params=["folder", "redis"])
def restore(request, tmp_path):
    """Gives the settings that name a sample's state."""
    if request.param == "folder":
        yield lambda name: {"JOBDIR": str(restore_folder(name, tmp_path))}
        return
    with RedisServer(tmp_path) as server:

        def in_redis(name):
            restore_redis(name, tmp_path, server.client)
            return {"HTMLQ_FRONTIER": server.url}

        yield in_redis


def resume(spider, state, routes, folder):
    """Gives the items, and the paths that were requested."""
    with Site({ORIGIN + path: route for path, route in (routes | MENDED).items()}) as site:
        result = crawl(spider, state | {"TEST_PROXY": site.url()}, folder=folder, is_mended="yes")
    assert result.stats["finish_reason"] == "finished", result.log
    return result.items, {path.removeprefix(ORIGIN) for path in site.paths} - {"/robots.txt"}


def test_a_crawl_of_format_1(restore, tmp_path):
    state = restore("format-1")
    items, asked = resume(Old, state, ROUTES, tmp_path)
    assert (pages_of(items), asked) == (MISSING, {*MISSING, "/sitemap.xml"})
    assert ledger(state, ORIGIN) == {
        **dict.fromkeys([*DONE, *MISSING], "page"),
        **dict.fromkeys(["/", "/moved"], "redirect"),
        **dict.fromkeys(["/doc.pdf", "/sitemap.xml"], "file"),
        **dict.fromkeys(["/gone", "http://[bad"], "gone"),
        "http://remote.test/": "excluded",
    }


def test_a_crawl_of_format_2_also_gets_what_is_no_longer_excluded(restore, tmp_path):
    items, asked = resume(Old2, restore("format-2"), ROUTES_2, tmp_path)
    missing = [*MISSING, "/stock", "/private", "/denied?utm_source=a"]
    assert asked == {*missing, "/sitemap.xml"}
    assert pages_of(items) == sorted([*DONE, "/data", "/lambda", "/price", *missing])
    assert {"page": f"{ORIGIN}/stock", "sku": 1} in items
    findings = sorted(item["url"] for item in items if "kind" in item)
    assert findings == ["http://[bad", f"{ORIGIN}/gone"]


def test_a_check_of_format_2_keeps_the_findings_that_still_hold(restore, tmp_path):
    items, asked = resume(OldCheck, restore("format-2-check"), ROUTES_2, tmp_path)
    assert {"/broken", "/stop", "/private"} <= asked
    assert asked.isdisjoint(["/leaf", "/1", "/2", "/gone", "http://remote.test/"])
    findings = [(item["kind"], item["url"].removeprefix(ORIGIN)) for item in items]
    assert sorted(finding for finding in findings if finding[0] != "markup") == [
        ("broken-fragment", "/leaf#nowhere"),
        ("broken-link", "/gone"),
        ("broken-link", "http://[bad"),
        ("broken-link", "http://remote.test/"),
        ("redirect", "/"),
        ("redirect", "/moved"),
    ]
    markup = [(item["url"], item["code"]) for item in items if item["kind"] == "markup"]
    assert markup.count((f"{ORIGIN}/leaf", "stray-end-tag")) == 1
