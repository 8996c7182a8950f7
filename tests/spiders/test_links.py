"""The links of a page, and their keys."""

import random

import pytest
import scrapy

from scrapy_htmlq import parse
from scrapy_htmlq.spiders.links.extraction import page_links
from scrapy_htmlq.web.urls import http_url, key_of

BASE = "http://site.test/dir/"


def read(html, limit=100, thorough=False):
    return page_links(parse(html, url=BASE), "utf-8", limit, thorough=thorough)


@pytest.mark.parametrize(
    "content", ["0;url=a", "5 ; URL = 'a' x", '1.5,url="a"', "0 a", "0; a ", "0;\nurl=a"]
)
def test_refresh_forms(content):
    quoted = content.replace('"', "&quot;")
    assert [*read(f'<meta http-equiv=refresh content="{quoted}">').targets] == [f"{BASE}a"]


def test_what_is_no_link():
    html = "<meta http-equiv=refresh content=30><a href=javascript:x()></a><a name=n><a href=#x>"
    assert not read(html + "<iframe src=about:blank></iframe><img src=i>").targets


def test_a_page_with_too_many_links_or_too_much_shared_text_is_cut():
    assert read("".join(f"<a href={n}></a>" for n in range(101))).cut
    assert not read("<a href=same></a>" * 101, thorough=True).cut
    assert read("<a href=x><object>" * 100 + "x" * 1_000_000, thorough=True).cut


def test_a_link_and_scrapys_request_for_it_have_one_key():
    chance = random.Random(4)
    pieces = [*"a/?=&|^[]{}`'~é +;:@\"<", "%7e", "%2f", "%2F", "%41", "%zz", "%"]
    for _ in range(3000):
        url = http_url("/p" + "".join(chance.choices(pieces, k=5)) + "z", BASE)
        assert key_of(http_url(scrapy.Request(url).url)) == key_of(url)
    assert key_of(f"{BASE}a%2Fb") != key_of(f"{BASE}a/b")
