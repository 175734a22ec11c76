"""Draw how a subgroup's transitions differ from the rest's."""

from __future__ import annotations

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.plotting import caption, draw_graph, draw_heatmap

_STATES = 20
_ARROWS = 8
_CHANGE = pl.col("probability") - pl.col("rest_probability")


def heatmap(differences: pl.DataFrame, title: str, ax: Axes | None) -> Axes:
    """The sources and targets of the transitions that differ most. Unseen ones stay blank."""
    sources, targets = (
        sorted(differences[side].unique(maintain_order=True)[:_STATES])
        for side in ("source", "target")
    )
    shown = differences.filter(pl.col("source").is_in(sources), pl.col("target").is_in(targets))
    values = np.full((len(sources), len(targets)), np.nan)
    for source, target, change in shown.select("source", "target", _CHANGE).iter_rows():
        values[sources.index(source), targets.index(target)] = change
    scale = "probability, less that in the rest"
    ax = draw_heatmap(values, sources, targets, scale=scale, signed=True, ax=ax)
    ax.set(xlabel="target", ylabel="source", title=caption(title, 48, lines=3))
    return ax


def graph(differences: pl.DataFrame, title: str, ax: Axes | None) -> Axes:
    """The transitions that differ most, as arrows with their change in probability."""
    rows = differences[:_ARROWS].select("source", "target", _CHANGE).rows()
    nodes = list(dict.fromkeys(state for row in rows for state in row[:2]))
    edges = [(nodes.index(source), nodes.index(target), change) for source, target, change in rows]
    ax = draw_graph(nodes, edges, number_format="{:+.2f}", ax=ax)
    ax.set_title(caption(title, 60, lines=2) + "\nprobability, less that in the rest")
    return ax
