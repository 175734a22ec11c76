"""The panels by type, the quality by number of types, and the effects of covariates."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine import plotting
from seqmine.data import Sequences
from seqmine.data.strata import per_sequence
from seqmine.errors import InputError
from seqmine.plotting import GREY, axes, captions, colours, legend
from seqmine.plotting.panels import side_by_side
from seqmine.plotting.style import captions_by_label
from seqmine.typology.attributes import AS_IT_IS

PANELS = ("distribution", "index", "frequency", "modal")
_MEASURES = {
    "silhouette": "silhouette",
    "pbc": "point-biserial",
    "hg": "Hubert's Γ",
    "r2": "R²",
    "hc": "Hubert's C (lower is better)",
}


def panels(kind: str, channels: Mapping[str, Sequences], by: Any, **options: Any) -> Axes:
    """A panel per type and channel. A row of an index plot is the same sequence in each channel."""
    sort = options.get("sort", "start")
    if kind == "index" and len(channels) > 1:
        first = next(iter(channels.values()))
        if isinstance(sort, str) and sort in ("start", "end"):
            paths = (
                pl.Series(first.codes)
                .to_frame("code")
                .group_by(pl.Series("row", first.sequence_index))
            )
            codes = pl.col("code") if sort == "start" else pl.col("code").reverse()
            order = paths.agg(codes).sort("code", "row")["row"].to_numpy()
            options["sort"] = np.full(len(first), -1)
            options["sort"][order] = np.arange(len(order))
        elif sort is not None:  # Ties would be broken by each channel's own states.
            options["sort"] = per_sequence(first, sort, "sort").rank("ordinal")
    return side_by_side(getattr(plotting, f"{kind}_plot"), channels, by, **options)


def quality(table: pl.DataFrame, chosen: int, *, ax: Axes | None = None) -> Axes:
    ax, numbers = axes(ax), table["n_types"].to_list()
    ax.axvline(chosen, color=GREY, linewidth=1)
    lines = [
        ax.plot(numbers, table[name], "o-", color=colour)[0]
        for name, colour in zip(_MEASURES, colours(len(_MEASURES)), strict=True)
    ]
    ax.set(xlabel="number of types", ylabel="quality", xticks=numbers)
    legend(ax, lines, list(_MEASURES.values()))
    return ax


def effects(table: pl.DataFrame, noun: str, ax: Axes | None) -> Axes:
    """`table` has a block of rows for each term, with a row for each type."""
    if table.is_empty():
        raise InputError("There are no effects to draw, since no attribute could be used.")
    types = table["type"].unique(maintain_order=True).to_list()
    n, terms = len(types), table.gather_every(len(types))
    ax = axes(ax, (8, min(1.2 + terms.height * max(0.11 * n, 0.4), 30)))
    ax.axvline(0, color=GREY, linewidth=1)
    marks: list[Any] = []
    for number, colour in enumerate(colours(n)):
        rows = table.gather_every(n, number)
        y = np.arange(rows.height) + 0.8 * (number + 0.5) / n - 0.4
        marks.append(ax.hlines(y, 100 * rows["low"], 100 * rows["high"], color=colour))
        faces = [colour if verdict == "confirmed" else "white" for verdict in rows["verdict"]]
        ax.scatter(100 * rows["effect"], y, s=22, facecolors=faces, edgecolors=colour, zorder=3)
    for row in range(1, terms.height, 2):
        ax.axhspan(row - 0.5, row + 0.5, color=GREY, alpha=0.15, linewidth=0)
    short = captions_by_label([*terms["value"], *terms["reference"]], 18)
    names = [
        f"{attribute}\n{short[value]}" + f" against {short[reference]}" * (reference != AS_IT_IS)
        for attribute, value, reference in zip(
            captions(terms["attribute"], 36), terms["value"], terms["reference"], strict=True
        )
    ]
    ax.set_yticks(range(terms.height), names, fontsize=9)
    ax.set_xlabel("effect on the share, in percentage points, with 95% interval")
    ax.set_ylim(terms.height - 0.5, -0.5)
    marks += [ax.scatter([], [], 22, face, edgecolors="black") for face in ("black", "white")]
    legend(ax, marks, [*(f"{noun} {name}" for name in types), "confirmed", "not confirmed"])
    return ax
