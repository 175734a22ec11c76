from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option
lazy import polars as pl

import seqmine as sm
from seqmine.cli import (
    Json,
    Output,
    Plot,
    Report,
    Seed,
    Top,
    Writes,
    draw,
    emit,
    publish,
    reads_data_at_scale,
)
from seqmine.cli.ranking import (
    Effort,
    Known,
    Miners,
    TargetName,
    Within,
    chosen_target,
    miner_names,
)
from seqmine.errors import counted

if TYPE_CHECKING:
    from seqmine.predict import Predictor, ReportCard

_SCORING = "Scoring"
Score = Annotated[
    str | None,
    Option("--score", metavar="FILE", help="Fit on DATA, and score these open cases."),
]
Saved = Annotated[
    Path | None, Option("--load", help="Score the cases in DATA with this saved model.")
]
Save = Annotated[Path | None, Writes(), Option("--save", help="Fit on all of DATA, and save that.")]
By = Annotated[
    str | None,
    Option("--by", metavar="HOW", help="Test on other units (unit) or on later events (time)."),
]
Learners = Annotated[
    list[str] | None,
    Option("--learners", metavar="NAMES", help="Plugins to mix in, or none. By default, all."),
]
Next = Annotated[
    int | None,
    Option("--next", min=1, help="List so many next states each.", rich_help_panel=_SCORING),
]
Reasons = Annotated[
    int | None,
    Option("--reasons", min=1, help="List so many reasons each.", rich_help_panel=_SCORING),
]
Continuations = Annotated[
    int | None,
    Option(
        "--continuations",
        min=1,
        help="List each one's three likeliest ways on, of up to so many events.",
        rich_help_panel=_SCORING,
    ),
]
Card = Annotated[
    bool,
    Option("--card", help="With --load, test the model on DATA in the place of scoring it."),
]


@reads_data_at_scale
def command(
    data: sm.data.Data,
    target: TargetName = None,
    within: Within = None,
    by: By = None,
    second_data: Score = None,
    save: Save = None,
    model: Saved = None,
    card: Card = False,
    next_states: Next = None,
    reasons: Reasons = None,
    continuations: Continuations = None,
    known: Known = None,
    miners: Miners = None,
    learners: Learners = None,
    effort: Effort = 1.0,
    seed: Seed = 0,
    top: Top = 20,
    report: Report = None,
    plot: Plot = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """Test how well next states, ends, waits or an outcome can be predicted; score open cases."""
    listings = {"--next": next_states, "--reasons": reasons, "--continuations": continuations}
    fitting: dict[str, Any] = {
        "--target": target,
        "--by": by,
        "--score": second_data,
        "--save": save,
    }
    fitting |= {"--within": within, "--known": known, "--miners": miners, "--learners": learners}
    scores = second_data is not None or (model is not None and not card)
    if model is not None:
        _refuse(fitting, "is for fitting, and --load is fitted already")
    _refuse({"--card": card and model is None}, "needs --load. Without it, the card is the default")
    if scores:
        of_card = {"--report": report, "--plot": plot, "--by": by}
        _refuse(of_card, "is for the report card, which scoring doesn't print")
        _refuse(dict([*((k, v) for k, v in listings.items() if v)][1:]), "needs a run of its own")
    else:
        _refuse(listings, "is for open cases. Add --score FILE, or --load FILE")
    chosen, names = chosen_target(target, within), miner_names(learners)
    options: dict[str, Any] = {"miners": miner_names(miners), "budget": sm.Budget(effort=effort)}
    options |= {"learners": [] if names == ["none"] else names, "seed": seed, "known": known or ()}
    found = None if model is None else _loaded(model)
    marks = None
    if not scores:
        how: Any = by
        marks = (
            found.report_card(data)
            if found
            else sm.predict.evaluate(data, chosen, by=how, **options)
        )
    if found is None and (scores or save):
        found = sm.predict.fit(data, chosen, **options)
        publish(save, found.save)
    with sm.runtime.protecting([model] if model else []):
        if marks is not None:
            publish(report, marks.report)
            _emit_card(marks, plot, output, json=json)
            return
        assert found is not None
        cases: Any = data if second_data is None else second_data
        table = _scores(found, cases, next_states, reasons, continuations)
        summary = f"{counted(len(cases), 'sequence')}, each as of its last event. {found.summary()}"
        notes = [*found.notes(cases), *found.remarks, *filter(None, [found.basis])]
        shown = _as_chances(table, found)
        emit(table, json=json, summary=summary, notes=notes, shown=shown, top=top, output=output)


def _refuse(options: dict[str, Any], why: str) -> None:
    for name in (name for name, value in options.items() if value):
        raise sm.InputError(f"{name} {why}.")


def _loaded(path: Path) -> Predictor:
    if not isinstance(found := sm.load(path), sm.predict.Predictor):
        raise sm.InputError(f"{path} holds no predictor. Make one with seqmine predict --save.")
    return found


def _scores(
    model: Predictor, cases: sm.Sequences, top: int | None, reasons: int | None, length: int | None
) -> pl.DataFrame:
    if top:
        return model.predict_next(cases, top)
    if reasons:
        return model.reasons(cases, reasons)
    return model.continuations(cases, length) if length else model.predict(cases)


def _as_chances(table: pl.DataFrame, model: Predictor) -> pl.DataFrame:
    """Of two labels, every row is about the second, which would read as the predicted one."""
    named = {"outcome", "prediction"} & set(table.columns)
    if not named or model.main.target is None or len(labels := model.main.labels.texts) != 2:
        return table
    return table.drop(named).rename({"probability": f"chance of {sm.data.quoted(labels[1])}"})


def _emit_card(card: ReportCard, plot: Path | None, output: Path | None, *, json: bool) -> None:
    draw(plot, card.plot)
    extra = {"gain_bits": card.gain_bits, "calibration": card.calibration().to_dicts()}
    extra["intervals"] = card.intervals().to_dicts()
    emit(
        card.table(),
        json=json,
        summary=card.summary(),
        notes=card.notes(),
        extra=extra,
        shown=card.table_in_words(),
        output=output,
    )
