"""The example project gives the same items on a real Scrapyd as under `scrapy crawl`."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.needs import ROOT
from tests.support.site import Site

PROJECT = ROOT / "example_project"
BIN = Path(sys.executable).parent
ENVIRONMENT = os.environ | {"no_proxy": "*"}


class Scrapyd:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.folder = folder
        (folder / "scrapyd.conf").write_text(
            f"[scrapyd]\nbind_address = 127.0.0.1\nhttp_port = {self.port}\n"
            f"items_dir = {folder / 'items'}\npoll_interval = 0.1\n"
        )

    def ask(self, action, **form):
        url = f"http://127.0.0.1:{self.port}/{action}"
        with build_opener(ProxyHandler({})).open(url, urlencode(form).encode() or None) as reply:
            return json.load(reply)

    def wait_for(self, action, condition):
        deadline = time.monotonic() + 90
        while time.monotonic() < deadline:
            with suppress(OSError):
                if condition(self.ask(action)):
                    return
            time.sleep(0.1)
        pytest.fail((self.folder / "scrapyd.log").read_text())

    def crawl(self, spider, **arguments):
        job = self.ask("schedule.json", project="canteen", spider=spider, **arguments)["jobid"]
        self.wait_for(f"status.json?job={job}", lambda status: status["currstate"] == "finished")
        log = (self.folder / "logs" / "canteen" / spider / f"{job}.log").read_text()
        assert "ERROR" not in log, log
        return (self.folder / "items" / "canteen" / spider / f"{job}.jl").read_bytes()


@pytest.fixture(scope="module")
def scrapyd(tmp_path_factory):
    scrapyd = Scrapyd(tmp_path_factory.mktemp("scrapyd"))
    command = [BIN / "scrapyd", "--logfile", "scrapyd.log"]
    with subprocess.Popen(command, cwd=scrapyd.folder, env=ENVIRONMENT) as process:
        try:
            scrapyd.wait_for("daemonstatus.json", lambda status: status["status"] == "ok")
            copy = shutil.copytree(PROJECT, tmp_path_factory.mktemp("deploy") / "project")
            config = copy / "scrapy.cfg"
            config.write_text(config.read_text().replace(":6800", f":{scrapyd.port}"))
            subprocess.run([BIN / "scrapyd-deploy"], cwd=copy, env=ENVIRONMENT, check=True)
            shutil.rmtree(copy)  # the egg has to hold everything
            yield scrapyd
        finally:
            process.terminate()


@pytest.mark.parametrize(
    ("spider", "argument", "path"), [("canteen", "url", "/"), ("dishes", "start_urls", "/dishes/")]
)
def test_the_same_items(scrapyd, spider, argument, path):
    files = PROJECT / "site"
    routes = {
        f"/{file.relative_to(files).as_posix()}".removesuffix("index.html"): file.read_bytes()
        for file in files.rglob("*.html")
    }
    routes |= {f"{path}index.html": body for path, body in routes.items() if path.endswith("/")}
    with Site(routes) as site:
        deployed = scrapyd.crawl(spider, **{argument: site.url(path)})
        command = ["crawl", spider, "-a", f"{argument}={site.url(path)}", "-o", "-:jsonlines"]
        local = subprocess.check_output([BIN / "scrapy", *command], cwd=PROJECT, env=ENVIRONMENT)
    assert len(local.splitlines()) > 5
    assert sorted(deployed.splitlines()) == sorted(local.splitlines())
