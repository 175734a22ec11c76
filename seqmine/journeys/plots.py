"""The plots of paths, funnels, waits and unusual sequences."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta
from itertools import groupby

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import END
from seqmine.data.wording import percent
from seqmine.journeys.common import length_of_time, unit_of
from seqmine.plotting import GREY, PALETTE, axes, caption, legend
from seqmine.plotting.style import captions, captions_by_label

_MOST_CELLS, _MOST_GROUPS = 12, 6  # as many as stay readable


def _rows(ax: Axes | None, names: Sequence[str], title: str, width: float, height: float) -> Axes:
    """Axes with a named row of this height for each name, from the top down."""
    ax = axes(ax, (width, 1.1 + height * len(names)))
    ax.set_yticks(range(len(names)), names, fontsize=9)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.set_title(caption(title, 70, 2), loc="left", fontsize=11)
    return ax


def _without_scale(ax: Axes) -> None:
    ax.set_xticks([])
    ax.spines[:].set_visible(False)


def _write(ax: Axes, words: str, x: float, y: float, colour: str = "#222222") -> None:
    ax.annotate(words, (x, y), (5, 0), textcoords="offset points", va="center", size=8.5, c=colour)


def draw_paths(
    paths: list[list[str]],
    main_states: Sequence[str],
    shares: np.ndarray,
    counts: np.ndarray,
    n_open: np.ndarray,
    title: str,
    flush_right: bool,
    ax: Axes | None,
) -> Axes:
    rows = [[(name, len(list(run))) for name, run in groupby(path)] for path in paths]
    width = max(min(max(map(len, rows)), _MOST_CELLS), 1)
    names = [
        f"{percent(share)}  ({n:,}{f', {cut:,} open' * bool(cut)})"
        for share, n, cut in zip(shares[: len(rows)], counts, n_open, strict=False)
    ]
    ax = _rows(ax, names, title, max(2 + 1.1 * width, 6), 0.48)
    colour = dict(zip(main_states, PALETTE, strict=True))
    short = captions_by_label((name for row in rows for name, _ in row), 14, 3)
    for y, row in enumerate(rows):
        cells = [(short[name] + f" ×{n}" * (n > 1), colour.get(name, GREY)) for name, n in row]
        if len(cells) > width:
            hidden = sum(n for _, n in row[width - 2 : -1])
            cells = [*cells[: width - 2], (f"{hidden:,} more", "white"), cells[-1]]
        for x, (words, fill) in enumerate(cells, (width - len(cells)) * flush_right):
            ax.barh(y, 0.96, 0.88, x, color=fill, alpha=0.4, linewidth=0)
            ax.text(x + 0.48, y, words, ha="center", va="center", size=7.5, linespacing=1)
    ax.set_xlim(0, width)
    _without_scale(ax)
    return ax


def draw_funnel(
    table: pl.DataFrame,
    exits: list[tuple[str, int] | None],
    has_stops: bool,
    title: str,
    ax: Axes | None,
) -> Axes:
    ax = _rows(ax, captions(table["step"], 22, 2), title, 8.5, 0.8)
    short = captions_by_label([*table["step"], *(way[0] for way in exits if way)], 32)
    for y, (row, way) in enumerate(zip(table.iter_rows(named=True), exits, strict=True)):
        ax.barh(y - 0.12, row["share"], 0.46, color=PALETTE[0])
        _write(ax, f"{row['sequences']:,} ({percent(row['share'])})", row["share"], y - 0.12)
        words = [f"{row['open']:,} may be open"] * bool(row["open"])
        if way:
            ended = "stopped" if has_stops else "observed no further"
            where = ended if way[0] == END else f"to {short[way[0]]}"
            some = "all" if way[1] == row["left"] else f"{way[1]:,} of them"
            share = percent(row["left_share"] / row["share"])
            words.insert(0, f"{row['left']:,} left ({share}), {some} {where}")
        _write(ax, "↓ " * bool(words) + "; ".join(words), 0, y + 0.36, "#B23A00")
    ax.set_xlim(0, 1.25)
    _without_scale(ax)
    return ax


def draw_funnel_groups(
    table: pl.DataFrame, steps: Sequence[str], by: str, title: str, ax: Axes | None
) -> Axes:
    n_groups = table.height // len(steps)
    groups = list(table.head(_MOST_GROUPS * len(steps)).iter_slices(len(steps)))
    title += f", by {by}" + f" (the {len(groups)} largest of {n_groups:,})" * (
        n_groups > len(groups)
    )
    ax = _rows(ax, captions(steps, 22, 2), title, 9, 0.2 + 0.22 * len(groups))
    height, bars = 0.8 / len(groups), []
    for index, (group, colour) in enumerate(zip(groups, PALETTE, strict=False)):
        ys = np.arange(len(steps)) - 0.4 + (index + 0.5) * height
        bars.append(ax.barh(ys, group["share"], 0.9 * height, color=colour))
        for y, (n, share, n_open) in zip(
            ys, group["sequences", "share", "open"].rows(), strict=True
        ):
            _write(ax, f"{percent(share)} ({n:,}{f', {n_open:,} open' * bool(n_open)})", share, y)
    legend(ax, bars, [group["group"][0] for group in groups], 18)
    ax.set_xlim(0, 1.35)
    _without_scale(ax)
    return ax


def draw_waits(table: pl.DataFrame, ax: Axes | None) -> Axes:
    short = captions_by_label([*table["source"], *table["target"]], 26)
    names = [f"{short[a]} → {short[b]}" for a, b in table["source", "target"].rows()]
    ax = _rows(ax, names, "The steps that take most of the time", 10, 0.36)
    unit, scale = "", 1.0
    if isinstance(longest := table["p90"].max(), timedelta):
        unit, _, seconds = unit_of(longest)
        unit, scale = f", in {unit}s", seconds * 1e6
    median, high = (table[name].to_physical().to_numpy() / scale for name in ("median", "p90"))
    ax.barh(range(len(names)), high, 0.25, color=GREY)
    ax.barh(range(len(names)), median, 0.65, color=PALETTE[0])
    for y, row in enumerate(table.iter_rows(named=True)):
        figures = length_of_time(row["median"], short=True), percent(row["share_of_time"])
        _write(ax, f"{figures[0]}, {row['steps']:,} steps, {figures[1]} of all time", high[y], y)
    ax.set_xlim(0, 1.8 * (high.max() or 1))
    ax.set_xlabel(f"Median wait (blue) and 90th percentile (grey){unit}")
    return ax


def draw_unusual(table: pl.DataFrame, ax: Axes | None) -> Axes:
    ax = _rows(ax, captions(table["sequence"], 20), "The oddest sequences", 9, 0.45)
    ax.barh(range(table.height), table["score"], 0.85, color=PALETTE[1], alpha=0.4)
    for y, reason in enumerate(table["reason"]):
        _write(ax, caption(reason, 105, 2), 0, y)
    ax.set_xlim(0, max(table["score"][0], 1) * 1.02)
    ax.set_xlabel("Surprise of the oddest step, less what the length explains (bits)")
    return ax
