"""Draw ranked patterns and rules."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine import plotting


def draw_bars(
    names: Iterable[str], values: pl.Series, marks: pl.Series | None, mark: str, ax: Axes | None
) -> Axes:
    """A bar for each name, the first on top, with a mark for comparison where there is one."""
    captions = plotting.captions(names, width=70, lines=2)
    ax = plotting.axes(ax, size=(10, 1.2 + 0.34 * max(len(captions), 3)))
    rows = np.arange(len(captions))
    bars = ax.barh(rows, values.to_numpy(), color=plotting.PALETTE[0])
    ax.set_yticks(rows, captions, fontsize=8)
    ax.set_ylim(max(len(rows), 1) - 0.4, -0.6)
    if marks is not None and len(rows):
        dots = ax.scatter(
            marks.to_numpy(), rows, color=plotting.PALETTE[1], clip_on=False, zorder=3
        )
        plotting.legend(ax, [bars, dots], ["observed", mark])
    return ax
