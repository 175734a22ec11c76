"""Pictures of chains, of order selection and of context trees."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import END
from seqmine.data.wording import percent
from seqmine.markov.highlights import Highlight
from seqmine.markov.model import ContextModel
from seqmine.markov.trie import ARROW, START
from seqmine.plotting import GREY, PALETTE, axes, draw_graph, draw_heatmap, legend
from seqmine.plotting.style import captions_by_label

_MAX_NODES = 13  # more labels overlap on the circle
_Path = tuple[str, ...]  # a context, latest state first


def draw_rows(model: ContextModel, nodes: np.ndarray, top: int, ax: Axes | None) -> Axes:
    """A heat map of the commonest of these contexts, and of the commonest targets after them."""
    counts = model.rows.counts
    shown = nodes[np.argsort(-counts.totals[nodes], kind="stable")[:top]]
    cells = np.isin(counts.node, shown)
    reached = np.bincount(counts.target[cells], counts.count[cells])
    targets = np.argsort(-reached, kind="stable")[: min(top, np.count_nonzero(reached))]
    # The alphabet's order on both axes puts a first-order chain's self-transitions on a diagonal.
    shown, targets = np.sort(shown), np.sort(targets)
    p = model.rows.at(np.repeat(shown, len(targets)), np.tile(targets, len(shown)))
    paths = [model.trie.words(node, model.alphabet) for node in shown]
    names = [model.targets.texts[target] for target in targets]
    ax = draw_heatmap(
        p.reshape(len(shown), -1), [""] * len(shown), names, scale="probability", ax=ax
    )
    width = max(48 // max(model.order, 2), 6)
    short = captions_by_label((word for path in paths for word in path[-8:]), width)
    rows = [ARROW.join(short[word] for word in path[-8:]) or "any" for path in paths]
    ax.set_yticks(range(len(shown)), rows)
    part = f" ({len(shown)} commonest of {len(nodes):,})" if len(shown) < len(nodes) else ""
    ax.set(xlabel="next state", ylabel=f"context{part}")
    return ax


def draw_transitions(table: pl.DataFrame, order: int, ax: Axes | None) -> Axes:
    """These transitions as arrows between contexts, as long as the contexts fit on a circle."""
    nodes: dict[str, int] = {}
    edges = []
    for context, target, _, p in table.iter_rows():
        after = END if target == END else ARROW.join([*context, target][-max(order, 1) :])
        names = ARROW.join(context) or "any", after
        if len({*nodes, *names}) <= _MAX_NODES:
            source, target = (nodes.setdefault(name, len(nodes)) for name in names)
            edges.append((source, target, p))
    # Around the circle in the order of a walk from the start, so that most arrows are short.
    walk: list[int] = []
    waiting = [*reversed(nodes.values()), nodes.get(START, 0)]
    while waiting:
        if (node := waiting.pop()) not in walk:
            walk.append(node)
            waiting += [b for a, b, _ in reversed(edges) if a == node]
    labels = list(nodes)
    placed = [(walk.index(a), walk.index(b), p) for a, b, p in edges]
    ax = axes(ax, (5 + 0.55 * len(walk), 4 + 0.45 * len(walk)))
    ax.set_title(f"{len(edges)} of the commonest transitions, with their probabilities", size=10)
    return draw_graph([labels[node] for node in walk], placed, ax=ax)


def draw_selection(
    curves: dict[str, tuple[np.ndarray, int]], fit: np.ndarray, ax: Axes | None
) -> Axes:
    """Each criterion in bits per observation, with a ring around the order that it selects."""
    ax, lines = axes(ax), []
    shown = {name: curve for name, (curve, _) in curves.items()}
    for (curve, order), colour in zip(curves.values(), PALETTE, strict=False):
        lines += ax.plot(curve, "o-", color=colour, markersize=4)
        ax.plot(order, curve[order], "o", color=colour, markersize=12, fillstyle="none")
    lines += ax.plot(fit, "--", color=GREY)
    # Penalties grow as S^k, and would flatten everything that matters if they set the scale.
    low, high = fit.min(), max(curve[:2].min() for curve in shown.values())
    high = max(high, shown["evidence"].max())
    margin = 0.1 * (high - low) or 0.1
    ax.set(ylim=(low - margin, high + 2 * margin), xlabel="order")
    ax.set(ylabel="bits per observation (lower is better)")
    ax.locator_params(axis="x", integer=True)
    legend(ax, lines, [*shown, "fit, with no penalty"])
    return ax


def draw_tree(shown: Sequence[Highlight], n_contexts: int, ax: Axes | None) -> Axes:
    """Contexts that read from left to right and merge, each beside the step that it raises."""
    paths = sorted((highlight.context[::-1], i) for i, highlight in enumerate(shown))
    depth = max((len(path) for path, _ in paths), default=1)
    ax = axes(ax, (5.2 + 1.35 * min(depth, 8), 1.2 + 0.36 * max(len(paths), 2)))
    ax.set_axis_off()
    if not paths:
        ax.text(0.5, 0.5, "No context differs from its shorter one.", ha="center")
        return ax
    # A context sits in the row of its own note, or else of the first longer context that has one.
    rows: dict[_Path, int] = {}
    for row, (path, _) in enumerate(paths):
        for length in range(1, len(path) + 1):
            rows.setdefault(path[:length], row)
    noted = {path for path, _ in paths}
    short = captions_by_label((path[-1] for path in rows), max(17 * 8 // max(depth, 8), 3))
    targets = captions_by_label((shown[index].target for _, index in paths), 24)
    for path, row in rows.items():
        _draw_context(ax, path, row, rows.get(path[:-1]), path in noted, short[path[-1]])
    for row, (_, index) in enumerate(paths):
        found = shown[index]
        shares = f"{percent(found.inside)} against {percent(found.outside)}, n = {found.count:,}"
        ax.text(-0.42, row, f"→ {targets[found.target]}", va="center", size=9, weight="bold")
        ax.text(-0.42 + 1.6 * max(depth / 8, 1), row, shares, va="center", size=9)
        if row % 2 == 0:
            ax.axhspan(row - 0.5, row + 0.5, color="#F4F4F4", linewidth=0, zorder=0)
    ax.set(xlim=(-depth - 0.55, 3.2 * max(depth / 8, 1)), ylim=(len(paths) - 0.4, -0.6))
    title = "What each context raises, against the rest of its shorter context"
    part = f" ({len(paths)} of {n_contexts:,})" if n_contexts > len(paths) else ""
    ax.set_title(title + part, size=10, loc="left")
    return ax


def _draw_context(
    ax: Axes, path: _Path, row: int, parent_row: int | None, noted: bool, name: str
) -> None:
    x = -len(path)
    if parent_row is not None:
        ax.plot([x, x + 1, x + 1], [row, row, parent_row], color="#888888", linewidth=1, zorder=1)
    box = {
        "boxstyle": "round,pad=0.25",
        "facecolor": "#DCEBF5" if noted else "white",
        "edgecolor": PALETTE[0] if noted else GREY,
    }
    ax.text(x, row, name, ha="center", va="center", size=8.5, bbox=box)
