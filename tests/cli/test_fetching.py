"""A URL as a command's input."""

import pytest

from scrapy_htmlq.cli.inputs import read_input
from scrapy_htmlq.cli.output import CommandError
from tests.support import answers
from tests.support.answers import PAGE, answer, routes
from tests.support.site import Reply, Site, redirect
from tests.support.tls import server_context


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


def read_page(url):
    return read_input(url, None, lambda source: source.parse("html5"))


def heading(url):
    return read_page(url).select_first("h1").text()


def test_every_page_that_chromium_shows_is_read():
    table = answers.SHOWN | answers.FOLLOWED
    with Site(routes(table)) as site:
        read = {name: heading(site.url(f"/{name}")) for name in table}
    assert read == dict.fromkeys(table, "OK")


def test_what_cannot_be_read_is_an_error():
    table = answers.REFUSED | {"not-gzip": answer("Content-Encoding: gzip")}
    causes = ["headers are larger", "not a valid HTTP", "not a valid HTTP", "Corrupt gzip"]
    with Site(routes(table)) as site:
        for name, cause in zip(table, causes, strict=True):
            with pytest.raises(CommandError, match=cause):
                heading(site.url(f"/{name}"))


def test_the_headers_charset():
    with Site() as site:
        for header, is_latin in answers.CHARSETS.items():
            site.routes["/"] = Reply(answers.ACCENTED, content_type=header)
            assert heading(site.url()) == ("Ã¶" if is_latin else "ö"), header


def test_cookies_are_kept_across_redirects():
    def count(handler):
        seen = int(handler.headers.get("Cookie", "n=a/0").removeprefix("n=a/"))
        headers = {"Location": "/", "Set-Cookie": f"n=a/{seen + 1}"}
        return PAGE if seen == 3 else Reply(status=302, headers=headers)

    with Site({"/": count}) as site:
        assert heading(site.url()) == "OK"


def test_a_password_stays_on_its_origin_and_out_of_the_page():
    with Site({"/": PAGE}) as other, Site({"/b": redirect(other.url())}) as site:
        site.routes["/a"] = redirect(site.url("/b"))
        page = read_page(site.url("/a").replace("//", "//me:p%40ss@"))
    assert [visit.headers["Authorization"] for visit in site.visits] == ["Basic bWU6cEBzcw=="] * 2
    assert other.visits[0].headers["Authorization"] is None
    assert page.document_url() == other.url()


@pytest.mark.parametrize("login", ["me:hunter2", "me:hunter2/x", "me:hunter2#x"])
def test_no_error_shows_a_password(login):
    with Site() as site, pytest.raises(CommandError, match=f"^{site.url()}: "):
        read_page(site.url().replace("//", f"//{login}@"))


def test_a_proxy_is_used(monkeypatch):
    with Site() as site, Site({site.url("/%7Ea"): PAGE}) as proxy:
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("http_proxy", f"127.0.0.1:{proxy.port}")
        assert heading(site.url("/%7Ea")) == "OK"


def test_certificates_are_verified(tmp_path, monkeypatch):
    context, root = server_context(tmp_path)
    with Site(routes(answers.SHOWN), tls=context) as site:
        with pytest.raises(CommandError, match="certificate verify failed"):
            heading(site.url("/plain"))
        monkeypatch.setenv("SSL_CERT_FILE", root)
        assert heading(site.url("/name-with-space")) == "OK"
