"""What all subcommands share: inputs, outputs, errors and signals."""

import gzip
import os
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from scrapy_htmlq.cli import SUBCOMMANDS, fetching
from scrapy_htmlq.cli.inputs import read_input
from scrapy_htmlq.cli.output import CommandError
from scrapy_htmlq.dom.parsing.budget import MAX_LENGTH
from tests.cli.runner import COMMAND, run, run_on_terminal
from tests.support.site import Reply, Site, redirect

TEXT = "Crème brûlée – 4,50 €\nSpätzle"
PAGE = f"<!doctype html>\n<pre>{TEXT}</pre>\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "*")
    Path("page.html").write_text(PAGE, "utf-8")


def test_pages_as_people_save_them():
    saved = [
        PAGE.encode("utf-8-sig"),
        PAGE.encode("utf-16"),
        ("\ufeff" + PAGE).encode("utf-16-be"),
        PAGE.encode("cp1252"),
        ("<meta charset=macintosh>" + PAGE).encode("mac-roman"),
        PAGE.replace("\n", "\r\n").encode(),
        PAGE.replace("\n", "\r").encode(),
        gzip.compress(PAGE.encode()),
    ]
    for number, body in enumerate(saved):
        Path(str(number)).write_bytes(body)
    assert run("select", "-t", "pre", *range(len(saved))) == (0, f"{TEXT}\n" * len(saved), "")


@pytest.mark.parametrize("encoding", ["iso-8859-15", "cp858", "utf-32"])
def test_the_encoding_can_be_named(encoding):
    body = "<meta charset=utf-8><p>é €".encode(encoding)
    assert run("select", "-t", "p", "--encoding", encoding, stdin=body).out == "é €\n"


def test_output_is_utf_8_in_any_locale():
    ascii_only = {"LC_ALL": "C", "PYTHONIOENCODING": "ascii", "PYTHONUTF8": "0"}
    assert run("select", "-t", "pre", stdin=PAGE, env=ascii_only).out == f"{TEXT}\n"


def test_other_inputs_run_after_a_bad_one():
    Path("cut.gz").write_bytes(gzip.compress(PAGE.encode())[:30])
    Path("-odd").write_text("<pre>odd")
    inputs = ["no\nfile", ".", "-", "cut.gz", "file:///page.html", "page.html", "-odd"]
    status, out, err = run("select", "-t", "pre", "--", *inputs, stdin="<pre>piped")
    assert (status, out) == (2, f"piped\n{TEXT}\nodd\n")
    assert [line.split(": ")[:3] for line in err.splitlines()] == [
        ["scrapy-htmlq", r"no\nfile", "No such file or directory"],
        ["scrapy-htmlq", ".", "Is a directory"],
        ["scrapy-htmlq", "cut.gz", "damaged gzip data"],
        ["scrapy-htmlq", "file:///page.html", "only http and https URLs can be read"],
    ]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "required: COMMAND"),
        (["h1"], "invalid choice: 'h1'"),
        (["select", "li:first", "page.html", "page.html"], "unknown pseudo-class :first"),
        (["select", "a::text"], "use -t or -a"),
        (["select", "//a"], "add --xpath"),
        (["select", "--xpath", "//a["], "XPath error"),
        (["select", "--xpath", "//pre[nothing()]", "page.html"], "XPath error"),
        (["select", "--xpath", "//pre[re:test(., '(')]", "page.html"], "XPath error"),
        (["select", "a", "-r", "["], "invalid CSS selector '['"),
        (["select", "a", "-b", "site.example"], "is not a URL"),
        (["select", "a", "--encoding", "nope"], "unknown encoding 'nope'"),
        (["select", "a", "-o", "no/folder"], "no/folder: No such file"),
        (["select", "pre", "page.html", "-o", "/dev/full"], "No space left"),
        (["xml", "--encoding", "idna", "page.html"], "page.html: "),
        (["xml", "missing.html"], "missing.html: No such file"),
    ],
)
def test_an_error_is_one_line(words, cause):
    status, out, err = run(*words)
    assert (status, out, err.count("\n")) == (2, "", 1), err
    assert cause in err


def test_help_lists_every_subcommand():
    status, out, _ = run("--help")
    assert status == 0
    assert all(f"    {name} " in out or f"    {name}\n" in out for name in SUBCOMMANDS)


