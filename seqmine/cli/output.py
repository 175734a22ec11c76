"""Print results, for people or as JSON. Users' text is never read as markup or control codes."""

from __future__ import annotations

import json as json_module
import math
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import seqmine as sm
from seqmine.errors import counted

if TYPE_CHECKING:
    import polars as pl
    from rich.console import Console

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_STYLES = {"confirmed": "green", "rejected": "red"}
_ROOMY, _PIPE_WIDTH = 140, 160  # columns


def _console(stderr: bool = False) -> Console:
    from rich.console import Console

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _PIPE_WIDTH
    return Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)


def _printable(words: str) -> str:
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], words)


def say(words: str = "", *, style: str | None = None, stderr: bool = False) -> None:
    """Print a paragraph."""
    console = _console(stderr)
    console.print(_printable(words), style=style, soft_wrap=not console.is_terminal)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        if value == 0 or not math.isfinite(value) or abs(value) >= 1e15 or abs(value) < 1e-3:
            return f"{value:.2g}"
        return f"{value:,.1f}" if abs(value) >= 100 else f"{value:.3f}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}" if abs(value) < 10**15 else f"{value:.2e}"
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return "" if value is None else _printable(str(value))


def show_table(table: pl.DataFrame, *, top: int | None = None) -> None:
    """Print a table, or its first `top` rows."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    console = _console()
    # In a narrow window, a sentence reads better under its row's name than in a thin column.
    below = {"hypothesis", "description"} <= set(table.columns) and console.width < _ROOMY
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    names = [name for name in table.columns if not (below and name == "description")]
    for name in names:
        justify: Any = "right" if table.schema[name].is_numeric() else "left"
        heading = Text(_printable(name))
        grid.add_column(heading, justify=justify, overflow="fold", no_wrap=name == "verdict")
    for row in table[:top].iter_rows(named=True):
        cells = {name: Text(_cell(row[name])) for name in names}
        if "verdict" in cells:
            cells["verdict"].stylize(_STYLES.get(row["verdict"], ""))
        if below and row["description"]:
            cells["hypothesis"].stylize("bold")
            cells["hypothesis"].append("\n" + _cell(row["description"]), "dim")
        grid.add_row(*cells.values())
    console.print(grid)
    if top is not None and table.height > top:
        hidden = counted(table.height - top, "more row")
        say(f"… and {hidden}: see --top, --output or --json.", style="dim")


def _strict(value: Any) -> Any:
    """JSON has no infinity and no NaN, so they become null."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    return list(map(_strict, value)) if isinstance(value, list | tuple) else value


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
    if output is not None:
        sm.runtime.write_table(table, output)
    if json:
        rest = _strict({"summary": summary, "notes": list(notes), **(extra or {})})
        others = json_module.dumps(rest, default=str, ensure_ascii=False)
        print(f'{others[:-1]}, "table": {table.write_json()}}}')
        return
    if summary:
        say(summary + "\n", style="bold")
    if table.height:
        show_table(table if shown is None else shown, top=top)
    if notes := list(notes):
        say("\n" + "\n".join(notes))
