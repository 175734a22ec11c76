"""Plots of the states at each step: their shares, the commonest, and the flows between them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes

from seqmine.data import AnyData, Label, in_memory, starts_of_runs, tally
from seqmine.data.counting import pack, ranges
from seqmine.errors import counted, unknown, whole_number
from seqmine.plotting.panels import Sheet

_THINNEST_RIBBON = 0.002  # as a share of the sequences: about one pixel


def distribution_plot(
    data: AnyData,
    *,
    by: Any = None,
    over: str = "step",
    steps: int | None = None,
    states: Iterable[Label] | None = None,
    colours: Any = None,
    axis: Any = None,
    ax: Any = None,
) -> Axes:
    """The weighted share of each state at each step, among the sequences that last that long.

    Parameters
    ----------
    data : Sequences or scan
        A scan is loaded into memory.
    over : {"step", "time"}
        With "time", the shares of the events in equal periods.
    steps : int, optional
        How many steps, as in `index_plot`, or how many periods, by default 40.
    by, states, colours, axis, ax
        As in `index_plot`.

    Returns
    -------
    Axes
        The first panel.

    Examples
    --------
    >>> from seqmine import Sequences
    >>> data = Sequences.from_lists(["aab", "abb", "ba"])
    >>> distribution_plot(data).get_ylabel()
    'share'
    """
    if over not in ("step", "time"):
        raise unknown("choice of over", over, ("step", "time"))
    data = in_memory(data, "A distribution plot")
    if over == "step":
        sheet = Sheet.of(data, by, steps, states, colours, axis)
        edges = np.arange(sheet.n_steps + 1) - 0.5
    else:
        sheet = Sheet.of(data, by, int(data.steps.max(initial=0)) + 1, states, colours, "step")
        edges = np.histogram_bin_edges(data.seconds, whole_number("steps", steps or 40, 1))
        periods = np.searchsorted(edges[1:-1], data.seconds, "right")
        edges = edges if data.clock is None else (edges * 1e3).astype("datetime64[ms]")
    panels = sheet.panels(ax)
    for own, rows in panels:
        events = sheet.events(rows)
        if over == "step":
            column = events.step
            sheet.axis.draw(own, sheet.n_steps)
        else:
            column = periods[ranges(data.offsets[rows], data.lengths[rows])[0]]
            own.tick_params(axis="x", rotation=30)
            own.set_xlabel("time")
        totals = sheet.totals(events, column, len(edges) - 1)
        shares = _shares(totals, totals.sum(axis=0))
        closed = np.column_stack([shares, shares[:, -1]])
        own.stackplot(edges, closed, colors=sheet.key.colours, step="post", linewidth=0)
        label = "weighted share" if sheet.is_weighted else "share"
        own.set(ylabel=label, xlim=(edges[0], edges[-1]), ylim=(0, 1))
    return sheet.finished(panels, upward=True)


def _shares(weights: np.ndarray, totals: np.ndarray) -> np.ndarray:
    return weights / np.where(totals > 0, totals, 1)


def modal_plot(
    data: AnyData,
    *,
    by: Any = None,
    steps: int | None = None,
    states: Iterable[Label] | None = None,
    colours: Any = None,
    axis: Any = None,
    ax: Any = None,
) -> Axes:
    """A bar per step, in the colour of its commonest state and as high as that state's share.

    Parameters
    ----------
    data : Sequences or scan
        A scan is loaded into memory.
    by, steps, states, colours, axis, ax
        As in `index_plot`.

    Returns
    -------
    Axes
        The first panel.

    Examples
    --------
    >>> from seqmine import Sequences
    >>> data = Sequences.from_lists(["aab", "abb", "bab", "aaa"])
    >>> [float(bar.get_height()) for bar in modal_plot(data).patches]
    [0.75, 0.75, 0.75]
    """
    sheet = Sheet.of(data, by, steps, states, colours, axis)
    panels, n = sheet.panels(ax), len(sheet.data.alphabet)
    for own, rows in panels:
        events = sheet.events(rows)
        # By state, and not by colour: the rare states together are not a mode.
        keys, _, cell = tally(pack(events.step, events.code, n), sheet.n_steps * n)
        (step, code), weights = np.divmod(keys, n), np.bincount(cell, events.weight)
        shares = _shares(weights, np.bincount(step, weights)[step])
        order = np.lexsort((sheet.key.places[code], -shares.round(12), step))
        best = order[starts_of_runs(step[order])]
        shades = [sheet.key.colours[place] for place in sheet.key.places[code[best]]]
        own.bar(step[best], shares[best], 1, color=shades, linewidth=0, antialiased=False)
        sheet.axis.draw(own, sheet.n_steps)
        label = f"{'weighted ' * sheet.is_weighted}share of the modal state"
        own.set(ylabel=label, xlim=(-0.5, sheet.n_steps - 0.5), ylim=(0, 1))
    return sheet.finished(panels)


def flow_plot(
    data: AnyData,
    *,
    by: Any = None,
    steps: int = 6,
    states: Iterable[Label] | None = None,
    colours: Any = None,
    axis: Any = None,
    ax: Any = None,
) -> Axes:
    """A bar of states per step, and a ribbon for the sequences that go from one to the next.

    Parameters
    ----------
    data : Sequences or scan
        A scan is loaded into memory.
    steps : int
        How many steps from the start.
    by, states, colours, axis, ax
        As in `index_plot`.

    Returns
    -------
    Axes
        The first panel.

    Examples
    --------
    >>> from seqmine import Sequences
    >>> data = Sequences.from_lists(["aab", "abb", "ba"])
    >>> flow_plot(data, steps=2).get_ylabel()
    '3 sequences'
    """
    sheet = Sheet.of(data, by, steps, states, colours, axis)
    panels = sheet.panels(ax, (9, 5))
    for own, rows in panels:
        _draw_flow(sheet, own, rows)
    return sheet.finished(panels)


def _draw_flow(sheet: Sheet, ax: Axes, rows: np.ndarray) -> None:
    events, shades, whole = sheet.events(rows), sheet.key.colours, sheet.weights[rows].sum()
    totals, n = sheet.totals(events, events.step, sheet.n_steps), len(shades)
    tops = np.cumsum(totals + 0.012 * whole * (totals > 0), axis=0) - totals
    places = np.arange(sheet.n_steps)
    for shade in range(n):
        ax.bar(places, totals[shade], 0.14, tops[shade], color=shades[shade], zorder=3)
    along = np.linspace(0, 1, 24)
    ease = along * along * (3 - 2 * along)
    goes_on, place = ~starts_of_runs(events.row), sheet.key.places[events.code]
    for step in places[1:]:
        arrivals = np.flatnonzero((events.step == step) & goes_on)
        pairs = pack(place[arrivals - 1], place[arrivals], n)
        flows = np.bincount(pairs, events.weight[arrivals], n * n).reshape(n, n)
        for a, b in zip(*np.nonzero(flows > _THINNEST_RIBBON * whole), strict=True):
            start = tops[a, step - 1] + flows[a, :b].sum()
            edge = start + ease * (tops[b, step] + flows[:a, b].sum() - start)
            x = step - 0.93 + 0.86 * along
            ax.fill_between(x, edge, edge + flows[a, b], color=shades[a], alpha=0.4, linewidth=0)
    ax.invert_yaxis()
    sheet.axis.draw(ax, sheet.n_steps, edge=0)
    ax.set(yticks=[], ylabel=counted(len(rows), "sequence") + ", weighted" * sheet.is_weighted)
    ax.spines["left"].set_visible(False)
