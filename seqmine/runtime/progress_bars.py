"""Progress on standard error. It is silent outside `show_progress`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Timer

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

# Where standard error is a file or a pipe, work that lasts this long gets a line instead of a bar.
_LONG_SECONDS = 3.0


@dataclass
class _Display:
    bars: Progress
    said: set[str] = field(default_factory=set)


_displays: list[_Display] = []


@contextmanager
def show_progress() -> Iterator[None]:
    """Show the progress of seqmine's work within this block, as the commands do."""
    bars = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True, markup=False, highlight=False, emoji=False),
        transient=True,
        redirect_stdout=False,
    )
    _displays.append(_Display(bars))
    try:
        yield
    finally:
        _displays.pop()


def notify_once(message: str) -> None:
    """Tell a waiting user something, unless it was said already."""
    if _displays and message not in _displays[-1].said:
        _displays[-1].said.add(message)
        _displays[-1].bars.console.print(message, style="dim")


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """Announce a piece of work. Yields `advance(amount=1)`, which any thread may call."""
    if not _displays:
        yield lambda amount=1: None
        return
    bars = _displays[-1].bars
    task = bars.add_task(description, total=total)
    line = Timer(_LONG_SECONDS, notify_once, [f"{description} …"])
    if bars.console.is_terminal:
        bars.start()
    else:
        line.start()
    try:
        yield lambda amount=1: bars.advance(task, amount)
    finally:
        line.cancel()
        bars.remove_task(task)
        if bars.console.is_terminal and not bars.tasks:
            bars.stop()
