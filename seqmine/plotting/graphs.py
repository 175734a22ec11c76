"""Draw a small directed graph."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.patches import FancyArrowPatch

from seqmine.data import Label
from seqmine.plotting.style import PALETTE, axes, captions


def draw_graph(
    nodes: Sequence[Label],
    edges: Sequence[tuple[int, int, float]],
    *,
    positions: np.ndarray | None = None,
    number_format: str | None = "{:.2f}",
    ax: Axes | None = None,
) -> Axes:
    """Labelled boxes, on a circle unless `positions` (nodes × 2) are given, joined by arrows.

    An edge is (source, target, weight), with indices into `nodes`. Its width follows the weight,
    and its colour the weight's sign. A self-transition is written in the node's box.
    """
    ax = axes(ax, (7.5, 6) if len(nodes) > 4 else (6, 4.6) if len(nodes) > 2 else (6, 2.2))
    bend = 0.15 if positions is None else 0.0
    if positions is None:
        angles = 2 * np.pi * np.arange(len(nodes)) / max(len(nodes), 1)
        positions = np.column_stack([-np.cos(angles), np.sin(angles)])
        ax.set_aspect("equal", adjustable="datalim")  # so that numbers land on their bent arrows
    ax.update_datalim(positions)
    ax.margins(0.13 if len(nodes) > 4 else 0.22)
    ax.set_axis_off()

    loops = {a: (number_format or "").format(weight) for a, b, weight in edges if a == b}
    boxes = [
        ax.text(
            x,
            y,
            name + (f"\n↻ {loops[i]}" if i in loops else ""),
            ha="center",
            va="center",
            fontsize=9,
            bbox={"boxstyle": "round,pad=0.35", "facecolor": "#F3F7FA", "edgecolor": "#555555"},
        ).get_bbox_patch()
        for i, (name, (x, y)) in enumerate(
            zip(captions(nodes, 18, lines=3), positions, strict=True)
        )
    ]
    arrows = [edge for edge in edges if edge[0] != edge[1]]
    top = max((abs(weight) for _, _, weight in arrows), default=1) or 1
    even = len({weight for _, _, weight in arrows}) == 1
    for a, b, weight in arrows:
        colour = PALETTE[0] if weight >= 0 else PALETTE[5]
        start, end = positions[a], positions[b]
        arrow = FancyArrowPatch(
            tuple(start),
            tuple(end),
            patchA=boxes[a],
            patchB=boxes[b],
            arrowstyle="-|>",
            connectionstyle=f"arc3,rad={bend}",
            mutation_scale=14,
            linewidth=1.3 if even else 0.5 + 3 * abs(weight) / top,
            color=colour,
            alpha=0.8,
            zorder=4,  # after the boxes, whose outlines are known only once they are drawn
        )
        ax.add_patch(arrow)
        if number_format:
            step = end - start
            x, y = start + 0.4 * step + 0.48 * bend * np.array([step[1], -step[0]])
            backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.5, "alpha": 0.85}
            number = number_format.format(weight)
            ax.text(x, y, number, ha="center", va="center", size=8, bbox=backing, zorder=5)
    return ax
