"""Print and write the result of a run."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option
lazy import polars as pl

import seqmine as sm
from seqmine.cli import Writes, draw, emit, publish
from seqmine.errors import counted

Save = Annotated[
    Path | None, Writes(), Option("--save", help="Save the run as JSON, to reopen or retest.")
]
Examples = Annotated[
    bool, Option("--examples/--no-examples", help="Whether written files hold example sequences.")
]
Rows = Annotated[
    int | None,
    Option("--top", min=1, help="How many rows to print. By default, each miner's best two."),
]
Miners = Annotated[
    list[str] | None,
    Option("--miners", "--miner", "-m", metavar="NAMES", help="With commas. By default, all."),
]
Effort = Annotated[float, Option("--effort", help="A factor on the size of each miner's search.")]
TargetName = Annotated[
    str | None,
    Option(
        "--target",
        metavar="TARGET",
        help="What to explain: next, stop, wait, reaches:STATE, or an attribute.",
    ),
]
Known = Annotated[
    list[str] | None,
    Option("--known", metavar="NAME", help="An attribute that is known from the start: use it."),
]
Within = Annotated[
    str | None,
    Option("--within", metavar="TIME", help="With reaches:STATE, how soon after the start: 30d."),
]

HEADINGS = {"gain_bits": "bits", "gain_se": "± SE", "log_bayes_factor": "ln BF"}


def miner_names(given: list[str] | None) -> list[str] | None:
    return [name.strip() for names in given for name in names.split(",")] if given else None


def chosen_target(name: str | None, within: str | None) -> Any:
    """`outcome:NAME` is for an attribute that has the name of another target."""
    if name is not None and name.startswith("reaches:"):
        return sm.targets.reaches(name.removeprefix("reaches:"), within)
    if within is not None:
        raise sm.InputError(
            "--within says how soon a state is reached. Add --target reaches:STATE."
        )
    plain = {"next": sm.targets.next_state, "stop": sm.targets.stop, "wait": sm.targets.wait}
    if name is None:
        return None
    return plain[name]() if name in plain else sm.targets.outcome(name.removeprefix("outcome:"))


def of_outcome(found: sm.Explanation | None) -> dict[str, Any]:
    """The keys that an outcome adds to a command's JSON."""
    if found is None or found.outlook is None:
        return {}
    return {"risks": found.risks().to_dicts(), "auc_by_step": found.auc_by_step().to_dicts()}


def of_run(result: sm.Result) -> dict[str, Any]:
    """The keys that a run adds to a command's JSON."""
    explanations = {name: one.table().to_dicts() for name, one in result.explanations.items()}
    outcome = of_outcome(next(iter(result.explanations.values()), None))
    return {"run": asdict(result.run), "explanations": explanations, **outcome}


def write_run(result: sm.Result, *, save: Path | None, report: Path | None, examples: bool) -> None:
    for path, writer in ((save, result.save), (report, result.report)):
        publish(path, partial(writer, examples=examples))


def emit_ranking(
    result: sm.Result, *, json: bool, top: int | None, plot: Path | None, output: Path | None = None
) -> None:
    table, notes = result.table(), result.notes()
    shown = table.head(top) if top else _leading(table, list(result.details.folded))
    if not json and (hidden := table.height - shown.height):
        more = counted(hidden, "more row")
        notes.insert(0, f"{more}: see --top {table.height}, --report or --json.")
    columns = ["hypothesis", "miner", *HEADINGS, "verdict", "description"]
    draw(plot, result.plot)
    emit(
        table,
        json=json,
        summary=result.summary(),
        notes=notes,
        extra=of_run(result),
        shown=shown.select(columns).rename(HEADINGS),
        output=output,
    )


def _leading(table: pl.DataFrame, repeats: list[str]) -> pl.DataFrame:
    """The user's rows, and each miner's best that repeat no better one."""
    table = table.filter(~pl.col("hypothesis").is_in(repeats))
    return table.filter((pl.col("miner") == "user") | (pl.int_range(pl.len()).over("miner") < 2))
