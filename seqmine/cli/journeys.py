from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Option
lazy import polars as pl

import seqmine as sm
from seqmine.cli import (
    Json,
    Output,
    Plot,
    Report,
    Top,
    draw,
    emit,
    publish,
    reads_data_at_scale,
    say,
    show_table,
)
from seqmine.errors import InputError
lazy from seqmine.data.wording import arrows, percent
lazy from seqmine.journeys.common import length_of_time
lazy from seqmine.workbench.recipes import states_in

_VIEW, _FUNNEL = "What to show, in place of the map", "Funnels"


def _view(name: str, text: str, metavar: str | None = None) -> Any:
    return Option(name, help=text, metavar=metavar, rich_help_panel=_VIEW)


@reads_data_at_scale
def command(
    data: sm.data.Data,
    variants: Annotated[bool, _view("--variants", "The distinct paths.")] = False,
    funnel: Annotated[
        list[str] | None,
        _view("--funnel", "A funnel's steps, as cart,pay. Or repeat it for each step.", "STEPS"),
    ] = None,
    waits: Annotated[bool, _view("--waits", "How long each kind of step takes.")] = False,
    ways_to: Annotated[str | None, _view("--ways-to", "The paths to a state.", "STATE")] = None,
    ways_from: Annotated[str | None, _view("--ways-from", "The paths from one.", "STATE")] = None,
    unusual: Annotated[bool, _view("--unusual", "The oddest sequences, and why.")] = False,
    adjacent: Annotated[
        bool,
        Option("--adjacent", help="Allow no event between the steps.", rich_help_panel=_FUNNEL),
    ] = False,
    within: Annotated[
        str | None,
        Option(
            help="The longest time for all steps, as 30d.",
            metavar="DURATION",
            rich_help_panel=_FUNNEL,
        ),
    ] = None,
    by: Annotated[
        str | None,
        Option(
            help="A funnel for each of its values.", metavar="ATTRIBUTE", rich_help_panel=_FUNNEL
        ),
    ] = None,
    length: Annotated[int, Option(min=1, help="The events in a way to or from a state.")] = 3,
    max_states: Annotated[int | None, Option(min=1, help="The most states on the map.")] = None,
    max_arrows: Annotated[int | None, Option(min=1, help="The most arrows on the map.")] = None,
    top: Top = 10,
    report: Report = None,
    plot: Plot = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """Count what happens: a process map, variants, funnels, waits and unusual cases."""
    views = {"--variants": variants, "--funnel": funnel, "--waits": waits, "--unusual": unusual}
    views |= {"--ways-to": ways_to is not None, "--ways-from": ways_from is not None}
    if len(asked := [name for name, given in views.items() if given]) > 1:
        raise InputError(f"{' and '.join(asked)} each make a table. Run the command once for each.")
    if not funnel and (within is not None or by is not None or adjacent):
        raise InputError("--within, --by and --adjacent belong to a funnel. Add --funnel cart,pay.")

    journeys = sm.journeys
    if funnel:
        found = journeys.funnel(
            data,
            [state for given in funnel for state in states_in(given, data)],
            adjacent=adjacent,
            within=within,
            by=by,
        )
        publish(report, found.report)
        draw(plot, found.plot)
        more = {"exits": ("Where those who left went next:", found.exits())}
        extra = {"too_young": found.too_young}
        # --top cuts between groups, and never through a funnel.
        rows = max(top // len(found.steps), 2) * len(found.steps)
        _show(found.summary(), found.losses(), more, extra, (rows, top), output, json)
    elif asked:
        result: Any
        if ways_to is not None:
            result = journeys.ways_to(data, ways_to, length=length)
        elif ways_from is not None:
            result = journeys.ways_from(data, ways_from, length=length)
        else:
            result = getattr(journeys, asked[0].removeprefix("--"))(data)
        publish(report, result.report)
        draw(plot, lambda: result.plot(top))
        _show(result.summary(), result.table(), {}, {}, (top, top), output, json)
    else:
        chart = journeys.process_map(data)
        publish(report, chart.report)
        draw(plot, lambda: chart.plot(max_states, max_arrows))
        more = {"states": ("The states:", chart.states)}
        _show(chart.summary(), chart.table(), more, {}, (top, top), output, json)
        if not json:
            others = ", ".join(views)
            say(
                f"\n{'--plot FILE draws the map. ' * (plot is None)}Other views: {others}.",
                style="dim",
            )


def _show(
    summary: str,
    table: pl.DataFrame,
    more: dict[str, tuple[str, pl.DataFrame]],
    extra: dict[str, Any],
    tops: tuple[int, int],
    output: Path | None,
    json: bool,
) -> None:
    """`tops` are the rows to print of the main table, and of each further one."""
    if json:
        extra = extra | {key: other.to_dicts() for key, (_, other) in more.items()}
    shown = _for_people(table, tops[0])
    emit(table, json=json, summary=summary, extra=extra, shown=shown, top=tops[0], output=output)
    for heading, other in () if json else more.values():
        if other.height:
            say(f"\n{heading}\n", style="bold")
            show_table(_for_people(other, tops[1]), top=tops[1])


def _for_people(table: pl.DataFrame, top: int) -> pl.DataFrame:
    """With paths, shares and durations in words. Only the rows that are printed are worded."""
    words: dict[str, Any] = {"path": arrows, "share": percent, "share_of_time": percent}
    words |= dict.fromkeys(["median", "p90", "mean", "idle"], length_of_time)
    table = table.drop(column.name for column in table if column.dtype == pl.Null)
    return table.with_columns(
        pl.Series(name, map(words[name], table[name][:top].to_list()), pl.String).extend_constant(
            None, max(table.height - top, 0)
        )
        for name in table.columns
        if name in words
    )
