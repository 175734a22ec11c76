"""The plots of contrasts and drifts."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes
lazy from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
lazy from matplotlib.lines import Line2D
lazy from matplotlib.ticker import PercentFormatter

from seqmine.differences.wording import BY_BATCH, BY_DATES, INCONCLUSIVE
from seqmine.journeys.common import length_of_time
from seqmine.plotting import GREY, PALETTE, axes, caption, legend
from seqmine.plotting.style import captions_by_label

_COLOURED = 8  # as many groups as colours can tell apart
_STANDS_OUT = 0.75  # intervals, or three standard errors, from the median: a grey group is named


def _name(row: dict[str, Any], short: dict[Any, str]) -> str:
    source, target = (short[row[key] or ""] for key in ("source", "target"))
    if row["kind"] != "wait":
        names = {"step": f"{source} → {target}", "stop": f"stop after {source}"}
        return names.get(row["kind"], f"reach {target}")
    keys = "median", "other_median", "usual_wait"
    own, rest, usual = (length_of_time(row[key], short=True) for key in keys)
    medians = f"median {own} in {short[row['group']]}, else {rest}"
    target = "any" if row["target"] is None else target
    return f"{source} → {target} takes over {usual}\n({medians})"


def _nothing(ax: Axes | None, words: str) -> Axes:
    ax = axes(ax, (6, 1.2))
    ax.text(0.5, 0.5, words, ha="center", va="center", transform=ax.transAxes)
    ax.set_axis_off()
    return ax


def draw_contrast(
    table: pl.DataFrame, rates: pl.DataFrame, groups: Sequence[str], ax: Axes | None
) -> Axes:
    if table.is_empty():
        return _nothing(ax, "No rate differs between the groups.")
    ax = axes(ax, (10, 1.3 + (0.26 + 0.09 * min(len(groups), _COLOURED)) * table.height))
    are_many = len(groups) > _COLOURED  # Then only the group that a row tells of stands out.
    is_sure = (table["verdict"] == "confirmed").to_list()
    for row, group, _, rate, low, high in rates.filter(pl.col("row") < table.height).rows():
        place, is_told = groups.index(group), group == table["group"][row]
        colour = (PALETTE[0] if is_told else GREY) if are_many else PALETTE[place]
        y = row + 0.7 * ((place + 0.5) / len(groups) - 0.5)
        ax.plot([low, high], [y, y], color=colour, linewidth=1.5)
        ax.plot(rate, y, "o", color=colour, mfc=colour if is_sure[row] else "white", ms=5)
        usual = rates.filter(row=row)["rate"].median()
        if are_many and not is_told and abs(rate - usual) > _STANDS_OUT * (high - low):
            ax.text(high, y, f" {caption(group, 18)}", va="center", fontsize=8)
    for row in range(0, table.height, 2):
        ax.axhspan(row - 0.5, row + 0.5, color="#F3F3F3", linewidth=0, zorder=0)
    labels = [name or "" for key in ("source", "target", "group") for name in table[key]]
    short = captions_by_label(labels, 26)
    names = [
        f"{short[row['group']]}: " * are_many
        + _name(row, short)
        + f" ({BY_DATES})" * (row["verdict"] == BY_DATES)
        for row in table.to_dicts()
    ]
    ax.set_yticks(range(table.height), names, fontsize=9)
    ax.set_ylim(table.height - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel("Rate, with its 95% interval")
    title = "What differs" + " (hollow points are not confirmed)" * (not all(is_sure))
    ax.set_title(title, loc="left", fontsize=11)
    colours, keys = PALETTE[: len(groups)], groups
    if are_many:
        colours, keys = (PALETTE[0], GREY), ("the named group", "each other one")
    legend(ax, [Line2D([], [], color=c, marker="o") for c in colours], keys, 18)
    return ax


def draw_drift(table: pl.DataFrame, daily: pl.DataFrame, ax: Axes | None) -> Axes:
    """A panel for each row, all within `ax`."""
    if table.is_empty():
        return _nothing(ax, "No change over time was found.")
    ax, height = axes(ax, (9, 0.4 + 1.7 * table.height)), 1 / table.height
    ax.set_axis_off()
    first, last = daily["date"].sort()[[0, -1]].to_list()
    for number, row in enumerate(table.iter_rows(named=True)):
        panel = ax.inset_axes((0, 1 - (number + 0.95) * height, 1, 0.68 * height))
        is_sure = row["verdict"] == "confirmed"
        dates, rates, errors = course(daily.filter(row=number), row)
        colour = PALETTE[0] if is_sure else "#777777"
        panel.fill_between(
            dates, *np.clip([rates - errors, rates + errors], 0, 1), color=colour, alpha=0.2, lw=0
        )
        panel.plot(dates, rates, ".-", color=colour, linewidth=1.2, markersize=4)
        stop = (row["end"] or last) + timedelta(1)
        panel.axvspan(row["start"], stop, color=PALETTE[1] if is_sure else GREY, alpha=0.2, lw=0)
        panel.set_xlim(first, last + timedelta(1))
        panel.set_ylim(bottom=0)
        panel.set_title(_title(row), loc="left", fontsize=9, pad=3)
        panel.xaxis.set_major_locator(locator := AutoDateLocator())
        panel.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        panel.yaxis.set_major_formatter(PercentFormatter(1))
        panel.tick_params(labelsize=8)
        panel.spines[["top", "right"]].set_visible(False)
    return ax


def course(daily: pl.DataFrame, row: dict[str, Any]) -> tuple[np.ndarray, ...]:
    """Dates, rates and two standard errors, in bins of equal counts that no change cuts through."""
    dates, n, hits = (daily[name].to_numpy() for name in ("date", "n", "hits"))
    phase = (dates >= np.datetime64(row["start"])).astype(int)
    phase += dates > np.datetime64(row["end"] or dates[-1])
    n_bins = np.clip(n.sum() // 25, 6, 60)
    bins = np.unique_inverse((n.cumsum() - n) * n_bins // n.sum() + phase).inverse_indices
    sizes = np.bincount(bins, n)
    rates, middles = (np.bincount(bins, sums) / sizes for sums in (hits, n * dates.astype(int)))
    errors = 2 * np.sqrt((rates * (1 - rates) + 1 / sizes) / sizes)
    return (24 * middles + 12).astype("datetime64[h]"), rates, errors


def _title(row: dict[str, Any]) -> str:
    source, target = (" or ".join(row[key]) or "any state" for key in ("sources", "targets"))
    names = {"step": f"{source} → {target}", "stop": f"Stops after {source}"}
    words = names.get(row["kind"], f"Waits above the median after {source}")
    words += f", where {row['whom']}" * bool(row["whom"])
    when = f"{row['start']} to {row['end']}" if row["end"] else f"from {row['start']}"
    doubt = {INCONCLUSIVE: " (not confirmed)", BY_BATCH: f" ({BY_BATCH})"}.get(row["verdict"], "")
    return f"{caption(words, 88)}: {when}{doubt}"
