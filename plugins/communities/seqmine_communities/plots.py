"""Topics by place, on coordinates and over the day; the trace; and perplexities."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes
lazy from matplotlib.collections import PathCollection
lazy from matplotlib.patches import Patch
lazy from matplotlib.path import Path
lazy from matplotlib.transforms import IdentityTransform

import seqmine as sm
from seqmine.errors import listing
from seqmine.evidence import Distance
from seqmine.plotting import GREY, PALETTE, axes, colours, draw_heatmap, legend

if TYPE_CHECKING:
    from seqmine_communities.topics import Topics

_HEAT_TOPICS, _HEAT_PLACES = 30, 24
_PIE_AREAS = (14, 420)  # in points squared


def _names(topics: Topics, most: int) -> list[str]:
    return [f"{k}: {topics.name(k)}" for k in range(min(topics.n_topics, most))]


def _legend(ax: Axes, topics: Topics) -> None:
    names = _names(topics, len(PALETTE))
    if rest := topics.n_topics - len(names):
        names.append(f"{rest:,} more")
    legend(ax, [Patch(color=colour) for colour in colours(len(names))], names)


def places(topics: Topics, ax: Axes | None) -> Axes:
    phi = topics.place_probabilities[:, :_HEAT_TOPICS]
    # Every topic's first place, then every topic's second, and so on.
    ranked = np.argsort(-phi, axis=0, kind="stable")[:_HEAT_PLACES].ravel().tolist()
    shown = list(dict.fromkeys(ranked))[: max(_HEAT_PLACES, phi.shape[1])]
    shown.sort(key=lambda place: (phi[place].argmax(), -phi[place].max()))
    labels = [topics.states.texts[place] for place in shown]
    rows = _names(topics, _HEAT_TOPICS)
    ax = draw_heatmap(phi[shown].T, rows, labels, scale="probability", ax=ax)
    ax.set(xlabel="place", ylabel="topic")
    return ax


def hours(topics: Topics, ax: Axes | None) -> Axes:
    psi = topics.hour_probabilities
    ax, edges = axes(ax, (8.5, 4.5)), np.linspace(0, 24, len(psi) + 1)
    for k, colour in reversed(list(enumerate(colours(topics.n_topics)))):
        ax.stairs(100 * psi[:, k] * len(psi) / 24, edges, color=colour, linewidth=2, baseline=None)
    ax.set(xlabel="time of day", ylabel="% of the topic's visits per hour", xlim=(0, 24), ylim=0)
    ax.set_xticks(range(0, 25, 3), [f"{hour:02}:00" for hour in range(0, 25, 3)])
    _legend(ax, topics)
    return ax


def on_coordinates(topics: Topics, coordinates: Any, ax: Axes | None) -> Axes:
    located = cast(Distance, sm.beliefs.distance(coordinates, scale=1, repeats="mean"))
    codes = topics.states.encode(located.states)
    visits = np.append(topics.place_counts.sum(axis=1), 0)[codes]
    if not visits.any():
        raise sm.InputError(
            f"The coordinates are for {listing(located.states, 3)}, but the visited places are "
            f"{listing(topics.states.texts, 3)}. Put the places' labels in the first column."
        )
    drawn = np.argsort(-visits, kind="stable")[: np.count_nonzero(visits)]
    ax = axes(ax, (8.5, 6))
    points = _flattened(located, drawn, ax)
    counts = topics.place_counts[codes[drawn]]
    # Whole degrees, so that a few hundred wedges serve any number of places.
    ends = (360 * counts.cumsum(axis=1) / visits[drawn, None]).round().astype(int)
    spans = np.diff(ends, prepend=0)
    place, topic = np.nonzero(spans)
    arcs = list(
        zip((ends - spans)[place, topic].tolist(), ends[place, topic].tolist(), strict=True)
    )
    wedges = {arc: Path.wedge(*arc) for arc in set(arcs)}
    areas = np.interp(visits[drawn], (0, visits.max()), _PIE_AREAS)
    pies = PathCollection(
        [wedges[arc] for arc in arcs],
        areas[place] / np.pi,
        offsets=points[place],
        offset_transform=ax.transData,
        transform=IdentityTransform(),
        facecolors=np.array(colours(topics.n_topics))[topic],
        linewidths=0,
    )
    ax.add_collection(pies, autolim=False)
    ax.update_datalim(points)
    ax.margins(0.08)
    if missing := np.count_nonzero(topics.place_counts.any(axis=1)) - len(drawn):
        ax.set_title(f"Places without coordinates: {missing:,}", fontsize=9, loc="left")
    _legend(ax, topics)
    return ax


def _flattened(located: Distance, drawn: np.ndarray, ax: Axes) -> np.ndarray:
    """The points in the plane, with axes on which equal distances look equal."""
    x, y, z = located.points[drawn].T
    if located.law.metric == "plane":
        ax.set_aspect(1, "datalim")
        return np.column_stack([x, y])
    latitude = np.arctan2(z, np.hypot(x, y))
    ax.set_aspect(1 / np.cos(latitude.mean()), "datalim")
    ax.set(xlabel="longitude", ylabel="latitude")
    ax.ticklabel_format(useOffset=False)
    return np.degrees(np.column_stack([np.arctan2(y, x), latitude]))


def trace(table: pl.DataFrame, ax: Axes | None) -> Axes:
    ax, chains = axes(ax), sorted(table.partition_by("chain"), key=len)
    for chain in chains:
        colour = PALETTE[0] if chain is chains[-1] else GREY
        ax.plot(chain["sweep"], chain["log_joint"], color=colour)
    ax.set(xlabel="sweep", ylabel="log joint probability per visit")
    if len(chains) > 1:
        legend(ax, ax.lines[-2:], ["dropped chains", "kept chain"])
    return ax


def perplexities(table: pl.DataFrame, ax: Axes | None) -> Axes:
    ax, chosen = axes(ax), table.filter("chosen")
    sizes, values, errors = (
        table[name].to_numpy() for name in ("topics", "perplexity", "std_error")
    )
    ax.errorbar(sizes, values, errors, color=PALETTE[0], marker="o")
    ring = ax.scatter(chosen["topics"], chosen["perplexity"], 180, "none", edgecolors=PALETTE[5])
    ax.set(xlabel="topics", ylabel="held-out perplexity")
    ax.locator_params("x", integer=True)
    legend(ax, [ring], ["chosen"])
    return ax
