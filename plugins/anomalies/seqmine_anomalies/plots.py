"""Anomalies as edges of the De Bruijn graph, and observed against expected counts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
lazy from matplotlib.axes import Axes

from seqmine.errors import counted
from seqmine.plotting import GREY, PALETTE, axes, draw_graph, legend
from seqmine_anomalies.wording import ARROW, Finding

MOST_EDGES = 60
_OVER, _UNDER = PALETTE[0], PALETTE[5]  # as draw_graph paints positive and negative weights


def draw_paths(shown: Sequence[Finding], n_anomalous: int, ax: Axes | None) -> Axes:
    """Each path is an arrow from its head, on the left, to its tail, on the right."""
    heads, tails, positions = _layout(shown)
    ax = axes(ax, (7.5, 1.6 + 0.55 * np.ptp(positions[:, 1]) if shown else 1.5))
    if not shown:
        ax.set_axis_off()
        ax.set_title("No path is anomalous")
        return ax
    edges = [(heads[f.path[:-1]], tails[f.path[1:]], f.observed - f.expected) for f in shown]
    nodes = [ARROW.join(run) for run in (*heads, *tails)]
    draw_graph(nodes, edges, positions=positions, number_format="{:+,.0f}", ax=ax)
    ax.set(xlim=(-0.2, 1.2), ylim=(positions[:, 1].min() - 0.6, 0.6))
    ax.set_title(
        f"{len(shown)} of {counted(n_anomalous, 'anomalous path')}: observed less expected count",
        fontsize=11,
    )
    return ax


def _layout(
    shown: Sequence[Finding],
) -> tuple[dict[tuple[str, ...], int], dict[tuple[str, ...], int], np.ndarray]:
    """The numbers of heads and of tails, and their places. Each middle gets a band of its own."""
    bands: dict[tuple[str, ...], list[tuple[str, ...]]] = {}
    for finding in shown:
        bands.setdefault(finding.path[1:-1], []).append(finding.path)
    left: dict[tuple[str, ...], float] = {}
    right: dict[tuple[str, ...], float] = {}
    top = 0
    for paths in bands.values():
        heads, tails = _unique(p[:-1] for p in paths), _unique(p[1:] for p in paths)
        height = max(len(heads), len(tails))
        for column, runs in ((left, heads), (right, tails)):
            column |= {run: top + (height - len(runs)) / 2 + i for i, run in enumerate(runs)}
        top += height
    places = [(x, -y) for x, column in enumerate((left, right)) for y in column.values()]
    return (
        {run: i for i, run in enumerate(left)},
        {run: i for i, run in enumerate(right, len(left))},
        np.array(places, float).reshape(-1, 2),
    )


def _unique(runs: Iterable[tuple[str, ...]]) -> list[tuple[str, ...]]:
    return list(dict.fromkeys(runs))


def draw_counts(
    observed: np.ndarray, expected: np.ndarray, n_anomalous: int, ax: Axes | None
) -> Axes:
    """A point per path. The first `n_anomalous` are coloured."""
    ax = axes(ax, (7.5, 5))
    anomalous, over = np.arange(len(observed)) < n_anomalous, observed > expected
    kinds = {
        "not significant": (~anomalous, GREY),
        "over-represented": (anomalous & over, _OVER),
        "under-represented": (anomalous & ~over, _UNDER),
    }
    handles = [
        ax.plot(expected[kept], observed[kept], ".", ms=5, color=colour, rasterized=True)[0]
        for kept, colour in kinds.values()
    ]
    most = 1.5 * max(observed.max(), expected.max())
    ax.plot([0, most], [0, most], color="#555555", linewidth=0.8)
    ax.set_xscale("symlog", linthresh=1)
    ax.set_yscale("symlog", linthresh=1)
    ax.set(xlabel="expected count", ylabel="observed count", xlim=(-0.1, most), ylim=(-0.1, most))
    legend(ax, handles, list(kinds))
    return ax
