"""Drawings on a grid: heat maps, and sequences as coloured strips."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import ListedColormap
lazy from matplotlib.patches import Patch

from seqmine.data import Alphabet, Label
from seqmine.data.labels import main_states
from seqmine.plotting.style import GREY, PALETTE, axes, captions, legend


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
    names = captions(columns, 22)
    ax.set_xticks(range(len(columns)), names, rotation=45, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(len(rows)), captions(rows))
    ax.tick_params(length=0, labelsize=9)
    ax.spines[:].set_visible(False)
    ax.figure.colorbar(image, ax=ax, label=scale, shrink=0.8)
    return ax


def legend_places(
    codes: np.ndarray, alphabet: Alphabet, colours: Mapping[str, str]
) -> tuple[np.ndarray, list[str], list[str]]:
    """Each code's place in a legend, and its names and colours. Labels without one share grey."""
    is_used = np.append(np.bincount(codes, minlength=len(alphabet)) > 0, False)
    coloured = alphabet.encode(colours)
    shown = coloured[is_used[coloured]]
    places = np.full(len(alphabet), len(shown))
    places[shown] = np.arange(len(shown))
    names = [alphabet.texts[code] for code in shown]
    shades = [colours[name] for name in names]
    if others := np.count_nonzero(is_used) - len(shown):
        names.append(f"{others:,} more")
        shades.append(GREY)
    return places[codes], names, shades


def draw_shades(grid: np.ndarray, names: Sequence[str], shades: list[str], ax: Axes | None) -> Axes:
    """Sequences × steps of places in `names`, with NaN where a sequence has ended."""
    ax = axes(ax)
    image = ax.imshow(grid, ListedColormap(shades), aspect="auto", interpolation="nearest")
    image.set_clim(-0.5, len(names) - 0.5)
    legend(ax, [Patch(color=colour) for colour in shades], names)
    ax.set(xlabel="step", ylabel="sequence")
    ax.locator_params(integer=True)
    return ax


def draw_strips(
    codes: np.ndarray,
    offsets: np.ndarray,
    labels: Sequence[Label],
    *,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A row per sequence and a coloured cell per event. Rare labels share grey.

    `colours` by label, as from `state_colours`, keep them the same from plot to plot.
    """
    if colours is None:
        colours = dict(zip(main_states(codes, labels), PALETTE, strict=True))
    (shade, names, shades), lengths = (
        legend_places(codes, Alphabet(labels), colours),
        np.diff(offsets),
    )
    grid = np.full((len(lengths), lengths.max()), np.nan)
    grid[np.arange(lengths.max()) < lengths[:, None]] = shade
    return draw_shades(grid, names, shades, ax)