def test_the_output_file_may_be_the_input():
    assert run("select", "-t", "pre", "page.html", "-o", "page.html") == (0, "", "")
    assert Path("page.html").read_text("utf-8") == f"{TEXT}\n"


@pytest.mark.parametrize("words", [["select", "p", "missing"], ["select", "["], ["xml", "missing"]])
def test_a_failed_run_leaves_the_output_file_alone(words):
    assert run(*words, "-o", "page.html").status == run(*words, "-o", "new").status == 2
    assert Path("page.html").read_text("utf-8") == PAGE
    assert not Path("new").exists()


def test_control_characters_are_harmless_on_a_terminal_and_exact_in_a_pipe():
    text = "a\x1b[2J\x07\x9b\u202e\tb"
    Path("page.html").write_text(f"<meta charset=utf-8><p>{text}", "utf-8")
    words = ("select", "-t", "p", "page.html")
    assert run_on_terminal(*words).out == "a\\u001b[2J\\u0007\\u009b\\u202e\tb\n"
    assert run(*words).out == f"{text}\n"


def test_it_does_not_wait_for_a_page_to_be_typed():
    status, _, err = run_on_terminal("select", "p")
    assert status == 2
    assert "no input" in err


@pytest.mark.parametrize("paragraphs", [1, 50_000])
def test_a_closed_pipe_is_quiet(paragraphs):
    Path("page.html").write_text("<p>text" * paragraphs)
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        done = subprocess.run(
            [*COMMAND, "select", "p", "page.html"], stdout=pipe, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr) == (141, b"")


def test_ctrl_c_is_quiet():
    asked = threading.Event()

    def stall(_):
        asked.set()
        site.closing.wait()

    with (
        Site({"/": stall}) as site,
        subprocess.Popen(
            [*COMMAND, "select", "p", site.url()],
            stderr=subprocess.PIPE,
            # A suite that runs in the background ignores the signal, and so would its children.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
    ):
        assert asked.wait(30)
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", 130)


@pytest.mark.parametrize("words", [["select", "pre"], ["select", "--xpath", "//pre"], ["xml"]])
def test_work_on_files_imports_nothing_heavy(words):
    err = run(*words, "page.html", env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    imported = {line.split("|")[-1].strip() for line in err.splitlines()}
    assert "turbohtml" in imported
    assert not imported & {"scrapy", "parsel", "lxml", "html5lib", "urllib.request"}


def test_a_url_brings_its_charset_and_its_address():
    page = Reply("<a href=tea>Чай</a>".encode("koi8-r"), content_type="text/html; charset=koi8-r")
    with Site({"/m%C3%A9nu": redirect("/new/"), "/new/": page}) as site:
        assert run("select", "-B", "a", site.url("/ménu")).out == (
            f'<a href="{site.url("/new/tea")}">Чай</a>\n'
        )


def test_urls_that_fail(monkeypatch):
    def drip(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while not site.closing.wait(0.02):
            handler.wfile.write(b".")

    def flood(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while not site.closing.is_set():
            handler.wfile.write(bytes(1 << 20))

    def cut(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n<p>")

    with Site() as site:
        cases = [
            (flood, "which is the limit"),
            (gzip.compress(bytes(MAX_LENGTH + 1), 1), "which is the limit"),
            (Reply(status=404), "HTTP 404 Not Found"),
            (redirect("/"), "more than 20 redirects"),
            (redirect(Path("page.html").resolve().as_uri()), "not a valid http or https URL"),
            (redirect(f"ftp://127.0.0.1:{site.port}/"), "not a valid http or https URL"),
            (cut, "before the body was complete"),
            (lambda _: None, "closed the connection"),
        ]
        for route, cause in cases:
            site.routes["/"] = route
            with pytest.raises(CommandError, match=cause):
                read_input(site.url(), None, repr)
        monkeypatch.setattr(fetching, "TIMEOUT", 0.2)
        for route in (drip, lambda _: site.closing.wait() and None):
            site.routes["/"] = route
            with pytest.raises(CommandError, match="timed out"):
                read_input(site.url(), None, repr)
    with pytest.raises(CommandError, match="not a valid URL"):
        read_input("http://[", None, repr)
