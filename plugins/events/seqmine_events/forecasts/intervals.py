"""Predict each sequence's next interval: its label, its start and its length."""

from __future__ import annotations

import numpy as np
import polars as pl

import seqmine as sm
from seqmine.data import Alphabet, AnyData, unweighted
from seqmine.errors import InputError, counted, unknown, whole_number
from seqmine_events.forecasts.interval_backtests import check
from seqmine_events.forecasts.interval_model import Asked, Model, Past
from seqmine_events.forecasts.moments import PURPOSE, Moments
from seqmine_events.forecasts.results import (
    Forecast,
    as_times,
)

_AS_OF = ("end", "last")


def next_intervals(
    data: AnyData, known: AnyData | None = None, *, top: int = 1, as_of: str = "end"
) -> Forecast:
    """The interval that begins next in each sequence, given that one does.

    Parameters
    ----------
    data : Sequences
        Events with times. An interval with a blank end or no length is taken to go on, if its
        label mostly has a length in `known`, and has lasted that long there.
    known : Sequences, optional
        What to learn from. By default `data` itself.
    top : int
        How many of the likeliest labels to give for each sequence.
    as_of : {"end", "last"}
        With dates, the forecast is by default for the latest start in either data set, and so knows
        how long each sequence has been silent. "last" is for right after each one's last start or
        end, as are forecasts where times are plain numbers.

    Returns
    -------
    Forecast
        Columns: sequence, after (its last start or end), label, probability, start, end, and
        context: the kind that adds most to the probability. The times are medians for that label.
        Dates are on the local clock. The summary says how the probabilities did in a backtest
        on `known`.

    Examples
    --------
    >>> known = sm.Sequences.from_lists(["ab"] * 20, times=[[0, 5]] * 20)
    >>> found = next_intervals(sm.Sequences.from_lists(["a"], times=[[100]]), known)
    >>> found.table().select("label", "start").rows()
    [('b', 105.0)]
    """
    top, data = whole_number("top", top, 1), unweighted(data, PURPOSE)
    if as_of not in _AS_OF:
        raise unknown("moment", as_of, _AS_OF, where="as_of")
    known = data if known is None else unweighted(known, PURPOSE)
    if len({own.require_times(PURPOSE).dtype.is_temporal() for own in (known, data)}) > 1:
        raise InputError("One data set has dates and the other plain numbers. Read them alike.")
    table, summary, knows_silence = _forecast(data, known, top, as_of)
    listed = table.filter(pl.col("sequence").is_first_distinct())["probability"].to_numpy()
    tested = check(known, listed, after_silence=knows_silence)
    return Forecast(table, f"{summary} {tested}", ("start", "end"))


def _forecast(
    data: sm.Sequences, known: sm.Sequences, top: int, as_of: str
) -> tuple[pl.DataFrame, str, bool]:
    """The table, its summary, and whether any sequence has been silent."""
    past = Past.of(known, Alphabet(known.states).extended(data.states))
    line = past.line if known is data else Moments.of(data, past.states, past.longest)
    last = line.lasts
    asked = every = Asked(data, line, last, line.contexts(last, past.periods))
    when = ""
    latest = max(line, past.line, key=lambda own: own.start.max())  # An end may be only planned.
    if as_of == "end" and data.has_clock and line.time[last].min() < (now := latest.start.max()):
        asked = asked.until(now, past)
        when = f" after {as_times(latest.clock[latest.time == now], True)[0]:%Y-%m-%d %H:%M}"
    model = Model.fit(past, list(past.contexts))
    table = model.table(asked, top)[0] if len(asked.at) else model.table(every, 1)[0].clear()
    summary = (
        f"What begins next{when} in {counted(len(asked.at), 'sequence')}, if anything does, "
        f"learned from {counted(len(past.line.label), 'interval')}."
    )
    if n_silent := len(last) - len(asked.at):
        summary += (
            f" Left out {counted(n_silent, 'sequence')}, since at most 1% have gone on from the "
            "same point after so long a silence."
        )
    if n_open := np.count_nonzero(line.end == np.inf):
        summary += f" Took {counted(n_open, 'interval')} with no length to be still going on."
    if asked.silent is not None and 2 * asked.silent.known.longest > np.ptp(past.line.time):
        summary += (
            " Some waits take over half the log's length, so slow steps have been seen too seldom, "
            "and starts may be too early."
        )
    return table, summary, asked.silent is not None
