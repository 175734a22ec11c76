"""The commands intervals, periods and places."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import seqmine as sm
import seqmine_events as events
from seqmine.cli import Json, Output, Plot, Top, emit, read_mapping, reads_data
from seqmine.errors import InputError

_DRAWN = 10


def _levels(metavar: str, text: str) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Contexts, places and times")


Parents = Annotated[Path | None, _levels("FILE", "Each context's parent: columns child, parent.")]
Split = Annotated[str | None, _levels("TEXT", "What separates the levels in a context, as /.")]
Place = Annotated[str | None, _levels("COLUMN", "The attribute that says where an event is.")]
PlaceParents = Annotated[Path | None, _levels("FILE", "Each place's parent, in the same form.")]
PlaceSplit = Annotated[str | None, _levels("TEXT", "What separates the levels in a place.")]
Calendar = Annotated[list[str] | None, _levels("SCALE", "hour, day or month. Repeat for more.")]
Alpha = Annotated[float, Option(help="The chance of any finding in random data.")]


def _hierarchy(parents: Path | None, separator: str | None) -> dict[str, str] | str | None:
    if parents is not None and separator is not None:
        raise InputError("Give a hierarchy either as a file of parents or as a separator.")
    return separator if parents is None else read_mapping(parents, "child", "parent")


@reads_data
def intervals(
    data: sm.Sequences,
    min_count: Annotated[int | None, Option(help="The least support, in sequences.")] = None,
    min_fraction: Annotated[float | None, Option(help="The least support, from 0 to 1.")] = None,
    tolerance: Annotated[str, Option(help="Times this close are the same, such as 5m.")] = "0",
    max_gap: Annotated[str | None, Option(help="The most time between two intervals.")] = None,
    min_length: Annotated[int, Option(help="The fewest intervals in an arrangement.")] = 2,
    max_length: Annotated[int | None, Option(help="The most intervals in an arrangement.")] = None,
    max_patterns: Annotated[int, Option(help="Stop with an error past this many.")] = 1_000_000,
    max_work: Annotated[int | None, Option(help="Stop with an error past this many steps.")] = None,
    parents: Parents = None,
    split: Split = None,
    place: Place = None,
    place_parents: PlaceParents = None,
    place_split: PlaceSplit = None,
    calendar: Calendar = None,
    top: Top = 20,
    plot: Plot = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """List frequent arrangements of intervals: which overlap, contain, meet or follow which."""
    found = events.arrangements(
        data,
        min_count,
        min_fraction=min_fraction,
        tolerance=tolerance,
        max_gap=max_gap,
        min_length=min_length,
        max_length=max_length,
        max_patterns=max_patterns,
        max_work=max_work,
        hierarchy=_hierarchy(parents, split),
        place=place,
        place_hierarchy=_hierarchy(place_parents, place_split),
        calendar=calendar or (),
    )
    notes = []
    if min_count is None and min_fraction is None:
        notes.append("The support was chosen to give a first look. See --min-count.")
    if data.ends is None:
        notes.append("These events have no ends, so they count as moments. See --end.")
    # Wording a million arrangements takes longer than finding them.
    table = (found if json or output else found[:top]).table()
    if table.height < len(found):
        notes.insert(0, f"These are the first {top:,}: see --top, --output or --json.")
    with sm.runtime.protecting(filter(None, (parents, place_parents))):
        if plot is not None:
            sm.plotting.save(found.plot(min(top, _DRAWN)), plot)
        emit(
            table,
            json=json,
            summary=found.summary(),
            notes=notes,
            extra={"min_count": found.min_count, "n_sequences": len(data)},
            shown=table.drop("labels", "relations"),
            top=top,
            output=output,
        )


@reads_data
def periods(
    data: sm.Sequences,
    min_count: Annotated[int, Option(help="The fewest occurrences of a label or group.")] = 8,
    window: Annotated[str, Option(help="Events this close occur together, such as 5m.")] = "0",
    max_groups: Annotated[int, Option(help="How many of the commonest groups to try.")] = 100,
    tolerance: Annotated[
        float, Option(help="The share of a period that counts as on time.")
    ] = 0.15,
    min_strength: Annotated[float, Option(help="The least strength, up to 1.")] = 0.05,
    alpha: Alpha = 0.01,
    parents: Parents = None,
    split: Split = None,
    place: Place = None,
    place_parents: PlaceParents = None,
    place_split: PlaceSplit = None,
    calendar: Calendar = None,
    top: Top = 20,
    plot: Plot = None,
    row: Annotated[int, Option(min=0, help="The index of the row to draw.")] = 0,
    output: Output = None,
    json: Json = False,
) -> None:
    """Find the periods of events and of groups of events, despite jitter and missed beats."""
    found = events.periodic(
        data,
        min_count=min_count,
        window=window,
        max_groups=max_groups,
        tolerance=tolerance,
        min_strength=min_strength,
        alpha=alpha,
        hierarchy=_hierarchy(parents, split),
        place=place,
        place_hierarchy=_hierarchy(place_parents, place_split),
        calendar=calendar or (),
    )
    table = found.table()
    shown = found.overview()
    with sm.runtime.protecting(filter(None, (parents, place_parents))):
        if plot is not None:
            sm.plotting.save(found.plot(row), plot)
        summary = found.summary()
        emit(table, json=json, summary=summary, shown=shown, top=top, output=output)


@reads_data
def places(
    data: sm.Sequences,
    context: Annotated[
        list[str] | None, Option(help="An attribute to annotate with. Repeat for more.")
    ] = None,
    search: Annotated[
        list[str] | None, Option(help="Rank the places by a context or time. Repeat for more.")
    ] = None,
    clusters: Annotated[bool, Option("--clusters", help="Group places that are alike.")] = False,
    n_clusters: Annotated[int | None, Option(min=1, help="Make this many clusters.")] = None,
    min_lift: Annotated[float, Option(help="The least ratio to the overall share.")] = 1.2,
    alpha: Alpha = 0.01,
    parents: Parents = None,
    split: Split = None,
    place: Place = None,
    place_parents: PlaceParents = None,
    place_split: PlaceSplit = None,
    calendar: Calendar = None,
    top: Top = 20,
    plot: Plot = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """List the contexts and times that are typical of each place, search by them, or cluster."""
    if search and (clusters or n_clusters or plot):
        raise InputError("--search gives a table of its own. Leave out the clusters and the plot.")
    found = events.annotate(
        data,
        place or "state",
        context=context or None,
        calendar=calendar or None,
        hierarchy=_hierarchy(parents, split),
        place_hierarchy=_hierarchy(place_parents, place_split),
        min_lift=min_lift,
        alpha=alpha,
    )
    result = found.clusters(n_clusters) if clusters or n_clusters else found
    table, summary = result.table(), result.summary()
    if search:
        table = found.search(*search)
        summary = f"{table.height:,} places have events that fit {', '.join(search)}."
    shown = result.overview() if isinstance(result, events.Clusters) else table
    with sm.runtime.protecting(filter(None, (parents, place_parents))):
        if plot is not None:
            sm.plotting.save(result.plot(), plot)
        emit(table, json=json, summary=summary, shown=shown, top=top, output=output)
