"""Run the command as a user does, in a process of its own."""

import os
import pty
import subprocess
import sys
import tty
from contextlib import suppress
from typing import NamedTuple

COMMAND = [sys.executable, "-m", "scrapy_htmlq.cli"]


class Result(NamedTuple):
    status: int
    out: str
    err: str


def run(*words, stdin=b"", cwd=None, env=None, timeout=120):
    """`words` may be paths, `stdin` is str or bytes, and `env` adds to the environment."""
    done = subprocess.run(
        [*COMMAND, *map(str, words)],
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        capture_output=True,
        cwd=cwd,
        env=_environment(env),
        timeout=timeout,
    )
    return Result(done.returncode, done.stdout.decode(), done.stderr.decode())


def run_on_terminal(*words, cwd=None, env=None):
    """The same, with a terminal as standard input and output."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    with subprocess.Popen(
        [*COMMAND, *map(str, words)],
        stdin=theirs,
        stdout=theirs,
        stderr=subprocess.PIPE,
        cwd=cwd,
        env=_environment({"TERM": "xterm", "NO_COLOR": "", **(env or {})}),
    ) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # Linux's way to say that the other end has closed
            while chunk := os.read(ours, 65536):
                shown += chunk
        os.close(ours)
        errors = process.stderr.read()
    return Result(process.returncode, shown.decode(), errors.decode())


def _environment(extra):
    return {**os.environ, "no_proxy": "*", **(extra or {})}
