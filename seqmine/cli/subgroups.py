from __future__ import annotations

from typing import Annotated, Literal

from typer import Option
lazy import polars as pl

import seqmine as sm
from seqmine.cli import (
    Json,
    Output,
    Plot,
    Seed,
    draw,
    emit,
    reads_data_at_scale,
)

_DIFFERENCES = 5


@reads_data_at_scale
def command(
    data: sm.data.Data,
    depth: Annotated[int, Option(min=1, help="The most conditions in a description.")] = 2,
    top: Annotated[int, Option("--top", "--top-k", min=1, help="How many subgroups.")] = 10,
    quality: Annotated[str, Option(help="evidence, distance, aic, aicc or bic.")] = "evidence",
    search: Annotated[str, Option(help="beam or exhaustive.")] = "beam",
    width: Annotated[int, Option(min=1, help="The width of the beam.")] = 20,
    min_size: Annotated[
        float | None, Option(help="The fewest transitions, or their least share. By default 0.01.")
    ] = None,
    by: Annotated[
        list[str] | None, Option(help="Describe by this attribute only. Repeat it for more.")
    ] = None,
    without: Annotated[
        list[str] | None, Option(help="Don't describe by this attribute. Repeat it for more.")
    ] = None,
    is_missing: Annotated[bool, Option("--is-missing", help="Allow 'is missing'.")] = False,
    cuts: Annotated[int, Option(min=1, help="The most cut points for a number.")] = 15,
    permutations: Annotated[
        int | None, Option(min=0, help="For the p-values; 0 skips them. By default 19 to 99.")
    ] = None,
    picture: Annotated[Literal["heatmap", "graph"], Option(help="What --plot draws.")] = "heatmap",
    seed: Seed = 0,
    plot: Plot = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """Find subgroups whose transitions differ from the rest's."""
    found = sm.subgroups.discover(
        data,
        depth,
        top,
        seed,
        quality=quality,
        search=search,
        width=width,
        min_size=min_size,
        attributes=by,
        ignore=without or (),
        missing=is_missing,
        cuts=cuts,
        permutations=permutations,
    )
    notes = found.notes()
    if found:
        draw(plot, lambda: found.plot(picture))
    elif plot is not None:
        notes.append(f"There is nothing to draw, so {plot} is not written.")
    sentences = pl.Series("difference", [subgroup.sentence() for subgroup in found], pl.String)
    differences = [subgroup.table()[:_DIFFERENCES].to_dicts() for subgroup in found]
    emit(
        found.table(),
        json=json,
        summary=found.headline(),
        notes=notes,
        extra={"set_aside": found.set_aside, "differences": differences},
        shown=found.table().with_columns(sentences),
        output=output,
    )
