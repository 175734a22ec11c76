"""Draw utilities, timelines of rule change, topics, and confidence by period."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import text
from seqmine.plotting import GREY, PALETTE, axes, caption, captions, colours, legend

if TYPE_CHECKING:
    from seqmine_rules.following.telling import Topic

# Each class of change, in the order in which they are shown, with its colour and its marker.
MARKS = {
    "new": (PALETTE[2], "*"),
    "emerging": (PALETTE[0], "o"),
    "unexpected consequent": (PALETTE[1], ">"),
    "unexpected conditional": (PALETTE[3], "<"),
    "dead": ("#555555", "X"),
}
_TOPIC_KEYS = {
    "share while active": (PALETTE[0], 8),
    "otherwise": (GREY, 8),
    "turn": (PALETTE[1], 2),
}
_MOST_TICKS = 16


def _with_rows(names: Sequence[str], ax: Axes | None) -> Axes:
    ax = axes(ax, (11, 1.8 + 0.32 * max(len(names), 3)))
    ax.set_yticks(range(len(names)), captions(names, 50, lines=2), fontsize=8)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    return ax


def _label_windows(ax: Axes, labels: Sequence[str]) -> None:
    ticks = range(0, len(labels), -(-len(labels) // _MOST_TICKS))
    names = captions(labels[tick] for tick in ticks)
    ax.set_xticks(ticks, names, rotation=45, ha="right", rotation_mode="anchor", fontsize=8)
    ax.set_xlim(-0.6, len(labels) - 0.4)


def draw_utilities(
    names: Sequence[str], utility: np.ndarray, fits: pl.DataFrame, least: float, ax: Axes | None
) -> Axes:
    """A row per rule, with a dot for each window and a bar for the mean ± one deviation."""
    labels = [f"{name}  ({p:.0%})" for name, p in zip(names, fits["probability"], strict=True)]
    ax, handles = _with_rows(labels, ax), []
    mean, sd, passed = (fits[n].to_numpy() for n in ("mean_utility", "sd_utility", "consistent"))
    for rows, colour in zip(map(np.flatnonzero, (passed, ~passed)), PALETTE, strict=False):
        ax.barh(rows, 2 * sd[rows], 0.6, mean[rows] - sd[rows], color=colour, alpha=0.2)
        heights = rows.repeat(utility.shape[1])
        handles.append(ax.scatter(utility[rows].ravel(), heights, 14, colour, clip_on=False))
    line = ax.axvline(least, color="black", linestyle="--", linewidth=1)
    ax.set_xlim(left=utility.min(initial=0))
    ax.set_xlabel("utility in each window, with a standard deviation around the mean")
    ax.set_ylabel("rule (probability to clear the threshold)")
    legend(ax, [*handles, line], ["consistent", "frequent only", "threshold"])
    return ax


def draw_timeline(table: pl.DataFrame, windows: Sequence[str], top: int, ax: Axes | None) -> Axes:
    """A row for each of the `top` rules by total support, in order of their first window."""
    sides = ["antecedent", "consequent"]
    table = table.with_columns(at=pl.col("window").cast(pl.Enum(windows)).to_physical())
    rules = table.group_by(sides, maintain_order=True).agg(pl.col("support").sum(), "at", "change")
    shown = rules.sort("support", descending=True, maintain_order=True).head(top)
    shown = shown.sort(pl.col("at").list.min(), maintain_order=True)
    names = [" ⇒ ".join(text(frozenset(s)) for s in rule) for rule in shown[sides].iter_rows()]
    ax, handles = _with_rows(names, ax), []
    points = shown.with_row_index().explode("at", "change")
    size = min(70, 4000 / len(windows))
    for name, (colour, marker) in MARKS.items():
        x, y = points.filter(change=name).select("at", "index").to_numpy().T
        handles.append(ax.scatter(x, y, size * (1 + (marker == "*")), colour, marker=marker))
    ax.grid(axis="y", color=GREY, linewidth=0.4)
    ax.set_axisbelow(True)
    _label_windows(ax, windows)
    legend(ax, handles, list(MARKS))
    return ax


def draw_counts(counts: pl.DataFrame, ax: Axes | None) -> Axes:
    """The living rules of each class above the axis, and the dead below it."""
    ax, handles = axes(ax, (9, 4.5)), []
    places, base = np.arange(counts.height), np.zeros(counts.height)
    for name, (colour, _) in MARKS.items():
        heights = counts[name].to_numpy()
        bottom = -heights if name == "dead" else base
        handles.append(ax.bar(places, heights, bottom=bottom, color=colour))
        base = base + heights
    ax.yaxis.set_major_formatter(lambda value, _: f"{abs(value):,g}")
    ax.set_ylabel("rules")
    _label_windows(ax, counts["window"].to_list())
    legend(ax, handles, list(MARKS))
    return ax


def draw_topics(
    topics: Sequence[Topic], sizes: np.ndarray, windows: Sequence[str], ax: Axes | None
) -> Axes:
    """A row per topic, with a bar for its share in each window. Each row has a scale of its own."""
    ax = axes(ax, (11, 2 + 0.6 * max(len(topics), 2)))
    names = captions((topic.name for topic in topics), 36, lines=2)
    edges = np.arange(len(windows) + 1) - 0.5
    for row, topic in enumerate(topics):
        shares = topic.counts / sizes
        heights = 0.65 * shares / shares.max()
        for chosen, colour in ((~topic.active, GREY), (topic.active, PALETTE[0])):
            ax.stairs(row - heights * chosen, edges, baseline=row, fill=True, color=colour)
        for turn in (moment for moment in topic.moments if moment.event == "turn"):
            at = windows.index(turn.window) - 0.5
            words = [f"+{item}" for item in turn.gained[:2]] or [f"−{turn.lost[0]}"]
            ax.plot([at, at], [row, row - 0.85], color=PALETTE[1], linewidth=2)
            ax.text(at, row - 0.7, caption(" " + " ".join(words), 30), fontsize=8)
        names[row] += f"\nup to {shares.max():.1%}"
    ax.set_yticks(np.arange(len(names)) - 0.3, names, fontsize=8)
    ax.tick_params(axis="y", length=0)
    ax.set_ylim(max(len(names), 1) - 0.9, -1)
    ax.hlines(range(len(names)), edges[0], edges[-1], color=GREY, linewidth=0.5)
    _label_windows(ax, windows)
    keys = [ax.plot([], [], color=c, linewidth=w)[0] for c, w in _TOPIC_KEYS.values()]
    legend(ax, keys, list(_TOPIC_KEYS))
    return ax


def draw_confidences(
    names: Sequence[str],
    confidences: np.ndarray,
    windows: Sequence[str],
    cuts: Sequence[int],
    ax: Axes | None,
) -> Axes:
    """A line per rule through the windows, and a mark before each window that starts a period."""
    ax = axes(ax)
    lines = [
        ax.plot(values, color=colour, marker=".")[0]
        for values, colour in zip(confidences, colours(len(names)), strict=True)
    ]
    for cut in cuts:
        ax.axvline(cut - 0.5, color="black", linestyle="--", linewidth=1)
    ax.set_ylim(bottom=0)
    ax.set_ylabel("confidence")
    _label_windows(ax, windows)
    legend(ax, lines, names)
    return ax
