"""`drift`: when a process changed, for how long, what changed and for whom."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial, reduce
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import AnyData, Data, Sequences, placed
from seqmine.data.calendar import MONTHS
from seqmine.data.labels import listed
from seqmine.data.months import is_monthly
from seqmine.data.partitions import derived, require_times
from seqmine.data.weighting import refuse_weights
from seqmine.differences import dating, searching
from seqmine.differences.changes import Row, rows_of
from seqmine.differences.dating import Change
from seqmine.differences.page import of_drift
from seqmine.differences.plots import draw_drift
from seqmine.differences.quantiles import Durations, quantiles
from seqmine.differences.questions import Asked, Span, usual_waits
from seqmine.differences.sentences import batch_in_words, claim, figures
from seqmine.differences.watching import STEP, STOPS, UNKNOWN, WAIT, Watch
from seqmine.differences.wording import CONFIRMED, sentence
from seqmine.effects.explaining import SEARCHED, TESTED
from seqmine.errors import InputError, counted, flag, whole_number
from seqmine.history.times import day_in_words, day_of
from seqmine.journeys.common import open_ends
from seqmine.mining import sampled
from seqmine.mining.features import Timeline
from seqmine.pages import Intro, Page, Reported
from seqmine.targets.stepwise import fitting_sample
from seqmine.workbench.holdout import Holdout

_LONGEST_PAUSE = 0.25  # of the log's length; waiting longer for a next event would leave too little

_COLUMNS: dict[str, Any] = {
    **dict.fromkeys(["sentence", "verdict"], pl.String),
    **dict.fromkeys(["start", "end"], pl.Date),
    "kind": pl.String,
    **dict.fromkeys(["sources", "targets"], pl.List(pl.String)),
    "whom": pl.String,
    **dict.fromkeys(["rate", "other_rate"], pl.Float64),
    **dict.fromkeys(["median", "other_median"], pl.Duration("us")),
    **dict.fromkeys(["n", "other_n"], pl.Int64),
    "p_value": pl.Float64,
    "episode": pl.Int64,
}
_DAILY: dict[str, Any] = {"row": pl.Int64, "date": pl.Date, "n": pl.Int64, "hits": pl.Int64}


@dataclass(frozen=True, eq=False, repr=False)
class Drift(Reported):
    """What `drift` returns."""

    _table: pl.DataFrame
    _daily: pl.DataFrame
    _notes: tuple[str, ...]
    intro: Intro
    _leading: tuple[int, ...]  # the rows that the summary tells
    _batches: str  # what the summary says of them

    def table(self) -> pl.DataFrame:
        """The confirmed changes, the largest and surest first, and up to three unconfirmed.

        Changes at about the same time share an `episode`, and follow each other. Those with the
        `verdict` "explained by a batch" come after the confirmed ones: they rest on sequences that
        all have one state in the same minute.

        `start` is the first day of a change. `end` is the last day of an incident, and null for a
        lasting change. `kind` is step, stop or wait, after one of `sources` (any, if empty), for
        `whom` (all, if null). It has `rate` in `n` steps, against `other_rate` in `other_n` before
        it, or around an incident. The rate of a wait is the share above the wait that about half
        of its state's exceed; it also has `median` and `other_median`. `p_value` is the test
        part's, before correction.
        """
        return self._table

    def daily(self) -> pl.DataFrame:
        """For each `row` of the table and each `date`, its rate as `hits` out of `n`."""
        return self._daily

    def notes(self) -> list[str]:
        """How it was tested, and what was left out."""
        return list(self._notes)

    def summary(self) -> str:
        """How many changes are confirmed, when they begin, and the two that weigh most."""
        confirmed = self._table.filter(verdict=CONFIRMED)
        if confirmed.is_empty():
            return f"No change over time is confirmed.{self._batches}"
        first, n = " ".join(self._table["sentence"].gather(list(self._leading))), confirmed.height
        if n == 1:
            return f"One change is confirmed. {first}{self._batches}"
        starts = confirmed.unique("episode", keep="first")["start"].sort()
        months = dict.fromkeys(f"{MONTHS[day.month - 1]} {day.year}" for day in starts)
        n_ended = confirmed["end"].count()
        when = "They begin" if len(starts) == n else f"They form {counted(len(starts), 'episode')},"
        return (
            f"{n} changes are confirmed: {n - n_ended} lasting and {n_ended} temporary. "
            f"{when} in {listed(months)}. {first}{self._batches}"
        )

    def _page(self) -> Page:
        return of_drift(self, self._batches)

    def plot(self, top: int = 6, *, ax: Axes | None = None) -> Axes:
        """The rate of each of the first `top` rows over time, with its change shaded."""
        return draw_drift(self._table.head(whole_number("top", top, 1)), self._daily, ax)


def drift(data: AnyData, *, seed: int = 0, client: Any = None) -> Drift:
    """When next steps, stops and waits changed, for how long, and for whom.

    Half of the units are searched for effects of the date, and the others test them. The dates and
    figures of a confirmed change then come from all the data.

    Parameters
    ----------
    data : Sequences or a scan
        With dates. Its attributes say for whom something changed.
    seed : int
        Fixes the split.
    client : dask.distributed.Client, optional
        Its workers then hold, search and count the data.

    Returns
    -------
    Drift

    Examples
    --------
    >>> from seqmine.datasets.tickets import Planted, tickets
    >>> found = drift(tickets(planted=Planted("step", first=200)))
    >>> found.table().select("kind", "sources", "verdict", "end").row(0)
    ('step', ['triage'], 'confirmed', None)
    """
    data, seed = placed(data, client), whole_number("seed", seed)
    refuse_weights(data, "Finding changes over time")
    days, questions = _days(data), _questions(data)
    holdout, rng = Holdout.of(data, None, seed), np.random.default_rng(seed)
    mining, test = holdout.mining or data, holdout.test
    if holdout.split == "halves":  # An earlier and a later half would share no dates.
        mining = test = derived(data, Sequences.without_attributes, tuple(holdout.set_aside))
        questions = [replace(asked, half=0) for asked in questions]
    found = sampled(mining, SEARCHED, rng).map(searching.search, questions).only()
    p_values = sampled(test, TESTED, rng).map(searching.p_values, found).only()
    changes = [change for one in found for change in dating.changes_of(one)]
    tested = [(change, p) for change, p in zip(changes, p_values, strict=True) if change]
    rows = rows_of(data, days, tested)
    medians = quantiles([data.parts.map(_waits, [row.change for row in rows])], 4 * len(rows))
    episodes = [row.episode for row in rows]
    table = [
        _cells(row, own, row.episode is not None and row.episode in episodes[:number])
        for number, (row, own) in enumerate(zip(rows, medians.reshape(-1, 2, 2), strict=True))
    ]
    sure = [number for number, row in enumerate(rows) if row.verdict == CONFIRMED]
    batches = Counter(batch_in_words(row) for row in rows if row.batch)
    daily = [
        (number, day_of(day), n, hits)
        for number, row in enumerate(rows)
        for day, n, hits in zip(days.tolist(), *row.counts[0, :2].tolist(), strict=True)
        if n
    ]
    return Drift(
        pl.DataFrame(table, _COLUMNS, orient="row"),
        pl.DataFrame(daily, _DAILY, orient="row"),
        tuple(_notes(data, questions[0])),
        Intro.of(data),
        tuple(sorted(sure, key=lambda number: -rows[number].weight)[:2]),
        "".join(
            f" One batch explains {counted(n, 'apparent change')}: {words}."
            for words, n in batches.items()
        ),
    )


def _days(data: Data) -> np.ndarray:
    require_times(data, "Finding changes over time")
    data.require_transitions("Finding changes over time")
    if data.origin.step_names and not data.has_clock:
        raise InputError(
            "Finding changes over time needs dates, but these times are the steps of a panel. "
            "Use explain, which names the steps at which the next state differs."
        )
    if not data.has_clock:
        raise InputError(
            "Finding changes over time needs dates, but these times are plain numbers. "
            f"If they stand for dates, read them with {flag('time_format')}. "
            "Otherwise, compare an earlier and a later part with contrast."
        )
    days: np.ndarray = data.parts.map(dating.days_of).total(partial(reduce, np.union1d))
    if len(days) < 2:
        raise InputError(
            f"All events are on {day_in_words(days[0])}, and changes are dated by the day. "
            "Give a longer log, or compare two parts of this one with contrast."
        )
    return days


def _questions(data: Data) -> list[Asked]:
    sample = fitting_sample(data)
    span = sample.map(Span.of).only()
    ends, in_months = open_ends(data).by_state_alone, sample.map(is_monthly).only()
    watch = Watch(ends, _LONGEST_PAUSE * span.length, data.has_stops, in_months)
    usual = sample.map(usual_waits, watch).only()
    return [Asked(kind, data.alphabet, watch, span, usual) for kind in (STEP, STOPS, WAIT)]


def _waits(part: Sequences, changes: Sequence[Change]) -> Durations:
    """For each change of a wait, (its subgroup, the rest) × (its days, those compared with)."""
    timeline, keys, waits = Timeline(part), [np.empty(0, int)], [np.empty(0)]
    days = searching.DAY.values(timeline)
    for number, change in enumerate(changes):
        if change.asked.kind == WAIT:
            scope, is_rest = change.scope(timeline), ~change.asked.members(timeline)
            for key, period in enumerate(change.periods(days), 4 * number):
                waits.append(change.asked.waits(timeline)[scope & period])
                keys.append(key + 2 * is_rest[scope & period])
    return np.concatenate(keys), np.concatenate(waits)


def _cells(row: Row, medians: np.ndarray, follows: bool) -> tuple[Any, ...]:
    change, asked, texts = row.change, row.change.asked, row.change.asked.states.texts
    return (
        sentence(f"{claim(row, follows)}: {figures(row, medians)}", row.verdict),
        row.verdict,
        day_of(change.low),
        day_of(change.high - 1) if math.isfinite(change.high) else None,
        asked.kind,
        [texts[code] for code in change.sources],
        [texts[code] for code in change.labels] if asked.kind == STEP else [],
        asked.whom and str(asked.whom),
        *row.rates(),
        *(timedelta(seconds=m) if asked.kind == WAIT else None for m in medians[0].tolist()),
        *(int(row.inside[0, 0]), int(row.outside[0, 0]), row.p_value, row.episode),
    )


def _left_out(part: Sequences, asked: Asked) -> np.ndarray:
    recent = asked.watch.ends.is_recent(part) & (asked.watch.sequels(part).codes == UNKNOWN)
    return np.array([recent.sum(), (~recent & ~asked.span.holds(part)).sum()])


def _notes(data: Data, asked: Asked) -> Iterator[str]:
    yield (
        "Changes were found in one half of the data and tested in the other. Their figures, and "
        "the dates of those that are confirmed, come from all of it."
    )
    n_recent, n_edge = data.parts.map(_left_out, asked).total().tolist()
    if n_recent:
        yield f"Left out as too near the log's end to be followed: {counted(n_recent, 'event')}."
    if n_edge:
        yield (
            f"Left out from the log's first and last days, when only young or only old sequences "
            f"are under way: {counted(n_edge, 'event')}."
        )
    if asked.span.is_cohort:
        yield "Most sequences start together, so a change with the date may be one with their age."
