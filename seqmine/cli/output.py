"""Print a command's result, for people or as JSON."""

from __future__ import annotations

import codecs
import json as json_module
import math
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

lazy import polars as pl
lazy from rich import box
lazy from rich.table import Table
lazy from rich.text import Text

from seqmine.cli.advice import for_command
from seqmine.cli.files import tabulate
from seqmine.cli.terminal import console, printable, say
from seqmine.errors import counted
lazy from seqmine.mining import span

_STYLES = {"confirmed": "green", "rejected": "red"}
_ROOMY = 140  # columns

_options: list[Collection[str]] = []


@contextmanager
def running(options: Collection[str]) -> Iterator[None]:
    """Within this block, printed advice names no other options than these."""
    _options.append(options)
    try:
        yield
    finally:
        _options.pop()


def worded(note: str) -> str:
    """A note of the library, for the command that is running."""
    return for_command(note, _options[-1]) if _options else note


def _more_rows(hidden: int) -> str:
    """A line on the rows that are not printed, and on the options that would show them."""
    options = ("--top", "--output", "--json")
    *others, last = [name for name in options if not _options or name in _options[-1]] or [""]
    ways = f"{', '.join(others)} or {last}" if others else last
    return f"… and {counted(hidden, 'more row')}{': see ' * bool(ways)}{ways}."


def _cell(value: Any) -> str:
    if isinstance(value, float):
        if value == 0 or not math.isfinite(value) or abs(value) >= 1e15 or abs(value) < 1e-3:
            return f"{value:.2g}"
        return f"{value:,.1f}" if abs(value) >= 100 else f"{value:.3f}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}" if abs(value) < 10**15 else f"{value:.2e}"
    if isinstance(value, timedelta):
        return span(value.total_seconds(), True)
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return "" if value is None else printable(str(value))


def show_table(table: pl.DataFrame, *, top: int | None = None) -> None:
    """Print a table, or its first `top` rows."""
    screen = console()
    # In a narrow window, a sentence reads better under its row's name than in a thin column.
    below = {"hypothesis", "description"} <= set(table.columns) and screen.width < _ROOMY
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    names = [name for name in table.columns if not (below and name == "description")]
    for name in names:
        justify: Any = "right" if table.schema[name].is_numeric() else "left"
        heading = Text(printable(name))
        grid.add_column(heading, justify=justify, overflow="fold", no_wrap=name == "verdict")
    for row in table[:top].iter_rows(named=True):
        cells = {name: Text(_cell(row[name])) for name in names}
        if "verdict" in cells:
            cells["verdict"].stylize(_STYLES.get(row["verdict"], ""))
        if below and row["description"]:
            cells["hypothesis"].stylize("bold")
            cells["hypothesis"].append("\n" + _cell(row["description"]), "dim")
        grid.add_row(*cells.values())
    screen.print(grid)
    if top is not None and table.height > top:
        say(_more_rows(table.height - top), style="dim")


def _strict(value: Any) -> Any:
    """JSON has no infinity and no NaN, so they become null."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    return list(map(_strict, value)) if isinstance(value, list | tuple) else value


def _print_json(text: str) -> None:
    """Readers expect UTF-8. ASCII with escapes is that too, whatever the stream's encoding."""
    if codecs.lookup(sys.stdout.encoding or "utf-8").name != "utf-8":
        text = re.sub(r"[^\x00-\x7f]+", lambda found: json_module.dumps(found[0])[1:-1], text)
    print(text, flush=True)


def emit(
    table: pl.DataFrame,
    *,
    json: bool,
    summary: str = "",
    notes: Iterable[str] = (),
    extra: Mapping[str, Any] | None = None,
    shown: pl.DataFrame | None = None,
    top: int | None = None,
    output: Path | None = None,
) -> None:
    """Print a command's result: the summary, the table and the notes, or all of it as JSON.

    `shown` is a narrower table for people, and `extra` holds more keys for the JSON object.
    """
    tabulate(output, lambda: table)
    notes = [worded(note) for note in notes]
    if json:
        rest = _strict({"summary": summary, "notes": notes, **(extra or {})})
        others = json_module.dumps(rest, default=str, ensure_ascii=False)
        _print_json(f'{others[:-1]}, "table": {table.write_json()}}}')
        return
    if summary:
        say(summary + "\n", style="bold")
    if table.height:
        show_table(table if shown is None else shown, top=top)
    if notes:
        say("\n" + "\n".join(notes))
