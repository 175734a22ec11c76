"""The pages of contrasts and drifts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from seqmine import pages
from seqmine.data.wording import percent, two_rates
from seqmine.differences.plots import course
from seqmine.differences.watching import REACH, STOPS, WAIT
from seqmine.differences.wording import (
    BY_BATCH,
    BY_DATES,
    INCONCLUSIVE,
    by_dates,
    named,
    tells_exceptions,
)
from seqmine.errors import capitalised, counted
from seqmine.journeys.common import length_of_time
from seqmine.pages import Bar, Claim, Content, Page, Section

if TYPE_CHECKING:
    from seqmine.differences.contrasting import Contrast
    from seqmine.differences.drifting import Drift

_FIRST_SCREEN, _MOST_CARDS = 5, 30
_Row = dict[str, Any]


def _claim(number: int, row: _Row, names: Sequence[str]) -> Claim:
    """Its bars are the medians of a wait, if they differ as its rates do, and else the rates."""
    values, words = (row["rate"], row["other_rate"]), two_rates(row["rate"], row["other_rate"])
    if row["kind"] == WAIT:
        medians = row["median"], row["other_median"]
        own, other = map(length_of_time, medians)
        words = f"{words[0]} slow", f"{words[1]} slow"
        if own != other and (medians[0] > medians[1]) == (values[0] > values[1]):
            scale = timedelta(seconds=1) if isinstance(medians[0], timedelta) else 1
            values, words = (medians[0] / scale, medians[1] / scale), (own, other)
    bars = list(map(Bar, names, values, words, ("main", "plain"), strict=True))
    claim, figures = pages.divided(row["sentence"], ": ")
    return Claim(claim, figures, "confirmed", pages.chance(row["p_value"]), bars, f"row-{number}")


def _page(
    found: Contrast | Drift,
    table: pl.DataFrame,
    title: str,
    first: Content,
    names: Callable[[_Row], Sequence[str]],
    card: Callable[[int, _Row, Claim], Content],
) -> Page:
    """The confirmed rows come first in the table. The others stay off the first screen."""
    sure = table.filter(verdict="confirmed")
    rows = sure.head(_MOST_CARDS).to_dicts()
    claims = [_claim(number, row, names(row)) for number, row in enumerate(rows, 1)]
    cards = [card(number, rows[number], claim) for number, claim in enumerate(claims)]
    further = sure["sentence"][_MOST_CARDS:].to_list()
    doubtful = table.filter(verdict=INCONCLUSIVE)["sentence"].to_list()
    explained = table.filter(pl.col("verdict").is_in([BY_DATES, BY_BATCH]))
    lists = {
        f"{len(further):,} more that are confirmed": further,
        f"{explained.height:,} {explained['verdict'].first()!s}": explained["sentence"].to_list(),
        f"{len(doubtful)} that came closest, and could be chance": doubtful,
    }
    *more, closest = (own and pages.folded(w, map(pages.note, own)) for w, own in lists.items())
    sections = [
        Section("Each finding", [cards, *more]),
        Section("Method", [map(pages.paragraph, found.notes()), closest]),
    ]
    intro = found.intro
    return Page(
        intro.title(title), intro.words, [first, pages.brief(claims, _FIRST_SCREEN)], sections
    )


def of_contrast(found: Contrast) -> Page:
    groups, n = found.groups, found.table().filter(verdict="confirmed").height
    names, compared = capitalised(named(groups)), counted(found.n_compared, "rate")
    words = (
        f"{names} differ in {counted(n, 'way')}, of {compared} compared. The groups may differ in "
        "other things too, so the group need not be the cause."
        if n
        else f"No difference between {names} is confirmed, of {compared} compared. One may still "
        "exist that this data is too little to show."
    ) + by_dates(found.table())

    # The bars show the shares that the sentences give.
    table = found.table()
    turned = pl.Series(
        [tells_exceptions(*row) for row in table["kind", "rate", "other_rate"].rows()],
        dtype=pl.Boolean,
    )
    rates = pl.col("rate", "other_rate")
    table = table.with_columns(pl.when(turned).then(1 - rates).otherwise(rates).name.keep())

    def sides(row: _Row) -> list[str]:
        return [row["group"], groups[0] if len(groups) == 2 else "The others"]

    def each_group(number: int, row: _Row, claim: Claim) -> Content:
        noun = {STOPS: "event", REACH: "sequence"}.get(row["kind"], "step")
        each = found.rates().filter(row=number)
        if turned[number]:
            each = each.with_columns(
                rate=1 - pl.col("rate"), low=1 - pl.col("high"), high=1 - pl.col("low")
            )
        bars = [
            Bar(
                group,
                rate,
                f"{percent(rate)} of {counted(n, noun)} ({percent(low)} to {percent(high)})",
                "main" if group == row["group"] else "plain",
                (low, high),
            )
            for _, group, n, rate, low, high in each.iter_rows()
        ]
        what = "rate"
        if row["kind"] == WAIT:
            what = f"share of steps that take over {length_of_time(row['usual_wait'])}"
        claim = claim if row["kind"] == WAIT else claim._replace(bars=())
        words = f"Each group's {what}, with its 95% interval:"
        return pages.card(claim, pages.note(words), pages.bars(bars))

    # These say why a finding counts fewer sequences than its group has.
    left_out = " ".join(note for note in found.notes() if n and "left out" in note.lower())
    first = pages.answer(words, pages.tag("span.note", " ", left_out) if left_out else None)
    return _page(found, table, "What differs between groups in", first, sides, each_group)


def _seconds(day: date, later: int = 0) -> float:
    return float(
        (np.datetime64(day) + np.timedelta64(later, "D")).astype("datetime64[s]").astype(float)
    )


def of_drift(found: Drift, batches: str) -> Page:
    sure, daily = found.table().filter(verdict="confirmed"), found.daily()
    n_ended = sure["end"].count()
    words = (
        f"{counted(sure.height, 'change')} confirmed: {sure.height - n_ended} lasting and "
        f"{n_ended} temporary. The largest and surest comes first."
        if sure.height
        else "No change over time is confirmed. One may still exist that this data is too little "
        "to show."
    )

    def sides(row: _Row) -> list[str]:
        return ["During", "Around it"] if row["end"] else ["Since", "Before"]

    def over_time(number: int, row: _Row, claim: Claim) -> Content:
        first, last = daily["date"].sort()[[0, -1]].to_list()
        dates, rates, errors = course(daily.filter(row=number), row)
        line = pages.Line("", dates.astype("datetime64[s]").astype(float), rates, margins=errors)
        what = "The share of waits above the usual" if row["kind"] == WAIT else "The rate"
        title = f"{what} over time, with a rough 95% band. The change is shaded."
        x = pages.Scale.of_dates(*pages.reach(line.x, _seconds(first), _seconds(last, 1)))
        shaded = _seconds(row["start"]), _seconds(row["end"] or last, 1)
        return pages.card(claim, pages.series(title, [line], x, shaded=shaded))

    return _page(
        found, found.table(), "What changed in", pages.answer(words + batches), sides, over_time
    )
