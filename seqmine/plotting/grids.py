"""Drawings on a grid: heat maps, and sequences as coloured strips."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from seqmine.data import Label, text
from seqmine.plotting.style import PALETTE, axes, caption, colours, legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_heatmap(
    values: np.ndarray,
    rows: Sequence[Label],
    columns: Sequence[Label],
    *,
    scale: str,
    signed: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """A small matrix in colour, with `scale` as the colours' title. NaN stays blank."""
    ax = axes(ax, (4 + 0.32 * len(columns), 2.2 + 0.3 * len(rows)))
    top = float(np.nanmax(np.abs(values), initial=0)) or 1.0
    image = ax.imshow(
        values,
        cmap="RdBu" if signed else "Blues",
        vmin=-top if signed else 0,
        vmax=top,
        aspect="auto",
    )
    names = [caption(column, 22) for column in columns]
    ax.set_xticks(range(len(columns)), names, rotation=45, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(len(rows)), [caption(row) for row in rows])
    ax.tick_params(length=0, labelsize=9)
    ax.spines[:].set_visible(False)
    ax.figure.colorbar(image, ax=ax, label=scale, shrink=0.8)
    return ax


def ranked_shades(codes: np.ndarray, labels: Sequence[Label]) -> tuple[np.ndarray, list[str]]:
    """Each code's rank among the commonest labels, and their names. The rest share a last rank."""
    counts = np.bincount(codes, minlength=len(labels))
    shown = np.argsort(-counts, kind="stable")[: min(len(PALETTE), np.count_nonzero(counts))]
    shade = np.full(len(labels), len(shown))
    shade[shown] = np.arange(len(shown))
    names = [text(labels[code]) for code in shown]
    if others := np.count_nonzero(counts) - len(shown):
        names.append(f"{others:,} more")
    return shade[codes], names


def draw_shades(grid: np.ndarray, names: Sequence[str], ax: Axes | None) -> Axes:
    """Sequences × steps of places in `names`, with NaN where a sequence has ended."""
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Patch

    ax, shades = axes(ax), colours(len(names))
    image = ax.imshow(grid, ListedColormap(shades), aspect="auto", interpolation="nearest")
    image.set_clim(-0.5, len(names) - 0.5)
    legend(ax, [Patch(color=colour) for colour in shades], names)
    ax.set(xlabel="step", ylabel="sequence")
    ax.locator_params(integer=True)
    return ax


def draw_strips(
    codes: np.ndarray, offsets: np.ndarray, labels: Sequence[Label], *, ax: Axes | None = None
) -> Axes:
    """A row per sequence and a coloured cell per event. Rare labels share grey."""
    (shade, names), lengths = ranked_shades(codes, labels), np.diff(offsets)
    grid = np.full((len(lengths), lengths.max()), np.nan)
    grid[np.arange(lengths.max()) < lengths[:, None]] = shade
    return draw_shades(grid, names, ax)
