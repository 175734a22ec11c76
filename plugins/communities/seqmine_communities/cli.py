"""The command `seqmine communities`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import seqmine as sm
import seqmine_communities as communities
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
    reads_data,
    say,
    show_table,
    tabulate,
    write,
)
from seqmine.errors import unknown

_METHODS = ("slda", "tlda", "stlda", "louvain")


def _file(text: str) -> Any:
    return Option(help=text, metavar="FILE", rich_help_panel="Files")


@reads_data
def command(
    data: sm.Sequences,
    topics: Annotated[
        int | None, Option(min=1, help="How many. By default held-out perplexity chooses.")
    ] = None,
    max_topics: Annotated[int, Option(min=1, help="The most topics to choose from.")] = 8,
    model: Annotated[
        str | None, Option(help="slda, tlda, stlda or louvain. With times of day stlda, else slda.")
    ] = None,
    days: Annotated[str, Option(help="all, weekdays or weekends.")] = "all",
    bins: Annotated[int, Option(min=1, help="The time bins of a day.")] = 24,
    alpha: Annotated[float, Option(help="The prior of memberships.")] = 0.1,
    beta: Annotated[float, Option(help="The prior of topics.")] = 0.1,
    sweeps: Annotated[int, Option(min=1, help="The length of the chain.")] = 200,
    restarts: Annotated[int, Option(min=1, help="How many chains start.")] = 4,
    memberships: Annotated[
        Path | None, TABLE, _file("Write a row per traveller to this table.")
    ] = None,
    save: Annotated[Path | None, Writes(), _file("Write the topics as JSON.")] = None,
    load: Annotated[Path | None, _file("Fit nothing, and apply these saved topics.")] = None,
    coordinates: Annotated[Path | None, _file("Places' coordinates: --plot is a map.")] = None,
    plot_hours: Annotated[Path | None, PICTURE, _file("Draw the topics over the day.")] = None,
    plot_trace: Annotated[Path | None, PICTURE, _file("Draw the chains' convergence.")] = None,
    seed: Seed = 0,
    top: Top = 20,
    plot: Plot = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """Find communities of travellers (the units) from the places and hours of their visits."""
    shown: dict[str, Any] = {"json": json, "top": top, "output": output}
    if model is not None and (model := model.lower()) not in _METHODS:
        raise unknown("model", model, _METHODS)
    if coordinates is not None and plot is None:
        raise sm.InputError("--coordinates is for a map. Name its file with --plot.")
    with sm.runtime.protecting(path for path in (coordinates, load) if path is not None):
        if model == "louvain":
            _refuse("--model louvain", topics=topics, save=save, load=load, plot=plot)
            _refuse("--model louvain", plot_hours=plot_hours, plot_trace=plot_trace)
            partition = communities.louvain(data, days=days, seed=seed)
            tabulate(memberships, partition.memberships)
            emit(partition.table(), summary=partition.summary(), **shown)
            return

        places = None if coordinates is None else sm.data.read_table(coordinates)
        found: communities.Topics
        notes = []
        if load is not None:
            _refuse("--load", topics=topics, model=model, plot_trace=plot_trace)
            _refuse("--load", days=None if days == "all" else days)
            found = communities.load(load)
            table = travellers = found.memberships(data)
            extra: dict[str, Any] = {}
            notes = _unseen(found, data)
        else:
            options: dict[str, Any] = {"days": days, "bins": bins, "alpha": alpha, "beta": beta}
            options |= {"model": model, "sweeps": sweeps, "restarts": restarts, "seed": seed}
            found, extra = _fit(data, topics, max_topics, options, json)
            table, travellers = found.table(), found.memberships()
            draw(plot_trace, found.plot_trace)
        tabulate(memberships, lambda: travellers)
        write(save, found.save)
        draw(plot, found.plot if places is None else lambda: found.plot_map(places))
        draw(plot_hours, found.plot_hours)
        extra["places"] = found.places().to_dicts()
        extra["hours"] = [] if found.hour_counts is None else found.hours().to_dicts()
        emit(table, summary=found.summary(), notes=notes, extra=extra, **shown)


def _fit(
    data: sm.Sequences, n_topics: int | None, most: int, options: dict[str, Any], json: bool
) -> tuple[communities.Communities, dict[str, Any]]:
    """The fit, and its further keys for --json."""
    perplexities = []
    if n_topics is None:
        halved: dict[str, Any] = {key: -(-options[key] // 2) for key in ("sweeps", "restarts")}
        selection = communities.select(data, range(1, most + 1), **options | halved)
        n_topics, perplexities = selection.best, selection.table().to_dicts()
        if not json:
            say(selection.summary() + "\n", style="bold")
            show_table(selection.table())
            say()
    found = communities.fit(data, n_topics, **options)
    return found, {"selection": perplexities, "trace": found.trace.to_dicts()}


def _unseen(topics: communities.Topics, data: sm.Sequences) -> list[str]:
    """A note on places that say nothing, without which the wrong file looks like a result."""
    known = topics.states.encode(data.alphabet.labels)[data.codes] >= 0
    if topics.model == "tlda" or known.all():
        return []
    return [f"The topics don't know the place of {(~known).sum():,} of {len(known):,} visits."]


def _refuse(mode: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise sm.InputError(f"{mode} has no use for --{name.replace('_', '-')}. Leave it out.")
