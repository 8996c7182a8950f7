"""Runs `python -m MODULE` in a real process, without waiting a second for Scrapy to be imported.

Each is a fork of a server that has done the imports and nothing else. Tests of start-up itself,
or of what a bare interpreter can import, use `subprocess`.

process = run(["scrapy_htmlq.cli", "check", url])
process.returncode, process.stdout, process.stderr
"""

import gc
import multiprocessing
import multiprocessing.forkserver
import os
import runpy
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["__main__", "tests.support.preload"])


def start_fork_server():
    """Or else the first process starts it, with the environment of that moment."""
    multiprocessing.forkserver.ensure_running()


class Process:
    """As much of `subprocess.Popen` as the tests need. Output is added to the two files."""

    def __init__(self, command, stdout, stderr, *, cwd=None, env=None):
        self.args = list(map(str, command))
        place = cwd or Path.cwd(), dict(os.environ if env is None else env)
        self._fork = _FORKS.Process(target=_become, args=(self.args, stdout, stderr, *place))
        self._fork.start()
        self.pid = self._fork.pid

    @property
    def returncode(self):
        return self._fork.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._fork.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run(command, *, cwd=None, env=None, timeout=120):
    """Run to the end, and give the output as text."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "out"), Path(folder, "err")
        process = Process(command, *outputs, cwd=cwd, env=env)
        try:
            process.wait(timeout)
        finally:
            process.kill()
        texts = [path.read_text("utf-8", "replace") for path in outputs]
        return subprocess.CompletedProcess(process.args, process.returncode, *texts)


def _become(command, stdout, stderr, cwd, env):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    for number, path in enumerate((stdout, stderr), 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), number)
    sys.path[:0] = [str(cwd), *filter(None, env.get("PYTHONPATH", "").split(os.pathsep))]
    sys.argv = command
    try:
        runpy.run_module(command[0], run_name="__main__", alter_sys=True)
    finally:
        gc.collect()  # as at a real exit: Twisted logs an unhandled error only now
