"""The shell sessions in the command's manual pages print what they show."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.needs import ROOT

BLOCK = re.compile(r"^```console\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# A command, its continuation lines, and its output.
STEP = re.compile(r"^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", re.MULTILINE)


@pytest.mark.parametrize("page", ["command-line.md", "check.md"])
def test_a_page(page, tmp_path):
    blocks = BLOCK.findall((ROOT / "docs" / page).read_text("utf-8"))
    steps = [step for block in blocks for step in STEP.findall(block)]
    assert steps
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for command, shown in steps:
        done = subprocess.run(
            ["sh", "-c", command.replace("\n> ", "\n")],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            encoding="utf-8",
        )
        assert done.stdout == shown, command
