"""Place a directed graph in layers, after Sugiyama: rank, order, and then position its nodes."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
lazy from scipy import optimize, sparse

_SWEEPS, _RESTARTS = 6, 8  # More hardly remove a crossing on maps of 30 states.
_LEAST_PULL = 0.15  # of the lightest edge, where the heaviest has 1 more
_LANE = 0.15  # inches, for an edge that passes through a layer


class Layout(NamedTuple):
    """Points 0 to n - 1 are the nodes, on even layers. The others are bends of the edges."""

    layers: np.ndarray  # per point
    x: np.ndarray
    routes: list[list[int]]  # per edge, its points from source to target, one on each layer


def lay_out(
    widths: Sequence[float],
    edges: Sequence[tuple[int, int, float]],
    label_widths: Sequence[float],
) -> Layout:
    """Heavy edges are short and straight. Each has room for a label at its second point.

    Edges are (source, target, weight), without loops. They point down, but for one that would
    close a circle with those before it.
    """
    heaviest = max((weight for *_, weight in edges), default=1)
    edges = [(a, b, _LEAST_PULL + (weight / heaviest) ** 0.5) for a, b, weight in edges]
    layers, sizes = (2 * _ranks(len(widths), edges)).tolist(), list(widths)
    routes = []
    for (source, target, _), label in zip(edges, label_widths, strict=True):
        way = 1 if layers[target] > layers[source] else -1
        between = range(layers[source] + way, layers[target], way)
        routes.append([source, *range(len(layers), len(layers) + len(between)), target])
        layers += between
        sizes += [label] + [_LANE] * (len(between) - 1)
    links = [
        (*sorted(pair, key=layers.__getitem__), weight)
        for route, (*_, weight) in zip(routes, edges, strict=True)
        for pair in pairwise(route)
    ]
    upper, lower, pull = np.array(links).reshape(-1, 3).T
    graph = _Links(upper.astype(int), lower.astype(int), pull, np.array(layers))
    return Layout(
        graph.layers, _positions(graph, _ordered(graph), np.array(sizes), len(widths)), routes
    )


def _ranks(n: int, edges: Sequence[tuple[int, int, float]]) -> np.ndarray:
    reaches, down = np.eye(n, dtype=bool), []
    for a, b, weight in edges:
        if reaches[b, a]:
            a, b = b, a
        reaches |= np.outer(reaches[:, a], reaches[b])
        down.append((a, b, weight))
    ranks = _closest(n, down, [(a, b, 1.0) for a, b, _ in down])
    return np.unique_inverse(ranks.round()).inverse_indices


def _closest(
    n: int, pulls: Sequence[tuple[int, int, float]], apart: Sequence[tuple[int, int, float]]
) -> np.ndarray:
    """The x ≥ 0 with the least Σ weight |x[a] - x[b]| over `pulls`, by a linear program.

    For each (a, b, distance) that is `apart`, x[b] exceeds x[a] by that distance or more.
    """

    def differences(pairs: Sequence[tuple[int, int, float]]) -> Any:
        points = sparse.eye_array(n, format="csr")
        return points[[a for a, _, _ in pairs]] - points[[b for _, b, _ in pairs]]

    if not pulls and not apart:
        return np.zeros(n)
    gaps, lengths = differences(pulls), sparse.eye_array(len(pulls))
    limits = sparse.block_array([[gaps, -lengths], [-gaps, -lengths], [differences(apart), None]])
    bounds = [0.0] * (2 * len(pulls)) + [-distance for *_, distance in apart]
    # The slight cost of x itself settles ties towards the top and the left.
    costs = [1e-4] * n + [weight for *_, weight in pulls]
    return np.asarray(optimize.linprog(costs, limits, bounds).x[:n])


class _Links(NamedTuple):
    """The pieces of the edges, each from a point to one on the next layer."""

    upper: np.ndarray
    lower: np.ndarray
    pull: np.ndarray
    layers: np.ndarray  # per point

    def centres(self, x: np.ndarray, of_upper: bool) -> np.ndarray:
        """Per point, the weighted mean place of its neighbours above or below, or else its own."""
        points, others = (self.lower, self.upper) if of_upper else (self.upper, self.lower)
        weight = np.bincount(points, self.pull, len(x))
        sums = np.bincount(points, self.pull * x[others], len(x))
        return np.asarray(np.divide(sums, weight, out=x.copy(), where=weight > 0))

    def crossings(self, x: np.ndarray) -> float:
        total = 0.0
        for layer in range(self.layers.max()):
            own = self.layers[self.upper] == layer
            a, b, pull = x[self.upper[own]], x[self.lower[own]], self.pull[own]
            total += pull @ ((a[:, None] < a) & (b[:, None] > b)) @ pull
        return total


def _ordered(graph: _Links) -> list[np.ndarray]:
    """Each layer's points from left to right, by sweeps that sort them by their neighbours."""
    rows = [np.flatnonzero(graph.layers == layer) for layer in range(graph.layers.max() + 1)]
    rng, best = np.random.default_rng(0), (np.inf, np.zeros(len(graph.layers)))
    for _ in range(_RESTARTS):
        x = rng.random(len(graph.layers))
        for sweep in range(_SWEEPS):
            downwards = sweep % 2 == 0
            for row in rows if downwards else rows[::-1]:
                centres = graph.centres(x, downwards)[row]
                x[row[np.lexsort([x[row], centres.round(4)])]] = (np.arange(len(row)) + 0.5) / len(
                    row
                )
            if (crossings := graph.crossings(x)) < best[0]:
                best = crossings, x.copy()
    return [row[np.argsort(best[1][row])] for row in rows]


def _positions(graph: _Links, rows: list[np.ndarray], sizes: np.ndarray, n: int) -> np.ndarray:
    """A kink in the middle of an edge looks worse than one beside a node, so it costs more."""
    pull = graph.pull * np.where((graph.upper >= n) & (graph.lower >= n), 3, 1)
    apart = [(a, b, (sizes[a] + sizes[b]) / 2) for row in rows for a, b in pairwise(row)]
    return _closest(len(sizes), list(zip(graph.upper, graph.lower, pull, strict=True)), apart)
