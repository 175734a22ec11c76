from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option
lazy import polars as pl

import seqmine as sm
from seqmine.cli import (
    PICTURE,
    TABLE,
    Json,
    Output,
    Plot,
    Seed,
    Top,
    Writes,
    draw,
    emit,
    reads_data_at_scale,
    say,
    show_table,
    tabulate,
    write,
)
from seqmine.cli.covariate_options import Categorical, Covariate, Effects, PlotEffects
lazy from seqmine.hmm.tables import typical_emissions
lazy from seqmine.typology.clustering import MOST_TYPES


def _keeps_a_models_labels(function: Callable[..., None]) -> Callable[..., None]:
    """So that reading takes no label that a loaded model knows, such as NA, for an empty cell."""

    def labels(given: dict[str, Any]) -> list[Any]:
        if given["load"] is None:
            return []
        model = _loaded(given["load"], given["missing"] or [], given["hidden"])
        return [*model.missing, *model.states]

    function.kept_labels = labels  # type: ignore[attr-defined]
    return function


@reads_data_at_scale
@_keeps_a_models_labels
def command(
    data: sm.data.Data,
    hidden: Annotated[
        int | None,
        Option("--hidden", "--n-hidden", "-k", min=1, help="How many hidden states. Else chosen."),
    ] = None,
    kind: Annotated[
        Literal["hmm", "regimes", "mixture"],
        Option(help="A plain HMM, a regime-switching chain, or a mixture of chains."),
    ] = "hmm",
    max_hidden: Annotated[int, Option(min=1, help="The most hidden states to try.")] = 6,
    criterion: Annotated[
        Literal["bic", "aic", "held_out"], Option(help="What chooses their number.")
    ] = "bic",
    restarts: Annotated[int, Option(min=1, help="How many random starts.")] = 5,
    max_iter: Annotated[int, Option(min=0, help="The most updates.")] = 200,
    tol: Annotated[float | None, Option(min=0, help="Stop at a gain of fewer nats.")] = None,
    smoothing: Annotated[float, Option(min=0, help="Imagined events per row of emissions.")] = 0.0,
    missing: Annotated[
        list[str] | None, Option(help="A label that stands for an unobserved event.")
    ] = None,
    load: Annotated[Path | None, Option(help="Apply this saved model, and fit none.")] = None,
    save: Annotated[Path | None, Writes(), Option(help="Write the model to a JSON file.")] = None,
    decode: Annotated[
        Path | None, TABLE, Option(help="Write each event with its hidden state to a table file.")
    ] = None,
    covariate: Covariate = None,
    categorical: Categorical = None,
    effects: Effects = None,
    plot: Plot = None,
    plot_emissions: Annotated[
        Path | None, PICTURE, Option(help="Draw the emissions to a file.")
    ] = None,
    plot_decoded: Annotated[
        Path | None, PICTURE, Option(help="Draw decoded sequences to a file.")
    ] = None,
    plot_effects: PlotEffects = None,
    seed: Seed = 0,
    top: Top = 20,
    output: Output = None,
    json: Json = False,
) -> None:
    """Fit hidden states, and say whether they explain more than a first-order chain."""
    asks_who = bool(covariate or categorical or effects or plot_effects)
    if (decode or plot_decoded or asks_who) and not isinstance(data, sm.Sequences):
        raise sm.InputError(
            f"{'Finding effects' if asks_who else 'Decoding'} needs the sequences in memory. Fit "
            "with --save, and then use --load without --workers or --scheduler."
        )
    loaded = None if load is None else _loaded(load, missing or [], hidden)
    if asks_who and (kind if loaded is None else loaded.kind) != "mixture":
        raise sm.InputError(
            "Covariates need a cluster for each whole sequence, which only --kind mixture has."
        )
    if categorical and isinstance(data, sm.Sequences):
        data = sm.typology.as_categories(data, categorical)
    settings: dict[str, Any] = {"kind": kind, "missing": missing or [], "smoothing": smoothing}
    settings |= {"max_iter": max_iter, "tol": tol, "restarts": restarts, "seed": seed}
    selection = None
    if loaded is not None:
        model = loaded
    elif hidden is not None:
        model = sm.hmm.fit(data, hidden, **settings)
    else:
        selection = sm.hmm.select(data, max_hidden, criterion, **settings)
        model = selection.model
    notes, extra = _assessed(model, data)
    if selection is not None:
        notes.insert(0, selection.summary())
        extra["selection"] = selection.table().to_dicts()
    is_possible = math.isfinite(extra["log_likelihood"])  # or some sequence has no cluster
    if model.kind == "mixture" and isinstance(data, sm.Sequences) and (is_possible or asks_who):
        who = _who(model, data, covariate, seed)
        extra["covariates"] = who.table().to_dicts()
        if who.attributes:
            notes += [*[""] * (not json), who.summary(), *who.sentences(), *who.notes()]
        elif asks_who:
            notes += who.notes() or [who.summary()]

    with sm.runtime.protecting([load] if load else []):
        write(save, model.save)
        tabulate(decode, lambda: model.decode(data))
        tabulate(effects, lambda: who.table())
        draw(plot_effects, lambda: who.plot())
        draw(plot, lambda: sm.hmm.PredictedHidden(model).plot())
        draw(plot_emissions, model.plot_emissions)
        draw(plot_decoded, lambda: model.plot_decoded(data))
        shown, n_rows = _in_lines(model, top)
        emit(
            model.table(),
            json=json,
            summary=model.summary(),
            notes=notes,
            extra=extra,
            shown=shown,
            top=n_rows,
            output=output,
        )
    if selection is not None and not json:
        say()
        tried = selection.table()
        show_table(tried if selection.held_out else tried.drop("held_out"))


