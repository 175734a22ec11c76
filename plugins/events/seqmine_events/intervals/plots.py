"""Draw arrangements as bars."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
lazy from matplotlib.axes import Axes

from seqmine.errors import InputError
from seqmine.plotting import GREY, axes, captions

_WITHIN_TOLERANCE = 0.08  # of a step


def draw_bars(
    labels: Sequence[Sequence[str]],
    spans: Sequence[np.ndarray],
    supports: Sequence[int],
    tolerance: float,
    colours: Mapping[str, str],
    ax: Axes | None,
) -> Axes:
    """A block of bars per arrangement, from the starts and ends of an occurrence of each."""
    if not labels:
        raise InputError("There is no arrangement to draw. Lower the support.")
    ax = axes(ax, (7.5, min(0.9 + 0.22 * (sum(map(len, labels)) + len(labels)), 60)))
    ticks: dict[int, str] = {}
    row = 0
    for names, span, support in zip(labels, spans, supports, strict=True):
        if row:
            ax.axhline(row - 1, color=GREY, linewidth=0.6)
        where = ax.get_yaxis_transform()
        ax.text(1.01, row + (len(names) - 1) / 2, f"support {support:,}", transform=where, size=9)
        for name, start, end in zip(names, *_spaced(span, tolerance), strict=True):
            if start == end:
                ax.plot(start, row, "D", color=colours.get(name, GREY), markersize=7)
            else:
                ax.barh(row, end - start, 0.7, start, color=colours.get(name, GREY))
            ticks[row] = name
            row += 1
        row += 1
    ax.set_yticks(list(ticks), captions(ticks.values(), 36), fontsize=9)
    ax.set(ylim=(row - 1, -1), xticks=[], xlabel="order in time, not to scale")
    ax.use_sticky_edges = False
    ax.tick_params(length=0)
    ax.spines["left"].set_visible(False)
    return ax


def _spaced(span: np.ndarray, tolerance: float) -> np.ndarray:
    """The same order of times in even steps, and short ones between times that count as one."""
    moments = np.unique(span)
    steps = np.where(np.diff(moments) > tolerance, 1, _WITHIN_TOLERANCE)
    return np.append(0, np.cumsum(steps))[np.searchsorted(moments, span)]
