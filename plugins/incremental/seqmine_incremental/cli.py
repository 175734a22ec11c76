"""The commands `seqmine follow`, `seqmine next` and `seqmine hits`."""

from __future__ import annotations

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import seqmine as sm
import seqmine_incremental as incremental
from seqmine.cli import (
    Json,
    Output,
    Plot,
    Seed,
    Top,
    draw,
    emit,
    reads_data,
    say,
    tabulate,
)
from seqmine.errors import InputError, listing
lazy from seqmine_incremental.visitors import pseudonym, read_key

if TYPE_CHECKING:
    from seqmine_incremental.following import Follower

Pages = Annotated[int, Option("--top", min=1, help="How many pages to rank.")]


def _text(metavar: str, words: str) -> Any:
    return Option(metavar=metavar, help=words)


def follow(
    log: Annotated[Path, Argument(help="An access log in the common or the combined format.")],
    state: Annotated[
        Path | None, _text("FILE", "Where to keep the state. By default LOG's name + .json, here.")
    ] = None,
    once: Annotated[bool, Option("--once", help="Stop at the end of the log.")] = False,
    interval: Annotated[float, Option(min=0.01, max=86400, help="Seconds between looks.")] = 2.0,
    gap: Annotated[
        str | None,
        Option(
            "--session-gap",
            "--gap",
            metavar="TIME",
            help="The pause that ends a session. At first 30m.",
        ),
    ] = None,
    keep: Annotated[
        str | None, _text("TIME", "Drop sessions older than this, such as 30d.")
    ] = None,
    exclude: Annotated[str | None, _text("REGEX", "More pages to leave out.")] = None,
    olddir: Annotated[
        Path | None, _text("FOLDER", "Where rotated files go, if not beside or below LOG.")
    ] = None,
    profile_key: Annotated[
        str | None, _text("FILE", "A secret under which to link each visitor's sessions.")
    ] = None,
    min_count: Annotated[
        int | None, Option(min=1, help="The least support, in sessions. At first 5.")
    ] = None,
    min_fraction: Annotated[float | None, Option(help="The least support, as a share.")] = None,
    max_length: Annotated[
        int | None, Option(min=1, help="The most pages in a pattern. At first 5.")
    ] = None,
    max_gap: Annotated[
        int | None, Option(min=0, help="The most steps between pages; 0 is any. At first 1.")
    ] = None,
    top: Top = 20,
    plot: Plot = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """Keep the patterns of a growing access log up to date."""
    given = {"min_count": min_count, "min_fraction": min_fraction, "max_length": max_length}
    settings: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if max_gap is not None:
        settings["max_gap"] = max_gap or None
    follower = incremental.Follower(
        log,
        state,
        gap=gap,
        keep=keep,
        exclude=exclude,
        olddir=olddir,
        profile_key=profile_key,
        **settings,
    )
    for path in (output, plot):
        if path is not None and path.resolve() == follower.state.resolve():
            raise InputError(f"{path} is the state. Write to another file.")
    with sm.runtime.protecting([log, follower.profile_key or log]):
        follower.poll()
        _report(follower, top, plot, output, json)
        while not once:
            time.sleep(interval)
            if follower.poll():
                _report(follower, None, plot, output, json)


def _report(
    follower: Follower, top: int | None, plot: Path | None, output: Path | None, json: bool
) -> None:
    """Write the files, and print the patterns or, without `top`, a line about them."""
    for note in follower.take_notes():
        say(note, style="yellow", stderr=True)
    patterns = follower.store.patterns()
    draw(plot, patterns.plot)
    summary = f"{follower.summary()} {patterns.summary()}"
    if top is None and not json:
        tabulate(output, patterns.table)
        say(summary)
        return
    extra = {"lines": follower.counts, "n_sessions": len(follower.store)}
    emit(patterns.table(), json=json, summary=summary, extra=extra, top=top, output=output)
    print(end="", flush=True)


def next_pages(
    state: Annotated[Path, Argument(help="The state of seqmine follow, or a saved store.")],
    path: Annotated[list[str] | None, Argument(help="The visitor's pages so far.")] = None,
    visitor: Annotated[
        str | None, _text("NAME", "Whose visits in the state are the profile.")
    ] = None,
    profile_key: Annotated[
        Path | None, _text("FILE", "The secret of follow. NAME is then 'ADDRESS USER-AGENT'.")
    ] = None,
    earlier: Annotated[
        list[str] | None, _text("PAGES", "An earlier visit, as '/a /b'. Repeat for more.")
    ] = None,
    ads: Annotated[
        Path | None, _text("FILE", "A table with the column ad, and optionally value and page.")
    ] = None,
    slots: Annotated[int, Option(min=1, help="The most advertisements on a page.")] = 1,
    top: Pages = 10,
    plot: Plot = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """Rank a visitor's next pages, and assign advertisements to them."""
    if profile_key is not None:
        if visitor is None:
            raise InputError("--profile-key needs the --visitor to look up.")
        visitor = pseudonym(read_key(profile_key), visitor)
    store = incremental.PatternStore.load(state)
    if visitor is not None and not any(store.visitors):
        raise InputError(
            f"{state} links no visits to visitors. Follow with --profile-key, or give --earlier."
        )
    visits = [visit.split() for visit in earlier] if earlier else None
    ranking = store.rank(path or [], top, visitor=visitor, earlier=visits)
    result: incremental.Ranking | incremental.Placements = ranking
    summary = ranking.summary()
    given = list(dict.fromkeys(page for visit in visits or () for page in visit))
    codes = store.ranker().contexts.states.encode(given)
    if unknown := [page for page, code in zip(given, codes, strict=True) if code < 0]:
        summary += (
            f" The store doesn't know {listing(unknown)} of --earlier, which splits at spaces."
        )
    if ads is not None:
        result = incremental.assign_ads(ranking, sm.data.read_table(ads, header=True), slots=slots)
        summary += f" {result.summary()}"
    with sm.runtime.protecting([state, ads or state, profile_key or state]):
        draw(plot, result.plot)
        extra = {"context": ranking.context, "n_earlier": ranking.n_earlier}
        emit(result.table(), json=json, summary=summary, extra=extra, output=output)


@reads_data
def hits(
    data: sm.Sequences,
    min_count: Annotated[int, Option(min=1, help="The least support, in sequences.")] = 2,
    max_length: Annotated[int, Option(min=2, help="The most pages in a pattern.")] = 5,
    top: Pages = 10,
    seed: Seed = 0,
    plot: Plot = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """Measure the ranking of next pages on a held-out fifth of the data."""
    known, held_out = data.split(0.8, seed=seed)
    store = incremental.PatternStore(min_count, max_length=max_length, max_gap=1)
    store.add(known)
    rates = incremental.hit_rates(store, held_out, top)
    draw(plot, rates.plot)
    table = rates.table()
    shown = table.pivot("method", index="top")
    extra = {"gains": [gain._asdict() for gain in rates.gains]}
    notes = ["For the gain of profiles, name the visitors with --unit."] * (data.units is None)
    summary = rates.summary()
    emit(table, json=json, summary=summary, notes=notes, extra=extra, shown=shown, output=output)