def _in_lines(model: sm.hmm.Model, top: int) -> tuple[pl.DataFrame, int]:
    """The table with a line for each typical emission, and the lines of the `top` hidden states.

    The names only repeat the emissions, and in a mixture every sequence stays in its cluster.
    """
    figures = ["share", "start", *["stay"] * (model.kind != "mixture")]
    lines = typical_emissions(model).join(
        model.table().select("hidden", pl.col(figures).round(3)), "hidden", maintain_order="left"
    )
    once = pl.when(pl.col("hidden").is_first_distinct()).then(pl.col("hidden", *figures))
    return lines.select(once, "emits", "chance"), int((lines["hidden"] < top).sum())


def _loaded(path: Path, missing: list[str], hidden: int | None) -> sm.hmm.Model:
    """The saved model, without the report on the data that it was fitted on."""
    if hidden is not None:
        raise sm.InputError("A loaded model has its hidden states already. Leave out --hidden.")
    model = sm.hmm.load(path)
    return replace(model, missing=(*model.missing, *missing), report=None)


def _who(
    model: sm.hmm.Model, data: sm.Sequences, names: list[str] | None, seed: int
) -> sm.typology.Covariates:
    """Who is in which cluster."""
    if not 2 <= model.n_hidden <= MOST_TYPES:
        reason = f"Effects need 2 to {MOST_TYPES} clusters, and this mixture has {model.n_hidden}."
        return sm.typology.Covariates.none([reason])
    if not data.sequence_attributes.width and not names:
        return sm.typology.Covariates.none()
    return sm.typology.covariates(data, model, names or None, seed=seed)


def _assessed(model: sm.hmm.Model, data: sm.data.Data) -> tuple[list[str], dict[str, Any]]:
    """Notes for people and fields for JSON: how well the model fits, beside a plain chain."""
    extra: dict[str, Any] = {"kind": model.kind, "n_hidden": model.n_hidden}
    extra |= {"start": model.start.tolist(), "transition": model.transition.tolist()}
    if (report := model.report) is None:
        extra["log_likelihood"] = model.log_likelihood(data)
        return [f"The log-likelihood of this data is {extra['log_likelihood']:,.1f}."], extra
    for name in ("log_likelihood", "parameters", "aic", "bic", "converged", "n_iter"):
        extra[name] = getattr(report, name)
    chain = sm.hmm.fit(data, 1, kind="regimes", missing=model.missing).report
    if chain is None or chain.n_events != report.n_events:
        return [], extra  # A chain skips the events after missing ones, so the BICs don't compare.
    extra["first_order_bic"] = chain.bic
    verdict = "beats" if report.bic < chain.bic - 1e-9 * abs(chain.bic) else "doesn't beat"
    note = (
        f"By BIC, this model {verdict} a first-order chain ({report.bic:,.1f} "
        f"against {chain.bic:,.1f}; lower is better). For a held-out test: seqmine explore -m hmm."
    )
    return [note], extra
