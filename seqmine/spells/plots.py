"""The plots of mean times, survival, entropy, indicators and rates."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import Alphabet
from seqmine.errors import InputError
from seqmine.io.layouts.wide import GAP
from seqmine.plotting import PALETTE, axes, draw_heatmap, legend
from seqmine.plotting.panels import Key, group_titles, titled_panels
from seqmine.plotting.step_axis import StepAxis
from seqmine.plotting.style import captions
from seqmine.spells.grouped import Grouped

_Z = 1.96  # standard errors, for a 95% interval
_BINS = 30
_MOST_STATES = 20  # in a heat map that can be read
_MOST_LINES = 5  # that can be told apart where they cross
_FEWEST_AT_RISK = 10  # The rate of fewer sequences is mostly chance, and would set the scale.


def _panels(grouped: Grouped, ax: Any) -> list[Axes]:
    groups = grouped.groups if grouped.has_groups else None
    return [panel.ax for panel in titled_panels(grouped.data, groups, ax)]


def _coloured(grouped: Grouped, states: Any, colours: Any, without: str = "") -> Key:
    """The states that have a colour of their own. The others have no mean or curve in common."""
    key = Key.of(grouped.data, states, colours)
    known = grouped.data.alphabet.encode(key.names) >= 0
    kept = [place for place, name in enumerate(key.names) if known[place] and name != without]
    return key._replace(names=[key.names[p] for p in kept], colours=[key.colours[p] for p in kept])


def _weighted(grouped: Grouped) -> str:
    return "" if grouped.data.weight is None else "weighted "


def draw_mean_times(
    grouped: Grouped, table: pl.DataFrame, states: Any, colours: Any, ax: Any
) -> Axes:
    key, panels = _coloured(grouped, states, colours), _panels(grouped, ax)
    shown = pl.DataFrame({"state": key.names})
    reach = table.select((pl.col("mean") + _Z * pl.col("std_error").fill_null(0)).max()).item()
    for own, rows in zip(panels, grouped.split(table), strict=True):
        rows = shown.join(rows, "state", "left", maintain_order="left").fill_null(0)
        places, errors = np.arange(rows.height), _Z * rows["std_error"].to_numpy()
        own.barh(places, rows["mean"], xerr=errors, color=key.colours, error_kw={"linewidth": 1})
        own.set_yticks(places, captions(key.names, 22))
        own.set(xlim=(0, 1.03 * reach), ylim=(rows.height - 0.5, -0.5))
        own.set_xlabel(f"{_weighted(grouped)}mean steps, with 95% interval")
    return panels[0]


def draw_survival(
    grouped: Grouped, table: pl.DataFrame, states: Any, colours: Any, ax: Any
) -> Axes:
    key, panels = _coloured(grouped, states, colours, without=GAP), _panels(grouped, ax)
    parts = {
        label: table.filter(group=label) for label in grouped.groups.labels if grouped.has_groups
    }
    for own, rows in zip(panels, parts.values() or [table], strict=True):
        for name, colour in zip(key.names, key.colours, strict=True):
            curve = rows.filter(state=name).fill_null(strategy="forward").fill_null(1)
            points = np.r_[0, curve["duration"].to_numpy()], np.r_[1, curve["survival"].to_numpy()]
            own.step(*points, where="post", color=colour)
        own.set(xlim=(0, table["duration"].max()), ylim=(0, 1.02), xlabel="steps in the spell")
        own.set_ylabel(f"{_weighted(grouped)}share that lasts longer")
        own.locator_params(axis="x", integer=True)
    key.draw(panels)
    return panels[0]


def draw_entropy(grouped: Grouped, table: pl.DataFrame, axis: Any, ax: Axes | None) -> Axes:
    if (n := len(grouped.groups.labels)) > len(PALETTE):
        raise InputError(f"by makes {n:,} groups, and there are colours for {len(PALETTE)}.")
    n_steps = int(table["step"].to_numpy().max()) + 1
    steps, ax = StepAxis.of(axis, grouped.data.origin.step_names, n_steps), axes(ax)
    for rows, colour in zip(grouped.split(table), PALETTE, strict=False):
        ax.plot(rows["step"], rows["entropy"], color=colour)
    steps.draw(ax, n_steps)
    ax.set(xlim=(-0.5, n_steps - 0.5), ylim=(0, 1.02), ylabel="entropy of the states")
    if grouped.has_groups:
        legend(ax, ax.lines[-n:], group_titles(grouped.groups))
    return ax


def draw_histograms(grouped: Grouped, column: pl.Series, ax: Any) -> Axes:
    values, weights, panels = column.to_numpy(), grouped.data.weights, _panels(grouped, ax)
    is_count = column.dtype.is_integer() and np.ptp(values) <= 2 * _BINS
    edges = np.histogram_bin_edges(values, _BINS)
    edges = np.arange(values.min() - 0.5, values.max() + 1) if is_count else edges
    for own, rows in zip(panels, grouped.groups.members(), strict=True):
        own.hist(
            values[rows],
            edges.tolist(),
            weights=weights[rows] / weights[rows].sum(),
            color=PALETTE[0],
        )
        own.set(xlabel=column.name, ylabel=f"{_weighted(grouped)}share")
    top = max(own.get_ylim()[1] for own in panels)
    for own in panels:
        own.set_ylim(0, top)
    return panels[0]


def draw_rates(table: pl.DataFrame, first: list[str], ax: Axes | None) -> Axes:
    """Staying is left blank, since in a panel it would dwarf every change."""
    sizes = table.group_by("source").agg(pl.sum("transitions"))
    common = sizes.sort("transitions", "source", descending=[True, False])["source"]
    shown = Alphabet(list(dict.fromkeys([*first, *common, *table["target"]]))[:_MOST_STATES])
    rows, columns = (shown.encode(table[end].to_list()) for end in ("source", "target"))
    values, known = np.zeros((len(shown),) * 2), (rows >= 0) & (columns >= 0)
    values[rows[known], columns[known]] = table["rate"].to_numpy()[known]
    np.fill_diagonal(values, np.nan)
    ax = draw_heatmap(values, shown.labels, shown.labels, scale="rate of change", ax=ax)
    ax.set(xlabel="to", ylabel="from")
    return ax


def draw_rates_by_step(
    table: pl.DataFrame, step_names: tuple[str, ...], axis: Any, ax: Axes | None
) -> Axes:
    """A line for each of the commonest changes, at the step that it leads into."""
    n_steps = int(table["step"].to_numpy().max(initial=0)) + 2
    steps, ax = StepAxis.of(axis, step_names, n_steps), axes(ax, (9, 4.5))
    changes = table.filter(pl.col("source") != pl.col("target"))
    sizes = changes.group_by("source", "target", maintain_order=True).agg(pl.sum("transitions"))
    pairs = sizes.sort("transitions", descending=True, maintain_order=True)[:_MOST_LINES].rows()
    for (source, target, _), colour in zip(pairs, PALETTE, strict=False):
        rates, leaving = np.full(n_steps, np.nan), table.filter(source=source)
        rates[leaving["step"].to_numpy() + 1] = 0
        own = leaving.filter(target=target)
        rates[own["step"].to_numpy() + 1] = own["rate"].to_numpy()
        at_risk = np.bincount(leaving["step"].to_numpy() + 1, leaving["transitions"], n_steps)
        if at_risk.max() >= _FEWEST_AT_RISK:
            rates[at_risk < _FEWEST_AT_RISK] = np.nan
        ax.plot(rates, color=colour, linewidth=1.2)
    steps.draw(ax, n_steps)
    ax.set(xlim=(-0.5, n_steps - 0.5), ylim=(0, None), ylabel="rate of change into this step")
    legend(ax, ax.lines[len(ax.lines) - len(pairs) :], [f"{a} → {b}" for a, b, _ in pairs], 40)
    return ax
