"""Environments by their items and by their waits."""

from __future__ import annotations

from typing import TYPE_CHECKING

lazy from matplotlib.axes import Axes

from seqmine.plotting import draw_heatmap

if TYPE_CHECKING:
    from seqmine_tribeflow.environments import Environments

_ROWS, _ITEMS = 15, 30


def _names(environments: Environments) -> list[str]:
    return [environments.name(k) for k in range(min(len(environments), _ROWS))]


def _labelled(ax: Axes, environments: Environments, columns: str) -> Axes:
    rows = f"the {_ROWS} largest of {len(environments):,} environments"
    ax.set(xlabel=columns, ylabel=rows if len(environments) > _ROWS else "environment")
    return ax


def items(environments: Environments, ax: Axes | None) -> Axes:
    rows = _names(environments)
    marks = (environments.marks(k, _ITEMS // len(rows)) for k in range(len(rows)))
    shown = list(dict.fromkeys(item for some in marks for item in some))
    shares = environments.item_shares[environments.states.encode(shown), : len(rows)]
    ax = draw_heatmap(shares.T, rows, shown, scale="share of visits", ax=ax)
    return _labelled(ax, environments, "item")


def waits(environments: Environments, ax: Axes | None) -> Axes:
    rows, edges = _names(environments), list(map(environments.in_words, environments.wait_edges))
    counts = environments.wait_counts[:, : len(rows)]
    classes = [*(f"≤ {edge}" for edge in edges), f"> {edges[-1]}"]
    if not environments.wait_edges[0]:
        classes[0] = "none"
    shares = counts / counts.sum(axis=0).clip(1e-9)
    ax = draw_heatmap(shares.T, rows, classes, scale="share of moves", ax=ax)
    return _labelled(ax, environments, "wait")
