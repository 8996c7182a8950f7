"""docs/tutorial.md, typed into one shell. Each command succeeds, and prints what is shown."""

import doctest
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.support.needs import ROOT

PAGE = (ROOT / "docs/tutorial.md").read_text("utf-8")
SPIDER = "canteen/spiders/prices.py"
END = "end of step, with status"
# Where a reader waits some seconds, this waits for the event. A shell's notes on jobs are dropped.
PRELUDE = """
exec 2>/dev/null
await() { until eval "$1"; do builtin kill -0 $! || exit; command sleep 0.1; done; }
sleep() { await '[ "$(grep -c "GET /dishes/.*html" server.log)" -ge 5 ]'; }
kill() { builtin kill "$@" && { wait "${@: -1}" 2>/dev/null || true; }; }
"""
WAIT_FOR_SERVER = "await 'grep -qs Serving server.log'"
EDIT = (
    "import pathlib, sys; path = pathlib.Path(sys.argv[1]);"
    " path.write_text(path.read_text('utf-8').replace(*sys.argv[2:]), 'utf-8')"
)


def steps_of(page):
    """Each command, with its output. A diff becomes a command that edits the spider."""
    for language, block in re.findall(r"^```(console|diff)\n(.*?)^```$", page, re.M | re.S):
        if language == "diff":
            old, new = (line[1:] for line in block.splitlines())
            yield shlex.join(["python", "-c", EDIT, SPIDER, old, new]), ""
        for command, output in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:[^$].*\n)*)", block, re.M):
            yield command, output
            if "http.server" in command:
                yield WAIT_FOR_SERVER, ""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def run_in_one_shell(commands, folder):
    """The output and the exit status of each."""
    script = PRELUDE + "".join(f'{{ {command}\n}} 2>&1; echo "{END} $?"\n' for command in commands)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "no_proxy": "127.0.0.1", "PYTHONUNBUFFERED": "1"}
    with (folder / "output").open("wb") as output:
        shell = subprocess.Popen(
            ["bash", "-c", script], cwd=folder, env=environment, stdout=output, process_group=0
        )
    try:
        shell.wait(timeout=180)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    return re.findall(rf"(.*?){END} (\d+)\n", (folder / "output").read_text("utf-8"), re.S)


def test_the_tutorial_runs_as_written(tmp_path):
    clone, port = tmp_path / "clone", free_port()
    project = shutil.copytree(ROOT / "example_project", clone / "example_project")
    spider = project / SPIDER
    spider.write_text(spider.read_text("utf-8").replace("8000", port), "utf-8")
    steps = list(steps_of(PAGE.replace("8000", port)))

    results = run_in_one_shell([command for command, _ in steps], clone)

    for (command, shown), (printed, status) in zip(steps, results, strict=False):
        # How far the crawl had come at the kill varies, but some pages were done and some were not.
        pattern = r"(?m)(^page +|^due +|Resuming: |pages done, )[1-8]\b"
        want, got = (re.sub(pattern, r"\1some", text) for text in (shown, printed))
        is_as_shown = doctest.OutputChecker().check_output(want, got, doctest.ELLIPSIS)
        assert (status, is_as_shown) == ("0", True), f"$ {command}\n{printed}"
    assert len(results) == len(steps)


def test_the_tutorial_quotes_the_example_project():
    files = (ROOT / "example_project" / name for name in (SPIDER, "canteen/settings.py"))
    lines = {line.strip() for file in files for line in file.read_text("utf-8").splitlines()}
    quoted = "".join(re.findall(r"^```python\n(.*?)^```$", PAGE, re.M | re.S))
    assert quoted
    assert {line.strip() for line in quoted.splitlines()} <= lines
