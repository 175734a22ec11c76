"""Plots with a row per sequence: all of them, the frequent ones, and representatives."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import ListedColormap
lazy from matplotlib.ticker import PercentFormatter

from seqmine.data import Alphabet, AnyData, Label, Sequences, pack
from seqmine.data.strata import per_sequence
from seqmine.errors import InputError, as_list, counted, whole_number
from seqmine.plotting.panels import Sheet, group_titles, panel_axes
from seqmine.plotting.style import captions
lazy from seqmine.data.variants import Variants

_LINES = 2000  # of an image whose rows differ in height: finer than a printed page shows
_MOST_REPRESENTATIVES = 100  # Each has a line of text.


def _draw_rows(sheet: Sheet, ax: Axes, grid: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The rows of `grid` from the top down. Returns their edges."""
    edges = np.cumulative_sum(heights, include_initial=True)
    if len(grid):
        if np.ptp(heights) > 0:
            grid = grid[_evenly(heights, max(_LINES, len(grid)))]
        extent = (-0.5, sheet.n_steps - 0.5, edges[-1], 0)
        shades = ListedColormap(sheet.key.colours)
        image = ax.imshow(grid, shades, aspect="auto", interpolation="none", extent=extent)
        image.set_clim(-0.5, len(sheet.key.names) - 0.5)
    sheet.axis.draw(ax, sheet.n_steps)
    return edges


def _evenly(weights: np.ndarray, n: int) -> np.ndarray:
    """The owners of `n` evenly spaced points, where the weights lie end to end."""
    ends = np.cumsum(weights)
    return np.searchsorted(ends, (np.arange(n) + 0.5) * ends[-1] / n)


def index_plot(
    data: AnyData,
    *,
    by: Any = None,
    sort: Any = "start",
    top: int = 1000,
    steps: int | None = None,
    states: Iterable[Label] | None = None,
    colours: Any = None,
    axis: Any = None,
    ax: Any = None,
) -> Axes:
    """A row per sequence, as high as its weight, and a coloured cell per event.

    Parameters
    ----------
    data : Sequences or scan
        A scan is loaded into memory.
    by : str, list or Typology, optional
        An attribute, a label for each sequence, or types. Each group gets a panel.
    sort : "start", "end", str, list or None
        By the states from the first step on, or from the last one back; by an attribute or a value
        for each sequence, the least on top; or not at all.
    top : int
        Of more sequences than this in a panel, an even selection is drawn, by their weights.
    steps : int, optional
        Where long sequences are cut. By default a panel is whole, and otherwise 98% of the
        sequences fit, within 200 steps.
    states : list of labels, optional
        The order of the states. Those left out follow.
    colours : dict or list, optional
        Colours by state, or in the order of `states`.
    axis : list of labels, `ages(…)` or "step", optional
        What the steps are called. By default, the names of a panel's columns.
    ax : Axes or list of Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    Axes
        The first panel.

    Examples
    --------
    >>> data = Sequences.from_lists(["aab", "abb", "ba"])
    >>> index_plot(data).get_ylabel()
    '3 sequences'
    >>> len(index_plot(data, by=["x", "y", "x"], sort="end").figure.axes)
    2
    """
    sheet, top = Sheet.of(data, by, steps, states, colours, axis), whole_number("top", top, 1)
    from_end = isinstance(sort, str) and sort == "end"
    ranks = _ranks(sheet.data, sort)
    panels = sheet.panels(ax)
    for own, rows in panels:
        n, rows = len(rows), rows[sheet.weights[rows] > 0]
        heights = sheet.weights[rows]
        if len(rows) > top:
            chosen, heights = np.unique_counts(_evenly(heights, top))
            rows = rows[chosen]
        label = f"{len(rows):,} of " * (len(rows) < n) + counted(n, "sequence")
        grid = sheet.grid(rows)
        keys = np.nan_to_num(grid, nan=-1).T
        order = np.lexsort((*(_flush_right(keys) if from_end else keys[::-1]), ranks[rows]))
        _draw_rows(sheet, own, grid[order], heights[order])
        own.set(ylabel=label + ", weighted" * sheet.is_weighted, yticks=[])
    return sheet.finished(panels)


def _ranks(data: Sequences, sort: Any) -> np.ndarray:
    """Per sequence, what it is sorted by before its states count. Missing values come last."""
    if sort is None:
        return np.arange(len(data))
    if isinstance(sort, str) and sort in ("start", "end"):
        return np.zeros(len(data))
    column = per_sequence(data, sort, "sort")
    return column.rank("dense").fill_null(len(data) + 1).to_numpy()


def _flush_right(keys: np.ndarray) -> np.ndarray:
    """Steps × sequences, with every sequence moved so that it ends at the last step."""
    return np.take_along_axis(keys, np.argsort(keys >= 0, axis=0, kind="stable"), axis=0)


