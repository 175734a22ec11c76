"""The critical-difference plot, what miners add, and power by effect size."""

from __future__ import annotations

import math
from itertools import cycle
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.evidence.verdicts import ALPHA
from seqmine.plotting import GREY, PALETTE, axes, caption, colours
from seqmine.plotting.style import captions, captions_by_label, new_figure

_MARKERS = "osD^vP<>"
_PANELS_PER_ROW = 3
_BAR_SPACING = 0.4


def plot_ranks(
    mean_of: dict[str, float],
    cliques: list[tuple[str, ...]],
    by: str,
    notes: list[str],
    ax: Axes | None,
) -> Axes:
    """Each miner hangs from the axis at its mean rank, and leads to its name at the nearer side."""
    k = max(len(mean_of), 1)
    n_left, top = math.ceil(k / 2), _BAR_SPACING * len(cliques) + 0.8
    ax = axes(ax, (9, 1.25 + 0.15 * len(notes) + 0.36 * (top + n_left)))
    left, right = 1 - 0.04 * k, 1.04 * k
    short = captions_by_label(mean_of, 34, lines=2)
    for place, (name, mean) in enumerate(mean_of.items()):
        is_left = place < n_left
        end = (left, top + place) if is_left else (right, top + k - 1 - place)
        ax.plot([mean, mean, end[0]], [0, end[1], end[1]], color=PALETTE[0], linewidth=1.2)
        words = f"{short[name]}  {mean:.2f}"
        side: dict[str, Any] = {
            "xytext": (-4 if is_left else 4, 0),
            "ha": "right" if is_left else "left",
        }
        ax.annotate(words, end, textcoords="offset points", va="center", fontsize=9, **side)
    for row, clique in enumerate(cliques, 1):
        span = [mean_of[clique[0]] - 0.005 * k, mean_of[clique[-1]] + 0.005 * k]
        ax.plot(span, [_BAR_SPACING * row] * 2, color="black", linewidth=3.5)
    ax.set(xlim=(left, right), ylim=(top + n_left - 0.5, 0), yticks=[])
    ax.set_xticks(range(1, k + 1, math.ceil(k / 15)))
    ax.xaxis.tick_top()
    ax.spines[["left", "right", "bottom"]].set_visible(False)
    ax.spines["top"].set_visible(True)
    ax.set_title(f"Mean rank by {by} (1 is best)", fontsize=11)
    lines = [caption(note, 120, lines=2) for note in notes]
    ax.set_xlabel("\n".join([*lines, "A bar joins miners that can't be told apart."]), fontsize=9)
    return ax


def plot_additions(means: pl.DataFrame, n_errors: float, ax: Axes | None) -> Axes:
    """A band for each dataset, and in it a line for each miner."""
    datasets = means["dataset"].unique(maintain_order=True).to_list()
    means = means.drop_nulls("added_bits")
    miners = means["miner"].unique(maintain_order=True).to_list()
    ax = axes(ax, (8, min(1.6 + 0.17 * len(datasets) * (len(miners) + 1), 40)))
    shifts = (np.arange(len(miners)) - (len(miners) - 1) / 2) * 0.8 / max(len(miners), 1)
    handles = []
    for miner, colour, marker, shift in zip(miners, colours(len(miners)), cycle(_MARKERS), shifts):
        own = means.filter(miner=miner)
        y = np.array([datasets.index(dataset) for dataset in own["dataset"]]) + shift
        bits, reach = own["added_bits"].to_numpy(), n_errors * own["added_se"].to_numpy()
        ax.hlines(y, bits - reach, bits + reach, color=colour)
        handles += ax.plot(bits, y, color=colour, marker=marker, markersize=5, linestyle="")
    for band in range(1, len(datasets), 2):
        ax.axhspan(band - 0.5, band + 0.5, color=GREY, alpha=0.1, linewidth=0, zorder=0)
    ax.axvline(0, color=GREY, linewidth=1, zorder=0)
    ax.set_yticks(range(len(datasets)), captions(datasets, 34, lines=2))
    ax.set_ylim(len(datasets) - 0.5, -0.5)
    ax.set_xlabel(f"held-out bits a step, with {n_errors:g} standard errors on either side")
    ax.set_title("What each miner adds to the others", fontsize=11)
    names = captions(miners, lines=2)
    ax.legend(handles, names, frameon=False, fontsize=9, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def plot_power(rates: pl.DataFrame, ax: Axes | None) -> Axes:
    parts = rates.partition_by("generator", maintain_order=True)
    miners = rates["miner"].unique(maintain_order=True).to_list()
    panels = [axes(ax)] if len(parts) == 1 else _panels(len(parts))
    for panel, part in zip(panels, parts, strict=True):
        handles = _draw_rates(panel, part, miners)
    names = captions(miners, lines=2)
    if ax is None:
        panels[0].figure.legend(handles, names, loc="outside right upper", frameon=False)
    else:
        ax.legend(handles, names, frameon=False, fontsize=9)
    return panels[-1]


def _panels(n: int) -> list[Axes]:
    width, height = min(n, _PANELS_PER_ROW), math.ceil(n / _PANELS_PER_ROW)
    figure = new_figure((3.2 * width + 1.5, 2.9 * height))
    panels = [figure.add_subplot(height, width, place + 1) for place in range(n)]
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    return panels


def _draw_rates(ax: Axes, rates: pl.DataFrame, miners: list[str]) -> list[Any]:
    effects = np.unique(rates["effect"].to_numpy())
    gap = np.diff(effects).min() if len(effects) > 1 else 1.0
    # Side by side, equal rates don't hide each other.
    shifts = (np.arange(len(miners)) - (len(miners) - 1) / 2) * 0.3 * gap / len(miners)
    handles = []
    for miner, colour, marker, shift in zip(miners, colours(len(miners)), cycle(_MARKERS), shifts):
        own = rates.filter(miner=miner).drop_nulls("rate").sort("effect")
        x = own["effect"].to_numpy() + shift
        ax.vlines(x, own["low"].to_numpy(), own["high"].to_numpy(), color=colour, alpha=0.4)
        handles += ax.plot(x, own["rate"].to_numpy(), color=colour, marker=marker, markersize=4)
    ax.axhline(ALPHA, color=GREY, linestyle="--", linewidth=1, zorder=0)
    ax.set(xlim=(effects[0] - gap / 2, effects[-1] + gap / 2), ylim=(-0.03, 1.03))
    ax.set_xticks(effects, [f"{effect:g}" for effect in effects])
    ax.set(xlabel="effect", ylabel="share of runs with a finding")
    ax.set_title(caption(rates["generator"][0], 34, lines=2), fontsize=10)
    return handles
