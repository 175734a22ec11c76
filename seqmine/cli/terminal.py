"""Print text. Users' text is never read as markup or control codes, and fits any encoding."""

from __future__ import annotations

import codecs
import io
import os
import re
import sys

lazy from rich.console import Console

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_PIPE_WIDTH = 160  # columns
_IN_ASCII = {"→": "->", "⇒": "=>", "≥": ">=", "≤": "<=", "≠": "!=", "−": "-", "–": "-"}
_IN_ASCII |= {"…": "...", "±": "+/-", "×": "x", "κ": "kappa"}


def _spelt_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    letter = error.object[error.start]
    return _IN_ASCII.get(letter) or ascii(letter)[1:-1], error.start + 1


codecs.register_error("seqmine", _spelt_out)


def accept_any_letter() -> None:
    """Let the standard streams spell out what their encoding lacks, as cp1252 lacks arrows."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="seqmine")


def console(stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() or os.getenv("COLUMNS", "").isdecimal() else _PIPE_WIDTH
    return Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)


def printable(words: str) -> str:
    """The text as it will be printed, so that a table can measure its width."""
    encoding = sys.stdout.encoding or "utf-8"
    words = words.encode(encoding, "seqmine").decode(encoding)
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], words)


def say(words: str = "", *, style: str | None = None, stderr: bool = False) -> None:
    """Print a paragraph."""
    screen = console(stderr)
    screen.print(printable(words), style=style, soft_wrap=not screen.is_terminal)
