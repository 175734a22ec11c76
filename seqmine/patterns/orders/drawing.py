"""Layered drawings of directed acyclic graphs, after Sugiyama, Tagawa and Toda."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
lazy from matplotlib.path import Path
lazy from scipy.optimize import isotonic_regression

from seqmine import plotting
from seqmine.errors import InputError
from seqmine.plotting import PALETTE, axes

if TYPE_CHECKING:
    from seqmine.patterns.orders.dag import Dag

Edges = Sequence[tuple[int, int]]

_MOST_NODES = 400  # More can't be read at any size.
_SWEEPS = 6
_FONT = 9
# Lengths are in points.
_LETTER, _LINE, _PADDING = 0.62 * _FONT, 1.25 * _FONT, 9.0
_BETWEEN_LAYERS, _BETWEEN_NODES = 38.0, 12.0


class Layout(NamedTuple):
    """The centres and sizes of the nodes and then the bends, and those that each edge passes."""

    centres: np.ndarray
    sizes: np.ndarray
    routes: list[list[int]]


def layered(sizes: np.ndarray, edges: Edges) -> Layout:
    """Place boxes of these sizes (along the edges, across them). Edges lead to higher indices.

    An edge gets a bend in each layer that it passes, which keeps it out of the boxes there.
    """
    layer = _layers(len(sizes), edges)
    routes = []
    for a, b in edges:
        bends = range(len(layer), len(layer) + layer[b] - layer[a] - 1)
        layer.extend(range(layer[a] + 1, layer[b]))
        routes.append([a, *bends, b])
    sizes = np.vstack([sizes, np.zeros((len(layer) - len(sizes), 2))])
    rows: list[list[int]] = [[] for _ in range(max(layer) + 1)]
    for node, depth in enumerate(layer):
        rows[depth].append(node)

    depths = np.array([sizes[row, 0].max() for row in rows])
    sizes[:, 0] = np.where(sizes[:, 0] > 0, sizes[:, 0], depths[layer])
    along = (np.cumsum(depths + _BETWEEN_LAYERS) - depths / 2)[layer]
    links = [link for route in routes for link in pairwise(route)]
    return Layout(np.column_stack([along, _across(rows, links, sizes[:, 1])]), sizes, routes)


def _layers(n: int, edges: Edges) -> list[int]:
    """Each node's longest distance from a source. A source then moves up to its first successor."""
    layer = [0] * n
    successors: list[list[int]] = [[] for _ in range(n)]
    for a, b in sorted(edges):
        layer[b] = max(layer[b], layer[a] + 1)
        successors[a].append(b)
    return [
        depth or min((layer[b] - 1 for b in following), default=0)
        for depth, following in zip(layer, successors, strict=True)
    ]


def _across(rows: list[list[int]], links: Edges, widths: np.ndarray) -> np.ndarray:
    """Sweep to and fro, and move each node as near to its neighbours' mean as its row allows."""
    earlier: list[list[int]] = [[] for _ in widths]
    later: list[list[int]] = [[] for _ in widths]
    for a, b in links:
        later[a].append(b)
        earlier[b].append(a)
    both = [[*a, *b] for a, b in zip(earlier, later, strict=True)]
    place = np.zeros(len(widths))
    passes = [(rows, earlier), (rows[::-1], later)] * _SWEEPS + [(rows, both), (rows[::-1], both)]
    for in_turn, neighbours in passes:
        for row in in_turn:
            wish = {v: fmean(place[neighbours[v] or [v]]) for v in row}
            row.sort(key=lambda v: round(wish[v], 6))
            room = np.cumsum(widths[row] + _BETWEEN_NODES) - widths[row] / 2
            place[row] = isotonic_regression([wish[v] for v in row] - room).x + room
    return place


def draw_layers(
    captions: Sequence[str], edges: Edges, *, downwards: bool, ax: Axes | None = None
) -> Axes:
    """Boxes with these captions, joined by arrows that run from left to right, or downwards."""
    if len(captions) > _MOST_NODES:
        raise InputError(
            f"{len(captions):,} boxes are too many to draw: the most is {_MOST_NODES}. "
            "Export the graph as DOT, or raise the support."
        )
    rows = [words.split("\n") for words in captions]
    sizes = np.array([(max(map(len, r)) * _LETTER, len(r) * _LINE) for r in rows]) + _PADDING
    turn = slice(None, None, -1 if downwards else 1)
    layout = layered(sizes[:, turn], edges)
    centres, sizes = layout.centres[:, turn], layout.sizes[:, turn]
    low, high = (centres - sizes / 2).min(axis=0) - 8, (centres + sizes / 2).max(axis=0) + 8

    ax, scale = _canvas(ax, high - low)
    ax.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]), aspect="equal")
    ax.set_axis_off()
    for words, centre, size in zip(captions, centres, sizes, strict=False):
        _draw_box(ax, words, centre, size, scale)
    forward = np.array([1.0, 0.0])[turn]
    for route in layout.routes:
        _draw_arrow(ax, centres[route], sizes[route] * forward / 2, scale)
    return ax


def _canvas(ax: Axes | None, points: np.ndarray) -> tuple[Axes, float]:
    """Axes for a drawing of this size, and the factor by which it must shrink to fit them."""
    if ax is None:
        scale = min(1.0, 40 * 72 / points.max())
        width, height = points * scale / 72
        return axes(None, (max(width + 0.2, 3.5), height + 0.55)), scale
    available = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    return ax, min(1.0, float((available / points).min()))


def _draw_box(ax: Axes, words: str, centre: np.ndarray, size: np.ndarray, scale: float) -> None:
    look: dict[str, Any] = {"facecolor": "#F3F7FA", "edgecolor": "#555555", "linewidth": scale}
    (x, y), (width, height) = centre, size
    corner, style = (x - width / 2, y - height / 2), "round,pad=0,rounding_size=4"
    ax.add_patch(FancyBboxPatch(corner, width, height, style, **look))
    ax.text(x, y, words, ha="center", va="center", fontsize=_FONT * scale)


def _draw_arrow(ax: Axes, centres: np.ndarray, reaches: np.ndarray, scale: float) -> None:
    """From the first box's far side, straight through each bend, to the last box's near side."""
    points = np.stack([centres - reaches, centres + reaches], axis=1).reshape(-1, 2)[1:-1]
    look: dict[str, Any] = {
        "color": PALETTE[0],
        "linewidth": 1.2 * scale,
        "mutation_scale": 11 * scale,
    }
    ax.add_patch(FancyArrowPatch(path=Path(points), arrowstyle="-|>", **look))


def draw_order(dag: Dag, title: str = "", ax: Axes | None = None) -> Axes:
    """The steps of an order, from left to right."""
    captions = plotting.captions(dag.steps, 18, lines=3)
    ax = draw_layers(captions, dag.edges, downwards=False, ax=ax)
    ax.set_title(title, fontsize=10)
    return ax
