"""What the subcommands share for writing: results, errors and exit statuses."""

from __future__ import annotations

import argparse
import io
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from scrapy_htmlq.dom import HtmlqError

PROGRAM = "scrapy-htmlq"

# As grep's.
FOUND, NOT_FOUND, TROUBLE = 0, 1, 2

# What a terminal obeys, and what reorders the text around it.
_CONTROLS = "\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069"
_CONTROL = re.compile(f"[{_CONTROLS}]")
_CONTROL_OR_BREAK = re.compile(f"[{_CONTROLS}\t\n\u2028\u2029]")
_SHORT_ESCAPES = {"\t": r"\t", "\n": r"\n", "\r": r"\r"}
# A CI runner obeys "##[" and "##vso[" anywhere in a line of its log, and "::" at the start. Its
# search may pass over characters that have no width.
_COMMAND = re.compile(r"#[^ -~]*+#[^ -~]*+(?:vso)?\[|\A[^!-~]*+:[^ -~]*+:")


class CommandError(HtmlqError):
    """The command cannot go on. `main` prints the message as one line and exits with status 2."""


class Output:
    """A destination for text from pages: exact in a file or a pipe, harmless on a terminal."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream
        self.is_terminal = stream.isatty()
        self.is_discarded = False

    def write(self, text: str, style: str | None = None) -> None:
        """Write text, in colour if `style` is an SGR code such as "1;34"."""
        if self.is_terminal or style:
            text = harmless(text)
        self._stream.write(f"\x1b[{style}m{text}\x1b[0m" if style else text)

    def line(self, text: str = "") -> None:
        self.write(text + "\n")

    def discard(self) -> None:
        """Leave an output file as it was, for a run that failed and has nothing to show."""
        self.is_discarded = True

    def wants_color(self, choice: bool | None = None) -> bool:
        """The user's choice, or else whether this is a terminal and NO_COLOR is not set."""
        if choice is not None:
            return choice
        return self.is_terminal and not os.getenv("NO_COLOR") and os.getenv("TERM") != "dumb"


def add_output_argument(parser: argparse.ArgumentParser) -> None:
    """Add -o, for `open_output(arguments.output)`."""
    parser.add_argument("-o", "--output", metavar="FILE", help="write here, not to standard output")


@contextmanager
def open_output(path: str | None) -> Iterator[Output]:
    """Standard output for None or "-", or else a UTF-8 file.

    The file changes only when the block ends without an exception, so it may also be an input.
    """
    if path is None or path == "-":
        yield Output(sys.stdout)
        return

    import shutil
    import tempfile

    is_new = not os.path.lexists(path)
    # Opened now, so that a path that cannot be written is refused before the work.
    with Path(path).open("a", encoding="utf-8", errors="backslashreplace", newline="") as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            yield Output(file)
            return
        with tempfile.TemporaryFile(
            "w+", encoding="utf-8", errors="backslashreplace", newline=""
        ) as draft:
            output, is_wanted = Output(draft), False
            try:
                yield output
                is_wanted = not output.is_discarded
            finally:
                if is_new and not is_wanted:
                    Path(path).unlink(missing_ok=True)
            if is_wanted:
                draft.seek(0)
                file.truncate(0)
                shutil.copyfileobj(draft, file)


def harmless(text: str) -> str:
    """Text with its control characters, but for tab and newline, spelled as JSON spells them."""
    return _CONTROL.sub(_escape, text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    """Like `harmless`, with tabs and line breaks spelled out too."""
    return _CONTROL_OR_BREAK.sub(_escape, text)


def no_command(line: str) -> str:
    """Like `one_line`, and nothing in it is a command to a CI runner. JSON keeps its value."""
    return _COMMAND.sub(lambda mark: f"{mark[0][:-1]}\\u{ord(mark[0][-1]):04x}", one_line(line))


def report(message: str) -> None:
    """Print one line on standard error."""
    print(no_command(f"{PROGRAM}: {message}"), file=sys.stderr)


def describe(error: BaseException) -> str:
    """An error's cause, without Python's numbers and class names."""
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


def use_utf_8() -> None:
    """Pages hold every script, whatever the locale can spell."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def _escape(match: re.Match[str]) -> str:
    return _SHORT_ESCAPES.get(match[0]) or f"\\u{ord(match[0]):04x}"