def frequency_plot(
    data: AnyData,
    *,
    by: Any = None,
    top: int = 10,
    steps: int | None = None,
    states: Iterable[Label] | None = None,
    colours: Any = None,
    axis: Any = None,
    ax: Any = None,
) -> Axes:
    """The most frequent sequences from the top down, each as high as its weighted share.

    Parameters
    ----------
    data : Sequences or scan
        A scan is loaded into memory.
    top : int
        How many distinct sequences a panel shows. They are compared whole, also where cut.
    by, steps, states, colours, axis, ax
        As in `index_plot`.

    Returns
    -------
    Axes
        The first panel.

    Examples
    --------
    >>> data = Sequences.from_lists(["aab", "aab", "abb", "ba"])
    >>> frequency_plot(data, top=2).get_ylabel()
    'the 2 most frequent: 75.0%'
    """
    sheet, top = Sheet.of(data, by, steps, states, colours, axis), whole_number("top", top, 1)
    variants, panels = _variants(sheet), sheet.panels(ax)
    for own, rows in panels:
        distinct, which = np.unique_inverse(variants[rows])
        shares = np.bincount(which, sheet.weights[rows]) / (sheet.weights[rows].sum() or 1)
        best = np.argsort(-shares.round(12), kind="stable")[: min(top, np.count_nonzero(shares))]
        edges = _draw_rows(sheet, own, sheet.grid(distinct[best]), shares[best])
        own.hlines(edges[1:-1], -0.5, sheet.n_steps - 0.5, color="white", linewidth=1)
        own.yaxis.set_major_formatter(PercentFormatter(1))
        own.set_ylabel(f"the {len(best):,} most frequent: {edges[-1]:.1%}")
    return sheet.finished(panels)


def _variants(sheet: Sheet) -> np.ndarray:
    """Per sequence, the index of the first one with the same states at the same steps."""
    data = sheet.data
    paths = Variants.of(data.codes, data.offsets[:-1], data.offsets[1:])
    entries = sheet.entries * (data.lengths > 0)  # Empty sequences are all alike.
    distinct = np.unique_all(pack(entries, paths.numbers, len(paths.firsts)))
    return distinct.indices[distinct.inverse_indices]


def representative_plot(
    data: AnyData,
    representatives: Iterable[Label],
    *,
    by: Any = None,
    shares: Iterable[float] | None = None,
    steps: int | None = None,
    states: Iterable[Label] | None = None,
    colours: Any = None,
    axis: Any = None,
    ax: Any = None,
) -> Axes:
    """A labelled row for each of some sequences, such as the medoids of a typology.

    Parameters
    ----------
    data : Sequences or scan
        A scan is loaded into memory.
    representatives : list of labels
        The ids of the sequences to draw.
    by : str or list, optional
        An attribute, or a label for each sequence of `data`. The rows are grouped and named by it.
    shares : list of float, optional
        For each representative, the share that it stands for, which is written beside it.
    steps, states, colours, axis, ax
        As in `index_plot`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> data = Sequences.from_lists({"p": "aab", "q": "abb", "r": "bbb"})
    >>> ax = representative_plot(data, ["r", "p"], by=["x", "x", "y"], shares=[1, 0.5])
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['x, id p (50%)', 'y, id r (100%)']
    """
    sheet, wanted = Sheet.of(data, by, steps, states, colours, axis), as_list(representatives)
    if not 0 < len(wanted) <= _MOST_REPRESENTATIVES:
        raise InputError(f"Give 1 to {_MOST_REPRESENTATIVES} ids, not {len(wanted):,}.")
    ids = Alphabet(sheet.data.ids)
    rows = np.array([ids.code(one, "sequence with the id") for one in wanted])
    names = [f"id {name}" for name in captions(wanted, 20)]
    if shares is not None:
        if len(shares := list(shares)) != len(rows):
            raise InputError(f"Give a share for each of the {len(rows)} representatives.")
        names = [f"{name} ({share:.0%})" for name, share in zip(names, shares, strict=True)]
    groups = np.zeros(len(rows), int)
    if sheet.groups is not None:
        groups, titles = sheet.groups.codes[rows], captions(group_titles(sheet.groups), 36)
        names = [f"{titles[g]}, {n}" for g, n in zip(groups, names, strict=True)]
    order = np.argsort(groups, kind="stable")
    [own] = panel_axes(1, ax, (9, max(1 + 0.36 * len(rows), 0.8 + 0.22 * len(sheet.key.names))))
    edges = _draw_rows(sheet, own, sheet.grid(rows[order]), np.ones(len(rows)))
    widths = np.where(np.diff(groups[order]) > 0, 8, 2)
    own.hlines(edges[1:-1], -0.5, sheet.n_steps - 0.5, color="white", linewidth=widths)
    own.set_yticks(edges[:-1] + 0.5, [names[place] for place in order], fontsize=9)
    own.tick_params(axis="y", length=0)
    own.spines["left"].set_visible(False)
    sheet.key.draw([own])
    return own
