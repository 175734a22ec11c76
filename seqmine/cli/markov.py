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
    Top,
    draw,
    emit,
    reads_data_at_scale,
    say,
    show_table,
)


@reads_data_at_scale
def command(
    data: sm.data.Data,
    max_order: Annotated[int, Option(min=0, help="The highest order to score.")] = 5,
    order: Annotated[
        int | None, Option(min=0, help="The order of the chain to show. By default, BIC's.")
    ] = None,
    reset: Annotated[
        bool | None,
        Option(
            help="Model starts and ends everywhere, as the textbook does, or nowhere. By default "
            "the order is chosen on transitions, and the chain has ends where they are events."
        ),
    ] = None,
    parameters: Annotated[
        Literal["textbook", "observed"],
        Option(help="Count parameters for all contexts, or for those that occur."),
    ] = "textbook",
    folds: Annotated[int | None, Option(min=2, help="Cross-validate with so many folds.")] = None,
    tree: Annotated[bool, Option("--tree", help="Also show the pruned context tree.")] = False,
    absorbing: Annotated[
        list[str] | None,
        Option(help="Show how likely and how soon this state is reached. May be repeated."),
    ] = None,
    picture: Annotated[
        Literal["orders", "heatmap", "graph", "tree"], Option(help="What --plot draws.")
    ] = "orders",
    seed: Seed = 0,
    top: Top = 10,
    plot: Plot = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """Choose the order of a Markov chain, and show the chain."""
    selection = sm.markov.select_order(
        data, max_order, reset=reset, parameters=parameters, folds=folds, seed=seed
    )
    if order is None:
        order = max(selection.best("bic"), min(max_order, 1))
    chain = sm.markov.fit(data, order, reset=reset)
    more = {"transitions": (f"{chain.summary()} The commonest steps:", chain.top_transitions(top))}
    if absorbing:
        more["absorption"] = ("Which state is reached first:", chain.absorption(absorbing))
    if tree or picture == "tree":
        pruned = sm.markov.context_tree(data, max_order, reset=reset)
        more["contexts"] = (pruned.summary(), pruned.table())
    if picture in ("heatmap", "graph"):
        draw(plot, lambda: chain.plot(picture))
    else:
        draw(plot, (pruned if picture == "tree" else selection).plot)

    extra = {"selected": selection.selected, "order": order}
    emit(
        selection.table(),
        json=json,
        summary=selection.summary(),
        extra=extra | {key: table.to_dicts() for key, (_, table) in more.items()} if json else None,
        shown=_narrowed(selection.table(), folds is not None),
        output=output,
    )
    if not json:
        for heading, table in more.values():
            _show(heading, table, top)


def _narrowed(table: pl.DataFrame, cross_validated: bool) -> pl.DataFrame:
    names = {"log_likelihood": "ln L", "aic": "AIC", "bic": "BIC", "log_evidence": "ln evidence"}
    names |= {"p_value": "p (LR test)", "cv_bits": "held-out bits"}
    dropped = ["log_bayes_factor", "likelihood_ratio", *([] if cross_validated else ["cv_bits"])]
    counts = table["parameters"]
    if (counts < 1e15).all():
        table = table.with_columns(counts.cast(int))
    return table.drop(dropped).rename(names, strict=False)


def _show(heading: str, table: pl.DataFrame, top: int) -> None:
    say(f"\n{heading}\n", style="bold")
    if table.height:
        show_table(table.with_columns(table["context"].list.join(" → ")), top=top)
