"""Evidence curves."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
lazy from matplotlib.axes import Axes

from seqmine.evidence.curves import Curve
from seqmine.evidence.verdicts import BASELINE
from seqmine.plotting import axes, colours, legend


def plot_curves(
    curves: Mapping[str, Curve], *, relative: bool = False, ax: Axes | None = None
) -> Axes:
    """Draw log evidence over κ.

    Approximate points are hollow, and sampled ones have bars of two standard errors.

    Parameters
    ----------
    curves : dict of Curve
        By name.
    relative : bool
        Draw each curve's difference from the one named "baseline".
    ax : matplotlib.axes.Axes, optional
        By default a new figure's.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import seqmine as sm
    >>> from seqmine.evidence.paper import roulette_curve
    >>> curve = roulette_curve(sm.Sequences.from_lists(["abc"]), sm.beliefs.uniform(), [0, 9])
    >>> ax = plot_curves({"uniform": curve})
    """
    ax = axes(ax, (9, 4.8))
    shades, lines = iter(colours(len(curves))), []
    for name, curve in curves.items():
        order = np.argsort(curve.kappas)
        values = curve.log_evidence - (curves[BASELINE].log_evidence if relative else 0)
        x, y, error = curve.kappas[order], values[order], curve.std_error[order]
        colour, dashes = ("black", "--") if name == BASELINE else (next(shades), "-")
        lines += ax.plot(x, y, dashes, color=colour, linewidth=1.6)
        faces = ["white" if np.isnan(e) else colour for e in error]
        ax.scatter(x, y, s=16, facecolors=faces, edgecolors=colour, zorder=3)
        if (sampled := error > 0).any():
            ax.errorbar(x[sampled], y[sampled], 2 * error[sampled], fmt="none", color=colour)
    kappas = np.concatenate([curve.kappas for curve in curves.values()])
    if kappas.max() > 0:
        linear_below = 10 ** np.floor(np.log10(kappas[kappas > 0].min()))
        ax.set_xscale("symlog", linthresh=linear_below, linscale=0.5)
        ax.set_xlim(kappas.min() * 0.7 - 0.2 * linear_below, kappas.max() * 1.5)
    if relative and (best := ax.dataLim.y1) > 10 and ax.dataLim.y0 < -best:
        ax.set_ylim(-0.6 * best, 1.08 * best)  # A curve that dives at low κ would flatten the rest.
    ax.set_xlabel("concentration κ (how firmly the belief is held)")
    ax.set_ylabel("ln Bayes factor against the baseline" if relative else "ln evidence")
    ax.ticklabel_format(axis="y", useOffset=False, style="plain")
    ax.grid(axis="y", alpha=0.25)
    legend(ax, lines, list(curves), width=32)
    return ax
