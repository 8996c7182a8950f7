"""Reading a sitemap's bytes. The right values are those of sitemaps.org, RSS 2.0 and Atom."""

import gzip
import random
from xml.sax.saxutils import escape

import pytest
from lxml import etree

from scrapy_htmlq.spiders.links.sitemaps import Sitemap, read_sitemap

A, B = "https://site.test/a?x=1&id=2", "https://site.test/b?x=ö&copy=2"
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'


def urlset(*urls, inside=""):
    entries = "".join(f"<url>{inside}<loc>{escape(url)}</loc></url>\n" for url in urls)
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'


CLEAN = urlset(A, B)
SAME = {
    "clean": DECLARATION + CLEAN,
    "blank line first": "\n" + DECLARATION + CLEAN,
    "two byte order marks": "\ufeff\ufeff" + DECLARATION + CLEAN,
    "a warning first": "<br />\n<b>Warning</b>: x in <b>a.php</b><br />" + DECLARATION + CLEAN,
    "a page after it": CLEAN + "<html><link rel=alternate href='/feed'></html>",
    "bare ampersand": urlset(A, B, inside="<title>Salt & pepper</title>"),
    "bare ampersands in URLs": CLEAN.replace("&amp;", "&"),
    "HTML entities": urlset(A, B, inside="<title>a&nbsp;b</title>").replace("ö", "&ouml;"),
    "numbers": CLEAN.replace("&amp;", "&#38;").replace("ö", "&#xF6;"),
    "bare brackets": urlset(A, B, inside="<title>1 < 2 <b>\0\x0b</title>"),
    "a stray byte": urlset(A, B, inside="<title>#</title>").encode().replace(b"#", b"\xe9"),
    "unclosed entries": CLEAN.replace("</url>", ""),
    "comments": urlset(A, B, inside="<!-- <loc>/no</loc> --><a><![CDATA[<loc>/no</loc>]]></a>"),
    "CDATA": f"<urlset><url><loc> <![CDATA[{A}]]>\n</loc></url><url><loc>{B}</loc></url></urlset>",
    "images": urlset(A, B, inside="<i:image><i:loc>/no</i:loc></i:image><i:loc>/no</i:loc>"),
    "bare images": urlset(A, B, inside="<image xmlns='i'><loc>/no</loc></image>"),
    "prefixes": CLEAN.replace("<", "<s:").replace("<s:/", "</s:"),
    "UTF-16": (DECLARATION.replace("8", "16") + CLEAN).encode("utf-16"),
    "UTF-16 in name only": DECLARATION.replace("8", "16") + CLEAN,
    "Latin-1": ("\n" + DECLARATION.replace("UTF-8", "ISO-8859-1") + CLEAN).encode("latin-1"),
    "hreflang": urlset(A).replace(
        "</url>", f'<x:link rel="alternate" hreflang="de" href="{escape(B)}"/></url>'
    ),
    "text": f"{A}\n{B}",
    "text as saved": f"\ufeff{A}\r\n\r\n# more\r {B} \r\n",
    "RSS": f"""<rss><channel><link>/no</link><image><url>/no</url><link>/no</link></image>
        <atom:link rel="self" href="/no"/><item><link>{escape(A)}</link></item>
        <item><source url="/no">x</source><link><![CDATA[{B}]]></link></item></channel></rss>""",
    "RSS 1.0": f"<rdf:RDF><item><link>{A}</link></item><item><link>{B}</link></item></rdf:RDF>",
    "Atom": f"""<feed><link href="/no"/><entry><link rel="edit" href="/no"/>
        <link title="a > b" href='{escape(A)}'/></entry><entry><source><link href="/no"/></source>
        <link href="{escape(B)}" rel="alternate"></link></entry><link href="/no"/></feed>""",
}


@pytest.mark.parametrize("name", SAME)
def test_neither_format_nor_slip_changes_a_url(name):
    body = SAME[name] if isinstance(SAME[name], bytes) else SAME[name].encode()
    assert read_sitemap(body) == read_sitemap(gzip.compress(body)) == Sitemap([A, B])


def test_well_formed_sitemaps_read_as_in_an_xml_parser():
    rng = random.Random(3)
    parts = (
        "a ö &amp; &lt; &quot; &#233; &amp;amp; <![CDATA[&amp;<loc>]]> <!--<loc>--> > ; #".split()
    )
    for _ in range(200):
        entries = ("/" + "".join(rng.choices(parts, k=6)) for _ in range(3))
        text = "".join(f"<url><loc>{entry}</loc></url>" for entry in entries)
        body = f"<urlset>{text}</urlset>".encode()
        expected = [loc.xpath("string()") for loc in etree.fromstring(body).iter("loc")]
        assert read_sitemap(body) == Sitemap(expected)


def test_an_index_and_an_empty_sitemap():
    index = f"<sitemapindex><sitemap><loc>{A}</loc></sitemap></sitemapindex>"
    assert read_sitemap(index.encode()) == Sitemap(sitemaps=[A])
    assert read_sitemap(b"<urlset xmlns='x' />") == read_sitemap(urlset().encode()) == Sitemap()


def test_one_that_ends_early_gives_its_whole_urls_and_says_so():
    body = CLEAN.encode()
    for length in range(body.index(b"<url>"), len(body)):
        sitemap = read_sitemap(body[:length])
        assert sitemap.pages in ([A, B][: body[:length].count(b"</loc>") + n] for n in (0, 1))
        assert "ends too early" in sitemap.problem


@pytest.mark.parametrize("write", [urlset, lambda *urls: "\n".join(urls)])
def test_a_cut_archive_and_the_limit(write):
    urls = [f"{A}{number**3}/" for number in range(3000)]
    body = write(*urls).encode()
    cut, large = read_sitemap(gzip.compress(body)[:-999]), read_sitemap(gzip.compress(body), 99_999)
    for sitemap in (cut, large):
        assert 1000 < len(sitemap.pages) < len(urls)
        assert sitemap.pages == urls[: len(sitemap.pages)]
    assert ("ends too early" in cut.problem, cut.is_too_large) == (True, False)
    assert ("first 99,999 bytes" in large.problem, large.is_too_large) == (True, True)


@pytest.mark.parametrize(
    ("body", "why"),
    [
        (b" \n", "it is empty"),
        (b"Not found", "it is not XML"),
        (b"<!DOCTYPE html>\nhttps://site.test/\n<feed>", "it is an HTML page"),
        (b"<html><feed>", "it is an HTML page"),
        (b"<?xml version='1.0'?><Error><Code/></Error>", "its root element is <Error>"),
    ],
)
def test_what_is_no_sitemap(body, why):
    sitemap = read_sitemap(body)
    assert why in sitemap.problem
    assert not sitemap.pages


@pytest.mark.parametrize(
    "text",
    ["\ufeffSitemap: {}", "sitemap : {} # news\n", "User-agent: *\rSitemap:{}\rDisallow: /\r"],
)
def test_sitemap_lines(text):
    body = text.format(B).encode()
    assert read_sitemap(body, is_robots_txt=True) == Sitemap(sitemaps=[B])
    cut = read_sitemap(body + b"\nSitemap: /ha", is_whole=False, is_robots_txt=True)
    assert (cut.sitemaps, "ends too early" in cut.problem) == ([B], True)
